//! The commands that start with a slash.

use protocol::{CompactStartParams, ReviewStartParams, ReviewTarget};

use super::{App, Effect};
use crate::Opening;
use crate::composer::Candidate;
use crate::dialog::{Choice, Dialog, Reply, Typing};
use crate::transcript::cells;

/// A line each: a name, and what it does.
const COMMANDS: &str = "\
model Choose the model and its effort
permissions Choose what commands may touch
diff Show what this thread has changed
undo Take back the last turn's changes
review Have changes reviewed
compact Summarise the history to make room
new Start a new thread
resume Go on with a saved thread
fork Go on in a copy of this thread
ps Show and stop background processes
status Show settings, usage and cost
mcp Show MCP servers and their tools
copy Copy the last answer
help Show commands and keys
quit Leave";

const KEYS: &str = "\
enter Send, or steer a running turn
ctrl-j Start a new line
esc Interrupt the turn
ctrl-c Clear, then interrupt, then leave
↑ Recall a prompt
ctrl-r Search earlier prompts
ctrl-g Write in $EDITOR
ctrl-o Open the output of commands
@ Find a file
$ Use a skill or a plugin
! Run a command, with no sandbox";

fn entries(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.lines().filter_map(|entry| entry.split_once(' '))
}

pub(super) fn candidates() -> Vec<Candidate> {
    entries(COMMANDS)
        .map(|(name, detail)| Candidate { name: name.into(), detail: detail.into(), input: None })
        .collect()
}

/// The name and the rest. A path such as `/etc/hosts` is no command.
pub(super) fn parse(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('/')?;
    let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    name.chars().all(char::is_alphabetic).then_some((name, argument.trim()))
}

impl App {
    /// Returns whether there is such a command.
    pub(super) fn obey(&mut self, name: &str, argument: &str, thread_id: String) -> bool {
        match name {
            "undo" | "review" | "compact" | "new" | "resume" | "fork" if self.is_busy() => {
                self.transcript.warn(&format!("/{name} has to wait for the turn to end. Esc interrupts it."));
            }
            "model" if argument.is_empty() => self.choose_model(),
            "model" => self.set_model(argument.into(), None),
            "permissions" => self.choose_permissions(),
            "diff" => self.show_diff(thread_id),
            "undo" => self.offer_undo(thread_id, argument == "earlier"),
            "review" if argument.is_empty() => self.choose_review(thread_id),
            "review" => self.review(thread_id, ReviewTarget::Custom { instructions: argument.into() }),
            "compact" => self.call(CompactStartParams { thread_id }, |_, _| {}),
            "new" => self.open(Opening::Start),
            "resume" => {
                self.open(Opening::Resume((!argument.is_empty()).then(|| client::Which::Called(argument.into()))))
            }
            "fork" => self.open(Opening::Fork(Some(client::Which::Called(thread_id)))),
            "ps" => self.show_processes(thread_id),
            "status" => self.show_status(),
            "mcp" => self.show_servers(thread_id),
            "copy" if self.transcript.last_answer.is_empty() => self.transcript.note("There is no answer to copy yet."),
            "copy" => {
                self.effects.push_back(Effect::Copy(self.transcript.last_answer.clone()));
                self.transcript.note("Sent the last answer to the terminal's clipboard.");
            }
            "help" => self.show_help(),
            _ => return false,
        }
        true
    }

    fn show_help(&mut self) {
        let commands: Vec<_> = entries(COMMANDS).map(|(name, detail)| (format!("/{name}"), detail)).collect();
        let commands = commands.iter().map(|(name, detail)| (name.as_str(), *detail));
        let all: Vec<_> = commands.chain([("", "")]).chain(entries(KEYS)).collect();
        self.transcript.add(cells::facts(&all, self.width()));
    }

    fn choose_review(&mut self, thread_id: String) {
        type Target = fn(String) -> ReviewTarget;
        let asking = |question: &'static str, target: Target| Some((question, target));
        let entries = vec![
            (Choice::new("Uncommitted changes", ""), None),
            (
                Choice::new("This branch, against another", ""),
                asking("Against which branch?", |branch| ReviewTarget::BaseBranch { branch }),
            ),
            (Choice::new("One commit", ""), asking("Which commit?", |sha| ReviewTarget::Commit { sha, title: None })),
        ];
        self.dialogs.push_back(Dialog::pick("What should be reviewed?", entries, |app, asking| {
            let Some((question, target)) = asking else {
                return app.review(thread_id, ReviewTarget::UncommittedChanges);
            };
            let dialog = Dialog::new(question, Vec::new(), move |app, reply| {
                if let Reply::Wrote(name) = reply {
                    app.review(thread_id, target(name.trim().into()));
                }
            });
            app.dialogs.push_front(Dialog { typing: Typing::Answers, ..dialog });
        }));
    }

    fn review(&mut self, thread_id: String, target: ReviewTarget) {
        self.call(ReviewStartParams { thread_id, target, delivery: None, limits: Default::default() }, |_, _| {});
    }
}
