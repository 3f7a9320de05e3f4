//! `exec_command` and `write_stdin`.

use executor::{Grant, Spawn};
use model::{Call, Tool};
use protocol::{ItemStatus, ServerRequest};
use serde::Deserialize;
use serde_json::json;

use super::arguments::{self, flag, number, word};
use super::{Outcome, tool};
use crate::approval::Gate;
use crate::thread::Thread;
use crate::workspace::commands::approval_request;

const DEFAULT_OUTPUT_TOKENS: usize = 10_000;
const MOST_OUTPUT_TOKENS: usize = 50_000;
/// Rules are matched on a script as these read it.
const SHELLS: [&str; 4] = ["bash", "sh", "dash", "zsh"];

#[derive(Deserialize)]
struct ExecArguments {
    #[serde(alias = "command")]
    cmd: String,
    #[serde(default, deserialize_with = "word")]
    workdir: Option<String>,
    #[serde(default, deserialize_with = "word")]
    shell: Option<String>,
    #[serde(default, deserialize_with = "flag")]
    tty: bool,
    #[serde(default, deserialize_with = "number")]
    yield_time_ms: Option<u64>,
    #[serde(default, deserialize_with = "number")]
    max_output_tokens: Option<u64>,
    #[serde(default, deserialize_with = "word")]
    sandbox_permissions: Option<String>,
    #[serde(default, deserialize_with = "word")]
    justification: Option<String>,
}

#[derive(Deserialize)]
struct WriteArguments {
    #[serde(deserialize_with = "number")]
    session_id: Option<u64>,
    chars: Option<String>,
    #[serde(default, deserialize_with = "number")]
    yield_time_ms: Option<u64>,
    #[serde(default, deserialize_with = "number")]
    max_output_tokens: Option<u64>,
}

pub(super) fn exec_command() -> Tool {
    let properties = json!({
        "cmd": {"type": "string", "description": "A shell script."},
        "workdir": {"type": "string"},
        "tty": {"type": "boolean", "description": "Run in a terminal, so that write_stdin can type. Default false."},
        "yield_time_ms": {"type": "integer", "description": "How long to wait for the exit. Default 10000, at most 300000."},
        "max_output_tokens": {"type": "integer", "description": "Default 10000."},
        "sandbox_permissions": {
            "type": "string",
            "enum": ["use_default", "require_escalated"],
            "description": "require_escalated asks the user to let it run outside the sandbox.",
        },
        "justification": {"type": "string", "description": "Why it needs that."},
    });
    let description =
        "Runs a command and returns its output, with its exit code or, if it is still running, a session ID.";
    tool("exec_command", description, properties, &["cmd"])
}

pub(super) fn write_stdin() -> Tool {
    let properties = json!({
        "session_id": {"type": "integer"},
        "chars": {"type": "string", "description": "What to type; \\u0003 is Ctrl-C. Leave it out to wait for the exit."},
        "yield_time_ms": {"type": "integer"},
        "max_output_tokens": {"type": "integer"},
    });
    let description = "Types into a running command, and returns its new output once it wants more input or exits.";
    tool("write_stdin", description, properties, &["session_id"])
}

impl Thread {
    pub(super) async fn exec_command(&mut self, call: &Call) -> Outcome {
        let arguments: ExecArguments = arguments::parse(call)?;
        let welcome = &self.workspace.welcome;
        // Only a name from our list, on the system's own path: any other program could pass for a shell.
        let shell = match arguments.shell.as_deref().map(|shell| shell.rsplit('/').next().unwrap_or(shell)) {
            Some(name) if welcome.shell.ends_with(name) => welcome.shell.clone(),
            Some(name) if SHELLS.contains(&name) => format!("/bin/{name}").into(),
            Some(name) => {
                return Err(format!(
                    "`{name}` is not one of {}. Leave `shell` out, and run it in `cmd`",
                    SHELLS.join(", ")
                ));
            }
            None => welcome.shell.clone(),
        };
        let cwd = patch::absolute(&welcome.cwd, arguments.workdir.as_deref().unwrap_or_default());
        let mut spawn = Spawn { script: arguments.cmd, shell, cwd, terminal: arguments.tty, ..Spawn::default() };
        let is_escalated = arguments.sandbox_permissions.as_deref() == Some("require_escalated");
        let escalation = is_escalated.then(|| arguments.justification.unwrap_or_default());

        let item_id = self.log.memory().item_id(&call.id);
        self.start_command_item(&item_id, &spawn);
        spawn.grant = self.permit(&item_id, &spawn, escalation.as_deref()).await.map_err(|(why, remedy)| {
            self.tell_refusal(&self.scope.clone(), &item_id, why.clone(), remedy.into());
            self.reject_command(&item_id, ItemStatus::Declined, &why);
            why
        })?;
        let id = self.launch(&item_id, spawn).await?;
        self.watch(id, None, arguments.yield_time_ms, arguments.max_output_tokens).await
    }

    pub(super) async fn write_stdin(&mut self, call: &Call) -> Outcome {
        let WriteArguments { session_id, chars, yield_time_ms, max_output_tokens } = arguments::parse(call)?;
        let id = session_id
            .filter(|id| self.may_attend(*id))
            .ok_or("`session_id` must be the number that exec_command gave")?;
        self.watch(id, Some(chars.unwrap_or_default()), yield_time_ms, max_output_tokens).await
    }

    /// In tokens.
    pub(crate) fn output_budget(&self, wanted: Option<u64>) -> usize {
        let configured = self.setup.config.tool_output_token_limit;
        let wanted = wanted.filter(|tokens| *tokens > 0).map(|tokens| tokens as usize);
        wanted.or(configured).unwrap_or(DEFAULT_OUTPUT_TOKENS).min(configured.unwrap_or(MOST_OUTPUT_TOKENS))
    }

    pub(super) fn output_bytes(&self) -> usize {
        self.output_budget(None).saturating_mul(process::BYTES_PER_TOKEN)
    }

    async fn watch(&mut self, id: u64, input: Option<String>, yield_ms: Option<u64>, tokens: Option<u64>) -> Outcome {
        let is_poll = input.as_ref().is_some_and(String::is_empty);
        let call = process::Call { input, yield_ms, max_tokens: self.output_budget(tokens) };
        let view = self.await_command(id, call).await;
        if let (Some(turn), Some(view)) = (&mut self.turn, view.as_ref().map_or_else(process::Error::view, Some)) {
            turn.call.has_waited = is_poll && view.is_running;
            turn.has_named_spool |= view.full_output().is_some();
        }
        view.map(|view| view.to_string()).map_err(|error| error.to_string())
    }

    /// What the command gets, or else why it is declined and what would allow it.
    async fn permit(
        &mut self,
        item_id: &str,
        spawn: &Spawn,
        escalation: Option<&str>,
    ) -> Result<Grant, (String, &'static str)> {
        let (grant, reason, advice, remedy, concern) = match self.gate(spawn, escalation) {
            Gate::Run(grant) => return Ok(grant),
            Gate::Refuse { why, remedy } => return Err((format!("The command was declined. {why}"), remedy)),
            Gate::Ask { grant, reason, advice, remedy, concern } => (grant, reason, advice, remedy, concern),
        };
        let key = (spawn.script.clone(), spawn.shell.clone(), spawn.cwd.clone(), grant);
        if self.grants.commands.contains(&key) {
            return Ok(grant);
        }
        let request = ServerRequest::CommandApproval(approval_request(&self.scope, item_id, spawn, reason.clone()));
        let approver = self.approver(concern);
        let declined =
            |why: &str| (format!("The command was declined, because {why}. {reason} {advice}").trim().into(), remedy);
        let ruling = self.attend(approver.ask(request, None)).await.map_err(|_| declined("the turn was stopped"))?;
        self.heed(&ruling).map_err(|why| declined(&why))?;
        if ruling.is_for_thread() {
            self.grants.commands.insert(key);
        }
        Ok(grant)
    }
}
