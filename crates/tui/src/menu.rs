//! A list with one entry selected.

use crate::key::Key;
use crate::line::{ACCENT, DIM, Line, LineExt, PLAIN, line};

/// At most `height` rows of labels and their details, among them the selected one.
pub fn rows(entries: &[(Line, &str)], selected: Option<usize>, width: usize, height: usize) -> Vec<Line> {
    let is_cut = entries.len() > height && height > 1;
    let room = height - usize::from(is_cut);
    let top = (selected.unwrap_or(0) + 1).saturating_sub(room);
    let detailed = entries.iter().filter(|(_, detail)| !detail.is_empty());
    let column = detailed.map(|(label, _)| label.width()).max().unwrap_or(0).min(width * 2 / 3);
    let row = |(index, (label, detail)): (usize, &(Line, &str))| {
        let (style, mark) = if selected == Some(index) { (ACCENT.bold(), "› ") } else { (PLAIN, "  ") };
        let label = line(style, mark).then(&label.over(style));
        if detail.is_empty() { label } else { label.clipped(column + 2).padded(column + 4).and(DIM, detail) }
            .clipped(width)
    };
    let place = is_cut.then(|| line(DIM, &format!("  {} of {}", selected.unwrap_or(0) + 1, entries.len())));
    entries.iter().enumerate().skip(top).take(room).map(row).chain(place).collect()
}

/// The entry above or below, round the ends.
pub fn step(selected: Option<usize>, key: Key, length: usize) -> usize {
    let last = length.saturating_sub(1);
    match key {
        Key::Up | Key::Ctrl('p') => selected.and_then(|index| index.checked_sub(1)).unwrap_or(last),
        _ => selected.filter(|index| *index < last).map_or(0, |index| index + 1),
    }
}
