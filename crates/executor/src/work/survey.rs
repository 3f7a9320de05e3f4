//! A first look at the workspace: its repository and its instructions.

use std::path::{Path, PathBuf};

use protocol::Access;
use sandbox::Rules;

use super::entry::resolve;
use crate::{Documents, Survey};

const NAMES: [&str; 5] = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "Agents.md", "agents.md"];
const DOCUMENT_LIMIT: usize = 4 << 20;

pub(super) fn survey(cwd: &Path, documents: &Documents, rules: &Rules) -> Survey {
    let root =
        cwd.ancestors().find(|folder| documents.root_markers.iter().any(|marker| is_marker(&folder.join(marker))));
    let mut folders: Vec<_> = cwd.ancestors().take_while(|folder| folder.starts_with(root.unwrap_or(cwd))).collect();
    folders.reverse();

    let mut survey = Survey { git_root: git_root(cwd), ..Survey::default() };
    let mut budget = documents.max_bytes;
    for folder in folders.into_iter().filter(|_| documents.max_bytes > 0) {
        let names = NAMES.into_iter().chain(documents.fallback_names.iter().map(String::as_str));
        for path in names.map(|name| folder.join(name)).filter(|path| path.symlink_metadata().is_ok()) {
            match read(&path, rules) {
                Err(why) => survey.warnings.push(format!("{} is left out: {why}", path.display())),
                Ok(text) if text.is_empty() => {}
                Ok(mut text) => {
                    if text.len() > budget {
                        let (path, limit) = (path.display(), documents.max_bytes);
                        survey.warnings.push(format!("{path} is cut short. Raise project_doc_max_bytes from {limit}"));
                        text.truncate(text.floor_char_boundary(budget));
                    }
                    budget -= text.len();
                    survey.instructions.push((path, text));
                    break;
                }
            }
        }
    }
    survey
}

pub(crate) fn git_root(cwd: &Path) -> Option<PathBuf> {
    cwd.ancestors().find(|folder| is_marker(&folder.join(".git"))).map(Path::to_owned)
}

/// An empty folder does not count, for it may be one of our placeholders.
fn is_marker(path: &Path) -> bool {
    path.is_file() || path.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

fn read(path: &Path, rules: &Rules) -> Result<String, String> {
    if rules.access(&resolve(path)) == Access::Deny {
        return Err("it leads to a file that the sandbox hides".into());
    }
    if !path.is_file() {
        return Err("it is not a regular file".into());
    }
    let text = text::read_file(path, DOCUMENT_LIMIT).map_err(|error| error.to_string())?;
    Ok(text.replace("\r\n", "\n").trim().to_owned())
}
