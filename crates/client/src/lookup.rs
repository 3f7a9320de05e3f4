//! From what a user calls a thread to its id.

use std::path::PathBuf;

use protocol::{Folders, SortKey, ThreadListParams, ThreadListResponse};

use crate::Error;

pub enum Which {
    /// An id or a name. Of threads that share a name, it is the one last used.
    Called(String),
    /// The one last used, of those that began in this folder or else of all.
    Last(Option<PathBuf>),
    /// The same, of those that began in one of these folders and may have changed files.
    LastToAct(Vec<PathBuf>),
}

impl Which {
    /// The id, if there is no need to ask for it.
    pub fn id(&self) -> Option<String> {
        if let Self::Called(word) = self { thread_id(word).ok() } else { None }
    }

    pub fn query(&self) -> ThreadListParams {
        let first = ThreadListParams { limit: Some(1), ..every_thread() };
        match self {
            Self::Called(name) => ThreadListParams { name: Some(name.trim().into()), ..first },
            Self::Last(folder) => {
                ThreadListParams { cwd: folder.clone().map(Folders::One), include_empty: false, ..first }
            }
            Self::LastToAct(folders) => {
                ThreadListParams { cwd: Some(Folders::Any(folders.clone())), has_acted: true, ..first }
            }
        }
    }

    pub fn pick(&self, page: ThreadListResponse) -> Result<String, Error> {
        // It may be the one that is meant, so an older one must not take its place.
        if let Some(why) = page.unreadable.into_iter().next() {
            return Err(Error::NotFound(why));
        }
        page.data.into_iter().next().map(|thread| thread.id).ok_or_else(|| {
            Error::NotFound(match self {
                Self::Called(name) => {
                    format!("thread not found: {name}. `windlass threads list` shows those that exist")
                }
                Self::Last(Some(folder)) => {
                    format!("no thread began in {}. `windlass threads list` shows those that exist", folder.display())
                }
                Self::LastToAct(_) => {
                    "no thread has changed files here. `windlass threads list` shows those that exist".into()
                }
                Self::Last(None) => "there is no thread yet".into(),
            })
        })
    }
}

/// A UUID in any of its spellings, as the server spells it.
pub fn thread_id(word: &str) -> Result<String, uuid::Error> {
    Ok(uuid::Uuid::try_parse(word.trim())?.to_string())
}

/// The one last used comes first.
pub fn every_thread() -> ThreadListParams {
    ThreadListParams {
        limit: Some(usize::MAX),
        sort_key: Some(SortKey::UpdatedAt),
        source_kinds: Some(["exec", "cli", "appServer"].map(String::from).into()),
        include_empty: true,
        ..ThreadListParams::default()
    }
}
