//! Fills in a member's description from its role, its creator and the run's defaults.
//!
//! This is the one path by which a lead, a teammate or a subagent comes to be.

use std::path::Path;
use std::sync::Arc;

use kumi_agent::EDIT_TOOLS;
use kumi_config::{Agent, ToolAccess};
use kumi_core::{
    Actor, Color, Driver, Isolation, Kind, MemberName, MemberSpec, PermissionMode, Profile,
    Refusal, Team, limits,
};
use kumi_permissions::Rule;
use kumi_workspace::real;
use strum::VariantArray;

use crate::Error;
use crate::setup::Setup;

impl Setup {
    /// The lead.
    pub(crate) fn recruit_lead(&self) -> Result<Profile, Error> {
        if self.options.client_leads {
            return self.recruit_client(&Team::default(), MemberName::lead());
        }
        let spec = MemberSpec {
            agent: self.config.settings().agent.clone(),
            model: self.options.model.clone(),
            driver: self.options.driver.clone().filter(|_| self.options.model.is_none()),
            ..MemberSpec::named(MemberName::lead())
        };
        self.recruit(&Team::default(), spec, Kind::Lead, &Actor::User)
    }

    /// The teammates that `specs` describe, with a member for each of their copies.
    pub(crate) fn recruit_all(
        &self,
        team: &Team,
        specs: Vec<MemberSpec>,
        by: &Actor,
    ) -> Result<Vec<Profile>, Error> {
        let (mut profiles, joined) = (Vec::new(), team.members().count());
        for mut spec in specs {
            let count = spec.count.take().map(|count| count.get() as usize);
            if profiles.len() + count.unwrap_or(1) > limits::MEMBERS {
                return Err(Refusal::TooLarge { what: "members", limit: limits::MEMBERS }.into());
            }
            spec.driver = spec.driver.or_else(|| self.options.driver.clone());
            let model = self.recruit(team, spec, Kind::Teammate, by)?;
            for number in 1..=count.unwrap_or(1) {
                let mut profile = model.clone();
                if count.is_some() {
                    profile.spec.name = profile.spec.name.suffixed(format!("-{number}"));
                }
                let next_color = Color::VARIANTS[(joined + profiles.len()) % Color::VARIANTS.len()];
                profile.spec.color.get_or_insert(next_color);
                profiles.push(profile);
            }
        }
        Ok(profiles)
    }

    pub(crate) fn recruit(
        &self,
        team: &Team,
        spec: MemberSpec,
        kind: Kind,
        by: &Actor,
    ) -> Result<Profile, Error> {
        if spec.driver == Some(Driver::Client) {
            let problem = "an MCP client cannot be started: it joins with `kumi mcp --join`".into();
            return Err(Error::Member { member: spec.name, problem });
        }
        self.fill_in(team, spec, kind, by)
    }

    /// The MCP client that the user has connected as `name`.
    pub(crate) fn recruit_client(&self, team: &Team, name: MemberName) -> Result<Profile, Error> {
        let kind = if name.is_lead() { Kind::Lead } else { Kind::Teammate };
        let spec = MemberSpec { driver: Some(Driver::Client), ..MemberSpec::named(name) };
        self.fill_in(team, spec, kind, &Actor::User)
    }

    fn fill_in(
        &self,
        team: &Team,
        mut spec: MemberSpec,
        kind: Kind,
        by: &Actor,
    ) -> Result<Profile, Error> {
        let creator = by.member().map(|name| team.member(name.as_str())).transpose()?;
        let elder = creator.or(team.lead()).map(|member| &member.profile.spec);
        let role = self.role(&spec, by)?;
        let role = role.as_deref();
        role.iter()
            .flat_map(|role| &role.problems)
            .for_each(|problem| self.warn(problem.to_string()));

        if creator.is_some_and(|creator| creator.profile.spec.driver.is_some()) {
            spec.driver = spec.driver.or_else(|| self.options.driver.clone());
        }
        // From here on, a member has a driver only if it is another vendor's, with its own model.
        spec.driver = spec.driver.filter(|driver| *driver != Driver::Kumi);
        if spec.driver.is_none() {
            let elder = elder.filter(|elder| elder.driver.is_none());
            spec.model = Some(self.model(&spec, role, elder, &kind)?);
        }
        let usual_effort = self.options.effort.or(self.config.settings().effort);
        spec.effort = spec
            .effort
            .or(role.and_then(|role| role.effort))
            .or(elder.map_or(usual_effort, |it| it.effort));
        spec.permission_mode = Some(self.mode_for(&spec, role, elder, by));
        if *by != Actor::User && !self.options.attended {
            // A model must not make a run wait for a user who is not there.
            spec.require_plan = spec.require_plan.map(|_| kumi_core::Approver::Lead);
        }
        spec.max_turns = spec.max_turns.or(role.and_then(|role| role.max_turns));
        spec.isolation = spec.isolation.or(role.and_then(|role| role.isolation));
        spec.isolation = spec.isolation.or(spec.worker.as_ref().map(|_| Isolation::Worktree));
        spec.color = spec.color.or(role.and_then(|role| role.color));
        let started_in =
            self.cwd.strip_prefix(&self.places.project).ok().filter(|dir| *dir != Path::new(""));
        spec.cwd = spec
            .cwd
            .or(creator.map_or(started_in.map(Path::to_owned), |it| it.profile.spec.cwd.clone()));

        let mut profile = Profile { spec, kind, creator: by.clone(), can_edit: false };
        let elders = creator.into_iter().flat_map(|creator| team.lineage(creator));
        let access = self.access(elders.map(|member| &member.profile).chain([&profile]))?;
        let offered = |tool: &&str| {
            access.iter().all(|it| it.offers(tool)) && !self.policy.lock().hides(tool)
        };
        profile.can_edit = EDIT_TOOLS.iter().any(offered);
        if let Some(Driver::Acp(agent)) = profile.spec.driver.clone() {
            self.prepare_outsider(&mut profile, &agent)?;
        }
        self.check(&profile.spec)?;
        Ok(profile)
    }

    /// The agent file that `spec` names. Only the user can vouch for one that is named by its path.
    pub(crate) fn role(&self, spec: &MemberSpec, by: &Actor) -> Result<Option<Arc<Agent>>, Error> {
        let Some(name) = &spec.agent else { return Ok(None) };
        let path = self.places.project.join(name);
        let vouched =
            *by == Actor::User && !spec.name.is_lead() && name.ends_with(".md") && path.is_file();
        Ok(Some(if vouched { self.config.approved_agent(&path) } else { self.config.agent(name) }?))
    }

    /// The limits on work tools that these members' roles and descriptions set.
    pub(crate) fn access<'a>(
        &self,
        lineage: impl Iterator<Item = &'a Profile>,
    ) -> Result<Vec<ToolAccess>, Error> {
        let mut limits = Vec::new();
        for Profile { spec, creator, .. } in lineage {
            let role = self.role(spec, creator)?;
            limits.extend(role.map(|role| self.enforceable(&spec.name, role.tools.clone())));
            let names = |written: &[String]| {
                let (access, problems) = ToolAccess::limited_to(written);
                problems.iter().for_each(|problem| self.warn(format!("{}: {problem}", spec.name)));
                access.only
            };
            let only = spec.tools.as_deref().and_then(names);
            let never = names(&spec.disallowed_tools).unwrap_or_else(|| vec!["*".to_owned()]);
            limits.push(self.enforceable(&spec.name, ToolAccess { only, never }));
        }
        Ok(limits)
    }

    /// Takes a tool away altogether if an entry that narrows it cannot be understood.
    fn enforceable(&self, member: &MemberName, mut access: ToolAccess) -> ToolAccess {
        let entries = access.only.iter().flatten().chain(&access.never);
        let broken = entries.filter_map(|entry| {
            let (tool, _) = entry.split_once('(')?;
            let error = Rule::parse(entry, &self.places.project).err()?;
            self.warn(format!("{member} has no {tool}, because {error}"));
            Some(tool.to_owned())
        });
        let broken: Vec<_> = broken.collect();
        access.never.extend(broken);
        access
    }

    fn model(
        &self,
        spec: &MemberSpec,
        role: Option<&Agent>,
        elder: Option<&MemberSpec>,
        kind: &Kind,
    ) -> Result<String, Error> {
        let settings = self.config.settings();
        let own = spec.model.as_deref().or(role.and_then(|role| role.model.as_deref()));
        let usual = self
            .options
            .model
            .as_deref()
            .or(self.variable("ANTHROPIC_MODEL"))
            .or(settings.model.as_deref());
        let wanted = match kind {
            Kind::Lead => own.or(usual),
            _ => {
                let forced =
                    self.variable("CLAUDE_CODE_SUBAGENT_MODEL").filter(|model| *model != "inherit");
                forced
                    .or(own)
                    .or(self.options.teammate_model.as_deref())
                    .or(settings.teammate_model.as_deref())
            }
        };
        let inherited = match elder.and_then(|elder| elder.model.clone()) {
            Some(model) => Ok(model),
            // A `model` in Claude Code's settings is an alias that another provider cannot serve.
            None if self.options.model.is_none() => {
                let default = self.models.find(None, None).map(|model| model.info().spec());
                self.models.find(usual, default.as_deref().ok()).map(|model| model.info().spec())
            }
            None => self.models.find(usual, None).map(|model| model.info().spec()),
        };
        let model = match (&inherited, wanted) {
            (Ok(inherited), _) => self.models.find(wanted, Some(inherited))?,
            (Err(_), Some(_)) if self.options.model.is_none() => self.models.find(wanted, None)?,
            (Err(error), _) => return Err(error.clone().into()),
        };
        if model.info().price.is_none() {
            self.warn(format!(
                "{} has no price in Kumi, so it is limited by tokens, not dollars",
                model.info().spec()
            ));
        }
        Ok(model.info().spec())
    }

    /// A model can give no more than it has. The user's files can let a member edit, unless the
    /// user has chosen a mode for this run; only the user can have it bypass permissions.
    fn mode_for(
        &self,
        spec: &MemberSpec,
        role: Option<&Agent>,
        elder: Option<&MemberSpec>,
        by: &Actor,
    ) -> PermissionMode {
        let inherited = elder.and_then(|elder| elder.permission_mode).unwrap_or(self.mode());
        let Some(wanted) = spec.permission_mode.or(role.and_then(|role| role.permission_mode))
        else {
            return inherited;
        };
        let users_word = by.directs() && (*by == Actor::User || spec.permission_mode.is_none());
        let open = inherited == PermissionMode::Default && self.options.permission_mode.is_none();
        let most = if users_word && open { PermissionMode::AcceptEdits } else { inherited };
        if wanted > most {
            self.warn(format!(
                "{} runs in {most} mode: {wanted} is more than this run allows",
                spec.name
            ));
        }
        wanted.min(most)
    }

    fn check(&self, spec: &MemberSpec) -> Result<(), Error> {
        let root = &self.places.project;
        let outside =
            |cwd: &&Path| !(real(&root.join(cwd)).starts_with(root) && root.join(cwd).is_dir());
        let problem = if let Some(cwd) = spec.cwd.as_deref().filter(outside) {
            format!("its cwd, {}, is not a folder in the project", cwd.display())
        } else if let Some(objection) = self.objection_to_worker(spec) {
            objection.to_owned()
        } else if spec.isolation.is_some() && !root.join(".git").exists() {
            format!("a worktree needs a git repository, and {} is not one", root.display())
        } else if spec.setup.is_some() && spec.isolation.is_none() {
            "`setup` prepares a worktree, so it needs `isolation: worktree`".to_owned()
        } else if let Some(skill) =
            spec.skills.iter().find(|skill| self.config.skill(skill).is_none())
        {
            format!("there is no skill named `{skill}`")
        } else {
            return Ok(());
        };
        Err(Error::Member { member: spec.name.clone(), problem })
    }
}
