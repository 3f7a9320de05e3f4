//! A command as its client sees it: an item that starts, streams, may be refused things, and ends once.

use std::path::Path;
use std::sync::Arc;

use executor::{Grant, Spawn};
use process::{End, Event, Launch};
use protocol::{
    CommandAction, CommandApproval, CommandExecution, Delta, Detail, Empty, ItemStatus, Notification, ProcessInfo,
    ProcessesListResponse, ProcessesStopParams, SandboxMode, Scope,
};
use tokio::task::AbortHandle;

use crate::extensions::Measuring;
use crate::thread::Thread;
use crate::{Error, Reply, now_ms};

/// A command whose tree still has processes.
pub(crate) struct Tracked {
    pub item_id: Arc<str>,
    pub scope: Scope,
    pub spawn: Spawn,
    pub approvals: Vec<AbortHandle>,
    measuring: Option<Measuring>,
    has_ended: bool,
}

impl Thread {
    pub(crate) fn start_command_item(&mut self, item_id: &str, spawn: &Spawn) {
        let spawn = &Spawn { script: self.secrets.mask(spawn.script.clone()), ..spawn.clone() };
        let execution = CommandExecution {
            command: command_line(spawn),
            cwd: spawn.cwd.clone(),
            status: ItemStatus::InProgress,
            command_actions: vec![CommandAction::Unknown { command: spawn.script.clone() }],
            aggregated_output: None,
            exit_code: None,
            duration_ms: None,
            process_id: Some(self.processes.next_id().to_string()),
        };
        self.log.start_item(&self.scope, item_id, Detail::CommandExecution(execution));
    }

    /// Ends the item of a command that has not run.
    pub(crate) fn reject_command(&mut self, item_id: &str, status: ItemStatus, why: &str) {
        self.log.complete_item(item_id, |detail| {
            if let Detail::CommandExecution(it) = detail {
                (it.status, it.aggregated_output, it.process_id) = (status, Some(why.into()), None);
            }
        });
    }

    /// Starts the command of an open item, or else ends that item and says why.
    pub(crate) async fn launch(&mut self, item_id: &str, mut spawn: Spawn) -> Result<u64, String> {
        let (measuring, attachment) = self.begin_measuring(&spawn).unzip();
        spawn.is_measured = measuring.is_some();
        if spawn.grant == Grant::Everything {
            self.note_escalation();
        }
        if spawn.grant != Grant::Nothing {
            self.note_action();
        }
        // A command runs only once it is in the journal.
        let launched = match self.check().and(self.executor().await) {
            Ok(executor) => {
                let (script, terminal, hosts) = (spawn.script.clone(), spawn.terminal, self.hosts_for(spawn.grant));
                let launch = Launch { script, terminal, hosts, attachment };
                self.processes.start(launch, |id| executor.spawn(id, spawn.clone())).map_err(|error| error.to_string())
            }
            Err(stop) => {
                self.stop(stop);
                Err("the turn was stopped before it started".into())
            }
        };
        let id = launched.inspect_err(|why| self.reject_command(item_id, ItemStatus::Failed, why))?;
        let tracked = Tracked {
            item_id: item_id.into(),
            scope: self.scope.clone(),
            spawn,
            approvals: Vec::new(),
            measuring,
            has_ended: false,
        };
        self.commands.insert(id, tracked);
        Ok(id)
    }

    /// Waits for a command on the turn's behalf. If the turn stops, so does the command.
    pub(crate) async fn await_command(
        &mut self,
        id: u64,
        call: process::Call,
    ) -> Result<process::View, process::Error> {
        let max_tokens = call.max_tokens;
        if let (Some(stdin), Some(command)) = (&call.input, self.commands.get(&id)) {
            self.log.tell(Notification::TerminalInteraction {
                scope: command.scope.clone(),
                item_id: command.item_id.to_string(),
                process_id: id.to_string(),
                stdin: stdin.clone(),
            });
        }
        let attending = self.processes.attend(id, call);
        let view = match self.attend(attending).await {
            Ok(view) => view,
            Err(_) => {
                self.end_command(id, "Interrupted: the turn was stopped, and this command with it.").await;
                self.processes
                    .attend(id, process::Call { input: Some(String::new()), yield_ms: None, max_tokens })
                    .await
            }
        };
        self.catch_up();
        view
    }

    pub(crate) async fn end_command(&mut self, id: u64, why: &str) {
        self.processes.terminate(id, why);
        self.hear_until(|thread| thread.has_ended(id)).await;
    }

    pub(crate) fn has_ended(&self, id: u64) -> bool {
        self.commands.get(&id).is_none_or(|command| command.has_ended)
    }

    pub(crate) fn list_processes(&self) -> ProcessesListResponse {
        let describe = |(id, command): (&u64, &Tracked)| ProcessInfo {
            process_id: id.to_string(),
            item_id: command.item_id.to_string(),
            command: command.spawn.script.clone(),
            cwd: command.spawn.cwd.clone(),
            has_ended: command.has_ended,
        };
        ProcessesListResponse { data: self.commands.iter().map(describe).collect() }
    }

    pub(crate) fn stop_processes(&mut self, params: ProcessesStopParams, reply: Reply<Empty>) {
        let is_meant = |id: &u64| params.process_id.as_ref().is_none_or(|meant| *meant == id.to_string());
        let ids: Vec<_> = self.commands.keys().copied().filter(is_meant).collect();
        match &params.process_id {
            _ if params.leave_running && !self.has_full_access() => {
                let advice = "only with --sandbox danger-full-access, because a sandbox ends with the run";
                return reply(Err(Error::Refused(format!("processes can be left running {advice}"))));
            }
            Some(id) if ids.is_empty() => return reply(Err(Error::Refused(format!("no process {id} is running")))),
            _ if ids.is_empty() => return reply(Ok(Empty {})),
            _ if params.leave_running => ids.iter().for_each(|id| self.processes.release(*id)),
            Some(_) => ids.iter().for_each(|id| self.processes.terminate(*id, "Stopped: the user ended it.")),
            None => {
                ids.iter().for_each(|id| self.processes.terminate(*id, "Stopped: the work is over, and it still ran."))
            }
        }
        self.awaiting_processes.push((ids, reply));
    }

    pub(crate) fn pass_on_exits(&mut self) {
        self.catch_up();
        for exit in self.processes.take_unseen_exits(self.first_own_process(), self.output_budget(None)) {
            self.log.note(exit);
        }
    }

    pub(crate) fn has_full_access(&self) -> bool {
        self.setup.settings.sandbox_mode() == SandboxMode::DangerFullAccess
    }

    pub(crate) fn on_process(&mut self, id: u64, event: Event) {
        let Some(command) = self.commands.get_mut(&id) else { return };
        let (scope, item_id) = (command.scope.clone(), Arc::clone(&command.item_id));
        match event {
            Event::Output(delta) => self.log.tell(Notification::OutputDelta(Delta { scope, item_id, delta })),
            Event::HostWanted(request) => self.ask_for_host(id, request),
            Event::Refused(denial) => {
                if command.has_ended {
                    self.log.warn(format!("A background job of process {id} was refused: {}", denial.message));
                }
                self.tell_refusal(&scope, &item_id, denial.message, denial.remedy);
            }
            Event::Ended(End { exit_code, output, duration, is_success }) => {
                command.has_ended = true;
                command.approvals.drain(..).for_each(|approval| approval.abort());
                if let Some(measuring) = command.measuring.take().filter(|_| is_success) {
                    self.report_measured(measuring, scope, &item_id);
                }
                self.log.complete_item(&item_id, |detail| {
                    let Detail::CommandExecution(it) = detail else { return };
                    it.status = if is_success { ItemStatus::Completed } else { ItemStatus::Failed };
                    (it.exit_code, it.aggregated_output) = (exit_code, Some(output));
                    it.duration_ms = Some(duration.as_millis() as u64);
                });
            }
            Event::Gone => {
                self.commands.remove(&id);
                let have_gone = |(ids, _): &mut (Vec<u64>, _)| !ids.iter().any(|id| self.commands.contains_key(id));
                self.awaiting_processes.extract_if(.., have_gone).for_each(|(_, reply)| reply(Ok(Empty {})));
            }
        }
    }
}

pub(crate) fn approval_request(scope: &Scope, item_id: &str, spawn: &Spawn, reason: String) -> CommandApproval {
    CommandApproval {
        scope: scope.clone(),
        item_id: item_id.into(),
        started_at_ms: now_ms(),
        command: command_line(spawn),
        cwd: spawn.cwd.clone(),
        reason,
        command_actions: vec![CommandAction::Unknown { command: spawn.script.clone() }],
        network_approval_context: None,
    }
}

fn command_line(Spawn { shell, script, .. }: &Spawn) -> String {
    let words = [&*Path::to_string_lossy(shell), "-c", script];
    shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
}
