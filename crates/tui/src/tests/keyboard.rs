//! Tests spell keys as a terminal does, and crossterm decodes only what a real one sends.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

pub fn events(mut typed: &str) -> Vec<Event> {
    std::iter::from_fn(|| {
        let (event, rest) = next(typed)?;
        typed = rest;
        Some(event)
    })
    .collect()
}

fn next(typed: &str) -> Option<(Event, &str)> {
    let key = |code, modifiers| Event::Key(KeyEvent::new(code, modifiers));
    let plain = |code| key(code, KeyModifiers::NONE);
    if let Some((text, rest)) = typed.strip_prefix("\x1b[200~").and_then(|paste| paste.split_once("\x1b[201~")) {
        return Some((Event::Paste(text.into()), rest));
    }
    let named = [
        ("\x1b[A", plain(KeyCode::Up)),
        ("\x1b[B", plain(KeyCode::Down)),
        ("\x1b[D", plain(KeyCode::Left)),
        ("\x1b[I", Event::FocusGained),
        ("\x1b[O", Event::FocusLost),
        ("\x1b[13;2u", key(KeyCode::Enter, KeyModifiers::SHIFT)),
        ("\x1b\r", key(KeyCode::Enter, KeyModifiers::ALT)),
        ("\x1bb", key(KeyCode::Char('b'), KeyModifiers::ALT)),
        ("\x1b", plain(KeyCode::Esc)),
        ("\r", plain(KeyCode::Enter)),
        ("\t", plain(KeyCode::Tab)),
        ("\x7f", plain(KeyCode::Backspace)),
        ("\x1f", key(KeyCode::Char('7'), KeyModifiers::CONTROL)),
    ];
    named.into_iter().find_map(|(spelling, event)| Some((event, typed.strip_prefix(spelling)?))).or_else(|| {
        let mut rest = typed.chars();
        let event = match rest.next()? {
            control @ ..' ' => key(KeyCode::Char(char::from(control as u8 | 0x60)), KeyModifiers::CONTROL),
            character => plain(KeyCode::Char(character)),
        };
        Some((event, rest.as_str()))
    })
}
