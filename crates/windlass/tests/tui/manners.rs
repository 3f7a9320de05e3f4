//! How it treats the terminal.

use testkit::{KEY_VARIABLE, Signal, say, sh, until};

use crate::terminal::Terminal;
use crate::{assert_has, rig};

#[test]
fn without_a_terminal_it_points_to_exec() {
    let run = rig().run(&["hello"]);
    assert_eq!(run.code, 1);
    assert_has(&run.err, "windlass exec");
}

#[test]
fn its_flags_are_not_lost_on_a_subcommand() {
    let rig = rig();
    for args in [&["-s", "read-only", "exec", "go"][..], &["--yolo", "resume"], &["login"]] {
        assert_eq!(rig.run(args).code, 2, "{args:?}");
    }
}

#[test]
fn without_a_key_it_says_how_to_get_going() {
    let seen = Terminal::start(&rig().without_env(KEY_VARIABLE), &[]).exits(1);
    assert_has(&seen, KEY_VARIABLE);
    assert_has(&seen, "windlass --oss");
}

#[test]
fn a_signal_restores_the_terminal_and_ends_commands() {
    for (signal, code) in [(Signal::TERM, 143), (Signal::HUP, 129)] {
        let rig = rig();
        rig.model.play([sh(rig.sleep()).arg("yield_time_ms", 30_000)]);
        let mut terminal = Terminal::start(&rig, &["go"]);
        until("the command runs", || !rig.sleepers().is_empty());
        terminal.shows("$ sleep").keys("\x0f").shows("q closes").agent.signal(signal);
        terminal.exits(code);
        assert!(rig.sleepers().is_empty());
    }
}

#[test]
fn it_is_suspended_and_comes_back() {
    let rig = rig();
    let script = r#"set -m; "$0"; stty -a | grep -o ' icanon'; echo stopped; read; fg"#;
    let mut terminal = Terminal::run(&rig, &["bash", "-c", script, rig.binary.to_str().unwrap()]);
    terminal.shows("gpt-5.5").keys("a draft\x1a").shows(" icanon\nstopped");
    assert!(terminal.is_restored() && !terminal.seen().contains("a draft"));
    terminal.keys("\n").shows("▌ a draft").keys("\x03\x03");
    terminal.exits(0);
}

#[test]
fn the_editor_gets_the_draft_and_the_terminal() {
    let rig = rig().env("EDITOR", r#"f() { echo editing; read more; echo " $more" >> "$1"; }; f"#);
    Terminal::open(&rig, &[]).keys("first\x07").shows("editing").keys("second\n").shows("▌ first second");
    Terminal::open(&rig.env("VISUAL", "false"), &[]).keys("kept\x07").shows("The draft is unchanged").shows("▌ kept");
}

#[test]
fn it_follows_the_width_and_sends_no_colour_or_foreign_code() {
    let rig = rig().env("NO_COLOR", "1");
    rig.model.play([sh(r"printf '\033]2;title\007\033[31mred'"), say("\x1b]2;title\x07`the-answer`")]);
    let mut terminal = Terminal::start(&rig, &["go"]);
    terminal.ends_with("the-answer").keys(&"abcdefghi ".repeat(6)).keys("end").shows("end");
    let seen = terminal.resize(40).shows("▌ abcdefghi abcdefghi abcdefghi end").seen();
    assert_eq!([seen.matches('▌').count(), seen.matches("the-answer").count()], [2, 1], "{seen}");
    assert!(!["\x1b]2", "\x1b[31m", "\x1b[38;"].iter().any(|code| terminal.codes.contains(code)));
}

#[test]
fn keys_are_decoded_however_many_come_at_once() {
    let rig = rig();
    let mut terminal = Terminal::open(&rig, &[]);
    terminal
        .keys(&"x\x08".repeat(1000))
        .keys("one 你好\x1b[1;5Dü\x1bOH>\x05\n\x1b[200~a\r\nb\x1b[201~\x1b[13;2ucd\x17\x1f!");
    terminal.shows("▌ >one ü你好\n▌ a\n▌ b\n▌ cd!");
}
