//! For people: the work on stderr, and the answer alone on stdout.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use client::words::{self, dollars, duration, sandbox, usage};
use protocol::{
    ChangeKind, CommandExecution, Detail, FileChange, Item, ItemStatus, Notification, PathChange, PlanStep, StepStatus,
    ThreadOpened, TokenCounts, UserInput,
};
use tokio::time::Instant;

use super::View;
use super::lines::{BOLD, CYAN, DIM, GREEN, Lines, PLAIN, RED, YELLOW};
use super::spinner::Spinner;
use crate::Colour;
use crate::console::Console;
use crate::tally::Tally;

const GUTTER: &str = "│ ";
const PROMPT_LINES: usize = 12;
const DIFF_LINES: usize = 200;
/// A screen is watched, and a log is searched.
const OUTPUT_LINES_ON_SCREEN: usize = 18;
const OUTPUT_LINES_IN_LOG: usize = 200;

pub(super) struct Human {
    pub lines: Lines,
    spinner: Option<Spinner>,
    began: Instant,
    pub workspace: PathBuf,
    hides_reasoning: bool,
    /// The latest message. It is the answer, unless more work follows.
    held_message: Option<String>,
    /// The command whose heading is the last thing printed.
    headed_item: Option<String>,
}

impl View for Human {
    fn open(&mut self, console: &mut Console, opened: &ThreadOpened) {
        self.workspace.clone_from(&opened.cwd);
        self.hides_reasoning = opened.hide_reasoning;
        self.lines
            .add(DIM, "workdir: ", &opened.cwd.to_string_lossy())
            .add(DIM, "model: ", &words::model(opened))
            .add(DIM, "provider: ", &opened.model_provider)
            .add(DIM, "sandbox: ", &sandbox(&opened.sandbox))
            .add(DIM, "session id: ", &opened.thread.id);
        self.print(console);
    }

    fn show(&mut self, console: &mut Console, notification: &Notification) {
        match notification {
            Notification::ReasoningDelta { .. } if self.hides_reasoning => {}
            Notification::MessageDelta(delta)
            | Notification::OutputDelta(delta)
            | Notification::ReasoningDelta { delta, .. } => {
                return self.spinner.iter_mut().for_each(|spinner| spinner.hear(&delta.delta));
            }
            Notification::ItemStarted { item, .. } => return self.start(console, item),
            Notification::ItemCompleted { item, .. } => self.complete(item),
            Notification::PlanUpdated { explanation, plan, .. } => self.plan(explanation.as_deref(), plan),
            Notification::TerminalInteraction { stdin, .. } if !stdin.is_empty() => {
                self.release_message();
                self.lines.quote("typed: ", stdin, PROMPT_LINES, |_| BOLD);
            }
            Notification::Refused { item_id, message, .. } => {
                // Under its own command's heading, it is part of that command's report.
                let headed_item = self.headed_item.take_if(|headed| headed == item_id);
                self.lines.add(YELLOW, "refused: ", message);
                self.print(console);
                self.headed_item = headed_item;
            }
            Notification::Warning { message, .. } => _ = self.lines.warning(message),
            Notification::Error { error, will_retry: true, .. } => _ = self.lines.warning(&error.message),
            _ => {}
        }
        self.print(console);
    }

    fn next_frame(&self) -> Option<Instant> {
        Some(self.spinner.as_ref()?.next_frame)
    }

    fn animate(&mut self, console: &mut Console) {
        self.spinner.iter_mut().for_each(|spinner| console.err(spinner.draw()));
    }

    fn conclude(&mut self, console: &mut Console, tally: &Tally) {
        self.erase_spinner(console);
        if tally.failure.is_some() {
            return self.release_message();
        }
        if !tally.answer.is_empty() {
            let answer =
                if io::stdout().is_terminal() { text::printable(&tally.answer) } else { (&tally.answer).into() };
            console.out(format!("{answer}\n"));
        }
    }

    fn sign_off(&mut self, console: &mut Console, tally: &Tally) {
        self.erase_spinner(console);
        self.lines.failure(tally);
        if tally.usage != TokenCounts::default() {
            let time = if tally.is_replay { "in an earlier run".into() } else { duration(self.began.elapsed()) };
            let parts: Vec<_> =
                [Some(usage(tally.usage)), tally.cost.map(dollars), Some(time)].into_iter().flatten().collect();
            self.lines.add(DIM, "tokens: ", &parts.join(" · "));
        }
        console.err(self.lines.refusals(tally).take());
    }
}

impl Human {
    pub fn new(colour: Colour, is_screen: bool) -> Self {
        let has_colour = match colour {
            Colour::Always => true,
            Colour::Never => false,
            Colour::Auto => is_screen && client::screen::wants_colour(),
        };
        Self {
            lines: Lines::new(has_colour),
            spinner: is_screen.then(Spinner::new),
            began: Instant::now(),
            workspace: PathBuf::new(),
            hides_reasoning: false,
            held_message: None,
            headed_item: None,
        }
    }

    fn start(&mut self, console: &mut Console, item: &Item) {
        self.release_message();
        match &item.detail {
            Detail::CommandExecution(command) => self.heading(&item.id, command),
            Detail::McpToolCall(call) => super::mcp::heading(&mut self.lines, call),
            _ => return self.print(console),
        }
        self.print(console);
        self.headed_item = Some(item.id.clone());
    }

    pub fn complete(&mut self, item: &Item) {
        self.spinner.iter_mut().for_each(Spinner::forget);
        match &item.detail {
            Detail::UserMessage { content } => {
                for part in content {
                    match part {
                        UserInput::Text { text, .. } => _ = self.lines.quote("> ", text, PROMPT_LINES, |_| CYAN),
                        UserInput::LocalImage { path, .. } => _ = self.lines.add(CYAN, "image: ", &self.relative(path)),
                        _ => {}
                    }
                }
            }
            Detail::AgentMessage(message) if message.abandoned => {}
            Detail::AgentMessage(message) => {
                self.release_message();
                self.held_message = Some(message.text.clone());
            }
            Detail::Reasoning { .. } if self.hides_reasoning => {}
            Detail::Reasoning { summary } => _ = self.lines.add(DIM.italic(), "", &summary.join("\n")),
            Detail::CommandExecution(command) => self.command(&item.id, command),
            Detail::FileChange(patch) => self.patch(patch),
            Detail::ImageView { path } => _ = self.lines.add(BOLD, "viewed ", &self.relative(path)),
            Detail::WebSearch(search) => _ = self.lines.add(BOLD, "searched ", &search.query),
            Detail::EnteredReviewMode { review } => _ = self.lines.add(CYAN, "review: ", review),
            Detail::ExitedReviewMode { .. } => {}
            Detail::ContextCompaction {} => _ = self.lines.add(DIM, "", "context compaction"),
            Detail::McpToolCall(call) => {
                if self.headed_item.as_ref() != Some(&item.id) {
                    super::mcp::heading(&mut self.lines, call);
                }
                super::mcp::outcome(&mut self.lines, call, GUTTER, OUTPUT_LINES_ON_SCREEN);
            }
            Detail::DynamicToolCall(_) => {}
        }
    }

    fn heading(&mut self, id: &str, command: &CommandExecution) {
        self.lines.add(
            BOLD,
            if id.starts_with(protocol::VERIFY_ITEM) { "verify $ " } else { "$ " },
            words::script(&command.command, &command.command_actions),
        );
    }

    fn command(&mut self, id: &str, command: &CommandExecution) {
        if self.headed_item.as_deref() != Some(id) {
            self.heading(id, command);
        }
        let limit = if self.spinner.is_some() { OUTPUT_LINES_ON_SCREEN } else { OUTPUT_LINES_IN_LOG };
        let output = text::render(command.aggregated_output.as_deref().unwrap_or_default());
        // Why it was declined has just been said.
        if !(command.status == ItemStatus::Declined && self.headed_item.as_deref() == Some(id)) {
            self.lines.quote(GUTTER, &output, limit, |_| DIM);
        }
        let time = duration(Duration::from_millis(command.duration_ms.unwrap_or_default()));
        let (style, end) = match (command.status, command.exit_code) {
            (ItemStatus::Declined, _) => (YELLOW, "declined".into()),
            (ItemStatus::Completed, Some(code)) => (GREEN, format!("exit {code} in {time}")),
            (ItemStatus::Completed, None) => (GREEN, "left running".into()),
            (_, Some(code)) => (RED, format!("exit {code} in {time}")),
            (_, None) => (RED, "failed".into()),
        };
        self.lines.add(style, "└ ", &end);
    }

    fn patch(&mut self, patch: &FileChange) {
        if patch.status == ItemStatus::Completed {
            return patch.changes.iter().for_each(|change| self.change(change));
        }
        let (style, label) = if patch.status == ItemStatus::Declined { (YELLOW, "declined") } else { (RED, "failed") };
        let paths: Vec<_> = patch.changes.iter().map(|change| self.relative(&change.path)).collect();
        self.lines.add(style, "", format!("patch {label}: {}", paths.join(", ")).trim_end_matches([':', ' ']));
        self.lines.quote(GUTTER, patch.error.as_deref().unwrap_or_default(), OUTPUT_LINES_ON_SCREEN, |_| DIM);
    }

    fn change(&mut self, change: &PathChange) {
        let path = self.relative(&change.path);
        let (verb, names, gutter, style) = match &change.kind {
            ChangeKind::Add => ("added ", path, "│ +", Some(GREEN)),
            ChangeKind::Delete => ("deleted ", path, "│ -", Some(RED)),
            ChangeKind::Update { move_path: None } => ("edited ", path, GUTTER, None),
            ChangeKind::Update { move_path: Some(to) } => {
                ("moved ", format!("{path} to {}", self.relative(to)), GUTTER, None)
            }
        };
        self.lines.add(BOLD, verb, &names).quote(gutter, &change.diff, DIFF_LINES, |line| {
            style.unwrap_or(match line.chars().next() {
                Some('+') => GREEN,
                Some('-') => RED,
                Some('@') => CYAN,
                _ => DIM,
            })
        });
    }

    fn plan(&mut self, explanation: Option<&str>, plan: &[PlanStep]) {
        self.release_message();
        self.lines.add(PLAIN, "", explanation.unwrap_or_default());
        for step in plan {
            let (style, mark) = match step.status {
                StepStatus::Completed => (DIM, "[x] "),
                StepStatus::InProgress => (CYAN, "[>] "),
                StepStatus::Pending => (PLAIN, "[ ] "),
            };
            self.lines.add(style, mark, &step.step);
        }
    }

    pub fn release_message(&mut self) {
        self.lines.add(PLAIN, "", &self.held_message.take().unwrap_or_default());
    }

    fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.workspace).unwrap_or(path).display().to_string()
    }

    fn print(&mut self, console: &mut Console) {
        let text = self.lines.take();
        if !text.is_empty() {
            self.headed_item = None;
            self.erase_spinner(console);
            console.err(text);
        }
    }

    fn erase_spinner(&mut self, console: &mut Console) {
        self.spinner.iter_mut().for_each(|spinner| console.err(spinner.erase().into()));
    }
}
