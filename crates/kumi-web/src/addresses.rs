//! Keeps a public name from leading to this machine or its private network.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use ip_network::{Ipv4Network, Ipv6Network};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

/// Resolves names to public addresses only. The addresses that it checks are the ones connected
/// to, so a second answer from the name's server cannot differ from the first.
pub(crate) struct PublicOnly {
    /// The user's proxy, which is usually on the private network.
    pub(crate) proxy_host: Option<String>,
}

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let is_proxy = self.proxy_host.as_deref() == Some(name.as_str());
        Box::pin(async move {
            let addresses: Vec<SocketAddr> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !is_proxy {
                check(name.as_str(), addresses.iter().map(SocketAddr::ip))?;
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

fn check(name: &str, mut addresses: impl Iterator<Item = IpAddr>) -> Result<(), String> {
    let fits = |address: &IpAddr| {
        if is_localhost(name) { address.is_loopback() } else { is_public(*address) }
    };
    match addresses.find(|address| !fits(address)) {
        Some(address) => Err(format!("{name} leads to {address}, which is not a public address")),
        None => Ok(()),
    }
}

pub(crate) fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => Ipv4Network::from(address).is_global() && !address.is_multicast(),
        IpAddr::V6(address) => match (address.segments(), address.octets()) {
            // NAT64 and 6to4 addresses stand for the IPv4 address inside them.
            ([0x64, 0xff9b, 0, 0, 0, 0, ..], [.., a, b, c, d])
            | ([0x2002, ..], [_, _, a, b, c, d, ..]) => is_public(Ipv4Addr::new(a, b, c, d).into()),
            ([0x2000..=0x3fff, ..], _) => Ipv6Network::from(address).is_global(),
            _ => false,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(name: &str, addresses: &str) -> Result<(), String> {
        check(name, addresses.split(' ').map(|address| address.parse().unwrap()))
    }

    #[test]
    fn a_public_name_may_lead_only_to_public_addresses() {
        for public in
            ["8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"]
        {
            assert_eq!(verdict("example.com", public), Ok(()));
        }
        let private = "127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 \
                       224.0.0.1 255.255.255.255 ::1 :: fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 \
                       64:ff9b::a00:1 2002:7f00:1::";
        for address in private.split(' ') {
            assert!(verdict("example.com", address).is_err(), "{address}");
        }
    }

    #[test]
    fn one_private_address_among_public_ones_refuses_the_name() {
        let refusal = verdict("example.com", "8.8.8.8 10.0.0.1").unwrap_err();
        assert_eq!(refusal, "example.com leads to 10.0.0.1, which is not a public address");
    }

    #[test]
    fn localhost_may_lead_only_to_loopback() {
        assert_eq!(verdict("localhost", "127.0.0.1 ::1"), Ok(()));
        assert_eq!(verdict("app.localhost.", "127.0.0.1"), Ok(()));
        assert!(verdict("app.localhost", "10.0.0.1").is_err());
        assert!(verdict("localhost.example.com", "127.0.0.1").is_err());
    }
}
