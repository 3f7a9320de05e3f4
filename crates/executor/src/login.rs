//! A login shell can take a second, so the local executors of this process share what one of them found.

use std::time::{Duration, Instant};

use protocol::EnvironmentPolicy;
use tokio::sync::{Mutex, MutexGuard};

use crate::variables::Variables;

/// After this, a change to the user's profile shows.
const KEPT_FOR: Duration = Duration::from_secs(30);

/// The variables, or why there are none.
pub(crate) type Outcome = Result<Variables, String>;

struct Found {
    /// It decides what the shell started with.
    policy: EnvironmentPolicy,
    outcome: Outcome,
    at: Instant,
}

static LATEST: Mutex<Option<Found>> = Mutex::const_new(None);

/// The turn to run the login shell. The others wait until it is filled or dropped.
pub(crate) struct Vacancy(MutexGuard<'static, Option<Found>>);

pub(crate) async fn look_up(policy: &EnvironmentPolicy) -> Result<Outcome, Vacancy> {
    let latest = LATEST.lock().await;
    match &*latest {
        Some(found) if found.policy == *policy && found.at.elapsed() < KEPT_FOR => Ok(found.outcome.clone()),
        _ => Err(Vacancy(latest)),
    }
}

impl Vacancy {
    pub(crate) fn fill(mut self, policy: EnvironmentPolicy, outcome: Outcome) {
        *self.0 = Some(Found { policy, outcome, at: Instant::now() });
    }
}
