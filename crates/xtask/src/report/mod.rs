//! A whole run's figures, as Markdown tables and a chart.

mod chart;
mod row;
mod targets;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use self::row::Row;
use crate::figures::{Figures, Samples};
use crate::products::Product;
use crate::scenarios::Scenario;

const BEGIN: &str = "<!-- Written by `cargo xtask bench --peers --write`. -->\n";
const END: &str = "<!-- End of what it writes. -->";

/// How one product did in all its runs of a scenario.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(crate) product: Product,
    pub(crate) figures: Figures,
    pub(crate) failed: bool,
}

impl Outcome {
    pub(crate) fn new(product: Product) -> Self {
        Self { product, figures: Figures::default(), failed: false }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    hardware: String,
    /// In milliseconds.
    disk_sync: Samples,
    scenarios: Vec<(Scenario, Vec<Outcome>)>,
}

impl Report {
    pub(crate) fn new(hardware: String, disk_sync: Samples) -> Self {
        Self { hardware, disk_sync, scenarios: Vec::new() }
    }

    /// Adds a scenario's outcomes, in place of any earlier ones.
    pub(crate) fn record(&mut self, scenario: Scenario, outcomes: Vec<Outcome>) {
        self.scenarios.retain(|(it, _)| *it != scenario);
        self.scenarios.push((scenario, outcomes));
        self.scenarios.sort_by_key(|(it, _)| *it as usize);
    }

    pub(crate) fn failures(&self) -> Vec<String> {
        let of_each = self.scenarios.iter().flat_map(|(scenario, outcomes)| {
            let failed = outcomes.iter().filter(|outcome| outcome.failed);
            failed.map(move |outcome| format!("`{scenario}` with {}", outcome.product))
        });
        of_each.collect()
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.scenarios.iter().flat_map(|(_, outcomes)| Row::all(outcomes))
    }

    fn products(&self) -> Vec<Product> {
        let outcomes = self.scenarios.iter().flat_map(|(_, outcomes)| outcomes);
        let mut products = Vec::from_iter(outcomes.map(|outcome| outcome.product));
        products.sort_by_key(|product| *product as usize);
        products.dedup();
        products
    }

    pub(crate) fn markdown(&self) -> String {
        let products = self.products();
        let heading = |product: &Product| match product.package() {
            Some((_, version)) => format!("{product} {version}"),
            None => product.to_string(),
        };
        let (mut compared, mut alone) = (Vec::new(), Vec::new());
        for row in self.rows() {
            if row.target().is_some() || row.best_peer().is_some() {
                let cells = products.iter().map(|&product| row.cell(product));
                compared.push(line([row.title()].into_iter().chain(cells).chain(row.verdict())));
            } else {
                alone.push(line([row.title(), row.cell(Product::Kumi)]));
            }
        }

        let mut text = format!("{}. One disk sync takes {} ms.\n", self.hardware, self.disk_sync);
        if !compared.is_empty() {
            let (headings, numbers) = (products.iter().map(heading), "--:|".repeat(products.len()));
            let headings = Vec::from_iter(headings).join(" | ");
            text += &format!("\n| Measure | {headings} | Best peer | Ratio | Target | Met |\n");
            text += &format!("|---|{numbers}---|--:|--:|---|\n{}", compared.concat());
        }
        if !alone.is_empty() {
            text +=
                &format!("\n| Kumi alone | Median (least–most) |\n|---|--:|\n{}", alone.concat());
        }
        if let failures @ [_, ..] = &self.failures()[..] {
            text += &format!("\nDid not finish: {}.\n", failures.join("; "));
        }
        text
    }

    pub(crate) fn write(&self, docs: &Path) -> Result<()> {
        let path = docs.join("performance.md");
        let page = fs::read_to_string(&path)?;
        let (before, rest) =
            page.split_once(BEGIN).with_context(|| format!("no {BEGIN:?} in {path:?}"))?;
        let (_, after) = rest.split_once(END).with_context(|| format!("no {END:?} in {path:?}"))?;
        let picture =
            "![The ratios of the table below, beside their targets](images/performance.svg)";
        fs::write(docs.join("images/performance.svg"), chart::draw(self.rows()))?;
        Ok(fs::write(
            path,
            format!("{before}{BEGIN}\n{picture}\n\n{}\n{END}{after}", self.markdown()),
        )?)
    }
}

fn line(cells: impl IntoIterator<Item = String>) -> String {
    format!("| {} |\n", Vec::from_iter(cells).join(" | "))
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: &str = "Start to first request";

    fn outcome(product: Product, samples: &[f64]) -> Outcome {
        let mut outcome = Outcome::new(product);
        samples.iter().for_each(|&it| outcome.figures.add(START, it, "ms"));
        outcome
    }

    fn report(peers: [Outcome; 3]) -> Report {
        let mut report = Report::new("A machine".into(), Samples(vec![0.5]));
        let kumi = outcome(Product::Kumi, &[250.4, 1.234, 12.0, 13.0]);
        report.record(Scenario::Start, [kumi].into_iter().chain(peers).collect());
        report
    }

    #[test]
    fn a_target_is_judged_against_the_best_peer() {
        let peers = [(Product::ClaudeCode, 500.0), (Product::Jcode, 25.0), (Product::Codex, 300.0)];
        let table = report(peers.map(|(peer, time)| outcome(peer, &[time]))).markdown();
        let row = "(ms) | 12.5 (1.23–250) | 500 | 25 | 300 | jcode | 2× | 10× | **no** |";
        assert!(table.contains(row), "{table}");
    }

    #[test]
    fn what_a_peer_cannot_do_stands_apart_from_what_failed_or_was_not_run() {
        let mut peers = [Product::ClaudeCode, Product::Jcode, Product::Codex].map(Outcome::new);
        peers[0].figures.cannot(START, "ms");
        peers[1].failed = true;
        let table = report(peers).markdown();
        assert!(table.contains("| cannot | failed | not run |  |  | 10× |  |"), "{table}");
        assert!(table.contains("Did not finish: `start` with jcode."), "{table}");
    }

    #[test]
    fn writing_replaces_only_the_results_in_the_real_page() {
        let (docs, page) =
            (tempfile::tempdir().unwrap(), include_str!("../../../../docs/performance.md"));
        fs::create_dir(docs.path().join("images")).unwrap();
        fs::write(docs.path().join("performance.md"), page).unwrap();
        let report = report(
            [Product::ClaudeCode, Product::Jcode, Product::Codex].map(|it| outcome(it, &[250.0])),
        );

        report.write(docs.path()).unwrap();

        let [written, chart] = ["performance.md", "images/performance.svg"]
            .map(|name| fs::read_to_string(docs.path().join(name)).unwrap());
        assert!(
            written.contains(&report.markdown()) && chart.contains("20× Claude Code"),
            "{chart}"
        );
        assert!(written.starts_with(page.split_once(BEGIN).unwrap().0));
        assert!(written.ends_with(page.split_once(END).unwrap().1));
    }
}
