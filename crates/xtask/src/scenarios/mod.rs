//! The scenarios. Each makes one run and adds its samples.

mod commands;
mod conversation;
mod cost;
mod fleet;
mod footprint;
mod graph;
mod latency;
mod mcp;
mod terminal;
mod tools;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::figures::Figures;
use crate::products::Product;
use crate::rig::Bench;

#[derive(
    Debug, Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum, strum::Display,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Scenario {
    /// What a review of a 40 KB diff is billed for its input
    Review,
    /// The same for a feature of 12 tasks with dependencies
    Feature,
    /// The same for a debate of five members in three rounds
    Debate,
    /// Requests and bytes when three teammates review a small file each
    MinimalReview,
    /// From exec to the lead's first request
    Start,
    /// From a spawn or a message to the teammate's request
    Signals,
    /// A chain of 20 empty tasks over three members
    Chain,
    /// The same chain, done by one member
    SoloChain,
    /// Memory, CPU and wake-ups of ten idle members
    Idle,
    /// A random graph of 60 tasks beside a schedule with no overhead
    Graph,
    /// 1,000 members with 10,000 tasks beside a tenth of that
    Scale,
    /// The start in a project with 500 agent files and 500 skills
    CrowdedStart,
    /// A short command in a repository of 20,000 files
    Shell,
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
    /// Status and resume on a journal of 0.8 million events
    History,
    /// Team tools through `kumi mcp`
    Mcp,
    /// The terminal UI's first frame and the echo of a key
    Terminal,
    /// What a worker adds to a call, and the throughput of 1 to 8 workers
    Fleet,
}

impl Scenario {
    pub(crate) fn run(self, bench: &Bench, product: Product, figures: &mut Figures) -> Result<()> {
        match self {
            Self::Review => cost::billed(bench, product, figures, "Review", cost::review),
            Self::Feature => cost::billed(bench, product, figures, "Feature", cost::feature),
            Self::Debate => cost::billed(bench, product, figures, "Debate", cost::debate),
            Self::MinimalReview => cost::minimal(bench, product, figures),
            Self::Start => latency::start(bench, product, figures, 0),
            Self::Signals => latency::signals(bench, product, figures),
            Self::Chain => latency::chain(bench, product, figures, 3),
            Self::SoloChain => latency::chain(bench, product, figures, 1),
            Self::Idle => footprint::idle(bench, product, figures),
            Self::Graph => graph::run(bench, product, figures),
            Self::Scale => footprint::scale(bench, product, figures),
            Self::CrowdedStart => latency::start(bench, product, figures, bench.size(500)),
            Self::Shell => latency::shell(bench, figures),
            Self::Search => tools::search(bench, figures),
            Self::Edit => tools::edit(bench, figures),
            Self::Flood => tools::flood(bench, figures),
            Self::Conversation => conversation::run(bench, figures),
            Self::Commands => commands::reading(bench, figures),
            Self::History => commands::history(bench, figures),
            Self::Mcp => mcp::run(bench, figures),
            Self::Terminal => terminal::run(bench, figures),
            Self::Fleet => fleet::run(bench, figures),
        }
    }

    /// Whether the peers run it too. Those that they do come first.
    pub(crate) fn has_peers(self) -> bool {
        self as usize <= Self::Scale as usize
    }

    /// How often it runs by default: once if it is slow or repeats its steps by itself.
    pub(crate) fn runs(self) -> u32 {
        match self {
            Self::MinimalReview | Self::Chain | Self::SoloChain => 3,
            Self::Review => 2,
            _ => 1,
        }
    }
}
