//! Keys by what they mean here, however the terminal spells them.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Alt(char),
    Enter,
    /// Enter with a modifier.
    NewLine,
    Tab,
    Escape,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
}

impl Key {
    pub fn of(event: KeyEvent) -> Option<Self> {
        let [ctrl, alt] = [KeyModifiers::CONTROL, KeyModifiers::ALT].map(|it| event.modifiers.contains(it));
        Some(match event.code {
            KeyCode::Enter if event.modifiers.is_empty() => Self::Enter,
            KeyCode::Enter => Self::NewLine,
            KeyCode::Char('j') if ctrl => Self::NewLine,
            KeyCode::Char('h') if ctrl && alt => Self::Alt('\x7f'),
            KeyCode::Char('h') if ctrl => Self::Backspace,
            // Terminals send the same byte for both.
            KeyCode::Char('7') if ctrl => Self::Ctrl('_'),
            KeyCode::Char(character) if ctrl => Self::Ctrl(character),
            KeyCode::Char(character) if alt => Self::Alt(character),
            KeyCode::Char(character) => Self::Char(character),
            KeyCode::Backspace if ctrl || alt => Self::Alt('\x7f'),
            KeyCode::Left if ctrl || alt => Self::Alt('b'),
            KeyCode::Right if ctrl || alt => Self::Alt('f'),
            KeyCode::Tab => Self::Tab,
            KeyCode::Esc => Self::Escape,
            KeyCode::Backspace => Self::Backspace,
            KeyCode::Delete => Self::Delete,
            KeyCode::Up => Self::Up,
            KeyCode::Down => Self::Down,
            KeyCode::Left => Self::Left,
            KeyCode::Right => Self::Right,
            KeyCode::Home => Self::Home,
            KeyCode::End => Self::End,
            KeyCode::PageUp => Self::PageUp,
            KeyCode::PageDown => Self::PageDown,
            _ => return None,
        })
    }
}
