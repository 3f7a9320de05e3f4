//! Results as a table, for a terminal or for Markdown.

use crate::figure::{Goal, Row, rounded};

const HEADINGS: [&str; 7] = ["windlass", "Codex", "Ratio", "Goal", "Floor", "At 10×", "Its floor"];
const WIDTHS: [usize; 7] = [10, 10, 8, 18, 10, 10, 11];

pub fn plain_heading() -> String {
    aligned("", HEADINGS.map(String::from))
}

pub fn plain(row: &Row) -> String {
    aligned(&row.name(), cells(row))
}

pub fn markdown(rows: &[Row]) -> String {
    let mut table = format!("| Work | Figure | {} |\n| --- | --- |{}\n", HEADINGS.join(" | "), " ---: |".repeat(7));
    for rows in rows.chunk_by(|row, next| row.work == next.work) {
        for (index, row) in rows.iter().enumerate() {
            let work = if index == 0 { format!("`{}`", row.work) } else { String::new() };
            table += &format!("| {work} | {} | {} |\n", row.figure.label, cells(row).join(" | "));
        }
    }
    table
}

fn aligned(name: &str, cells: [String; 7]) -> String {
    let cells: String = cells.iter().zip(WIDTHS).map(|(cell, width)| format!("{cell:>width$}")).collect();
    format!("{name:24}{cells}").trim_end().into()
}

fn cells(row: &Row) -> [String; 7] {
    let unit = row.figure.unit;
    let show = |value: Option<f64>| value.map(|value| unit.show(value)).unwrap_or_default();
    let ratio = row.ratio().map(|ratio| format!("{}×", rounded(ratio))).unwrap_or_default();
    let goal = match row.figure.goal {
        Some(Goal::Times(ratio)) => format!("{ratio}×"),
        Some(Goal::Under(limit)) => format!("< {}", unit.show(limit)),
        None => String::new(),
    };
    let goal = if row.meets_goal() == Some(false) { goal + ", missed" } else { goal };
    [show(row.ours), show(row.peer), ratio, goal, show(row.floor), show(row.tenfold), show(row.tenfold_floor)]
}
