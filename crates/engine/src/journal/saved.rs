//! What clients may read of a thread, straight from its journal. All of it blocks.

use std::collections::HashMap;
use std::ops::ControlFlow::{Break, Continue};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use protocol::{Event, ItemsView, Notification, ThreadEventsResponse, ThreadStatus, Turn, TurnStatus};
use store::{Error, Listed, Reader, Shelf, is_of_kind};

use super::replay::dropped_turns;
use super::turn_items::TurnItems;
use super::{Origin, Record};

const PAGE_LIMIT: usize = 8 << 20;

pub struct Saved {
    pub(crate) listed: Listed,
    /// None if the thread is ephemeral.
    pub(crate) path: Option<PathBuf>,
    pub(crate) reader: Reader,
}

impl Saved {
    pub fn open(shelf: &Shelf, listed: Listed) -> Result<Self, Error> {
        Ok(Self { path: Some(shelf.path_of(&listed.id)?), reader: shelf.reader(&listed.id)?, listed })
    }

    /// The thread without its turns, and when it was created, in milliseconds.
    pub fn describe(&self) -> Result<(protocol::Thread, i64), Error> {
        let (mut origin, mut preview) = (Origin::default(), String::new());
        self.reader.each(
            |line| is_of_kind(line, "thread") || is_of_kind(line, "preview"),
            |record| {
                match record {
                    Record::Thread(found) => origin = found,
                    Record::Preview(found) => preview = found,
                    _ => {}
                }
                if preview.is_empty() { Continue(()) } else { Break(()) }
            },
        )?;
        let created_at_ms = origin.created_at_ms;
        Ok((self.describe_as(origin, preview), created_at_ms))
    }

    /// Whether any of its turns may have changed a file.
    pub fn has_acted(&self) -> Result<bool, Error> {
        let mut has_acted = false;
        let note = |_: Record| {
            has_acted = true;
            Break(())
        };
        self.reader.each(|line| is_of_kind(line, "acted"), note).map(|_| has_acted)
    }

    pub(crate) fn describe_as(&self, origin: Origin, preview: String) -> protocol::Thread {
        protocol::Thread {
            id: self.listed.id.clone(),
            session_id: self.listed.id.clone(),
            preview,
            ephemeral: self.path.is_none(),
            model_provider: origin.provider,
            created_at: origin.created_at_ms / 1000,
            updated_at: self.listed.updated.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64),
            cwd: origin.cwd,
            cli_version: origin.version,
            project_id: None,
            source: origin.source,
            status: ThreadStatus::NotLoaded,
            turns: Vec::new(),
            path: self.path.clone(),
            name: self.listed.name.clone(),
            forked_from_id: origin.forked_from,
        }
    }

    /// The turns that are in effect. Unless the thread `is_running`, one without an end was interrupted.
    pub fn turns(&self, is_running: bool) -> Result<Vec<Turn>, Error> {
        let (mut turns, mut places) = (Vec::<Turn>::new(), HashMap::new());
        let mut place_of = |turns: &mut Vec<Turn>, id: &str| {
            *places.entry(id.to_owned()).or_insert_with(|| {
                turns.push(Turn { id: id.into(), ..Turn::default() });
                turns.len() - 1
            })
        };
        self.each_event(
            |_| true,
            |event| match event.notification {
                Notification::TurnStarted { turn, .. } | Notification::TurnCompleted { turn, .. } => {
                    let place = place_of(&mut turns, &turn.id);
                    turns[place] = Turn { items: std::mem::take(&mut turns[place].items), ..turn };
                }
                Notification::ItemCompleted { scope, item, .. } => {
                    let place = place_of(&mut turns, &scope.turn_id);
                    turns[place].items.push(Arc::clone(&item));
                }
                _ => {}
            },
        )?;
        let (dropped, count) = (dropped_turns(&self.reader)?, turns.len());
        for (place, turn) in turns.iter_mut().enumerate() {
            turn.items_view = ItemsView::Full;
            if turn.status == TurnStatus::InProgress && !(is_running && place + 1 == count) {
                turn.status = TurnStatus::Interrupted;
            }
        }
        turns.retain(|turn| !dropped.contains(&turn.id));
        Ok(turns)
    }

    /// The durable events after `after_seq`, exactly as they were told.
    pub fn events(&self, after_seq: u64) -> Result<ThreadEventsResponse, Error> {
        let (mut data, mut bytes) = (Vec::new(), 0);
        let fits = |line: &[u8]| {
            let is_wanted = bytes < PAGE_LIMIT && seq_of(line).is_some_and(|seq| seq > after_seq);
            bytes += if is_wanted { line.len() } else { 0 };
            is_wanted
        };
        self.each_event(fits, |event| data.push(event))?;

        // The first turn to end here may have begun on an earlier page.
        let mut items = TurnItems::default();
        let first_end = data.iter().find(|event| matches!(event.notification, Notification::TurnCompleted { .. }));
        if let Some(turn_id) = first_end.and_then(|event| event.notification.subject().1) {
            let finder = memchr::memmem::Finder::new(turn_id);
            let is_earlier =
                |line: &[u8]| seq_of(line).is_some_and(|seq| seq <= after_seq) && finder.find(line).is_some();
            self.each_event(is_earlier, |mut event| items.observe(&mut event.notification))?;
        }
        data.iter_mut().for_each(|event| items.observe(&mut event.notification));
        Ok(ThreadEventsResponse { next_seq: data.last().and_then(|event| event.seq).unwrap_or(after_seq), data })
    }

    fn each_event(
        &self,
        mut is_wanted: impl FnMut(&[u8]) -> bool,
        mut visit: impl FnMut(Event),
    ) -> Result<usize, Error> {
        self.reader.each(
            |line| is_of_kind(line, "event") && is_wanted(line),
            |record| {
                if let Record::Event(event) = record {
                    visit(event);
                }
                Continue(())
            },
        )
    }
}

fn seq_of(line: &[u8]) -> Option<u64> {
    let digits = line.strip_prefix(br#"{"event":{"seq":"#)?.split(|byte| *byte == b',').next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}
