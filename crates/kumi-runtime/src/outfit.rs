//! Chooses a member's tools and system text, laid out from most shared to least.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::sync::Arc;

use kumi_agent::{Outfit, Outsider, Seat, Toolbox, mcp_tools, prompts, work_tools};
use kumi_config::{Agent, Memory};
use kumi_core::{Kind, Member, limits};
use kumi_journal::Prefix;
use kumi_workspace::Warden;
use parking_lot::Mutex;

use crate::Error;
use crate::crew::Crew;
use crate::team_tools::TeamTools;

/// Equips members. Those that are equipped alike share one copy of their prefix.
pub(crate) struct Outfitter {
    pub(crate) crew: Arc<Crew>,
    work: Toolbox,
    team: TeamTools,
    prefixes: Mutex<HashSet<Arc<Prefix>>>,
}

impl Outfitter {
    pub(crate) fn new(crew: Arc<Crew>) -> Self {
        Self { work: work_tools(), team: TeamTools::new(&crew), crew, prefixes: Mutex::default() }
    }

    pub(crate) async fn outfit(&self, seat: &Seat) -> Result<Outfit, Error> {
        let member = seat.member(Member::clone);
        let role = self.crew.setup.role(&member.profile.spec, &member.profile.creator)?;
        let role = role.as_deref();
        let opens = member.name().is_lead() && member.is_new();
        if let Some(prompt) = role.and_then(|role| role.initial_prompt.as_ref()).filter(|_| opens) {
            seat.tell(prompt);
        }
        let tools = self.tools(seat, &member, role).and(&self.mcp_tools(seat, role).await);
        let common = self.common_text(&member, role, &tools).into();
        let prefix = Prefix {
            tools: tools.definitions().cloned().collect(),
            shared: std::iter::once(common).chain(member.briefing.clone()).collect(),
        };
        let prefix = self.intern(prefix);
        Ok(Outfit { tools, prefix, role: self.own_text(seat, &member, role).await })
    }

    /// Seats another vendor's agent, with the team tools that its MCP server offers it.
    pub(crate) fn outsider(&self, seat: &Arc<Seat>) -> Result<Arc<Outsider>, Error> {
        let member = seat.member(Member::clone);
        let role = self.crew.setup.role(&member.profile.spec, &member.profile.creator)?;
        let served = crate::team_tools::for_outsiders(seat.name.is_lead());
        let tools = self.tools(seat, &member, role.as_deref());
        let tools =
            tools.filter(|name| name == "ExitPlanMode" || served.iter().any(|it| it.name == name));
        Ok(Arc::new(Outsider::new(seat.clone(), tools)))
    }

    /// What an agent that Kumi prompts is told first. It reads the user's instruction files itself.
    pub(crate) async fn outside_text(&self, seat: &Seat) -> Result<String, Error> {
        let member = seat.member(Member::clone);
        let role = self.crew.setup.role(&member.profile.spec, &member.profile.creator)?;
        let mut text = format!("{}\n{}\n", prompts::OUTSIDE, part(&member));
        text.extend(member.briefing.iter().map(|briefing| format!("{briefing}\n")));
        text += &self.own_text(seat, &member, role.as_deref()).await;
        if !member.is_isolated() {
            text += "\nThe project's files are read-only for you.\n";
        }
        Ok(text)
    }

    fn intern(&self, prefix: Prefix) -> Arc<Prefix> {
        let mut prefixes = self.prefixes.lock();
        prefixes.get(&prefix).cloned().unwrap_or_else(|| {
            let prefix = Arc::new(prefix);
            prefixes.insert(prefix.clone());
            prefix
        })
    }

    fn tools(&self, seat: &Seat, member: &Member, role: Option<&Agent>) -> Toolbox {
        let (authority, setup) = (&seat.authority, &self.crew.setup);
        let depth = seat.journal.read(|team| team.lineage(member).count()) - 1;
        let work = self.work.clone().and(&self.team.work).filter(|tool| match tool {
            "TaskOutput" => authority.offers("Bash"),
            "Skill" => {
                authority.offers(tool) && setup.config.skills().any(|skill| skill.model_invocable)
            }
            "Agent" => authority.offers(tool) && depth < usize::from(limits::DEPTH),
            _ => authority.offers(tool),
        });
        let can_be_answered = setup.options.attended || member.profile.spec.require_plan.is_some();
        let plans = can_be_answered && (seat.is_planning() || member.name().is_lead());
        let disallowed = role.iter().flat_map(|role| &role.tools.never);
        let disallowed = disallowed.chain(&member.profile.spec.disallowed_tools);
        let is_disallowed = |tool: &str| disallowed.clone().any(|it| it == tool);
        let team = self.team.team.filter(|tool| match (&member.profile.kind, tool) {
            _ if is_disallowed(tool) || setup.policy.lock().hides(tool) => false,
            (Kind::Subagent { .. }, _) => tool == "TaskStop" && authority.offers("Bash"),
            (_, "ExitPlanMode") => plans,
            (_, "TaskStop") => authority.offers("Bash") || authority.offers("Agent"),
            (Kind::Lead, "TeamCreate") => authority.offers("Agent"),
            (Kind::Teammate, "TeamCreate" | "TeamDelete") => false,
            (Kind::Teammate, "AskUserQuestion") => setup.options.attended,
            _ => true,
        });
        work.and(&team)
    }

    /// Waits, within a bound, for the servers that this member can use, and for no others.
    async fn mcp_tools(&self, seat: &Seat, role: Option<&Agent>) -> Toolbox {
        let own = role.map_or(&[][..], |role| &role.mcp_servers);
        if own.is_empty() && !seat.authority.may_use_server(|_| true) {
            return Toolbox::default();
        }
        let servers = self.crew.servers().with(own.iter().cloned());
        let used = |name: &&str| {
            seat.authority.may_use_server(|entry| servers.server_of(entry) == Some(*name))
        };
        let named = role.iter().flat_map(|role| &role.mcp_server_names).map(String::as_str);
        let listing =
            servers.tools(&servers.names().filter(used).chain(named).collect::<Vec<_>>()).await;
        let listed = role.iter().flat_map(|role| role.tools.only.iter().flatten());
        let is_unserved = |entry: &&String| {
            entry.starts_with("mcp__") && *entry != "mcp__*" && servers.server_of(entry).is_none()
        };
        for entry in listed.filter(is_unserved) {
            seat.commons.warn(format!("{} lacks {entry}: no such server is configured", seat.name));
        }
        listing.failures.iter().for_each(|failure| seat.commons.warn(failure.to_string()));
        mcp_tools(&servers, listing.tools).filter(|tool| seat.authority.offers(tool))
    }

    fn common_text(&self, member: &Member, role: Option<&Agent>, tools: &Toolbox) -> String {
        let (setup, config) = (&self.crew.setup, &self.crew.setup.config);
        let part = part(member);
        let today = jiff::Timestamp::from_millisecond(self.crew.journal.now().0.cast_signed());
        let (today, system) = (today.unwrap_or_default().strftime("%F"), std::env::consts::OS);
        let mut text =
            format!("{}\n{part}\nToday is {today}. The system is {system}.\n", prompts::BASE);
        for directory in &setup.places.directories {
            let _ = writeln!(text, "You may also work in {}.", directory.display());
        }
        let has = |name: &str| tools.definitions().any(|tool| tool.name == name);
        if has("Agent") {
            section(&mut text, "Agent types", &config.agent_listing());
        }
        if has("TeamCreate") {
            section(&mut text, "Ready-made teams", &crate::team_tools::team_listing(config));
        }
        if has("Skill") {
            section(
                &mut text,
                "Skills: load one with Skill before work that it covers",
                &config.skill_listing(),
            );
        }
        for instruction in
            config.instructions().iter().filter(|_| role.is_none_or(|it| it.wants_instructions))
        {
            let title = format!("The user's instructions, from {}", instruction.path.display());
            section(&mut text, &title, &instruction.text);
        }
        text
    }

    async fn own_text(&self, seat: &Seat, member: &Member, role: Option<&Agent>) -> String {
        let (spec, config) = (&member.profile.spec, &self.crew.setup.config);
        let mut text = format!(
            "Your name is `{}`. You work in {}.\n",
            spec.name,
            seat.workspace.cwd().display()
        );
        if member.is_isolated() {
            text += "That is a git worktree of your own; completing a task lands its changes.\n";
        }
        if spec.worker.is_some() {
            text += "It is on another machine, without git's history or the ignored files.\n";
        }
        text.extend(spec.writes.iter().map(|writes| format!("You may change only: {writes}\n")));
        text.extend(seat.is_planning().then_some(prompts::PLAN));
        text.extend(
            (spec.name.is_lead() && self.crew.setup.options.delegate).then_some(prompts::DELEGATE),
        );
        section(&mut text, "Your role", role.map_or("", |role| &role.prompt));

        let names = role.iter().flat_map(|role| &role.skills).chain(&spec.skills);
        for name in names.collect::<indexmap::IndexSet<_>>() {
            let loaded = match config.skill(name).filter(|skill| skill.model_invocable) {
                Some(skill) => seat.preload_skill(&skill).await,
                None => Err(format!("there is no skill `{name}` that a model may use")),
            };
            match loaded {
                Ok(body) => section(&mut text, "A skill of yours", &body),
                Err(problem) => seat.commons.warn(format!("{}: {problem}", spec.name)),
            }
        }
        let by_user = member.profile.creator.member().is_none();
        let may_read = |path: &std::path::Path| {
            if by_user { seat.authority.may_read(path) } else { seat.authority.reads_unasked(path) }
        };
        let knowledge = config.knowledge(&spec.knowledge, may_read);
        knowledge.problems.iter().for_each(|problem| seat.commons.warn(problem.to_string()));
        section(&mut text, "What you know", &knowledge.text);

        if let Some(memory) = role.and_then(|role| role.memory.as_ref()) {
            section(&mut text, "Your memory", &self.recall(seat, memory));
        }
        text
    }

    /// A role's notes, and where to keep more.
    fn recall(&self, seat: &Seat, memory: &Memory) -> String {
        let notes = memory.read().inspect_err(|error| seat.commons.warn(error.to_string()));
        let (notes, project) = (notes.unwrap_or_default(), &self.crew.setup.places.project);
        if seat.workspace.root() != project && memory.dir.starts_with(project) {
            seat.commons.warn(format!(
                "{} works in a worktree, so it can only read its memory; `memory: user` has no such limit",
                seat.name
            ));
            return notes;
        }
        format!(
            "Keep what you will need in later runs in {}/MEMORY.md.\n{notes}",
            memory.dir.display()
        )
    }
}

fn part(member: &Member) -> &'static str {
    match member.profile.kind {
        Kind::Lead => prompts::LEAD,
        Kind::Teammate => prompts::TEAMMATE,
        Kind::Subagent { .. } => prompts::SUBAGENT,
    }
}

fn section(text: &mut String, title: &str, body: &str) {
    if !body.trim().is_empty() {
        let _ = writeln!(text, "\n# {title}\n{}", body.trim_end());
    }
}
