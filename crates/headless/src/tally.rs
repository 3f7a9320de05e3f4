//! What the events of a turn add up to.

use std::path::PathBuf;

use protocol::{Detail, Notification, TokenCounts, TurnStatus};

use crate::Error;

/// More than this would make the last line useless.
const REMEDIES_SHOWN: usize = 8;

#[derive(Default)]
pub(crate) struct Tally {
    pub answer: String,
    pub report: Option<Box<protocol::Report>>,
    /// The turn's own, whatever the thread used before.
    pub usage: TokenCounts,
    /// In dollars, if the model has a price.
    pub cost: Option<f64>,
    pub changed_files: Vec<PathBuf>,
    pub diff: protocol::ThreadDiffResponse,
    pub error_kind: Option<protocol::ErrorKind>,
    pub refusals: usize,
    /// The events are those of an earlier run.
    pub is_replay: bool,
    pub has_ended: bool,
    /// The first thing that went wrong.
    pub failure: Option<Error>,
    remedies: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, notification: &Notification) {
        match notification {
            Notification::ItemCompleted { item, .. } => {
                if let Detail::ExitedReviewMode { report, .. } = &item.detail {
                    self.report.clone_from(report);
                }
                if let Detail::AgentMessage(message) = &item.detail
                    && !message.abandoned
                {
                    self.answer.clone_from(&message.text);
                }
            }
            Notification::TokenUsageUpdated { token_usage, .. } => {
                self.usage.add(token_usage.last);
                self.cost = token_usage.last_cost.map(|cost| cost + self.cost.unwrap_or_default()).or(self.cost);
            }
            Notification::Refused { remedy, .. } => {
                self.refusals += 1;
                if !remedy.is_empty() && !self.remedies.contains(remedy) && self.remedies.len() < REMEDIES_SHOWN {
                    self.remedies.push(remedy.clone());
                }
            }
            Notification::Error { error, will_retry: false, .. } => {
                self.error_kind = Some(error.codex_error_info);
                self.fail(error.into());
            }
            Notification::TurnCompleted { turn, .. } => {
                self.has_ended = true;
                self.changed_files.clone_from(&turn.changed_files);
                match (turn.status, &turn.error) {
                    (TurnStatus::Completed, _) => {}
                    (_, Some(error)) => self.fail(error.into()),
                    (TurnStatus::Interrupted, None) => self.fail(Error::Interrupted),
                    (_, None) => self.fail(Error::Other("the turn failed, and the server gave no reason".into())),
                }
            }
            Notification::ThreadClosed { .. } if !self.has_ended => {
                self.has_ended = true;
                self.fail(Error::Other("the thread was closed before its turn ended".into()));
            }
            _ => {}
        }
    }

    pub fn fail(&mut self, failure: Error) {
        self.failure.get_or_insert(failure);
    }

    pub fn exit_code(&self) -> u8 {
        self.failure.as_ref().map_or(0, Error::exit_code)
    }

    /// One line that counts the refusals, and names what would allow them.
    pub fn refusal_line(&self) -> Option<String> {
        let (count, them) = match self.refusals {
            0 => return None,
            1 => ("1 action was refused.".into(), "it"),
            many => (format!("{many} actions were refused."), "them"),
        };
        if self.remedies.is_empty() {
            return Some(count);
        }
        let is_in_another = |remedy: &str| self.remedies.iter().any(|other| other.starts_with(&format!("{remedy} ")));
        let remedies: Vec<_> = self.remedies.iter().filter(|remedy| !is_in_another(remedy)).cloned().collect();
        Some(format!("{count} To allow {them}: {}", remedies.join("; ").replace('\n', " ")))
    }
}
