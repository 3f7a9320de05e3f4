//! What the server tells its client unasked.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AutoReview, DecisionSource, Item, PlanStep, RequestId, Thread, ThreadStatus, TokenUsage, Turn, TurnError};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// Ours: the place of a durable event in its thread's journal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    #[serde(flatten)]
    pub notification: Notification,
    pub emitted_at_ms: i64,
}

impl Event {
    pub fn now(notification: Notification) -> Self {
        Self { seq: None, notification, emitted_at_ms: now_ms() }
    }
}

/// The time as the protocol gives it.
pub fn now_ms() -> i64 {
    UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Notification {
    #[serde(rename = "thread/started")]
    ThreadStarted { thread: Thread },
    /// The thread is gone, and nothing more will come from it.
    #[serde(rename = "thread/closed")]
    ThreadClosed { thread_id: String },
    #[serde(rename = "thread/status/changed")]
    StatusChanged { thread_id: String, status: ThreadStatus },
    #[serde(rename = "thread/reverted")]
    ThreadReverted { thread_id: String },
    #[serde(rename = "thread/name/updated")]
    NameUpdated { thread_id: String, thread_name: String },
    #[serde(rename = "thread/archived")]
    ThreadArchived { thread_id: String },
    #[serde(rename = "thread/unarchived")]
    ThreadUnarchived { thread_id: String },
    #[serde(rename = "thread/tokenUsage/updated")]
    TokenUsageUpdated {
        #[serde(flatten)]
        scope: Scope,
        token_usage: TokenUsage,
    },
    #[serde(rename = "turn/started")]
    TurnStarted { thread_id: String, turn: Turn },
    #[serde(rename = "turn/completed")]
    TurnCompleted { thread_id: String, turn: Turn },
    #[serde(rename = "turn/plan/updated")]
    PlanUpdated {
        #[serde(flatten)]
        scope: Scope,
        explanation: Option<String>,
        plan: Vec<PlanStep>,
    },
    /// The turn's patches so far, for `git apply`.
    #[serde(rename = "turn/diff/updated")]
    DiffUpdated {
        #[serde(flatten)]
        scope: Scope,
        diff: String,
    },
    #[serde(rename = "item/started")]
    ItemStarted {
        #[serde(flatten)]
        scope: Scope,
        item: Arc<Item>,
        started_at_ms: i64,
    },
    #[serde(rename = "item/completed")]
    ItemCompleted {
        #[serde(flatten)]
        scope: Scope,
        item: Arc<Item>,
        completed_at_ms: i64,
    },
    #[serde(rename = "item/agentMessage/delta")]
    MessageDelta(Delta),
    #[serde(rename = "item/reasoning/summaryTextDelta")]
    ReasoningDelta {
        #[serde(flatten)]
        delta: Delta,
        summary_index: u32,
    },
    #[serde(rename = "item/reasoning/summaryPartAdded")]
    ReasoningPartAdded {
        #[serde(flatten)]
        scope: Scope,
        item_id: String,
        summary_index: u32,
    },
    #[serde(rename = "item/commandExecution/outputDelta")]
    OutputDelta(Delta),
    #[serde(rename = "item/commandExecution/terminalInteraction")]
    TerminalInteraction {
        #[serde(flatten)]
        scope: Scope,
        item_id: String,
        process_id: String,
        stdin: String,
    },
    #[serde(rename = "item/autoApprovalReview/started")]
    AutoReviewStarted(AutoReview),
    #[serde(rename = "item/autoApprovalReview/completed")]
    AutoReviewCompleted {
        #[serde(flatten)]
        review: AutoReview,
        completed_at_ms: i64,
        decision_source: DecisionSource,
    },
    /// Ours: the sandbox, a rule or a declined approval kept something from happening.
    #[serde(rename = "sandbox/refused")]
    Refused {
        #[serde(flatten)]
        scope: Scope,
        item_id: String,
        message: String,
        /// The flag or setting that would allow it.
        remedy: String,
    },
    /// Ours: the valid rows of a plugin's script that has succeeded. It comes just before its item completes.
    #[serde(rename = "plugin/measured")]
    PluginMeasured(crate::PluginMeasured),
    #[serde(rename = "serverRequest/resolved")]
    RequestResolved { thread_id: String, request_id: RequestId },
    #[serde(rename = "error")]
    Error {
        #[serde(flatten)]
        scope: Scope,
        error: TurnError,
        will_retry: bool,
    },
    #[serde(rename = "warning")]
    Warning { thread_id: String, message: String },
    #[serde(rename = "configWarning")]
    ConfigWarning { summary: String },
    /// Ours: the client read too slowly, and this many deltas of command output were dropped.
    #[serde(rename = "lagged")]
    Lagged { skipped: u64 },
}

/// The turn that something belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    pub thread_id: Arc<str>,
    pub turn_id: Arc<str>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delta {
    #[serde(flatten)]
    pub scope: Scope,
    pub item_id: Arc<str>,
    pub delta: String,
}

/// What is promised about an event's delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Journalled before it is sent, and numbered.
    Durable,
    /// Never dropped, though deltas may be merged for a slow client.
    Lossless,
    /// Dropped for a slow client, which is told so.
    BestEffort,
}

impl Notification {
    pub fn class(&self) -> Class {
        match self {
            Self::ThreadStarted { .. }
            | Self::ThreadReverted { .. }
            | Self::TokenUsageUpdated { .. }
            | Self::TurnStarted { .. }
            | Self::TurnCompleted { .. }
            | Self::PlanUpdated { .. }
            | Self::ItemStarted { .. }
            | Self::ItemCompleted { .. }
            | Self::TerminalInteraction { .. }
            | Self::Refused { .. }
            | Self::PluginMeasured(_)
            | Self::Error { .. }
            | Self::Warning { .. } => Class::Durable,
            Self::ThreadClosed { .. }
            | Self::StatusChanged { .. }
            | Self::NameUpdated { .. }
            | Self::ThreadArchived { .. }
            | Self::ThreadUnarchived { .. }
            | Self::ConfigWarning { .. }
            | Self::DiffUpdated { .. }
            | Self::ReasoningPartAdded { .. }
            | Self::RequestResolved { .. }
            | Self::AutoReviewStarted(_)
            | Self::AutoReviewCompleted { .. }
            | Self::MessageDelta(_)
            | Self::ReasoningDelta { .. }
            | Self::Lagged { .. } => Class::Lossless,
            Self::OutputDelta(_) => Class::BestEffort,
        }
    }

    /// The thread and the turn that this is about, as far as it is about one.
    pub fn subject(&self) -> (Option<&str>, Option<&str>) {
        match self {
            Self::Lagged { .. } | Self::ConfigWarning { .. } => (None, None),
            Self::ThreadStarted { thread } => (Some(&thread.id), None),
            Self::ThreadClosed { thread_id }
            | Self::StatusChanged { thread_id, .. }
            | Self::ThreadReverted { thread_id }
            | Self::NameUpdated { thread_id, .. }
            | Self::ThreadArchived { thread_id }
            | Self::ThreadUnarchived { thread_id }
            | Self::RequestResolved { thread_id, .. }
            | Self::Warning { thread_id, .. } => (Some(thread_id), None),
            Self::TurnStarted { thread_id, turn } | Self::TurnCompleted { thread_id, turn } => {
                (Some(thread_id), Some(&turn.id))
            }
            Self::TokenUsageUpdated { scope, .. }
            | Self::PlanUpdated { scope, .. }
            | Self::DiffUpdated { scope, .. }
            | Self::ReasoningPartAdded { scope, .. }
            | Self::ItemStarted { scope, .. }
            | Self::ItemCompleted { scope, .. }
            | Self::TerminalInteraction { scope, .. }
            | Self::Refused { scope, .. }
            | Self::PluginMeasured(crate::PluginMeasured { scope, .. })
            | Self::Error { scope, .. }
            | Self::AutoReviewStarted(AutoReview { scope, .. })
            | Self::AutoReviewCompleted { review: AutoReview { scope, .. }, .. }
            | Self::MessageDelta(Delta { scope, .. })
            | Self::OutputDelta(Delta { scope, .. })
            | Self::ReasoningDelta { delta: Delta { scope, .. }, .. } => (Some(&scope.thread_id), Some(&scope.turn_id)),
        }
    }
}
