//! What is on the screen.

use std::time::{Duration, Instant};

use client::words;
use protocol::SandboxPolicy;

use super::{App, Thread};
use crate::composer::sent_prompt;
use crate::line::{ACCENT, BAD, DIM, Line, LineExt, NOTICE, PLAIN, line};

const SPINNER: &str = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SPIN: Duration = Duration::from_millis(125);
const COMPOSER_ROWS: usize = 12;
const LITTLE_CONTEXT: u64 = 15;

type Cursor = Option<(usize, usize)>;
/// The rows that take keys, with the cursor's place among them.
type Controls = (Vec<Line>, Cursor);

pub enum Frame {
    /// `finished` goes to the scrollback. `live` is never taller than the screen, and the cursor is within it.
    Inline {
        finished: Vec<Line>,
        live: Vec<Line>,
        cursor: Cursor,
    },
    Full(Vec<Line>),
}

impl App {
    pub fn frame(&mut self) -> Frame {
        if let Some(pager) = &mut self.pager {
            return Frame::Full(pager.rows(self.transcript.width, self.height));
        }
        let (mut live, (controls, cursor)) = match self.dialog_rows() {
            Some(dialog) => dialog,
            None => (self.work_rows(), self.composer_rows()),
        };
        live.push(Line::default());
        let hidden = (live.len() + controls.len()).saturating_sub(self.height);
        let cursor = cursor.map(|(row, column)| ((live.len() + row).saturating_sub(hidden), column));
        let live = live.into_iter().chain(controls).skip(hidden).collect();
        Frame::Inline { finished: self.transcript.take_finished(), live, cursor }
    }

    /// Leaves the thread, and returns what stays on the screen.
    pub fn last_frame(&mut self) -> Frame {
        if let Some(thread_id) = self.leave_thread() {
            self.transcript.add(vec![line(DIM, "To go on: ").and(PLAIN, &format!("windlass resume {thread_id}"))]);
        }
        Frame::Inline { finished: self.transcript.take_finished(), live: Vec::new(), cursor: None }
    }

    /// When the frame will differ although nothing has happened. An idle screen has no such time.
    pub fn next_change(&self) -> Option<Instant> {
        match (self.dialogs.front(), self.thread.as_ref().and_then(|thread| thread.turn.as_ref())) {
            _ if self.pager.is_some() => None,
            (Some(dialog), _) => dialog.armed_at.filter(|_| !dialog.is_armed(self.now)),
            (None, turn) => turn.map(|_| self.now + SPIN),
        }
    }

    fn dialog_rows(&mut self) -> Option<(Vec<Line>, Controls)> {
        let width = self.width();
        let dialog = self.dialogs.front_mut()?;
        if dialog.armed_at.is_none() {
            dialog.disarm(self.now);
        }
        let controls = dialog.controls(self.now, width, self.height.saturating_sub(4));
        let heading = dialog.heading(width);
        let mut body = dialog.body.as_ref().map(|body| body(width)).unwrap_or_default();
        // Nobody should agree to what they could not read, so what does not fit goes to the scrollback, whole.
        if !body.is_empty() && heading.len() + body.len() + controls.0.len() + 2 > self.height {
            let pointer = format!("  See the {} above.", text::count(body.len(), "line"));
            self.transcript.interject(body);
            body = vec![line(NOTICE, &pointer).clipped(width)];
            dialog.body = Some(Box::new(move |width| vec![line(NOTICE, &pointer).clipped(width)]));
        }
        Some(([vec![Line::default()], heading, body].concat(), controls))
    }

    fn work_rows(&self) -> Vec<Line> {
        let mut rows = [self.transcript.unfinished(), self.transcript.running()].concat();
        if let Some(turn) = self.thread.as_ref().and_then(|thread| thread.turn.as_ref()) {
            let elapsed = self.now.saturating_duration_since(turn.began);
            let phase = (elapsed.as_millis() / SPIN.as_millis()) as usize % SPINNER.chars().count();
            let spinner: String = SPINNER.chars().skip(phase).take(1).chain([' ']).collect();
            let time = match elapsed.as_secs() {
                seconds @ ..60 => format!(" {seconds} s"),
                _ => format!(" {}", words::duration(elapsed)),
            };
            let (activity, key) =
                if turn.is_stopping { ("Stopping", "") } else { (self.transcript.activity(), " · esc interrupts") };
            let row = line(ACCENT, &spinner).and(PLAIN, activity).and(DIM, &time).and(DIM, key);
            rows.extend([Line::default(), row.clipped(self.width())]);
        }
        let unheard = self.thread.iter().flat_map(|thread| &thread.unheard).map(|prompt| &prompt.draft);
        for (index, draft) in self.waiting.iter().chain(unheard).enumerate() {
            rows.extend((index == 0).then(Line::default));
            let prompt = sent_prompt(&self.composer.attachments.inputs(draft), DIM);
            rows.push(line(DIM, "› ").then(&prompt).clipped(self.width()));
        }
        rows
    }

    fn composer_rows(&self) -> Controls {
        let hint = if self.is_busy() { "Type to steer" } else { "Ask for anything, or type / for commands" };
        let hint = if hint.len() + 2 > self.width() { "Ask, or type / for commands" } else { hint };
        let (mut rows, cursor) = self.composer.rows(hint, self.width(), COMPOSER_ROWS.min(self.height / 2));
        let below = self.composer.below(self.width(), self.height.saturating_sub(rows.len() + 1));
        rows.extend(if below.is_empty() { vec![self.status()] } else { below });
        (rows, Some(cursor))
    }

    fn status(&self) -> Line {
        let Some(thread) = &self.thread else { return Line::default() };
        if self.composer.draft().starts_with('!') {
            return line(NOTICE, "  Runs in your shell, with no sandbox").clipped(self.width());
        }
        let sandbox = words::sandbox(&thread.opened.sandbox);
        let is_open = matches!(thread.opened.sandbox, SandboxPolicy::DangerFullAccess);
        let (mode, has_more) = sandbox.split_once(' ').map_or((sandbox.as_str(), ""), |(mode, _)| (mode, "+"));
        let processes = Some(self.transcript.process_count()).filter(|processes| *processes > 0);
        // Each with its rank. Where room is short, the highest goes first.
        let mut parts: Vec<_> = [
            (1, Some(line(DIM, &words::model(&thread.opened)))),
            (0, Some(line(if is_open { BAD } else { DIM }, &format!("{mode}{has_more}")))),
            (
                3,
                thread
                    .context_left()
                    .map(|it| line(if it < LITTLE_CONTEXT { NOTICE } else { DIM }, &format!("{it}% left"))),
            ),
            (4, thread.cost.map(|cost| line(DIM, &words::dollars(cost)))),
            (2, processes.map(|processes| line(ACCENT, &format!("{processes} running")))),
        ]
        .into_iter()
        .filter_map(|(rank, part)| Some((rank, part?)))
        .collect();
        for rank in (2..=4).rev() {
            if parts.iter().map(|(_, part)| part.width() + 3).sum::<usize>() > self.width() + 1 {
                parts.retain(|part| part.0 != rank);
            }
        }
        let joined = parts.into_iter().map(|(_, part)| part).reduce(|all, part| all.and(DIM, " · ").then(&part));
        line(PLAIN, "  ").then(&joined.unwrap_or_default()).clipped(self.width())
    }
}

impl Thread {
    /// In per cent.
    pub(super) fn context_left(&self) -> Option<u64> {
        let usage = self.usage.as_ref()?;
        let window = usage.model_context_window?;
        window.saturating_sub(usage.last.total_tokens).saturating_mul(100).checked_div(window)
    }
}
