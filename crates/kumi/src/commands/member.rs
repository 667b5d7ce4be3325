//! `kumi member`.

use kumi_client::Command;
use kumi_core::{PermissionMode, Reset};
use kumi_runtime::Machine;

use crate::error::Result;
use crate::flags::keyword;
use crate::target::Steering;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    change: Change,
    #[command(flatten)]
    team: Steering,
}

#[derive(Debug, clap::Subcommand)]
enum Change {
    /// Change its model
    Model {
        /// The member
        name: String,
        /// An alias, a model id, or PROVIDER/ID
        model: String,
    },
    /// Change its permission mode, and that of the members that inherited it
    Mode {
        /// The member
        name: String,
        /// What it may do without asking
        #[arg(value_parser = keyword::<PermissionMode>())]
        mode: PermissionMode,
    },
    /// Start its conversation anew
    Clear {
        /// The member
        name: String,
    },
    /// Start its conversation anew from a summary
    Compact {
        /// The member
        name: String,
        /// What the summary should dwell on
        focus: Option<String>,
    },
    /// End its current turn
    Interrupt {
        /// The member
        name: String,
    },
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let command = match self.change {
            Change::Model { name, model } => Command::SetModel { member: name, model },
            Change::Mode { name, mode } => Command::SetMode { member: name, mode },
            Change::Clear { name } => Command::Reset { member: name, reset: Reset::Clear },
            Change::Compact { name, focus } => {
                Command::Reset { member: name, reset: Reset::Compact(focus.unwrap_or_default()) }
            }
            Change::Interrupt { name } => Command::Interrupt { member: name },
        };
        self.team.send(machine, command).await
    }
}
