//! Tells the client that a model is judging in its place, and how that ends.

use std::sync::Arc;

use protocol::{
    AutoReview, CommandSource, DecisionSource, Event, Finding, FindingStatus, Notification, ReviewedAction,
    ServerRequest,
};
use text::Secrets;

use super::{PatchToJudge, Ruling};
use crate::{Listener, new_id, now_ms};

pub(super) struct Reporter {
    pub listener: Arc<dyn Listener>,
    pub secrets: Secrets,
}

/// Its end is told when it is dropped, so a review that is cut short ends too.
pub(super) struct Report<'a> {
    reporter: &'a Reporter,
    review: AutoReview,
}

impl Reporter {
    /// None if the request is no approval.
    pub(super) fn start(&self, request: &ServerRequest, patch: Option<&PatchToJudge>) -> Option<Report<'_>> {
        let (scope, item_id, action) = match (request, patch) {
            (ServerRequest::CommandApproval(it), _) => {
                let (command, cwd) = (self.secrets.mask(it.command.clone()), it.cwd.clone());
                (&it.scope, &it.item_id, ReviewedAction::Command { command, cwd, source: CommandSource::UnifiedExec })
            }
            (ServerRequest::FileApproval(it), Some(PatchToJudge { patch, paths })) => {
                (&it.scope, &it.item_id, ReviewedAction::ApplyPatch { cwd: patch.cwd.clone(), files: paths.to_vec() })
            }
            (ServerRequest::Elicitation(protocol::Elicitation { scope, server_name, approval: Some(it), .. }), _) => {
                let (server, tool_name) = (server_name.clone(), it.tool_name.clone());
                (scope, &it.item_id, ReviewedAction::McpToolCall { server, tool_name })
            }
            _ => return None,
        };
        let mut review = AutoReview {
            scope: scope.clone(),
            review_id: new_id(),
            target_item_id: item_id.clone(),
            started_at_ms: now_ms(),
            action,
            review: Finding { status: FindingStatus::InProgress, rationale: None },
        };
        self.listener.tell(Event::now(Notification::AutoReviewStarted(review.clone())));
        review.review.status = FindingStatus::Aborted;
        Some(Report { reporter: self, review })
    }
}

impl Report<'_> {
    pub(super) fn finish(mut self, ruling: &Ruling) {
        let why = || self.reporter.secrets.mask(ruling.why.clone());
        self.review.review = match ruling.is_accepted() {
            true => Finding { status: FindingStatus::Approved, rationale: None },
            false => Finding { status: FindingStatus::Denied, rationale: Some(why()) },
        };
    }
}

impl Drop for Report<'_> {
    fn drop(&mut self) {
        self.reporter.listener.tell(Event::now(Notification::AutoReviewCompleted {
            review: self.review.clone(),
            completed_at_ms: now_ms(),
            decision_source: DecisionSource::Agent,
        }));
    }
}
