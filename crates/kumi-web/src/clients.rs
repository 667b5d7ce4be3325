//! HTTP clients that are built on first use, because loading the system's certificates is slow.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, NoProxy, Proxy, Response, redirect};
use url::{Host, Url};

use crate::Error;
use crate::addresses::{PublicOnly, is_localhost};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// All members share one HTTP/2 connection, so a dead one must be noticed before a stream times out.
const PING_INTERVAL: Duration = Duration::from_secs(30);

/// The user's proxy settings. Not `Debug`, because a proxy's address may hold a password.
#[derive(Clone, Default)]
pub struct Proxies {
    http: Option<String>,
    https: Option<String>,
    exempt: Option<String>,
}

impl Proxies {
    /// Reads `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`, in either case.
    pub fn from_env(env: &BTreeMap<OsString, OsString>) -> Self {
        Self::from_variables(|name| env.get(OsStr::new(name))?.to_str())
    }

    /// The same, from variables that `lookup` finds.
    pub fn from_variables<'a>(lookup: impl Fn(&str) -> Option<&'a str>) -> Self {
        let get = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let either = |name: &str| get(name).or(get(&name.to_ascii_uppercase())).map(str::to_owned);
        Self {
            http: either("http_proxy").or(either("all_proxy")),
            https: either("https_proxy").or(either("all_proxy")),
            exempt: either("no_proxy"),
        }
    }
}

/// Clients that follow no redirects, since those would carry a request's headers elsewhere.
pub struct Clients {
    proxies: Proxies,
    public_only: bool,
    /// By whether the URL is `https`, then by whether it goes through a proxy.
    built: [[OnceLock<Result<Client, Error>>; 2]; 2],
}

impl Clients {
    /// Clients for addresses that the user configured, wherever those lead.
    pub fn new(proxies: Proxies) -> Self {
        Self { proxies, public_only: false, built: Default::default() }
    }

    pub(crate) fn public_only(proxies: Proxies) -> Self {
        Self { public_only: true, ..Self::new(proxies) }
    }

    /// The client for this URL.
    pub fn get(&self, url: &Url) -> Result<Client, Error> {
        let https = url.scheme() == "https";
        let proxy = if https { &self.proxies.https } else { &self.proxies.http };
        let proxy = proxy.as_deref().filter(|_| !is_loopback(url));
        let slot = &self.built[usize::from(https)][usize::from(proxy.is_some())];
        slot.get_or_init(|| self.build(https, proxy)).clone()
    }

    fn build(&self, https: bool, proxy: Option<&str>) -> Result<Client, Error> {
        let mut builder = Client::builder()
            .user_agent(concat!("kumi/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .no_proxy();
        if !https && !proxy.is_some_and(|proxy| proxy.starts_with("https:")) {
            builder = builder.tls_certs_only([]);
        }
        if let Some(proxy) = proxy {
            let exempt = self.proxies.exempt.as_deref().and_then(NoProxy::from_string);
            builder = builder.proxy(Proxy::all(proxy)?.no_proxy(exempt));
        }
        if self.public_only {
            builder = builder.dns_resolver(PublicOnly { proxy_host: proxy.and_then(host_of) });
        }
        Ok(builder.build()?)
    }
}

/// Reads at most `limit` bytes of a response, and tells whether there were more.
pub async fn read_body(response: &mut Response, limit: usize) -> Result<(Vec<u8>, bool), Error> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > limit {
            bytes.truncate(limit);
            return Ok((bytes, true));
        }
    }
    Ok((bytes, false))
}

/// A proxy's address may leave out its scheme.
fn host_of(proxy: &str) -> Option<String> {
    let address = proxy.split_once("://").map_or(proxy, |(_, address)| address);
    Some(Url::parse(&format!("http://{address}")).ok()?.host_str()?.to_owned())
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => is_localhost(name),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => {
            address.to_canonical().is_loopback() || address.is_unspecified()
        }
        None => false,
    }
}
