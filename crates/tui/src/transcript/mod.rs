//! The conversation: rows that are finished and go to the scrollback once, and the few that still change.

pub mod cells;
pub mod diff;

use std::collections::VecDeque;
use std::mem::take;
use std::path::PathBuf;
use std::sync::Arc;

use client::words;
use protocol::{AgentMessage, CommandExecution, Detail, FileChange, Item, Turn, TurnStatus};

use crate::composer::sent_prompt;
use crate::line::{BAD, BOLD, DIM, Line, LineExt, NOTICE, PLAIN, line};
use crate::markdown::Markdown;
use crate::pager::Page;

/// Of a command that still runs. Its item brings the whole output.
const LIVE_OUTPUT_BYTES: usize = 128 << 10;
const KEPT_OUTPUT_BYTES: usize = 2 << 20;
const KEPT_COMMANDS: usize = 100;
const LIVE_COMMANDS: usize = 3;

#[derive(Default)]
pub struct Transcript {
    pub width: usize,
    pub workspace: PathBuf,
    pub hides_reasoning: bool,
    pub last_answer: String,
    finished: Vec<Line>,
    /// What finished while a message was streaming, and must not cut it in two.
    held: Vec<Line>,
    stream: Option<Stream>,
    thought: String,
    open: Vec<Open>,
    commands: VecDeque<CommandExecution>,
}

struct Stream {
    markdown: Markdown,
    text: String,
    has_rows: bool,
}

/// An item that has started and not completed.
struct Open {
    item: Arc<Item>,
    output: String,
    has_outlived_turn: bool,
    /// They are shown beneath it.
    refusals: Vec<String>,
    is_declined: bool,
}

impl Open {
    fn command(&self) -> Option<&CommandExecution> {
        if let Detail::CommandExecution(command) = &self.item.detail { Some(command) } else { None }
    }

    fn refusals(&self, width: usize) -> Vec<Line> {
        self.refusals.iter().flat_map(|message| line(PLAIN, message).marked(width, NOTICE.bold(), "  ! ")).collect()
    }
}

impl Transcript {
    pub fn take_finished(&mut self) -> Vec<Line> {
        take(&mut self.finished)
    }

    /// Adds a paragraph.
    pub fn add(&mut self, rows: Vec<Line>) {
        if !rows.is_empty() {
            self.target().extend([Line::default()].into_iter().chain(rows));
        }
    }

    /// Adds a paragraph that cannot wait for a message to end.
    pub fn interject(&mut self, rows: Vec<Line>) {
        self.finished.push(Line::default());
        self.finished.extend(rows);
    }

    pub fn note(&mut self, text: &str) {
        self.add(line(DIM, text).marked(self.width, DIM, "• "));
    }

    pub fn warn(&mut self, text: &str) {
        self.add(line(PLAIN, text).marked(self.width, NOTICE.bold(), "! "));
    }

    pub fn fail(&mut self, text: &str) {
        self.add(line(BAD, text).marked(self.width, BAD, "✗ "));
    }

    pub fn start(&mut self, item: Arc<Item>) {
        self.open.push(Open {
            item,
            output: String::new(),
            has_outlived_turn: false,
            refusals: Vec::new(),
            is_declined: false,
        });
    }

    pub fn hear_refusal(&mut self, item_id: &str, message: String) {
        match self.open.iter_mut().find(|open| open.item.id == item_id && !open.has_outlived_turn) {
            Some(open) if open.is_declined => {}
            Some(open) => open.refusals.push(message),
            None => self.warn(&message),
        }
    }

    /// Someone who has said no need not be told why the item is refused.
    pub fn decline(&mut self, item_id: &str) {
        self.open.iter_mut().filter(|open| open.item.id == item_id).for_each(|open| open.is_declined = true);
    }

    pub fn hear_message(&mut self, delta: &str) {
        let new = || Stream { markdown: Markdown::new(PLAIN), text: String::new(), has_rows: false };
        let stream = self.stream.get_or_insert_with(new);
        stream.text.push_str(delta);
        let rows = stream.markdown.push(delta, self.width);
        if !rows.is_empty() && !std::mem::replace(&mut stream.has_rows, true) {
            self.finished.push(Line::default());
        }
        self.finished.extend(rows);
    }

    pub fn hear_thought(&mut self, delta: &str) {
        if !self.hides_reasoning {
            self.thought.push_str(delta);
        }
    }

    pub fn hear_output(&mut self, item_id: &str, delta: &str) {
        let Some(Open { output, .. }) = self.open.iter_mut().find(|open| open.item.id == item_id) else { return };
        output.push_str(&delta[delta.ceil_char_boundary(delta.len().saturating_sub(LIVE_OUTPUT_BYTES))..]);
        if output.len() > 2 * LIVE_OUTPUT_BYTES {
            output.drain(..output.ceil_char_boundary(output.len() - LIVE_OUTPUT_BYTES));
        }
    }

    pub fn complete(&mut self, item: &Item) {
        let open = self.open.iter().position(|open| open.item.id == item.id).map(|index| self.open.remove(index));
        match &item.detail {
            Detail::UserMessage { content } => self.add(cells::prompt(&sent_prompt(content, BOLD), self.width)),
            Detail::AgentMessage(message) => self.end_message(message),
            Detail::Reasoning { summary } if !self.hides_reasoning => {
                self.thought.clear();
                self.add(Markdown::render(DIM.italic(), &summary.join("\n\n"), self.width));
            }
            Detail::CommandExecution(command) => {
                self.add(cells::command(command, self.width));
                self.keep(command.clone());
            }
            Detail::FileChange(patch) => self.add(cells::patch(patch, &self.workspace, self.width)),
            Detail::ContextCompaction {} => self.note("The history was summarised to make room."),
            Detail::McpToolCall(call) => self.add(cells::tool_call(call, self.width)),
            Detail::ImageView { path } => self.note(&format!("Looked at {}", cells::relative(path, &self.workspace))),
            Detail::WebSearch(search) => self.note(&format!("Searched the web: {}", search.query)),
            Detail::EnteredReviewMode { review } => self.note(&format!("Reviewing {review}")),
            _ => {}
        }
        let refusals = open.map(|open| open.refusals(self.width)).unwrap_or_default();
        self.target().extend(refusals);
    }

    /// Commands that run on leave the live region, so that an idle screen stands still.
    pub fn end_turn(&mut self, turn: &Turn) {
        self.end_stream();
        self.thought.clear();
        for index in 0..self.open.len() {
            let open = &mut self.open[index];
            if !std::mem::replace(&mut open.has_outlived_turn, true)
                && let Some(command) = open.command()
            {
                let rows = [cells::left_running(command, &open.output, self.width), open.refusals(self.width)].concat();
                open.refusals.clear();
                self.add(rows);
            }
        }
        match (&turn.error, turn.status) {
            (_, TurnStatus::Interrupted) => self.warn("Interrupted."),
            (Some(error), _) => self.fail(&error.message),
            _ => {}
        }
    }

    pub fn leave_thread(&mut self) {
        self.end_stream();
        *self = Self { width: self.width, finished: take(&mut self.finished), ..Self::default() };
    }

    /// The rest of the message that is streaming.
    pub fn unfinished(&self) -> Vec<Line> {
        let Some(stream) = &self.stream else { return Vec::new() };
        let rows = stream.markdown.clone().finish(self.width);
        let gap = (!stream.has_rows && !rows.is_empty()).then(Line::default);
        let bare = Line::default();
        gap.into_iter().chain(rows.iter().flat_map(|row| row.folded(self.width, &bare, &bare))).collect()
    }

    /// The latest commands of this turn that have not ended.
    pub fn running(&self) -> Vec<Line> {
        let of_turn = self.open.iter().filter(|open| !open.has_outlived_turn);
        let commands: Vec<_> = of_turn.filter_map(|open| Some((open.command()?, open))).collect();
        let latest = commands.iter().skip(commands.len().saturating_sub(LIVE_COMMANDS));
        let rows = latest.flat_map(|(command, open)| {
            [vec![Line::default()], cells::running(command, &open.output, self.width), open.refusals(self.width)]
        });
        rows.flatten().collect()
    }

    pub fn process_count(&self) -> usize {
        self.open.iter().filter_map(Open::command).count()
    }

    /// A few words on what is going on.
    pub fn activity(&self) -> &str {
        let heading = self.thought.lines().rev().find_map(|text| text.strip_prefix("**")?.strip_suffix("**"));
        match self.open.last().map(|open| &open.item.detail) {
            Some(Detail::ContextCompaction {}) => "Summarising",
            Some(Detail::Reasoning { .. }) => heading.unwrap_or("Thinking"),
            Some(Detail::McpToolCall(call)) => &call.tool,
            Some(Detail::WebSearch(_)) => "Searching the web",
            _ => "Working",
        }
    }

    pub fn open_patch(&self, item_id: &str) -> Option<&FileChange> {
        let open = self.open.iter().find(|open| open.item.id == item_id)?;
        if let Detail::FileChange(patch) = &open.item.detail { Some(patch) } else { None }
    }

    /// The output of each recent command, the oldest first.
    pub fn outputs(&self) -> Vec<Page> {
        let ended = self.commands.iter().map(|it| (it, it.aggregated_output.as_deref().unwrap_or_default()));
        let running = self.open.iter().filter_map(|open| Some((open.command()?, open.output.as_str())));
        let page = |(command, output): (&CommandExecution, &str)| Page {
            script: words::script(&command.command, &command.command_actions).trim().into(),
            output: output.into(),
        };
        ended.chain(running).map(page).collect()
    }

    fn target(&mut self) -> &mut Vec<Line> {
        if self.stream.is_some() { &mut self.held } else { &mut self.finished }
    }

    fn end_message(&mut self, message: &AgentMessage) {
        let heard = self.stream.as_ref().map_or("", |stream| stream.text.as_str());
        match message.text.strip_prefix(heard) {
            Some(rest) => self.hear_message(rest),
            None if message.abandoned || heard.trim() == message.text.trim() => {}
            None => self.add(Markdown::render(PLAIN, &message.text, self.width)),
        }
        self.end_stream();
        if message.abandoned {
            self.note("That reply broke off.");
        } else {
            self.last_answer.clone_from(&message.text);
        }
    }

    fn end_stream(&mut self) {
        let Some(stream) = self.stream.take() else { return };
        let rows = stream.markdown.finish(self.width);
        if stream.has_rows {
            self.finished.extend(rows)
        } else {
            self.add(rows)
        }
        self.finished.append(&mut self.held);
    }

    fn keep(&mut self, command: CommandExecution) {
        let size = |command: &CommandExecution| command.aggregated_output.as_ref().map_or(0, String::len);
        let room = KEPT_OUTPUT_BYTES.saturating_sub(size(&command));
        while self.commands.len() >= KEPT_COMMANDS || self.commands.iter().map(size).sum::<usize>() > room {
            self.commands.pop_front();
        }
        self.commands.push_back(command);
    }
}
