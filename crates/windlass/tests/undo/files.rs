//! What comes back, and what is left alone.

use testkit::{KEY_VARIABLE, Rig, patch, say, sh};

use crate::{assert_has, assert_round_trip, commit, rig, succeeded, tree, work};

#[test]
fn each_path_is_listed_and_the_users_edits_and_git_are_left_alone() {
    let rig = rig();
    commit(&rig, "echo one > tracked; echo a > own");
    rig.write("draft", "draft\n");
    let git = |rig: &Rig| rig.shell("find .git -printf '%p %s %n %T@ %C@\\n' | sort").out;
    let git_before = git(&rig);
    let edit = patch(&["*** Update File: tracked", "@@", "-one", "+1"]);
    succeeded(rig.turn([edit, sh("rm draft; echo x > made"), say("done")]));
    rig.write("own", "edited afterwards\n");

    let (rig, listing) = (rig.without_env(KEY_VARIABLE), "created draft\nremoved made\nchanged tracked\n");
    let changed = tree(&rig);
    assert_eq!(rig.run(&["undo", "--dry-run"]).exits(0).out, listing);
    assert_eq!(tree(&rig), changed);
    assert_eq!(rig.run(&["undo"]).exits(0).out, listing);
    assert_eq!(git(&rig), git_before);
    assert_eq!((rig.read("draft"), rig.read("own")), ("draft\n".into(), "edited afterwards\n".into()));
    assert_eq!(rig.git(&["status", "--short"]), " M own\n?? draft\n");
}

#[test]
fn modes_links_and_folders_come_back_on_every_host() {
    for rig in Rig::on_every_host(env!("CARGO_BIN_EXE_windlass")) {
        commit(
            &rig,
            "mkdir -p deep/er empty was-folder to-link; echo 1 > deep/er/file; chmod 750 deep; echo 2 > private; \
             chmod 600 private; echo 3 > script; echo 4 > was-file; echo 5 > was-folder/file; ln -s script link; \
             ln -s nowhere dangling; echo 6 > to-link/file; echo 7 > locked; head -c 999 /dev/urandom > binary",
        );
        assert_round_trip(&rig, || {
            work(
                &rig,
                "rm -r deep empty private was-file was-folder dangling; chmod 744 script; ln -sf private link; \
                 mkdir was-file; echo x > was-file/new; echo y > was-folder; mv to-link moved; ln -s moved to-link; \
                 echo z > locked; chmod 400 locked; mkdir -p new/er; touch new/er/file; chmod 555 new/er; : > binary",
            )
        });
    }
}

#[test]
fn odd_names_come_back() {
    let rig = rig();
    let each = r#"for name in 'a b' $'new\nline' $'tab\t"q"\\' $'\xff\xfe' é -rf '*' ':(top)x'; do"#;
    commit(&rig, &format!("{each} echo 1 > ./\"$name\"; done"));
    rig.shell(&format!("{each} touch ./\"$name\"; echo 2 > ./\"$name.untracked\"; done")).exits(0);
    let change = format!("{each} echo 3 > ./\"$name\"; mv ./\"$name.untracked\" ./\"$name.moved\"; done");
    assert_round_trip(&rig, || work(&rig, &change));
}

#[test]
fn what_git_converts_comes_back_as_it_was() {
    let rig = rig();
    rig.write(".gitattributes", "*.txt text\n*.rot filter=rot\n");
    rig.git(&["config", "filter.rot.clean", "tr a-z n-za-m"]);
    commit(&rig, r"printf 'a\r\nb\r\n' > crlf.txt; echo abc > same-size.rot; echo 1 > assumed");
    rig.git(&["update-index", "--assume-unchanged", "assumed"]);
    rig.write("assumed", "2\n");
    // An index that is newer than its files vouches for them.
    rig.shell("touch -d tomorrow .git/index").exits(0);
    assert_round_trip(&rig, || work(&rig, "rm crlf.txt same-size.rot assumed"));
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let rig = rig();
    commit(&rig, "echo 1 > file; touch -d 2020-01-01 file");
    for (users, models) in [(2, 3), (4, 5)] {
        rig.shell(&format!("echo {users} > file; touch -d 2020-01-01 file")).exits(0);
        assert_round_trip(&rig, || work(&rig, &format!("echo {models} > file; touch -d 2020-01-01 file")));
    }
}

#[test]
fn ignored_files_come_back_only_if_a_patch_touched_them() {
    let rig = rig();
    commit(&rig, r"printf '.env\nout/\n*.log\n' > .gitignore; echo old > .env; mkdir logs; touch logs/a.log");
    let edit = patch(&["*** Update File: .env", "@@", "-old", "+new", "*** Add File: out/sub/new", "+x"]);
    succeeded(rig.turn([edit, sh("echo more >> .env; echo x > build.log; echo x > logs/readme"), say("done")]));
    assert_eq!(rig.run(&["undo"]).exits(0).out, "changed .env\nremoved logs/readme\nremoved out/sub/new\n");
    assert_eq!((rig.read(".env"), rig.read("build.log")), ("old\n".into(), "x\n".into()));
    assert!(!rig.path("out").exists());
}

#[test]
fn a_change_to_what_is_ignored_loses_no_file() {
    let rig = rig();
    commit(&rig, "echo .env > .gitignore; echo 1 > .env");
    rig.write("notes", "1\n");
    work(&rig, "echo notes > .gitignore; sed -i s/1/2/ .env notes");
    assert_eq!(rig.run(&["undo"]).exits(0).out, "changed .gitignore\nchanged notes\n");
    assert_eq!((rig.read(".env"), rig.read("notes")), ("2\n".into(), "1\n".into()));
}

#[test]
fn what_has_no_copy_is_named_and_left() {
    let rig = rig();
    commit(&rig, "echo .env > .gitignore; echo 1 > .env; echo 1 > small");
    rig.shell("truncate -s 40M large untouched").exits(0);
    // After a whole run, `.env` is clearly older than the next turn.
    work(&rig, "true");
    work(&rig, "echo x >> large; echo 2 > small; mv .env stray; git init -q nested");
    let run = rig.run(&["undo"]).exits(1);
    assert_eq!(run.out, "changed small\nleft    large\nleft    nested\nleft    stray\n");
    assert_has(&run.err, "no copy is kept");
    assert_eq!((rig.read("small"), rig.read("stray")), ("1\n".into(), "1\n".into()));
}

#[test]
fn a_new_folder_stays_for_what_the_user_has_put_in_it() {
    let rig = rig();
    work(&rig, "mkdir new; touch new/models");
    rig.write("new/users", "");
    assert_eq!(rig.run(&["undo"]).exits(0).out, "removed new/models\n");
    assert!(rig.path("new/users").exists());
}

#[test]
fn a_snapshot_that_builds_on_an_earlier_one_follows_every_change_between_them() {
    let rig = rig();
    commit(&rig, "mkdir kept; echo 1 | tee edited same kept/file; echo cache > .gitignore; mkdir cache; sleep 0.1");
    for between in [
        "true",
        "echo user >> edited; echo 1 > kept/new",
        "mkdir later; echo 1 > later/file",
        "echo later > .gitignore; echo 1 > cache/file",
        "git add -A; git commit -qm more; echo user >> same; git gc -q --prune=now",
    ] {
        rig.shell(&format!("{between}; sleep 0.1")).exits(0);
        let every_file = "$(git ls-files --cached --others --exclude-standard)";
        assert_round_trip(&rig, || work(&rig, &format!("echo '# turn' | tee -a {every_file}")));
    }
    work(&rig, "echo 2 > later/file; echo 2 > cache/file");
    rig.run(&["undo"]).exits(0);
    assert_eq!([rig.read("later/file"), rig.read("cache/file")], ["2\n", "1\n"]);
}
