//! The scenarios. Each makes one run and adds its samples.

mod commands;
mod conversation;
mod fleet;
mod footprint;
mod graph;
mod latency;
mod mcp;
mod review;
mod tools;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::figures::Figures;
use crate::rig::Bench;

#[derive(
    Debug, Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum, strum::Display,
)]
#[strum(serialize_all = "kebab-case")]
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
    /// Grep and Glob beside ripgrep, on a large real tree
    Search,
    /// Read and Edit on files of 1 and 10 MB
    Edit,
    /// Commands that print 100 MB and 1 GB
    Flood,
    /// Conversations of 200 and 2,000 turns
    Conversation,
    /// Each reading command, the report included, on teams of 100 and 1,000 tasks
    Commands,
    /// Status and resume on a journal of a million events
    History,
    /// Team tools through `kumi mcp`
    Mcp,
    /// What a worker adds to a call, and the throughput of 1 to 8 workers
    Fleet,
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
            Self::Search => tools::search(bench, figures),
            Self::Edit => tools::edit(bench, figures),
            Self::Flood => tools::flood(bench, figures),
            Self::Conversation => conversation::run(bench, figures),
            Self::Commands => commands::reading(bench, figures),
            Self::History => commands::history(bench, figures),
            Self::Mcp => mcp::run(bench, figures),
            Self::Fleet => fleet::run(bench, figures),
        }
    }

    /// How often it runs by default: once if it is slow or repeats its steps by itself.
    pub(crate) fn runs(self) -> u32 {
        match self {
            Self::Start | Self::CrowdedStart | Self::Chain => 5,
            Self::MinimalReview | Self::RealisticReview => 3,
            _ => 1,
        }
    }
}
