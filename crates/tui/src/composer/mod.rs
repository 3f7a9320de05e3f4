//! Where the user writes.

mod attachments;
mod completion;
mod editor;
mod history;
mod layout;

pub use attachments::{Attachments, sent_prompt};
pub use completion::Candidate;
use completion::Completion;
pub use editor::Editor;
use history::History;
pub use layout::Layout;

use crate::key::Key;
use crate::line::{ACCENT, DIM, Line, LineExt, NOTICE, PLAIN, line};
use crate::menu;

const BAR: &str = "▌ ";
const MENU_ROWS: usize = 8;

#[derive(Default)]
pub struct Composer {
    pub attachments: Attachments,
    pub history: History,
    editor: Editor,
    completion: Option<Completion>,
    search: Option<Search>,
}

struct Search {
    query: String,
    skipped: usize,
    draft_before: String,
}

impl Composer {
    pub fn draft(&self) -> &str {
        self.editor.text()
    }

    /// Returns what was there.
    pub fn set(&mut self, draft: &str) -> String {
        (self.completion, self.search) = (None, None);
        self.editor.set(draft)
    }

    /// Empties it, and keeps the draft in the history.
    pub fn take(&mut self) -> String {
        let draft = self.set("");
        self.history.remember(&draft);
        draft
    }

    /// Gives back a draft that was not delivered, ahead of what has been written since.
    pub fn restore(&mut self, draft: &str) {
        let since = self.set(draft);
        if !since.is_empty() {
            self.editor.insert(&format!("\n{since}"));
        }
    }

    pub fn paste(&mut self, text: &str) {
        (self.search, self.completion) = (None, None);
        self.editor.insert(&self.attachments.paste(text));
    }

    /// Closes the list or the search, and returns whether there was one.
    pub fn dismiss(&mut self) -> bool {
        if let Some(search) = self.search.take() {
            self.editor.set(&search.draft_before);
            return true;
        }
        let open = self.completion.as_mut().filter(|it| it.candidate(0).is_some());
        open.map(|completion| completion.is_dismissed = true).is_some()
    }

    /// Returns whether the draft is to be sent.
    pub fn press(&mut self, key: Key, width: usize) -> bool {
        if self.search_with(key) {
            return false;
        }
        let open = self.completion.as_mut().filter(|it| it.candidate(0).is_some());
        match (key, open) {
            (Key::Up | Key::Down | Key::Ctrl('p' | 'n'), Some(completion)) => {
                completion.selected = menu::step(Some(completion.selected), key, completion.matches.len());
            }
            (Key::Tab | Key::Enter, Some(completion)) => {
                let is_command = completion.sigil == '/';
                self.accept_completion();
                return is_command && key == Key::Enter;
            }
            (Key::Enter, _) if self.editor.text()[..self.editor.cursor()].ends_with('\\') => {
                self.editor.replace(self.editor.cursor() - 1..self.editor.cursor(), "\n");
            }
            (Key::Enter, _) => return !self.draft().trim().is_empty(),
            (Key::Up | Key::Ctrl('p'), _) => self.step(-1, width),
            (Key::Down | Key::Ctrl('n'), _) => self.step(1, width),
            (Key::Ctrl('r'), _) => {
                self.completion = None;
                self.search = Some(Search { query: String::new(), skipped: 0, draft_before: self.draft().into() });
            }
            _ => {
                self.editor.press(key);
                self.follow_word();
            }
        }
        false
    }

    /// The sigil whose candidates are needed, with its place in the draft.
    pub fn wanted(&self) -> Option<(char, usize)> {
        self.completion.as_ref().filter(|it| it.candidates.is_none()).map(|it| (it.sigil, it.start))
    }

    pub fn offer(&mut self, sigil: char, candidates: Vec<Candidate>) {
        if let Some(completion) = self.completion.as_mut().filter(|it| it.sigil == sigil && it.candidates.is_none()) {
            completion.candidates = Some(candidates);
            self.follow_word();
        }
    }

    /// Also the cursor's row and column.
    pub fn rows(&self, hint: &str, width: usize, height: usize) -> (Vec<Line>, (usize, usize)) {
        let bar = line(if self.draft().starts_with('!') { NOTICE } else { ACCENT }, BAR);
        if self.draft().is_empty() {
            return (vec![bar.and(DIM, hint).clipped(width)], (0, 2));
        }
        let (rows, (row, column)) = self.layout(width).window(self.editor.cursor(), height);
        (rows.iter().map(|row| bar.clone().then(row)).collect(), (row, column + bar.width()))
    }

    /// What takes the place of the status line, if anything.
    pub fn below(&self, width: usize, height: usize) -> Vec<Line> {
        if let Some(Search { query, .. }) = &self.search {
            let verdict = if self.history.matching(query).next().is_none() { "  no match" } else { "" };
            return vec![line(DIM, "  search history: ").and(PLAIN, query).and(NOTICE, verdict).clipped(width)];
        }
        let Some(completion) = &self.completion else { return Vec::new() };
        if completion.sigil == '@' && completion.candidates.is_none() && !completion.is_dismissed {
            return vec![line(DIM, "  Listing files…").clipped(width)];
        }
        let sigil = if completion.sigil == '@' { String::new() } else { completion.sigil.into() };
        let entries = (0..).map_while(|place| completion.candidate(place));
        let entries: Vec<_> =
            entries.map(|it| (line(PLAIN, &sigil).and(PLAIN, &it.name), it.detail.as_str())).collect();
        menu::rows(&entries, Some(completion.selected), width, height.min(MENU_ROWS))
    }

    fn layout(&self, width: usize) -> Layout {
        Layout::new(self.draft(), width.saturating_sub(2), |grapheme| self.attachments.look(grapheme, PLAIN))
    }

    /// Moves by a row, and past the draft's edge through the history.
    fn step(&mut self, step: isize, width: usize) {
        self.completion = None;
        if let Some(offset) = self.layout(width).beside(self.editor.cursor(), step) {
            return self.editor.move_to(offset);
        }
        let recalled = if step < 0 { self.history.older(self.editor.text()) } else { self.history.newer() };
        if let Some(draft) = recalled {
            self.set(&draft);
        }
    }

    /// Returns whether a search took the key.
    fn search_with(&mut self, key: Key) -> bool {
        let Some(search) = &mut self.search else { return false };
        match key {
            Key::Char(character) => (search.query, search.skipped) = (format!("{}{character}", search.query), 0),
            Key::Backspace => (_, search.skipped) = (search.query.pop(), 0),
            Key::Ctrl('r') | Key::Up => search.skipped += usize::from(self.editor.text() != search.draft_before),
            Key::Down => search.skipped = search.skipped.saturating_sub(1),
            _ => {
                self.search = None;
                return key == Key::Enter;
            }
        }
        search.skipped = search.skipped.min(self.history.matching(&search.query).count().saturating_sub(1));
        self.editor.set(self.history.matching(&search.query).nth(search.skipped).unwrap_or(&search.draft_before));
        true
    }

    fn follow_word(&mut self) {
        let before = &self.editor.text()[..self.editor.cursor()];
        self.completion = completion::word_at_end(before).map(|(sigil, start)| {
            let same = self.completion.take().filter(|it| (it.sigil, it.start) == (sigil, start));
            let mut completion = same.unwrap_or_else(|| Completion::new(sigil, start));
            completion.narrow(&before[start + 1..]);
            completion
        });
    }

    fn accept_completion(&mut self) {
        let Some(completion) = self.completion.take() else { return };
        let Some(Candidate { name, input, .. }) = completion.candidate(completion.selected) else { return };
        let is_shell = self.draft().starts_with('!');
        let text = match (completion.sigil, input) {
            (sigil, Some(input)) => self.attachments.named(format!("{sigil}{name}"), (**input).clone()),
            ('@', _) if attachments::is_image(name) && !is_shell => self.attachments.image(name.into()),
            ('@', _) => shlex::try_quote(name).map_or_else(|_| name.clone(), Into::into),
            (sigil, _) => format!("{sigil}{name}"),
        };
        self.editor.replace(completion.start..self.editor.cursor(), &(text + " "));
    }
}
