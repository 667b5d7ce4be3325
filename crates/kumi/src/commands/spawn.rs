//! `kumi spawn`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use kumi_client::Command;
use kumi_core::{Approver, Effort, Isolation, MemberName, MemberSpec, PermissionMode, Scope};
use kumi_runtime::Machine;

use crate::error::{Error, Result};
use crate::flags::keyword;
use crate::target::Steering;

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi spawn docs \"Keep the manual current\" --writes \"docs/**\"
  kumi spawn critic --tools Read,Grep,Glob --model opus";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The teammate's name
    name: MemberName,
    /// Its instructions
    prompt: Option<String>,
    /// An agent type to take its role from
    #[arg(long)]
    agent: Option<String>,
    /// Its model; by default the other teammates'
    #[arg(long)]
    model: Option<String>,
    /// How hard it thinks
    #[arg(long, value_parser = keyword::<Effort>())]
    effort: Option<Effort>,
    /// Its only work tools, such as Read,Grep,Glob
    #[arg(long, value_delimiter = ',')]
    tools: Option<Vec<String>>,
    /// A skill to preload; repeatable
    #[arg(long = "skill", value_name = "NAME")]
    skills: Vec<String>,
    /// A glob of the only files that it may change; repeatable
    #[arg(long, value_name = "GLOB")]
    writes: Option<Vec<String>>,
    /// The folder that it works in, from the project's root
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// What it may do without asking
    #[arg(long, value_name = "MODE", value_parser = keyword::<PermissionMode>())]
    permission_mode: Option<PermissionMode>,
    /// The most requests that it may make
    #[arg(long, value_name = "N")]
    max_turns: Option<NonZeroU32>,
    /// Who must approve its plan before it may edit
    #[arg(long, value_name = "WHO", value_parser = keyword::<Approver>())]
    require_plan: Option<Approver>,
    /// Give it a git checkout of its own
    #[arg(long, value_name = "KIND", value_parser = keyword::<Isolation>())]
    isolation: Option<Isolation>,
    /// Put that checkout on a worker, with these labels if any are given
    #[arg(long, value_name = "LABELS", value_delimiter = ',', num_args = 0..=1)]
    worker: Option<Vec<kumi_core::Label>>,
    #[command(flatten)]
    team: Steering,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let member = MemberSpec {
            prompt: self.prompt,
            agent: self.agent,
            model: self.model,
            effort: self.effort,
            tools: self.tools,
            skills: self.skills,
            writes: self.writes.map(Scope::new).transpose().map_err(Error::refused)?,
            cwd: self.cwd,
            permission_mode: self.permission_mode,
            max_turns: self.max_turns,
            require_plan: self.require_plan,
            isolation: self.isolation,
            worker: self.worker,
            ..MemberSpec::named(self.name)
        };
        self.team.send(machine, Command::Spawn { member: Box::new(member) }).await
    }
}
