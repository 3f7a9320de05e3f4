//! What can go wrong, in words that never quote a line: it might hold a key.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `place` is `file:line`, or the flag that gave the setting.
    #[error("{place}: {problem}")]
    Invalid { place: String, problem: String },
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{0}")]
    Missing(String),
}

impl Error {
    pub(crate) fn invalid(place: impl ToString, problem: impl Into<String>) -> Self {
        Self::Invalid { place: place.to_string(), problem: problem.into() }
    }

    pub(crate) fn file(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { action, path: path.to_owned(), cause }
    }
}

/// The known name that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.trim().to_lowercase().chars().take(64).collect();
    let scored = known.into_iter().map(|known| (strsim::jaro(&name, known), known));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
}
