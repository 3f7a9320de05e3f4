//! A task's result, and the table of them all.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use protocol::Gaps;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::git::Revision;
use super::tasks::Spec;
use crate::Error;
use crate::summary::Summary;
use crate::tally::Tally;
use crate::view::{Lines, RED, clip};

const FAILURES_SHOWN: usize = 20;
const CAUSE_COLUMNS: usize = 100;

/// What `result.json` holds.
#[derive(Serialize, Deserialize)]
pub(super) struct Finished {
    pub id: String,
    #[serde(flatten)]
    pub summary: Summary,
    answer: Option<String>,
    commit: String,
    /// Changes that the patch could not take in.
    patch_gaps: Gaps,
    pub seconds: f64,
    pub task: Value,
    metadata: Value,
}

impl Finished {
    pub(super) fn new(
        spec: &Spec,
        revision: &Revision,
        thread_id: Option<&str>,
        tally: &Tally,
        time: Duration,
    ) -> Self {
        Self {
            id: spec.id.clone(),
            summary: Summary::new(thread_id, tally),
            answer: tally.failure.is_none().then(|| tally.answer.clone()),
            commit: revision.commit.clone(),
            patch_gaps: tally.diff.gaps.clone(),
            seconds: time.as_millis() as f64 / 1000.0,
            task: spec.identity(),
            metadata: spec.metadata.clone(),
        }
    }

    pub(super) fn is_completed(&self) -> bool {
        self.summary.exit_code == 0
    }

    pub(super) fn cause(&self) -> String {
        clip(self.summary.cause.as_deref().and_then(|cause| cause.lines().next()).unwrap_or_default(), CAUSE_COLUMNS)
    }
}

#[derive(Clone, Copy, Default)]
struct Row {
    tasks: usize,
    tokens: u64,
    cost: Option<f64>,
}

pub(super) struct Report {
    expected: usize,
    by_status: BTreeMap<String, Row>,
    total: Row,
    pub failed: usize,
    failures: Vec<String>,
    /// The tasks in which something was refused.
    hindered: Vec<String>,
}

impl Report {
    pub(super) fn new(expected: usize) -> Self {
        Self {
            expected,
            by_status: BTreeMap::new(),
            total: Row::default(),
            failed: 0,
            failures: Vec::new(),
            hindered: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, finished: Finished) {
        let summary = &finished.summary;
        let tokens = ["input_tokens", "output_tokens"].iter().filter_map(|name| summary.usage[name].as_u64());
        let tokens = tokens.fold(0, u64::saturating_add);
        for row in [self.by_status.entry(summary.status.clone()).or_default(), &mut self.total] {
            let cost = summary.cost.map(|cost| cost + row.cost.unwrap_or_default()).or(row.cost);
            *row = Row { tasks: row.tasks + 1, tokens: row.tokens.saturating_add(tokens), cost };
        }
        self.hindered.extend((summary.refusals > 0).then(|| finished.id.clone()));
        if !finished.is_completed() {
            self.failed += 1;
            self.failures
                .extend((self.failed <= FAILURES_SHOWN).then(|| format!("{}: {}", finished.id, finished.cause())));
        }
    }

    pub(super) fn count(&self) -> usize {
        self.total.tasks
    }

    pub(super) fn is_success(&self) -> bool {
        self.count() == self.expected && self.failed == 0
    }

    pub(super) fn table(&self) -> String {
        let unfinished = Row { tasks: self.expected - self.count(), ..Row::default() };
        let rows = self.by_status.iter().map(|(status, row)| (status.as_str(), *row));
        let rows = rows.chain((unfinished.tasks > 0).then_some(("unfinished", unfinished)));
        let mut table = format!("{:<14}{:>8}{:>14}{:>10}\n", "status", "tasks", "tokens", "cost");
        for (status, Row { tasks, tokens, cost }) in rows.chain([("total", Row { tasks: self.expected, ..self.total })])
        {
            let cost = cost.map_or("-".into(), |cost| format!("${cost:.2}"));
            let _ = writeln!(table, "{:<14}{tasks:>8}{tokens:>14}{cost:>10}", text::printable(status));
        }
        table
    }

    pub(super) fn advice(&self, halt: Option<&Error>, output: &Path) -> String {
        let mut lines = Lines::default();
        self.failures.iter().for_each(|failure| _ = lines.add(RED, "failed: ", failure));
        if !self.hindered.is_empty() {
            let ids = text::list_some(self.hindered.iter(), FAILURES_SHOWN);
            lines.warning(&format!("Something was refused in {ids}. Each log's last line says what would allow it."));
        }
        halt.into_iter().for_each(|error| _ = lines.add(RED, "ERROR: ", &error.to_string()));
        let advice = match halt {
            _ if self.count() == self.expected && self.failed > 0 => {
                " --retry-failed runs those that did not complete again."
            }
            _ if self.count() == self.expected => "",
            Some(_) => " Run the same command again to do what is unfinished.",
            None => " Another process is working on those that are unfinished.",
        };
        lines.add(Default::default(), "", &format!("The results are in {}.{advice}", output.display())).take()
    }
}
