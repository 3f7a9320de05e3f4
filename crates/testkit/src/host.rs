//! Hosts that restrict sandboxes, simulated by seccomp filters.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::{EACCES, ENOSYS, EPERM, c_int, c_long};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    /// This machine as it is.
    Native,
    /// A default container: no namespaces, and no borrowing of descriptors.
    Docker,
    /// Ubuntu 24.04, whose AppArmor allows a user namespace but no mounts in it.
    Ubuntu,
    /// A container without Landlock either, where no sandbox can start.
    Bare,
}

const MOUNT_CALLS: [c_long; 9] = [
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_mount_setattr,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_fsmount,
];

const NAMESPACE_FLAGS: [c_int; 7] = [
    libc::CLONE_NEWUSER,
    libc::CLONE_NEWNS,
    libc::CLONE_NEWPID,
    libc::CLONE_NEWNET,
    libc::CLONE_NEWIPC,
    libc::CLONE_NEWUTS,
    libc::CLONE_NEWCGROUP,
];

impl Host {
    /// Makes the command start on this host, in a session of its own, away from the terminal of whoever runs the tests.
    #[allow(unsafe_code, reason = "std has no other way to act between fork and exec")]
    pub(crate) fn receive(self, command: &mut Command) {
        let filters = self.filters();
        let enter = move || {
            rustix::process::setsid()?;
            filters.iter().try_for_each(|filter| seccompiler::apply_filter(filter).or(Err(io::Error::last_os_error())))
        };
        // SAFETY: the filters are built before the fork, so `enter` makes system calls only, and neither allocates
        // nor takes a lock.
        unsafe { command.pre_exec(enter) };
    }

    fn filters(self) -> Vec<BpfProgram> {
        match self {
            Self::Native => vec![],
            Self::Ubuntu => vec![refuse(&MOUNT_CALLS, &[], EACCES)],
            Self::Docker => vec![
                refuse(&MOUNT_CALLS, &[], EPERM),
                refuse(&[libc::SYS_unshare, libc::SYS_setns, libc::SYS_pidfd_getfd], &[], EPERM),
                refuse(&[libc::SYS_clone], &NAMESPACE_FLAGS, EPERM),
                refuse(&[libc::SYS_clone3], &[], ENOSYS),
            ],
            Self::Bare => {
                [Self::Docker.filters(), vec![refuse(&[libc::SYS_landlock_create_ruleset], &[], ENOSYS)]].concat()
            }
        }
    }
}

/// Fails the calls with `errno`: always, or if there are `flags`, when the first argument has one of them.
fn refuse(calls: &[c_long], flags: &[c_int], errno: c_int) -> BpfProgram {
    let has_flag = |flag: &c_int| {
        let flag = u64::from(flag.cast_unsigned());
        let condition = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag), flag);
        SeccompRule::new(vec![condition.unwrap()]).unwrap()
    };
    let rules = calls.iter().map(|&call| (call, flags.iter().map(has_flag).collect())).collect();
    let (refusal, machine) = (SeccompAction::Errno(errno.cast_unsigned()), std::env::consts::ARCH.try_into().unwrap());
    SeccompFilter::new(rules, SeccompAction::Allow, refusal, machine).unwrap().try_into().unwrap()
}
