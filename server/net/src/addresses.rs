//! Which addresses are on the internet, rather than on this machine or its private network.

use std::net::{IpAddr, Ipv4Addr};

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(own) => {
            let is_special =
                matches!(own.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
            !(own.is_private() || own.is_loopback() || own.is_link_local() || is_special)
        }
        IpAddr::V6(own) => match own.segments() {
            // These carry an IPv4 address, and lead to it.
            [0x64, 0xFF9B, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            }
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}
