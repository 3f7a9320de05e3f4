//! A first look at the workspace: its repository, its instructions and its skills.

use std::path::Path;

use layout::Documents;
use protocol::Access;
use sandbox::Rules;

use super::entry::resolve;
use crate::Survey;

const DOCUMENT_LIMIT: usize = 4 << 20;

pub(super) fn survey(cwd: &Path, documents: &Documents, rules: &Rules) -> Survey {
    let folders = layout::folders(cwd, &documents.root_markers);
    let skills::Found { skills, warnings } = skills::in_project(&folders, &|path| rules.access(path) == Access::Deny);
    let mut survey = Survey { git_root: layout::git_root(cwd).map(Into::into), skills, warnings, ..Survey::default() };
    let mut budget = documents.max_bytes;
    for folder in folders.into_iter().filter(|_| documents.max_bytes > 0) {
        let names = layout::INSTRUCTION_FILES.into_iter().chain(documents.fallback_names.iter().map(String::as_str));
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

pub(super) fn read_skill(path: &Path, rules: &Rules) -> anyhow::Result<String> {
    anyhow::ensure!(rules.access(&resolve(path)) != Access::Deny, "the sandbox hides {}", path.display());
    Ok(skills::read(path)?)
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
