//! The files that go with a prompt. As with -o, their paths start where windlass was started, and not at -C.

use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use protocol::UserInput;
use serde_json::Value;

const SCHEMA_LIMIT: usize = 1 << 20;

#[derive(Args, Default, PartialEq)]
pub struct Attachments {
    /// Attach these images. Put the prompt first, or after `--`
    #[arg(short, long = "image", value_name = "FILE", num_args = 1..)]
    images: Vec<PathBuf>,
    /// Have the answer be JSON that fits this JSON Schema, or else fail
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,
}

impl Attachments {
    pub fn images(&self) -> Result<Vec<UserInput>> {
        // Commas part the names, unless they are in one.
        let paths = self.images.iter().flat_map(|given| match given.to_str().filter(|_| !given.exists()) {
            Some(names) => names.split(',').map(PathBuf::from).collect(),
            None => vec![given.clone()],
        });
        let attach = |path: PathBuf| {
            let advice = "-i takes every word after it, so put the prompt first or after `--`";
            ensure!(path.exists(), "cannot attach the image {}: there is no such file. {advice}.", path.display());
            Ok(UserInput::LocalImage { path: path::absolute(path)?, detail: None })
        };
        paths.map(attach).collect()
    }

    pub fn schema(&self) -> Result<Option<Value>> {
        let Some(path) = &self.output_schema else { return Ok(None) };
        let read = || {
            let json = text::read_file(path, SCHEMA_LIMIT)?;
            text::check_json(json.as_bytes()).map_err(anyhow::Error::msg)?;
            let schema: Value = serde_json::from_str(&json).context("it is not JSON")?;
            ensure!(schema.is_object(), "it is not a JSON object");
            Ok(Some(schema))
        };
        read().with_context(|| format!("cannot use the schema {}", path.display()))
    }
}
