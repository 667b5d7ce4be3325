//! Where a provider is and how to be let in, from settings and the environment.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::catalog::{ANTHROPIC, LOCAL, OPENAI};
use crate::settings::ProviderEntry;
use crate::{Error, ErrorKind, WireFormat};

/// The longest silence in a response; the providers' own SDKs allow the same.
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(300);
/// The oldest version, which every gateway takes. Kumi needs nothing newer.
const ANTHROPIC_VERSION: &str = "2023-06-01";
const AUTH_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
const CUSTOM_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";

/// Environment variables, in which a blank one counts as unset.
#[derive(Clone, Copy)]
pub(crate) struct Env<'a>(pub(crate) &'a BTreeMap<String, String>);

impl<'a> Env<'a> {
    pub(crate) fn get(self, name: &str) -> Option<&'a str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

/// The way to one provider.
pub(crate) struct Connection {
    pub(crate) name: String,
    pub(crate) format: WireFormat,
    /// Ends with the API's version, as in `/v1`.
    pub(crate) base: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) idle_timeout: Duration,
    /// Where the user sets the address, for hints.
    pub(crate) url_source: String,
    /// Where the user sets the key, for hints.
    pub(crate) key_source: String,
}

impl Connection {
    /// Fails with [`ErrorKind::NotConfigured`] if the provider lacks its key or address.
    pub(crate) fn new(
        name: &str,
        built_in: &ProviderEntry,
        custom: &ProviderEntry,
        env: Env<'_>,
    ) -> Result<Self, Error> {
        if name.is_empty() || name.contains('/') {
            return Err(Error::new(ErrorKind::Config, format!("{name:?} cannot name a provider"))
                .with_hint("in the providers key of settings, choose a name without a slash"));
        }
        let variables = key_variables(name, custom);
        let key = variables.iter().find_map(|variable| Some((*variable, env.get(variable)?)));
        let key_is_optional = name == LOCAL && custom.api_key_env.is_none();
        if let (None, Some(variable), false) = (key, variables.last(), key_is_optional) {
            return Err(Error::new(
                ErrorKind::NotConfigured,
                format!("there is no API key for {name}"),
            )
            .with_hint(format!(
                "set {variable}, or choose another provider's model with --model"
            )));
        }

        let format = custom.format.or(built_in.format).unwrap_or(WireFormat::Chat);
        let (url, url_source) = address(name, built_in, custom, env)?;
        let idle_ms = custom.idle_timeout_ms.or(built_in.idle_timeout_ms);
        let key_variable = key.map(|(variable, _)| variable).or(variables.last().copied());
        let mut connection = Self {
            name: name.to_owned(),
            format,
            base: base_url(url, format, &url_source)?,
            headers: HeaderMap::new(),
            idle_timeout: idle_ms
                .map_or(DEFAULT_IDLE_TIMEOUT, |ms| Duration::from_millis(ms.get().into())),
            url_source,
            key_source: key_variable
                .map_or_else(|| format!("providers.{name}.apiKeyEnv"), str::to_owned),
        };
        connection.set_headers(key, custom, env)?;
        Ok(connection)
    }

    fn set_headers(
        &mut self,
        key: Option<(&str, &str)>,
        custom: &ProviderEntry,
        env: Env<'_>,
    ) -> Result<(), Error> {
        let messages = self.format == WireFormat::Messages;
        if messages {
            self.headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        match key {
            Some((source, key)) if messages && source != AUTH_TOKEN => {
                self.set("x-api-key", key, source)?
            }
            Some((source, key)) => {
                self.set(AUTHORIZATION.as_str(), &format!("Bearer {key}"), source)?
            }
            None => {}
        }
        if let Some(lines) = env.get(CUSTOM_HEADERS).filter(|_| self.name == ANTHROPIC) {
            for line in lines.lines().filter(|line| !line.trim().is_empty()) {
                let (name, value) =
                    line.split_once(':').ok_or_else(|| bad_header(CUSTOM_HEADERS))?;
                self.set(name.trim(), value.trim(), CUSTOM_HEADERS)?;
            }
        }
        let source = format!("providers.{}.headers", self.name);
        custom.headers.iter().try_for_each(|(name, value)| self.set(name, value, &source))
    }

    /// Sets a header that came from the user, and so may hold a key.
    fn set(&mut self, name: &str, value: &str, source: &str) -> Result<(), Error> {
        let name = HeaderName::try_from(name).map_err(|_| bad_header(source))?;
        let mut value = HeaderValue::try_from(value).map_err(|_| bad_header(source))?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(())
    }

    /// The address of `path` under the API's version.
    pub(crate) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path()));
        url
    }

    /// The address of `path` beside the API's version, where local servers have their own API.
    pub(crate) fn root_url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches("/v1")));
        url
    }

    /// The address without a password or a query, for messages.
    pub(crate) fn display_url(&self) -> String {
        format!("{}{}", self.base.origin().ascii_serialization(), self.base.path())
    }

    /// Whether the host is `domain` or lies under it.
    pub(crate) fn is_under(&self, domain: &str) -> bool {
        let rest = self.base.domain().and_then(|host| host.strip_suffix(domain));
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    /// `text` without any key that was sent, since some servers quote a key that they reject.
    pub(crate) fn redact(&self, text: &str) -> String {
        /// Anything shorter is a placeholder or a flag, and hiding it would garble the message.
        const SHORTEST_KEY: usize = 8;

        let sent = self.headers.values().filter(|value| value.is_sensitive());
        let sent = sent.filter_map(|value| value.to_str().ok()?.rsplit(' ').next());
        let in_query = self.base.query().into_iter().flat_map(|query| query.split(['&', '=']));
        let keys = sent.chain(in_query).chain(self.base.password());
        keys.filter(|key| key.len() >= SHORTEST_KEY)
            .fold(text.to_owned(), |text, key| text.replace(key, "[key]"))
    }
}

/// Every variable that may hold a key to provider `name`.
pub(crate) fn secret_variables(name: &str, custom: &ProviderEntry) -> Vec<String> {
    let headers = (name == ANTHROPIC).then_some(CUSTOM_HEADERS);
    let names = usual_key_variables(name).iter().copied().chain(custom.api_key_env.as_deref());
    names.chain(headers).map(str::to_owned).collect()
}

/// The variables to take the key from; the first that is set wins.
fn key_variables<'a>(name: &str, custom: &'a ProviderEntry) -> Vec<&'a str> {
    custom
        .api_key_env
        .as_deref()
        .map_or_else(|| usual_key_variables(name).to_vec(), |one| vec![one])
}

fn usual_key_variables(name: &str) -> &'static [&'static str] {
    match name {
        ANTHROPIC => &[AUTH_TOKEN, "ANTHROPIC_API_KEY"],
        OPENAI => &["OPENAI_API_KEY"],
        LOCAL => &["KUMI_LOCAL_API_KEY"],
        _ => &[],
    }
}

/// The provider's address, and where the user sets it.
fn address<'a>(
    name: &str,
    built_in: &'a ProviderEntry,
    custom: &'a ProviderEntry,
    env: Env<'a>,
) -> Result<(&'a str, String), Error> {
    let setting = format!("providers.{name}.baseUrl");
    let variable = match (custom.base_url.as_deref(), name) {
        (Some(url), _) => return Ok((url, setting)),
        (None, ANTHROPIC) => "ANTHROPIC_BASE_URL",
        (None, OPENAI) => "OPENAI_BASE_URL",
        (None, LOCAL) => "KUMI_LOCAL_URL",
        (None, _) => {
            return Err(Error::new(ErrorKind::Config, format!("provider {name} has no address"))
                .with_hint(format!("set {setting} in settings")));
        }
    };
    let url = env.get(variable).or(built_in.base_url.as_deref()).ok_or_else(|| {
        Error::new(ErrorKind::NotConfigured, "no local server is configured")
            .with_hint(format!("set {variable} to its address, such as http://localhost:11434"))
    })?;
    Ok((url, variable.to_owned()))
}

/// Parses an address. Anthropic's are written without `/v1`; others' have it, unless they are a bare host.
fn base_url(text: &str, format: WireFormat, source: &str) -> Result<Url, Error> {
    let parsed = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = parsed.ok_or_else(|| {
        Error::new(ErrorKind::Config, format!("{source} is not an http or https URL"))
            .with_hint("write the whole address, such as http://localhost:11434")
    })?;
    let path = url.path().trim_end_matches('/').to_owned();
    let lacks_version =
        path.is_empty() || (format == WireFormat::Messages && !path.ends_with("/v1"));
    url.set_path(&if lacks_version { path + "/v1" } else { path });
    Ok(url)
}

fn bad_header(source: &str) -> Error {
    Error::new(ErrorKind::Config, format!("{source} cannot be sent as an HTTP header"))
        .with_hint("a key is one line of plain text, and a header has the form `Name: value`")
}
