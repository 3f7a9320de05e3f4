//! The last steps, in the process that becomes the command. If any fails, nothing runs.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context as _, Result, bail};
use serde::{Deserialize, Serialize};

use crate::confine::{landlock, privileges, seccomp};
use crate::init::Context;
use crate::stdio::Streams;
use crate::{Channel, Job, Program, Tier, sys};

/// Sent to the shepherd. The channel closes when the program has started.
#[derive(Serialize, Deserialize)]
pub(crate) enum Progress {
    /// Comes with the listener for the command's connections.
    Brokered,
    Failed(String),
}

pub(crate) fn run(job: &Job, streams: &Streams, proxy_port: Option<u16>, context: &Context, shepherd: &Channel) -> i32 {
    let started = confine(job, streams, context, shepherd).and_then(|()| match &job.program {
        Program::Exec { argv, environment, proxy_token, .. } => {
            let [program, arguments @ ..] = &argv[..] else { bail!("the command line is missing") };
            let proxy = proxy_port.zip(proxy_token.as_ref());
            let proxy = proxy.map(|(port, token)| (context.hooks.proxy_variables)(port, token)).unwrap_or_default();
            let mut command = Command::new(program);
            command.args(arguments).env_clear().envs(environment.iter().cloned()).envs(proxy);
            sys::reset_signals();
            Err(command.exec()).with_context(|| format!("cannot run {}", program.display()))
        }
        Program::Call(input) => {
            // Signals stay blocked, so that a change to several files is not cut off half-way.
            shepherd.hang_up();
            let result = (context.hooks.work)(input, &job.rules);
            let mut output = io::stdout();
            output.write_all(&result).and_then(|()| output.flush())?;
            // The reader need not wait for this process to be torn down.
            [streams.inner.as_fd(), output.as_fd(), io::stderr().as_fd()].into_iter().for_each(sys::close_inherited);
            Ok(())
        }
    });
    let Err(error) = started else { return 0 };
    let _ = shepherd.send(&Progress::Failed(format!("{error:#}").chars().take(8000).collect()), &[]);
    1
}

fn confine(job: &Job, streams: &Streams, context: &Context, shepherd: &Channel) -> Result<()> {
    streams.adopt().context("cannot connect its standard streams")?;
    if context.abilities.tier != Tier::Unconfined {
        privileges::drop().context("cannot drop privileges")?;
        landlock::restrict(&job.rules, context).context("cannot enter Landlock")?;
        if let Some(listener) = seccomp::install(context).context("cannot install the system call filter")? {
            shepherd.send(&Progress::Brokered, &[listener.as_fd()])?;
        }
    }
    // By path and only now: the inherited one lies in a mount that has been covered since.
    std::env::set_current_dir(&job.cwd).with_context(|| format!("cannot enter the folder {}", job.cwd.display()))
}
