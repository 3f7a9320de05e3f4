//! Matches the commands of a script against prefix rules.

use crate::git;
use crate::script::{Command, Script, Shape};
use crate::word::{Word, base_name};

#[derive(Debug, Default)]
pub struct Rules(pub(crate) Vec<Rule>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    NoRule,
    /// Only one plain command, under a rule from the user's home, leaves the sandbox.
    Allow {
        leaves_sandbox: bool,
    },
    Ask {
        reason: String,
    },
    Forbid {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Prompt,
    Forbidden,
}

#[derive(Debug)]
pub struct Rule {
    /// The alternatives for each word at the start of a command. Neither it nor any of them is empty.
    pub pattern: Vec<Vec<String>>,
    pub decision: Decision,
    pub justification: Option<String>,
    pub is_from_home: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// It depends on what a word expands to.
    Maybe,
    Yes,
}

impl Rule {
    /// The test for allowing: `./ls` is not `ls`.
    pub fn fits_exactly(&self, words: &[Word]) -> bool {
        words.len() >= self.pattern.len()
            && self.pattern.iter().zip(words).all(|(choices, word)| choices.iter().any(|choice| word.is(choice)))
    }

    /// The test for restricting: `/bin/rm` is `rm`, and `git -C dir push` is `git push`.
    pub fn fit(&self, words: &[Word]) -> Fit {
        let Some((program, arguments)) = words.split_first() else { return Fit::No };
        let program = base_name(program.prefix());
        if !self.pattern[0].iter().any(|choice| base_name(choice) == program) {
            return Fit::No;
        }
        let subcommand = if program == "git" { git::split_options(arguments).1 } else { arguments };
        self.fit_arguments(arguments).max(self.fit_arguments(subcommand))
    }

    fn fit_arguments(&self, arguments: &[Word]) -> Fit {
        for (at, choices) in self.pattern[1..].iter().enumerate() {
            match arguments.get(at).filter(|word| choices.iter().any(|choice| word.may_be(choice))) {
                None => return Fit::No,
                Some(Word::Exact(_)) => {}
                Some(_) => return Fit::Maybe,
            }
        }
        Fit::Yes
    }

    /// Whether the pattern spells out `command` inside its wrapper, as `["sudo", "apt"]` does `apt`.
    fn covers(&self, command: &Command, script: &Script) -> bool {
        command.offset < self.pattern.len() && self.fits_exactly(&script.commands[command.origin].words)
    }

    fn reason(&self, finding: &str) -> String {
        let pattern: Vec<_> = self.pattern.iter().map(|choices| choices.join("|")).collect();
        let why = self.justification.as_ref().map_or(String::new(), |why| format!(": {why}"));
        format!("{finding} `{}`{why}", pattern.join(" "))
    }
}

impl Rules {
    /// The strictest verdict on any command of the script.
    pub fn judge(&self, script: &str) -> Verdict {
        if self.0.is_empty() {
            return Verdict::NoRule;
        }
        let script = Script::parse(script);
        self.restriction(&script).or_else(|| self.allowance(&script)).unwrap_or(Verdict::NoRule)
    }

    fn with(&self, decision: Decision) -> impl Iterator<Item = &Rule> {
        self.0.iter().filter(move |rule| rule.decision == decision)
    }

    fn restriction(&self, script: &Script) -> Option<Verdict> {
        let find = |decision, fit| {
            self.with(decision).find(|rule| script.commands.iter().any(|command| rule.fit(&command.words) == fit))
        };
        if let Some(rule) = find(Decision::Forbidden, Fit::Yes) {
            return Some(Verdict::Forbid { reason: rule.reason("a rule forbids") });
        }
        let reason = if let Some(rule) = find(Decision::Prompt, Fit::Yes) {
            rule.reason("a rule requires approval for")
        } else if let Some(rule) = find(Decision::Forbidden, Fit::Maybe).or_else(|| find(Decision::Prompt, Fit::Maybe))
        {
            rule.reason("an argument is not written out, and might fall under the rule for")
        } else if script.shape == Shape::Opaque && self.0.iter().any(|rule| rule.decision != Decision::Allow) {
            "the rules cannot be checked, because it is not clear what the script runs: write each command out".into()
        } else {
            return None;
        };
        Some(Verdict::Ask { reason })
    }

    fn allowance(&self, script: &Script) -> Option<Verdict> {
        let is_allowed = |command: &Command| {
            self.with(Decision::Allow).any(|rule| rule.fits_exactly(&command.words) || rule.covers(command, script))
        };
        if script.shape > Shape::Compound || script.commands.is_empty() || !script.commands.iter().all(is_allowed) {
            return None;
        }
        let is_literal = script.commands[0].words.iter().all(|word| word.exact().is_some());
        let covers_all =
            |rule: &Rule| script.commands.iter().all(|command| command.origin == 0 && rule.covers(command, script));
        let leaves_sandbox = script.shape == Shape::Chain
            && is_literal
            && self.with(Decision::Allow).any(|rule| rule.is_from_home && covers_all(rule));
        Some(Verdict::Allow { leaves_sandbox })
    }
}
