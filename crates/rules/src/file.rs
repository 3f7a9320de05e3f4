//! Loads rule files.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::judge::{Decision, Fit, Rule, Rules};
use crate::starlark::{self, Call, Value};
use crate::word::Word;

const LARGEST_FILE: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{path}: {cause}")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{path}:{line}: {message}")]
    Invalid { path: PathBuf, line: usize, message: String },
}

impl Rules {
    /// Each file comes with whether it is in the user's home.
    pub fn load(files: &[(PathBuf, bool)]) -> Result<Rules, Error> {
        let mut rules = Rules::default();
        for (path, is_from_home) in files {
            let source = text::read_file(path, LARGEST_FILE);
            let source = source.map_err(|cause| Error::Unreadable { path: path.clone(), cause })?;
            rules.add(path, &source, *is_from_home)?;
        }
        Ok(rules)
    }

    fn add(&mut self, path: &Path, source: &str, is_from_home: bool) -> Result<(), Error> {
        let invalid = |(at, message): (usize, String)| Error::Invalid {
            path: path.to_owned(),
            line: source[..at].split('\n').count(),
            message,
        };
        for call in starlark::parse(source).map_err(invalid)? {
            let at = call.at;
            self.0.extend(rule(call, is_from_home).map_err(|message| invalid((at, message)))?);
        }
        Ok(())
    }
}

fn rule(call: Call, is_from_home: bool) -> Result<Option<Rule>, String> {
    match call.name {
        "prefix_rule" => prefix_rule(call, is_from_home).map(Some),
        // It narrows the paths that a rule's program stands for. Here an allowing rule stands for no other path.
        "host_executable" => Ok(None),
        "network_rule" => {
            let mut arguments = bind(call, &["host", "protocol", "decision", "justification"])?;
            match arguments.remove("decision") {
                Some(Value::Text(decision)) if decision == "allow" => Ok(None),
                _ => Err("a `network_rule` that restricts cannot be enforced: deny the host in config.toml".into()),
            }
        }
        name => Err(format!("`{name}` is not supported: use `prefix_rule`")),
    }
}

fn prefix_rule(call: Call, is_from_home: bool) -> Result<Rule, String> {
    let mut arguments = bind(call, &["pattern", "decision", "justification", "match", "not_match"])?;
    let decision = match arguments.remove("decision").map(string).transpose()?.as_deref() {
        None | Some("allow") => Decision::Allow,
        Some("prompt") => Decision::Prompt,
        Some("forbidden") => Decision::Forbidden,
        Some(other) => return Err(format!("the decision must be allow, prompt or forbidden, not {other:?}")),
    };
    let justification = arguments.remove("justification").map(string).transpose()?;
    let mut lists = |name, split: fn(String) -> Option<Vec<String>>| match arguments.remove(name) {
        None => Ok(Vec::new()),
        Some(Value::List(items)) => items.into_iter().map(|item| strings(item, split)).collect(),
        Some(Value::Text(_)) => Err(format!("`{name}` must be a list")),
    };
    let pattern = lists("pattern", |word| Some(vec![word]))?;
    if pattern.is_empty() || pattern.iter().any(Vec::is_empty) {
        return Err("`pattern` must not be empty, nor hold an empty list".into());
    }
    if decision != Decision::Allow {
        check_words(&pattern)?;
    }
    let rule = Rule { pattern, decision, justification, is_from_home };
    for (name, should_match) in [("match", true), ("not_match", false)] {
        for example in lists(name, |line| shlex::split(&line))? {
            let words: Vec<_> = example.iter().cloned().map(Word::Exact).collect();
            // Each is given the benefit of the doubt, so that no file fails for our wider reading of restrictions.
            let holds = if should_match { rule.fit(&words) == Fit::Yes } else { !rule.fits_exactly(&words) };
            if !holds {
                return Err(format!("the pattern contradicts the `{name}` example `{}`", example.join(" ")));
            }
        }
    }
    Ok(rule)
}

/// A restriction with one of these slips would never match, and so would restrict nothing.
fn check_words(pattern: &[Vec<String>]) -> Result<(), String> {
    let is_line = |program: &&String| !program.starts_with('/') && program.contains(char::is_whitespace);
    let mut words = pattern.iter().flatten();
    if words.clone().any(|word| word.contains(char::REPLACEMENT_CHARACTER)) {
        return Err("`pattern` has bytes that are not UTF-8: save the file as UTF-8".into());
    }
    if let Some(word) = words.clone().find(|word| word.starts_with(['–', '—'])) {
        return Err(format!("{word:?} starts with a typographic dash: write `-` or `--`"));
    }
    match pattern.iter().take(1).flatten().find(is_line).or_else(|| words.find(|word| word.trim() != *word)) {
        Some(word) => Err(format!("{word:?} would never match: give each word a string of its own, without spaces")),
        None => Ok(()),
    }
}

/// Gives each argument the name of its parameter.
fn bind<'a>(call: Call<'a>, parameters: &[&'a str]) -> Result<HashMap<&'a str, Value>, String> {
    let mut bound = HashMap::new();
    for (at, (keyword, value)) in call.arguments.into_iter().enumerate() {
        let name = keyword.or(parameters.get(at).copied()).ok_or("there are too many arguments")?;
        if !parameters.contains(&name) {
            return Err(format!("`{}` has no `{name}`, only {}", call.name, parameters.join(", ")));
        }
        if bound.insert(name, value).is_some() {
            return Err(format!("`{name}` is given twice"));
        }
    }
    Ok(bound)
}

fn string(value: Value) -> Result<String, String> {
    match value {
        Value::Text(text) => Ok(text),
        Value::List(_) => Err("expected a string, not a list".into()),
    }
}

/// A list of strings, or one string that `split` turns into a list.
fn strings(value: Value, split: fn(String) -> Option<Vec<String>>) -> Result<Vec<String>, String> {
    match value {
        Value::Text(text) => split(text).ok_or_else(|| "an example has a quote that is not closed".into()),
        Value::List(items) => items.into_iter().map(string).collect(),
    }
}
