//! The servers of one thread.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::join_all;
use protocol::McpServer;
use text::Secrets;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::program::EXIT_DEADLINE;
use crate::{Server, Surroundings};

/// Dropping it ends them all, but does not wait for that.
#[derive(Default)]
pub struct Servers {
    servers: Vec<Server>,
    /// Made for the first server. The channel closes once nothing of any is left.
    shared: Option<(Surroundings, mpsc::Receiver<()>)>,
}

impl Servers {
    /// Starts those that are new or have changed, side by side, and ends those that are no longer wanted.
    pub fn configure(&mut self, wanted: Vec<McpServer>, environment: &BTreeMap<String, String>, secrets: &Secrets) {
        let mut old = std::mem::take(&mut self.servers);
        for spec in wanted {
            let (surroundings, _) = self.shared.get_or_insert_with(|| {
                let (presence, absence) = mpsc::channel(1);
                (
                    Surroundings { environment: Arc::new(environment.clone()), secrets: secrets.clone(), presence },
                    absence,
                )
            });
            self.servers.push(match old.iter().position(|server| *server.spec() == spec) {
                Some(place) => old.swap_remove(place),
                None => Server::start(spec, surroundings.clone()),
            });
        }
    }

    /// Ends once each of the chosen has said what it offers now, or has failed.
    pub fn settle(&mut self, is_chosen: fn(&McpServer) -> bool) -> impl Future<Output = ()> + Send + use<> {
        let chosen = self.servers.iter_mut().filter(|server| is_chosen(server.spec()));
        join_all(chosen.filter_map(Server::settle).collect::<Vec<_>>()).map(drop)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Server> {
        self.servers.iter()
    }

    pub fn named(&mut self, name: &str) -> Option<&mut Server> {
        self.servers.iter_mut().find(|server| server.spec().name == name)
    }

    /// Ends them all, and waits until their programs have gone.
    pub async fn close(self) {
        drop(self.servers);
        if let Some((surroundings, mut absence)) = self.shared {
            drop(surroundings);
            let _ = timeout(2 * EXIT_DEADLINE, absence.recv()).await;
        }
    }
}
