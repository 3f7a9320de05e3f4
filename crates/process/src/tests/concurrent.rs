//! Random operations on many processes at once, from fixed seeds.

use executor::CommandEvent::{Drained, Exited, Gone, Lost, StartFailed, TerminateFailed, Waiting, WriteFailed};
use executor::{Admission, StartError, WriteError};
use fastrand::Rng;
use tokio::task::JoinHandle;

use super::*;

struct World {
    random: Rng,
    table: Table,
    /// By id, from 0.
    peers: Vec<Peer>,
    calls: Vec<(u64, JoinHandle<Result<View, Error>>)>,
    events: Vec<(u64, Event)>,
    unseen_exits: Vec<String>,
}

impl World {
    fn start(&mut self) {
        let hosts = self.random.choice([Hosts::Offline, Hosts::Listed, Hosts::Ask]).unwrap();
        match Peer::spawn(&mut self.table, Launch { terminal: self.random.bool(), hosts, ..pipe() }) {
            Ok(peer) => {
                assert_eq!(peer.id, self.peers.len() as u64);
                peer.tell(if self.random.u8(..10) == 0 { StartFailed(StartError::Cancelled) } else { started() });
                self.peers.push(peer);
            }
            Err(error) => assert!(matches!(error, Error::Full(running) if running.len() == 64)),
        }
    }

    /// All that passes to or from a process bears its id, so that a mix-up shows.
    async fn act(&mut self, eagerness: u8) {
        if self.peers.is_empty() || self.random.u8(..100) < eagerness {
            return self.start();
        }
        let peer = &self.peers[self.random.usize(..self.peers.len())];
        let (id, random) = (peer.id, &mut self.random);
        match random.u8(..20) {
            0..4 => {
                let input = random.choice([None, Some(String::new()), Some(format!("<{id}>"))]).unwrap();
                let call = Call { input, yield_ms: Some(random.u64(..2000)), ..first_call() };
                self.calls.push((id, tokio::spawn(self.table.attend(id, call))));
            }
            4 => self.calls.last().iter().for_each(|(_, call)| call.abort()),
            5 => self.table.terminate(id, "enough"),
            6 if random.bool() => self.table.release(id),
            6 | 7 => self.table.judge(id, id, random.choice([Admission::Refuse, Admission::ForCommand]).unwrap()),
            8 => self.events.extend(std::iter::from_fn(|| self.table.try_next_event()).take(random.usize(..20))),
            9 => self.unseen_exits.extend(self.table.take_unseen_exits(0, 1000)),
            10 | 11 => sleep(Duration::from_millis(random.u64(..300))).await,
            12 | 13 => peer.print(format!("<{id}>")),
            14 => peer.finish(id as i32),
            15 => peer.tell(Waiting { writes: random.u64(..3), only_for_input: random.bool() }),
            16 => peer.tell(host_wanted(id)),
            17 | 18 => peer.tell(random.choice([Exited(id as i32), Drained]).unwrap()),
            _ => {
                let errors = [WriteError::UnknownProcess, WriteError::StdinClosed, WriteError::Failed("EIO".into())];
                let faults = [Lost("cut".into()), Gone, TerminateFailed("stuck".into()), denied(Evidence::Certain)];
                peer.tell(random.choice([&errors.map(WriteFailed)[..], &faults].concat()).unwrap());
            }
        }
    }

    async fn close_and_check(mut self) {
        let live = self.table.live().into_iter().map(|(id, _)| id);
        live.chain(self.table.lingering()).for_each(|id| self.table.terminate(id, "closing"));
        wait_long().await;
        self.events.extend(std::iter::from_fn(|| self.table.try_next_event()));
        self.unseen_exits.extend(self.table.take_unseen_exits(0, 1000));
        assert!(self.table.live().is_empty() && self.table.lingering().is_empty());

        let mut results = Vec::new();
        for (id, call) in self.calls {
            assert!(call.is_finished(), "a call to {id} hangs");
            match call.await {
                Ok(Ok(view)) => results.push((id, Some(view))),
                Ok(Err(Error::Failed { view, .. } | Error::Denied(view))) => results.push((id, Some(*view))),
                Ok(Err(Error::Start(_))) => results.push((id, None)),
                Ok(Err(error)) => assert!(matches!(error, Error::StdinClosed), "{error:?}"),
                Err(error) => assert!(error.is_cancelled()),
            }
        }
        for mut peer in self.peers {
            let (id, mark) = (peer.id, format!("<{}>", peer.id));
            let events: Vec<_> = self.events.iter().filter(|it| it.0 == id).map(|it| &it.1).collect();
            let lasting: Vec<_> = events.iter().filter(|it| matches!(it, Event::Ended(_) | Event::Gone)).collect();
            let [Event::Ended(end), Event::Gone] = lasting[..] else { panic!("{id}: {events:?}") };
            assert!(matches!(events.last(), Some(Event::Gone)) && peer.events.is_closed());
            assert!([None, Some(-1), Some(id as i32)].contains(&end.exit_code), "{id}: {end:?}");
            assert_eq!(end.output.matches('<').count(), end.output.matches(&mark).count());

            // The model hears of the end, with the item's code, and reads each piece of output once.
            let views: Vec<_> = results.iter().filter(|it| it.0 == id).map(|it| it.1.as_ref()).collect();
            let codes: Vec<_> = views.iter().filter(|it| it.is_none_or(|view| !view.is_running)).collect();
            assert!(codes.iter().all(|view| view.and_then(|view| view.exit_code) == end.exit_code));
            let told: Vec<_> =
                self.unseen_exits.iter().filter(|it| it.starts_with(&format!("Session {id} "))).collect();
            assert!(told.len() == 1 || (told.is_empty() && !codes.is_empty()), "{id}: {told:?}");
            let texts = views.iter().flatten().map(|view| &view.output.head).chain(told);
            assert_eq!(texts.map(|it| it.matches(&mark).count()).sum::<usize>(), end.output.matches(&mark).count());

            for order in peer.orders().await {
                match order {
                    Control::Write(bytes) => assert!(bytes.is_empty() || bytes == mark.as_bytes()),
                    Control::Judge { ticket, .. } => assert_eq!(ticket, id),
                    _ => {}
                }
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn random_operations_end_each_process_once_and_mix_nothing_up() {
    for seed in 0..200 {
        let mut world = World {
            random: Rng::with_seed(seed),
            table: Table::new(0, Secrets::default()),
            peers: Vec::new(),
            calls: Vec::new(),
            events: Vec::new(),
            unseen_exits: Vec::new(),
        };
        // Some worlds fill the table, and others do much to a few processes.
        let eagerness = [2, 10, 40][seed as usize % 3];
        let run = tokio::spawn(async move {
            for _ in 0..500 {
                world.act(eagerness).await;
            }
            world.close_and_check().await;
        });
        assert!(run.await.is_ok(), "seed {seed}");
    }
}
