//! Merges layers, and remembers where each setting came from.
//!
//! Spans count bytes as if the layers' texts stood end to end. So the span of any merged value tells its file, its
//! line, the folder that its relative paths start in, and which of two values outranks the other.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::layer::{Layer, Rank};
use crate::settings::Settings;
use crate::{Error, audit};

/// They decide where keys are sent and who is trusted, which no repository may.
const NOT_FOR_PROJECTS: [&str; 8] = [
    "chatgpt_base_url",
    "executor",
    "inherit_codex",
    "model_provider",
    "model_providers",
    "openai_base_url",
    "oss_provider",
    "projects",
];

/// Lists that grow from layer to layer, so that a flag adds to a file. An empty list starts afresh.
const ADDITIVE: [&str; 3] = ["allow_hosts", "allow_unix_sockets", "pass_env"];

pub(crate) struct Stack<'a> {
    layers: Vec<Layer>,
    user_home: &'a Path,
    cwd: &'a Path,
    pub settings: Settings,
    pub unknown: Vec<audit::Unknown>,
    pub warnings: Vec<String>,
    /// The top-level keys that overrides set.
    pub overridden: Vec<String>,
}

impl<'a> Stack<'a> {
    pub fn new(user_home: &'a Path, cwd: &'a Path) -> Self {
        let (layers, settings, unknown, warnings, overridden) = Default::default();
        Self { layers, user_home, cwd, settings, unknown, warnings, overridden }
    }

    /// Puts each layer at its rank, and reads the settings anew.
    pub fn add(&mut self, layers: Vec<Layer>) -> Result<(), Error> {
        if layers.is_empty() {
            return Ok(());
        }
        self.layers.extend(layers);
        self.layers.sort_by_key(|layer| layer.rank);
        self.warnings.clear();
        self.overridden.clear();

        let (mut merged, mut start) = (DeTable::new(), 0);
        for layer in &self.layers {
            let mut table = layer.parse()?;
            if layer.rank == Rank::Project {
                self.warnings.extend(NOT_FOR_PROJECTS.iter().filter_map(|name| {
                    let place = layer.place(table.remove_entry(*name)?.0.span().start);
                    Some(format!("{place}: `{name}` is ignored in a project. Set it in your own config.toml."))
                }));
            } else if matches!(layer.rank, Rank::CodexProfile | Rank::Profile | Rank::Override) {
                self.overridden.extend(table.keys().map(|key| key.get_ref().to_string()));
            }
            merge(&mut merged, shift_table(table, start));
            start += layer.text.len() + 1;
        }
        self.unknown = audit::unknown_keys(&merged);
        self.settings = Settings::deserialize(Deserializer::from(Spanned::new(0..0, merged)))
            .map_err(|error| self.error(error.span().unwrap_or_default(), explain(&error)))?;
        Ok(())
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The layer that holds `span`, and the offset within it.
    fn locate(&self, span: Range<usize>) -> Option<(&Layer, usize)> {
        let mut offset = span.start;
        for layer in &self.layers {
            match offset.checked_sub(layer.text.len() + 1) {
                Some(rest) => offset = rest,
                None => return Some((layer, offset)),
            }
        }
        None
    }

    pub fn is_in_a_higher_layer(&self, span: Range<usize>, than: Range<usize>) -> bool {
        self.locate(span.clone()).is_some_and(|(_, offset)| span.start - offset > than.start)
    }

    pub fn place(&self, span: Range<usize>) -> String {
        self.locate(span).map_or_else(|| "the configuration".into(), |(layer, offset)| layer.place(offset))
    }

    pub fn error(&self, span: Range<usize>, problem: impl Into<String>) -> Error {
        Error::invalid(self.place(span), problem)
    }

    /// An absolute path: `~` is the user's home, and a relative path starts beside the file that names it.
    pub fn path(&self, written: &Spanned<String>) -> Result<PathBuf, Error> {
        let path = Path::new(self.path_text(written)?);
        let folder = self.locate(written.span()).and_then(|(layer, _)| layer.file()?.parent()).unwrap_or(self.cwd);
        Ok(self.absolute(path, folder))
    }

    /// Refuses a path that cannot be the one that was meant: were it denied, the real one would stay open.
    pub fn path_text<'w>(&self, written: &'w Spanned<String>) -> Result<&'w str, Error> {
        let text = written.get_ref().trim();
        let first = text.split('/').next().unwrap_or_default();
        let problem = if text.is_empty() {
            "a path is empty. Fill it in or remove it."
        } else if text.contains(char::REPLACEMENT_CHARACTER) {
            "a path has bytes that are not UTF-8. Save the file as UTF-8."
        } else if first.starts_with(['$', '~']) && first != "~" {
            "variables and `~user` are not expanded in a path. Write it out, or start it with `~/`."
        } else {
            return Ok(text);
        };
        Err(self.error(written.span(), problem))
    }

    pub fn is_remote(&self) -> bool {
        !self.settings.executor.trim().is_empty()
    }

    /// A path of the workspace's machine. Another machine resolves it itself, from the working directory.
    pub fn workspace_path(&self, written: &Spanned<String>) -> Result<PathBuf, Error> {
        if self.is_remote() { self.path_text(written).map(PathBuf::from) } else { self.path(written) }
    }

    /// The same as [`Self::workspace_path`], for a path from the command line.
    pub fn typed_path(&self, path: &Path) -> PathBuf {
        if self.is_remote() { path.to_owned() } else { self.absolute(path, self.cwd) }
    }

    /// A path on this machine, wherever the workspace is.
    pub fn local_path(&self, path: &Path) -> PathBuf {
        self.absolute(path, if self.is_remote() { Path::new(".") } else { self.cwd })
    }

    fn absolute(&self, path: &Path, start: &Path) -> PathBuf {
        path.strip_prefix("~")
            .map_or_else(|_| start.join(path), |rest| self.user_home.join(rest))
            .components()
            .collect()
    }

    pub fn paths(&self, written: &[Spanned<String>]) -> Result<Vec<PathBuf>, Error> {
        written.iter().map(|path| self.workspace_path(path)).collect()
    }
}

fn merge<'i>(lower: &mut DeTable<'i>, higher: DeTable<'i>) {
    for (key, mut value) in higher {
        let is_additive = ADDITIVE.contains(&key.get_ref().as_ref());
        match (lower.get_mut(&key).map(Spanned::get_mut), value.get_mut()) {
            (Some(DeValue::Table(old)), DeValue::Table(new)) => merge(old, std::mem::take(new)),
            (Some(DeValue::Array(old)), DeValue::Array(new)) if is_additive && !new.is_empty() => {
                new.iter().for_each(|item| old.push(item.clone()));
            }
            _ => {
                // Inserting alone would keep the old key, and with it the old span.
                lower.remove(&key);
                lower.insert(key, value);
            }
        }
    }
}

fn shift_table(table: DeTable<'_>, by: usize) -> DeTable<'_> {
    table.into_iter().map(|(key, value)| (shift(key, by, |key| key), shift_value(value, by))).collect()
}

fn shift_value(value: Spanned<DeValue<'_>>, by: usize) -> Spanned<DeValue<'_>> {
    shift(value, by, |value| match value {
        DeValue::Table(table) => DeValue::Table(shift_table(table, by)),
        DeValue::Array(items) => DeValue::Array(items.into_iter().map(|item| shift_value(item, by)).collect()),
        scalar => scalar,
    })
}

fn shift<T>(spanned: Spanned<T>, by: usize, inside: impl FnOnce(T) -> T) -> Spanned<T> {
    let span = spanned.span();
    Spanned::new(span.start + by..span.end + by, inside(spanned.into_inner()))
}

/// Says what a key takes, and leaves out the value that serde quotes: it may be a secret in the wrong place.
fn explain(error: &toml::de::Error) -> String {
    let (shown, message) = (error.to_string(), error.message());
    let key = shown.strip_prefix(message).and_then(|rest| rest.trim().strip_prefix("in ")).unwrap_or("this setting");
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return format!("{key} has a value of the wrong kind: {message}.");
    };
    let expected = match expected {
        "u32" | "u64" | "usize" => "a whole number, zero or more",
        "a nonzero u64" => "a whole number above zero",
        "f64" => "a number",
        "a boolean" => "true or false, without quotes",
        "a sequence" => "a list in square brackets",
        "a map" => "a table",
        other => other,
    };
    match found.strip_prefix("unknown variant ") {
        Some(_) => format!("{key} must be {expected}, in lower case and without spaces."),
        None => format!("{key} must be {expected}."),
    }
}
