//! One source of settings, as TOML text: a file, or a single override.

use std::path::{Path, PathBuf};

use serde_json::Value;
use toml::de::DeTable;
use toml_edit::Key;

use crate::{Error, files};

/// Lowest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    CodexHome,
    Home,
    CodexProfile,
    Profile,
    Project,
    Override,
}

pub(crate) enum Origin {
    File(PathBuf),
    /// How an override is named in messages.
    Override(String),
}

pub(crate) struct Layer {
    pub rank: Rank,
    pub origin: Origin,
    pub text: String,
}

impl Layer {
    pub fn read(rank: Rank, path: PathBuf) -> Result<Option<Self>, Error> {
        Ok(files::read_if_present(&path)?.map(|text| Self { rank, origin: Origin::File(path), text }))
    }

    /// `-c KEY=VALUE`. A value that is no TOML is a string, so that a shell may eat the quotes.
    pub fn from_flag(flag: &str) -> Result<Self, Error> {
        let (key, value) = flag
            .split_once('=')
            .filter(|(key, _)| !key.trim().is_empty())
            .ok_or_else(|| Error::invalid("-c", "expected KEY=VALUE, as in `-c model=gpt-6.2-sol`."))?;
        let value = value.trim();
        Ok(Self::assignment("-c", key, value.parse().unwrap_or_else(|_| value.trim_matches(['"', '\'']).into())))
    }

    /// A null chooses nothing.
    pub fn from_choice(key: &str, value: &Value) -> Option<Self> {
        Some(Self::assignment("setting", key, to_toml(value)?))
    }

    fn assignment(label: &str, key: &str, value: toml_edit::Value) -> Self {
        let parts = Key::parse(key).unwrap_or_else(|_| key.split('.').map(|part| Key::new(part.trim())).collect());
        let key = parts.iter().map(Key::display_repr).collect::<Vec<_>>().join(".");
        let origin = Origin::Override(format!("{label} {key}"));
        Self { rank: Rank::Override, origin, text: format!("{key} = {value}") }
    }

    pub fn parse(&self) -> Result<DeTable<'_>, Error> {
        DeTable::parse(&self.text).map(toml::Spanned::into_inner).map_err(|error| {
            let advice = if self.text.contains('\0') { "Save the file as UTF-8." } else { "Correct the TOML there." };
            let place = self.place(error.span().map_or(0, |span| span.start));
            Error::invalid(place, format!("{}. {advice}", error.message()))
        })
    }

    pub fn file(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File(path) => Some(path),
            Origin::Override(_) => None,
        }
    }

    pub fn place(&self, offset: usize) -> String {
        match &self.origin {
            Origin::File(path) => {
                let line = 1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
                format!("{}:{line}", path.display())
            }
            Origin::Override(name) => name.clone(),
        }
    }
}

pub(crate) fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map(Into::into).or(number.as_f64().map(Into::into))?,
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().filter_map(to_toml).collect(),
        Value::Object(entries) => entries.iter().filter_map(|(key, value)| Some((key, to_toml(value)?))).collect(),
    })
}
