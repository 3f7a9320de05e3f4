//! What is measured, and how a result is judged.

use std::collections::BTreeMap;
use std::time::Duration;

/// What one trial found, by the key of each figure.
pub type Readings = BTreeMap<String, f64>;

pub struct Figure {
    pub key: &'static str,
    pub label: &'static str,
    pub unit: Unit,
    pub goal: Option<Goal>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Milliseconds,
    Megabytes,
    Kilobytes,
    /// The only one of which more is better.
    PerSecond,
}

#[derive(Clone, Copy)]
pub enum Goal {
    /// So many times better than the peer, at the usual size.
    Times(f64),
    /// At both sizes.
    Under(f64),
}

impl Figure {
    pub const fn new(key: &'static str, unit: Unit, label: &'static str) -> Self {
        Self { key, label, unit, goal: None }
    }

    pub const fn times(self, ratio: f64) -> Self {
        Self { goal: Some(Goal::Times(ratio)), ..self }
    }

    pub const fn under(self, limit: f64) -> Self {
        Self { goal: Some(Goal::Under(limit)), ..self }
    }
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Milliseconds if value >= 1000.0 => format!("{} s", rounded(value / 1000.0)),
            Self::Milliseconds => format!("{} ms", rounded(value)),
            Self::Megabytes => format!("{} MB", rounded(value)),
            Self::Kilobytes => format!("{} kB", rounded(value)),
            Self::PerSecond => format!("{}/s", rounded(value)),
        }
    }
}

/// No more digits than a second run would repeat.
pub fn rounded(value: f64) -> String {
    let decimals = usize::from(value < 9.95) + usize::from(value < 0.995);
    format!("{value:.decimals$}")
}

/// The medians of one figure.
pub struct Row {
    pub work: &'static str,
    pub figure: &'static Figure,
    pub ours: Option<f64>,
    pub floor: Option<f64>,
    pub peer: Option<f64>,
    pub tenfold: Option<f64>,
    pub tenfold_floor: Option<f64>,
}

impl Row {
    pub fn new(
        work: &'static str,
        figure: &'static Figure,
        ours: &[Readings],
        peer: &[Readings],
        tenfold: &[Readings],
    ) -> Self {
        let (key, floor) = (figure.key, &floor_key(figure.key));
        let of = |trials: &[Readings], key: &str| median(trials.iter().filter_map(|trial| trial.get(key).copied()));
        Self {
            work,
            figure,
            ours: of(ours, key),
            floor: of(ours, floor),
            peer: of(peer, key),
            tenfold: of(tenfold, key),
            tenfold_floor: of(tenfold, floor),
        }
    }

    pub fn name(&self) -> String {
        format!("{}.{}", self.work, self.figure.key)
    }

    /// How many times better than the peer. A reading of zero has no ratio.
    pub fn ratio(&self) -> Option<f64> {
        let ratio = self.peer? / self.ours?;
        ratio.is_normal().then(|| if self.figure.unit == Unit::PerSecond { ratio.recip() } else { ratio })
    }

    pub fn meets_goal(&self) -> Option<bool> {
        match self.figure.goal? {
            Goal::Times(goal) => Some(self.ratio()? >= goal),
            Goal::Under(limit) => Some(self.ours?.max(self.tenfold.unwrap_or(0.0)) < limit),
        }
    }
}

pub fn floor_key(key: &str) -> String {
    format!("{key} floor")
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

pub fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub fn median_ms(times: impl IntoIterator<Item = Duration>) -> f64 {
    median(times.into_iter().map(ms)).expect("something was timed")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(figure: Figure, ours: &[f64], peer: &[f64], tenfold: &[f64]) -> Row {
        let trials = |values: &[f64]| values.iter().map(|&it| [("it".into(), it)].into()).collect::<Vec<_>>();
        Row::new("work", Box::leak(figure.into()), &trials(ours), &trials(peer), &trials(tenfold))
    }

    #[test]
    fn a_ratio_compares_medians_in_the_direction_of_its_unit() {
        let time = row(Figure::new("it", Unit::Milliseconds, "").times(10.0), &[9.0, 1.0, 2.0], &[10.0, 30.0], &[]);
        assert_eq!((time.ratio(), time.meets_goal()), (Some(10.0), Some(true)));
        let rate = row(Figure::new("it", Unit::PerSecond, "").times(10.0), &[2.0], &[8.0], &[]);
        assert_eq!((rate.ratio(), rate.meets_goal()), (Some(0.25), Some(false)));
    }

    #[test]
    fn a_limit_holds_at_both_sizes_and_a_ratio_needs_a_peer() {
        let figure = || Figure::new("it", Unit::Megabytes, "");
        assert_eq!(row(figure().under(64.0), &[10.0], &[], &[65.0]).meets_goal(), Some(false));
        assert_eq!(row(figure().times(4.0), &[10.0], &[], &[]).meets_goal(), None);
    }
}
