//! Tables, in columns where those fit and else as a list of fields.

use anstyle::Style;

use super::inline;
use crate::line::{DIM, Line, PLAIN, line};

const GAP: usize = 2;
const NARROWEST_COLUMN: usize = 12;

pub(super) fn render(style: Style, source: &[String], width: usize) -> Vec<Line> {
    let is_rule = |row: &String| row.contains('-') && row.trim_matches(['|', '-', ':', ' ']).is_empty();
    if !source.get(1).is_some_and(is_rule) {
        return source.iter().flat_map(|row| inline::render(style, row).marked(width, PLAIN, "")).collect();
    }
    let head = cells(style.bold(), &source[0]);
    let body: Vec<_> = source[2..].iter().map(|row| cells(style, row)).collect();
    let rows = || std::iter::once(&head).chain(&body);
    let widest = |column| rows().filter_map(|row| row.get(column)).map(Line::width).max().unwrap_or(0).min(width);
    let mut widths: Vec<_> = (0..rows().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
    while widths.iter().map(|width| width + GAP).sum::<usize>() > width + GAP {
        match widths.iter_mut().max() {
            Some(widest) if *widest > NARROWEST_COLUMN => *widest -= 1,
            _ => return fields(&head, &body, width),
        }
    }
    let rule: Vec<_> = widths.iter().map(|width| line(DIM, &"─".repeat(*width))).collect();
    [&head, &rule].into_iter().chain(&body).flat_map(|row| side_by_side(row, &widths)).collect()
}

fn cells(style: Style, row: &str) -> Vec<Line> {
    let row = row.strip_prefix('|').unwrap_or(row);
    let mut previous = ' ';
    let is_border = |character| std::mem::replace(&mut previous, character) != '\\' && character == '|';
    row.strip_suffix('|').unwrap_or(row).split(is_border).map(|cell| inline::render(style, cell.trim())).collect()
}

fn side_by_side(cells: &[Line], widths: &[usize]) -> Vec<Line> {
    let (mut rows, mut start) = (Vec::<Line>::new(), 0);
    for (cell, width) in cells.iter().zip(widths) {
        let parts = cell.marked(*width, PLAIN, "");
        rows.resize(rows.len().max(parts.len()), Line::default());
        for (row, part) in rows.iter_mut().zip(parts) {
            *row = std::mem::take(row).padded(start).then(&part);
        }
        start += width + GAP;
    }
    rows
}

fn fields(head: &[Line], body: &[Vec<Line>], width: usize) -> Vec<Line> {
    let field = |(column, cell): (usize, &Line)| {
        let name = head.get(column).cloned().unwrap_or_default();
        name.and(DIM, ": ").then(cell).marked(width, DIM, if column == 0 { "- " } else { "  " })
    };
    body.iter().flat_map(|row| row.iter().enumerate().flat_map(field)).collect()
}
