//! All that the interface knows. Keys and messages change it, and it answers with frames and effects.

mod commands;
mod events;
mod forms;
mod keys;
mod prompts;
mod reports;
mod requests;
mod settings;
mod threads;
mod view;

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::time::Instant;

use client::Pending;
use protocol::{ClientMessage, Method, RequestId, Response, ServerMessage, ThreadOpened, TokenUsage};
pub use view::Frame;

use crate::Launch;
use crate::composer::Composer;
use crate::dialog::Dialog;
use crate::pager::Pager;
use crate::transcript::Transcript;

pub enum Effect {
    Send(ClientMessage),
    /// Tell someone who has looked away.
    Notify(&'static str),
    Copy(String),
    /// Open this text in the user's editor.
    Edit(String),
    Wipe,
    Suspend,
    Leave,
    Fail(String),
}

type Handler = Box<dyn FnOnce(&mut App, Response)>;

pub struct App {
    pub now: Instant,
    pub effects: VecDeque<Effect>,
    launch: Launch,
    height: usize,
    transcript: Transcript,
    composer: Composer,
    /// The first is on show.
    dialogs: VecDeque<Dialog>,
    pager: Option<Pager>,
    thread: Option<Thread>,
    is_opening: bool,
    /// Drafts that were entered while no thread was open.
    waiting: Vec<String>,
    /// The completion whose candidates have been asked for.
    fetching: Option<(char, usize)>,
    /// None unless the terminal has said.
    has_focus: Option<bool>,
    pressed_at: Instant,
    requests_sent: i64,
    handlers: HashMap<RequestId, Handler>,
}

struct Thread {
    opened: ThreadOpened,
    turn: Option<Turn>,
    /// Prompts that the model has not been given yet.
    unheard: VecDeque<Unheard>,
    usage: Option<TokenUsage>,
    cost: Option<f64>,
    /// It was started here, and has had no turn.
    is_blank: bool,
}

struct Turn {
    id: String,
    began: Instant,
    is_stopping: bool,
}

struct Unheard {
    draft: String,
    /// Known once the server has accepted it.
    turn_id: Option<String>,
    must_stop: bool,
}

impl App {
    pub fn new(launch: Launch, size: (usize, usize), now: Instant) -> Self {
        let mut app = Self {
            now,
            effects: VecDeque::new(),
            launch,
            height: 0,
            transcript: Transcript::default(),
            composer: Composer::default(),
            dialogs: VecDeque::new(),
            pager: None,
            thread: None,
            is_opening: true,
            waiting: Vec::new(),
            fetching: None,
            has_focus: None,
            pressed_at: now,
            requests_sent: 0,
            handlers: HashMap::new(),
        };
        app.resize(size);
        app.begin();
        app
    }

    pub fn resize(&mut self, (columns, rows): (usize, usize)) {
        // The last column stays free, since terminals disagree on what writing in it does.
        (self.transcript.width, self.height) = (columns.saturating_sub(1).max(1), rows.max(1));
    }

    pub fn receive(&mut self, message: ServerMessage) {
        match message {
            ServerMessage::Event(event) => self.hear(event.notification),
            ServerMessage::Request { id, request } => self.consider(id, *request),
            ServerMessage::Response(reply) => {
                if let Some(handler) = self.handlers.remove(&reply.id) {
                    handler(self, reply);
                }
            }
        }
    }

    fn width(&self) -> usize {
        self.transcript.width
    }

    fn thread_id(&self) -> Option<String> {
        self.thread.as_ref().map(|thread| thread.opened.thread.id.clone())
    }

    fn is_busy(&self) -> bool {
        self.thread.as_ref().is_some_and(|thread| thread.turn.is_some() || !thread.unheard.is_empty())
    }

    fn folder(&self, path: &Path) -> String {
        let below_home = self.launch.home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        below_home.map_or_else(|| path.display().to_string(), |rest| format!("~/{}", rest.display()))
    }

    /// Sends a request. A failure is shown, and ends the matter.
    fn call<M: Method + 'static>(&mut self, params: M, then: impl FnOnce(&mut Self, M::Response) + 'static) {
        self.try_call(params, |app, result| match result {
            Ok(response) => then(app, response),
            Err(error) => app.transcript.fail(&error.to_string()),
        });
    }

    fn try_call<M: Method + 'static>(
        &mut self,
        params: M,
        then: impl FnOnce(&mut Self, Result<M::Response, client::Error>) + 'static,
    ) {
        self.requests_sent += 1;
        let id = RequestId::Number(self.requests_sent);
        match Pending::new(id.clone(), params) {
            Ok((pending, message)) => {
                self.handlers.insert(id, Box::new(|app, reply| then(app, pending.read(reply))));
                self.effects.push_back(Effect::Send(message));
            }
            Err(error) => then(self, Err(error)),
        }
    }
}
