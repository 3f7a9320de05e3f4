//! Lengths of time, as people write them.

use std::time::Duration;

/// Seconds, or numbers that each have a unit.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let with_units = |mut rest: &str| {
        let mut seconds = 0.0;
        while !rest.is_empty() {
            let (number, tail) = rest.split_at(rest.find(|character| !is_numeric(character))?);
            let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
            let unit = match unit.trim() {
                "ms" => 0.001,
                "s" => 1.0,
                "m" | "min" => 60.0,
                "h" => 3600.0,
                "d" => 86_400.0,
                "w" => 604_800.0,
                _ => return None,
            };
            (seconds, rest) = (seconds + number.parse::<f64>().ok()? * unit, tail);
        }
        Some(seconds)
    };
    let seconds = text.trim().parse().ok().or_else(|| with_units(text.trim()));
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|it| !it.is_zero()).ok_or("give a time above zero, such as 90, 30s, 10m, 1h30m or 7d")
}
