//! Finds the change that is to be reviewed.

use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use protocol::Access;
use sandbox::Rules;
use serde::{Deserialize, Serialize};

use crate::checkpoint::git::Git;

const DIFF_LIMIT: u64 = 48 << 10;
const LIST_LIMIT: u64 = 8 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Comparison {
    Uncommitted,
    /// The working tree, against where it left this branch.
    Base(String),
    /// Against its first parent.
    Commit(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Change {
    pub root: PathBuf,
    /// For `git diff`. They are object ids, so no name has to pass through a shell.
    pub revisions: Vec<String>,
    pub diff: String,
    pub is_cut: bool,
    /// One to a line.
    pub untracked: String,
}

pub(super) fn find(cwd: &Path, comparison: &Comparison, rules: &Rules) -> Result<Change> {
    let root = layout::git_root(cwd).with_context(|| format!("{} is not in a git repository", cwd.display()))?;
    let git = Git::of(root);
    let id = |arguments: &[&str]| git.output(arguments).map(|output| text::decode(output.trim_ascii()));
    // Any later failure is then about a name, and not about git or the repository.
    git.output(&["rev-parse", "--git-dir"])?;
    let commit = |name: &str| id(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
    let named =
        |name: &str| commit(name).map_err(|_| anyhow!("`{name}` is no branch or commit here. Check it, or fetch it"));
    let empty_tree = || id(&["hash-object", "-t", "tree", "/dev/null"]);
    let revisions = match comparison {
        Comparison::Uncommitted => vec![commit("HEAD").or_else(|_| empty_tree())?],
        Comparison::Base(branch) => {
            let base = id(&["merge-base", "HEAD", &named(branch)?]).ok();
            vec![base.with_context(|| format!("`{branch}` shares no commit with HEAD. Fetch more of the history"))?]
        }
        Comparison::Commit(name) => {
            let commit = named(name)?;
            // A shallow clone hides a parent from other commands, and all files would then seem new.
            let object = id(&["cat-file", "commit", &commit])?;
            let parent = object.lines().nth(1).and_then(|line| line.strip_prefix("parent "));
            vec![parent.map_or_else(empty_tree, named)?, commit]
        }
    };

    // The repository may hold what the user has hidden from the model.
    let hidden = rules.with(Access::Deny).filter_map(|path| path.strip_prefix(root).ok());
    let exclusions: Vec<_> = hidden.map(|path| format!(":(exclude,literal){}", path.display())).collect();
    let paths = || ["--"].into_iter().chain(exclusions.iter().map(String::as_str));
    let mut arguments = vec!["diff", "--no-color", "--no-ext-diff", "--no-textconv"];
    arguments.extend(revisions.iter().map(String::as_str).chain(paths()));
    let (diff, is_cut) = git.converse(&arguments, |_| Ok(()), |output| first_lines(output, DIFF_LIMIT))?;
    let mut untracked = String::new();
    if matches!(comparison, Comparison::Uncommitted) {
        let arguments: Vec<_> = ["ls-files", "--others", "--exclude-standard"].into_iter().chain(paths()).collect();
        let (names, is_cut) = git.converse(&arguments, |_| Ok(()), |output| first_lines(output, LIST_LIMIT))?;
        untracked = names + if is_cut { "…and more, which `git status -uall` lists" } else { "" };
    }
    Ok(Change { root: root.into(), revisions, diff, is_cut, untracked })
}

/// Also whether there were more. Only whole lines are kept, since half a secret would not be masked.
fn first_lines(output: &mut dyn BufRead, limit: u64) -> Result<(String, bool)> {
    let mut bytes = Vec::new();
    output.take(limit).read_to_end(&mut bytes)?;
    let is_cut = io::copy(output, &mut io::sink())? > 0;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
    Ok((text::decode(&bytes), is_cut))
}
