//! One back-off for the whole process: when a provider limits one request, the others to that model wait too.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// Those that waited go on over this long, and not in one burst.
const SPREAD: Duration = Duration::from_millis(250);

static PAUSED_UNTIL: Mutex<BTreeMap<(String, String), Instant>> = Mutex::new(BTreeMap::new());

/// What a rate limit applies to: a URL and a model.
pub(crate) struct Quota(pub (String, String));

impl Quota {
    pub(crate) fn pause(&self, time: Duration) {
        let (mut pauses, end) = (PAUSED_UNTIL.lock().unwrap_or_else(PoisonError::into_inner), Instant::now() + time);
        pauses.entry(self.0.clone()).and_modify(|until| *until = end.max(*until)).or_insert(end);
    }

    /// Sits out the pause that is on now, and no later one, so that no request waits for ever.
    pub(crate) async fn wait(&self) {
        let end = PAUSED_UNTIL.lock().unwrap_or_else(PoisonError::into_inner).get(&self.0).copied();
        if let Some(end) = end.filter(|end| *end > Instant::now()) {
            sleep_until(end + SPREAD.mul_f64(fastrand::f64())).await;
        }
    }
}
