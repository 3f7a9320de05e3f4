//! Record, then tell: the one way by which anything enters a thread's journal, its memory or its client.

use std::sync::Arc;

use protocol::{Class, Detail, Event, Item, ItemStatus, Notification, Scope, Turn, TurnStatus};
use store::Journal;
use text::Secrets;

use super::turn_items::TurnItems;
use super::{Memory, Record};
use crate::{Listener, now_ms};

pub(crate) struct Log {
    pub thread_id: Arc<str>,
    pub journal: Journal,
    pub listener: Arc<dyn Listener>,
    secrets: Secrets,
    memory: Memory,
    items: TurnItems,
    /// The first write that failed. Work goes on far enough to end the turn with it.
    fault: Option<store::Error>,
    is_quiet: bool,
}

impl Log {
    pub(crate) fn new(
        thread_id: Arc<str>,
        journal: Journal,
        memory: Memory,
        listener: Arc<dyn Listener>,
        secrets: Secrets,
    ) -> Self {
        Self {
            thread_id,
            journal,
            listener,
            secrets,
            memory,
            items: TurnItems::default(),
            fault: None,
            is_quiet: false,
        }
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.memory
    }

    pub(crate) fn replace_memory(&mut self, memory: Memory) {
        self.memory = memory;
    }

    /// For events about a past that the client is yet to be shown.
    pub(crate) fn quietly(&mut self, work: impl FnOnce(&mut Self)) {
        self.is_quiet = true;
        work(self);
        self.is_quiet = false;
    }

    pub(crate) fn take_fault(&mut self) -> Option<store::Error> {
        self.fault.take()
    }

    /// Whether it reached the journal.
    pub(crate) fn record(&mut self, record: Record) -> bool {
        let written = self.journal.append(&record);
        self.remember(record, written)
    }

    /// The journal gets `stand_in`, so `record` lasts only while the thread is open.
    pub(crate) fn record_instead(&mut self, record: Record, stand_in: &Record) -> bool {
        let written = self.journal.append(stand_in);
        self.remember(record, written)
    }

    fn remember(&mut self, record: Record, written: Result<(), store::Error>) -> bool {
        self.memory.apply(record);
        written.map_err(|fault| self.fault.get_or_insert(fault)).is_ok()
    }

    pub(crate) fn tell(&mut self, notification: Notification) {
        let mut event = Event::now(notification);
        if event.notification.class() == Class::Durable {
            let seq = Some(self.memory.last_seq + 1);
            // A number promises that the event can be read back.
            event.seq = seq.filter(|_| self.record(Record::Event(Event { seq, ..event.clone() })));
            self.items.observe(&mut event.notification);
        }
        if !self.is_quiet {
            self.listener.tell(event);
        }
    }

    /// For a success, which must not be claimed unless the journal has it. Returns whether it was told.
    pub(crate) fn tell_if_recorded(&mut self, notification: Notification) -> bool {
        let mut event = Event { seq: Some(self.memory.last_seq + 1), ..Event::now(notification) };
        let record = Record::Event(event.clone());
        if let Err(fault) = self.journal.append_now_or_never(&record) {
            self.fault.get_or_insert(fault);
            return false;
        }
        self.memory.apply(record);
        self.items.observe(&mut event.notification);
        self.listener.tell(event);
        true
    }

    /// Tells the model something.
    pub(crate) fn note(&mut self, text: impl Into<String>) {
        self.record(Record::Note(self.secrets.mask(text.into())));
    }

    pub(crate) fn warn(&mut self, message: String) {
        let message = self.secrets.mask(message);
        self.tell(Notification::Warning { thread_id: self.thread_id.to_string(), message });
    }

    pub(crate) fn refused(&mut self, scope: &Scope, item_id: &str, message: String, remedy: String) {
        self.tell(Notification::Refused { scope: scope.clone(), item_id: item_id.into(), message, remedy });
    }

    pub(crate) fn start_item(&mut self, scope: &Scope, id: &str, detail: Detail) {
        let item = Arc::new(Item { id: id.into(), detail });
        self.tell(Notification::ItemStarted { scope: scope.clone(), item, started_at_ms: now_ms() });
    }

    /// For an item that is whole from its start.
    pub(crate) fn add_item(&mut self, scope: &Scope, id: &str, detail: Detail) {
        self.start_item(scope, id, detail);
        self.complete_item(id, |_| {});
    }

    /// Does nothing for an item that is not open, so none ends twice.
    pub(crate) fn complete_item(&mut self, id: &str, finish: impl FnOnce(&mut Detail)) {
        let Some((scope, item)) = self.memory.open_items.iter().find(|(_, item)| item.id == id) else { return };
        let (scope, mut item) = (scope.clone(), Item::clone(item));
        finish(&mut item.detail);
        self.tell(Notification::ItemCompleted { scope, item: Arc::new(item), completed_at_ms: now_ms() });
    }

    /// Ends the open items that nothing is working on any more.
    pub(crate) fn abandon_items(&mut self, why: &str, is_attended: impl Fn(&str) -> bool) {
        let open: Vec<_> = self.memory.open_items.iter().map(|(_, item)| item.id.clone()).collect();
        for id in open.iter().filter(|id| !is_attended(id)) {
            self.complete_item(id, |detail| match detail {
                Detail::UserMessage { .. } | Detail::Reasoning { .. } | Detail::ContextCompaction {} => {}
                Detail::ImageView { .. } | Detail::WebSearch(_) => {}
                Detail::EnteredReviewMode { .. } | Detail::ExitedReviewMode { .. } => {}
                Detail::McpToolCall(it) => {
                    (it.status, it.error) = (ItemStatus::Failed, Some(protocol::McpError { message: why.into() }))
                }
                Detail::DynamicToolCall(it) => (it.status, it.success) = (ItemStatus::Failed, Some(false)),
                Detail::AgentMessage(message) => message.abandoned = true,
                Detail::CommandExecution(it) => {
                    (it.status, it.aggregated_output) = (ItemStatus::Failed, Some(why.into()))
                }
                Detail::FileChange(it) => (it.status, it.error) = (ItemStatus::Failed, Some(why.into())),
            });
        }
    }

    /// Ends what a run that was killed left open.
    pub(crate) fn close_broken_turn(&mut self) {
        self.abandon_items("Interrupted: the run was killed.", |_| false);
        if let Some(turn) = self.memory().open_turn.clone() {
            let turn = Turn { status: TurnStatus::Interrupted, ..turn };
            self.tell(Notification::TurnCompleted { thread_id: self.thread_id.to_string(), turn });
        }
    }
}
