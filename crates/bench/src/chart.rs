//! The ratios as an SVG bar chart, on a logarithmic scale.

use crate::figure::{Goal, Row, rounded};

const WIDTH: f64 = 900.0;
const TOP: f64 = 78.0;
const ROW: f64 = 22.0;
/// Where a ratio of 1 lies, and how much further one of ten times as much.
const ORIGIN: f64 = 350.0;
const DECADE: f64 = 125.0;
const INK: &str = "#1f2328";
const FAINT: &str = "#59636e";

pub fn svg(rows: &[Row]) -> String {
    let bars: Vec<_> = rows.iter().filter_map(|row| Some((row, row.ratio()?))).collect();
    let bottom = TOP + ROW * bars.len() as f64;
    let height = bottom + 14.0;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12">
<rect width="{WIDTH}" height="{height}" fill="#fff"/>
<text x="16" y="26" font-size="16" font-weight="bold" fill="{INK}">How many times less windlass costs than Codex</text>
"##
    );
    svg += &text(
        16.0,
        44.0,
        "start",
        FAINT,
        "The agent's own cost, with a model that answers at once. A black mark is the goal.",
    );
    svg += &text(WIDTH - 86.0, TOP - 8.0, "end", FAINT, "windlass");
    svg += &text(WIDTH - 16.0, TOP - 8.0, "end", FAINT, "Codex");
    for ratio in [1.0, 10.0, 100.0] {
        svg += &line(place(ratio), TOP - 2.0, bottom, "#d1d9e0");
        svg += &text(place(ratio), TOP - 8.0, "middle", FAINT, &format!("{ratio}×"));
    }
    for (index, (row, ratio)) in bars.into_iter().enumerate() {
        svg += &bar(row, ratio, TOP + ROW * index as f64);
    }
    svg + "</svg>\n"
}

fn bar(row: &Row, ratio: f64, top: f64) -> String {
    let (end, baseline) = (place(ratio), top + 15.0);
    let colour = if row.meets_goal() == Some(false) || ratio < 1.0 { "#d4761c" } else { "#2f7bd6" };
    let (x, y, width) = (end.min(ORIGIN), top + 4.0, (end - ORIGIN).abs());
    let mut svg = format!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"14\" fill=\"{colour}\"/>\n");
    let mut right = end.max(ORIGIN);
    if let Some(Goal::Times(goal)) = row.figure.goal {
        svg += &line(place(goal), top + 2.0, top + 20.0, INK);
        right = right.max(place(goal));
    }
    svg += &text(16.0, baseline, "start", FAINT, row.work);
    svg += &text(96.0, baseline, "start", INK, row.figure.label);
    svg += &text(right + 6.0, baseline, "start", INK, &format!("{}×", rounded(ratio)));
    for (value, x) in [(row.ours, WIDTH - 86.0), (row.peer, WIDTH - 16.0)] {
        svg.extend(value.map(|value| text(x, baseline, "end", INK, &row.figure.unit.show(value))));
    }
    svg
}

fn place(ratio: f64) -> f64 {
    (ORIGIN + DECADE * ratio.clamp(0.7, 700.0).log10()).round()
}

fn line(x: f64, top: f64, bottom: f64, colour: &str) -> String {
    format!("<path d=\"M{x} {top}V{bottom}\" stroke=\"{colour}\" stroke-width=\"1.5\"/>\n")
}

fn text(x: f64, y: f64, anchor: &str, colour: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x=\"{x}\" y=\"{y}\" text-anchor=\"{anchor}\" fill=\"{colour}\">{words}</text>\n")
}
