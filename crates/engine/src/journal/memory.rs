//! All that a thread knows of its past. It is a fold over the journal, the same live and on resuming.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use protocol::{ChangeKind, Detail, Event, FileChange, Item, ItemStatus, Notification, Scope, TokenCounts};

use super::history::History;
use super::{Prompt, Record, Settings};

#[derive(Default)]
pub(crate) struct Memory {
    pub settings: Option<Settings>,
    pub prompt: Option<Prompt>,
    pub history: History,
    /// The latest text on each topic, in the order in which the topics came up.
    pub context: Vec<(String, String)>,
    pub requests: Vec<String>,
    pub usage: TokenCounts,
    pub last_seq: u64,
    pub last_process: u64,
    /// Started, and not yet completed.
    pub open_items: Vec<(Scope, Arc<Item>)>,
    /// Files that this thread's patches created.
    pub own_files: BTreeSet<PathBuf>,
    item_ids: HashSet<String>,
}

impl Memory {
    pub(crate) fn apply(&mut self, record: Record) {
        match record {
            Record::Event(event) => self.observe(&event),
            Record::Settings(settings) => self.settings = Some(settings),
            Record::Prompt(prompt) => self.prompt = Some(prompt),
            Record::Context { topic, text } => {
                self.history.push_text(text.clone());
                match self.context.iter_mut().find(|(known, _)| *known == topic) {
                    Some((_, old)) => *old = text,
                    None => self.context.push((topic, text)),
                }
            }
            Record::Request(text) => {
                self.requests.push(text.clone());
                self.history.push_text(text);
            }
            Record::Note(text) => self.history.push_text(text),
            Record::Reply { message, .. } => self.history.push_reply(message),
            Record::Result { call_id, text, failed } => self.history.push_result(call_id, text, failed),
            Record::ReasoningDropped {} => self.history.drop_reasoning(),
        }
    }

    /// `wanted`, unless an item has had that id: some providers number their calls afresh in each reply.
    pub(crate) fn item_id(&self, wanted: &str) -> String {
        if self.item_ids.contains(wanted) { self.numbered_id(wanted) } else { wanted.to_owned() }
    }

    /// For the next item to start.
    pub(crate) fn numbered_id(&self, stem: &str) -> String {
        format!("{stem}_{}", self.last_seq + 1)
    }

    fn observe(&mut self, event: &Event) {
        self.last_seq = self.last_seq.max(event.seq.unwrap_or_default());
        match &event.notification {
            Notification::TokenUsageUpdated { token_usage, .. } => self.usage = token_usage.total,
            Notification::ItemStarted { scope, item, .. } => {
                self.item_ids.insert(item.id.clone());
                self.open_items.push((scope.clone(), Arc::clone(item)));
                if let Detail::CommandExecution(command) = &item.detail {
                    let id = command.process_id.as_ref().and_then(|id| id.parse().ok());
                    self.last_process = self.last_process.max(id.unwrap_or_default());
                }
            }
            Notification::ItemCompleted { item, .. } => {
                self.open_items.retain(|(_, open)| open.id != item.id);
                if let Detail::FileChange(change @ FileChange { status: ItemStatus::Completed, .. }) = &item.detail {
                    self.note_files(change);
                }
            }
            _ => {}
        }
    }

    fn note_files(&mut self, patch: &FileChange) {
        for change in &patch.changes {
            match &change.kind {
                ChangeKind::Add => drop(self.own_files.insert(change.path.clone())),
                ChangeKind::Delete => drop(self.own_files.remove(&change.path)),
                ChangeKind::Update { move_path: Some(target) } => {
                    // The user's file stays the user's under its new name.
                    match self.own_files.remove(&change.path) {
                        true => self.own_files.insert(target.clone()),
                        false => self.own_files.remove(target),
                    };
                }
                ChangeKind::Update { move_path: None } => {}
            }
        }
    }
}
