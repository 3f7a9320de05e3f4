//! `plugin add`, `list` and `remove`.

use std::fs;
use std::os::unix::fs::symlink;

use testkit::{json, say, sh};

use crate::{ask, install, manifest, offer, rig, script, shop, skill, try_install};

#[test]
fn a_plugin_is_added_listed_used_and_removed() {
    let rig = rig();
    let kit = shop(&rig);
    script(&rig, kit.join("bin/real"), "echo script-ran");
    symlink(kit.join("bin/real"), kit.join("skills/ship/run")).unwrap();
    let copy = install(&rig);
    assert_eq!(copy, rig.state.join("plugins/cache/shop/kit/1.0.0"));
    let listed = &rig.run(&["plugin", "list", "--json"]).exits(0).events()[0]["installed"][0];
    assert_eq!([&listed["pluginId"], &listed["version"]], ["kit@shop", "1.0.0"]);
    assert!(rig.run(&["plugin", "list"]).out.contains("kit@shop  installed, enabled  1.0.0"));

    fs::remove_dir_all(kit).unwrap();
    rig.turn_with(&["$kit:ship"], [sh(format!("{}/skills/ship/run", copy.display())), say("done")]).exits(0);
    assert!(rig.model.latest().text().contains("body-ship") && rig.results()[0].contains("script-ran"));
    rig.turn_with(&["--disable", "plugins", "go"], [say("done")]).exits(0);
    assert!(!rig.model.latest().text().contains("kit:ship"));

    rig.run(&["plugin", "remove", "kit", "-m", "shop"]).exits(0);
    assert!(!copy.exists() && !rig.read(rig.state.join("config.toml")).contains("kit@shop"));
    assert!(rig.run(&["plugin", "remove", "kit@shop"]).exits(1).err.contains("not installed"));
    assert!(rig.run(&["plugin", "add", "other@shop"]).exits(1).err.contains("It has kit"));
    assert!(rig.run(&["plugin", "add", "kit@other"]).exits(1).err.contains("Known: shop"));
}

#[test]
fn what_leaves_the_plugin_is_refused_and_the_installed_copy_stays() {
    let rig = rig();
    let kit = shop(&rig);
    let outside = rig.write(rig.root.join("outside/SKILL.md"), skill("outside"));
    let copy = install(&rig);
    let refused = |why: &str| {
        let run = try_install(&rig).exits(1);
        assert!(run.err.contains(why), "{run}");
        assert_eq!(rig.read(copy.join("skills/ship/SKILL.md")), skill("ship"));
        assert_eq!(rig.state.join("plugins/drafts").read_dir().unwrap().count(), 0);
    };
    rig.write(kit.join("skills/ship/SKILL.md"), skill("changed"));
    for paths in [
        json!({"skills": "../../outside"}),
        json!({"skills": [outside.parent()]}),
        json!({"mcpServers": "./../absent.json"}),
        json!({"mcpServers": {"s": {"command": "true", "cwd": ".."}}}),
        json!({"mcpServers": {"s": {"command": "../program", "cwd": "."}}}),
    ] {
        manifest(&rig, paths);
        refused("leads out of");
    }
    manifest(&rig, json!({"version": "../../x"}));
    refused("cannot be a version");
    manifest(&rig, json!({"name": "other"}));
    refused("its manifest calls it");
    manifest(&rig, json!({}));
    symlink(&outside, kit.join("link")).unwrap();
    refused("leads out of");
    offer(&rig, json!("../outside"));
    refused("leads out of");
    assert!(rig.run(&["plugin", "remove", "..@shop"]).exits(1).err.contains("cannot be a plugin's name"));
}

#[test]
fn a_new_version_takes_the_place_of_the_old() {
    let rig = rig();
    shop(&rig);
    let old = install(&rig);
    manifest(&rig, json!({"version": "0.9.0"}));
    assert!(install(&rig).ends_with("0.9.0") && !old.exists());
}

#[test]
fn a_plugin_in_codexs_home_is_used_and_never_written() {
    let rig = rig();
    let codex = rig.home.join(".codex");
    rig.write(codex.join("config.toml"), "[plugins.'kit@shop']\nenabled = true\n[plugins.'gone@shop']\n");
    for (version, name) in [("1.9.0", "older"), ("1.10.0", "newer")] {
        let root = codex.join("plugins/cache/shop/kit").join(version);
        rig.write(root.join(".claude-plugin/plugin.json"), r#"{"name": "kit", "hooks": "./hooks.json"}"#);
        rig.write(root.join("skills/a/SKILL.md"), skill(name));
        symlink(rig.write(rig.root.join("out/SKILL.md"), skill("out")).parent().unwrap(), root.join("skills/b"))
            .unwrap();
    }
    let state = || rig.shell("find ~/.codex -printf '%p %s %T@\\n' | sort").out;
    let before = state();
    let (request, said) = ask(&rig, "go");
    assert!(request.contains("kit:newer") && !request.contains("kit:older") && !request.contains("about-out"));
    for warning in ["gone@shop is skipped", "leads out of its plugin", "runs no hooks"] {
        assert!(said.contains(warning), "{said}");
    }
    assert!(rig.run(&["plugin", "remove", "kit@shop"]).exits(0).out.contains("Codex keeps"));
    assert!(!ask(&rig, "go").0.contains("kit:newer"));
    assert_eq!(state(), before);
}
