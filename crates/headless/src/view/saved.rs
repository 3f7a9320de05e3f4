//! Saved threads, for people.

use std::io;

use client::words::ago;
use protocol::{Detail, Thread, TurnStatus, UserInput};

use super::human::Human;
use super::lines::{CYAN, DIM, Lines, PLAIN, RED, clip};
use crate::Colour;

const TITLE_COLUMNS: usize = 60;

/// One line for each: its id, when it was last used, its folder, its name and how its first request began.
pub(crate) fn table(threads: &[Thread]) -> String {
    let mut lines = Lines::default();
    for thread in threads {
        let name = thread.name.as_ref().map(|name| format!("[{name}] ")).unwrap_or_default();
        let title = clip(thread.preview.lines().next().unwrap_or_default(), TITLE_COLUMNS);
        let line = format!("{}  {:>8}  {}  {name}{title}", thread.id, ago(thread.updated_at), thread.cwd.display());
        lines.add(PLAIN, "", line.replace('\n', " ").trim_end());
    }
    lines.take()
}

pub(crate) fn transcript(thread: &Thread) -> String {
    let mut human = Human::new(Colour::Auto, client::screen::is_screen(&io::stdout()));
    human.workspace.clone_from(&thread.cwd);
    human
        .lines
        .add(DIM, "thread: ", &thread.id)
        .add(DIM, "name: ", thread.name.as_deref().unwrap_or_default())
        .add(DIM, "forked from: ", thread.forked_from_id.as_deref().unwrap_or_default())
        .add(DIM, "workdir: ", &thread.cwd.to_string_lossy());
    for (index, turn) in thread.turns.iter().enumerate() {
        let status = match turn.status {
            TurnStatus::InProgress => "running",
            TurnStatus::Completed => "completed",
            TurnStatus::Interrupted => "interrupted",
            TurnStatus::Failed => "failed",
        };
        human.lines.add(DIM, "── ", &format!("turn {}: {status}", index + 1));
        for item in &turn.items {
            match &item.detail {
                // In full, since the reader may not be who wrote it.
                Detail::UserMessage { content } => {
                    content
                        .iter()
                        .filter_map(UserInput::as_text)
                        .for_each(|text| _ = human.lines.add(CYAN, "> ", text));
                }
                _ => human.complete(item),
            }
            human.release_message();
        }
        human.lines.add(RED, "ERROR: ", turn.error.as_ref().map_or("", |error| &error.message));
    }
    human.lines.take()
}
