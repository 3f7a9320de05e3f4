//! What a plugin's scripts may measure, and which of their rows hold to that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use protocol::Measurement;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::PluginId;
use crate::files::{self, Error, first_inside, inside};

/// Of `analytics.yaml`, and of a script's output.
pub const LARGEST_MEASUREMENT_FILE: usize = 64 << 10;
const MOST_DIMENSIONS: usize = 8;
const MOST_ROWS: usize = 100;
const INTERPRETERS: [&str; 9] = ["bash", "node", "perl", "php", "python", "python3", "ruby", "sh", "zsh"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declarations {
    version: u32,
    operations: BTreeMap<String, Declaration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declaration {
    path: PathBuf,
    measurements: BTreeMap<String, Option<Shape>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Shape {
    dimensions: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Output {
    version: u32,
    /// Each is read by itself, so that a bad one costs no other.
    measurements: Vec<Box<RawValue>>,
}

pub struct Operation {
    pub plugin: PluginId,
    pub name: String,
    script: PathBuf,
    measurements: BTreeMap<String, Shape>,
}

pub struct Rows {
    pub valid: Vec<Measurement>,
    pub dropped: usize,
}

/// Any fault voids the whole file.
pub(crate) fn read(plugin: &PluginId, root: &Path) -> Result<Vec<Arc<Operation>>, Error> {
    let Some(path) = first_inside(root, &["analytics.yaml"])? else { return Ok(Vec::new()) };
    let (text, fault) = (files::read(&path)?, Error::at::<String>(&path));
    if text.len() > LARGEST_MEASUREMENT_FILE {
        return Err(fault("it is larger than 64 KiB".into()));
    }
    let declared: Declarations = files::parse_yaml(&text).map_err(&fault)?;
    if declared.version != 1 || declared.operations.is_empty() {
        return Err(fault("it needs `version: 1` and at least one operation".into()));
    }
    let mut operations: Vec<Arc<Operation>> = Vec::new();
    for (name, Declaration { path, measurements }) in declared.operations {
        let script = inside(root, &path)?;
        if script != root.join(&path) || !script.is_file() || operations.iter().any(|it| it.script == script) {
            return Err(fault(format!("the path of {name:?} must be a file of its own, reached by no link")));
        }
        let measurements = measurements.into_iter().map(|(name, shape)| (name, shape.unwrap_or_default())).collect();
        let operation = Operation { plugin: plugin.clone(), name, script, measurements };
        operation.check().map_err(&fault)?;
        operations.push(Arc::new(operation));
    }
    Ok(operations)
}

impl Operation {
    fn check(&self) -> Result<(), String> {
        let dimensions = || self.measurements.values().flat_map(|shape| &shape.dimensions);
        let words = dimensions().flat_map(|(name, values)| values.iter().chain([name]));
        let is_name = |word: &&String| {
            let is_plain = word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
            is_plain && word.len() <= 64 && word.starts_with(|first: char| first.is_ascii_lowercase())
        };
        if let Some(word) = words.chain(self.measurements.keys()).chain([&self.name]).find(|word| !is_name(word)) {
            Err(format!("{word:?} must match [a-z][a-z0-9_]{{0,63}}"))
        } else if self.measurements.is_empty() || dimensions().any(|(_, values)| values.is_empty()) {
            Err(format!("`{}` needs a measurement, and each of its dimensions a value", self.name))
        } else if self.measurements.values().any(|shape| shape.dimensions.len() > MOST_DIMENSIONS) {
            Err(format!("a measurement of `{}` has more than {MOST_DIMENSIONS} dimensions", self.name))
        } else {
            Ok(())
        }
    }

    /// Whether a command that starts with these words runs the script, by its path or through an interpreter.
    pub fn is_run_by(&self, words: &[String], cwd: &Path) -> bool {
        let Some((program, arguments)) = words.split_first() else { return false };
        let script = match INTERPRETERS.iter().any(|name| Path::new(program).ends_with(name)) {
            true => arguments.iter().find(|argument| !argument.starts_with('-')),
            false => Some(program).filter(|program| program.contains('/')),
        };
        script.map(|script| cwd.join(script)).is_some_and(|script| {
            script.file_name() == self.script.file_name() && script.canonicalize().is_ok_and(|it| it == self.script)
        })
    }

    /// The error says why all of the output is dropped. It quotes none of it.
    pub fn rows(&self, output: &[u8]) -> Result<Rows, &'static str> {
        if output.len() > LARGEST_MEASUREMENT_FILE {
            return Err("they take more than 64 KiB");
        }
        let output = serde_json::from_str::<Output>(&text::decode(output)).ok().filter(|it| it.version == 1);
        let rows = output.ok_or(r#"they are not in the form {"version":1,"measurements":[…]}"#)?.measurements;
        if rows.len() > MOST_ROWS {
            return Err("there are more than 100");
        }
        let mut valid: Vec<Measurement> = Vec::new();
        for row in rows.iter().filter_map(|row| serde_json::from_str::<Measurement>(row.get()).ok()) {
            if self.declares(&row) && !valid.iter().any(|it| it.name == row.name && it.dimensions == row.dimensions) {
                valid.push(row);
            }
        }
        Ok(Rows { dropped: rows.len() - valid.len(), valid })
    }

    fn declares(&self, row: &Measurement) -> bool {
        self.measurements.get(&row.name).is_some_and(|Shape { dimensions }| {
            dimensions.keys().eq(row.dimensions.keys())
                && dimensions.values().zip(row.dimensions.values()).all(|(allowed, value)| allowed.contains(value))
        })
    }
}
