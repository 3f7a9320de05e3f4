//! The table against a scripted executor, in paused time.

mod concurrent;
mod invariants;
mod orderings;
mod output;
mod waits;

use std::time::Duration;

use executor::{Command, CommandEvent, Control, Denial, Evidence, HostRequest, Tier};
use text::Secrets;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep};

use crate::{Call, End, Error, Event, Hosts, Launch, Table, View};

/// The executor's side of one command.
struct Peer {
    id: u64,
    events: UnboundedSender<CommandEvent>,
    controls: UnboundedReceiver<Control>,
}

impl Peer {
    fn spawn(table: &mut Table, launch: Launch) -> Result<Self, Error> {
        let ((events, heard), (orders, controls)) = (unbounded_channel(), unbounded_channel());
        let command = Command { control: Box::new(move |control| drop(orders.send(control))), events: heard };
        Ok(Self { id: table.start(launch, |_| command)?, events, controls })
    }

    async fn running(table: &mut Table, launch: Launch) -> Self {
        let peer = Self::spawn(table, launch).unwrap();
        peer.tell(started());
        settle().await;
        peer
    }

    fn tell(&self, event: CommandEvent) {
        let _ = self.events.send(event);
    }

    fn print(&self, bytes: impl Into<Vec<u8>>) {
        self.tell(CommandEvent::Output { omitted: 0, bytes: bytes.into() });
    }

    /// Leaves background jobs behind.
    fn exit(&self, code: i32) {
        self.tell(CommandEvent::Exited(code));
        self.tell(CommandEvent::Drained);
    }

    fn finish(&self, code: i32) {
        self.exit(code);
        self.tell(CommandEvent::Gone);
    }

    async fn orders(&mut self) -> Vec<Control> {
        settle().await;
        std::iter::from_fn(|| self.controls.try_recv().ok()).collect()
    }
}

fn table() -> Table {
    Table::new(1, Secrets::default())
}

fn pipe() -> Launch {
    Launch { script: "make all".into(), terminal: false, hosts: Hosts::Listed, attachment: None }
}

fn terminal() -> Launch {
    Launch { terminal: true, ..pipe() }
}

fn first_call() -> Call {
    Call { input: None, yield_ms: None, max_tokens: 10_000 }
}

fn write(input: &str) -> Call {
    Call { input: Some(input.into()), ..first_call() }
}

fn started() -> CommandEvent {
    CommandEvent::Started { tier: Tier::Landlock, spool: "/spool/output.log".into() }
}

fn host_wanted(ticket: u64) -> CommandEvent {
    let message = "Network access to a.test was denied: it is not listed.";
    CommandEvent::HostWanted(HostRequest {
        ticket,
        host: "a.test".into(),
        is_tunnel: true,
        may_be_allowed: true,
        denial: Denial { evidence: Evidence::Certain, message: message.into(), remedy: "--allow-host a.test".into() },
        explanation: format!("{message} To allow it, pass `--allow-host a.test`."),
    })
}

fn denied(evidence: Evidence) -> CommandEvent {
    CommandEvent::Denied(Denial { evidence, message: "A write was refused.".into(), remedy: "--add-dir /etc".into() })
}

/// Paused time moves only when every task is idle.
async fn settle() {
    sleep(Duration::from_millis(1)).await;
}

/// Lets every deadline pass.
async fn wait_long() {
    sleep(Duration::from_secs(3600)).await;
}

async fn events(table: &mut Table) -> Vec<Event> {
    settle().await;
    std::iter::from_fn(|| table.try_next_event()).map(|(_, event)| event).collect()
}

async fn ends(table: &mut Table) -> Vec<End> {
    let end = |event| if let Event::Ended(end) = event { Some(end) } else { None };
    events(table).await.into_iter().filter_map(end).collect()
}

async fn only_end(table: &mut Table) -> End {
    let [end] = ends(table).await.try_into().expect("exactly one end");
    end
}

/// The result, and how many whole seconds it took.
async fn timed(call: impl Future<Output = Result<View, Error>>) -> (View, u64) {
    let began = Instant::now();
    (call.await.unwrap(), began.elapsed().as_secs())
}
