//! Takes each report to whoever waits for it. Everything is masked here, before anyone else sees it.

use std::collections::HashMap;

use text::{MaskedStream, Secrets};
use tokio::io::BufReader;
use tokio::process::ChildStdout;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, WeakUnboundedSender, unbounded_channel};
use tokio::task::JoinSet;

use super::{Answer, Errand, Error, Masked, News, PatchTicket};
use crate::login::{self, Vacancy};
use crate::wire::{Order, Report};
use crate::{CommandEvent, Denial, HostRequest, Link, frame};

struct Router {
    link: Link,
    errands: WeakUnboundedSender<Errand>,
    secrets: Secrets,
    news: UnboundedSender<News>,
    commands: HashMap<u64, (UnboundedSender<CommandEvent>, MaskedStream)>,
    questions: HashMap<u64, Answer>,
    wants_login: bool,
    /// While this executor runs the login shell for all.
    vacancy: Option<Vacancy>,
}

/// Serves the link until it fails, or nobody can send it an errand any more.
pub(super) fn start(
    link: Link,
    output: BufReader<ChildStdout>,
    secrets: Secrets,
    news: UnboundedSender<News>,
) -> UnboundedSender<Errand> {
    let (errands, inbox) = unbounded_channel();
    let (commands, questions, wants_login, vacancy) = Default::default();
    let router =
        Router { link, errands: errands.downgrade(), secrets, news, commands, questions, wants_login, vacancy };
    tokio::spawn(router.run(output, inbox));
    errands
}

impl Router {
    async fn run(mut self, mut link: BufReader<ChildStdout>, mut inbox: UnboundedReceiver<Errand>) {
        // Reading a frame cannot be cancelled half-way, so it has a task of its own.
        let (sender, mut reports) = tokio::sync::mpsc::channel(4);
        let mut reader = JoinSet::new();
        let patience = self.link.is_remote.then_some(frame::AGENTS_PATIENCE);
        reader
            .spawn(async move { while sender.send(frame::read::<Report>(&mut link, patience).await).await.is_ok() {} });
        let mut pulse = frame::pulse();
        let error = loop {
            tokio::select! {
                errand = inbox.recv() => match errand {
                    Some(errand) => self.run_errand(errand),
                    None => return,
                },
                _ = pulse.tick(), if self.link.is_remote => self.run_errand(Errand::Send(Order::Pulse)),
                found = login::look_up(&self.link.policy), if self.wants_login => {
                    self.wants_login = false;
                    let found = found.map_err(|vacancy| self.vacancy = Some(vacancy)).ok();
                    self.run_errand(Errand::Send(Order::Login(found)));
                }
                Some(report) = reports.recv() => match report {
                    Ok(report) => self.deliver(report),
                    Err(error) => break error,
                },
            }
        };
        drop((inbox, reader));
        let error = Error::Link(self.secrets.mask(self.link.explain(error).await));
        for id in self.commands.keys().copied().collect::<Vec<_>>() {
            self.tell(id, CommandEvent::Lost(error.to_string()));
        }
        self.questions.into_values().for_each(|answer| drop(answer.send(Err(error.clone()))));
    }

    fn run_errand(&mut self, errand: Errand) {
        let order = match errand {
            Errand::Send(order) => order,
            Errand::Spawn(id, spawn, events) => {
                self.commands.insert(id, (events, self.secrets.stream()));
                Order::Spawn(id, spawn)
            }
            Errand::Ask(id, question, answer) => {
                self.questions.insert(id, answer);
                Order::Ask(id, question)
            }
        };
        match (frame::encode(&order), order) {
            (Ok(frame), _) => drop(self.link.frames.send(frame)),
            (Err(error), Order::Spawn(id, _) | Order::Control(id, _)) => {
                self.tell(id, CommandEvent::Lost(error.to_string()))
            }
            (Err(error), Order::Ask(id, _)) => self.deliver(Report::Answer(id, Err(error.to_string()))),
            (
                Err(_),
                Order::Pulse
                | Order::Prepare { .. }
                | Order::Login(_)
                | Order::KeepAllOutput
                | Order::OpenCheckpoint(_)
                | Order::PatchOutcome(_),
            ) => {}
        }
    }

    fn deliver(&mut self, report: Report) {
        let mask = |text| self.secrets.mask(text);
        let news = match report {
            Report::Pulse => return,
            // Another machine must neither learn this one's variables nor set them.
            Report::LoginWanted => return (self.wants_login, self.vacancy) = (!self.link.is_remote, None),
            Report::Login(found) => {
                self.wants_login = false;
                let Some(vacancy) = self.vacancy.take() else { return };
                return vacancy.fill(self.link.policy.clone(), found);
            }
            Report::Command(id, event) => return self.tell(id, event),
            Report::Secrets(values) => return values.iter().for_each(|value| self.secrets.add(value)),
            Report::Answer(id, result) => {
                let result = result.map_err(|why| Error::Refused(mask(why))).map(|json| {
                    let had_secret = self.secrets.are_in(&json);
                    Masked { json: if had_secret { mask(json) } else { json }, had_secret }
                });
                return drop(self.questions.remove(&id).map(|answer| answer.send(result)));
            }
            Report::Warning(message) => News::Warning(mask(message)),
            Report::Tampered(message) => News::Tampered(mask(message)),
            // Its text is on its way to a file, and only what comes of it is shown.
            Report::PatchCall(call) => match self.errands.upgrade() {
                Some(errands) => {
                    News::Patch { cwd: call.cwd, text: call.text, ticket: PatchTicket(call.ticket, errands) }
                }
                None => return,
            },
        };
        let _ = self.news.send(news);
    }

    fn tell(&mut self, id: u64, mut event: CommandEvent) {
        let Some((events, stream)) = self.commands.get_mut(&id) else { return };
        let is_last = matches!(event, CommandEvent::StartFailed(_) | CommandEvent::Lost(_) | CommandEvent::Gone);
        let mask = |text: &mut String| *text = self.secrets.mask(std::mem::take(text));
        match &mut event {
            CommandEvent::Output { omitted, bytes } => {
                (*omitted, *bytes) = stream.push(*omitted, std::mem::take(bytes))
            }
            CommandEvent::Waiting { .. } | CommandEvent::Drained | CommandEvent::Lost(_) => {
                let _ = events.send(CommandEvent::Output { omitted: 0, bytes: stream.finish() });
            }
            // They quote a path or a host, which the command may have made of anything.
            CommandEvent::Denied(Denial { message, remedy, .. }) => [message, remedy].into_iter().for_each(mask),
            CommandEvent::HostWanted(HostRequest { host, explanation, denial, .. }) => {
                [host, explanation, &mut denial.message, &mut denial.remedy].into_iter().for_each(mask);
            }
            _ => {}
        }
        let _ = events.send(event);
        if is_last {
            self.commands.remove(&id);
        }
    }
}
