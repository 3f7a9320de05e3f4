//! Which sockets are bound to an address in this network namespace, and who holds them. A socket is its inode.

use std::fs;
use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, StatxFlags, statx};
use rustix::io::{Errno, read, write};
use rustix::net::{AddressFamily, SocketType, netlink, socket};
use rustix::process::Pid;

use crate::tree;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const SHOW_NAME_AND_FILE: u32 = 0b11;
const ATTRIBUTE_NAME: u16 = 0;
const ATTRIBUTE_FILE: u16 = 1;
/// The states in which a socket takes connections or datagrams: established, closed and listening.
const STATES: u32 = 1 << 1 | 1 << 7 | 1 << 10;

pub(super) enum Name<'a> {
    Abstract(&'a [u8]),
    /// An inode and a device, as the kernel reports them.
    File([u8; 8]),
}

impl Name<'_> {
    pub(super) fn of_file(file: &OwnedFd) -> io::Result<Self> {
        let stat = statx(file, "", AtFlags::EMPTY_PATH, StatxFlags::INO | StatxFlags::MNT_ID)?;
        // The device of the mount, which on btrfs and overlays is not that of the file.
        let mounts = fs::read("/proc/self/mountinfo")?;
        let device = String::from_utf8_lossy(&mounts).lines().find_map(|line| {
            let mut fields = line.split(' ');
            fields.next().filter(|id| id.parse() == Ok(stat.stx_mnt_id))?;
            let (major, minor) = fields.nth(1)?.split_once(':')?;
            Some(major.parse::<u32>().ok()? << 20 | minor.parse::<u32>().ok()?)
        });
        let mut both = [0; 8];
        both[..4].copy_from_slice(&(stat.stx_ino as u32).to_ne_bytes());
        both[4..].copy_from_slice(&device.ok_or(Errno::ACCESS)?.to_ne_bytes());
        Ok(Self::File(both))
    }
}

pub(crate) fn can_list_sockets() -> bool {
    dump(0, &Name::Abstract(&[])).is_ok()
}

pub(super) fn unix(name: &Name) -> io::Result<Vec<u64>> {
    dump(STATES, name)
}

fn dump(states: u32, name: &Name) -> io::Result<Vec<u64>> {
    let wanted = match name {
        Name::Abstract(name) => (ATTRIBUTE_NAME, *name),
        Name::File(file) => (ATTRIBUTE_FILE, &file[..]),
    };
    let kernel = socket(AddressFamily::NETLINK, SocketType::DGRAM, Some(netlink::SOCK_DIAG))?;
    let kind = u32::from(SOCK_DIAG_BY_FAMILY) | ((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u32) << 16;
    // A `nlmsghdr` and a `unix_diag_req`, on a little-endian machine.
    let request = [40, kind, 0, 0, libc::AF_UNIX as u32, states, 0, SHOW_NAME_AND_FILE, 0, 0];
    write(&kernel, request.map(u32::to_le_bytes).as_flattened())?;

    let mut found = Vec::new();
    let mut buffer = vec![0; 32 << 10];
    loop {
        let length = read(&kernel, &mut buffer)?;
        for (kind, body) in records(&buffer[..length], 16, |head| (word(head), word(&head[4..]) as u16)) {
            match i32::from(kind) {
                libc::NLMSG_DONE if word(body) == 0 => return Ok(found),
                libc::NLMSG_DONE | libc::NLMSG_ERROR => return Err(Errno::ACCESS.into()),
                _ => {}
            }
            let Some((socket, attributes)) = body.split_at_checked(16) else { continue };
            if records(attributes, 4, |head| (word(head) & 0xffff, (word(head) >> 16) as u16)).any(|it| it == wanted) {
                found.push(word(&socket[4..]).into());
            }
        }
    }
}

fn word(bytes: &[u8]) -> u32 {
    bytes.first_chunk().map_or(0, |word| u32::from_le_bytes(*word))
}

/// Netlink's messages and attributes alike: a head that gives length and kind, a body, and padding to four bytes.
fn records(mut bytes: &[u8], head: usize, parse: fn(&[u8]) -> (u32, u16)) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let (length, kind) = parse(bytes.get(..head)?);
        let body = bytes.get(head..length as usize)?;
        bytes = bytes.get(length.next_multiple_of(4) as usize..).unwrap_or_default();
        Some((kind, body))
    })
}

pub(super) fn tcp_listeners(port: u16) -> Vec<u64> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| fs::read_to_string(table).unwrap_or_default());
    let suffix = format!(":{port:04X}");
    let listener = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, "0A", _, _, _, _, _, inode, ..] if local.ends_with(&suffix) => inode.parse().ok(),
        _ => None,
    };
    tables.iter().flat_map(|table| table.lines()).filter_map(listener).collect()
}

pub(super) fn is_any_held_below(init: Pid, sockets: &[u64]) -> bool {
    let names: Vec<_> = sockets.iter().map(|inode| format!("socket:[{inode}]")).collect();
    let commands = tree::children(init).into_iter().flat_map(tree::descendants);
    let mut open = commands.flat_map(|pid| tree::entries(format!("/proc/{pid}/fd"))).flat_map(fs::read_link);
    open.any(|target| names.iter().any(|name| target.as_os_str() == name.as_str()))
}
