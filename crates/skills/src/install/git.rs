//! Gets the files of one commit, without a question to anyone.

use std::fs;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::{Error, Repository};

const PATIENCE: Duration = Duration::from_secs(120);
const UNATTENDED: [(&str, &str); 6] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    // ssh puts its questions to this program rather than to the terminal, and gets no answer.
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    // Other kinds of URL name a program to run.
    ("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh"),
];
/// Set inside a git hook, these would lead to the user's own repository.
const ELSEWHERE: [&str; 5] = ["GIT_COMMON_DIR", "GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"];

/// Makes `folder`, and returns it.
pub(super) fn fetch(Repository { url, reference }: &Repository, folder: &Path) -> Result<PathBuf, Error> {
    let reference = reference.as_deref().unwrap_or("HEAD");
    if reference.is_empty() || reference.starts_with(['-', '+']) || reference.contains([':', '*', '^']) {
        return Err(Error::Refused(format!("{reference:?} is no ref. Name a branch, a tag or a whole commit id")));
    }
    fs::create_dir(folder).map_err(Error::at(folder))?;
    let steps: [&[&str]; 3] = [
        &["init", "--quiet", "--template="],
        &["fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, reference],
        &["checkout", "--quiet", "--detach", "FETCH_HEAD"],
    ];
    let fetched = steps.into_iter().try_for_each(|arguments| run(folder, arguments));
    let advice = "Check the URL and the ref, and that git can reach them without asking for a password";
    fetched.map_err(|error| Error::Refused(format!("git could not fetch the repository: {error}\n{advice}")))?;
    fs::remove_dir_all(folder.join(".git")).map_err(Error::at(folder))?;
    Ok(folder.into())
}

fn run(folder: &Path, arguments: &[&str]) -> io::Result<()> {
    // A file, since a helper of git's could hold a pipe open.
    let mut complaints = tempfile::tempfile_in(folder)?;
    let mut command = Command::new("git");
    ELSEWHERE.into_iter().for_each(|name| _ = command.env_remove(name));
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "maintenance.auto=false"]).args(arguments).envs(UNATTENDED);
    command.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null()).stderr(complaints.try_clone()?);
    let mut git = command.spawn().map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
    let deadline = Instant::now() + PATIENCE;
    while git.try_wait()?.is_none() {
        if Instant::now() > deadline {
            git.kill().and_then(|()| git.wait())?;
            return Err(io::Error::other(format!("it had not finished after {} s", PATIENCE.as_secs())));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    if git.wait()?.success() {
        return Ok(());
    }
    complaints.rewind()?;
    Err(io::Error::other(text::read(complaints.take(4096), 4096)?.trim()))
}
