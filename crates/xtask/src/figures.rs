//! The samples that scenarios take, with their medians and spread.

use std::fmt::{self, Display};
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// What is measured. Less is better in every one that has a target or a peer.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Measure {
    pub(crate) name: String,
    pub(crate) unit: String,
}

/// The values of one measure. A product that cannot do the thing has none.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Samples(pub(crate) Vec<f64>);

impl Samples {
    /// The least, the median and the most.
    fn summary(&self) -> Option<[f64; 3]> {
        let (mut sorted, count) = (self.0.clone(), self.0.len());
        sorted.sort_by(f64::total_cmp);
        let least = *sorted.first()?;
        Some([least, sorted[(count - 1) / 2].midpoint(sorted[count / 2]), sorted[count - 1]])
    }

    pub(crate) fn median(&self) -> Option<f64> {
        self.summary().map(|[_, median, _]| median)
    }
}

impl Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.summary().map(|values| values.map(round)) {
            None => f.write_str("cannot"),
            Some([least, median, most]) if least == most => f.write_str(&median),
            Some([least, median, most]) => write!(f, "{median} ({least}–{most})"),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Figures(
    #[serde(with = "indexmap::map::serde_seq")] pub(crate) IndexMap<Measure, Samples>,
);

impl Figures {
    fn samples(&mut self, name: impl Into<String>, unit: &str) -> &mut Vec<f64> {
        &mut self.0.entry(Measure { name: name.into(), unit: unit.into() }).or_default().0
    }

    pub(crate) fn add(&mut self, measure: impl Into<String>, value: f64, unit: &str) {
        self.samples(measure, unit).push(value);
    }

    pub(crate) fn cannot(&mut self, measure: impl Into<String>, unit: &str) {
        self.samples(measure, unit).clear();
    }

    pub(crate) fn time(&mut self, measure: impl Into<String>, time: Duration) {
        self.add(measure, time.as_secs_f64() * 1e3, "ms");
    }

    pub(crate) fn bytes(&mut self, measure: &str, bytes: usize) {
        self.add(measure, bytes as f64 / 1e3, "KB");
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(key, more)| self.0.entry(key).or_default().0.extend(more.0));
    }
}

pub(crate) fn round(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}
