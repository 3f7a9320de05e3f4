//! One link to a server, from its handshake to its end. Dropping it ends the server's program or session.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use protocol::{McpServer, McpTransport};
use rmcp::service::{ClientInitializeError, RunningService, RunningServiceCancellationToken};
use rmcp::{Peer, RoleClient, ServiceError, ServiceExt};
use text::Excerpt;
use tokio::time::{Instant, timeout_at};

use crate::handler::Handler;
use crate::program::{self, Process};
use crate::{Surroundings, endpoint, explain};

/// An HTTP error can quote a whole page.
const ERROR_LIMIT: usize = 2 << 10;
const NEEDS_TOKEN: &str = "it wants a valid token. Name a variable that holds one in `bearer_token_env_var`: windlass \
    cannot log in with OAuth";

pub(crate) struct Connection {
    pub peer: Peer<RoleClient>,
    pub handler: Handler,
    /// A request was given up, so the server may be stuck in it.
    pub is_suspect: AtomicBool,
    /// Why the link has broken, once a request has found that it has.
    pub fault: OnceLock<String>,
    process: Option<Process>,
    stop: Option<RunningServiceCancellationToken>,
}

impl Connection {
    pub(crate) async fn open(spec: &McpServer, deadline: Instant, around: &Surroundings) -> Result<Self, String> {
        let secrets = around.secrets.clone();
        let handler = Handler { questions: Default::default(), have_tools_changed: Arc::default(), secrets };
        let (process, greeted) = match &spec.transport {
            None => return Err("it has neither a `command` nor a `url`. Give it one".into()),
            Some(McpTransport::Stdio(program)) => {
                let (process, pipes) = program::start(program, around)?;
                (Some(process), timeout_at(deadline, handler.clone().serve(pipes)).await)
            }
            Some(McpTransport::Http(endpoint)) => {
                let transport = endpoint::open(endpoint, &around.environment)?;
                (None, timeout_at(deadline, handler.clone().serve(transport)).await)
            }
        };
        use ClientInitializeError::{ConnectionClosed, TransportError};
        let problem = match (greeted, &process) {
            (Ok(Ok(service)), _) => return Ok(Self::adopt(service, handler, process, around)),
            (Err(_), _) => too_slow(spec.startup_timeout, "startup_timeout_sec"),
            (Ok(Err(ConnectionClosed(_) | TransportError { .. })), Some(process)) => process.cause_of_death().await,
            (Ok(Err(error)), _) if error.is_authorization_required() => NEEDS_TOKEN.into(),
            (Ok(Err(TransportError { error, .. })), None) => endpoint::explain_failure(&error),
            (Ok(Err(error)), _) => explain(&error),
        };
        Err(report(problem, process.as_ref(), &handler))
    }

    fn adopt(
        service: RunningService<RoleClient, Handler>,
        handler: Handler,
        process: Option<Process>,
        around: &Surroundings,
    ) -> Self {
        let (peer, stop, presence) = (service.peer().clone(), service.cancellation_token(), around.presence.clone());
        tokio::spawn(async move {
            let _ = service.waiting().await;
            drop(presence);
        });
        Self { peer, handler, is_suspect: AtomicBool::new(false), fault: OnceLock::new(), process, stop: Some(stop) }
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.fault.get().is_some() || self.peer.is_transport_closed()
    }

    pub(crate) fn needs_care(&self) -> bool {
        self.is_broken() || self.is_suspect.load(Ordering::Relaxed) || self.have_tools_changed()
    }

    pub(crate) fn have_tools_changed(&self) -> bool {
        self.handler.have_tools_changed.load(Ordering::Relaxed)
    }

    /// Puts an error into words, and notes whether it has broken the link.
    pub(crate) async fn fail(&self, error: ServiceError) -> String {
        use ServiceError::{McpError, TransportClosed, TransportSend};
        let problem = match (&error, &self.process) {
            (McpError(error), _) => return report(error.message.to_string(), None, &self.handler),
            (TransportClosed | TransportSend(_), Some(process)) => process.cause_of_death().await,
            _ if error.is_authorization_required() => NEEDS_TOKEN.into(),
            (TransportSend(error), None) => endpoint::explain_failure(error),
            (TransportClosed, None) => "the connection was lost".into(),
            _ => return report(explain(&error), None, &self.handler),
        };
        self.fault.get_or_init(|| self.report(problem)).clone()
    }

    pub(crate) fn report(&self, problem: String) -> String {
        report(problem, self.process.as_ref(), &self.handler)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.stop.take().into_iter().for_each(RunningServiceCancellationToken::cancel);
    }
}

pub(crate) fn too_slow(patience: Duration, key: &str) -> String {
    format!("it did not answer in {} s, which is its `{key}`", patience.as_secs_f64())
}

fn report(problem: String, process: Option<&Process>, handler: &Handler) -> String {
    let problem = Excerpt::from(handler.secrets.mask(problem)).within(ERROR_LIMIT).to_string();
    match process {
        Some(process) => process.with_stderr(problem),
        None => problem,
    }
}
