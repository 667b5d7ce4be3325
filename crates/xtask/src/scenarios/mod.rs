//! The scenarios. Each makes one run and adds its samples.

mod footprint;
mod graph;
mod latency;
mod review;

use anyhow::Result;

use crate::figures::Figures;
use crate::rig::Bench;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub(crate) enum Scenario {
    /// A lead has three teammates review three small files
    MinimalReview,
    /// What a review of a 40 KB diff is billed for its input
    RealisticReview,
    /// From exec to the lead's first request, and from a spawn to the teammate's
    Start,
    /// The same, in a project with 500 agent files and 500 skills
    CrowdedStart,
    /// From a message to its idle recipient's request
    Message,
    /// A chain of 20 empty tasks over three members
    Chain,
    /// A short command in a repository of 20,000 files
    Shell,
    /// Memory and wake-ups of ten idle members
    Idle,
    /// A random graph of 60 tasks beside a schedule with no overhead
    Graph,
    /// 1,000 members with 10,000 tasks beside a tenth of that
    Scale,
}

impl Scenario {
    pub(crate) fn run(self, bench: &Bench, figures: &mut Figures) -> Result<()> {
        match self {
            Self::MinimalReview => review::minimal(bench, figures),
            Self::RealisticReview => review::realistic(bench, figures),
            Self::Start => latency::start(bench, figures, 0),
            Self::CrowdedStart => latency::start(bench, figures, bench.size(500)),
            Self::Message => latency::message(bench, figures),
            Self::Chain => latency::chain(bench, figures),
            Self::Shell => latency::shell(bench, figures),
            Self::Idle => footprint::idle(bench, figures),
            Self::Graph => graph::run(bench, figures),
            Self::Scale => footprint::scale(bench, figures),
        }
    }
}
