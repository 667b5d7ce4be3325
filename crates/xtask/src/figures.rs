//! Collects samples, and prints their medians and spread as rows of a table.

use std::fmt::{self, Display};
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// The samples of each measure, under its name and unit.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Figures(
    #[serde(with = "indexmap::map::serde_seq")] IndexMap<(String, String), Vec<f64>>,
);

impl Figures {
    pub(crate) const HEADER: &str =
        "| Measure | Median | Least | Most | Unit | Samples |\n|---|--:|--:|--:|---|--:|";

    pub(crate) fn add(&mut self, measure: impl Into<String>, value: f64, unit: &str) {
        self.0.entry((measure.into(), unit.into())).or_default().push(value);
    }

    pub(crate) fn time(&mut self, measure: impl Into<String>, time: Duration) {
        self.add(measure, time.as_secs_f64() * 1e3, "ms");
    }

    pub(crate) fn bytes(&mut self, measure: &str, bytes: usize) {
        self.add(measure, bytes as f64 / 1e3, "KB");
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(key, more)| self.0.entry(key).or_default().extend(more));
    }
}

impl Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ((measure, unit), samples) in &self.0 {
            let (mut sorted, count) = (samples.clone(), samples.len());
            sorted.sort_by(f64::total_cmp);
            let median = sorted[(count - 1) / 2].midpoint(sorted[count / 2]);
            let [median, least, most] = [median, sorted[0], sorted[count - 1]].map(round);
            writeln!(f, "| {measure} | {median} | {least} | {most} | {unit} | {count} |")?;
        }
        Ok(())
    }
}

fn round(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_has_the_median_and_the_extremes() {
        let mut figures = Figures::default();
        [250.4, 1.234, 12.0, 13.0].into_iter().for_each(|it| figures.add("Hop", it, "ms"));
        assert_eq!(figures.to_string(), "| Hop | 12.5 | 1.23 | 250 | ms | 4 |\n");
    }
}
