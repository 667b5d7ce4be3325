//! Parses YAML within bounds that an alias bomb cannot pass.

use serde::de::DeserializeOwned;
use serde_saphyr::{Budget, Error, NonFiniteFloatPolicy, Options};

use crate::limits;

/// What a value takes in a file, near enough, which keeps a short text from becoming many values.
const BYTES_PER_VALUE: usize = 32;

/// Parses `text`, which may expand to `max_bytes` of scalars.
pub(crate) fn parse<T: DeserializeOwned>(text: &str, max_bytes: usize) -> Result<T, Box<Error>> {
    let mut budget = Budget::default();
    budget.max_total_scalar_bytes = max_bytes;
    budget.max_nodes = limits::VALUES.min(max_bytes / BYTES_PER_VALUE);
    // One anchor that every task of a long file uses is fine: the totals are what is bounded.
    budget.enforce_alias_anchor_ratio = false;

    let mut options = Options::default();
    options.budget = Some(budget);
    options.strict_booleans = true;
    options.non_finite_float_policy = NonFiniteFloatPolicy::AsString;
    options.with_snippet = false;
    serde_saphyr::from_str_with_options(text, options).map_err(Box::new)
}
