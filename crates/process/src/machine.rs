//! The life of one command, with no I/O and no clock. Its end is what consuming the machine returns.

use std::time::Duration;

use executor::{Admission, CommandEvent, Control, Denial, HostRequest, StartError, WriteError};

use crate::refusals::Refusals;
use crate::remnant::Remnant;
use crate::{Failure, Hosts};

const INTERRUPT: &str = "\x03";

#[derive(Clone, Debug)]
pub(crate) enum Input {
    Heard(CommandEvent),
    Judge(u64, Admission),
    Terminate(String),
    Release,
    /// What was [`Awaited`] has not come in time.
    Overdue,
}

#[derive(Clone, Debug)]
pub(crate) enum Effect {
    Order(Control),
    Ask(HostRequest),
    Report(Denial),
}

/// What the executor owes us. A command goes through these in order, so its deadline moves at most three times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Awaited {
    Start,
    /// There are signs that it has exited.
    Exit,
    /// It was told to end, or was released.
    Stop,
    Drain,
}

impl Awaited {
    pub(crate) fn patience(self) -> Duration {
        Duration::from_secs(match self {
            Self::Start => 60,
            Self::Exit => 2,
            // The executor itself gives up after 5 s, and can say why.
            Self::Stop => 6,
            Self::Drain => 5,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    NeverStarted(StartError),
    Exited { code: i32, is_drained: bool },
    Terminated { code: i32, reason: String },
    Released,
    Failed(Failure),
}

impl Outcome {
    /// The code with which the command itself exited, unless a failure overrides it.
    pub(crate) fn real_code(&self) -> Option<i32> {
        match self {
            Self::Exited { code, .. } | Self::Terminated { code, .. } => Some(*code),
            Self::NeverStarted(_) | Self::Released | Self::Failed(_) => None,
        }
    }

    pub(crate) fn exit_code(&self) -> Option<i32> {
        if matches!(self, Self::Failed(_)) { Some(-1) } else { self.real_code() }
    }

    pub(crate) fn is_success(&self) -> bool {
        matches!(self, Self::Exited { code: 0, .. } | Self::Released)
    }

    /// What the exit code does not say.
    pub(crate) fn note(&self) -> Option<String> {
        Some(match self {
            Self::Exited { is_drained: true, .. } => return None,
            Self::Exited { .. } => "The end of the command's output did not arrive in time, and may be missing.".into(),
            Self::NeverStarted(error) => format!("The command did not start: {error}."),
            Self::Terminated { reason, .. } => reason.clone(),
            Self::Released => "The command was left running.".into(),
            Self::Failed(failure) => failure.to_string(),
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Machine {
    terminal: bool,
    refusals: Refusals,
    is_started: bool,
    /// Orders that wait for the start, because any order before it cancels the command.
    early: Vec<Control>,
    writes: u64,
    /// The last write only asked to watch for a prompt.
    is_just_watching: bool,
    prompt: Option<Prompt>,
    write_error: Option<WriteError>,
    stop: Option<Stop>,
    /// Set if the owner ended a command that had not exited.
    reason: Option<String>,
    exit: Option<i32>,
    is_drained: bool,
    /// The first failure.
    cause: Option<Outcome>,
    has_given_up: bool,
    is_gone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Terminate,
    Release,
}

impl Stop {
    pub(crate) fn order(self) -> Control {
        match self {
            Self::Terminate => Control::Terminate,
            Self::Release => Control::Release,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Prompt {
    pub(crate) only_for_input: bool,
}

impl Machine {
    pub(crate) fn new(terminal: bool, hosts: Hosts) -> Self {
        Self {
            terminal,
            refusals: Refusals::new(hosts),
            is_started: false,
            early: Vec::new(),
            writes: 0,
            is_just_watching: false,
            prompt: None,
            write_error: None,
            stop: None,
            reason: None,
            exit: None,
            is_drained: false,
            cause: None,
            has_given_up: false,
            is_gone: false,
        }
    }

    /// None while the command simply runs.
    pub(crate) fn awaited(&self) -> Option<Awaited> {
        match () {
            () if self.exit.is_some() => Some(Awaited::Drain),
            () if self.stop.is_some() => Some(Awaited::Stop),
            () if self.is_drained || self.write_error.is_some() => Some(Awaited::Exit),
            () => (!self.is_started).then_some(Awaited::Start),
        }
    }

    /// Set while the program has read all that we wrote, and waits for more.
    pub(crate) fn prompt(&self) -> Option<Prompt> {
        self.prompt
    }

    pub(crate) fn is_over(&self) -> bool {
        self.is_gone || self.has_given_up || (self.exit.is_some() && self.is_drained)
    }

    /// Returns false if the command cannot take this input. One that is ending ignores all input.
    pub(crate) fn write(&mut self, input: String, effects: &mut Vec<Effect>) -> bool {
        match input.as_str() {
            _ if self.awaited().is_some_and(|awaited| awaited != Awaited::Start) => {}
            _ if self.terminal => {
                (self.writes, self.prompt, self.is_just_watching) = (self.writes + 1, None, input.is_empty());
                self.order(Control::Write(input.into_bytes()), effects);
            }
            "" => {}
            INTERRUPT => self.order(Control::Interrupt, effects),
            _ => return false,
        }
        true
    }

    pub(crate) fn step(&mut self, input: Input, effects: &mut Vec<Effect>) {
        match input {
            Input::Heard(event) => self.hear(event, effects),
            Input::Judge(ticket, admission) => {
                if let Some(request) = self.refusals.judge(ticket, admission, effects) {
                    self.refuse(&request, effects);
                }
            }
            Input::Terminate(reason) => {
                if self.exit.is_none() && self.stop.is_none() {
                    self.reason = Some(reason);
                }
                self.stop(Stop::Terminate, effects);
            }
            Input::Release => self.stop(Stop::Release, effects),
            Input::Overdue => self.lose_patience(effects),
        }
    }

    pub(crate) fn end(mut self, effects: &mut Vec<Effect>) -> (Outcome, Remnant) {
        self.refusals.take_held().iter().for_each(|request| self.refuse(request, effects));
        let outcome = match (self.cause, self.exit, self.reason) {
            (Some(cause), ..) => cause,
            (None, Some(code), Some(reason)) => Outcome::Terminated { code, reason },
            (None, Some(code), None) => Outcome::Exited { code, is_drained: self.is_drained || self.is_gone },
            (None, None, _) if self.stop == Some(Stop::Release) => Outcome::Released,
            (None, None, _) => Outcome::Failed(Failure::Link("it has gone without an exit code".into())),
        };
        (outcome, Remnant::new(self.refusals, self.stop, self.is_gone))
    }

    fn hear(&mut self, event: CommandEvent, effects: &mut Vec<Effect>) {
        match event {
            CommandEvent::Started { .. } => {
                self.is_started = true;
                effects.extend(self.early.drain(..).map(Effect::Order));
            }
            CommandEvent::StartFailed(error) => {
                self.cause.get_or_insert(Outcome::NeverStarted(error));
                self.is_gone = true;
            }
            CommandEvent::Output { .. } | CommandEvent::Measured(_) => {}
            CommandEvent::Waiting { writes, only_for_input } => {
                self.prompt = (writes == self.writes).then_some(Prompt { only_for_input });
            }
            // A daemon may close its terminal, and waiting for one is no reason to end it.
            CommandEvent::WriteFailed(WriteError::StdinClosed) if self.is_just_watching => {}
            CommandEvent::WriteFailed(error) => drop(self.write_error.get_or_insert(error)),
            CommandEvent::TerminateFailed(why) => self.give_up(Failure::Termination(why), effects),
            CommandEvent::HostWanted(request) => {
                let is_ending = self.exit.is_some() || self.stop.is_some();
                if let Some(request) = if is_ending { Some(request) } else { self.refusals.hold(request, effects) } {
                    self.refuse(&request, effects);
                }
            }
            CommandEvent::Denied(denial) => self.refusals.report(denial, effects),
            CommandEvent::Exited(code) => drop(self.exit.get_or_insert(code)),
            CommandEvent::Drained => self.is_drained = true,
            CommandEvent::Lost(why) => {
                self.is_gone = true;
                self.fail(Failure::Link(why), effects);
            }
            CommandEvent::Gone => self.is_gone = true,
        }
    }

    fn lose_patience(&mut self, effects: &mut Vec<Effect>) {
        let Some(awaited) = self.awaited() else { return };
        let silence = format!("the executor did not answer in {} s", awaited.patience().as_secs());
        match (awaited, self.write_error.clone()) {
            (Awaited::Drain, _) => self.has_given_up = true,
            (Awaited::Stop, _) if self.stop == Some(Stop::Terminate) => {
                self.give_up(Failure::Termination(silence), effects);
            }
            (Awaited::Exit, Some(WriteError::Failed(why))) => self.fail(Failure::Write(why), effects),
            (Awaited::Exit, Some(WriteError::StdinClosed)) => {
                self.give_up(Failure::Write("stdin is closed".into()), effects);
            }
            (Awaited::Exit, Some(WriteError::UnknownProcess)) => {
                self.is_gone = true;
                self.fail(Failure::Link("the executor no longer knows it".into()), effects);
            }
            _ => self.give_up(Failure::Link(silence), effects),
        }
    }

    fn refuse(&mut self, request: &HostRequest, effects: &mut Vec<Effect>) {
        // In this order, so that the script does not go on to its next step meanwhile.
        if self.refusals.are_fatal() {
            self.fail(Failure::Network(request.explanation.clone()), effects);
        }
        self.refusals.refuse(request, effects);
    }

    fn fail(&mut self, failure: Failure, effects: &mut Vec<Effect>) {
        self.cause.get_or_insert(Outcome::Failed(failure));
        self.stop(Stop::Terminate, effects);
    }

    fn give_up(&mut self, failure: Failure, effects: &mut Vec<Effect>) {
        self.fail(failure, effects);
        self.has_given_up = true;
    }

    /// A command is terminated or released, never both: the first wish stands.
    fn stop(&mut self, stop: Stop, effects: &mut Vec<Effect>) {
        if self.stop.is_none() && !self.is_gone {
            self.stop = Some(stop);
            self.order(stop.order(), effects);
        }
    }

    fn order(&mut self, control: Control, effects: &mut Vec<Effect>) {
        if self.is_started || control == Control::Terminate {
            self.early.clear();
            effects.push(Effect::Order(control));
        } else {
            self.early.push(control);
        }
    }
}
