//! A JSON Schema that the answer must fit.

use boon::{CompileError, Compiler, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;

use crate::Error;

const LOCATION: &str = "schema:///output";
/// A document with none of these lets every answer pass, and so is something else: a sample, or a wrapper.
const KEYWORDS: &str = "type properties required items enum const $ref anyOf oneOf allOf not if";
/// References in a row that lead no further into the answer.
const LONGEST_CHAIN: usize = 32;
const MOST_STEPS: usize = 1_000_000;

pub(crate) struct Schema {
    pub document: Value,
    compiled: Schemas,
    root: SchemaIndex,
}

impl Schema {
    pub(crate) fn new(document: Value) -> Result<Self, Error> {
        let unusable = |why: String| Error::Refused(format!("the output schema cannot be used: {why}"));
        let says_something =
            |fields: &serde_json::Map<_, _>| fields.is_empty() || KEYWORDS.split(' ').any(|it| fields.contains_key(it));
        if !document.as_object().is_some_and(says_something) {
            return Err(unusable("it must be an object with a keyword of JSON Schema, such as `type`".into()));
        }
        if walk(&document, &document, &mut 0).is_none() {
            return Err(unusable("its references run in a circle, over 32 in a row, or multiply too often".into()));
        }
        let (mut compiler, mut compiled) = (Compiler::new(), Schemas::new());
        // With no scheme to load by, a `$ref` can reach neither a file nor the network.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let explain = |error| match error {
            CompileError::LoadUrlError { url, .. } | CompileError::UnsupportedUrlScheme { url } => {
                unusable(format!("it refers to {url}, and no other document is read. Move that into `$defs`"))
            }
            CompileError::ValidationError { src, .. } => unusable(causes(&src)),
            error => unusable(format!("{error:#}").replace(LOCATION, "")),
        };
        compiler.add_resource(LOCATION, document.clone()).map_err(explain)?;
        let root = compiler.compile(LOCATION, &mut compiled).map_err(explain)?;
        Ok(Self { document, compiled, root })
    }

    pub(crate) fn check(&self, json: &str) -> Result<(), String> {
        text::check_json(json.as_bytes())?;
        let answer = serde_json::from_str(json).map_err(|error| format!("it is not JSON: {error}"))?;
        self.compiled.validate(&answer, self.root).map_err(|error| causes(&error))
    }
}

/// None if checking one value against some part of the schema could exhaust the stack, or take for ever.
fn walk(document: &Value, part: &Value, steps: &mut usize) -> Option<()> {
    follow(document, part, 0, steps)?;
    let fields = part.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(part.as_array().into_iter().flatten()).try_for_each(|inner| walk(document, inner, steps))
}

fn follow(document: &Value, part: &Value, chain: usize, steps: &mut usize) -> Option<()> {
    *steps += usize::from(chain > 0);
    (chain <= LONGEST_CHAIN && *steps <= MOST_STEPS).then_some(())?;
    let lists = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| part.get(key)?.as_array()).flatten();
    let singles = ["not", "if", "then", "else"].into_iter().filter_map(|key| part.get(key));
    lists.chain(singles).try_for_each(|inner| follow(document, inner, chain, steps))?;
    let target = part["$ref"].as_str().and_then(|it| document.pointer(it.strip_prefix('#')?));
    target.map_or(Some(()), |target| follow(document, target, chain + 1, steps))
}

/// The first line of a report only names the schema.
fn causes(error: &ValidationError) -> String {
    let report = error.to_string();
    report.split_once('\n').map_or(report.as_str(), |(_, causes)| causes).trim_start_matches("- ").to_owned()
}
