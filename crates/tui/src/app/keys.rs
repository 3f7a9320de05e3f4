//! Where each key goes.

use std::io;

use crossterm::event::Event;

use super::{App, Effect};
use crate::dialog::{Reply, Typing};
use crate::key::Key;
use crate::pager::Pager;

impl App {
    pub fn take(&mut self, event: Event) {
        match event {
            Event::FocusGained | Event::FocusLost => self.has_focus = Some(event == Event::FocusGained),
            Event::Key(key) => {
                self.pressed_at = self.now;
                Key::of(key).into_iter().for_each(|key| self.press(key));
            }
            Event::Paste(text) if self.pager.is_none() => self.paste(&text.replace("\r\n", "\n").replace('\r', "\n")),
            _ => {}
        }
        self.fetch_candidates();
    }

    /// The outcome of [`Effect::Edit`].
    pub fn take_edit(&mut self, edited: io::Result<String>) {
        match edited {
            Ok(text) => {
                _ = self.composer.set(&self.composer.attachments.contract(self.composer.draft(), text.trim_end()))
            }
            Err(error) => self.transcript.fail(&format!("The draft is unchanged: {error}. Check $VISUAL and $EDITOR.")),
        }
    }

    fn paste(&mut self, text: &str) {
        match self.dialogs.front_mut() {
            Some(dialog) if dialog.is_armed(self.now) && dialog.typing != Typing::Nothing => dialog.paste(text),
            dialog => {
                dialog.into_iter().for_each(|dialog| dialog.disarm(self.now));
                self.composer.paste(text);
            }
        }
    }

    fn press(&mut self, key: Key) {
        match (key, &mut self.pager) {
            (Key::Ctrl('z'), _) => self.effects.push_back(Effect::Suspend),
            (_, Some(pager)) => {
                if !pager.press(key, self.height) {
                    self.pager = None;
                    self.dialogs.iter_mut().for_each(|dialog| dialog.armed_at = None);
                }
            }
            (Key::Ctrl('l'), _) => self.effects.push_back(Effect::Wipe),
            (Key::Ctrl('o'), _) => self.pager = Pager::new(self.transcript.outputs()),
            _ if self.dialogs.is_empty() => self.press_in_composer(key),
            _ => self.press_in_dialog(key),
        }
    }

    fn press_in_composer(&mut self, key: Key) {
        let is_empty = self.composer.draft().is_empty();
        let is_stopping = self.thread.iter().flat_map(|thread| &thread.turn).any(|turn| turn.is_stopping);
        match key {
            Key::Escape | Key::Ctrl('c') if self.composer.dismiss() && key == Key::Escape => {}
            Key::Escape => self.interrupt(),
            Key::Ctrl('c') if !is_empty => _ = self.composer.take(),
            Key::Ctrl('c') if self.is_busy() && !is_stopping => self.interrupt(),
            Key::Ctrl('c' | 'd') if is_empty => self.effects.push_back(Effect::Leave),
            Key::Ctrl('g') => {
                self.effects.push_back(Effect::Edit(self.composer.attachments.expand(self.composer.draft()).0))
            }
            _ if self.composer.press(key, self.transcript.width) => {
                let draft = self.composer.take();
                self.submit(draft);
            }
            _ => {}
        }
    }

    fn press_in_dialog(&mut self, key: Key) {
        let Some(dialog) = self.dialogs.front_mut() else { return };
        let reply = match key {
            Key::Ctrl('c') if self.thread.is_none() => return self.effects.push_back(Effect::Leave),
            Key::Escape | Key::Ctrl('c') => Some(Reply::Escaped),
            _ if dialog.is_armed(self.now) && dialog.takes(key) => dialog.press(key),
            // It was meant for the composer, and more may follow.
            _ => {
                dialog.disarm(self.now);
                if dialog.is_guarded && !matches!(key, Key::Enter | Key::Up | Key::Down) {
                    self.composer.press(key, self.transcript.width);
                }
                None
            }
        };
        if let Some(reply) = reply
            && let Some(dialog) = self.dialogs.pop_front()
        {
            (dialog.then)(self, reply);
        }
    }
}
