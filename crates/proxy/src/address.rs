//! Which addresses belong to the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_reserved = matches!(
        address.octets(),
        [0, ..] // this network
            | [100, 64..=127, ..] // carrier-grade NAT
            | [192, 0, 0, _] // protocol assignments
            | [224..=255, ..] // multicast, future use and broadcast
    );
    !(is_reserved || address.is_loopback() || address.is_private() || address.is_link_local())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embeds_public = |high: u16, low: u16| is_public_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] => embeds_public(high, low), // NAT64
        [0x2002, high, low, ..] => embeds_public(high, low),               // 6to4
        [0x2001, 0, .., high, low] => embeds_public(!high, !low),          // Teredo
        [0x2000..=0x3fff, .., 0 | 0x200, 0x5efe, high, low] => embeds_public(high, low), // ISATAP
        [first, ..] => (0x2000..=0x3fff).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_public_internet_is_public() {
        let public = "203.0.113.7 100.128.0.1 172.32.0.1 2001:db8::1 ::ffff:203.0.113.7 64:ff9b::203.0.113.7 \
            2002:cb00:7107::";
        let private = "0.0.0.0 0.1.2.3 127.0.0.2 10.0.0.1 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 192.0.0.1 \
            224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 \
            64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::80ff:fffe 2001:db8::5efe:10.0.0.1";
        for (addresses, expected) in [(public, true), (private, false)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
