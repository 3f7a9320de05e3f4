//! From a draft to a turn, and stopping that turn.

use protocol::{
    CommandRunParams, ExtensionsListParams, FilesListParams, TurnInterruptParams, TurnStartParams, UserInput,
};

use super::{App, Unheard, commands};
use crate::composer::Candidate;

impl App {
    pub(super) fn submit(&mut self, draft: String) {
        let text = self.composer.attachments.expand(&draft).0;
        let command = draft.starts_with('/').then(|| commands::parse(&text)).flatten();
        let thread_id = self.thread_id().filter(|_| !self.is_opening);
        match (command, thread_id) {
            (Some(("quit" | "exit", _)), _) => self.effects.push_back(super::Effect::Leave),
            (_, None) => self.waiting.push(draft),
            (Some((name, argument)), Some(thread_id)) => {
                if !self.obey(name, argument, thread_id) {
                    self.transcript
                        .warn(&format!("There is no /{name}. See /help, or put a space in front to send it."));
                    self.composer.restore(&draft);
                }
            }
            (None, Some(thread_id)) if draft.starts_with('!') => {
                let command = text[1..].into();
                self.call(CommandRunParams { thread_id, command, unconfined: true, timeout_ms: None }, |_, _| {});
            }
            (None, Some(thread_id)) => self.prompt(thread_id, draft),
        }
    }

    /// During a turn, this steers it.
    fn prompt(&mut self, thread_id: String, draft: String) {
        let Some(thread) = &mut self.thread else { return };
        thread.unheard.push_back(Unheard { draft: draft.clone(), turn_id: None, must_stop: false });
        let input = self.composer.attachments.inputs(&draft);
        self.try_call(TurnStartParams { thread_id, input, ..TurnStartParams::default() }, move |app, result| {
            let Some(thread) = &mut app.thread else { return };
            let place = thread.unheard.iter().position(|it| it.turn_id.is_none() && it.draft == draft);
            match (result, place) {
                (Ok(started), Some(place)) => thread.unheard[place].turn_id = Some(started.turn.id),
                (Ok(_), None) => {}
                (Err(error), place) => {
                    place.into_iter().for_each(|place| _ = thread.unheard.remove(place));
                    app.transcript.fail(&error.to_string());
                    app.composer.restore(&draft);
                }
            }
        });
    }

    pub(super) fn interrupt(&mut self) {
        let Some(thread) = &mut self.thread else { return };
        let Some(turn) = &mut thread.turn else {
            return thread.unheard.iter_mut().for_each(|prompt| prompt.must_stop = true);
        };
        turn.is_stopping = true;
        let params = TurnInterruptParams { thread_id: thread.opened.thread.id.clone(), turn_id: turn.id.clone() };
        // It fails only if the turn has just ended.
        self.try_call(params, |_, _| {});
    }

    /// Asks once for each word that wants completing, so that the list is never stale.
    pub(super) fn fetch_candidates(&mut self) {
        let thread_id = self.thread_id();
        let wanted = self.composer.wanted().filter(|(sigil, _)| *sigil == '/' || thread_id.is_some());
        if std::mem::replace(&mut self.fetching, wanted) == wanted {
            return;
        }
        match (wanted, thread_id) {
            (Some(('/', _)), _) => {
                self.composer.offer('/', commands::candidates());
                self.fetching = None;
            }
            (Some(('@', _)), Some(thread_id)) => self.call(FilesListParams { thread_id }, |app, files| {
                let candidate = |name| Candidate { name, detail: String::new(), input: None };
                app.composer.offer('@', files.data.into_iter().map(candidate).collect());
            }),
            (Some(_), Some(thread_id)) => self.call(ExtensionsListParams { thread_id }, |app, found| {
                let skills = (found.skills.into_iter())
                    .map(|it| (it.name.clone(), it.description, UserInput::Skill { name: it.name, path: it.path }));
                let plugins = (found.plugins.into_iter())
                    .map(|it| (it.name.clone(), it.description, UserInput::Mention { name: it.name, path: it.path }));
                let candidate = |(name, detail, input)| Candidate { name, detail, input: Some(Box::new(input)) };
                app.composer.offer('$', skills.chain(plugins).map(candidate).collect());
            }),
            _ => {}
        }
    }
}
