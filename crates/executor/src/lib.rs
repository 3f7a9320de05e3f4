//! The one way to the workspace. The agent holds an [`Executor`]; at the other end of its link runs [`serve`].

mod checkpoint;
mod client;
mod frame;
mod front;
mod link;
mod login;
mod patch_program;
mod variables;
mod wire;
mod work;

use std::path::Path;

pub use checkpoint::fingerprint::Fingerprints;
pub use checkpoint::{Revert, Reverted, Selection};
pub use client::{Command, Error, Executor, News, PatchTicket};
pub use front::{serve, serve_unconfined};
pub use link::Link;
pub use patch_program::run as apply_patch_program;
use sandbox::own_program;
pub use sandbox::{Abilities, COLUMNS, ROWS, Tier, ancestors};
pub use variables::is_secret;
pub use wire::*;
pub use work::change::{Change, Comparison};

/// The flag that would let commands write `path`, whose nearest existing ancestor, or itself, is `existing`.
pub fn remedy_for_write(path: &Path, existing: &Path, workspace: &Path, is_read_only: bool) -> String {
    let folder = if existing == path { path.parent().unwrap_or(path) } else { existing };
    let folder = folder.to_string_lossy();
    let add = format!("--add-dir {}", shlex::try_quote(&folder).unwrap_or_default());
    let is_in_git = path.iter().any(|part| part == ".git");
    // Whatever git is about to change, it locks first.
    let is_routine = is_in_git && path.extension() == Some("lock".as_ref()) && !path.ends_with("config.lock");
    let is_usually_writable = path.starts_with(workspace) || path.starts_with("/tmp");
    match (is_routine, is_read_only, is_usually_writable) {
        (true, true, _) => "--sandbox workspace-write --allow-git".into(),
        (true, false, _) => "--allow-git".into(),
        (_, true, true) if !is_in_git => "--sandbox workspace-write".into(),
        (_, false, true) if path.starts_with(workspace) && !is_in_git && !front::is_in_agent_folder(path) => {
            "no --protect or read-only entry for the path".into()
        }
        (_, _, true) => "a permission profile that lists the path".into(),
        (_, true, false) => format!("--sandbox workspace-write {add}"),
        (_, false, false) => add,
    }
}
