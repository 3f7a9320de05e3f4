//! Programs that talk. Every call here would wait for ever, were it not for the prompt or the exit.

use testkit::write_stdin;

use super::*;

fn typed(keys: &str) -> Reply {
    patient(write_stdin(keys))
}

#[test]
fn each_answer_of_a_repl_is_in_its_own_result_however_long_it_thinks() {
    let slow = typed("import time; time.sleep(0.4); print(6 * 7, 'slow')\n");
    let calls = [in_terminal("python3 -q"), typed("6 * 7\n"), slow, write_stdin(""), typed("exit(5)\n")];
    let (_, [prompt, quick, slow, poll, end]) = play(&rig(), calls);
    assert_eq!([output(&prompt), output(&quick)], [">>> ", "6 * 7\n42\n>>> "]);
    assert!(slow.ends_with("\n42 slow\n>>> "), "{slow}");
    assert_has(&poll, &["Process running"]);
    assert_has(&end, &["exited with code 5"]);
}

#[test]
fn a_shell_is_back_at_its_prompt_only_when_its_job_is_done() {
    let calls = [in_terminal("PS1='% ' bash --norc"), typed("sleep 0.3; echo $((6*7))x\n"), typed("\x04")];
    let (_, [_, answer, end]) = play(&rig(), calls);
    assert_has(&answer, &["\n42x\n"]);
    assert_has(&end, &["exited with code 0"]);
}

#[test]
fn ctrl_c_stops_the_job_and_spares_the_program() {
    let start = in_terminal("python3 -q");
    let (_, [_, stopped, alive]) = play(&rig(), [start, typed("\x03"), typed("6 * 7\n")]);
    assert_has(&stopped, &["KeyboardInterrupt", "Process running"]);
    assert_has(&alive, &["\n42\n"]);
}

#[test]
fn a_write_to_a_program_that_does_not_read_blocks_nothing() {
    let rig = rig();
    let deaf = in_background(rig.sleep()).arg("tty", true);
    let flood = write_stdin(&"unread\n".repeat(30_000)).arg("yield_time_ms", 250).arg("max_output_tokens", 10);
    let (_, [_, written, other]) = play(&rig, [deaf, flood, sh("echo free")]);
    assert_has(&written, &["Process running"]);
    assert_eq!(output(&other), "free\n");
}

#[test]
fn a_long_input_arrives_whole() {
    let input = "a line of input\n".repeat(10_000) + "\x04";
    let (_, [_, counted]) = play(&rig(), [in_terminal("stty -echo; wc -l"), typed(&input)]);
    assert_has(&counted, &["exited with code 0", "Output:\n10000\n"]);
}

#[test]
fn a_full_screen_program_gives_its_screen() {
    let rig = rig();
    let program = "\
import curses
def main(screen):
    screen.addstr(2, 4, 'bottom')
    screen.addstr(0, 0, 'top')
    while (key := screen.getkey()) != 'q':
        screen.addstr(1, 0, 'key ' + key)
curses.wrapper(main)
print('left')
";
    rig.write("menu.py", program);
    let (_, results) = play(&rig, [in_terminal("python3 menu.py"), typed("a"), typed("b"), typed("q")]);
    let screens = ["top\n\n    bottom\n", "top\nkey a\n    bottom\n", "top\nkey b\n    bottom\n", "left\n"];
    assert_eq!(results.each_ref().map(|result| output(result)), screens);
}

#[test]
fn a_brief_wait_for_more_keys_is_no_prompt_unless_it_goes_on() {
    let rig = rig();
    let program = "\
import select, sys
input()
select.select([sys.stdin], [], [], 0.02)
print('redrawn')
while not select.select([sys.stdin], [], [], 0.05)[0]:
    pass
";
    rig.write("editor.py", program);
    let (_, [_, answer]) = play(&rig, [in_terminal("python3 editor.py"), typed("\n")]);
    assert_has(&answer, &["Process running", "redrawn"]);
}

#[test]
fn no_pager_or_editor_waits_for_a_person() {
    let rig = rig().env("PAGER", "sleep 600").env("EDITOR", "sleep 600");
    rig.git(&["commit", "-q", "--allow-empty", "-m", &format!("subject\n\n{}", "line\n".repeat(300))]);
    rig.git(&["config", "core.pager", "sleep 600"]);
    rig.git(&["config", "core.editor", "sleep 600"]);
    let scripts = ["git log", "$(git var GIT_EDITOR) file", "$EDITOR file", "python3 -c 'help(str)'"];
    for result in play(&rig, scripts.map(in_terminal)).1 {
        assert_has(&result, &["exited with code 0"]);
    }
}

#[test]
fn a_password_prompt_fails_on_a_pipe_and_is_shown_on_a_terminal() {
    let ask = "python3 -c 'import getpass; print(len(getpass.getpass()))'";
    let git = "printf 'protocol=https\\nhost=example.invalid\\n' | git credential fill";
    let calls = [patient(sh(ask)), in_terminal(git), in_terminal(ask), typed("dummy\n")];
    let (_, [pipe, git, prompt, answer]) = play(&rig(), calls);
    assert_has(&pipe, &["exited with code 1"]);
    assert_has(&git, &["exited with code 128"]);
    assert_has(&prompt, &["Process running", "Password: "]);
    assert_eq!(output(&answer), "\n5\n");
}
