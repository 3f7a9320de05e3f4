//! `windlass doctor`: what a run would find here, with a fix for each problem. It asks no model anything.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use config::Config;
use executor::{Hello, Link, Tier, Welcome};
use protocol::{Network, Permissions, ThreadStartParams};
use rules::Rules;
use rustix::fs::{Access, access};
use text::Secrets;
use tokio::sync::mpsc::unbounded_channel;

use crate::agent::Agent;

pub async fn run(agent: &Agent) -> Result<ExitCode> {
    let (workspace, sources, cwd) = (&agent.workspace, agent.sources()?, agent.workspace.cwd()?);
    let mut report = Report::default();
    report.home(&sources.home);
    // The sandbox is worth knowing about even when the configuration is broken.
    let hello = match config::load(&sources, &cwd, &workspace.choices()) {
        Ok(config) => {
            report.configuration(&config);
            report.rules(&config);
            match agent.thread(&sources).await {
                Ok(thread) => report.provider(&config, &thread),
                Err(error) => report.problem("provider", error),
            }
            engine::hello(&config, &cwd)
        }
        Err(error) => {
            report.problem("config", error);
            Hello { cwd, ..Hello::default() }
        }
    };
    match greet(&hello).await {
        Ok(welcome) => report.sandbox(&welcome, &hello.permissions),
        Err(error) => report.problem("sandbox", error),
    }
    report.print()
}

async fn greet(hello: &Hello) -> Result<Welcome> {
    let (news, _) = unbounded_channel();
    let (executor, welcome) = Link::open(hello)?.ready(Secrets::default(), news).await?;
    executor.close().await;
    Ok(welcome)
}

#[derive(Default)]
struct Report {
    text: String,
    has_problem: bool,
}

impl Report {
    fn home(&mut self, home: &Path) {
        let nearest = home.ancestors().find(|path| path.exists()).unwrap_or(home);
        // With `.` added, a file in the way is an error too.
        match access(nearest.join("."), Access::WRITE_OK) {
            Ok(()) => self.fine("home", home.display()),
            Err(error) => {
                let fix = "Set WINDLASS_HOME to a folder that you can write.";
                self.problem("home", format!("threads cannot be saved in {}: {error}. {fix}", home.display()));
            }
        }
    }

    fn configuration(&mut self, config: &Config) {
        self.files("config", &config.files);
        config.warnings.iter().for_each(|warning| self.warning("config", warning));
        let trust = match config.trust {
            Some(true) => "the project is trusted",
            Some(false) => "the project is marked untrusted",
            None => "the project is not trusted yet",
        };
        self.fine("trust", trust);
        config.home_instructions.iter().for_each(|(path, _)| self.fine("AGENTS.md", path.display()));
    }

    fn rules(&mut self, config: &Config) {
        match Rules::load(&config.rule_files) {
            Ok(_) => self.files("rules", config.rule_files.iter().map(|(path, _)| path)),
            Err(error) => self.problem("rules", format!("{error}. Correct the file, or pass --ignore-rules.")),
        }
    }

    fn provider(&mut self, config: &Config, thread: &ThreadStartParams) {
        let (provider, model) = match config.choose(thread.model_provider.as_deref(), thread.model.as_deref()) {
            Ok(choice) => choice,
            Err(error) => return self.problem("provider", error),
        };
        let key = match (config.key_variable(&provider.id), &provider.key) {
            (Some(variable), _) => format!("from {variable}"),
            (None, Some(_)) => "from experimental_bearer_token".into(),
            (None, None) if provider.headers.is_empty() => "none is sent".into(),
            (None, None) => "none is sent, unless in a configured header".into(),
        };
        let name = format!("{} ({} wire)", provider.id, format!("{:?}", provider.wire).to_lowercase());
        match model::Client::new(provider) {
            Ok(client) => self.fine("provider", format!("{name} at {}", client.address())),
            Err(error) => self.problem("provider", error),
        }
        self.fine("model", model.name);
        self.fine("key", key);
    }

    fn sandbox(&mut self, Welcome { abilities, writable, survey, .. }: &Welcome, permissions: &Permissions) {
        survey.instructions.iter().for_each(|(path, _)| self.fine("AGENTS.md", path.display()));
        match &survey.git_root {
            Some(root) => self.fine("git", root.display()),
            None => {
                self.warning("git", "this is no repository. Run `git init`, or pass --skip-git-repo-check to exec.")
            }
        }
        survey.warnings.iter().for_each(|warning| self.warning("workspace", warning));
        let landlock = match abilities.landlock {
            0 => "no Landlock".into(),
            version => format!("Landlock ABI {version}"),
        };
        match abilities.tier {
            Tier::Namespaces => self.fine("sandbox", format!("tier A: namespaces, seccomp, {landlock}")),
            Tier::Landlock => self.warning("sandbox", format!("tier B: seccomp, {landlock}. {}.", Tier::REMEDY)),
            Tier::Unconfined => return self.warning("sandbox", "off. `--sandbox workspace-write` turns it on."),
        }
        self.files("writable", writable);
        let network = match &permissions.network {
            Network::Allowlist { allow, deny } if !allow.is_empty() => {
                let exceptions: String = deny.iter().map(|host| format!(", not {host}")).collect();
                format!("only {}{exceptions}", allow.join(", "))
            }
            Network::Offline | Network::Allowlist { .. } => "off".into(),
            Network::Full => "open".into(),
        };
        self.fine("network", network);
    }

    fn files<'a>(&mut self, topic: &str, paths: impl IntoIterator<Item = &'a PathBuf>) {
        let paths: Vec<_> = paths.into_iter().map(|path| path.to_string_lossy()).collect();
        self.fine(topic, if paths.is_empty() { "none".into() } else { paths.join(", ") });
    }

    fn fine(&mut self, topic: &str, finding: impl Display) {
        self.line("ok", topic, finding);
    }

    fn warning(&mut self, topic: &str, finding: impl Display) {
        self.line("warning", topic, finding);
    }

    fn problem(&mut self, topic: &str, finding: impl Display) {
        self.has_problem = true;
        self.line("problem", topic, finding);
    }

    fn line(&mut self, grade: &str, topic: &str, finding: impl Display) {
        // Indented, so that no name or message can pass for a finding of its own.
        let finding = text::printable(&finding.to_string()).replace('\n', &format!("\n{:20}", ""));
        let _ = writeln!(self.text, "{grade:9}{topic:11}{finding}");
    }

    fn print(self) -> Result<ExitCode> {
        io::stdout().write_all(self.text.as_bytes())?;
        Ok(if self.has_problem { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
