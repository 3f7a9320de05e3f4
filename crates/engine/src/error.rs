//! Why an order is refused, and why a turn stops early.

use std::fmt::Display;

use protocol::{ErrorKind, TurnError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] config::Error),
    #[error(transparent)]
    Rules(#[from] rules::Error),
    #[error(transparent)]
    Model(#[from] model::Error),
    #[error(transparent)]
    Executor(#[from] executor::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("{0}")]
    Refused(String),
}

#[derive(Clone, Debug)]
pub(crate) enum Stop {
    Interrupted,
    Failed(TurnError),
}

impl Stop {
    pub(crate) fn failed(kind: ErrorKind, message: impl Display) -> Self {
        Self::Failed(TurnError { message: message.to_string(), codex_error_info: kind })
    }
}

impl From<model::Error> for Stop {
    fn from(error: model::Error) -> Self {
        Self::failed(kind_of(&error), error)
    }
}

impl From<executor::Error> for Stop {
    fn from(error: executor::Error) -> Self {
        Self::failed(ErrorKind::SandboxError, error)
    }
}

pub(crate) fn kind_of(error: &model::Error) -> ErrorKind {
    use model::ErrorKind as Cause;
    match error.kind {
        Cause::RateLimited => ErrorKind::RateLimitExceeded,
        Cause::OutOfMoney => ErrorKind::UsageLimitExceeded,
        Cause::Unauthorized => ErrorKind::Unauthorized,
        Cause::Overflow => ErrorKind::ContextWindowExceeded,
        Cause::Permanent | Cause::ReasoningRejected | Cause::ImageRejected => ErrorKind::BadRequest,
        Cause::Transient | Cause::Refused => ErrorKind::Other,
    }
}
