//! The flags of a review.

use clap::{Arg, Args, ValueEnum};
use headless::Reporting;
use protocol::ReviewTarget;

use crate::exec::Exec;

const USAGE: &str = "windlass review [OPTIONS] (--uncommitted | --base BRANCH | --commit SHA | INSTRUCTIONS)";

/// Those of `exec` that a review refuses, or that give it nothing.
const IDLE_FLAGS: &str = "last all thread-id image output-schema sandbox yolo add-dir allow-git approve-for-me \
    keep-processes verify verify-retries verify-timeout protect";

// `windlass review`, which is `exec review` with a help of its own.
#[derive(Args)]
#[command(override_usage = USAGE, mut_args = describe)]
pub struct ReviewCommand {
    #[command(flatten)]
    pub exec: Exec,
}

/// Fits an argument of `exec` to the help of `review`.
fn describe(argument: Arg) -> Arg {
    match argument.get_long() {
        Some(flag) if IDLE_FLAGS.split(' ').any(|idle| idle == flag) => argument.hide(true),
        Some(_) => argument,
        None => argument.value_name("INSTRUCTIONS").help("What to review, in your own words. With `-`, stdin"),
    }
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Review")]
pub struct Review {
    /// Review the staged, unstaged and untracked changes
    #[arg(long, group = "target")]
    uncommitted: bool,
    /// Review all that has changed since the work left this branch
    #[arg(long, value_name = "BRANCH", group = "target")]
    base: Option<String>,
    /// Review one commit
    #[arg(long, value_name = "SHA", group = "target")]
    commit: Option<String>,
    /// What to call that commit
    #[arg(long, requires = "commit")]
    title: Option<String>,
    /// How to print the report [default: text]
    #[arg(long, conflicts_with_all = ["json", "events"])]
    format: Option<Format>,
    /// Exit 1 if a finding has this priority or a graver one. P0 is the gravest
    #[arg(long, value_name = "PRIORITY", ignore_case = true)]
    fail_on: Option<Priority>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
#[value(rename_all = "UPPER")]
enum Priority {
    P0,
    P1,
    P2,
    P3,
}

impl Review {
    /// None if it is left to the instructions.
    pub fn target(&self) -> Option<ReviewTarget> {
        let base = self.base.clone().map(|branch| ReviewTarget::BaseBranch { branch });
        let commit = self.commit.clone().map(|sha| ReviewTarget::Commit { sha, title: self.title.clone() });
        base.or(commit).or(self.uncommitted.then_some(ReviewTarget::UncommittedChanges))
    }

    pub fn reporting(&self) -> Reporting {
        Reporting { is_json: self.format == Some(Format::Json), fail_on: self.fail_on.map(|priority| priority as u8) }
    }
}
