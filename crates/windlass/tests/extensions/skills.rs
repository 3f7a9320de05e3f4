//! Finding, listing and loading skills.

use std::os::unix::fs::symlink;

use testkit::{Rig, Server, json, say, sh};

use crate::{BINARY, ask, rig, script, skill};

#[test]
fn skills_are_listed_from_every_place_and_loaded_only_when_named() {
    let rig = rig();
    assert!(!ask(&rig, "go").0.contains("skill"));
    let homes = [".windlass", ".agents", ".codex"].map(|home| rig.home.join(home));
    let project = [".windlass", ".agents", ".codex", "sub/.agents"].map(|folder| rig.path(folder));
    for (number, parent) in homes.iter().chain(&project).enumerate() {
        rig.write(parent.join(format!("skills/group/s{number}/SKILL.md")), skill(&format!("s{number}")));
    }
    rig.write("other/.agents/skills/aside/SKILL.md", skill("aside"));
    rig.write(".agents/skills/.hidden/SKILL.md", skill("hidden"));
    rig.turn_with(&["-C", "sub", "use $s0, $s6 and $s6 but not $s10 or $HOME"], [say("done")]).exits(0);
    let request = rig.model.latest();
    for number in 0..7 {
        assert!(request.text().contains(&format!("s{number} (group/s{number}/SKILL.md): about-s{number}")));
        assert_eq!(request.text().matches(&format!("body-s{number}")).count(), usize::from(number % 6 == 0));
    }
    assert!(!request.text().contains("about-aside") && !request.text().contains("about-hidden"));
}

#[test]
fn the_nearest_of_two_with_one_name_is_loaded() {
    let rig = rig();
    rig.write(rig.state.join("skills/a/SKILL.md"), skill("same") + "far-one");
    rig.write(".agents/skills/a/SKILL.md", skill("same") + "near-one");
    let (request, _) = ask(&rig, "$same");
    assert!(request.contains("near-one") && !request.contains("far-one"));
}

#[test]
fn a_broken_skill_is_named_and_costs_no_other() {
    let rig = rig();
    let broken =
        [rig.write(".agents/skills/bare/SKILL.md", "# Title"), rig.write(rig.state.join("skills/b/SKILL.md"), "")];
    rig.write(".agents/skills/aws/SKILL.md", "\u{feff}---\r\ndescription: Build for AWS: ECS\r\n---\r\n");
    rig.shell("cd .agents/skills && mkdir pipe $'\\xff' && mkfifo pipe/SKILL.md && cp aws/SKILL.md $'\\xff'").exits(0);
    let (request, said) = ask(&rig, "go");
    assert!(request.contains("aws (aws/SKILL.md): Build for AWS: ECS"));
    assert!(broken.iter().all(|path| said.contains(path.to_str().unwrap())), "{said}");
    assert!(said.contains("pipe/SKILL.md") && said.contains("UTF-8"), "{said}");
}

#[test]
fn links_are_followed_and_neither_loops_nor_huge_trees_hang() {
    let rig = rig();
    rig.write("elsewhere/SKILL.md", skill("linked"));
    rig.write(".agents/skills/zebra/SKILL.md", skill("zebra"));
    let links = "ln -s ../../elsewhere in && ln -s . here && ln -s self self && ln -s .. zebra/up";
    rig.shell(&format!("cd .agents/skills && {links} && mkdir big && cd big && seq 20001 | xargs touch")).exits(0);
    let (request, said) = ask(&rig, "go");
    assert_eq!(["about-linked", "about-zebra"].map(|text| request.matches(text).count()), [1, 1]);
    assert!(said.contains("Only 20000 entries"), "{said}");
}

#[test]
fn a_project_cannot_link_to_what_the_sandbox_hides() {
    let rig = rig();
    let secret = rig.write(rig.home.join(".ssh/notes/SKILL.md"), skill("private"));
    rig.write(".agents/skills/file/keep", "");
    symlink(&secret, rig.path(".agents/skills/file/SKILL.md")).unwrap();
    symlink(secret.parent().unwrap(), rig.path(".agents/skills/folder")).unwrap();
    let (request, said) = ask(&rig, "$private");
    assert!(!request.contains("-private") && said.matches("the sandbox hides").count() == 2, "{said}");
}

#[test]
fn commands_read_and_run_skills_in_the_homes_and_nothing_else_there() {
    for rig in Rig::on_every_host(BINARY) {
        for home in [".windlass", ".codex"] {
            let folder = rig.home.join(home).join("skills/tool");
            rig.write(folder.join("SKILL.md"), skill("tool"));
            rig.write(rig.home.join(home).join("auth.json"), "dummy-credential");
            script(&rig, folder.join("run"), "echo script-ran");
            let command = format!("cd ~/{home}/skills/tool; cat SKILL.md ../../auth.json; ./run; touch new");
            rig.turn([sh(command), say("done")]).exits(0);
            let result = &rig.results()[0];
            assert!(result.contains("body-tool") && result.contains("script-ran"), "{result}");
            assert!(!result.contains("dummy-credential") && !folder.join("new").exists(), "{result}");
        }
    }
}

#[test]
fn a_link_to_a_whole_home_does_not_reveal_it() {
    let rig = rig();
    rig.write(rig.state.join("inner/SKILL.md"), skill("inner"));
    symlink(".", rig.state.join("skills")).unwrap();
    rig.turn([sh("cat ~/.windlass/config.toml"), say("done")]).exits(0);
    assert!(!rig.results()[0].contains("model_provider"));
}

#[test]
fn the_list_keeps_to_its_budget() {
    let rig = rig();
    let bare = ask(&rig, "go").0.len();
    for number in 0..200 {
        let text = format!("---\ndescription: {}\n---\nbody-{number}", "word ".repeat(100));
        rig.write(format!(".agents/skills/s{number:03}/SKILL.md"), text);
    }
    let (request, said) = ask(&rig, "go");
    assert!(request.matches("/SKILL.md): word word").count() == 200 && request.len() < bare + 21_000);
    assert!(!said.contains("not told"));
    rig.configure("skills.max_context_tokens = 500");
    let (request, said) = ask(&rig, "$s199");
    assert!(request.contains("more are not listed") && request.contains("body-199") && request.len() < bare + 3000);
    assert!(said.contains("Raise `skills.max_context_tokens`"), "{said}");
}

#[test]
fn skills_are_turned_off_or_kept_from_the_list() {
    let rig = rig();
    let [by_path, ..] = ["a", "b", "shy"].map(|it| rig.write(format!(".agents/skills/{it}/SKILL.md"), skill(it)));
    rig.write(".agents/skills/shy/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n");
    rig.configure(&format!(
        "skills.config = [{{path = {by_path:?}, enabled = false}}, {{name = 'b', enabled = false}}]"
    ));
    let (request, _) = ask(&rig, "$a $b $shy");
    assert!(request.contains("body-shy") && !request.contains("<skills>") && !request.contains("body-a"));
    assert!(!request.contains("body-b"));
}

#[test]
fn a_client_lists_skills_and_gives_one_as_input() {
    let rig = rig();
    let path = rig.write(".agents/skills/old/SKILL.md", skill("old"));
    rig.model.play([say("done")]);
    let mut server = Server::new(&rig);
    let thread = server.thread(json!({}));
    let listed = server.request("thread/extensions/list", json!({"threadId": thread}));
    assert_eq!(listed["skills"], json!([{"name": "old", "description": "about-old", "path": path, "pluginId": null}]));

    let mut give = |name: &str| {
        let skill = json!({"type": "skill", "name": name, "path": rig.path(format!(".agents/skills/{name}/SKILL.md"))});
        let input = json!([{"type": "text", "text": format!("use ${name}")}, skill]);
        server.request("turn/start", json!({"threadId": thread, "input": input}));
        server.expect("turn/completed")["params"]["turn"].take()
    };
    let error = give("absent")["error"]["message"].to_string();
    assert!(error.contains("no skill absent") && error.contains("Known: old") && rig.requests().is_empty(), "{error}");
    assert_eq!(give("old")["status"], "completed");
    assert_eq!(rig.model.latest().text().matches("body-old").count(), 1);
    assert_eq!(rig.model.latest().text().matches("<skills>").count(), 1);
}

#[test]
fn a_skill_is_enough_for_a_turn() {
    let rig = rig().wire(testkit::Wire::Messages);
    let path = rig.write(rig.state.join("skills/alone/SKILL.md"), skill("alone"));
    rig.model.play([say("done")]);
    let mut server = Server::new(&rig);
    let thread = server.thread(json!({}));
    server.request("turn/start", json!({"threadId": thread, "input": [{"type": "skill", "name": "x", "path": path}]}));
    server.expect("turn/completed");
    let request = rig.model.latest();
    assert!(request.text().contains("body-alone") && !request.text().contains(r#""text":"""#), "{}", request.text());
}

#[test]
fn a_remote_workspace_lists_its_own_skills_and_loads_any() {
    let rig = rig();
    rig.write(".agents/skills/there/SKILL.md", skill("there"));
    rig.write(rig.state.join("skills/here/SKILL.md"), skill("here"));
    let (link, cwd) = (format!("{BINARY} executor"), rig.workspace.to_str().unwrap());
    rig.turn_with(&["--executor", &link, "-C", cwd, "$there $here"], [say("done")]).exits(0);
    let has = |text| rig.model.latest().text().contains(text);
    assert!(has("(there/SKILL.md)") && !has("(here/SKILL.md)") && has("body-there") && has("body-here"));
}

#[test]
fn a_path_that_the_user_denies_stays_hidden() {
    let rig = rig();
    let path = rig.write(rig.state.join("skills/a/SKILL.md"), skill("a"));
    let denial = format!("permissions.p = {{extends = ':workspace', filesystem = {{{:?} = 'deny'}}}}", rig.state);
    rig.configure(&format!("default_permissions = 'p'\n{denial}"));
    rig.model.play([sh(format!("cat {}", path.display())), say("done")]);
    rig.run(&["exec", "go"]).exits(0);
    assert!(rig.results()[0].contains("code 1") && !rig.results()[0].contains("body-a"));
}
