//! Reading what a stranger wrote, from where it is allowed to be.

use std::fmt::Display;
use std::io;
use std::path::{Component, Path, PathBuf};

use serde::de::DeserializeOwned;

/// Of a skill or a manifest.
pub(crate) const SIZE_LIMIT: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("{} leads out of {}. Keep it inside that folder", path.display(), root.display())]
    Outside { path: PathBuf, root: PathBuf },
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub(crate) fn at<P: Display>(path: &Path) -> impl Fn(P) -> Self {
        move |problem| Self::File { path: path.to_owned(), problem: problem.to_string() }
    }
}

/// The real path of something that exists in `root`, which is itself a real path.
pub(crate) fn inside(root: &Path, written: impl AsRef<Path>) -> Result<PathBuf, Error> {
    let path = root.join(&written);
    let climbs = || written.as_ref().components().any(|part| matches!(part, Component::ParentDir | Component::RootDir));
    match path.canonicalize() {
        Ok(real) if real.starts_with(root) => Ok(real),
        Err(error) if !climbs() => Err(Error::at(&path)(error)),
        _ => Err(Error::Outside { path, root: root.into() }),
    }
}

/// The first of these that is in `root`.
pub(crate) fn first_inside(root: &Path, names: &[&str]) -> Result<Option<PathBuf>, Error> {
    names.iter().find(|name| root.join(name).symlink_metadata().is_ok()).map(|name| inside(root, name)).transpose()
}

/// Opening a pipe would wait for ever.
pub(crate) fn regular(path: &Path) -> io::Result<&Path> {
    if path.metadata()?.is_file() { Ok(path) } else { Err(io::Error::other("it is not a regular file")) }
}

pub fn read(path: &Path) -> Result<String, Error> {
    regular(path).and_then(|path| text::read_file(path, SIZE_LIMIT)).map_err(Error::at(path))
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_str(&read(path)?).map_err(|error| Error::at(path)(format!("{error}. Correct the JSON there")))
}

pub(crate) fn parse_yaml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_saphyr::from_str(text).map_err(|error| error.without_snippet().to_string())
}

pub(crate) fn one_line(text: &str, most_characters: usize) -> String {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").chars().take(most_characters).collect()
}

/// A name that becomes a folder's.
pub(crate) fn check_name(kind: &str, name: &str) -> Result<(), Error> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte));
    if is_plain && (1..=128).contains(&name.len()) && !name.starts_with('.') {
        return Ok(());
    }
    Err(Error::Refused(format!("{name:?} cannot be a {kind}. Use ASCII letters, digits, `-`, `_` and inner dots")))
}
