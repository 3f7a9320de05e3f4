//! The file of tasks: one JSON object a line.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use protocol::{TurnStartParams, UserInput, Verify};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::Error;

const FILE_LIMIT: usize = 1 << 30;
const ID_LIMIT: usize = 200;
const PROBLEMS_SHOWN: usize = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Spec {
    pub id: String,
    pub prompt: String,
    #[serde(alias = "repository")]
    pub repo: String,
    #[serde(alias = "rev", default = "head")]
    pub revision: String,
    pub verify: Option<String>,
    #[serde(default)]
    pub protect: Vec<PathBuf>,
    schema: Option<Map<String, Value>>,
    #[serde(default)]
    pub limits: Limits,
    /// The user's own, and copied to the result.
    #[serde(default)]
    pub metadata: Value,
    #[serde(skip)]
    pub line: usize,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Limits {
    #[serde(default, deserialize_with = "time")]
    pub timeout: Option<Duration>,
    max_steps: Option<u64>,
    max_tokens: Option<u64>,
    max_cost: Option<f64>,
}

/// Every `count`-th task, beginning with the one at `index`.
#[derive(Clone, Copy)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.trim().parse().ok()?, count.trim().parse().ok()?)));
        let shard = numbers.filter(|(index, count)| index < count).map(|(index, count)| Self { index, count });
        shard.ok_or("give I/N with I from 0 to N - 1, such as 0/4")
    }
}

/// The shard's tasks, if no line of the whole file is bad.
pub(super) fn read(path: &Path, shard: Shard) -> Result<Vec<Spec>, Error> {
    let text = text::read_file(path, FILE_LIMIT);
    let text = text.map_err(|error| Error::Other(format!("cannot read the tasks in {}: {error}", path.display())))?;
    if text.trim_start().starts_with('[') || text.lines().next().is_some_and(|line| line.trim() == "{") {
        let advice = "Put each task on a line of its own, as `jq -c` does";
        return Err(Error::Other(format!("{} is not one JSON object a line. {advice}", path.display())));
    }
    let (mut specs, mut problems, mut lines_by_id) = (Vec::new(), Vec::new(), HashMap::new());
    for (line, json) in (1..).zip(text.lines()).filter(|(_, json)| !json.trim().is_empty()) {
        // Some file systems take `A` and `a` for the same folder.
        let unique = |spec: Spec| match *lines_by_id.entry(spec.id.to_lowercase()).or_insert(line) {
            first if first == line => Ok(Spec { line, ..spec }),
            first => Err(format!("the id `{}` is that of line {first}", spec.id)),
        };
        match Spec::parse(json).and_then(unique) {
            Ok(spec) => specs.push(spec),
            Err(problem) => problems.push((line, problem)),
        }
    }
    refuse(path, problems)?;
    if specs.is_empty() {
        return Err(Error::Other(format!("there is no task in {}", path.display())));
    }
    Ok(specs.into_iter().skip(shard.index).step_by(shard.count).collect())
}

/// Fails with each problem and its line, if there are any.
pub(super) fn refuse(path: &Path, problems: Vec<(usize, String)>) -> Result<(), Error> {
    let lines =
        problems.iter().take(PROBLEMS_SHOWN).map(|(line, problem)| format!("\n{}:{line}: {problem}", path.display()));
    match problems.len() {
        0 => Ok(()),
        count => Err(Error::Other(format!(
            "{}, so no task was started:{}",
            text::count(count, "bad line"),
            lines.collect::<String>()
        ))),
    }
}

impl Spec {
    fn parse(json: &str) -> Result<Self, String> {
        let mut source = serde_json::Deserializer::from_str(json);
        let parsed = serde_path_to_error::deserialize(&mut source).map_err(|error| error.to_string());
        let parsed = parsed.and_then(|spec: Self| source.end().map(|()| spec).map_err(|error| error.to_string()));
        let spec = parsed.map_err(|problem| problem.replace("at line 1 column", "at column"))?;
        let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
        let Limits { max_steps, max_tokens, max_cost, .. } = spec.limits;
        let problem = match &spec {
            Self { id, .. }
                if !(1..=ID_LIMIT).contains(&id.len()) || id.starts_with('.') || !id.chars().all(is_plain) =>
            {
                "`id` names a folder: use 1 to 200 letters, digits, `-`, `_` and `.`, with no `.` first"
            }
            Self { prompt, .. } if prompt.trim().is_empty() => "`prompt` is empty",
            Self { repo, .. } if repo.trim().is_empty() => "`repo` is empty",
            Self { verify: Some(command), .. } if command.trim().is_empty() => {
                "`verify` is empty, and would check nothing"
            }
            _ if max_steps == Some(0) || max_tokens == Some(0) || max_cost.is_some_and(|cost| cost <= 0.0) => {
                "a limit must be above zero"
            }
            _ => return Ok(spec),
        };
        Err(problem.into())
    }

    pub(super) fn turn(&self, usual: &TurnStartParams) -> TurnStartParams {
        let Limits { max_steps, max_tokens, max_cost, .. } = self.limits;
        let verify = |command| match usual.verify.clone() {
            Some(usual) => Verify { command, ..usual },
            None => Verify { command, retries: None, timeout_ms: None },
        };
        TurnStartParams {
            input: vec![UserInput::text(&self.prompt)],
            output_schema: self.schema.clone().map(Value::Object),
            verify: self.verify.clone().map(verify).or_else(|| usual.verify.clone()),
            limits: protocol::Limits {
                max_steps: max_steps.or(usual.limits.max_steps),
                max_tokens: max_tokens.or(usual.limits.max_tokens),
                max_cost: max_cost.or(usual.limits.max_cost),
                timeout_ms: None,
            },
            ..usual.clone()
        }
    }

    /// What makes it the task that it is. Limits may change between runs.
    pub(super) fn identity(&self) -> Value {
        let Self { prompt, repo, revision, verify, schema, protect, .. } = self;
        serde_json::json!({"prompt": prompt, "repo": repo, "revision": revision, "verify": verify, "protect": protect, "schema": schema})
    }
}

fn head() -> String {
    "HEAD".into()
}

fn time<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Duration>, D::Error> {
    let text = match Value::deserialize(source)? {
        Value::Null => return Ok(None),
        Value::String(text) => text,
        seconds => seconds.to_string(),
    };
    text::duration(&text).map(Some).map_err(serde::de::Error::custom)
}
