//! A question that takes the composer's place: a list to choose from, a field to write in, or both.

use std::time::{Duration, Instant};

use protocol::RequestId;

use crate::app::App;
use crate::composer::{Editor, Layout};
use crate::key::Key;
use crate::line::{ACCENT, BOLD, DIM, Line, LineExt, NOTICE, PLAIN, line};
use crate::menu;

/// How long the keyboard has to rest before a question that came unasked takes an answer.
const PAUSE: Duration = Duration::from_millis(600);
const MENU_ROWS: usize = 10;

pub enum Reply {
    Chose(usize),
    Wrote(String),
    Escaped,
}

pub struct Choice {
    pub key: Option<char>,
    pub label: String,
    pub detail: String,
}

impl Choice {
    pub fn new(label: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { key: None, label: label.into(), detail: detail.into() }
    }

    pub fn on(key: char, label: &str) -> Self {
        Self { key: Some(key), ..Self::new(label, "") }
    }
}

/// What typing does.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Typing {
    #[default]
    Nothing,
    Filters,
    Answers,
    AnswersInSecret,
}

/// Lays something out for a width.
pub type Body = Box<dyn Fn(usize) -> Vec<Line>>;
pub type Then = Box<dyn FnOnce(&mut App, Reply)>;

pub struct Dialog {
    pub title: String,
    pub body: Option<Body>,
    pub choices: Vec<Choice>,
    /// Among those that the filter lets through.
    pub selected: Option<usize>,
    pub typing: Typing,
    pub field: Editor,
    /// What Esc does, as a verb.
    pub escape: &'static str,
    /// The server's request that this answers.
    pub request: Option<RequestId>,
    /// It came unasked, so keys that were meant for the composer may be on their way.
    pub is_guarded: bool,
    pub armed_at: Option<Instant>,
    pub then: Then,
}

impl Dialog {
    pub fn new(title: &str, choices: Vec<Choice>, then: impl FnOnce(&mut App, Reply) + 'static) -> Self {
        Self {
            title: title.into(),
            body: None,
            choices,
            selected: None,
            typing: Typing::Nothing,
            field: Editor::default(),
            escape: "cancels",
            request: None,
            is_guarded: false,
            armed_at: None,
            then: Box::new(then),
        }
    }

    /// A list in which each choice stands for a value.
    pub fn pick<T: 'static>(title: &str, entries: Vec<(Choice, T)>, then: impl FnOnce(&mut App, T) + 'static) -> Self {
        let (choices, values): (_, Vec<_>) = entries.into_iter().unzip();
        let dialog = Self::new(title, choices, |app, reply| {
            if let Reply::Chose(index) = reply
                && let Some(value) = values.into_iter().nth(index)
            {
                then(app, value);
            }
        });
        Self { selected: Some(0), ..dialog }
    }

    pub fn showing(self, body: impl Fn(usize) -> Vec<Line> + 'static) -> Self {
        Self { body: Some(Box::new(body)), ..self }
    }

    pub fn saying(self, text: String) -> Self {
        self.showing(move |width| line(PLAIN, &text).marked(width, PLAIN, "  "))
    }

    pub fn is_armed(&self, now: Instant) -> bool {
        !self.is_guarded || self.armed_at.is_some_and(|time| time <= now)
    }

    pub fn disarm(&mut self, now: Instant) {
        self.armed_at = Some(now + PAUSE);
    }

    /// Whether the key means anything here.
    pub fn takes(&self, key: Key) -> bool {
        match key {
            Key::Up | Key::Down | Key::Ctrl('p' | 'n') | Key::Enter => true,
            _ => self.typing != Typing::Nothing || self.shortcut(key).is_some(),
        }
    }

    pub fn press(&mut self, key: Key) -> Option<Reply> {
        let listed: Vec<_> = self.listed().map(|(index, _)| index).collect();
        let is_written = matches!(self.typing, Typing::Answers | Typing::AnswersInSecret);
        match key {
            Key::Up | Key::Down | Key::Ctrl('p' | 'n') if !listed.is_empty() => {
                self.selected = Some(menu::step(self.selected, key, listed.len()));
            }
            Key::Enter if is_written && (listed.is_empty() || self.selected.is_none()) => {
                return (listed.is_empty() || !self.field.text().is_empty())
                    .then(|| Reply::Wrote(self.field.text().into()));
            }
            Key::Enter => return listed.get(self.selected?).copied().map(Reply::Chose),
            _ if self.typing == Typing::Nothing => return self.shortcut(key).map(Reply::Chose),
            _ => {
                self.field.press(key);
                self.selected = (!is_written).then_some(0);
            }
        }
        None
    }

    pub fn paste(&mut self, text: &str) {
        text.chars().for_each(|character| _ = self.press(Key::Char(character)));
    }

    pub fn heading(&self, width: usize) -> Vec<Line> {
        line(BOLD, &self.title).marked(width, if self.is_guarded { NOTICE.bold() } else { ACCENT.bold() }, "? ")
    }

    /// The field, the list and the keys, with the cursor's place if there is a field.
    pub fn controls(&self, now: Instant, width: usize, height: usize) -> (Vec<Line>, Option<(usize, usize)>) {
        let (mut rows, mut cursor) = (Vec::new(), None);
        if self.typing != Typing::Nothing {
            let look = |it: &str| line(PLAIN, if self.typing == Typing::AnswersInSecret { "•" } else { it });
            let layout = Layout::new(self.field.text(), width.saturating_sub(2), look);
            let (field, (row, column)) = layout.window(self.field.cursor(), 3);
            let hint = match self.typing {
                _ if !self.field.text().is_empty() => "",
                Typing::Filters => "Type to search",
                _ => "Type an answer",
            };
            rows.extend(field.iter().map(|row| line(ACCENT, "▌ ").then(row).and(DIM, hint)));
            cursor = Some((row, column + 2));
        }
        let label = |it: &Choice| {
            line(ACCENT.bold(), &it.key.map(|key| format!("{key}  ")).unwrap_or_default()).and(PLAIN, &it.label)
        };
        let entries: Vec<_> = self.listed().map(|(_, choice)| (label(choice), choice.detail.as_str())).collect();
        let room = height.saturating_sub(rows.len() + 2).clamp(1, MENU_ROWS);
        rows.extend(menu::rows(&entries, self.selected, width, room));
        // An answer should be read whole before it is given.
        let widest = entries.iter().map(|(label, _)| label.width()).max().unwrap_or(0);
        if let Some((label, detail)) = self.selected.and_then(|index| entries.get(index))
            && self.request.is_some()
            && widest + line(DIM, detail).width() + 4 > width
        {
            let whole = label.clone().and(DIM, &format!("  {detail}")).marked(width, PLAIN, "  ");
            rows.extend([Line::default()].into_iter().chain(whole).take(height.saturating_sub(rows.len() + 2)));
        }
        let keys = match self.choices.first() {
            Some(Choice { key: Some(_), .. }) => "press a letter",
            Some(_) => "↑↓ and enter choose",
            None => "enter answers",
        };
        let keys = if self.is_armed(now) { format!("  {keys} · esc {}", self.escape) } else { "  …".into() };
        rows.extend([Line::default(), line(DIM, &keys).clipped(width)]);
        (rows, cursor)
    }

    fn shortcut(&self, key: Key) -> Option<usize> {
        self.choices.iter().position(|choice| choice.key.map(Key::Char) == Some(key))
    }

    fn listed(&self) -> impl Iterator<Item = (usize, &Choice)> {
        let part = if self.typing == Typing::Filters { self.field.text().to_lowercase() } else { String::new() };
        let has_part =
            move |it: &Choice| [&it.label, &it.detail].iter().any(|text| text.to_lowercase().contains(&part));
        self.choices.iter().enumerate().filter(move |(_, choice)| has_part(choice))
    }
}
