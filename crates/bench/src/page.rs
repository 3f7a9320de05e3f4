//! The part of a Markdown page that holds the results.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::figure::Row;
use crate::{chart, table};

const BEGIN: &str = "<!-- scripts/bench rewrites from here -->";
const END: &str = "<!-- to here -->";
const CHART: &str = "images/performance.svg";

pub struct Page(PathBuf);

impl Page {
    /// Fails now, and not after minutes of measuring.
    pub fn open(path: &Path) -> Result<Self> {
        let page = Self(path.into());
        page.with("")?;
        Ok(page)
    }

    pub fn rewrite(&self, rows: &[Row], versions: &[String], rounds: u16) -> Result<()> {
        let results = format!(
            "![The ratios of the table below, as bars]({CHART})\n\n{}\n{}, on {}. Rounds: {rounds}.",
            table::markdown(rows),
            versions.join(" beside "),
            hardware().context("cannot read the hardware from /proc")?,
        );
        write(&self.0.with_file_name(CHART), &chart::svg(rows))?;
        write(&self.0, &self.with(&results)?)
    }

    fn with(&self, results: &str) -> Result<String> {
        let text = fs::read_to_string(&self.0).with_context(|| format!("cannot read {}", self.0.display()))?;
        let around = text.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
        let (before, after) =
            around.with_context(|| format!("{} needs the lines {BEGIN} and {END}", self.0.display()))?;
        Ok(format!("{before}{BEGIN}\n\n{results}\n\n{END}{after}"))
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}

fn hardware() -> Option<String> {
    let field = |file, name| {
        let text = fs::read_to_string(file).ok()?;
        Some(text.lines().find(|line| line.starts_with(name))?.split_once(':')?.1.trim().to_owned())
    };
    let cores = std::thread::available_parallelism().ok()?;
    let processor = field("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into());
    let kilobytes: f64 = field("/proc/meminfo", "MemTotal")?.trim_end_matches(" kB").parse().ok()?;
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").ok()?;
    let kernel: Vec<_> = kernel.split('.').take(2).collect();
    Some(format!(
        "{cores} cores ({processor}) with {:.0} GB, under Linux {}",
        kilobytes / 1024.0 / 1024.0,
        kernel.join(".")
    ))
}
