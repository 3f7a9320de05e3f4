//! What a finished run left behind.

use std::fmt;
use std::time::{Duration, Instant};

use serde_json::Value;

pub struct Run {
    /// The exit code, or minus the number of the signal that killed it.
    pub code: i32,
    pub out: String,
    pub err: String,
    pub began: Instant,
    pub elapsed: Duration,
}

impl Run {
    /// Asserts the exit code, and shows the output if it is another.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit code {code}, found {self}");
        self
    }

    /// Each line of stdout, as `--json` and `--events` print them.
    pub fn events(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{line:?} is no JSON: {self}"));
        self.out.lines().map(parse).collect()
    }

    /// The `type` of each event.
    pub fn kinds(&self) -> Vec<String> {
        self.events().iter().map(|event| event["type"].as_str().unwrap_or_default().to_owned()).collect()
    }

    /// The completed items of one type, such as `command_execution`.
    pub fn items(&self, kind: &str) -> Vec<Value> {
        let completed = self.events().into_iter().filter(|event| event["type"] == "item.completed");
        completed.map(|mut event| event["item"].take()).filter(|item| item["type"] == kind).collect()
    }

    /// The only completed item of its type.
    #[track_caller]
    pub fn item(&self, kind: &str) -> Value {
        let mut items = self.items(kind);
        assert!(items.len() == 1, "expected one {kind}, found {}: {self}", items.len());
        items.remove(0)
    }

    pub fn thread(&self) -> String {
        let thread = self.events().iter().find_map(|event| Some(event["thread_id"].as_str()?.to_owned()));
        thread.unwrap_or_else(|| panic!("no thread started: {self}"))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "exit code {}\n--- stdout\n{}\n--- stderr\n{}", self.code, tail(&self.out), tail(&self.err))
    }
}

fn tail(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(4000))..]
}
