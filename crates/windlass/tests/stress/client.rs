//! Whoever reads the agent's stdout: it can pause, freeze or leave. To `app-server` it also talks, for one turn.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use testkit::{Value, json};

pub const PROMPT: &str = "do the task";

pub enum Lapse {
    Pause(Duration),
    /// Until the agent has exited.
    Freeze,
    Leave,
}

pub struct Client {
    lapses: Sender<Lapse>,
    reader: JoinHandle<String>,
}

impl Client {
    pub fn attach(agent: &mut Child, sandbox: &'static str) -> Self {
        let (stdout, stdin, (lapses, pending)) = (agent.stdout.take().unwrap(), agent.stdin.take(), channel());
        // The smallest that a pipe can be, so that a pause is felt. This fails if it holds more already.
        let _ = rustix::pipe::fcntl_setpipe_size(&stdout, 4096);
        Self { lapses, reader: thread::spawn(move || read(stdout, stdin, sandbox, &pending)) }
    }

    /// It takes effect before the next line.
    pub fn lapse(&self, lapse: Lapse) {
        let _ = self.lapses.send(lapse);
    }

    /// All that it has read. Nothing may still hold the agent's stdout open.
    pub fn finish(self) -> String {
        drop(self.lapses);
        self.reader.join().unwrap()
    }
}

fn read(stdout: ChildStdout, mut stdin: Option<ChildStdin>, sandbox: &str, lapses: &Receiver<Lapse>) -> String {
    let (mut stdout, mut heard) = (BufReader::with_capacity(512, stdout), Vec::new());
    ask(&mut stdin, "initialize", json!({"clientInfo": {"name": "stress", "version": "1"}}));
    loop {
        match lapses.try_recv() {
            Ok(Lapse::Pause(pause)) => thread::sleep(pause),
            Ok(Lapse::Freeze) => lapses.iter().for_each(drop),
            Ok(Lapse::Leave) => break,
            Err(_) => {}
        }
        let start = heard.len();
        if stdout.read_until(b'\n', &mut heard).unwrap() == 0 {
            break;
        }
        let message: Value = serde_json::from_slice(&heard[start..]).unwrap_or_default();
        match message["id"].as_str() {
            _ if message["error"].is_object() || message["method"] == "turn/completed" => stdin = None,
            Some("initialize") => {
                ask(&mut stdin, "thread/start", json!({"sandbox": sandbox, "approvalPolicy": "never"}));
            }
            Some("thread/start") => {
                let input = json!([{"type": "text", "text": PROMPT}]);
                ask(&mut stdin, "turn/start", json!({"threadId": message["result"]["thread"]["id"], "input": input}));
            }
            _ => {}
        }
    }
    String::from_utf8_lossy(&heard).into_owned()
}

/// A server that has died is found out by reading.
fn ask(stdin: &mut Option<ChildStdin>, method: &str, params: Value) {
    let line = format!("{}\n", json!({"id": method, "method": method, "params": params}));
    stdin.iter_mut().for_each(|stdin| drop(stdin.write_all(line.as_bytes())));
}
