//! Finds the skills beneath a folder.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{files, front_matter};

const SKILL_FILE: &str = "SKILL.md";
const PROJECT_ROOTS: [&str; 3] = [".windlass/skills", ".agents/skills", ".codex/skills"];
const DEEPEST: usize = 6;
/// Under one root.
const MOST_ENTRIES: usize = 20_000;
const FRONT_MATTER_LIMIT: u64 = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// Of its SKILL.md, with no link on the way to its folder.
    pub path: PathBuf,
    /// The folder that was searched.
    pub root: PathBuf,
    /// Its author wants it used only when the user names it.
    pub is_unlisted: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Found {
    pub skills: Vec<Skill>,
    pub warnings: Vec<String>,
}

/// Says why a real path is off limits, if it is.
pub(crate) type Fence<'a> = &'a dyn Fn(&Path) -> Option<&'static str>;

/// The skills of a project's `folders`, which run from its root down. The nearest come first.
pub fn in_project(folders: &[&Path], is_hidden: &dyn Fn(&Path) -> bool) -> Found {
    let mut found = Found::default();
    for root in folders.iter().rev().flat_map(|folder| PROJECT_ROOTS.map(|name| folder.join(name))) {
        // Where the project is the user's home, some of these are the agent's own.
        if !is_hidden(&root) {
            found.search(&root, &|path| is_hidden(path).then_some("it leads to a file that the sandbox hides"));
        }
    }
    found
}

impl Found {
    /// Breadth first, so that a huge tree inside one skill hides no other.
    pub(crate) fn search(&mut self, root: &Path, fence: Fence) {
        let Some(root) = root.is_dir().then(|| self.follow(root, fence)).flatten() else { return };
        let (mut pending, mut seen, mut allowance) =
            (VecDeque::from([(root.clone(), 0)]), HashSet::new(), MOST_ENTRIES);
        while let Some((folder, depth)) = pending.pop_front() {
            if !seen.insert(folder.clone()) {
                continue;
            }
            if folder.join(SKILL_FILE).symlink_metadata().is_ok() {
                self.add(&folder, &root, fence);
            }
            if depth == DEEPEST || allowance == 0 {
                continue;
            }
            let entries = folder.read_dir().inspect_err(|error| self.skip(&folder, error));
            let mut entries: Vec<_> = entries.into_iter().flatten().flatten().take(allowance).collect();
            allowance -= entries.len();
            entries.sort_by_cached_key(|entry| entry.file_name());
            for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
                let inner = match entry.file_type() {
                    Ok(kind) if kind.is_dir() => Some(entry.path()).filter(|path| fence(path).is_none()),
                    Ok(kind) if kind.is_symlink() && leads_to_folder(&entry.path(), depth) => {
                        self.follow(&entry.path(), fence)
                    }
                    _ => None,
                };
                pending.extend(inner.map(|inner| (inner, depth + 1)));
            }
        }
        if allowance == 0 {
            let advice = "Move large folders out of it, or start their names with a dot";
            self.warnings.push(format!("Only {MOST_ENTRIES} entries of {} were searched. {advice}", root.display()));
        }
    }

    fn follow(&mut self, path: &Path, fence: Fence) -> Option<PathBuf> {
        let Ok(real) = path.canonicalize() else {
            self.skip(path, &"its link is broken, or leads to what the sandbox hides");
            return None;
        };
        fence(&real).inspect(|why| self.skip(path, why)).is_none().then_some(real)
    }

    fn add(&mut self, folder: &Path, root: &Path, fence: Fence) {
        let path = folder.join(SKILL_FILE);
        if path.to_str().and(root.to_str()).is_none_or(|_| path.as_os_str().as_encoded_bytes().contains(&b'\n')) {
            return self.skip(&path, &"its path is not one line of UTF-8. Rename its folder");
        }
        if (path.is_symlink() || fence(&path).is_some()) && self.follow(&path, fence).is_none() {
            return;
        }
        match head(&path).map_err(|error| error.to_string()).and_then(|text| front_matter::parse(&text)) {
            Ok((mut name, description)) => {
                if name.is_empty() {
                    name = folder.file_name().unwrap_or_default().to_string_lossy().into();
                }
                self.skills.push(Skill {
                    name,
                    description,
                    path,
                    root: root.into(),
                    is_unlisted: is_unlisted(folder),
                });
            }
            Err(why) => self.skip(&path, &why),
        }
    }

    fn skip(&mut self, path: &Path, why: &dyn std::fmt::Display) {
        self.warnings.push(format!("The skill at {} is skipped: {why}", path.display()));
    }
}

/// A broken link right under a root was meant to, and deserves a warning.
fn leads_to_folder(link: &Path, depth: usize) -> bool {
    link.metadata().map_or(depth == 0, |target| target.is_dir())
}

fn head(path: &Path) -> std::io::Result<String> {
    text::read(BufReader::new(File::open(files::regular(path)?)?).take(FRONT_MATTER_LIMIT), files::SIZE_LIMIT)
}

fn is_unlisted(folder: &Path) -> bool {
    #[derive(Deserialize)]
    struct Metadata {
        policy: Policy,
    }
    #[derive(Deserialize)]
    struct Policy {
        allow_implicit_invocation: bool,
    }
    let metadata = head(&folder.join("agents/openai.yaml")).ok().and_then(|text| files::parse_yaml(&text).ok());
    metadata.is_some_and(|it: Metadata| !it.policy.allow_implicit_invocation)
}
