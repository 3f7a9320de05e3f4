//! Text that is being edited, as rows in which every character has a place.

use unicode_segmentation::UnicodeSegmentation;

use crate::line::{Line, LineExt};

pub struct Layout {
    pub rows: Vec<Line>,
    /// The offset in the text, the row and the column of each place where the cursor can be.
    places: Vec<(usize, usize, usize)>,
}

impl Layout {
    /// `look` gives each grapheme's appearance.
    pub fn new(text: &str, width: usize, look: impl Fn(&str) -> Line) -> Self {
        let (mut rows, mut places) = (Vec::new(), Vec::new());
        let (mut row, mut column, mut offset) = (Line::default(), 0, 0);
        for word in text.split_inclusive([' ', '\n']) {
            let cells: Vec<_> = word.graphemes(true).map(|it| (it, look(it).clipped(width))).collect();
            let word_width: usize = cells.iter().map(|(_, cell)| cell.width()).sum();
            let mut wanted = if word_width <= width { word_width } else { 0 };
            for (grapheme, cell) in cells {
                let is_line_end = grapheme.ends_with('\n');
                if !is_line_end && column > 0 && column + cell.width().max(std::mem::take(&mut wanted)) > width {
                    rows.push(std::mem::take(&mut row));
                    column = 0;
                }
                wanted = 0;
                places.push((offset, rows.len(), column));
                offset += grapheme.len();
                if is_line_end {
                    rows.push(std::mem::take(&mut row));
                    column = 0;
                } else {
                    (column, row) = (column + cell.width(), row.then(&cell));
                }
            }
        }
        places.push((offset, rows.len(), column));
        rows.push(row);
        Self { rows, places }
    }

    /// The row and the column.
    pub fn place_of(&self, offset: usize) -> (usize, usize) {
        self.places.iter().find(|place| place.0 >= offset).map_or((0, 0), |place| (place.1, place.2))
    }

    /// The offset in the row above or below, if there is such a row.
    pub fn beside(&self, offset: usize, step: isize) -> Option<usize> {
        let (row, column) = self.place_of(offset);
        let row = row.checked_add_signed(step)?;
        self.places.iter().rfind(|place| place.1 == row && place.2 <= column).map(|place| place.0)
    }

    /// At most `height` rows around the cursor, and the cursor's place among them.
    pub fn window(self, offset: usize, height: usize) -> (Vec<Line>, (usize, usize)) {
        let (row, column) = self.place_of(offset);
        let top = (row + 1).saturating_sub(height.max(1));
        (self.rows.into_iter().skip(top).take(height.max(1)).collect(), (row - top, column))
    }
}
