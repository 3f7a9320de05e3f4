use insta::assert_snapshot;

use super::*;

fn whole_turn(columns: usize) -> String {
    let mut desk = Desk::working(columns);
    desk.complete(
        json!({"id": "u", "type": "userMessage", "content": [{"type": "text", "text": "Fix the last test"}]}),
    );
    desk.complete(json!({"id": "r", "type": "reasoning", "summary": ["**Reading** the failure first"]}));
    let steps = [("Run it", "completed"), ("Fix it", "inProgress"), ("Check", "pending")];
    desk.tell(
        "turn/plan/updated",
        json!({"plan": steps.map(|(step, status)| json!({"step": step, "status": status}))}),
    );
    desk.complete(command("cargo test", "failed", Some(101), "1\n2\n3\n4\n5\n10%\r100%\n\x1b[31mFAILED\x1b[0m\n"));
    desk.complete(edit("completed"));
    desk.complete(json!({
        "id": "m", "type": "mcpToolCall", "server": "docs", "tool": "search", "arguments": {"for": "last"},
        "status": "completed", "result": {"content": [{"type": "text", "text": "one hit"}]},
    }));
    desk.tell(
        "warning",
        json!({"message": "The sandbox refused a write to /etc/hosts, which is outside the workspace."}),
    );
    desk.tell("item/started", json!({"item": command("cargo build", "inProgress", None, "")}));
    desk.tell("item/commandExecution/outputDelta", json!({"itemId": "cargo build", "delta": "Compiling 你好\n"}));
    let counts = protocol::TokenCounts { total_tokens: 100, ..Default::default() };
    let usage = json!({"total": counts, "last": counts, "modelContextWindow": 1000, "lastCost": 0.25});
    desk.tell("thread/tokenUsage/updated", json!({"tokenUsage": usage}));
    desk.keys(&["and the docs\r"]);
    desk.wait(3000);
    desk.seen()
}

#[test]
fn a_turn() {
    assert_snapshot!("turn_wide", whole_turn(80));
    assert_snapshot!("turn_narrow", whole_turn(40));
}

#[test]
fn a_finished_row_is_sent_once_and_an_idle_screen_has_no_timer() {
    let mut desk = Desk::working(60);
    let lines: Vec<_> = (0..50).map(|number| format!("row-{number}.\n")).collect();
    for delta in &lines {
        desk.tell("item/agentMessage/delta", json!({"itemId": "a", "delta": delta}));
    }
    desk.complete(command("between", "completed", Some(0), ""));
    assert!(desk.app.next_change().is_some());
    desk.complete(json!({"id": "a", "type": "agentMessage", "text": lines.concat() + "the end"}));
    desk.tell("turn/completed", json!({"turn": turn("completed")}));
    assert!(lines.iter().all(|line| desk.codes.matches(line.trim()).count() == 1));
    assert!(desk.seen().contains("row-49.\n  the end\n\n$ between"), "{}", desk.seen());
    assert!(desk.app.next_change().is_none());
    desk.codes.clear();
    desk.keys(&["x"]);
    assert!(!desk.codes.contains("gpt-5.5"), "{:?}", desk.codes);
}

#[test]
fn code_that_fills_the_last_column_loses_nothing() {
    let mut desk = Desk::working(40);
    desk.complete(
        json!({"id": "a", "type": "agentMessage", "text": format!("```\n{}\n{}\n```", "#".repeat(38), "#".repeat(50))}),
    );
    assert_eq!(desk.seen().matches('#').count(), 88);
}

#[test]
fn narrowing_leaves_no_trace_of_the_live_region() {
    let mut desk = Desk::working(80);
    desk.keys(&[&"many words ".repeat(12)]);
    desk.terminal.resize(40, 20);
    desk.screen.resize(40);
    desk.app.resize((40, 20));
    desk.paint();
    assert_snapshot!(desk.seen());
}

#[test]
fn ends_that_are_no_answer() {
    let mut desk = Desk::working(60);
    desk.tell("item/agentMessage/delta", json!({"itemId": "a", "delta": "Half an"}));
    desk.complete(json!({"id": "a", "type": "agentMessage", "text": "Half an", "abandoned": true}));
    desk.tell("item/started", json!({"item": command("npm start", "inProgress", None, "")}));
    desk.tell("item/started", json!({"item": command("rm -r build", "inProgress", None, "")}));
    desk.tell("sandbox/refused", json!({"itemId": "rm -r build", "message": "A rule forbids it.", "remedy": ""}));
    desk.complete(command("rm -r build", "declined", None, ""));
    desk.complete(edit("declined"));
    let mut failed = turn("failed");
    failed["error"] = json!({"message": "The provider refused the key.", "codexErrorInfo": "unauthorized"});
    desk.tell("turn/completed", json!({"turn": failed}));
    assert_snapshot!(desk.seen());
}

#[test]
fn the_pager_shows_all_output_and_gives_the_screen_back() {
    let mut desk = Desk::working(60);
    desk.complete(command("seq 100", "completed", Some(0), &(1..=100).map(|n| format!("{n}\n")).collect::<String>()));
    desk.complete(command("true", "completed", Some(0), ""));
    let before = desk.seen();
    desk.keys(&["\x0f", "\x1b[D", DOWN]);
    assert_snapshot!(desk.seen());
    desk.keys(&["q"]);
    assert_eq!(desk.seen(), before);
}

#[test]
fn only_someone_who_looked_away_is_notified() {
    for (focus, pause, is_notified) in
        [("\x1b[O", 0, true), ("\x1b[I", 60_000, false), ("", 0, false), ("", 60_000, true)]
    {
        let mut desk = Desk::working(60);
        desk.keys(&[focus]);
        desk.wait(pause);
        desk.tell("turn/completed", json!({"turn": turn("completed")}));
        assert_eq!(desk.app.effects.iter().any(|it| matches!(it, Effect::Notify(_))), is_notified, "{focus:?} {pause}");
    }
}

#[test]
fn reports() {
    let mut desk = Desk::open(70);
    desk.keys(&["/help\r", "/status\r", "/diff\r"]);
    let diff = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n@@ -20 +20,2 @@\n c\n+d\n\
                diff --git a/y.png b/y.png\nnew file mode 100644\nGIT binary patch\nliteral 1\n";
    desk.reply("thread/diff", json!({"diff": diff, "gaps": {"reasons": [], "paths": []}}));
    desk.keys(&["/mcp\r"]);
    let server = |name, state, tools| {
        json!({"name": name, "runtimeStatus": state, "authStatus": "unsupported", "tools": tools,
               "toolsError": "it exited", "resources": [], "resourceTemplates": []})
    };
    let servers = [server("docs", "connected", json!({"search": {}, "read": {}})), server("db", "failed", json!({}))];
    desk.reply("mcpServerStatus/list", json!({"data": servers}));
    desk.keys(&["/nonsense\r"]);
    assert_snapshot!(desk.seen());
}
