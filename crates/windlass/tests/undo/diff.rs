//! `windlass diff`.

use testkit::KEY_VARIABLE;

use crate::{assert_has, commit, rig, tree, work, work_on};

#[test]
fn git_applies_it_to_the_tree_from_before() {
    let rig = rig();
    commit(
        &rig,
        r"printf 'a\r\nb\r\n' > crlf; printf 'caf\xe9\n' > latin; printf 'a\0b' > binary; echo 1 > script; \
          echo 1 > gone; ln -s gone link; echo 1 > to-link; printf 'no end' > $'odd \n\xff name'",
    );
    let thread = work(
        &rig,
        r"printf 'a\r\nc\r\n' > crlf; printf 'th\xe9\n' > latin; printf '\0\x01' > binary; chmod +x script; rm gone; \
          ln -sf crlf link; ln -sf crlf to-link; echo x >> odd*; mkdir new; touch new/empty; echo 1 > passing",
    );
    work_on(&rig, &thread, "more", r"rm passing; printf '\e[1m\n' >> crlf");
    let (after, rig) = (tree(&rig), rig.without_env(KEY_VARIABLE));
    let diff = rig.run(&["diff"]).exits(0).out;
    assert_has(&diff, "diff --git a/crlf b/crlf\n");
    assert!(!diff.contains("passing"), "{diff}");
    rig.write("../changes.diff", diff);
    rig.shell("git checkout -q . && git clean -qfd && git apply ../changes.diff").exits(0);
    assert_eq!(tree(&rig), after);
}

#[test]
fn it_has_only_what_is_the_threads_and_in_effect() {
    let rig = rig();
    let thread = work(&rig, "echo 1 > kept; echo 1 > reverted");
    rig.run(&["undo", "reverted"]).exits(0);
    rig.write("users", "1\n");
    work_on(&rig, &thread, "more", "echo 1 > undone");
    rig.run(&["undo"]).exits(0);
    let diff = rig.run(&["diff", &thread]).exits(0).out;
    assert_eq!(diff.lines().filter(|line| line.starts_with("diff")).collect::<Vec<_>>(), ["diff --git a/kept b/kept"]);
    rig.run(&["undo", "--earlier"]).exits(0);
    assert_eq!(rig.run(&["diff"]).exits(0).out, "");
}

#[test]
fn one_with_a_masked_secret_does_not_pass_for_whole() {
    let rig = rig();
    commit(&rig, &format!("echo {} > settings", testkit::API_KEY));
    work(&rig, "echo more >> settings");
    let run = rig.run(&["diff"]).exits(1);
    assert!(!run.out.contains(testkit::API_KEY) && run.out.contains("+more") && run.err.contains("masked"), "{run}");
}
