//! All that a thread knows of its past. It is a fold over the journal, the same live and on resuming.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use protocol::{
    ChangeKind, CommandAction, Detail, Event, FileChange, Item, ItemStatus, ItemsView, Notification, PlanStep, Scope,
    TokenUsage, Turn, VERIFY_ITEM,
};

use super::history::History;
use super::{Origin, Prompt, Record, Settings};

#[derive(Default)]
pub(crate) struct Memory {
    pub origin: Origin,
    pub preview: String,
    pub settings: Option<Settings>,
    pub prompt: Option<Prompt>,
    pub history: History,
    /// The latest text on each topic, in the order in which the topics came up.
    pub context: Vec<(String, String)>,
    pub requests: Vec<String>,
    pub plan: Vec<PlanStep>,
    /// The ids of those in effect.
    pub turns: Vec<String>,
    pub open_turn: Option<Turn>,
    /// The latest that has ended, with its answer. A review, or one that only did an errand, does not count.
    pub last_turn: Option<Turn>,
    /// The command that has passed as `--verify` since the model last replied.
    pub verified: Option<String>,
    pub seal: Option<super::Seal>,
    /// As of the latest request.
    pub usage: Option<TokenUsage>,
    pub last_seq: u64,
    pub last_process: u64,
    /// Started, and not yet completed.
    pub open_items: Vec<(Scope, Arc<Item>)>,
    /// Files that this thread's patches created.
    pub own_files: BTreeSet<PathBuf>,
    pub ledger: crate::workspace::undo::Ledger,
    /// Those of the latest request. They outlast compaction.
    pub(super) request_images: Vec<model::Image>,
    pub(super) set_aside: Option<Box<super::aside::Conversation>>,
    item_ids: HashSet<String>,
    answer: Option<Arc<Item>>,
    has_conversed: bool,
}

/// A larger number is damage, and counting on from it could overflow.
fn is_plausible(number: &u64) -> bool {
    *number < 1 << 53
}

impl Memory {
    pub(crate) fn apply(&mut self, record: Record) {
        match record {
            Record::Thread(origin) => self.origin = origin,
            Record::Preview(preview) => self.preview = preview,
            Record::Event(event) => {
                self.count(&event);
                self.observe(event.notification);
            }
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
                self.has_conversed |= self.set_aside.is_none();
                self.seal = None;
                self.requests.push(text.clone());
                self.request_images.clear();
                self.history.push_text(text);
            }
            Record::Sealed(seal) => self.seal = Some(seal),
            Record::Note(text) => self.history.push_text(text),
            Record::Reply { message, tokens } => {
                if self.set_aside.is_none() {
                    (self.has_conversed, self.verified) = (true, None);
                }
                self.history.push_reply(message, tokens);
            }
            Record::Result { call_id, text, failed } => self.history.push_result(call_id, text, failed),
            Record::Images(images) => {
                if !self.history.ends_with_result() {
                    self.request_images.clone_from(&images);
                }
                self.history.push_images(images);
            }
            Record::ImagesDropped {} => {
                self.request_images.clear();
                self.history.drop_images();
            }
            Record::ReasoningDropped {} => self.history.drop_reasoning(),
            Record::Aside(prompt) => self.begin_aside(prompt),
            Record::AsideEnded {} => self.end_aside(),
            Record::Compacted { summary } => self.compact(&summary),
            Record::Acted { turn } => drop(self.ledger.acted.insert(turn)),
            Record::Undid(undo) => self.ledger.latest = Some(undo),
            // They change what earlier records mean, so a replay reads them first.
            Record::Dropped { .. } | Record::Restored { .. } => {}
        }
    }

    /// For a record of a turn that has been dropped, which still uses up its numbers and ids.
    pub(super) fn apply_dropped(&mut self, record: Record) {
        match record {
            Record::Event(event) => self.count(&event),
            Record::Preview(_) | Record::Settings(_) | Record::Prompt(_) => self.apply(record),
            _ => {}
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

    fn compact(&mut self, summary: &str) {
        self.history = History::default();
        self.context.iter().for_each(|(_, text)| self.history.push_text(text.clone()));
        let (current, earlier) = self.requests.split_last().unzip();
        let earlier = earlier.into_iter().flatten().map(|text| ("earlier_request", text.as_str()));
        let current = current.map(|text| ("current_request", text.as_str()));
        for (tag, text) in earlier.chain(current).chain([("your_notes_on_the_work_so_far", summary)]) {
            self.history.push_text(format!("<{tag}>\n{text}\n</{tag}>"));
            if tag == "current_request" {
                self.history.push_images(self.request_images.clone());
            }
        }
    }

    fn count(&mut self, event: &Event) {
        self.last_seq = self.last_seq.max(event.seq.filter(is_plausible).unwrap_or_default());
        match &event.notification {
            Notification::TokenUsageUpdated { token_usage, .. } => self.usage = Some(token_usage.clone()),
            Notification::ItemStarted { scope, item, .. } => {
                self.item_ids.insert(item.id.clone());
                self.open_items.push((scope.clone(), Arc::clone(item)));
                if let Detail::CommandExecution(command) = &item.detail {
                    let id = command.process_id.as_ref().and_then(|id| id.parse().ok());
                    self.last_process = self.last_process.max(id.filter(is_plausible).unwrap_or_default());
                }
            }
            Notification::ItemCompleted { item, .. } => self.open_items.retain(|(_, open)| open.id != item.id),
            _ => {}
        }
    }

    fn observe(&mut self, notification: Notification) {
        match notification {
            Notification::TurnStarted { turn, .. } => {
                self.turns.push(turn.id.clone());
                self.ledger.latest = None;
                (self.open_turn, self.answer, self.has_conversed) = (Some(turn), None, false);
            }
            Notification::TurnCompleted { turn, .. } => {
                self.end_aside();
                let items = self.answer.take().into_iter().collect();
                self.open_turn = None;
                if self.has_conversed {
                    self.last_turn = Some(Turn { items, items_view: ItemsView::Summary, ..turn });
                }
            }
            Notification::PlanUpdated { plan, .. } => self.plan = plan,
            Notification::ItemCompleted { item, .. } => match &item.detail {
                Detail::FileChange(change @ FileChange { status: ItemStatus::Completed, .. }) => {
                    self.note_files(change)
                }
                Detail::AgentMessage(message) if !message.abandoned => self.answer = Some(item),
                Detail::CommandExecution(run) if item.id.starts_with(VERIFY_ITEM) && run.exit_code == Some(0) => {
                    self.verified =
                        run.command_actions.first().map(|CommandAction::Unknown { command }| command.clone());
                }
                _ => {}
            },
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
