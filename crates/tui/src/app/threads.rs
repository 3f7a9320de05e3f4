//! Opening a thread: at the start, and by `/new`, `/resume` and `/fork`.

use std::collections::VecDeque;
use std::mem::take;

use client::{Which, every_thread, words};
use protocol::{
    Detail, ThreadDeleteParams, ThreadForkParams, ThreadListParams, ThreadListResponse, ThreadOpened,
    ThreadResumeParams, ThreadStartParams, ThreadUnsubscribeParams, Turn,
};

use super::{App, Effect, Thread};
use crate::dialog::{Choice, Dialog, Reply, Typing};
use crate::{Opening, Trust, welcome};

/// More would only push the rest of the scrollback out.
const REPLAYED_ITEMS: usize = 300;
const LISTED_THREADS: usize = 200;
const RECALLED_THREADS: usize = 50;
/// A preview that is longer may have been cut.
const WHOLE_PREVIEW: usize = 480;

#[derive(Clone, Copy, PartialEq)]
enum Arrival {
    New,
    Resumed,
    Fork,
}

impl App {
    pub(super) fn begin(&mut self) {
        self.transcript.add(welcome::banner(&self.folder(&self.launch.cwd), self.width()));
        let images = take(&mut self.launch.images).into_iter().map(|path| self.composer.attachments.image(path) + " ");
        let images: String = images.collect();
        match self.launch.prompt.take() {
            // It may be a file's text, and one that starts with `![an image]` must not reach a shell.
            Some(prompt) if prompt.starts_with(['!', '/']) => self.waiting.push(format!("{images} {prompt}")),
            Some(prompt) => self.waiting.push(images + &prompt),
            None => _ = self.composer.set(&images),
        }
        self.waiting.iter().for_each(|draft| self.composer.history.remember(draft));
        let opening = take(&mut self.launch.opening);
        match self.launch.trust.take() {
            Some(trust) => self.ask_for_trust(trust, opening),
            None => self.open(opening),
        }
    }

    fn ask_for_trust(&mut self, trust: Trust, opening: Opening) {
        let choices = vec![Choice::on('y', "Yes, and remember that"), Choice::on('n', "Not now")];
        let dialog = Dialog::new("Do you trust this project?", choices, |app, reply| {
            match reply {
                Reply::Chose(0) => trust().unwrap_or_else(|why| app.transcript.fail(&why)),
                Reply::Escaped => return app.effects.push_back(Effect::Leave),
                _ => {}
            }
            app.open(opening);
        });
        let meaning = "If so, its own configuration, rules and MCP servers count, and by default the model changes its \
                       files without asking.";
        self.dialogs.push_back(Dialog { is_guarded: true, escape: "leaves", ..dialog.saying(meaning.into()) });
    }

    pub(super) fn open(&mut self, opening: Opening) {
        self.is_opening = true;
        let (which, is_fork) = match opening {
            Opening::Resume(which) => (which, false),
            Opening::Fork(which) => (which, true),
            Opening::Start => {
                let cwd = self.thread.as_ref().map_or(&self.launch.cwd, |thread| &thread.opened.cwd).clone();
                let settings = ThreadStartParams { cwd: Some(cwd), ..self.launch.settings.clone() };
                return self.try_call(settings, |app, opened| app.on_opened(opened, Arrival::New));
            }
        };
        let Some(which) = which else {
            let query = ThreadListParams { limit: Some(LISTED_THREADS), include_empty: false, ..every_thread() };
            return self.try_call(query, move |app, page| match page {
                Ok(page) => app.pick_thread(page, is_fork),
                Err(error) => app.fail_to_open(&error),
            });
        };
        let settings = self.launch.settings.clone();
        match which.id() {
            Some(thread_id) if is_fork => {
                // The copy of the thread that is on show needs no replay.
                let exclude_turns = Some(self.thread_id().as_ref() == Some(&thread_id));
                self.try_call(
                    ThreadForkParams { thread_id, last_turn_id: None, exclude_turns, settings },
                    |app, opened| app.on_opened(opened, Arrival::Fork),
                );
            }
            Some(thread_id) => {
                self.try_call(
                    ThreadResumeParams { thread_id, exclude_turns: None, or_start: false, settings },
                    |app, opened| app.on_opened(opened, Arrival::Resumed),
                );
            }
            None => self.try_call(which.query(), move |app, page| match page.and_then(|page| which.pick(page)) {
                Ok(id) => app.open_saved(id, is_fork),
                Err(error) => app.fail_to_open(&error),
            }),
        }
    }

    fn open_saved(&mut self, id: String, is_fork: bool) {
        let which = Some(Which::Called(id));
        self.open(if is_fork { Opening::Fork(which) } else { Opening::Resume(which) });
    }

    fn pick_thread(&mut self, page: ThreadListResponse, is_fork: bool) {
        let mut threads = page.data;
        threads.retain(|thread| Some(&thread.id) != self.thread_id().as_ref());
        threads.sort_by_key(|thread| thread.cwd != self.launch.cwd);
        page.unreadable.iter().for_each(|why| self.transcript.warn(why));
        if threads.is_empty() {
            self.transcript.note("There is no saved thread to go on with.");
            return if self.thread.is_none() { self.open(Opening::Start) } else { self.stop_waiting() };
        }
        let choice = |thread: &protocol::Thread| {
            let name = thread.name.as_ref().map(|name| format!("[{name}] ")).unwrap_or_default();
            let elsewhere = (thread.cwd != self.launch.cwd).then(|| format!(" · {}", self.folder(&thread.cwd)));
            Choice::new(
                name + &thread.preview.replace('\n', " "),
                words::ago(thread.updated_at) + &elsewhere.unwrap_or_default(),
            )
        };
        let title = if is_fork { "Fork which thread?" } else { "Resume which thread?" };
        let dialog = Dialog::new(title, threads.iter().map(choice).collect(), move |app, reply| match reply {
            Reply::Chose(index) => app.open_saved(threads[index].id.clone(), is_fork),
            _ if app.thread.is_none() => app.effects.push_back(Effect::Leave),
            _ => app.stop_waiting(),
        });
        self.dialogs.push_back(Dialog { selected: Some(0), typing: Typing::Filters, ..dialog });
    }

    fn fail_to_open(&mut self, error: &client::Error) {
        if self.thread.is_none() {
            return self.effects.push_back(Effect::Fail(error.to_string()));
        }
        self.transcript.fail(&error.to_string());
        // They were meant for another thread.
        take(&mut self.waiting).iter().rev().for_each(|draft| self.composer.restore(draft));
        self.stop_waiting();
    }

    fn on_opened(&mut self, opened: Result<ThreadOpened, client::Error>, arrival: Arrival) {
        let mut opened = match opened {
            Ok(opened) if self.thread_id().as_ref() == Some(&opened.thread.id) => return self.stop_waiting(),
            Ok(opened) => opened,
            Err(error) => return self.fail_to_open(&error),
        };
        let (turns, is_first) = (take(&mut opened.thread.turns), self.thread.is_none());
        if is_first {
            self.recall_prompts();
        }
        self.leave_thread();
        (self.transcript.workspace, self.transcript.hides_reasoning) = (opened.cwd.clone(), opened.hide_reasoning);
        self.replay(&turns, &opened.thread.id);
        let folder = self.folder(&opened.cwd);
        match arrival {
            Arrival::New if is_first => {}
            Arrival::New => self.transcript.note(&format!("A new thread, in {folder}")),
            Arrival::Resumed => self.transcript.note(&format!("Resumed, in {folder}")),
            Arrival::Fork => self.transcript.note(&format!("Forked, in {folder}")),
        }
        let cost = turns.iter().filter_map(|turn| turn.cost).reduce(|sum, cost| sum + cost);
        let is_blank = arrival == Arrival::New;
        let usage = opened.token_usage.clone();
        self.thread = Some(Thread { opened, turn: None, unheard: VecDeque::new(), usage, cost, is_blank });
        self.stop_waiting();
    }

    /// Returns its id, unless it was never used and so is not kept.
    pub(super) fn leave_thread(&mut self) -> Option<String> {
        self.transcript.leave_thread();
        let thread = self.thread.take()?;
        let thread_id = thread.opened.thread.id;
        if thread.is_blank && thread.unheard.is_empty() {
            self.try_call(ThreadDeleteParams { thread_id }, |_, _| {});
            return None;
        }
        self.try_call(ThreadUnsubscribeParams { thread_id: thread_id.clone() }, |_, _| {});
        Some(thread_id)
    }

    fn stop_waiting(&mut self) {
        self.is_opening = false;
        take(&mut self.waiting).into_iter().for_each(|draft| self.submit(draft));
        self.fetch_candidates();
    }

    fn replay(&mut self, turns: &[Turn], thread_id: &str) {
        let mut skipped = turns.iter().map(|turn| turn.items.len()).sum::<usize>().saturating_sub(REPLAYED_ITEMS);
        if skipped > 0 {
            self.transcript
                .note(&format!("For {}, run: windlass threads show {thread_id}", text::count(skipped, "earlier item")));
        }
        for turn in turns {
            for item in &turn.items {
                if let Detail::UserMessage { content } = &item.detail {
                    let draft = self.composer.attachments.recall(content);
                    self.composer.history.remember(&draft);
                }
                match skipped.checked_sub(1) {
                    Some(left) => skipped = left,
                    None => self.transcript.complete(item),
                }
            }
            if skipped == 0 {
                self.transcript.end_turn(turn);
            }
        }
    }

    /// The journals have masked their secrets, which a history file of our own would not.
    fn recall_prompts(&mut self) {
        let source_kinds = Some(vec!["cli".into()]);
        let query =
            ThreadListParams { limit: Some(RECALLED_THREADS), source_kinds, include_empty: false, ..every_thread() };
        self.try_call(query, |app, page| {
            let previews = page.into_iter().flat_map(|page| page.data).map(|thread| thread.preview);
            previews.filter(|preview| preview.len() < WHOLE_PREVIEW).for_each(|it| app.composer.history.inherit(it));
        });
    }
}
