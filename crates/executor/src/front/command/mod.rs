//! One command, from the order to start it until no process of its tree is left.

mod stream;

use std::collections::{HashMap, VecDeque};
use std::future::pending;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, ensure};
use protocol::Network;
use proxy::{Listener, Reason};
use sandbox::{Job, Order, Program, Refusal, Rules, Tier};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, sleep_until};

use self::stream::{read, write};
use super::Front;
use super::evidence::{self, Scene};
use super::jobs::{Shepherd, Started, watch};
use super::measurements::Sheet;
use super::output::{Output, PACE};
use super::preparation::Prepared;
use super::startup::Workspace;
use crate::wire::Report;
use crate::{Admission, CommandEvent, Control, Grant, HostRequest, Spawn, StartError, WriteError};

/// The kernel refuses an argument of 128 KiB, so a longer script goes through a file.
const LONGEST_ARGUMENT: usize = 100 << 10;
const INPUT_LIMIT: usize = 4 << 20;
const READ_SIZE: usize = 64 << 10;
/// Pieces of output on their way to the link, at which a command whose output is all kept has to wait.
const MOST_IN_FLIGHT: usize = 128;
const EXAMINED_OUTPUT: u64 = 64 << 10;
const MOST_REFUSALS: usize = 16;
const JUDGING_DEADLINE: Duration = Duration::from_millis(500);
const ENDING_DEADLINE: Duration = Duration::from_secs(5);

struct Running<'a> {
    front: &'a Front,
    id: u64,
    spawn: &'a Spawn,
    rules: Rules,
    tier: Tier,
    shepherd: Shepherd,
    /// None after the end of the output.
    stream: Option<AsyncFd<OwnedFd>>,
    /// None once the command has exited, when what its background jobs print is dropped.
    output: Option<Output<'a>>,
    /// Cloned into each report of output until that has been written.
    in_flight: Rc<()>,
    input: VecDeque<u8>,
    writes: u64,
    watch: u64,
    listener: Option<Listener>,
    held: HashMap<u64, proxy::Refusal>,
    refusals: Vec<Refusal>,
    sheet: Option<Sheet>,
    ending_deadline: Option<Instant>,
    is_released: bool,
}

pub(super) async fn run(front: Rc<Front>, id: u64, spawn: Spawn, mut controls: UnboundedReceiver<Control>) {
    let prepared = tokio::select! {
        biased;
        prepared = front.prepared() => prepared,
        _ = controls.recv() => return front.report(Report::Command(id, CommandEvent::StartFailed(StartError::Cancelled))),
    };
    let workspace = &front.workspace;
    let rules = workspace.policy.rules_for_command(spawn.grant);
    workspace.guard.enter(workspace, &rules, spawn.grant);
    let last = match Running::start(&front, prepared, id, &spawn, rules).await {
        Ok(running) => running.tend(controls).await,
        Err(_) if !spawn.cwd.is_dir() => CommandEvent::StartFailed(StartError::NoSuchFolder(spawn.cwd.clone())),
        Err(error) => CommandEvent::StartFailed(StartError::CannotCreate(format!("{error:#}"))),
    };
    workspace.guard.check(workspace).await.into_iter().for_each(|report| front.report(report));
    workspace.guard.leave(spawn.grant);
    front.report(Report::Command(id, last));
}

impl<'a> Running<'a> {
    async fn start(front: &'a Front, prepared: &Prepared, id: u64, spawn: &'a Spawn, mut rules: Rules) -> Result<Self> {
        let workspace = &front.workspace;
        let (abilities, is_confined) = (workspace.jobs.abilities(), spawn.grant != Grant::Everything);
        let tier = if is_confined { abilities.tier } else { Tier::Unconfined };
        // Without Landlock, another command could reach into this one's mounts through /proc.
        let is_exposed = tier == Tier::Namespaces && abilities.landlock == 0 && spawn.grant != Grant::Nothing;
        ensure!(
            !is_exposed || workspace.guard.live_commands() == 1,
            "on this kernel, git can write only while no other command runs"
        );

        let mut argv = vec![spawn.shell.clone().into(), "-c".into(), spawn.script.clone().into()];
        if spawn.script.len() > LONGEST_ARGUMENT {
            let file = workspace.session.folder.join(format!("script-{id}"));
            std::fs::write(&file, &spawn.script)?;
            argv.splice(1.., [file.into()]);
        }
        let proxy =
            workspace.proxy.as_ref().filter(|_| is_confined).map(|it| (it, uuid::Uuid::new_v4().simple().to_string()));
        let proxy_token = proxy.as_ref().map(|(_, token)| token.clone());
        let mut environment = prepared.variables(spawn);
        let sheet = spawn.is_measured.then(|| Sheet::offer(&workspace.session, id, &mut rules, &mut environment));
        let sheet = sheet.transpose()?;
        let program = Program::Exec { argv, environment, terminal: spawn.terminal, proxy_token };
        let job = Job { program, cwd: spawn.cwd.clone(), rules };
        let Started { shepherd, output: stream, proxy: socket } = workspace.jobs.start(&job, is_confined).await?;
        let listener = proxy.zip(socket).map(|((proxy, token), socket)| proxy.listen(socket.into(), &token));

        let output = Output::new(&workspace.session.spools, id);
        let spool = output.path.clone();
        let mut running = Self {
            stream: Some(watch(stream, Interest::READABLE | Interest::WRITABLE)?),
            listener: listener.transpose()?,
            output: Some(output),
            rules: job.rules,
            in_flight: Rc::new(()),
            input: VecDeque::new(),
            held: HashMap::new(),
            refusals: Vec::new(),
            ending_deadline: None,
            is_released: false,
            writes: 0,
            watch: 0,
            front,
            id,
            spawn,
            tier,
            shepherd,
            sheet,
        };
        running.tell(CommandEvent::Started { tier, spool });
        running.watch_for_prompt();
        Ok(running)
    }

    /// Returns the last event.
    async fn tend(mut self, mut controls: UnboundedReceiver<Control>) -> CommandEvent {
        let mut is_attended = true;
        loop {
            let has_unsent = self.output.as_ref().is_some_and(Output::has_unsent);
            let is_held_back = self.front.keeps_all_output.get() && Rc::strong_count(&self.in_flight) > MOST_IN_FLIGHT;
            tokio::select! {
                biased;
                control = controls.recv(), if is_attended => {
                    is_attended = control.is_some();
                    self.obey(control.unwrap_or(Control::Terminate));
                }
                report = self.shepherd.next() => match report {
                    Some(report) => self.hear(report).await,
                    None => break,
                },
                refusal = or_never(self.listener.as_mut().map(Listener::next)) => self.hold(refusal),
                _ = or_never(self.ending_deadline.map(sleep_until)) => {
                    self.ending_deadline = None;
                    self.tell(CommandEvent::TerminateFailed("a process has survived SIGKILL for 5 s".into()));
                    if !is_attended {
                        break;
                    }
                }
                written = or_never(self.stream.as_ref().filter(|_| !self.input.is_empty()).map(|it| write(it, &self.input))) => {
                    self.note_written(written);
                }
                read = or_never(self.stream.as_ref().map(|it| it.async_io(Interest::READABLE, read))), if !is_held_back => {
                    let has_caught_up = read.as_ref().is_ok_and(|bytes| bytes.len() < READ_SIZE);
                    self.note_read(read);
                    self.send_output(false);
                    if has_caught_up {
                        self.let_flood_gather();
                    }
                }
                _ = sleep(PACE), if has_unsent || is_held_back => self.send_output(false),
            }
        }
        if self.output.is_none() || self.is_released {
            return CommandEvent::Gone;
        }
        self.drain();
        self.output.take().into_iter().for_each(Output::finish);
        CommandEvent::Lost("its supervisor was killed, and the command with it".into())
    }

    fn obey(&mut self, control: Control) {
        match control {
            Control::Write(_) if !self.spawn.terminal || self.stream.is_none() || self.output.is_none() => {
                self.tell(CommandEvent::WriteFailed(WriteError::StdinClosed));
            }
            Control::Write(bytes) if self.input.len() + bytes.len() > INPUT_LIMIT => {
                self.tell(CommandEvent::WriteFailed(WriteError::Failed("it has left 4 MiB of input unread".into())));
            }
            Control::Write(bytes) => {
                self.writes += 1;
                // Ctrl-C discards a terminal's unread input, and must not queue behind ours.
                if bytes == b"\x03" {
                    self.input.clear();
                }
                self.input.extend(bytes);
                self.watch_for_prompt();
            }
            Control::Interrupt => self.shepherd.order(&Order::Interrupt),
            Control::Terminate => {
                self.shepherd.end_tree();
                self.ending_deadline = Some(Instant::now() + ENDING_DEADLINE);
            }
            Control::Release => {
                self.is_released = true;
                self.shepherd.order(&Order::Release);
            }
            Control::Judge { ticket, admission } => {
                let Some(connection) = self.held.remove(&ticket) else { return };
                match (admission, &self.listener, &self.front.workspace.proxy) {
                    (Admission::ForCommand, Some(listener), _) => listener.grant(&connection.host),
                    (Admission::ForThread, _, Some(proxy)) => proxy.grant(&connection.host),
                    _ => return,
                }
                connection.allow();
            }
        }
    }

    async fn hear(&mut self, report: sandbox::Report) {
        match report {
            sandbox::Report::Waiting { watch, only_for_input } => {
                // Draining may find a query, whose answer is what the program waits for.
                self.drain();
                if watch == self.watch && self.output.is_some() {
                    self.tell(CommandEvent::Waiting { writes: self.writes, only_for_input });
                }
            }
            sandbox::Report::Refused(refusal)
                if !self.refusals.contains(&refusal) && self.refusals.len() < MOST_REFUSALS =>
            {
                // Programs try addresses just to learn their own, so that counts only if the command fails.
                if matches!(refusal, Refusal::Socket(_)) {
                    self.tell(CommandEvent::Denied(evidence::of_refusal(&refusal)));
                }
                self.refusals.push(refusal);
            }
            sandbox::Report::Exited(code) => self.settle(code).await,
            _ => {}
        }
    }

    async fn settle(&mut self, code: i32) {
        if let Some(Ok(bytes)) = self.sheet.take().map(Sheet::read) {
            self.tell(CommandEvent::Measured(bytes));
        }
        self.tell(CommandEvent::Exited(code));
        if matches!(self.spawn.grant, Grant::RoutineGit | Grant::Git { .. }) {
            // Nothing that a hook started may keep `.git` open.
            self.obey(Control::Terminate);
        }
        self.drain();
        let deadline = Instant::now() + JUDGING_DEADLINE;
        while let Some(listener) = &mut self.listener
            && let Some(refusal) = listener.next_queued(deadline).await
        {
            self.hold(refusal);
        }
        let workspace = &self.front.workspace;
        if let Some(output) = self.output.take() {
            if code != 0 && self.tier != Tier::Unconfined {
                self.explain_failure(code, &text::render(&String::from_utf8_lossy(&output.last(EXAMINED_OUTPUT))));
            }
            output.finish();
        }
        workspace.guard.check(workspace).await.into_iter().for_each(|report| self.front.report(report));
        self.tell(CommandEvent::Drained);
    }

    fn explain_failure(&self, code: i32, output: &str) {
        let Workspace { policy, proxy, .. } = &self.front.workspace;
        let network_remedy = if proxy.is_some() { evidence::ALLOW_HOST } else { evidence::ALLOW_NETWORK };
        let scene = Scene {
            rules: &self.rules,
            tier: self.tier,
            cwd: &self.spawn.cwd,
            workspace: &policy.roots[0],
            is_read_only: !policy.may_write_workspace(),
            network_remedy: (policy.permissions.network != Network::Full).then_some(network_remedy),
            code,
        };
        let attempt =
            self.refusals.iter().find(|refusal| matches!(refusal, Refusal::Address(_))).map(evidence::of_refusal);
        let mut printed = scene.examine(output);
        printed.retain(|it| attempt.is_none() || it.evidence != crate::Evidence::Likely);
        attempt.into_iter().chain(printed).for_each(|denial| self.tell(CommandEvent::Denied(denial)));
    }

    fn hold(&mut self, connection: proxy::Refusal) {
        let request = HostRequest {
            ticket: fastrand::u64(..),
            host: connection.host.clone(),
            is_tunnel: connection.is_tunnel,
            may_be_allowed: matches!(connection.reason, Reason::NotListed),
            denial: crate::Denial {
                evidence: crate::Evidence::Certain,
                message: connection.message(),
                remedy: connection.remedy(),
            },
            explanation: connection.explanation(),
        };
        self.held.insert(request.ticket, connection);
        self.tell(CommandEvent::HostWanted(request));
    }

    fn tell(&self, event: CommandEvent) {
        self.front.report(Report::Command(self.id, event));
    }
}

async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}
