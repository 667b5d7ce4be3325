//! One measure across the products, and how Kumi stands in it.

use indexmap::IndexSet;

use super::Outcome;
use super::targets::Target;
use crate::figures::{Measure, round};
use crate::products::Product;

pub(super) struct Row<'a> {
    pub(super) measure: &'a Measure,
    outcomes: &'a [Outcome],
}

impl<'a> Row<'a> {
    /// The rows of one scenario.
    pub(super) fn all(outcomes: &'a [Outcome]) -> impl Iterator<Item = Self> {
        let measures: IndexSet<_> = outcomes.iter().flat_map(|it| it.figures.0.keys()).collect();
        measures.into_iter().map(move |measure| Self { measure, outcomes })
    }

    pub(super) fn target(&self) -> Option<Target> {
        Target::of(&self.measure.name)
    }

    fn medians(&self) -> impl Iterator<Item = (Product, f64)> {
        self.outcomes
            .iter()
            .filter_map(|it| Some((it.product, it.figures.0.get(self.measure)?.median()?)))
    }

    fn kumi(&self) -> Option<f64> {
        self.medians().find(|(product, _)| *product == Product::Kumi).map(|(_, median)| median)
    }

    pub(super) fn best_peer(&self) -> Option<(Product, f64)> {
        self.medians()
            .filter(|(product, _)| *product != Product::Kumi)
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The best peer's median over Kumi's.
    pub(super) fn ratio(&self) -> Option<f64> {
        let (theirs, ours) = (self.best_peer()?.1, self.kumi()?);
        (ours > 0.0).then(|| theirs / ours)
    }

    pub(super) fn is_met(&self) -> Option<bool> {
        Some(match self.target()? {
            Target::Times(ratio) => self.ratio()? >= ratio,
            Target::AtMost(limit) => self.kumi()? <= limit,
        })
    }

    pub(super) fn title(&self) -> String {
        let Measure { name, unit } = self.measure;
        if unit.is_empty() { name.clone() } else { format!("{name} ({unit})") }
    }

    pub(super) fn cell(&self, product: Product) -> String {
        let outcome = self.outcomes.iter().find(|outcome| outcome.product == product);
        match outcome.map(|it| (it.figures.0.get(self.measure), it.failed)) {
            Some((Some(samples), _)) => samples.to_string(),
            Some((None, true)) => "failed".into(),
            Some((None, false)) | None => "not run".into(),
        }
    }

    /// The best peer, the ratio, the target, and whether that is met.
    pub(super) fn verdict(&self) -> [String; 4] {
        [
            self.best_peer().map(|(peer, _)| peer.to_string()),
            self.ratio().map(|ratio| format!("{}×", round(ratio))),
            self.target().map(|target| target.to_string()),
            self.is_met().map(|is_met| if is_met { "yes" } else { "**no**" }.into()),
        ]
        .map(Option::unwrap_or_default)
    }
}
