//! What a host is told by whoever starts it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use kumi_client::Teams;
use kumi_config::Sources;
use kumi_core::{Cap, Driver, Effort, PermissionMode};
use serde::{Deserialize, Serialize};

/// Where Kumi runs. The libraries read nothing of the process's surroundings but this.
#[derive(Debug, Clone)]
pub struct Machine {
    /// The folder that Kumi was started in, with links resolved.
    pub cwd: PathBuf,
    /// The user's home folder.
    pub home: PathBuf,
    /// Kumi's folder of user configuration.
    pub config_dir: PathBuf,
    /// Kumi's state folder.
    pub state_dir: PathBuf,
    /// The folder of an administrator's Claude Code settings.
    pub managed_dir: Option<PathBuf>,
    /// The process's environment.
    pub env: BTreeMap<OsString, OsString>,
}

impl Machine {
    /// The project's root: the top of the repository, or else the current folder.
    pub fn root(&self) -> PathBuf {
        kumi_workspace::find_root(&self.cwd)
    }

    /// The project's teams.
    pub fn teams(&self) -> Teams {
        Teams::new(&self.state_dir, &self.root())
    }

    /// Where configuration is loaded from, given these options.
    pub fn sources(&self, options: &Options) -> Sources {
        let text = |(name, value): (&OsString, &OsString)| {
            Some((name.to_str()?.into(), value.to_str()?.into()))
        };
        Sources {
            cwd: self.cwd.clone(),
            project_root: self.root(),
            home: self.home.clone(),
            user_dir: self.config_dir.clone(),
            managed_dir: self.managed_dir.clone(),
            env: self.env.iter().filter_map(text).collect(),
            settings: options.settings.clone(),
            mcp_config: options.mcp_config.clone(),
            add_dirs: options.add_dirs.iter().map(|dir| self.cwd.join(dir)).collect(),
            bare: options.bare,
            trust: options.trust,
        }
    }
}

/// The flags of a run. A resumed team keeps those that are not given again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "each is the flag of that name; the CLI reference describes them")]
pub struct Options {
    pub model: Option<String>,
    pub teammate_model: Option<String>,
    pub driver: Option<Driver>,
    pub effort: Option<Effort>,
    pub permission_mode: Option<PermissionMode>,
    /// Each is a list of rules, as it was typed.
    pub allowed_tools: Vec<String>,
    /// Likewise.
    pub disallowed_tools: Vec<String>,
    pub add_dirs: Vec<PathBuf>,
    /// `--max-budget-usd`, `--max-turns` and the other limits of the whole run.
    pub run_cap: Cap,
    pub member_cap: Cap,
    pub task_cap: Cap,
    pub max_members: Option<usize>,
    pub settings: Option<String>,
    pub mcp_config: Vec<String>,
    /// `--nats`, with the flags that go with it.
    pub nats: Option<kumi_fleet::Address>,
    pub worker_wait: Option<u64>,
    pub delegate: bool,
    pub commit: bool,
    pub mirror: bool,
    pub trust: bool,
    pub bare: bool,
    /// Whether a user is there to answer, in the UI or with `kumi approve`. It is never kept.
    #[serde(skip)]
    pub attended: bool,
    /// Whether the lead is an MCP client. It is never kept.
    #[serde(skip)]
    pub client_leads: bool,
}

impl Options {
    /// These options, and for all that they leave out, the `earlier` ones.
    pub(crate) fn or(self, earlier: Self) -> Self {
        let cap = |new: Cap, old: Cap| Cap {
            cost: new.cost.or(old.cost),
            tokens: new.tokens.or(old.tokens),
            turns: new.turns.or(old.turns),
            seconds: new.seconds.or(old.seconds),
        };
        Self {
            model: self.model.or(earlier.model),
            teammate_model: self.teammate_model.or(earlier.teammate_model),
            driver: self.driver.or(earlier.driver),
            effort: self.effort.or(earlier.effort),
            permission_mode: self.permission_mode.or(earlier.permission_mode),
            allowed_tools: union(earlier.allowed_tools, self.allowed_tools),
            disallowed_tools: union(earlier.disallowed_tools, self.disallowed_tools),
            add_dirs: union(earlier.add_dirs, self.add_dirs),
            run_cap: cap(self.run_cap, earlier.run_cap),
            member_cap: cap(self.member_cap, earlier.member_cap),
            task_cap: cap(self.task_cap, earlier.task_cap),
            max_members: self.max_members.or(earlier.max_members),
            settings: self.settings.or(earlier.settings),
            mcp_config: union(earlier.mcp_config, self.mcp_config),
            nats: self.nats.or(earlier.nats),
            worker_wait: self.worker_wait.or(earlier.worker_wait),
            delegate: self.delegate || earlier.delegate,
            commit: self.commit || earlier.commit,
            mirror: self.mirror || earlier.mirror,
            trust: self.trust || earlier.trust,
            bare: self.bare || earlier.bare,
            attended: self.attended,
            client_leads: self.client_leads,
        }
    }
}

fn union<T: PartialEq>(mut items: Vec<T>, mut more: Vec<T>) -> Vec<T> {
    more.retain(|item| !items.contains(item));
    items.append(&mut more);
    items
}

/// What a new team starts with.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Launch {
    /// Its name. By default it is named after its team file, with a few random digits.
    pub name: Option<String>,
    /// A team file's path or name. With one and no prompt, there is no lead.
    pub team: Option<String>,
    /// The team file's inputs.
    pub vars: BTreeMap<String, String>,
    /// What the lead is asked first.
    pub prompt: Option<String>,
}
