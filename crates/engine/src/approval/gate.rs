//! Decides whether a command runs, is asked about or is refused, and what it gets beyond the sandbox.

use executor::{Grant, Spawn};
use protocol::{Access, ApprovalPolicy, Concern, Mode};
use rules::{GitUse, Verdict};

use crate::thread::Thread;

const FULL_ACCESS: &str = "--sandbox danger-full-access";
const PLAIN_GIT: &str = "a command of git alone, with its arguments written out";

pub(crate) enum Gate {
    Run(Grant),
    Ask { grant: Grant, reason: String, advice: String, remedy: &'static str, concern: Concern },
    Refuse { why: String, remedy: &'static str },
}

impl Thread {
    /// `escalation` is the model's reason for wanting to leave the sandbox, if it does.
    pub(crate) fn gate(&self, spawn: &Spawn, escalation: Option<&str>) -> Gate {
        let verdict = self.setup.rules.judge(&spawn.script);
        let is_trusted =
            || self.setup.settings.approval_policy != ApprovalPolicy::Untrusted || rules::is_harmless(&spawn.script);
        let (is_allowed, doubt) = match verdict {
            Verdict::Forbid { reason } => {
                return Gate::Refuse { why: sentence(&reason), remedy: "a change to the rules" };
            }
            Verdict::Allow { leaves_sandbox: true } if !self.has_full_access() && !self.only_reads() => {
                return Gate::Run(Grant::Everything);
            }
            Verdict::Allow { .. } => (true, None),
            Verdict::Ask { reason } => (false, Some((sentence(&reason), "a change to the rules"))),
            Verdict::NoRule if is_trusted() => (false, None),
            Verdict::NoRule => (false, Some(("It is not known to be harmless.".into(), "another approval_policy"))),
        };
        match (self.rights(spawn, escalation), doubt) {
            (Gate::Run(grant), Some((reason, remedy))) => {
                Gate::Ask { grant, reason, advice: String::new(), remedy, concern: Concern::Rule }
            }
            // No wider sandbox would lift the doubt.
            (Gate::Ask { grant, reason, advice, concern, .. }, Some((doubt, remedy))) => {
                // It may be asked about only if both kinds of question may be.
                let concern =
                    if self.setup.settings.approval_policy.asks_about(concern) { Concern::Rule } else { concern };
                Gate::Ask { grant, reason: format!("{doubt} {reason}"), advice, remedy, concern }
            }
            // A rule skips the question, but only one from the user's home gives more rights.
            (Gate::Ask { .. }, None) if is_allowed && escalation.is_none() => Gate::Run(Grant::Nothing),
            (gate, _) => gate,
        }
    }

    fn rights(&self, spawn: &Spawn, escalation: Option<&str>) -> Gate {
        if self.has_full_access() {
            return Gate::Run(Grant::Nothing);
        }
        let allow_git = self.setup.settings.allow_git && !self.only_reads();
        let ask = |grant, what: &str, advice, remedy| Gate::Ask {
            grant,
            reason: format!("{what} {}", escalation.unwrap_or_default()).trim().into(),
            advice,
            remedy,
            concern: Concern::Sandbox,
        };
        let is_git = spawn.script.contains("git") && self.is_git_protected(spawn);
        match if is_git { rules::git_use(&spawn.script) } else { GitUse::None } {
            GitUse::Routine if allow_git => Gate::Run(Grant::RoutineGit),
            GitUse::Routine => ask(Grant::Git { init: false }, "It writes to .git.", String::new(), "--allow-git"),
            GitUse::Plain { init, advice } => ask(
                Grant::Git { init },
                "It writes to .git.",
                if allow_git { advice } else { String::new() },
                FULL_ACCESS,
            ),
            GitUse::Mixed { advice } if escalation.is_some() => {
                ask(Grant::Everything, "It would run outside the sandbox.", advice, FULL_ACCESS)
            }
            // It would fail half-way, after its other parts had run.
            GitUse::Mixed { advice } if allow_git => Gate::Refuse { why: advice, remedy: PLAIN_GIT },
            GitUse::None if escalation.is_some() => {
                ask(Grant::Everything, "It would run outside the sandbox.", String::new(), FULL_ACCESS)
            }
            GitUse::Mixed { .. } | GitUse::None => Gate::Run(Grant::Nothing),
        }
    }

    /// Then neither a rule nor `allow_git` opens the sandbox.
    fn only_reads(&self) -> bool {
        self.is_reviewing() || self.setup.settings.mode == Mode::Plan
    }

    /// A repository elsewhere, in /tmp for one, is as writable as the folder that it is in.
    fn is_git_protected(&self, spawn: &Spawn) -> bool {
        let (welcome, permissions) = (&self.workspace.welcome, &self.setup.settings.permissions);
        let is_opened =
            permissions.paths.iter().any(|(path, access)| *access == Access::Write && path.ends_with(".git"));
        let root = welcome.survey.git_root.as_ref().unwrap_or(&welcome.cwd);
        !is_opened && permissions.writable_roots.iter().chain([root]).any(|root| spawn.cwd.starts_with(root))
    }
}

/// Of a rule's reason, which is a clause.
fn sentence(reason: &str) -> String {
    let (first, rest) = reason.split_at_checked(1).unwrap_or(("", reason));
    format!("{}{}.", first.to_uppercase(), rest.trim_end_matches('.'))
}
