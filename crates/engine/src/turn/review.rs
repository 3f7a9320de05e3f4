//! A review: a read-only turn with a prompt and a history of its own, of which the thread keeps only the report.

use std::mem::{replace, take};

use executor::{Change, Comparison};
use protocol::{
    AgentMessage, ApprovalPolicy, Detail, ErrorKind, Mode, Overrides, Phase, Report, ReviewStartParams,
    ReviewStartResponse, ReviewTarget, SandboxPolicy,
};

use super::answer::Shape;
use super::budget::Budget;
use super::{Turn, report};
use crate::approval::Grants;
use crate::error::Stop;
use crate::journal::{Prompt, Record};
use crate::thread::Thread;
use crate::thread::setup::Setup;
use crate::{Error, Order};

/// The others change files, or reach what the sandbox does not hold.
const TOOLS: [&str; 3] = ["exec_command", "write_stdin", "view_image"];

pub(super) struct Review {
    target: ReviewTarget,
    /// What the thread gets back afterwards.
    usual: (Setup, Grants),
    /// Those before it are the thread's, and may have more rights than the review.
    first_process: u64,
}

impl Thread {
    pub(crate) fn accept_review(&mut self, params: ReviewStartParams) -> Result<ReviewStartResponse, Error> {
        if self.turn.is_some() {
            return Err(Error::Refused("a turn is running. Wait for it, or interrupt it".into()));
        }
        if matches!(&params.target, ReviewTarget::Custom { instructions } if instructions.trim().is_empty()) {
            return Err(Error::Refused("the instructions are empty. Say what to review".into()));
        }
        let overrides = Overrides {
            model: self.setup.config.review_model.clone(),
            approval_policy: Some(ApprovalPolicy::Never),
            sandbox_policy: Some(SandboxPolicy::ReadOnly { network_access: false }),
            ..Overrides::default()
        };
        let mut setup = self.setup.with(overrides, &self.secrets)?;
        setup.settings.mode = Mode::Default;
        setup.settings.permissions.unix_sockets.clear();
        let budget = Budget::new(params.limits, &setup)?;
        let review = Some(Box::new(Review {
            target: params.target,
            usual: (replace(&mut self.setup, setup), take(&mut self.grants)),
            first_process: self.processes.next_id(),
        }));
        self.begin_turn(Turn { budget, review, expectation: Some(Shape::Report(None).into()), ..Turn::default() });
        Ok(ReviewStartResponse { turn: self.describe_turn(), review_thread_id: self.log.thread_id.to_string() })
    }

    fn current_review(&self) -> Option<&Review> {
        self.turn.as_ref()?.review.as_deref()
    }

    pub(crate) fn is_reviewing(&self) -> bool {
        self.current_review().is_some()
    }

    pub(crate) fn may_call(&self, tool: &str) -> bool {
        !self.is_reviewing() || TOOLS.contains(&tool)
    }

    pub(crate) fn may_attend(&self, process: u64) -> bool {
        process >= self.first_own_process()
    }

    /// The model neither reaches nor hears of an earlier one.
    pub(crate) fn first_own_process(&self) -> u64 {
        self.current_review().map_or(0, |review| review.first_process)
    }

    /// Keeps from a review each order that could add to its work or its rights, and returns any other.
    pub(crate) fn shield_review(&mut self, order: Order) -> Option<Order> {
        let busy = || Error::Refused("a review is running. Wait for it, or interrupt it".into());
        match order {
            order if !self.is_reviewing() => return Some(order),
            Order::Reopen(..) => self.deferred.push_back(order),
            Order::Steer(_, reply) => reply(Err(busy())),
            order if self.is_turn_ending() => return Some(order),
            Order::StartTurn(_, reply) | Order::RunCommand(_, reply) => reply(Err(busy())),
            Order::Compact(reply) => reply(Err(busy())),
            order => return Some(order),
        }
        None
    }

    /// Does the turn's work, which is a conversation unless it is a review.
    pub(super) async fn work(&mut self) -> Result<(), Stop> {
        let Some(target) = self.current_review().map(|review| review.target.clone()) else {
            return self.converse().await;
        };
        let subject = self.secrets.mask(subject(&target));
        self.preview_as(&format!("Review: {subject}"));
        let id = self.log.memory().numbered_id("review");
        self.log.add_item(&self.scope, &id, Detail::EnteredReviewMode { review: subject.clone() });

        let executor = self.executor().await?;
        let request = match comparison(target) {
            None => subject,
            Some(comparison) => {
                let change = self.attend(executor.change(self.workspace.welcome.cwd.clone(), comparison)).await?;
                let change = change.map_err(|why| Stop::failed(ErrorKind::Other, format!("cannot review: {why}")))?;
                if change.diff.is_empty() && change.untracked.is_empty() {
                    self.log.warn(format!("The model was not asked, for the diff is empty: {subject}."));
                    return Ok(());
                }
                request(&subject, &change)
            }
        };
        let tools = self.tools().into_iter().filter(|tool| self.may_call(&tool.name)).collect();
        self.log.record(Record::Aside(Prompt { instructions: include_str!("../prompts/review.md").into(), tools }));
        self.brief_model();
        self.log.record(Record::Request(request));
        self.converse().await
    }

    pub(super) fn leave_review(&mut self) {
        let is_finished = self.check().is_ok();
        let Some((review, turn)) = self.turn.as_mut().and_then(|turn| Some((turn.review.take()?, turn))) else {
            return;
        };
        let report = is_finished.then(|| match turn.expectation.take().map(|it| it.shape) {
            Some(Shape::Report(Some(report))) => report,
            _ => Report { overall_explanation: "There is nothing to review.".into(), ..Report::default() },
        });
        (self.setup, self.grants) = review.usual;
        self.log.record(Record::AsideEnded {});

        let text = report.as_ref().map_or_else(|| "The review did not finish.".into(), report::render);
        let note = format!("The user asked a reviewer about this: {}\nIts report:\n{text}", subject(&review.target));
        self.log.note(note);
        let exit = Detail::ExitedReviewMode { review: text.clone(), report: report.map(Box::new) };
        self.log.add_item(&self.scope, &self.log.memory().numbered_id("review"), exit);
        if is_finished {
            let answer = AgentMessage { text, phase: Some(Phase::FinalAnswer), abandoned: false };
            self.log.add_item(&self.scope, &self.log.memory().numbered_id("message"), Detail::AgentMessage(answer));
        }
    }
}

fn subject(target: &ReviewTarget) -> String {
    match target {
        ReviewTarget::UncommittedChanges => "the uncommitted changes".into(),
        ReviewTarget::BaseBranch { branch } => format!("the changes against {branch}"),
        ReviewTarget::Commit { sha, title: None } => format!("commit {sha}"),
        ReviewTarget::Commit { sha, title: Some(title) } => format!("commit {sha} ({title})"),
        ReviewTarget::Custom { instructions } => instructions.trim().into(),
    }
}

fn comparison(target: ReviewTarget) -> Option<Comparison> {
    match target {
        ReviewTarget::UncommittedChanges => Some(Comparison::Uncommitted),
        ReviewTarget::BaseBranch { branch } => Some(Comparison::Base(branch)),
        ReviewTarget::Commit { sha, .. } => Some(Comparison::Commit(sha)),
        ReviewTarget::Custom { .. } => None,
    }
}

fn request(subject: &str, Change { root, revisions, diff, is_cut, untracked }: &Change) -> String {
    let mut text = format!("Review {subject}. Paths start at {}.", root.display());
    if let [_, commit] = revisions.as_slice() {
        text += &format!(" The files there may have changed since, so read them with `git show {commit}:PATH`.");
    }
    if !diff.is_empty() {
        let extent = if *is_cut { "only the start, so read the rest file by file," } else { "the output" };
        text += &format!("\n\nHere is {extent} of `git diff {}`:\n<diff>\n{diff}</diff>", revisions.join(" "));
    }
    if !untracked.is_empty() {
        text += &format!("\n\nThese new files are part of the change, and are in no diff. Read them:\n{untracked}");
    }
    text
}
