//! Decides whether a failed request is sent again, and when.

use std::time::Duration;

use crate::{Error, ErrorKind};

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A provider that asks for more than this is told no.
const LONGEST_REQUESTED_WAIT: Duration = Duration::from_secs(600);

pub(crate) struct Retries {
    pub(crate) used: u32,
    pub(crate) limit: u32,
}

impl Retries {
    pub(crate) fn new(limit: u32) -> Self {
        Self { used: 0, limit }
    }

    /// Spends a retry on `error` and returns the pause before it, or else the error that ends the request.
    pub(crate) fn spend(&mut self, error: &Error) -> Result<Duration, Error> {
        let final_error = |why: String| Error { message: format!("{}{why}", error.message), ..error.clone() };
        let first_backoff = match error.kind {
            ErrorKind::Transient => Duration::from_millis(250),
            ErrorKind::RateLimited => Duration::from_secs(1),
            _ => return Err(error.clone()),
        };
        if let Some(wait) = error.retry_after.filter(|wait| *wait > LONGEST_REQUESTED_WAIT) {
            return Err(final_error(format!(" (it asks for a wait of {} s; run this again then)", wait.as_secs())));
        }
        if self.used == self.limit {
            return Err(final_error(format!(" (gave up after attempt {})", u64::from(self.used) + 1)));
        }
        let backoff = (first_backoff * (1 << self.used.min(8))).min(LONGEST_BACKOFF);
        self.used += 1;
        Ok(error.retry_after.unwrap_or(backoff.mul_f64(1.0 - fastrand::f64() / 4.0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_ceiling_and_then_it_gives_up() {
        let (mut retries, error) = (Retries::new(9), Error::transient("down"));
        for longest in [250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000] {
            assert!((longest * 3 / 4..=longest).contains(&retries.spend(&error).unwrap().as_millis()));
        }
        assert_eq!(retries.spend(&error).unwrap_err().message, "down (gave up after attempt 10)");
    }

    #[test]
    fn a_requested_wait_is_kept_unless_it_is_too_long() {
        let asking = |seconds| Error { retry_after: Some(Duration::from_secs(seconds)), ..Error::transient("busy") };
        assert_eq!(Retries::new(1).spend(&asking(90)).unwrap(), Duration::from_secs(90));
        assert!(Retries::new(1).spend(&asking(86_400)).unwrap_err().message.contains("86400 s"));
    }
}
