//! The connections that all providers share, set up when the first request needs them.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, NoProxy, Proxy, redirect};
use url::{Host, Url};

use crate::connection::Env;
use crate::{Error, ErrorKind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// All members share one HTTP/2 connection, so a dead one must be noticed long before a stream times out.
const PING_INTERVAL: Duration = Duration::from_secs(30);

/// Clients by whether they need trusted roots, which are slow to load, and whether they use proxies.
pub(crate) struct Pool {
    clients: [[OnceLock<Result<Client, Error>>; 2]; 2],
    http_proxy: Option<String>,
    https_proxy: Option<String>,
    no_proxy: Option<String>,
}

impl Pool {
    pub(crate) fn new(env: Env<'_>) -> Self {
        let either =
            |name: &str| env.get(name).or(env.get(&name.to_ascii_uppercase())).map(str::to_owned);
        Self {
            clients: Default::default(),
            http_proxy: either("http_proxy").or(either("all_proxy")),
            https_proxy: either("https_proxy").or(either("all_proxy")),
            no_proxy: either("no_proxy"),
        }
    }

    pub(crate) fn client(&self, url: &Url) -> Result<&Client, Error> {
        let https = url.scheme() == "https";
        let proxy = if https { &self.https_proxy } else { &self.http_proxy };
        let proxy = proxy.as_deref().filter(|_| !is_loopback(url));
        let slot = &self.clients[usize::from(https)][usize::from(proxy.is_some())];
        slot.get_or_init(|| self.build(https, proxy)).as_ref().map_err(Clone::clone)
    }

    fn build(&self, https: bool, proxy: Option<&str>) -> Result<Client, Error> {
        let mut builder = Client::builder()
            .user_agent(concat!("kumi/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the key to wherever it points.
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .no_proxy();
        if !https && !proxy.is_some_and(|proxy| proxy.starts_with("https:")) {
            builder = builder.tls_certs_only([]);
        }
        if let Some(proxy) = proxy {
            let proxy = Proxy::all(proxy).map_err(|_| {
                Error::new(ErrorKind::Config, "the proxy's address is not a URL")
                    .with_hint("check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY")
            })?;
            builder = builder
                .proxy(proxy.no_proxy(self.no_proxy.as_deref().and_then(NoProxy::from_string)));
        }
        builder.build().map_err(|error| {
            Error::new(ErrorKind::Config, format!("cannot set up HTTPS: {}", root_cause(&error)))
                .with_hint("install the system's CA certificates, or set SSL_CERT_FILE")
        })
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => {
            address.to_canonical().is_loopback() || address.is_unspecified()
        }
        None => false,
    }
}

/// The innermost error, which is the one that says what happened.
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
