//! The one way to the workspace. The agent holds an [`Executor`]; at the other end of its link runs [`serve`].

mod client;
mod frame;
mod front;
mod patch_program;
mod variables;
mod wire;
mod work;

use std::path::Path;

pub use client::{Command, Error, Executor, Link, News, PatchTicket};
pub use front::{serve, serve_unconfined};
pub use patch_program::run as apply_patch_program;
pub use sandbox::{Abilities, COLUMNS, ROWS, Tier, ancestors};
pub use variables::is_secret;
pub use wire::*;

/// A command that runs this very program, even if an upgrade has replaced its file.
fn own_program() -> std::process::Command {
    let mut command = std::process::Command::new("/proc/self/exe");
    std::os::unix::process::CommandExt::arg0(&mut command, "windlass");
    command
}

/// The flag that would let commands write `path`, whose nearest existing ancestor, or itself, is `existing`.
pub fn remedy_for_write(path: &Path, existing: &Path, workspace: &Path, is_read_only: bool) -> String {
    let folder = if existing == path { path.parent().unwrap_or(path) } else { existing };
    match () {
        () if path.iter().any(|part| part == ".git") => "--allow-git".into(),
        () if is_read_only => "--sandbox workspace-write".into(),
        () if path.starts_with(workspace) => "a permission profile that lists the path".into(),
        () => format!("--add-dir {}", folder.display()),
    }
}
