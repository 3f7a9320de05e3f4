//! The core, between a scripted server and an emulated terminal.

mod composer;
mod dialogs;
mod keyboard;
mod panic;
mod text;
mod transcript;

use std::time::{Duration, Instant};

use protocol::{ClientMessage, Outcome, RequestId, Response, RpcError, ServerMessage};
use serde_json::{Value, json};

use crate::Launch;
use crate::app::{App, Effect};
use crate::terminal::screen::Screen;

const THREAD: &str = "01900000-0000-7000-8000-000000000001";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const ESC: &str = "\x1b";

struct Desk {
    app: App,
    screen: Screen,
    terminal: avt::Terminal,
    /// All that the terminal was sent.
    codes: String,
}

fn thread(id: &str, preview: &str, turns: Value) -> Value {
    json!({
        "id": id, "sessionId": id, "preview": preview, "ephemeral": false, "modelProvider": "openai", "createdAt": 0,
        "updatedAt": protocol::now_ms() / 1000 - 7200, "cwd": "/home/ada/app", "cliVersion": "", "source": "cli",
        "status": {"type": "idle"}, "turns": turns,
    })
}

fn opened(thread: Value) -> Value {
    json!({
        "thread": thread, "model": "gpt-5.5", "modelProvider": "openai", "cwd": "/home/ada/app",
        "approvalPolicy": "on-request", "approvalsReviewer": "user", "sandbox": {"type": "workspaceWrite"},
        "instructionSources": [],
    })
}

fn turn(status: &str) -> Value {
    json!({"id": "turn", "status": status, "items": [], "itemsView": "full"})
}

fn command(script: &str, status: &str, exit_code: Option<i32>, output: &str) -> Value {
    json!({
        "id": script, "type": "commandExecution", "command": script, "cwd": "/home/ada/app", "status": status,
        "commandActions": [], "aggregatedOutput": output, "exitCode": exit_code, "durationMs": 1500,
    })
}

fn edit(status: &str) -> Value {
    let diff = "@@ -9,3 +9,3 @@\n fn last() {\n-    n + 1\n+    n - 1\n }\n";
    let change = json!({"path": "/home/ada/app/src/lib.rs", "kind": {"type": "update"}, "diff": diff});
    json!({"id": "edit", "type": "fileChange", "status": status, "changes": [change]})
}

impl Desk {
    fn launch(launch: Launch, columns: usize) -> Self {
        let launch = Launch { cwd: "/home/ada/app".into(), home: Some("/home/ada".into()), ..launch };
        let app = App::new(launch, (columns, 20), Instant::now());
        let mut desk = Self {
            app,
            screen: Screen::new(true, columns),
            terminal: avt::Terminal::with_scrollback(columns, 20, Some(1000)).unwrap(),
            codes: "".into(),
        };
        desk.paint();
        desk
    }

    fn open(columns: usize) -> Self {
        let mut desk = Self::launch(Launch::default(), columns);
        desk.reply("thread/start", opened(thread(THREAD, "", json!([]))));
        desk
    }

    fn working(columns: usize) -> Self {
        let mut desk = Self::open(columns);
        desk.tell("turn/started", json!({"turn": turn("inProgress")}));
        desk
    }

    /// A frame is drawn after each string.
    fn keys(&mut self, bursts: &[&str]) {
        for typed in bursts {
            keyboard::events(typed).into_iter().for_each(|event| self.app.take(event));
            self.paint();
        }
    }

    fn wait(&mut self, milliseconds: u64) {
        self.app.now += Duration::from_millis(milliseconds);
        self.paint();
    }

    fn receive(&mut self, mut message: Value) {
        for (name, value) in [
            ("threadId", json!(THREAD)),
            ("turnId", json!("turn")),
            ("startedAtMs", json!(0)),
            ("completedAtMs", json!(0)),
        ] {
            message["params"][name] = value;
        }
        self.app.receive(serde_json::from_value(message).unwrap());
        self.paint();
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.receive(json!({"method": method, "params": params, "emittedAtMs": 0}));
    }

    fn ask(&mut self, method: &str, params: Value) {
        self.receive(json!({"id": "asked", "method": method, "params": params}));
    }

    fn complete(&mut self, item: Value) {
        self.tell("item/completed", json!({"item": item}));
    }

    /// Answers the oldest request for this method, and returns its parameters.
    #[track_caller]
    fn reply(&mut self, method: &str, result: Value) -> Value {
        self.respond(method, Outcome::Result(result.try_into().unwrap()))
    }

    fn refuse(&mut self, method: &str, why: &str) {
        self.respond(method, Outcome::Error(RpcError::invalid(why)));
    }

    #[track_caller]
    fn respond(&mut self, method: &str, outcome: Outcome) -> Value {
        let (id, params) = self.request(method).expect("it was not sent");
        self.app.receive(ServerMessage::Response(Response { id, outcome }));
        self.paint();
        params
    }

    fn request(&mut self, wanted: &str) -> Option<(RequestId, Value)> {
        let is_wanted =
            |it: &Effect| matches!(it, Effect::Send(ClientMessage::Request { method, .. }) if method == wanted);
        match self.app.effects.remove(self.app.effects.iter().position(is_wanted)?)? {
            Effect::Send(ClientMessage::Request { id, params, .. }) => Some((id, params)),
            _ => None,
        }
    }

    fn answer(&self) -> Option<Value> {
        self.app.effects.iter().find_map(|effect| match effect {
            Effect::Send(ClientMessage::Response(Response { outcome: Outcome::Result(answer), .. })) => {
                answer.read().ok()
            }
            _ => None,
        })
    }

    fn paint(&mut self) {
        let mut codes = Vec::new();
        self.screen.paint(&mut codes, &self.app.frame()).unwrap();
        let codes = String::from_utf8(codes).unwrap();
        self.terminal.feed(codes.as_str());
        self.codes += &codes;
    }

    /// The scrollback and the screen.
    fn seen(&self) -> String {
        let rows: Vec<_> = self.terminal.screen().all_rows().map(|row| row.text().trim_end().to_owned()).collect();
        rows.join("\n").trim_matches('\n').replace(env!("CARGO_PKG_VERSION"), "VERSION")
    }
}
