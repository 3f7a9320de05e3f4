//! Notices a model that makes the same calls, with the same results, again and again.

use std::hash::{DefaultHasher, Hash, Hasher};

use model::Call;
use protocol::ErrorKind;

use crate::error::Stop;

const WARN_AT: u32 = 5;
const FAIL_AT: u32 = 20;
/// Lines of a result that differ even when nothing else does.
const INCIDENTAL: [&str; 2] = ["Wall time: ", "Full output: "];

#[derive(Default)]
pub(super) struct Repetition {
    /// None while the reply has no call that counts.
    current: Option<DefaultHasher>,
    previous: u64,
    count: u32,
}

impl Repetition {
    pub(super) fn add(&mut self, call: &Call, result: &str) {
        let hasher = self.current.get_or_insert_default();
        (&call.name, &call.input).hash(hasher);
        result
            .lines()
            .filter(|line| !INCIDENTAL.iter().any(|start| line.starts_with(start)))
            .for_each(|line| line.hash(hasher));
    }

    /// What the model has done, if it is time for a warning.
    pub(super) fn end_reply(&mut self) -> Result<Option<String>, Stop> {
        let Some(current) = self.current.take().map(|hasher| hasher.finish()) else { return Ok(None) };
        self.count = if current == self.previous { self.count + 1 } else { 1 };
        self.previous = current;
        let deed = || format!("has made the same calls, with the same results, {} times in a row", self.count);
        match self.count {
            FAIL_AT => {
                Err(Stop::failed(ErrorKind::Other, format!("the model {}. Resume the thread with a hint", deed())))
            }
            count => Ok((count == WARN_AT).then(deed)),
        }
    }
}
