//! `plugin marketplace`, with repositories on this machine.

use testkit::{Rig, json};

use crate::{ask, manifest, offer, rig, shop};

/// Commits all of a folder, and returns its URL.
fn publish(rig: &Rig, folder: &str) -> String {
    rig.shell(&format!("cd ../{folder} && git init -qb main && git add . && git commit -qm change")).exits(0);
    format!("file://{}", rig.root.join(folder).display())
}

#[test]
fn a_git_marketplace_is_added_upgraded_and_removed() {
    let rig = rig();
    shop(&rig);
    let url = publish(&rig, "shop");
    let add = || rig.run(&["plugin", "marketplace", "add", &url, "--json"]).exits(0).events()[0]["alreadyAdded"].take();
    assert_eq!([add(), add()], [false, true]);
    assert!(rig.run(&["plugin", "marketplace", "add", "../shop"]).exits(1).err.contains("already comes from"));
    let listed = rig.run(&["plugin", "marketplace", "list", "--json"]).events().remove(0);
    assert_eq!(listed["marketplaces"][0]["marketplaceSource"], json!({"sourceType": "git", "source": url}));
    rig.run(&["plugin", "add", "kit@shop"]).exits(0);

    manifest(&rig, json!({"version": "2.0.0"}));
    publish(&rig, "shop");
    rig.run(&["plugin", "marketplace", "upgrade"]).exits(0);
    assert!(rig.run(&["plugin", "list"]).out.contains("2.0.0"));

    rig.shell("mv ../shop ../moved").exits(0);
    assert!(rig.run(&["plugin", "marketplace", "upgrade", "shop"]).exits(1).err.contains("could not fetch"));
    rig.run(&["plugin", "add", "kit@shop"]).exits(0);
    rig.run(&["plugin", "marketplace", "remove", "shop"]).exits(0);
    assert!(!rig.state.join("plugins/marketplaces/shop").exists() && ask(&rig, "go").0.contains("kit:ship"));
}

#[test]
fn a_ref_is_a_tag_or_a_commit() {
    let rig = rig();
    shop(&rig);
    let url = publish(&rig, "shop");
    let commit = rig.shell("cd ../shop && git tag v1 && git rev-parse HEAD").out;
    manifest(&rig, json!({"version": "2.0.0"}));
    publish(&rig, "shop");
    for reference in ["v1", commit.trim()] {
        rig.run(&["plugin", "marketplace", "add", &url, "--ref", reference]).exits(0);
        rig.run(&["plugin", "marketplace", "upgrade"]).exits(0);
        assert!(rig.run(&["plugin", "add", "kit@shop"]).exits(0).out.contains("1.0.0"));
        rig.run(&["plugin", "marketplace", "remove", "shop"]).exits(0);
    }
}

#[test]
fn a_plugin_comes_from_a_repository_of_its_own() {
    let rig = rig();
    shop(&rig);
    rig.shell("mkdir ../own && mv ../shop/kit ../own/inner").exits(0);
    offer(&rig, json!({"source": "git-subdir", "url": publish(&rig, "own"), "path": "inner", "ref": "main"}));
    assert!(crate::install(&rig).join("skills/ship/SKILL.md").is_file());
}

#[test]
fn a_url_or_a_ref_stays_text() {
    let rig = rig();
    shop(&rig);
    let (url, mark) = (publish(&rig, "shop"), rig.root.join("mark"));
    let touch = format!("touch {}", mark.display());
    rig.git(&["config", "--global", "protocol.ext.allow", "always"]);
    for arguments in [
        [format!("--ref=--upload-pack={touch}"), url.clone()],
        [format!("--ref=$({touch})"), url.clone()],
        ["--ref=main:other".into(), url.clone()],
        ["--ref=main".into(), format!("{url}; {touch}")],
        ["--ref=main".into(), format!("ext::{touch}")],
    ] {
        rig.run(&["plugin", "marketplace", "add", &arguments[0], "--", &arguments[1]]).exits(1);
        assert!(!mark.exists() && !rig.read(rig.state.join("config.toml")).contains("marketplaces"));
    }
}
