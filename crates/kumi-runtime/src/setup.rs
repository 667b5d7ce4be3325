//! Turns the machine, the flags and the user's files into what a run works with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumi_agent::Models;
use kumi_config::{Config, HookEvent, Problem, Severity};
use kumi_core::{Cap, PermissionMode, Terms};
use kumi_model::{Catalog, ProviderSettings};
use kumi_permissions::{Places, Policy, Rule, Rules, split_rules};
use kumi_workspace::{Env, real};
use parking_lot::Mutex;

use crate::{Error, Machine, Options};

/// What a run works with, before there is a team.
pub(crate) struct Setup {
    pub(crate) cwd: PathBuf,
    pub(crate) options: Options,
    pub(crate) config: Arc<Config>,
    pub(crate) models: Arc<dyn Models>,
    pub(crate) places: Places,
    pub(crate) policy: Arc<Mutex<Policy>>,
    /// The environment of the user's own programs: hooks and MCP servers.
    pub(crate) env: Env,
    /// The same without the providers' keys, for members' commands.
    pub(crate) keyless_env: Env,
    /// What the user is told once there is a journal to tell it through.
    pub(crate) warnings: Mutex<Vec<String>>,
}

impl Setup {
    pub(crate) fn load(machine: &Machine, options: Options) -> Result<Self, Error> {
        let sources = machine.sources(&options);
        let config = Config::load(&sources)?;
        let blocking = config.withheld().iter().find(|withheld| withheld.stops_headless_run());
        if let Some(withheld) = blocking.filter(|_| !options.attended) {
            return Err(Error::Untrusted { path: withheld.path.clone() });
        }
        let settings = config.settings();
        if settings.permissions.bypass_disabled
            && options.permission_mode == Some(PermissionMode::BypassPermissions)
        {
            return Err(Error::BypassDisabled);
        }

        let mut env = machine.env.clone();
        env.extend(settings.env.iter().map(|(name, value)| (name.into(), value.into())));
        let text: BTreeMap<_, _> =
            sources.env.clone().into_iter().chain(settings.env.clone()).collect();
        let catalog = Catalog::new(&text, ProviderSettings::parse(settings.providers.clone())?)?;
        let mut keyless_env = env.clone();
        for name in catalog.secret_variables() {
            keyless_env.remove(std::ffi::OsStr::new(&name));
        }
        if options.nats.is_some() {
            keyless_env.retain(|name, _| !kumi_fleet::SECRET_VARIABLES.iter().any(|it| name == it));
        }

        let places = Places {
            home: real(&machine.home),
            project: real(&sources.project_root),
            directories: settings
                .permissions
                .additional_directories
                .iter()
                .map(|dir| real(dir))
                .collect(),
            claude_config: real(&sources.claude_dir()),
            kumi_config: real(&machine.config_dir),
            state: real(machine.teams().folder()),
        };
        let mut warnings: Vec<_> = config.problems().iter().filter_map(worth_telling).collect();
        warnings.extend(config.unused());
        warnings.extend(config.withheld().first().map(|withheld| {
            format!(
                "{} is not applied in full, as this project is not trusted (`kumi trust`)",
                withheld.path.display()
            )
        }));
        let rules = rules(&config, &options, &machine.cwd, &mut warnings)?;
        Ok(Self {
            cwd: machine.cwd.clone(),
            policy: Arc::new(Mutex::new(Policy::new(places.clone(), rules))),
            options,
            config: Arc::new(config),
            models: Arc::new(catalog),
            places,
            env,
            keyless_env,
            warnings: Mutex::new(warnings),
        })
    }

    /// The same, but naming models even where no provider is configured, for a dry run.
    pub(crate) fn without_keys(self) -> Self {
        let placeholder = BTreeMap::from([("ANTHROPIC_API_KEY".to_owned(), "none".to_owned())]);
        match (self.models.find(None, None), Catalog::new(&placeholder, Default::default())) {
            (Err(_), Ok(catalog)) => Self { models: Arc::new(catalog), ..self },
            _ => self,
        }
    }

    pub(crate) fn warn(&self, text: String) {
        self.warnings.lock().push(text);
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(std::ffi::OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    /// The mode that the lead, and any member of the user's, starts in.
    pub(crate) fn mode(&self) -> PermissionMode {
        self.options
            .permission_mode
            .or(self.config.settings().permissions.default_mode)
            .unwrap_or_default()
    }

    pub(crate) fn terms(&self) -> Terms {
        let (options, settings, defaults) =
            (&self.options, self.config.settings(), Terms::default());
        let has_hooks = |event| {
            let of_agents = self.config.agents().flat_map(|agent| &agent.hooks);
            let of_skills = self.config.skills().flat_map(|skill| &skill.hooks);
            self.config
                .hooks()
                .iter()
                .chain(of_agents)
                .chain(of_skills)
                .any(|hook| hook.event == event)
        };
        Terms {
            run: Cap {
                cost: options.run_cap.cost.or(settings.max_budget).or(defaults.run.cost),
                ..options.run_cap
            },
            member: options.member_cap,
            task: options.task_cap,
            max_members: options
                .max_members
                .or(settings.max_members)
                .unwrap_or(defaults.max_members),
            attended: options.attended,
            delegate: options.delegate,
            commit: options.commit,
            completion_hooks: has_hooks(HookEvent::TaskCompleted),
            idle_hooks: has_hooks(HookEvent::TeammateIdle),
        }
    }

    /// What the user's files are opened with.
    pub(crate) fn workspace_options(&self) -> kumi_workspace::Options {
        let Places { home, claude_config, kumi_config, state, directories, .. } = &self.places;
        let may_hold_keys = [
            claude_config.join(".credentials.json"),
            claude_config.join(".claude.json"),
            claude_config.join("settings.json"),
            kumi_config.join("settings.json"),
            home.join(".claude.json"),
        ];
        let memories =
            self.config.agents().filter_map(|agent| Some(agent.memory.as_ref()?.dir.clone()));
        let memories = memories.filter(|dir| !dir.starts_with(&self.places.project));
        let memories = memories.filter(|dir| std::fs::create_dir_all(dir).is_ok());
        let credentials = self.options.nats.iter().flat_map(kumi_fleet::Address::secret_files);
        kumi_workspace::Options {
            env: self.keyless_env.clone(),
            home: Some(home.clone()),
            extra_dirs: directories.iter().cloned().chain(memories).collect(),
            hidden: may_hold_keys.into_iter().chain([state.clone()]).chain(credentials).collect(),
        }
    }
}

pub(crate) fn worth_telling(problem: &Problem) -> Option<String> {
    (problem.severity == Severity::Warning).then(|| problem.to_string())
}

fn rules(
    config: &Config,
    options: &Options,
    cwd: &Path,
    warnings: &mut Vec<String>,
) -> Result<Rules, Error> {
    let mut parse = |written: &[kumi_config::Rule], flags: &[String]| {
        let mut rules = Vec::new();
        for rule in written {
            match Rule::parse(&rule.text, &real(&rule.base)) {
                Ok(rule) => rules.push(rule),
                Err(error) => {
                    warnings.push(format!("{}: {error}; it is skipped", rule.path.display()))
                }
            }
        }
        for text in flags.iter().flat_map(|list| split_rules(list)) {
            rules.push(Rule::parse(text, cwd)?);
        }
        Ok::<_, Error>(rules)
    };
    let permissions = &config.settings().permissions;
    Ok(Rules {
        allow: parse(&permissions.allow, &options.allowed_tools)?,
        ask: parse(&permissions.ask, &[])?,
        deny: parse(&permissions.deny, &options.disallowed_tools)?,
    })
}
