//! The prompt, from an argument and from stdin.

use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use testkit::{Gate, Rig, say, until};

use crate::{assert_has, assert_turned_away, rig};

fn prompt(rig: &Rig) -> String {
    let request = rig.model.latest();
    let content = &request.body()["input"].as_array().unwrap().last().unwrap()["content"];
    content.as_str().or_else(|| content.as_array()?.last()?["text"].as_str()).unwrap().to_owned()
}

#[test]
fn argument_and_stdin_combine() {
    let rig = rig();
    for (args, stdin, expected) in [
        (&["exec", "go"][..], "", "go"),
        (&["exec", "go"], " \n", "go"),
        (&["exec"], " größe\n", " größe\n"),
        (&["exec", "-"], "piped", "piped"),
        (&["exec", "go"], "a\nb\n", "go\n\n<stdin>\na\nb\n</stdin>"),
        (&["exec", "--", "--json"], "", "--json"),
    ] {
        rig.run_with_stdin(args, stdin).exits(0);
        assert_eq!(prompt(&rig), expected);
    }
}

#[test]
fn any_common_encoding_is_read() {
    let rig = rig();
    for (bytes, expected) in
        [(&b"\xef\xbb\xbf\xc3\xb6k"[..], "ök"), (b"\xff\xfe\xf6\0k\0", "ök"), (b"a\xffb", "a\u{fffd}b")]
    {
        rig.run_with_stdin(&["exec"], bytes).exits(0);
        assert_eq!(prompt(&rig), expected);
    }
    rig.spawn(rig.command(&["exec"]).arg(OsStr::from_bytes(b"caf\xe9"))).finish().exits(0);
    assert_eq!(prompt(&rig), "caf\u{fffd}");
}

#[test]
fn no_prompt_and_an_endless_one_are_turned_away() {
    let rig = rig();
    for args in [&["exec"][..], &["exec", "-"], &["exec", " "]] {
        assert_turned_away(&rig, rig.run_with_stdin(args, " \n"), 1, "there is no prompt");
    }
    assert_turned_away(&rig, rig.shell(&format!("yes | '{}' exec go", rig.binary.display())), 1, "16 MiB");
}

#[test]
fn a_pipe_that_the_caller_forgot_is_closed() {
    let (rig, gate) = (rig(), Gate::default());
    rig.model.play([say("done").after(&gate)]);
    let mut agent = rig.spawn(rig.command(&["exec", "go"]).stdin(Stdio::piped()));
    rig.model.request(0);
    assert_eq!(agent.child.stdin.as_mut().unwrap().write(b"late").unwrap_err().kind(), ErrorKind::BrokenPipe);
    gate.open();
    assert_has(&agent.finish().exits(0).err, "Nothing came on stdin");
}

#[test]
fn a_socket_that_the_caller_forgot_is_closed() {
    let (rig, (_ours, theirs)) = (rig(), UnixStream::pair().unwrap());
    rig.spawn(rig.command(&["exec", "go"]).stdin(OwnedFd::from(theirs))).finish().exits(0);
    assert_eq!(prompt(&rig), "go");
}

#[test]
fn a_slow_writer_is_awaited() {
    let rig = rig();
    // `cat` stands between, so that no ancestor writes to the pipe, while a subshell holds its reading end.
    let pipeline = format!("cat | ('{}' exec go; exit $?)", rig.binary.display());
    let cases = [
        (
            rig.spawn(rig.program("bash").args(["-c", &pipeline]).stdin(Stdio::piped())),
            "",
            "go\n\n<stdin>\nlate\n</stdin>",
        ),
        (rig.spawn(rig.command(&["exec"]).stdin(Stdio::piped())), "", "late"),
        (
            rig.spawn(rig.command(&["exec", "go"]).stdin(Stdio::piped())),
            "early ",
            "go\n\n<stdin>\nearly late\n</stdin>",
        ),
    ];
    let cases = cases.map(|(mut agent, early, expected)| {
        agent.child.stdin.as_mut().unwrap().write_all(early.as_bytes()).unwrap();
        (agent, expected)
    });
    for (mut agent, expected) in cases {
        until("it says that it waits", || agent.err().contains("Waiting for the end of stdin"));
        agent.feed("late");
        agent.finish().exits(0);
        assert_eq!(prompt(&rig), expected);
    }
}
