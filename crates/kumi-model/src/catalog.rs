//! Turns a model's name into a model of one of the configured providers.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::Arc;

use indexmap::IndexMap;
use kumi_web::{Clients, Proxies};

use crate::connection::{self, Connection, Env};
use crate::http::HttpProvider;
use crate::info::LONG_CONTEXT_SUFFIX;
use crate::settings::ProviderEntry;
use crate::{Endpoint, Error, ErrorKind, Model, ModelInfo, ProviderSettings};

pub(crate) const ANTHROPIC: &str = "anthropic";
pub(crate) const OPENAI: &str = "openai";
pub(crate) const LOCAL: &str = "local";

/// Claude Code's names for models, each with its line. The newest of a line is listed first in the data.
const ALIASES: [(&str, &str); 6] = [
    ("sonnet", "sonnet"),
    ("opus", "opus"),
    ("haiku", "haiku"),
    ("fable", "fable"),
    ("best", "fable"),
    ("opusplan", "opus"),
];

/// The providers and their models. Make one per process: its models share connections and back-off.
pub struct Catalog {
    /// In the order in which they are chosen as the default.
    providers: IndexMap<String, Source>,
    aliases: BTreeMap<&'static str, String>,
}

/// All that is known of one provider.
struct Source {
    built_in: ProviderEntry,
    custom: ProviderEntry,
    /// The variables that may hold its keys.
    secrets: Vec<String>,
    /// The way to it, or how to configure one.
    endpoint: Result<Endpoint, Error>,
}

impl Catalog {
    /// Reads the configuration. It contacts nothing, and succeeds when no provider is configured.
    pub fn new(env: &BTreeMap<String, String>, settings: ProviderSettings) -> Result<Self, Error> {
        let env = Env(env);
        let pool = Arc::new(Clients::new(Proxies::from_variables(|name| env.get(name))));
        let mut entries: IndexMap<String, (ProviderEntry, ProviderEntry)> = IndexMap::new();
        for (name, built_in) in ProviderSettings::built_in().0 {
            entries.entry(name).or_default().0 = built_in;
        }
        for (name, custom) in settings.0 {
            entries.entry(name).or_default().1 = custom;
        }

        let mut providers = IndexMap::new();
        for (name, (built_in, custom)) in entries {
            let endpoint = match Connection::new(&name, &built_in, &custom, env) {
                Ok(connection) => {
                    let provider = HttpProvider::new(connection, pool.clone());
                    Ok(Endpoint::seeded(Arc::new(provider), fastrand::u64(..)))
                }
                Err(error) if error.kind() == ErrorKind::NotConfigured => Err(error),
                Err(error) => return Err(error),
            };
            let secrets = connection::secret_variables(&name, &custom);
            providers.insert(name, Source { built_in, custom, secrets, endpoint });
        }

        if let Some(model) = env.get("ANTHROPIC_MODEL") {
            providers[ANTHROPIC].built_in.default_model = Some(model.to_owned());
        }
        if let Some(tokens) = env.get("KUMI_LOCAL_CONTEXT") {
            providers[LOCAL].built_in.defaults.context_window = Some(local_context(tokens)?);
        }
        let aliases = aliases(env, &providers[ANTHROPIC].built_in);
        Ok(Self { providers, aliases })
    }

    /// The model that `spec` names: an alias, an id, `PROVIDER/ID` or a provider. With none, the default.
    ///
    /// If its provider has no key, the error's kind is [`ErrorKind::NotConfigured`].
    pub fn resolve(&self, spec: Option<&str>) -> Result<Model, Error> {
        let (provider, id) = match spec.map(str::trim) {
            None | Some("" | "default" | "inherit") => (self.default_provider()?, ""),
            Some(spec) => self.locate(spec)?,
        };
        let source = &self.providers[provider];
        let endpoint = source.endpoint.clone()?;
        let id = if id.is_empty() { source.default_model(provider)? } else { id };
        let (mut id, mut long_context) = split_suffix(id);
        if let Some(pinned) = self.alias(id).filter(|_| provider == ANTHROPIC) {
            let (pinned, pinned_long) = split_suffix(pinned);
            (id, long_context) = (pinned, long_context || pinned_long);
        }

        let mut info = self.describe(provider, id);
        if long_context && info.context_window.is_none() {
            info.context_window = Some(1_000_000);
            info.long_context = true;
        }
        Ok(Model::new(info, endpoint))
    }

    /// The model for a member whose creator uses `inherited`. That is also the answer for no `spec`,
    /// for `inherit`, and for an alias such as `sonnet` when Anthropic is not configured.
    pub fn resolve_or(&self, spec: Option<&str>, inherited: &Model) -> Result<Model, Error> {
        let name = split_suffix(spec.unwrap_or_default().trim()).0;
        let unserved = self.alias(name).is_some() && self.providers[ANTHROPIC].endpoint.is_err();
        if unserved || matches!(name, "" | "inherit") {
            Ok(inherited.clone())
        } else {
            self.resolve(spec)
        }
    }

    /// The names of the configured providers, the default first.
    pub fn providers(&self) -> impl Iterator<Item = &str> {
        self.providers.iter().filter(|(_, it)| it.endpoint.is_ok()).map(|(name, _)| name.as_str())
    }

    /// The environment variables that may hold keys, whether or not they are set.
    pub fn secret_variables(&self) -> Vec<String> {
        let mut names: Vec<_> = self.providers.values().flat_map(|it| it.secrets.clone()).collect();
        names.sort();
        names.dedup();
        names
    }

    fn alias(&self, name: &str) -> Option<&str> {
        self.aliases.get(name.to_ascii_lowercase().as_str()).map(String::as_str)
    }

    fn default_provider(&self) -> Result<&str, Error> {
        self.providers().next().ok_or_else(|| {
            Error::new(ErrorKind::NotConfigured, "no model provider is configured").with_hint(
                "set ANTHROPIC_API_KEY or OPENAI_API_KEY, or set KUMI_LOCAL_URL to a local server \
                 such as http://localhost:11434; with no API key, let a coding agent that you have do \
                 the work: see `kumi mcp --help` and --driver",
            )
        })
    }

    /// Splits `spec` into a provider and an id, which is empty for the provider's default.
    fn locate<'a>(&'a self, spec: &'a str) -> Result<(&'a str, &'a str), Error> {
        let (head, rest) = spec.split_once('/').unwrap_or((spec, ""));
        if self.providers.contains_key(head) {
            return Ok((head, rest));
        }
        let default = self.default_provider()?;
        let id = split_suffix(spec).0;
        if self.alias(id).is_some() {
            return Ok((ANTHROPIC, spec));
        }
        let listing = self.providers.iter().filter(|(_, source)| source.lists(id));
        let best = listing.min_by_key(|(_, source)| source.endpoint.is_err());
        Ok((best.map_or(default, |(name, _)| name), spec))
    }

    fn describe(&self, provider: &str, id: &str) -> ModelInfo {
        let source = &self.providers[provider];
        let format = source.custom.format.or(source.built_in.format);
        let mut info = ModelInfo::new(provider, id);
        // A gateway's model has its maker's limits and prices, until settings say otherwise.
        for maker in self.providers.values() {
            if let Some(entry) = maker.built_in.model(id) {
                entry.apply(&mut info);
                if maker.built_in.format != format {
                    info.efforts.clear();
                }
            }
        }
        let layers = [&source.built_in.defaults, &source.custom.defaults];
        layers.into_iter().chain(source.custom.model(id)).for_each(|entry| entry.apply(&mut info));
        info
    }
}

impl Source {
    fn lists(&self, id: &str) -> bool {
        self.custom.model(id).or(self.built_in.model(id)).is_some()
    }

    fn default_model(&self, name: &str) -> Result<&str, Error> {
        let named = self.custom.default_model.as_ref().or(self.built_in.default_model.as_ref());
        named.or(self.custom.models.keys().next()).map(String::as_str).ok_or_else(|| {
            Error::new(ErrorKind::Config, format!("provider {name} has no default model"))
                .with_hint(format!("pass --model {name}/ID, or set providers.{name}.defaultModel"))
        })
    }
}

fn aliases(env: Env<'_>, anthropic: &ProviderEntry) -> BTreeMap<&'static str, String> {
    let model_of = |line: &str| {
        let pinned = env.get(&format!("ANTHROPIC_DEFAULT_{}_MODEL", line.to_ascii_uppercase()));
        pinned.or_else(|| anthropic.models.keys().map(String::as_str).find(|id| id.contains(line)))
    };
    ALIASES.iter().filter_map(|(alias, line)| Some((*alias, model_of(line)?.to_owned()))).collect()
}

fn local_context(tokens: &str) -> Result<NonZeroU64, Error> {
    tokens.parse().map_err(|_| {
        Error::new(
            ErrorKind::Config,
            format!("KUMI_LOCAL_CONTEXT is {tokens:?}, not a number of tokens"),
        )
        .with_hint("set it to the server's context size, such as 32768")
    })
}

/// A name without its `[1m]`, and whether it had one.
fn split_suffix(name: &str) -> (&str, bool) {
    name.strip_suffix(LONG_CONTEXT_SUFFIX).map_or((name, false), |bare| (bare, true))
}
