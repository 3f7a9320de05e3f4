//! Which tier a host gets, and what happens where there is none.

use testkit::{Host, Rig, say, sh};

use crate::machine::{BINARY, best_host, every_host, every_kernel};

#[test]
fn the_weaker_tier_says_its_limits_once_and_the_full_one_nothing() {
    for machine in every_kernel() {
        let run = machine.confined("true").exits(0);
        assert_eq!(run.err.matches("the sandbox is weaker").count(), usize::from(!machine.has_namespaces), "{run}");
        assert_eq!(run.err.contains("cannot open network sockets"), !machine.has_broker, "{run}");
        assert!(!machine.has_namespaces || run.err.is_empty(), "{run}");
    }
}

#[test]
fn with_neither_tier_only_an_explicit_flag_runs_a_command() {
    let bare = || Rig::new(BINARY).on(Host::Bare);
    for rig in [bare(), bare().unprivileged(), Rig::new(BINARY).on(Host::Ubuntu).landlock_abi(2)] {
        let run = rig.run(&["sandbox", "-s", "workspace-write", "touch", "ran"]).exits(1);
        for part in ["cannot start", "os error", "Landlock", "packaging/apparmor/windlass", "danger-full-access"] {
            assert!(run.err.contains(part), "{part}: {run}");
        }
        assert!(!rig.path("ran").exists());
        rig.run(&["sandbox", "-s", "danger-full-access", "touch", "ran"]).exits(0);
        assert!(rig.path("ran").exists());
    }
}

#[test]
fn with_neither_tier_the_model_is_not_asked() {
    let rig = Rig::new(BINARY).on(Host::Bare);
    let run = rig.turn([sh("touch ran"), say("done")]).exits(1);
    assert!(rig.requests().is_empty() && run.to_string().contains("the sandbox cannot start"), "{run}");
}

#[test]
fn what_the_weaker_tier_cannot_enforce_is_an_error() {
    for machine in every_host() {
        let check = |flags: &[&str], is_enforceable: bool, complaint: &str| {
            let run = machine.confined_with(flags, "echo ran").exits(i32::from(!is_enforceable));
            assert!(
                run.out.contains("ran") == is_enforceable && (is_enforceable || run.err.contains(complaint)),
                "{run}"
            );
        };
        check(&["-c", "require_namespaces=true"], machine.has_namespaces, "require_namespaces");
        check(&["--allow-host", "127.0.0.2"], machine.has_broker, "allowlist");
        machine.restrict("':workspace_roots' = { '.env' = 'deny' }");
        check(&[], machine.has_namespaces, "cannot be hidden");
    }
}

#[test]
fn below_another_supervisor_it_does_without_sockets() {
    for machine in every_host() {
        let inner = format!("WINDLASS_HOME=$PWD/state CODEX_HOME=$PWD/state {:?} sandbox", machine.binary);
        let run = machine.confined(&format!("{inner} touch inner; touch outer")).exits(0);
        assert!(run.out.contains("cannot open network sockets") && run.out.contains("does not allow writing"), "{run}");
        assert!(machine.path("outer").exists() && !machine.path("inner").exists());
    }
}

#[test]
fn a_folder_that_does_not_exist_is_named_and_nothing_runs() {
    let run = best_host().confined_with(&["-s", "workspace-write", "--add-dir", "../missing"], "echo ran").exits(1);
    assert!(run.out.is_empty() && run.err.contains("missing"), "{run}");
}

/// With arguments so wrong that the kernel would give another error.
const FORBIDDEN_CALLS: &str = r#"
#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#define TRY(name, ...) (syscall(SYS_##name, __VA_ARGS__) < 0 && (errno == EPERM || errno == ENOSYS) && puts(#name))
int main(void) {
    TRY(clone3, 0, 0);
    TRY(io_uring_enter, -1, 0, 0, 0, 0, 0);
    TRY(ioctl, -1, TIOCSTI | 1UL << 32, 0);
    TRY(setns, -1, 0);
    TRY(socket, AF_VSOCK, -1, 0);
    TRY(umount2, 0, -1);
    TRY(unshare, -1);
}
"#;

#[test]
fn calls_that_lead_out_are_filtered() {
    for machine in every_host() {
        machine.write("calls.c", FORBIDDEN_CALLS);
        let run = machine.confined("cc calls.c -o calls && ./calls").exits(0);
        assert_eq!(run.out, "clone3\nio_uring_enter\nioctl\nsetns\nsocket\numount2\nunshare\n");
        if machine.has_namespaces {
            assert_eq!(machine.shell("./calls").out.replace("io_uring_enter\n", ""), "");
        }
    }
}

#[test]
fn a_command_has_no_privileges_but_roots_over_files() {
    for machine in every_host() {
        let status = machine.confined("id -u; cat /proc/self/status").exits(0).out;
        let kept = if status.starts_with("0\n") { "1b" } else { "00" };
        assert!(status.contains(&format!("CapPrm:\t00000000000000{kept}\n")), "{status}");
        assert!(status.contains("NoNewPrivs:\t1\n") && status.contains("Seccomp:\t2\n"), "{status}");
    }
}
