//! Lays one settings file over those below it.

use std::path::Path;

use kumi_core::{Money, Terms};
use serde_json::Value;

use super::{Rule, Settings};
use crate::fields::{self, Fields};
use crate::loader::Reading;
use crate::syntax::json::Object;
use crate::{Hook, Power, hooks};

/// Turns teams on in Claude Code. In Kumi it does nothing, so it needs no trust.
const TEAMS_SWITCH: &str = "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS";

pub(super) struct Layer<'a> {
    pub(super) reading: &'a Reading<'a>,
    pub(super) base: &'a Path,
    pub(super) is_managed: bool,
    pub(super) settings: &'a mut Settings,
}

impl Layer<'_> {
    /// Applies the file, and returns its hooks.
    pub(super) fn apply(mut self, object: Object) -> Vec<Hook> {
        let reading = self.reading;
        let mut fields = Fields::new(reading, object);
        fields.skip(&["$schema"]);
        self.choices(&mut fields);
        self.limits(&mut fields);

        let mut env = fields.texts_by_name("env");
        env.shift_remove(TEAMS_SWITCH);
        self.settings.env.extend(reading.admit(Power::Env, env));
        self.settings.providers.extend(reading.admit(Power::Providers, fields.object("providers")));

        if self.is_managed && fields.flag("allowManagedPermissionRulesOnly") == Some(true) {
            self.settings.permissions.allow.clear();
        }
        self.permissions(Fields::new(reading, fields.object("permissions")));
        self.switches(&mut fields);

        let mut hooks = hooks::read::for_run(reading, fields.object("hooks"));
        if let Some(off) = self.hooks_switch(&mut fields) {
            self.settings.switches.no_hooks = off;
            hooks.retain(|_| !(off && self.is_managed));
        }
        if self.is_managed && fields.flag("allowManagedHooksOnly") == Some(true) {
            self.settings.switches.no_hooks = true;
        }
        fields.finish("setting");
        hooks
    }

    fn choices(&mut self, fields: &mut Fields<'_>) {
        let settings = &mut *self.settings;
        set(&mut settings.model, fields.text("model"));
        set(&mut settings.teammate_model, fields.text("teammateDefaultModel"));
        set(&mut settings.teammate_model, fields.text("teammateModel"));
        set(&mut settings.agent, fields.text("agent"));
        set(&mut settings.effort, fields.keyword("effortLevel"));
        set(&mut settings.effort, fields.keyword("effort"));
        set(&mut settings.teammate_mode, fields.keyword("teammateMode"));
    }

    /// Any file may lower a limit, and a trusted one may raise it.
    fn limits(&mut self, fields: &mut Fields<'_>) {
        let (settings, defaults) = (&mut *self.settings, Terms::default());
        let may_raise = || self.reading.grants(Power::Limits);

        let dollars = |value| Money::from_usd(fields::parsed(value)?);
        let budget = fields.take("maxBudgetUsd", "an amount in dollars", dollars);
        let current = settings.max_budget.or(defaults.run.cost).unwrap_or_default();
        set(&mut settings.max_budget, budget.filter(|budget| *budget <= current || may_raise()));

        let members = fields.count("maxMembers").map(|count| count.get() as usize);
        let current = settings.max_members.unwrap_or(defaults.max_members);
        set(
            &mut settings.max_members,
            members.filter(|members| *members <= current || may_raise()),
        );
    }

    fn permissions(&mut self, mut fields: Fields<'_>) {
        let (reading, permissions) = (self.reading, &mut self.settings.permissions);
        let sources = &reading.loader.site.sources;

        let [allow, ask, deny] = ["allow", "ask", "deny"].map(|key| fields.list(key));
        {
            let listed = &mut reading.loader.inventory().permissions;
            listed.allow.extend_from_slice(&allow);
            listed.ask.extend_from_slice(&ask);
            listed.deny.extend_from_slice(&deny);
        }
        let rule = |text| Rule { text, base: self.base.into(), path: reading.path().into() };
        permissions.allow.extend(reading.admit(Power::AllowRules, allow).into_iter().map(rule));
        permissions.ask.extend(ask.into_iter().map(rule));
        permissions.deny.extend(deny.into_iter().map(rule));

        let current = permissions.default_mode.unwrap_or_default();
        let mode = fields.permission_mode("defaultMode");
        let mode = mode.filter(|mode| *mode <= current || reading.grants(Power::PermissionMode));
        set(&mut permissions.default_mode, mode);

        let dirs = reading.admit(Power::Directories, fields.list("additionalDirectories"));
        let dirs = dirs.iter().map(|dir| sources.resolve(&sources.project_root, dir));
        permissions.additional_directories.extend(dirs);

        let bypass = fields.value("disableBypassPermissionsMode");
        permissions.bypass_disabled |= bypass.is_some_and(|value| value != Value::Bool(false));
        fields.finish("permissions setting");
    }

    fn switches(&mut self, fields: &mut Fields<'_>) {
        let (reading, switches) = (self.reading, &mut self.settings.switches);
        switches.no_skill_commands |= fields.flag("disableSkillShellExecution").unwrap_or(false);

        let plugins = fields.texts_by_name("enabledPlugins").into_iter();
        let plugins = plugins.map(|(id, enabled)| (id, enabled == "true"));
        switches.plugins.extend(reading.admit(Power::Switches, plugins));
        let excludes = fields.list("claudeMdExcludes");
        switches.instruction_excludes.extend(reading.admit(Power::Switches, excludes));

        // These choose among the project's own servers, which need trust in any case.
        set(&mut switches.enable_all_servers, fields.flag("enableAllProjectMcpServers"));
        switches.enabled_servers.extend(fields.list("enabledMcpjsonServers"));
        switches.disabled_servers.extend(fields.list("disabledMcpjsonServers"));
    }

    /// The user's hooks may be guards, so only a trusted file can turn them off.
    fn hooks_switch(&self, fields: &mut Fields<'_>) -> Option<bool> {
        let unchanged = self.settings.switches.no_hooks;
        fields
            .flag("disableAllHooks")
            .filter(|off| *off == unchanged || self.reading.grants(Power::Switches))
    }
}

fn set<T>(setting: &mut Option<T>, value: Option<T>) {
    if value.is_some() {
        *setting = value;
    }
}
