//! `windlass generate`: the files that go with the binary, made from its own flags and settings.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::cli::Cli;

#[derive(Subcommand)]
pub enum Generate {
    /// Completions for a shell
    Completions { shell: Shell },
    /// The manual page, windlass(1)
    Man,
    /// A JSON schema of config.toml
    ConfigSchema,
}

impl Generate {
    pub fn run(self) -> Result<ExitCode> {
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => clap_complete::generate(shell, &mut Cli::command(), "windlass", &mut text),
            Self::Man => manual(&mut text)?,
            Self::ConfigSchema => writeln!(text, "{:#}", config::schema())?,
        }
        io::stdout().write_all(&text).context("cannot write to stdout")?;
        Ok(ExitCode::SUCCESS)
    }
}

/// One page, with a section for each subcommand.
fn manual(text: &mut Vec<u8>) -> io::Result<()> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let page = Man::new(root.clone());
    page.render_title(text)?;
    page.render_name_section(text)?;
    page.render_synopsis_section(text)?;
    page.render_options_section(text)?;
    root.get_subcommands().try_for_each(|command| section(command, text))
}

fn section(command: &clap::Command, text: &mut Vec<u8>) -> io::Result<()> {
    let (page, mut body) = (Man::new(command.clone()), Vec::new());
    page.render_description_section(&mut body)?;
    page.render_synopsis_section(&mut body)?;
    page.render_options_section(&mut body)?;
    let name = command.get_bin_name().unwrap_or(command.get_name()).to_uppercase();
    write!(
        text,
        ".SH \"{name}\"\n{}",
        String::from_utf8_lossy(&body).replace(".SH DESCRIPTION\n", "").replace(".SH ", ".SS ")
    )?;
    command.get_subcommands().filter(|it| !it.is_hide_set()).try_for_each(|command| section(command, text))
}
