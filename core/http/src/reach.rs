//! Which hosts a client may send to, for work that must not be aimed at strangers by a slip.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;

use testpion_format::{Error, ErrorKind};
use url::{Host, Url};

use crate::transport::is_local_name;

/// Amazon's metadata service, which over IPv6 has a private address and not a link-local one.
const METADATA: Ipv6Addr = Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254);

/// A client holds every request to it, each hop of a redirect and each new connection included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    #[default]
    Anywhere,
    /// This computer, private networks, and the hosts that are named here.
    Local(Arc<[String]>),
}

impl Reach {
    pub fn local() -> Self {
        Self::Local(Arc::default())
    }

    /// Whether `host` is allowed wherever it is.
    pub fn names(&self, host: &str) -> bool {
        match self {
            Self::Anywhere => true,
            Self::Local(hosts) => hosts.iter().any(|named| named.eq_ignore_ascii_case(host)),
        }
    }

    /// The answer, if it takes no look-up of a name.
    pub(crate) fn allows_as_written(&self, url: &Url) -> Option<bool> {
        let host = url.host_str().unwrap_or_default();
        match url.host() {
            _ if self.names(host) => Some(true),
            Some(Host::Ipv4(address)) => Some(is_local(address.into())),
            Some(Host::Ipv6(address)) => Some(is_local(address.into())),
            // A scheme that the parser does not know leaves an address as a name.
            _ => host.parse().ok().map(is_local).or(is_local_name(host).then_some(true)),
        }
    }

    /// Looks the host up if it must. One that cannot be found is not known to be local.
    pub async fn allows(&self, url: &Url) -> bool {
        if let Some(answer) = self.allows_as_written(url) {
            return answer;
        }
        let found = tokio::net::lookup_host((url.host_str().unwrap_or_default(), 0)).await;
        found.is_ok_and(|mut addresses| addresses.all(|address| is_local(address.ip())))
    }
}

/// Loopback and private addresses. Never link-local ones, where a cloud keeps its metadata service.
pub(crate) fn is_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_loopback() || address.is_private() || address.is_unspecified(),
        IpAddr::V6(address) => address.is_loopback() || (address.is_unique_local() && address != METADATA),
    }
}

pub(crate) fn out_of_reach(host: &str) -> Error {
    Error::new(ErrorKind::NeedsConfirmation, format!("{host} is not on this computer or a private network"))
        .hint("if you are allowed to send this much to it, add --allow-remote")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_judged_however_it_is_spelt() {
        let reach = Reach::Local(["203.0.113.7".to_owned()].into());
        let judge = |host: &str| reach.allows_as_written(&Url::parse(&format!("http://{host}/")).unwrap());
        for host in [
            "localhost",
            "api.localhost",
            "127.1",
            "[::1]",
            "10.1.2.3",
            "172.31.0.1",
            "[fd12::1]",
            "203.0.113.7",
        ] {
            assert_eq!(judge(host), Some(true), "{host}");
        }
        for host in [
            "203.0.113.8",
            "172.32.0.1",
            "169.254.0.1",
            "0xa9fe0001",
            "[::ffff:169.254.0.1]",
            "[fe80::1]",
            "[fd00:ec2::254]",
            "127.0.0.1@198.51.100.1",
        ] {
            assert_eq!(judge(host), Some(false), "{host}");
        }
        assert_eq!([judge("localhost.example.com"), judge("10.0.0.1.example.com")], [None, None]);
    }
}
