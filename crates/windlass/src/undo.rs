//! `windlass undo` and `windlass diff`.

use std::io::{self, IsTerminal, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use headless::{Which, print};
use protocol::{FileAction, Gaps, ThreadDiffParams, ThreadUndoParams};

use crate::threads::with_server;

#[derive(Args)]
pub struct Undo {
    /// A thread's id or name [default: the last that could change files here]
    thread: Option<String>,
    /// Revert only these files or folders. The turn stays in the model's history
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Revert the newest turn that is still in effect, rather than undo an undo
    #[arg(long)]
    earlier: bool,
    /// List what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
pub struct Diff {
    /// A thread's id or name [default: the last that could change files here]
    thread: Option<String>,
}

impl Undo {
    pub fn run(self) -> Result<ExitCode> {
        let Self { thread, mut paths, earlier, dry_run } = self;
        let cwd = current_folder()?;
        let undone = with_server(async |threads| {
            let newest = last_to_act(&cwd);
            let thread_id = match thread {
                None => threads.find(&newest).await?,
                Some(word) => match threads.find(&Which::Called(word.clone())).await {
                    Ok(id) => id,
                    // It is no thread, and so the first PATH.
                    Err(_) => {
                        paths.push(word.into());
                        threads.find(&newest).await?
                    }
                },
            };
            let paths = paths.iter().map(path::absolute).collect::<Result<_, _>>().context("a PATH is empty")?;
            Ok(threads.call(ThreadUndoParams { thread_id, paths, earlier, dry_run }).await?)
        })?;
        let done = undone.files.iter().map(|file| match file.action {
            FileAction::Created => ("created", &file.path),
            FileAction::Changed => ("changed", &file.path),
            FileAction::Removed => ("removed", &file.path),
        });
        let rows = done.chain(undone.gaps.paths.iter().map(|path| ("left", path)));
        print(&rows.map(|(action, path)| format!("{action:7} {}\n", shown(path, &cwd))).collect::<String>())?;
        let verb = match (undone.restored, dry_run) {
            (false, false) => "Reverted",
            (false, true) => "Would revert",
            (true, false) => "Undid the undo, and restored",
            (true, true) => "Would undo the undo, and restore",
        };
        let is_idle = undone.files.is_empty() && !undone.restored && !dry_run;
        let advice = if is_idle { " For the turn before it, run `windlass undo --earlier`." } else { "" };
        writeln!(
            io::stderr(),
            "{verb} {} of turn {}.{advice}",
            text::count(undone.files.len(), "file"),
            undone.turn_id
        )?;
        conclude("The undo is incomplete", &undone.gaps)
    }
}

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        let cwd = current_folder()?;
        let which = self.thread.map_or_else(|| last_to_act(&cwd), Which::Called);
        let changes = with_server(async |threads| {
            let thread_id = threads.find(&which).await?;
            Ok(threads.call(ThreadDiffParams { thread_id }).await?)
        })?;
        let diff = if io::stdout().is_terminal() { text::printable(&changes.diff) } else { (&changes.diff).into() };
        print(&diff)?;
        changes.gaps.paths.iter().try_for_each(|path| writeln!(io::stderr(), "left out {}", shown(path, &cwd)))?;
        conclude("The diff is incomplete", &changes.gaps)
    }
}

/// A review or a question in between does not count, and neither does having moved into a subfolder.
fn last_to_act(cwd: &Path) -> Which {
    let root = layout::git_root(cwd).unwrap_or(cwd);
    Which::LastToAct(cwd.ancestors().take_while(|folder| folder.starts_with(root)).map(Into::into).collect())
}

fn conclude(heading: &str, gaps: &Gaps) -> Result<ExitCode> {
    anyhow::ensure!(gaps.reasons.is_empty(), "{heading}: {}", gaps.reasons.join("; "));
    Ok(ExitCode::SUCCESS)
}

/// On one line, whatever its name holds.
fn shown(path: &Path, cwd: &Path) -> String {
    text::printable(&path.strip_prefix(cwd).unwrap_or(path).to_string_lossy()).replace('\n', "\\n")
}

fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().context("cannot find the current folder")
}
