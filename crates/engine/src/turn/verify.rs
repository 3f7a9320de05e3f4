//! Commands that are the user's and not the model's: `--verify`, and those that the user types.

use std::time::Duration;

use executor::{Grant, Spawn};
use process::{Call, View};
use protocol::{CommandRunParams, ErrorKind, VERIFY_ITEM, Verify};
use tokio::time::Instant;

use crate::Error;
use crate::error::Stop;
use crate::thread::Thread;

const DEFAULT_RETRIES: u32 = 3;
const DEFAULT_TIMEOUT_MS: u64 = 600_000;

pub(super) fn check(verify: &Verify) -> Result<(), Error> {
    let is_empty = verify.command.trim().is_empty();
    if is_empty { Err(Error::Refused("the command to verify with is empty".into())) } else { Ok(()) }
}

impl Thread {
    /// Whether the model's answer holds. If it does not, the model has been told why.
    pub(super) async fn verify(&mut self, failures: &mut u32) -> Result<bool, Stop> {
        let Some(Verify { command, retries, timeout_ms }) = self.turn.as_ref().and_then(|turn| turn.verify.clone())
        else {
            return Ok(true);
        };
        self.check_protected().await;
        self.check()?;
        let (has_passed, result) = self.run_to_end(VERIFY_ITEM, &command, Grant::Nothing, timeout_ms).await?;
        if has_passed {
            return Ok(true);
        }
        *failures += 1;
        let advice = "Fix the cause, and do not weaken the check. If you cannot, say so.";
        self.log.note(format!("The task is not done: the user's check `{command}` failed. {advice}\n{result}"));
        if *failures > retries.unwrap_or(DEFAULT_RETRIES) {
            let message = format!(
                "the model says that it is done, but `{command}` (--verify) has failed {}",
                text::count(*failures as usize, "time")
            );
            return Err(Stop::failed(ErrorKind::Other, message));
        }
        Ok(false)
    }

    pub(super) async fn run_users_command(&mut self, params: CommandRunParams) -> Result<(), Stop> {
        let grant = if params.unconfined && !self.has_full_access() { Grant::Everything } else { Grant::Nothing };
        let (_, result) = self.run_to_end("command", &params.command, grant, params.timeout_ms).await?;
        self.log.note(format!("The user ran `{}`.\n{result}", params.command));
        Ok(())
    }

    /// Whether it exited 0 in time, and its result for the model.
    async fn run_to_end(
        &mut self,
        kind: &str,
        script: &str,
        grant: Grant,
        timeout_ms: Option<u64>,
    ) -> Result<(bool, String), Stop> {
        self.prepare_to_act().await?;
        let (welcome, item_id) = (&self.workspace.welcome, self.log.memory().numbered_id(kind));
        let spawn = Spawn {
            script: script.into(),
            shell: welcome.shell.clone(),
            cwd: welcome.cwd.clone(),
            terminal: false,
            grant,
            is_measured: false,
        };
        self.start_command_item(&item_id, &spawn);
        let view = match self.launch(&item_id, spawn).await {
            Ok(id) => self.await_end(id, Duration::from_millis(timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS))).await,
            Err(why) => Err(why),
        };
        self.check()?;
        Ok(view.map_or_else(
            |why| (false, why),
            |(view, is_in_time)| (is_in_time && view.exit_code == Some(0), view.to_string()),
        ))
    }

    async fn await_end(&mut self, id: u64, timeout: Duration) -> Result<(View, bool), String> {
        let deadline = Instant::now().checked_add(timeout);
        let is_in_time = loop {
            if self.has_ended(id) || self.check().is_err() || deadline.is_some_and(|it| it <= Instant::now()) {
                break self.has_ended(id);
            }
            self.hear_before(deadline).await;
        };
        if !is_in_time {
            let why = if self.check().is_ok() {
                format!("Stopped: it ran for over {timeout:?}.")
            } else {
                "Interrupted.".into()
            };
            self.end_command(id, &why).await;
        }
        let call = Call { input: None, yield_ms: None, max_tokens: self.output_budget(None) };
        Ok((self.processes.attend(id, call).await.map_err(|error| error.to_string())?, is_in_time))
    }
}
