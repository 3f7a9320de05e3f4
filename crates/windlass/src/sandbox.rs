//! `windlass sandbox`: one command, run as the agent would run it.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;
use executor::{Admission, CommandEvent, Control, Evidence, Executor, Hello, Link, News, Patch, Patched, Spawn};
use protocol::Network;
use text::Secrets;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::cli::Workspace;

/// What a shell reports for a program that wrote to a closed pipe.
const BROKEN_PIPE: u8 = 141;

#[derive(Args)]
pub struct Sandbox {
    #[command(flatten)]
    pub workspace: Workspace,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn run(arguments: &Sandbox) -> Result<ExitCode> {
    crate::runtime::block_on(confine(arguments)).map(ExitCode::from)
}

async fn confine(Sandbox { workspace, command }: &Sandbox) -> Result<u8> {
    let cwd = workspace.cwd()?;
    let config = config::load(&workspace.sources()?, &cwd, &workspace.choices())?;
    let script = shlex::try_join(command.iter().map(String::as_str))?;
    let secrets = Secrets::default();
    config.secrets().iter().for_each(|secret| secrets.add(secret));
    let has_allowlist = matches!(config.permissions.network, Network::Allowlist { .. });
    let readable = skills::Catalog::read(&config.extensions).readable;
    let hello = Hello { thread_id: "sandbox".into(), readable, ..engine::hello(&config, &cwd) };

    let (sender, news) = unbounded_channel();
    let (executor, welcome) = Link::open(&hello)?.ready(secrets, sender).await?;
    config.warnings.iter().chain(&welcome.survey.warnings).for_each(|warning| say("warning", warning));
    executor.keep_all_output();
    let mut watch = Watch { executor, news, has_allowlist, denials: Vec::new(), is_spoiled: false };
    let code = watch.follow(Spawn { script, shell: welcome.shell, cwd: welcome.cwd, ..Spawn::default() }).await;

    watch.executor.clone().close().await;
    while let Ok(news) = watch.news.try_recv() {
        watch.hear(news).await;
    }
    watch.denials.iter().for_each(|denial| say("sandbox", denial));
    code.map(|code| if watch.is_spoiled { 1 } else { code })
}

struct Watch {
    executor: Executor,
    news: UnboundedReceiver<News>,
    has_allowlist: bool,
    /// Told after the output, so that they land in no line of it.
    denials: Vec<String>,
    /// The command counts as failed, whatever its exit code.
    is_spoiled: bool,
}

impl Watch {
    /// Returns the exit code.
    async fn follow(&mut self, spawn: Spawn) -> Result<u8> {
        let mut command = self.executor.spawn(1, spawn);
        let mut code = 1;
        loop {
            let event = tokio::select! {
                event = command.events.recv() => event.context("the executor has gone")?,
                Some(news) = self.news.recv() => {
                    self.hear(news).await;
                    continue;
                }
            };
            match event {
                // Blocking is what holds the command back while our reader is slow.
                CommandEvent::Output { bytes, .. } => match write_out(&bytes) {
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(BROKEN_PIPE),
                    written => written.context("cannot write the output")?,
                },
                CommandEvent::HostWanted(request) => {
                    (command.control)(Control::Judge { ticket: request.ticket, admission: Admission::Refuse });
                    self.note(request.explanation);
                    if self.has_allowlist {
                        self.is_spoiled = true;
                        (command.control)(Control::Terminate);
                    }
                }
                CommandEvent::Denied(denial) => {
                    let mood = if denial.evidence == Evidence::Likely { "If so, allow it" } else { "Allow it" };
                    self.note(format!("{} {mood} with {}.", denial.message, denial.remedy));
                }
                CommandEvent::Exited(exit) => code = u8::try_from(exit).unwrap_or(1),
                CommandEvent::Drained | CommandEvent::Gone => return Ok(code),
                CommandEvent::StartFailed(error) => bail!(error),
                CommandEvent::Lost(why) | CommandEvent::TerminateFailed(why) => bail!("the command was lost: {why}"),
                CommandEvent::Started { .. }
                | CommandEvent::Measured(_)
                | CommandEvent::Waiting { .. }
                | CommandEvent::WriteFailed(_) => {}
            }
        }
    }

    async fn hear(&mut self, news: News) {
        match news {
            News::Warning(warning) => say("warning", &warning),
            News::Tampered(message) => {
                self.is_spoiled = true;
                self.note(message);
            }
            News::Patch { cwd, text, ticket } => {
                ticket.answer(match self.executor.patch(Patch { text, cwd, ..Patch::default() }).await {
                    Ok(Patched::Applied(_)) => Ok("The patch was applied.".into()),
                    Ok(Patched::Refused(paths)) => Err(format!("the sandbox does not allow writing {paths:?}")),
                    Err(error) => Err(error.to_string()),
                });
            }
        }
    }

    fn note(&mut self, denial: String) {
        if !self.denials.contains(&denial) {
            self.denials.push(denial);
        }
    }
}

fn write_out(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}

fn say(label: &str, message: &str) {
    // With stderr closed, the exit code is all that can be said.
    let _ = writeln!(io::stderr(), "{label}: {}", text::printable(message));
}
