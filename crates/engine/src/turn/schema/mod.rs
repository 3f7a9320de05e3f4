//! A JSON Schema that the answer must fit.

mod cost;

use boon::{CompileError, Compiler, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;

use crate::Error;

const LOCATION: &str = "schema:///output";
/// A document with none of these lets every answer pass, and so is something else: a sample, or a wrapper.
const KEYWORDS: &str = "type properties required items enum const $ref anyOf oneOf allOf not if";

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
        if !cost::is_bounded(&document) {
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
        if !cost::can_check(&self.document, &answer) {
            return Err("it is nested too deeply to be checked against this schema's alternatives".into());
        }
        self.compiled.validate(&answer, self.root).map_err(|error| causes(&error))
    }
}

/// The first line of a report only names the schema.
fn causes(error: &ValidationError) -> String {
    let report = error.to_string();
    report.split_once('\n').map_or(report.as_str(), |(_, causes)| causes).trim_start_matches("- ").to_owned()
}
