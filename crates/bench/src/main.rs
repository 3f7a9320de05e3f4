//! Measures windlass beside Codex on the same scripted work. `docs/performance.md` gives the method.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic is how a trial says that its work was not done")]
#![allow(clippy::print_stderr, clippy::print_stdout, reason = "the figures are the point")]

mod chart;
mod figure;
mod floor;
mod isolation;
mod page;
mod table;
mod terminal;
mod trial;
mod work;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand};

use crate::figure::{Readings, Row};
use crate::trial::Trial;
use crate::work::{WORK, Work};

/// Measures windlass beside Codex on the same scripted work. Exits with 1 if a goal is missed or a trial fails.
#[derive(Parser)]
#[command(name = "bench", bin_name = "scripts/bench")]
struct Arguments {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(Args)]
struct Options {
    /// A windlass that is already built
    #[arg(long, value_name = "PATH", default_value = "target/release/windlass")]
    binary: PathBuf,
    /// Codex's native binary, not the script that npm puts on PATH
    #[arg(long, value_name = "CODEX")]
    peer: Option<PathBuf>,
    /// Do this work alone
    #[arg(long, value_name = "WORK", num_args = 1.., value_parser = PossibleValuesParser::new(WORK.map(|it| it.name)))]
    only: Vec<String>,
    /// How often to do each at the usual size. Ten times the size is done once
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Rewrite the results in this page, and `images/performance.svg` beside it
    #[arg(long, value_name = "PAGE", requires = "peer")]
    write: Option<PathBuf>,
}

/// What the benchmark starts itself as.
#[derive(Subcommand)]
enum Part {
    #[command(hide = true)]
    Trial(Trial),
    #[command(hide = true)]
    McpServer { tools: usize, receipt: PathBuf },
}

fn main() -> Result<ExitCode> {
    let Arguments { options, part } = Arguments::parse();
    match part {
        None => return compare(&options),
        Some(Part::Trial(trial)) => isolation::run_inside(&trial)?,
        Some(Part::McpServer { tools, receipt }) => work::serve_tools(tools, &receipt),
    }
    Ok(ExitCode::SUCCESS)
}

fn compare(options: &Options) -> Result<ExitCode> {
    let find = |path: &Path| path.canonicalize().with_context(|| format!("cannot find {}", path.display()));
    let (binary, peer) = (find(&options.binary)?, options.peer.as_deref().map(find).transpose()?);
    let page = options.write.as_deref().map(page::Page::open).transpose()?;
    isolation::check()?;

    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    println!("{}", table::plain_heading());
    for work in WORK.into_iter().filter(|work| options.only.is_empty() || options.only.contains(&work.name.into())) {
        for row in measure(work, &binary, peer.as_deref(), options.rounds, &mut failures) {
            println!("{}", table::plain(&row));
            rows.push(row);
        }
    }
    if let Some(page) = page {
        anyhow::ensure!(failures.is_empty(), "the page is left as it was: {}", failures.join("; "));
        let versions = [Some(&binary), peer.as_ref()].into_iter().flatten().map(|it| isolation::version(it));
        page.rewrite(&rows, &versions.collect::<Result<Vec<_>>>()?, options.rounds)?;
    }
    failures.extend(rows.iter().filter(|row| row.meets_goal() == Some(false)).map(Row::name));
    match (failures.is_empty(), peer) {
        (true, Some(_)) => println!("every goal met"),
        (true, None) => println!("every goal that needs no peer met"),
        (false, _) => println!("short: {}", failures.join("; ")),
    }
    Ok(ExitCode::from(u8::from(!failures.is_empty())))
}

fn measure(
    work: &'static Work,
    binary: &Path,
    peer: Option<&Path>,
    rounds: u16,
    failures: &mut Vec<String>,
) -> Vec<Row> {
    let mut run = |binary: &Path, is_peer, scale| -> Option<Readings> {
        let readings = isolation::run(&Trial { work: work.name.into(), binary: binary.into(), scale, is_peer });
        readings.map_err(|error| failures.push(format!("{} failed ({error:#})", work.name))).ok()
    };
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..if work.repeats { rounds } else { 1 } {
        ours.extend(run(binary, false, 1));
        theirs.extend(peer.filter(|_| work.is_shared).and_then(|peer| run(peer, true, 1)));
    }
    let tenfold = work.scales.then(|| run(binary, false, 10)).flatten();
    work.figures.iter().map(|figure| Row::new(work.name, figure, &ours, &theirs, tenfold.as_slice())).collect()
}
