//! A panic in one thread fails that turn alone. There is no harness, because this program is also the executor.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

use std::sync::Arc;

use config::Sources;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use protocol::{
    Event, Notification, ServerRequest, Source, ThreadStartParams, Turn, TurnStartParams, TurnStatus, UserInput,
};
use serde_json::Value;
use testkit::{API_KEY, Gate, KEY_VARIABLE, PATIENCE, Rig, say};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use windlass_engine::{Handle, Host, Listener, Opening, Order};

/// Panics inside the turn whose model says "boom".
struct Brittle(UnboundedSender<Notification>);

impl Listener for Brittle {
    fn tell(&self, event: Event) {
        if matches!(&event.notification, Notification::MessageDelta(it) if it.delta == "boom") {
            std::panic::resume_unwind(Box::new("boom"));
        }
        self.0.send(event.notification).unwrap();
    }

    fn ask(&self, _: ServerRequest) -> BoxFuture<'static, Option<Value>> {
        async { None }.boxed()
    }
}

fn main() {
    if std::env::args().nth(1).is_some_and(|role| role == "executor") {
        return executor::serve().unwrap();
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(PATIENCE, a_panic_fails_its_turn_alone()).await }).unwrap();
}

async fn a_panic_fails_its_turn_alone() {
    let (rig, gate) = (Rig::new(std::env::current_exe().unwrap()), Gate::default());
    let held = gate.clone();
    let reply = move |request: &testkit::Request| match request.text() {
        text if text.contains("please-break") && !text.contains("please-work") => say("boom"),
        _ => say("fine").after(&held),
    };
    rig.model.play([testkit::then(reply)]);
    let sources = Sources {
        home: rig.state.clone(),
        codex_home: rig.home.join(".codex"),
        user_home: rig.home.clone(),
        overrides: vec!["allow_login_shell=false".into()],
        environment: [(KEY_VARIABLE.into(), API_KEY.into())].into(),
        ..Sources::from_environment().unwrap()
    };
    let (sender, mut told) = unbounded_channel();
    let host = Host { sources: Arc::new(sources), source: Source::AppServer, listener: Arc::new(Brittle(sender)) };
    let [(broken, first_life), (bystander, second_life)] = [(); 2].map(|()| {
        let params = ThreadStartParams { cwd: Some(rig.workspace.clone()), ..ThreadStartParams::default() };
        let reply = Box::new(|opened: Result<_, _>| drop(opened.unwrap()));
        let (_, handle, life) = windlass_engine::open(host.clone(), Opening::Start(params), reply);
        (handle, tokio::spawn(life))
    });

    start_turn(&bystander, "please-work");
    start_turn(&broken, "please-break");
    let failed = next_end(&mut told).await;
    assert!(failed.error.unwrap().message.contains("has a bug"));
    assert_eq!((failed.status, failed.items.len()), (TurnStatus::Failed, 2), "the message that was open has ended");
    gate.open();
    assert_eq!(next_end(&mut told).await.status, TurnStatus::Completed);
    start_turn(&broken, "please-work");
    assert_eq!(next_end(&mut told).await.status, TurnStatus::Completed);

    drop((broken, bystander));
    tokio::try_join!(first_life, second_life).unwrap();
}

fn start_turn(thread: &Handle, prompt: &str) {
    let params = TurnStartParams { input: vec![UserInput::text(prompt)], ..TurnStartParams::default() };
    assert!(thread.send(Order::StartTurn(Box::new(params), Box::new(|started| drop(started.unwrap())))).is_ok());
}

async fn next_end(told: &mut UnboundedReceiver<Notification>) -> Turn {
    loop {
        if let Notification::TurnCompleted { turn, .. } = told.recv().await.unwrap() {
            return turn;
        }
    }
}
