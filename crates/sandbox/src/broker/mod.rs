//! Makes every connection on a command's behalf, so that none reaches a socket of the host.
//!
//! Letting a checked call go on would not do: another thread could swap its address after the check.

mod sockets;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType, connect, socket};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use sockets::Name;
pub(crate) use sockets::can_list_sockets;

use crate::init::Context;
use crate::{Channel, Refusal, Report, Tier, sys};

/// The C library tries these in most programs, and does without them.
const TRIED_BY_HABIT: [&str; 5] = ["/run/nscd", "/run/systemd", "/var/lib/sss", "/run/samba", "/dev/log"];

pub(crate) struct Broker(Arc<Shared>);

struct Shared {
    listener: OwnedFd,
    channel: Channel,
    context: Context,
    init: Pid,
    proxy_port: Option<u16>,
}

impl Broker {
    pub(crate) fn new(
        listener: OwnedFd,
        channel: &Channel,
        context: &Context,
        init: Pid,
        proxy_port: Option<u16>,
    ) -> io::Result<Self> {
        let channel = Channel(channel.0.try_clone()?);
        Ok(Self(Arc::new(Shared { listener, channel, context: context.clone(), init, proxy_port })))
    }

    /// Serves one waiting call, on a thread of its own since connecting can block.
    pub(crate) fn serve_next(&self) {
        let Ok(call) = sys::next_notification(self.as_fd()) else { return };
        let shared = Arc::clone(&self.0);
        let serve = move || {
            let errno = shared.connect(&call).map_or_else(|error| error.raw_os_error().unwrap_or(libc::EACCES), |()| 0);
            sys::answer_notification(shared.listener.as_fd(), call.id, errno);
        };
        if std::thread::Builder::new().spawn(serve).is_err() {
            sys::answer_notification(self.as_fd(), call.id, libc::EAGAIN);
        }
    }
}

impl AsFd for Broker {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.listener.as_fd()
    }
}

impl Shared {
    fn connect(&self, call: &libc::seccomp_notif) -> io::Result<()> {
        let [descriptor, pointer, length, ..] = call.data.args;
        let caller = PathBuf::from(format!("/proc/{}", call.pid));
        let mut address = [0; size_of::<libc::sockaddr_storage>()];
        let address = address.get_mut(..length as u32 as usize).ok_or(Errno::INVAL)?;
        File::open(caller.join("mem"))?.read_exact_at(address, pointer).map_err(|_| Errno::FAULT)?;
        let process = pidfd_open(process_of(&caller).ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
        let socket = pidfd_getfd(process, descriptor as i32, PidfdGetfdFlags::empty())?;
        if !sys::is_still_waiting(self.listener.as_fd(), call.id) {
            return Err(Errno::SRCH.into());
        }
        let (family, rest) = address.split_first_chunk().ok_or(Errno::INVAL)?;
        match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_UNIX, [0, ..]) => self.admit_abstract(rest)?,
            (libc::AF_UNIX, [_, ..]) => return self.connect_to_path(&socket, &caller, rest),
            (family @ (libc::AF_INET | libc::AF_INET6), _) => {
                self.admit_address(internet_address(family, rest).ok_or(Errno::INVAL)?)?;
            }
            _ => {}
        }
        sys::connect(socket.as_fd(), address)
    }

    fn connect_to_path(&self, socket_of_caller: &OwnedFd, caller: &Path, name: &[u8]) -> io::Result<()> {
        let path = Path::new(OsStr::from_bytes(name.split(|byte| *byte == 0).next().unwrap_or(name)));
        let path =
            path.strip_prefix("/proc/self").map_or_else(|_| caller.join("cwd").join(path), |own| caller.join(own));
        let target = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let link = format!("/proc/self/fd/{}", target.as_raw_fd());
        let (address, real) = (SocketAddrUnix::new(link.as_str())?, fs::read_link(&link)?);
        if self.context.setup.unix_sockets.contains(&real) || self.is_ours(sockets::unix(&Name::of_file(&target)?)?) {
            return Ok(connect(socket_of_caller, &address)?);
        }
        // Programs delete a socket that refuses them, so only a dead one may. This probe is seen by no server.
        if connect(socket(AddressFamily::UNIX, SocketType::DGRAM, None)?, &address) == Err(Errno::CONNREFUSED) {
            return Err(Errno::CONNREFUSED.into());
        }
        if TRIED_BY_HABIT.iter().any(|place| real.starts_with(place)) {
            return Err(Errno::ACCESS.into());
        }
        self.refuse(Refusal::Socket(real.display().to_string()), Errno::ACCESS)
    }

    fn admit_abstract(&self, name: &[u8]) -> io::Result<()> {
        if !self.context.shares_network() {
            return Ok(());
        }
        match sockets::unix(&Name::Abstract(name))? {
            bound if bound.is_empty() => Err(Errno::CONNREFUSED.into()),
            bound if self.is_ours(bound.clone()) => Ok(()),
            _ => self.refuse(Refusal::Socket(format!("@{}", name[1..].escape_ascii())), Errno::ACCESS),
        }
    }

    fn admit_address(&self, address: SocketAddr) -> io::Result<()> {
        let ip = address.ip().to_canonical();
        if self.context.setup.host_network {
            return Ok(());
        }
        if !ip.is_loopback() && !ip.is_unspecified() {
            return self.refuse(Refusal::Address(address.to_string()), Errno::NETUNREACH);
        }
        let is_proxy = Some(address.port()) == self.proxy_port && ip == std::net::Ipv4Addr::LOCALHOST;
        if self.context.abilities.tier == Tier::Namespaces || is_proxy {
            return Ok(());
        }
        match sockets::tcp_listeners(address.port()) {
            listeners if listeners.is_empty() => Err(Errno::CONNREFUSED.into()),
            listeners if listeners.iter().all(|listener| self.is_ours(vec![*listener])) => Ok(()),
            _ => self.refuse(Refusal::Address(address.to_string()), Errno::CONNREFUSED),
        }
    }

    /// In a network namespace of our own, any socket that the kernel lists is ours.
    fn is_ours(&self, sockets: Vec<u64>) -> bool {
        !sockets.is_empty() && (!self.context.shares_network() || sockets::is_any_held_below(self.init, &sockets))
    }

    fn refuse(&self, refusal: Refusal, errno: Errno) -> io::Result<()> {
        let _ = self.channel.send(&Report::Refused(refusal), &[]);
        Err(errno.into())
    }
}

/// The process that a thread belongs to.
fn process_of(thread: &Path) -> Option<Pid> {
    let status = fs::read(thread.join("status")).ok()?;
    let id = status.split(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(b"Tgid:"))?;
    Pid::from_raw(str::from_utf8(id).ok()?.trim().parse().ok()?)
}

/// Reads what follows the family in a `sockaddr_in` or `sockaddr_in6`.
fn internet_address(family: i32, fields: &[u8]) -> Option<SocketAddr> {
    let (port, rest) = fields.split_first_chunk()?;
    let ip = match family {
        libc::AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
        _ => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
    };
    Some(SocketAddr::new(ip, u16::from_be_bytes(*port)))
}
