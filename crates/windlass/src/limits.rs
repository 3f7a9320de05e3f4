//! The flags that bound a run and check its result.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use protocol::Verify;
use text::duration;

#[derive(Args)]
#[command(next_help_heading = "Limits and checks")]
pub struct Limits {
    /// Exit 124 after this long, such as 90, 30s, 10m or 1h30m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Exit 124 rather than make more requests to the model than this
    #[arg(long, value_name = "N", value_parser = count)]
    max_steps: Option<u64>,
    /// Exit 124 rather than ask the model again once this many tokens are used
    #[arg(long, value_name = "N", value_parser = count)]
    max_tokens: Option<u64>,
    /// Exit 124 rather than ask the model again once this much is spent
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_cost: Option<f64>,
    /// When the model says that it is done, run this in the sandbox. Exit 0 only if it passes
    #[arg(long, value_name = "COMMAND", value_parser = command)]
    verify: Option<String>,
    /// How often a failure of --verify goes back to the model [default: 3]
    #[arg(long, value_name = "N", requires = "verify")]
    verify_retries: Option<u32>,
    /// How long each run of --verify may take [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = duration, requires = "verify")]
    verify_timeout: Option<Duration>,
    /// Keep the model from changing this file or folder
    #[arg(long, value_name = "PATH")]
    pub protect: Vec<PathBuf>,
}

impl Limits {
    /// All but the time, of which start-up uses some.
    pub fn of_turn(&self) -> protocol::Limits {
        let Self { max_steps, max_tokens, max_cost, .. } = *self;
        protocol::Limits { timeout_ms: None, max_steps, max_tokens, max_cost }
    }

    pub fn verify(&self) -> Option<Verify> {
        let timeout_ms = self.verify_timeout.and_then(|time| time.as_millis().try_into().ok());
        Some(Verify { command: self.verify.clone()?, retries: self.verify_retries, timeout_ms })
    }
}

fn count(text: &str) -> Result<u64, &'static str> {
    text.trim().parse().ok().filter(|count| *count > 0).ok_or("give a whole number above zero")
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim().trim_start_matches('$').parse::<f64>().ok();
    amount.filter(|it| it.is_finite() && *it > 0.0).ok_or("give dollars above zero, such as 0.50")
}

fn command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("an empty command would check nothing") } else { Ok(text.into()) }
}
