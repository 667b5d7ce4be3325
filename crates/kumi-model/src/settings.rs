//! The `providers` key of settings. The built-in providers are a data file of the same shape.

use std::fmt;
use std::num::{NonZeroU32, NonZeroU64};

use indexmap::IndexMap;
use kumi_core::Effort;
use serde::Deserialize;
use serde_json::Value;

use crate::{Error, ErrorKind, ModelInfo, Price, WireFormat};

/// Providers by name. An entry for a built-in provider or model changes only the fields that it has.
///
/// These decide where keys and code are sent, so a project's own need the user's trust.
#[derive(Clone, Default, PartialEq, Deserialize)]
pub struct ProviderSettings(pub(crate) IndexMap<String, ProviderEntry>);

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct ProviderEntry {
    pub(crate) format: Option<WireFormat>,
    pub(crate) base_url: Option<String>,
    pub(crate) api_key_env: Option<String>,
    pub(crate) headers: IndexMap<String, String>,
    pub(crate) idle_timeout_ms: Option<NonZeroU32>,
    pub(crate) default_model: Option<String>,
    /// What holds for each of its models, unless the model's entry says otherwise.
    pub(crate) defaults: ModelEntry,
    pub(crate) models: IndexMap<String, ModelEntry>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct ModelEntry {
    pub(crate) context_window: Option<NonZeroU64>,
    max_output: Option<NonZeroU32>,
    price: Option<Price>,
    efforts: Option<Vec<Effort>>,
    min_cacheable: Option<u64>,
    cache_breakpoints: Option<bool>,
    images: Option<bool>,
    adaptive_thinking: Option<bool>,
}

impl ProviderSettings {
    /// Reads the setting. An error names the field but not its value, which may be a key.
    pub fn parse(setting: impl Into<Value>) -> Result<Self, Error> {
        serde_path_to_error::deserialize(setting.into()).map_err(|error| {
            let (field, cause) = (error.path(), error.inner().to_string());
            let cause = match cause.rsplit_once(", expected ") {
                Some((_, wanted)) if wanted.starts_with("struct ") => "expected an object".into(),
                Some((_, wanted)) => format!("expected {wanted}"),
                None => cause,
            };
            Error::new(ErrorKind::Config, format!("`providers.{field}` is not valid: {cause}"))
                .with_hint("correct it in .kumi/settings.json, or with `kumi config`")
        })
    }

    pub(crate) fn built_in() -> Self {
        serde_json::from_str(include_str!("../data/providers.json"))
            .expect("the built-in providers are valid settings")
    }
}

impl fmt::Debug for ProviderSettings {
    /// Shows only names, since headers and URLs may hold keys.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

impl ProviderEntry {
    /// The entry for `id`, which may end in a release date that the entry's name lacks.
    pub(crate) fn model(&self, id: &str) -> Option<&ModelEntry> {
        /// Anthropic's way to write the date, and OpenAI's.
        const DATES: [&str; 2] = ["-00000000", "-0000-00-00"];

        let shape = id.replace(|c: char| c.is_ascii_digit(), "0");
        self.models.get(id).or_else(|| {
            let date = DATES.into_iter().find(|date| shape.ends_with(date))?;
            self.models.get(&id[..id.len() - date.len()])
        })
    }
}

impl ModelEntry {
    /// Overrides `info` with each field that is set.
    pub(crate) fn apply(&self, info: &mut ModelInfo) {
        info.context_window = self.context_window.map(NonZeroU64::get).or(info.context_window);
        info.max_output = self.max_output.map_or(info.max_output, NonZeroU32::get);
        info.price = self.price.clone().or(info.price.take());
        info.min_cacheable = self.min_cacheable.unwrap_or(info.min_cacheable);
        info.cache_breakpoints = self.cache_breakpoints.unwrap_or(info.cache_breakpoints);
        info.images = self.images.or(info.images);
        info.adaptive_thinking = self.adaptive_thinking.unwrap_or(info.adaptive_thinking);
        if let Some(efforts) = &self.efforts {
            info.efforts.clone_from(efforts);
        }
    }
}
