//! How each kind of item looks.

use std::path::Path;
use std::time::Duration;

use client::words;
use protocol::{CommandExecution, FileChange, ItemStatus, McpToolCall, PlanStep, StepStatus};

use super::diff;
use crate::line::{ACCENT, BAD, BOLD, DIM, GOOD, Line, LineExt, NOTICE, PLAIN, line};

const SCRIPT_ROWS: usize = 6;
const OUTPUT_LINES: usize = 5;
const DIFF_LINES: usize = 60;
/// Enough of an output to fill its last lines.
const TAIL_BYTES: usize = 4096;

pub fn prompt(text: &Line, width: usize) -> Vec<Line> {
    text.marked(width, ACCENT.bold(), "› ")
}

pub fn running(command: &CommandExecution, output: &str, width: usize) -> Vec<Line> {
    let mut rows = script(command, ACCENT, width);
    rows.extend(last_lines(output, width).1);
    rows
}

pub fn left_running(command: &CommandExecution, output: &str, width: usize) -> Vec<Line> {
    let mut rows = running(command, output, width);
    rows.push(line(DIM, "  └ still running (/ps)"));
    rows
}

pub fn command(command: &CommandExecution, width: usize) -> Vec<Line> {
    let (style, verdict) = match (command.status, command.exit_code) {
        (ItemStatus::Declined, _) => (NOTICE, Some("declined".into())),
        (ItemStatus::Completed, None | Some(0)) => (GOOD, None),
        (_, Some(code)) => (BAD, Some(format!("exit {code}"))),
        (_, None) => (BAD, Some("failed".into())),
    };
    // All that a declined command has for output is the refusal, which is shown anyway.
    let output =
        command.aggregated_output.as_deref().filter(|_| command.status != ItemStatus::Declined).unwrap_or_default();
    let (is_cut, tail) = last_lines(output, width);
    let time = command.duration_ms.filter(|time| *time >= 1000).map(|it| words::duration(Duration::from_millis(it)));
    let more = is_cut.then(|| format!("{} (ctrl-o)", text::count(output.lines().count(), "line")));
    let facts = verdict.map(|it| (style, it)).into_iter().chain(time.into_iter().chain(more).map(|it| (DIM, it)));
    let foot = facts.map(|(style, fact)| line(style, &fact)).reduce(|all, fact| all.and(DIM, " · ").then(&fact));
    let mut rows = script(command, style, width);
    rows.extend(tail);
    rows.extend(foot.into_iter().flat_map(|foot| foot.marked(width, DIM, "  └ ")));
    rows
}

fn script(command: &CommandExecution, style: ratatui::style::Style, width: usize) -> Vec<Line> {
    let mut rows =
        line(BOLD, words::script(&command.command, &command.command_actions).trim()).marked(width, style, "$ ");
    if rows.len() > SCRIPT_ROWS {
        let hidden = rows.drain(SCRIPT_ROWS - 1..).count();
        rows.push(line(DIM, &format!("  … {} (ctrl-o)", text::count(hidden, "more line"))));
    }
    rows
}

/// Also whether there is more to see.
fn last_lines(output: &str, width: usize) -> (bool, Vec<Line>) {
    let start = output.ceil_char_boundary(output.len().saturating_sub(TAIL_BYTES));
    let tail = text::render(&output[start..]);
    let mut lines = tail.lines().rev().filter(|text| !text.trim().is_empty());
    let whole: Vec<_> = lines.by_ref().take(OUTPUT_LINES).map(|text| line(DIM, "  │ ").and(DIM, text)).collect();
    let is_cut = start > 0 || lines.next().is_some() || whole.iter().any(|row| row.width() > width);
    (is_cut, whole.iter().rev().map(|row| row.clipped(width)).collect())
}

pub fn patch(patch: &FileChange, workspace: &Path, width: usize) -> Vec<Line> {
    if patch.status == ItemStatus::Completed {
        let changes = patch.changes.iter().map(|change| diff::change(change, workspace, true, DIFF_LINES, width));
        return changes.collect::<Vec<_>>().join(&Line::default());
    }
    let (style, title) =
        if patch.status == ItemStatus::Declined { (NOTICE, "Edit declined ") } else { (BAD, "Edit failed ") };
    let paths = patch.changes.iter().map(|it| relative(&it.path, workspace));
    let mut rows = line(style, title).and(PLAIN, &text::list_some(paths, 5)).marked(width, style, "• ");
    let why = patch
        .error
        .iter()
        .filter(|_| patch.status != ItemStatus::Declined)
        .flat_map(|error| line(DIM, error.trim()).marked(width, DIM, "  └ "));
    rows.extend(why.take(OUTPUT_LINES));
    rows
}

pub fn tool_call(call: &McpToolCall, width: usize) -> Vec<Line> {
    let style = if call.status == ItemStatus::Completed { GOOD } else { BAD };
    let name = line(style, "• ").and(BOLD, &format!("{}.{} ", call.server, call.tool));
    let blocks = call.result.iter().flat_map(|result| &result.content).filter_map(|block| block["text"].as_str());
    let said: Vec<_> = blocks.chain(call.error.iter().map(|error| error.message.as_str())).collect();
    [vec![name.and(DIM, &call.arguments.to_string()).clipped(width)], last_lines(&said.join("\n"), width).1].concat()
}

pub fn relative(path: &Path, workspace: &Path) -> String {
    path.strip_prefix(workspace).unwrap_or(path).display().to_string()
}

pub fn plan(explanation: Option<&str>, steps: &[PlanStep], width: usize) -> Vec<Line> {
    let mut rows = line(BOLD, "Plan ").and(DIM, explanation.unwrap_or_default()).marked(width, DIM, "• ");
    for step in steps {
        let (mark_style, mark, style) = match step.status {
            StepStatus::Completed => (GOOD, "  ✓ ", DIM),
            StepStatus::InProgress => (ACCENT, "  → ", PLAIN),
            StepStatus::Pending => (DIM, "  ○ ", PLAIN),
        };
        rows.extend(line(style, &step.step).marked(width, mark_style, mark));
    }
    rows
}

/// Names in one column, and what they stand for in the next.
pub fn facts(facts: &[(&str, &str)], width: usize) -> Vec<Line> {
    let column = facts.iter().map(|(name, _)| line(PLAIN, name).width() + 4).max().unwrap_or(0).min(width / 2);
    let rows = facts.iter().flat_map(|(name, value)| {
        let name = line(PLAIN, "  ").and(ACCENT, name).and(PLAIN, " ").padded(column);
        line(PLAIN, value).wrapped(width, &name, &Line::default().padded(column))
    });
    rows.collect()
}
