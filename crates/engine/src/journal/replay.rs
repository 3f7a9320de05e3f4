//! Reading a journal back: for its own thread, or as the past of a fork.

use std::collections::HashSet;
use std::ops::ControlFlow::{self, Continue};

use protocol::{Event, Notification};
use store::{Reader, is_of_kind};

use super::{Memory, Record};
use crate::Error;

#[derive(Clone)]
pub(crate) struct Replay {
    pub reader: Reader,
    pub fork: Option<Fork>,
}

#[derive(Clone)]
pub(crate) struct Fork {
    pub id: String,
    pub last_turn: Option<String>,
}

impl Replay {
    /// Also returns how many lines were damaged.
    pub(crate) fn memory(&self) -> Result<(Memory, usize), Error> {
        let (mut memory, dropped) = (Memory::default(), dropped_turns(&self.reader)?);
        let mut is_dropped = false;
        let damaged = self.each(|record| {
            let notification = if let Record::Event(event) = &record { Some(&event.notification) } else { None };
            if let Some(Notification::TurnStarted { turn, .. }) = notification {
                is_dropped = dropped.contains(&turn.id);
            }
            let is_last = matches!(notification, Some(Notification::TurnCompleted { .. }));
            match is_dropped {
                true => memory.apply_dropped(record),
                false => memory.apply(record),
            }
            is_dropped &= !is_last;
            Continue(())
        })?;
        Ok((memory, damaged))
    }

    pub(crate) fn each(&self, mut visit: impl FnMut(Record) -> ControlFlow<()>) -> Result<usize, Error> {
        let Some(fork) = &self.fork else { return Ok(self.reader.each(|_| true, visit)?) };
        let (mut has_reached_last, mut is_past_last) = (false, false);
        let damaged = self.reader.each(
            |_| true,
            |record| {
                if let Record::Event(Event { notification: Notification::TurnStarted { turn, .. }, .. }) = &record {
                    is_past_last |= has_reached_last;
                    has_reached_last |= fork.last_turn.as_ref() == Some(&turn.id);
                }
                match record {
                    Record::Dropped { .. } | Record::Restored { .. } => visit(record),
                    _ if is_past_last => Continue(()),
                    Record::Thread(_)
                    | Record::Event(Event { notification: Notification::ThreadStarted { .. }, .. }) => Continue(()),
                    Record::Event(event) => {
                        moved(event, &fork.id).map_or(Continue(()), |event| visit(Record::Event(event)))
                    }
                    record => visit(record),
                }
            },
        )?;
        match &fork.last_turn {
            Some(turn) if !has_reached_last => Err(Error::Refused(format!("the thread has no turn {turn}"))),
            _ => Ok(damaged),
        }
    }
}

/// A memory of only the thread's origin and settings, which are known much sooner than the rest.
pub(crate) fn outline(reader: &Reader) -> Result<Memory, store::Error> {
    let mut memory = Memory::default();
    let apply = |record| {
        memory.apply(record);
        Continue(())
    };
    reader.each(|line| is_of_kind(line, "thread") || is_of_kind(line, "settings"), apply)?;
    Ok(memory)
}

pub(crate) fn dropped_turns(reader: &Reader) -> Result<HashSet<String>, store::Error> {
    let mut dropped = HashSet::new();
    reader.each(
        |line| is_of_kind(line, "dropped") || is_of_kind(line, "restored"),
        |record| {
            match record {
                Record::Dropped { turns } => dropped.extend(turns),
                Record::Restored { turns } => dropped.retain(|turn| !turns.contains(turn)),
                _ => {}
            }
            Continue(())
        },
    )?;
    Ok(dropped)
}

/// The same event, in another thread.
fn moved(event: Event, thread_id: &str) -> Option<Event> {
    let mut value = serde_json::to_value(event).ok()?;
    *value.pointer_mut("/params/threadId")? = thread_id.into();
    serde_json::from_value(value).ok()
}
