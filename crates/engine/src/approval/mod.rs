//! Getting permission for what the sandbox would refuse.

mod gate;
mod hosts;
mod report;
mod reviewer;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use executor::Grant;
use model::Usage;
use protocol::{Approval, Concern, Decision, ElicitationAnswer, HostAmendment, Reviewer, Scope, ServerRequest};
use serde_json::from_value;
use tokio::sync::watch;

pub(crate) use self::gate::Gate;
use self::report::Reporter;
use self::reviewer::AutoReviewer;
use crate::Listener;
use crate::error::Stop;
use crate::thread::Thread;

/// What has been approved for as long as the thread is open.
#[derive(Default)]
pub(crate) struct Grants {
    /// Each with its shell and its working directory.
    pub commands: HashSet<(String, PathBuf, PathBuf, Grant)>,
    pub paths: HashSet<PathBuf>,
    pub hosts: HashSet<String>,
    /// Each after its server.
    pub mcp_tools: HashSet<(String, String)>,
}

/// Asks without holding the thread, so that a patch or a connection can wait while the turn goes on.
pub(crate) struct Approver {
    judge: Judge,
    is_stopping: watch::Receiver<bool>,
}

enum Judge {
    Nobody,
    Client(Arc<dyn Listener>),
    Model(AutoReviewer, Reporter),
}

pub(crate) struct PatchToJudge<'a> {
    pub patch: &'a executor::Patch,
    /// Those that need approval.
    pub paths: &'a [PathBuf],
}

pub(crate) struct Ruling {
    decision: Decision,
    /// Why it is a refusal, if it is one.
    why: String,
    usage: Option<Usage>,
}

impl Ruling {
    fn decline(why: impl Into<String>) -> Self {
        Self { decision: Decision::Decline, why: why.into(), usage: None }
    }

    pub(crate) fn is_accepted(&self) -> bool {
        self.decision == Decision::Accept || self.is_for_thread()
    }

    pub(crate) fn is_for_thread(&self) -> bool {
        matches!(
            self.decision,
            Decision::AcceptForSession
                | Decision::AcceptWithExecpolicyAmendment {}
                | Decision::ApplyNetworkPolicyAmendment { network_policy_amendment: HostAmendment::Allow }
        )
    }
}

impl Approver {
    /// `patch` is for a judge that cannot see the item.
    pub(crate) async fn ask(&self, request: ServerRequest, patch: Option<PatchToJudge<'_>>) -> Ruling {
        let ruling = async {
            match &self.judge {
                Judge::Nobody => Ruling::decline("the approval policy lets nobody be asked"),
                Judge::Model(reviewer, reporter) => {
                    let report = reporter.start(&request, patch.as_ref());
                    let ruling = reviewer.judge(&request, patch.map(|it| it.patch.text.as_str())).await;
                    report.into_iter().for_each(|report| report.finish(&ruling));
                    ruling
                }
                Judge::Client(listener) => {
                    let read = match request {
                        ServerRequest::Elicitation(_) => |it| from_value(it).map(|it: ElicitationAnswer| it.decision()),
                        _ => |it| from_value(it).map(|Approval { decision }| decision),
                    };
                    let decision =
                        listener.ask(request).await.and_then(|it| read(it).ok()).unwrap_or(Decision::Decline);
                    Ruling { decision, ..Ruling::decline("approval was not given") }
                }
            }
        };
        let mut is_stopping = self.is_stopping.clone();
        tokio::select! {
            biased;
            _ = is_stopping.wait_for(|is_stopping| *is_stopping) => Ruling::decline("the turn was stopped"),
            ruling = ruling => ruling,
        }
    }
}

impl Thread {
    pub(crate) fn approver(&self, concern: Concern) -> Approver {
        let settings = &self.setup.settings;
        let judge = match settings.reviewer {
            _ if !settings.approval_policy.asks_about(concern) => Judge::Nobody,
            Reviewer::User => Judge::Client(Arc::clone(&self.log.listener)),
            Reviewer::AutoReview => Judge::Model(
                AutoReviewer::new(&self.setup, &self.log.memory().requests),
                Reporter { listener: Arc::clone(&self.log.listener), secrets: self.secrets.clone() },
            ),
        };
        Approver { judge, is_stopping: self.is_stopping.subscribe() }
    }

    /// Of a command or a patch.
    pub(crate) fn tell_refusal(&mut self, scope: &Scope, item_id: &str, message: String, remedy: String) {
        // No flag widens the sandbox of a review.
        let remedy = if self.is_reviewing() { "a turn that is not a review".into() } else { remedy };
        self.log.refused(scope, item_id, message, remedy);
    }

    /// Takes a ruling's effects on the turn, and fails with its reason if it is a refusal.
    pub(crate) fn heed(&mut self, ruling: &Ruling) -> Result<(), String> {
        ruling.usage.into_iter().for_each(|usage| self.count_usage(usage));
        if ruling.decision == Decision::Cancel {
            self.stop(Stop::Interrupted);
        }
        if ruling.is_accepted() {
            self.note_escalation();
        }
        if ruling.is_accepted() { Ok(()) } else { Err(self.secrets.mask(ruling.why.clone())) }
    }
}
