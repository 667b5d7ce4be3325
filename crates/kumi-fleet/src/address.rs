//! Where a NATS server is, and on what terms Kumi connects to it.

use std::ffi::OsStr;
use std::net::IpAddr;
use std::path::PathBuf;

use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions};
use kumi_workspace::Env;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::error::{Error, Result};
use crate::limits::{PAYLOAD_BYTES, PULSE, SERVER_PATIENCE};

/// The variables that hold credentials, which no command may see.
pub const SECRET_VARIABLES: [&str; 2] = [PASSWORD, TOKEN];

const USER: &str = "NATS_USER";
const PASSWORD: &str = "NATS_PASSWORD";
const TOKEN: &str = "NATS_TOKEN";

/// A NATS server. It holds no secret, so it can be kept with a team.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// `nats://HOST[:PORT]` or `tls://HOST[:PORT]`.
    pub url: String,
    /// A credentials file, with a user's JWT and seed.
    pub creds: Option<PathBuf>,
    /// The certificates to check the server's against, instead of the system's.
    pub ca: Option<PathBuf>,
    /// A client's certificate, and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl Address {
    /// The files that hold credentials, which no command may see.
    pub fn secret_files(&self) -> impl Iterator<Item = PathBuf> {
        self.creds.iter().chain(self.identity.iter().map(|(_, key)| key)).cloned()
    }

    /// Connects, with the credentials in `env` too, and from then on reconnects by itself.
    pub(crate) async fn connect(&self, env: &Env) -> Result<Client> {
        let url = Url::parse(&self.url).map_err(|_| Error::BadUrl)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::SecretInUrl);
        }
        let is_known = matches!(url.scheme(), "nats" | "tls");
        let host = url.host_str().filter(|_| is_known).ok_or(Error::BadUrl)?;
        let (options, has_credentials) = self.credentials(env).await?;
        let has_tls = url.scheme() == "tls" || self.ca.is_some() || self.identity.is_some();
        let is_local = is_loopback(host);
        if !(is_local || (has_tls && has_credentials)) {
            return Err(Error::Unprotected(host.to_owned()));
        }
        let client = self.dial(options, has_tls, is_local).await.map_err(|it| self.failure(it))?;
        if !is_local {
            // A server can say that it requires credentials, and still have a user for those with none.
            match self.dial(ConnectOptions::new(), has_tls, is_local).await {
                Ok(_) => return Err(Error::OpenServer(host.to_owned())),
                Err(it) if it.kind() == ConnectErrorKind::TimedOut => return Err(self.failure(it)),
                Err(_) => {}
            }
        }
        match client.server_info().max_payload {
            PAYLOAD_BYTES.. => Ok(client),
            bytes => Err(Error::SmallPayload(bytes)),
        }
    }

    async fn dial(
        &self,
        credentials: ConnectOptions,
        has_tls: bool,
        is_local: bool,
    ) -> Result<Client, ConnectError> {
        let mut options = credentials
            .name("kumi")
            .require_tls(has_tls)
            .ping_interval(SERVER_PATIENCE)
            .request_timeout(Some(SERVER_PATIENCE))
            // The default grows to 4 s, which is half of a worker's patience.
            .reconnect_delay_callback(|attempts| {
                PULSE / 4 * attempts.saturating_sub(1).min(2) as u32
            });
        if is_local {
            // The other servers of its cluster may be anywhere, and unprotected.
            options = options.ignore_discovered_servers();
        }
        if let Some(ca) = &self.ca {
            options = options.add_root_certificates(ca.clone());
        }
        options.connect(&self.url).await
    }

    fn failure(&self, cause: ConnectError) -> Error {
        Error::Connect { url: self.url.clone(), cause: cause.to_string() }
    }

    /// Options with every credential that was given, and whether any was.
    async fn credentials(&self, env: &Env) -> Result<(ConnectOptions, bool)> {
        let variable = |name: &str| {
            env.get(OsStr::new(name))?.to_str().filter(|it| !it.is_empty()).map(str::to_owned)
        };
        let (login, token) = (variable(USER).zip(variable(PASSWORD)), variable(TOKEN));
        let any = login.is_some() || token.is_some() || self.secret_files().next().is_some();
        let mut options = ConnectOptions::new();
        if let Some((user, password)) = login {
            options = options.user_and_password(user, password);
        }
        if let Some(token) = token {
            options = options.token(token);
        }
        if let Some(file) = self.creds.as_deref() {
            options = options.credentials_file(file).await.map_err(Error::at(file))?;
        }
        if let Some((certificate, key)) = self.identity.clone() {
            options = options.add_client_certificate(certificate, key);
        }
        Ok((options, any))
    }
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    address.map_or(host == "localhost", |address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_only_looks_like_loopback_is_not() {
        assert!(["localhost", "127.0.0.1", "127.8.0.1", "[::1]"].into_iter().all(is_loopback));
        let others = ["localhost.example.com", "127.0.0.1.example.com", "0.0.0.0", "[::]"];
        assert!(!others.into_iter().any(is_loopback));
    }
}
