//! `threads show --format atif`. Every trajectory goes through Harbor's own validator.

use std::path::Path;

use testkit::{Rig, Signal, Value, Wire, call, json, patch, say, sh, until};

use crate::{harbor, read_json, rig};

pub fn validated(rig: &Rig, path: &Path) -> Value {
    let mut command = harbor::program(rig, "python");
    rig.spawn(command.args(["-m", "harbor.utils.trajectory_validator"]).arg(path)).finish().exits(0);
    read_json(rig, path)
}

fn trajectory(rig: &Rig) -> Value {
    validated(rig, &rig.write("../trajectory.json", rig.run(&["threads", "show", "--format", "atif"]).exits(0).out))
}

pub fn steps<'a>(trajectory: &'a Value, source: &str) -> Vec<&'a Value> {
    trajectory["steps"].as_array().unwrap().iter().filter(|step| step["source"] == source).collect()
}

#[test]
fn each_reply_is_a_step_with_its_calls_and_what_the_model_was_told_of_them() {
    for wire in [Wire::Responses, Wire::Chat, Wire::Messages] {
        let rig = rig().wire(wire);
        rig.configure("prices.'gpt-5.5' = {input = 1000000, cached_input = 0, output = 1000000}");
        let first = say("Looking.").and(sh("echo one")).and(sh("exit 3")).reasoning("hm", "seal").usage(100, 40, 7);
        let second = patch(&["*** Add File: f", "+x"]).and(call("exec_command", "[not json")).usage(200, 100, 9);
        rig.turn([first, second, say("Done.").usage(300, 200, 1)]).exits(0);

        let all = trajectory(&rig);
        let replies = steps(&all, "agent");
        assert_eq!(steps(&all, "user")[0]["message"], "go");
        assert_eq!(replies.iter().map(|it| &it["message"]).collect::<Vec<_>>(), ["Looking.", "", "Done."]);
        assert_eq!(replies[0]["reasoning_content"], "hm");
        assert_eq!(replies[0]["tool_calls"][1]["arguments"]["cmd"], "exit 3");
        assert!(replies[1]["tool_calls"][0]["arguments"]["input"].as_str().unwrap().starts_with("*** Begin Patch"));
        assert_eq!(replies[1]["tool_calls"][1]["arguments"], json!({"input": "[not json"}));
        let results = replies[..2].iter().flat_map(|it| it["observation"]["results"].as_array().unwrap());
        assert_eq!(results.map(|it| it["content"].as_str().unwrap()).collect::<Vec<_>>(), rig.results());

        assert_eq!([&replies[0]["metrics"]["prompt_tokens"], &replies[0]["metrics"]["cached_tokens"]], [100, 40]);
        let total = |name: &str| all["final_metrics"][format!("total_{name}")].as_f64().unwrap();
        assert_eq!(
            ["prompt_tokens", "cached_tokens", "completion_tokens", "cost_usd"].map(total),
            [600., 340., 17., 277.]
        );
        assert_eq!([&all["agent"]["model_name"], &all["extra"]["turns"][0]["status"]], ["gpt-5.5", "completed"]);
    }
}

#[test]
fn compaction_loses_no_step_and_its_tokens_count() {
    let rig = rig();
    rig.configure("model = 'unpriced'\nmodel_auto_compact_token_limit = 50000");
    let replies = [sh("echo one").usage(60_000, 0, 1), say("my notes").usage(500, 0, 1), say("Done.").usage(20, 0, 1)];
    rig.turn(replies).exits(0);

    let all = trajectory(&rig);
    let prompts: Vec<_> = steps(&all, "agent").iter().map(|it| &it["metrics"]["prompt_tokens"]).collect();
    assert_eq!(prompts, [60_000, 20]);
    assert_eq!(all["final_metrics"]["total_prompt_tokens"], 60_520);
    assert!(all["final_metrics"]["total_cost_usd"].is_null());
    let summary = steps(&all, "system").into_iter().find(|it| it["extra"]["context_management"].is_object()).unwrap();
    assert!(summary["message"].as_str().unwrap().starts_with("my notes"));
}

#[test]
fn a_killed_thread_has_a_trajectory_before_and_after_it_is_resumed() {
    let rig = rig();
    let agent = rig.begin([sh(rig.sleep()).arg("yield_time_ms", 600_000)]);
    until("the command runs", || !rig.sleepers().is_empty());
    agent.signal(Signal::KILL);
    agent.finish();
    assert!(steps(&trajectory(&rig), "agent")[0]["observation"].is_null());

    rig.turn_with(&["resume", "--last", "again"], [say("Done.")]).exits(0);
    let all = trajectory(&rig);
    assert_eq!((steps(&all, "user").len(), steps(&all, "agent").len()), (2, 2));
}

#[test]
fn an_undone_turn_stays_and_is_marked_and_its_images_are_counted() {
    let rig = rig();
    image::DynamicImage::new_luma8(2, 2).save(rig.path("a.png")).unwrap();
    let replies = [call("view_image", json!({"path": "a.png"})), patch(&["*** Add File: f", "+x"]), say("Done.")];
    rig.turn_with(&["--image=a.png", "--", "go"], replies).exits(0);
    rig.run(&["undo"]).exits(0);

    let all = trajectory(&rig);
    assert_eq!([steps(&all, "user")[0], steps(&all, "agent")[0]].map(|step| &step["extra"]["images"]), [1, 1]);
    let dropped = json!([all["extra"]["turns"][0]["id"]]);
    assert!(steps(&all, "system").iter().any(|step| step["extra"]["dropped_turns"] == dropped), "{all:#}");
}
