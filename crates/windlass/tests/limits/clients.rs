//! What a user or a client may send.

use testkit::{Server, Value, call, json};

use crate::*;

#[test]
fn a_line_that_is_too_deep_or_has_too_many_values_gets_an_error_under_its_id() {
    let rig = rig();
    let mut server = Server::new(&rig);
    let mut reply_to = |json: String| {
        server.send(format!(r#"{{"id":7,"method":"thread/list","params":{{"extra":{json}}}}}"#));
        server.wait(|message| message["id"] == 7).to_string()
    };
    for (json, why) in [
        (nested(DEEPEST - 1), TOO_DEEP),
        (nested(16 << 20), TOO_DEEP),
        (zeros(MOST_VALUES), TOO_MANY),
        (zeros(31 << 20), TOO_MANY),
    ] {
        assert_has(&reply_to(json), why);
    }
    assert_has(&reply_to(nested(DEEPEST - 2)), "result");
    assert_has(&reply_to(zeros(MOST_VALUES - 10)), "result");
    server.close().exits(0);
}

#[test]
fn the_deepest_json_that_is_let_in_can_be_read_back_from_the_journal() {
    let rig = rig();
    let deep = |depth| nested(depth).parse::<Value>().unwrap();
    rig.model.play([call("mine", json!({"a": deep(DEEPEST - 1)})), say("done")]);
    let mut server = Server::new(&rig);
    let schema = json!({"type": "object", "default": deep(DEEPEST - 5)});
    let thread = server.thread(json!({"dynamicTools": [{"name": "mine", "description": "d", "inputSchema": schema}]}));
    server.turn(&thread, "go");
    server.answer("item/tool/call", json!({"success": true, "structuredContent": deep(DEEPEST - 2)}));
    assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], "completed");
    assert_eq!(server.items("dynamicToolCall")[0]["status"], "completed");
    server.close().exits(0);
    assert_resumes(&rig, &thread);
}

/// Definitions that each refer to the next in this way.
fn chain(length: usize, link: fn(Value) -> Value) -> String {
    let next = |n: usize| json!({"$ref": format!("#/$defs/{n}")});
    let links = (0..length).map(|n| (n.to_string(), link(next(n + 1))));
    let definitions: Value = links.chain([(length.to_string(), json!({"type": "object"}))]).collect();
    json!({"$ref": "#/$defs/0", "$defs": definitions}).to_string()
}

#[test]
fn an_output_schema_that_is_too_large_or_deep_or_costly_is_refused_before_any_request() {
    let rig = rig();
    let padded = |size: usize| format!("{{}}{}", " ".repeat(size - 2));
    let deep = |depth: usize| format!("{}{{}}{}", r#"{"items":"#.repeat(depth - 1), "}".repeat(depth - 1));
    let doubling = |n: usize| {
        let next = json!({"$ref": format!("#n{}", (n + 1) % 40)});
        (n.to_string(), json!({"$anchor": format!("n{n}"), "allOf": [next, next]}))
    };
    let run = |schema: &str| {
        rig.write("../schema", schema);
        rig.turn_with(&["--output-schema", "../schema", "go"], [say("{}")])
    };
    for schema in [padded(1 << 20), deep(DEEPEST), chain(20, |next| next)] {
        run(&schema).exits(0);
    }
    for (schema, why) in [
        (padded((1 << 20) + 1), "1 MiB"),
        (deep(DEEPEST + 1), TOO_DEEP),
        (deep(50_000), TOO_DEEP),
        (chain(20_000, |next| next), "references"),
        (chain(40, |next| json!({"allOf": [next, next]})), "references"),
        (chain(40, |next| json!({"allOf": [next, next]})).replace("#/$", "schema:///output#/%24"), "references"),
        (json!({"$ref": "#n0", "$defs": (0..40).map(doubling).collect::<Value>()}).to_string(), "references"),
    ] {
        assert_has(&run(&schema).exits(1).err, why);
        assert!(rig.requests().is_empty());
    }
}

#[test]
fn an_answer_that_is_too_deep_or_has_too_many_values_does_not_fit_any_schema() {
    let rig = rig();
    rig.configure("model_context_window = 1000000000");
    rig.write("../schema", r##"{"type": "array", "items": {"anyOf": [{"$ref": "#"}, {"type": "number"}]}}"##);
    let answers = [nested(DEEPEST + 1), zeros(MOST_VALUES + 1), nested(DEEPEST)];
    rig.turn_with(&["--output-schema", "../schema", "go"], answers.map(say)).exits(0);
    [TOO_DEEP, TOO_MANY].into_iter().for_each(|why| assert_has(rig.model.latest().text(), why));
}

#[test]
fn an_answer_that_would_take_for_ever_to_check_goes_back() {
    let rig = rig();
    let list = |least| json!({"type": "array", "minItems": least, "items": {"$ref": "#"}});
    rig.write("../schema", json!({"anyOf": [list(3), list(2), list(0)]}).to_string());
    rig.turn_with(&["--output-schema", "../schema", "go"], [nested(60), nested(5)].map(say)).exits(0);
    assert_has(rig.model.latest().text(), "too deeply to be checked");
}

#[test]
fn a_name_or_a_task_id_over_200_bytes_is_refused() {
    let rig = rig();
    let thread = rig.turn([say("done")]).thread();
    rig.run(&["threads", "rename", &thread, &"n".repeat(200)]).exits(0);
    for name in [201, 100_000].map(|length| "n".repeat(length)) {
        assert_has(&rig.run(&["threads", "rename", &thread, &name]).exits(1).err, "200");
        rig.write("../tasks", json!({"id": name, "prompt": "go", "repo": rig.workspace}).to_string());
        let run = rig.run(&["batch", "../tasks", "--output", "../out"]);
        assert!(run.code != 0 && run.err.contains("200"), "{run}");
    }
}

#[test]
fn a_file_of_tasks_over_1_gib_is_refused_unread() {
    let rig = rig();
    for size in [(1 << 30) + 1, 1 << 40] {
        fs::File::create(rig.path("../tasks")).unwrap().set_len(size).unwrap();
        let run = rig.run(&["batch", "../tasks", "--output", "../out"]);
        assert!(run.code != 0 && run.err.contains("1024 MiB"), "{run}");
    }
}

#[test]
fn a_hole_in_a_journal_longer_than_any_line_is_passed_over() {
    let rig = rig_with_mebibytes(768);
    let thread = rig.turn([say("first-answer")]).thread();
    let journal = fs::File::options().write(true).open(rig.state.join(format!("threads/{thread}.jsonl")));
    journal.unwrap().set_len(800 << 20).unwrap();
    assert_resumes(&rig, &thread);
    assert_has(rig.model.latest().text(), "first-answer");
}

#[test]
fn configuration_that_is_too_deep_is_an_error() {
    let rig = rig();
    for (file, text) in [
        ("hooks.json", format!(r#"{{"hooks":{}}}"#, nested(1 << 20))),
        ("config.toml", format!("a = {}", nested(1 << 20))),
        ("config.toml", format!("{}a = 1", "a.".repeat(1 << 20))),
    ] {
        let (path, before) = (rig.state.join(file), fs::read(rig.state.join(file)).unwrap_or(b"{}".into()));
        // The provider stays the scripted one, whatever becomes of the rest.
        rig.write(&path, if file == "config.toml" { [text.as_bytes(), b"\n", &before].concat() } else { text.into() });
        let run = rig.run(&["exec", "go"]).exits(1);
        assert!(run.err.contains(file) && run.err.len() < 3000, "{run}");
        rig.write(&path, before);
    }
}

#[test]
fn a_skill_that_is_too_large_or_deep_or_expands_is_left_out_with_a_warning() {
    let rig = rig();
    let doubling: String = (0..60).map(|n| format!("a{0}: &a{0} [*a{n}, *a{n}]\n", n + 1)).collect();
    let extras = [
        ("long", format!("x: {}\n", "x".repeat(64 << 10))),
        ("deep", format!("x: {}\n", nested(30_000))),
        ("doubling", format!("a0: &a0 [x]\n{doubling}")),
    ];
    for (name, extra) in &extras {
        rig.write(
            format!(".agents/skills/{name}/SKILL.md"),
            format!("---\nname: {name}\n{extra}description: d\n---\n"),
        );
    }
    let run = rig.turn([say("done")]).exits(0);
    for path in extras.map(|(name, _)| format!("{name}/SKILL.md")) {
        assert!(run.out.contains(&path) != rig.model.latest().text().contains(&path), "{path}: {run}");
    }
    assert_has(&run.out, "long/SKILL.md");
}
