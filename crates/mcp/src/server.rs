//! One server through all its lives. It is started at once, and again when it is needed and has gone.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture, Shared};
use protocol::{
    ElicitationAnswer, McpAuth, McpEndpoint, McpQuestion, McpServer, McpServerStatus, McpState, McpTransport,
};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};

use crate::connection::{Connection, too_slow};
use crate::{Catalog, Reply, Surroundings};

const PING_DEADLINE: Duration = Duration::from_secs(5);

type Attempt = Shared<BoxFuture<'static, Result<Session, String>>>;

pub struct Server {
    spec: Arc<McpServer>,
    surroundings: Surroundings,
    /// The latest at getting a session. A disabled server has none.
    attempt: Option<Attempt>,
    /// Drives the attempt while nobody waits for it.
    driver: JoinSet<()>,
    /// What it offered before the latest attempt.
    former: Arc<Catalog>,
}

/// A server that is up.
#[derive(Clone)]
pub struct Session {
    spec: Arc<McpServer>,
    connection: Arc<Connection>,
    catalog: Arc<Catalog>,
}

impl Server {
    pub(crate) fn start(spec: McpServer, surroundings: Surroundings) -> Self {
        let (driver, former) = Default::default();
        let mut server = Self { spec: Arc::new(spec), surroundings, attempt: None, driver, former };
        if server.spec.enabled {
            server.renew();
        }
        server
    }

    pub fn spec(&self) -> &McpServer {
        &self.spec
    }

    /// What it offered when it was last up.
    pub fn catalog(&self) -> &Catalog {
        self.latest().map_or(&self.former, |session| &session.catalog)
    }

    /// Why its latest start failed, if it did.
    pub fn failure(&self) -> Option<&str> {
        self.attempt.as_ref()?.peek()?.as_ref().err().map(String::as_str)
    }

    /// Starts it again if it has gone, or is stuck.
    pub fn session(&mut self) -> impl Future<Output = Result<Session, String>> + Send + use<> {
        if self.failure().is_some() || self.latest().is_some_and(|session| session.connection.needs_care()) {
            self.renew();
        }
        let attempt = self.attempt.clone();
        async { attempt.ok_or("it is disabled")?.await }
    }

    /// Ends once its catalog is up to date, or cannot be.
    pub(crate) fn settle(&mut self) -> Option<Attempt> {
        if self.latest().is_some_and(|session| session.connection.have_tools_changed()) {
            self.renew();
        }
        self.attempt.clone().filter(|attempt| attempt.peek().is_none())
    }

    pub fn status(&self) -> McpServerStatus {
        let (runtime_status, tools_error) = match self.attempt.as_ref().map(Shared::peek) {
            None => (McpState::Disabled, None),
            Some(None) => (McpState::Starting, None),
            Some(Some(Err(why))) => (McpState::Failed, Some(why.clone())),
            Some(Some(Ok(Session { connection, .. }))) if connection.is_broken() => {
                let why = connection.fault.get().cloned().unwrap_or_else(|| connection.report("it has gone".into()));
                (McpState::Failed, Some(why))
            }
            Some(Some(Ok(_))) => (McpState::Connected, None),
        };
        let auth_status = match self.spec.transport {
            Some(McpTransport::Http(McpEndpoint { bearer_token_env_var: Some(_), .. })) => McpAuth::BearerToken,
            _ => McpAuth::Unsupported,
        };
        McpServerStatus {
            name: self.spec.name.clone(),
            runtime_status,
            auth_status,
            tools: self.catalog().tools.iter().map(|tool| (tool.name.clone(), tool.definition.clone())).collect(),
            tools_error,
            resources: Vec::new(),
            resource_templates: Vec::new(),
        }
    }

    fn latest(&self) -> Option<&Session> {
        self.attempt.as_ref()?.peek()?.as_ref().ok()
    }

    fn renew(&mut self) {
        let previous = self.latest().cloned();
        self.former = previous.as_ref().map_or(&self.former, |session| &session.catalog).clone();
        let attempt = Session::open(Arc::clone(&self.spec), previous, self.surroundings.clone()).boxed().shared();
        self.driver = JoinSet::new();
        self.driver.spawn(attempt.clone().map(drop));
        self.attempt = Some(attempt);
    }
}

impl Session {
    /// Dropping the future cancels the request, and withdraws the question that `ask` is putting.
    pub async fn request(
        &self,
        method: &str,
        params: Value,
        ask: impl Fn(McpQuestion) -> BoxFuture<'static, ElicitationAnswer> + Sync,
    ) -> Reply {
        self.connection.converse(method, params, self.spec.tool_timeout, &ask).await
    }

    async fn open(spec: Arc<McpServer>, previous: Option<Self>, surroundings: Surroundings) -> Result<Self, String> {
        let is_alive = OptionFuture::from(previous.as_ref().map(Self::is_alive)).await == Some(true);
        let alive = previous.filter(|_| is_alive);
        let deadline = Instant::now() + spec.startup_timeout;
        let connection = match alive {
            Some(session) if !session.connection.have_tools_changed() => return Ok(session),
            Some(session) => session.connection,
            None => Arc::new(Connection::open(&spec, deadline, &surroundings).await?),
        };
        let fetch = async {
            let catalog = Catalog::fetch(&connection, &spec).await?;
            // Some add tools as soon as they learn what their client can do.
            if connection.have_tools_changed() { Catalog::fetch(&connection, &spec).await } else { Ok(catalog) }
        };
        let catalog = timeout_at(deadline, fetch).await;
        let catalog =
            catalog.map_err(|_| connection.report(too_slow(spec.startup_timeout, "startup_timeout_sec")))??;
        Ok(Self { spec, connection, catalog: Arc::new(catalog) })
    }

    /// Any answer to a ping will do, even an error.
    async fn is_alive(&self) -> bool {
        let (connection, patience) = (&self.connection, self.spec.tool_timeout.min(PING_DEADLINE));
        let is_stuck = connection.is_suspect.swap(false, Ordering::Relaxed)
            && timeout(patience, connection.request("ping", json!({}))).await.is_err();
        !is_stuck && !connection.is_broken()
    }
}
