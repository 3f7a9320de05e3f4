//! Damaged copies of a real journal.

use std::collections::VecDeque;

use model::Entry;
use store::Shelf;

use super::{Fork, Record, Replay, Saved};

const ID: &str = "01900000-0000-7000-8000-0000000000aa";
const JOURNAL: &str = include_str!("../../../windlass/tests/threads/version-1.jsonl");

#[test]
fn fuzzed_journals_are_read_and_give_a_well_formed_history() {
    let home = tempfile::tempdir().unwrap();
    let shelf = Shelf::in_home(home.path());
    drop(shelf.create(ID).unwrap());
    testkit::fuzz(&[JOURNAL], |input| {
        // A file system may flush a file that is overwritten.
        std::fs::remove_file(shelf.path_of(ID).unwrap()).unwrap();
        std::fs::write(shelf.path_of(ID).unwrap(), input).unwrap();
        let fork = input.len().is_multiple_of(4).then(|| Fork { id: ID.into(), last_turn: None });
        // Only a format from the future is refused.
        let (mut memory, damaged) = match (Replay { reader: shelf.reader(ID).unwrap(), fork }).memory() {
            Ok(replayed) => replayed,
            Err(error) => return error.to_string().contains("format version").then_some(false).unwrap(),
        };
        memory.apply(Record::Request("go on".into()));
        let mut unanswered = VecDeque::new();
        for entry in memory.history.entries() {
            match entry {
                Entry::Result { call_id, .. } => assert_eq!(unanswered.pop_front(), Some(call_id)),
                _ if !unanswered.is_empty() => panic!("a call has no result"),
                Entry::Assistant(message) => unanswered.extend(message.calls().map(|call| &call.id)),
                Entry::User { .. } => {}
            }
        }
        assert!(memory.history.tokens() > 0 && memory.numbered_id("item") != "item_0");

        let saved = Saved::open(&shelf, shelf.list().unwrap().remove(0)).unwrap();
        assert!(saved.describe().is_ok() && saved.turns(false).is_ok() && saved.events(0).is_ok());
        damaged == 0
    });
}
