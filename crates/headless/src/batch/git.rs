//! Each repository is copied once, and each task gets a checkout that borrows that copy's objects. git runs here only
//! on what no task has touched yet.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::console::notice;

const DEADLINE: Duration = Duration::from_secs(3600);
/// They would point git at another repository, as they do inside a hook.
const FOREIGN: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

pub(super) struct Mirrors {
    folder: PathBuf,
    /// Where a relative path starts.
    base: PathBuf,
    made: HashMap<String, Result<PathBuf, String>>,
    resolved: HashMap<(String, String), Result<Revision, String>>,
}

#[derive(Clone)]
pub(super) struct Revision {
    mirror: PathBuf,
    pub commit: String,
}

impl Mirrors {
    pub(super) fn new(folder: PathBuf, base: &Path) -> Self {
        Self { folder, base: base.into(), made: HashMap::new(), resolved: HashMap::new() }
    }

    pub(super) async fn resolve(&mut self, repo: &str, revision: &str) -> Result<Revision, String> {
        let (repo, revision) = (repo.trim(), revision.trim());
        let key = (repo.to_owned(), revision.to_owned());
        if let Some(known) = self.resolved.get(&key) {
            return known.clone();
        }
        let mirror = match self.made.get(repo) {
            Some(known) => known.clone(),
            None => self.copy(repo).await,
        };
        self.made.insert(repo.into(), mirror.clone());
        let (mirror, name) = (mirror?, format!("{revision}^{{commit}}"));
        let commit = git(&mirror, ["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).await;
        let advice = format!("If it is newer than this batch, remove {}", mirror.display());
        let found = commit
            .map(|commit| Revision { mirror, commit })
            .or(Err(format!("{repo} has no revision `{revision}`. {advice}")));
        self.resolved.entry(key).or_insert(found).clone()
    }

    async fn copy(&self, repo: &str) -> Result<PathBuf, String> {
        // Should a later release hash differently, that costs one more copy.
        let name = format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(repo));
        let (mirror, draft) = (self.folder.join(&name), self.folder.join(format!("{name}.{:08x}", fastrand::u32(..))));
        if mirror.is_dir() {
            return Ok(mirror);
        }
        let source = self.base.join(repo).canonicalize().unwrap_or_else(|_| repo.into());
        if source.is_relative() && repo.contains(':') {
            // Without what may be a password.
            notice(&format!("Cloning {}", text::printable(repo.rsplit('@').next().unwrap_or(repo))));
        }
        fs::create_dir_all(&self.folder).map_err(|error| format!("cannot make {}: {error}", self.folder.display()))?;
        let options = ["clone", "--quiet", "--mirror", "--template=", "--"].map(OsStr::new);
        let cloned = git(&self.folder, options.into_iter().chain([source.as_os_str(), draft.as_os_str()])).await;
        // If another shard was first, its copy is the one for all.
        let placed = cloned.and_then(|_| fs::rename(&draft, &mirror).map_err(|error| error.to_string()));
        let _ = fs::remove_dir_all(draft);
        match placed {
            Err(why) if !mirror.is_dir() => Err(format!("cannot clone the repository: {why}")),
            _ => Ok(mirror),
        }
    }
}

impl Revision {
    /// It has no branch, tag or remote, so that `git log --all` shows nothing later.
    pub(super) async fn check_out(&self, folder: PathBuf) -> Result<PathBuf, String> {
        let format = if self.commit.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        let work = async {
            fs::create_dir(&folder).map_err(|error| error.to_string())?;
            git(&folder, ["init", "--quiet", "--template=", format]).await?;
            let objects = self.mirror.join("objects").into_os_string();
            fs::write(folder.join(".git/objects/info/alternates"), objects.as_encoded_bytes())
                .map_err(|error| error.to_string())?;
            // Only a shallow repository has this file.
            let _ = fs::copy(self.mirror.join("shallow"), folder.join(".git/shallow"));
            git(&folder, ["-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--detach", &self.commit]).await
        };
        work.await.map_err(|why| format!("cannot check {} out in {}: {why}", self.commit, folder.display()))?;
        Ok(folder)
    }
}

async fn git(folder: &Path, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String, String> {
    let mut git = Command::new("git");
    FOREIGN.iter().for_each(|name| _ = git.env_remove(name));
    git.args(arguments).current_dir(folder).env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(DEADLINE, git.output()).await.or(Err("git took over an hour"))?;
    let output = output.map_err(|error| format!("cannot run git: {error}"))?;
    let said = |bytes| text::decode(bytes).trim().replace('\n', " ");
    if output.status.success() { Ok(said(&output.stdout)) } else { Err(said(&output.stderr)) }
}
