//! Tables, in columns where those fit and else as a list of fields.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;

use super::inline::Inline;
use crate::line::{DIM, Line, LineExt, PLAIN, line};

const GAP: usize = 2;
const NARROWEST_COLUMN: usize = 12;

pub(super) fn render(style: Style, source: &[String], width: usize) -> Vec<Line> {
    let table = cells(style, source).unwrap_or_default();
    let Some((head, body)) = table.split_first() else {
        return source.iter().flat_map(|row| line(style, row).marked(width, PLAIN, "")).collect();
    };
    let rows = || table.iter();
    let widest =
        |column: usize| rows().filter_map(|row| row.get(column)).map(Line::width).max().unwrap_or(0).min(width);
    let mut widths: Vec<_> = (0..rows().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
    while widths.iter().map(|width| width + GAP).sum::<usize>() > width + GAP {
        match widths.iter_mut().max() {
            Some(widest) if *widest > NARROWEST_COLUMN => *widest -= 1,
            _ => return fields(head, body, width),
        }
    }
    let rule: Vec<_> = widths.iter().map(|width| line(DIM, &"─".repeat(*width))).collect();
    [head, &rule].into_iter().chain(body).flat_map(|row| side_by_side(row, &widths)).collect()
}

/// None unless it is a table and nothing else, with no cell that the parser would drop.
fn cells(style: Style, source: &[String]) -> Option<Vec<Vec<Line>>> {
    let borders = |row: &String| row.trim_matches('|').matches('|').count().saturating_sub(row.matches("\\|").count());
    let (text, mut table) = (source.join("\n"), Vec::new());
    let mut inline = Inline::new(style, &text, 0);
    for (event, range) in
        Parser::new_ext(&text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        match event {
            Event::Start(Tag::Paragraph) => return None,
            Event::Start(Tag::TableHead | Tag::TableRow) => table.push(Vec::new()),
            Event::End(TagEnd::TableCell) => table.last_mut()?.push(std::mem::take(&mut inline.text)),
            _ => {}
        }
        inline.take(&event, range);
    }
    let columns = table.first()?.len();
    source.iter().all(|row| borders(row) < columns).then_some(table)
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
