//! Reads the process's surroundings, once, into the value that the libraries are given.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;

use etcetera::BaseStrategy;
use kumi_config::{Settings, Sources};
use kumi_model::{Catalog, ProviderSettings};
use kumi_runtime::Machine;

use crate::error::{Error, Result};

/// Where an administrator puts Claude Code's managed settings.
const MANAGED_DIR: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

pub(crate) fn survey() -> Result<Machine> {
    let cwd = env::current_dir().map_err(Error::cannot("find the current folder"))?;
    let folders = etcetera::choose_base_strategy()
        .map_err(|error| Error::refused(error).hinting("set HOME"))?;
    let env: BTreeMap<_, _> = env::vars_os().collect();
    let state_dir = match env.get(OsStr::new("KUMI_HOME")).filter(|dir| !dir.is_empty()) {
        Some(dir) => cwd.join(dir),
        None => folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("kumi"),
    };
    Ok(Machine {
        cwd,
        home: folders.home_dir().to_owned(),
        config_dir: folders.config_dir().join("kumi"),
        state_dir,
        managed_dir: Some(MANAGED_DIR.into()),
        env,
    })
}

/// How to open the project for a look at it with no host: git and the sandbox get no keys.
pub(crate) fn workspace_options(machine: &Machine) -> kumi_workspace::Options {
    let mut env = machine.env.clone();
    env.retain(|name, _| ["PATH", "HOME", "TMPDIR", "XDG_CONFIG_HOME"].iter().any(|it| name == it));
    kumi_workspace::Options { env, home: Some(machine.home.clone()), ..Default::default() }
}

/// The models that a host would find. Nothing is contacted.
pub(crate) fn catalog(sources: &Sources, settings: &Settings) -> Result<Catalog> {
    let env = sources.env.clone().into_iter().chain(settings.env.clone());
    let providers = ProviderSettings::parse(settings.providers.clone())?;
    Ok(Catalog::new(&env.collect(), providers)?)
}
