//! An empty project and its configuration, loaded once for all seeds.

use std::path::Path;
use std::sync::Arc;

use kumi_agent::Models;
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::setup::Setup;
use crate::{Machine, Options};

pub(super) struct Stage {
    folder: TempDir,
    setup: Setup,
}

impl Stage {
    pub(super) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        std::fs::create_dir_all(top.join("project/.git")).unwrap();
        let machine = Machine {
            cwd: top.join("project"),
            home: top.join("home"),
            config_dir: top.join("config"),
            state_dir: top.join("state"),
            managed_dir: None,
            env: Default::default(),
        };
        Self { setup: Setup::load(&machine, Options::default()).unwrap(), folder }
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// What a host would load, but with these `models`.
    pub(super) fn setup(&self, options: Options, models: Arc<dyn Models>) -> Setup {
        let loaded = &self.setup;
        Setup {
            options,
            models,
            cwd: loaded.cwd.clone(),
            config: loaded.config.clone(),
            places: loaded.places.clone(),
            policy: Arc::new(Mutex::new(loaded.policy.lock().clone())),
            env: loaded.env.clone(),
            keyless_env: loaded.keyless_env.clone(),
            warnings: Mutex::default(),
        }
    }
}
