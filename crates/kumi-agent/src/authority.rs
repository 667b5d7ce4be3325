//! What one member may do, as the team, the user's rules and its role have it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kumi_config::ToolAccess;
use kumi_core::{Member, MemberName, PermissionMode, Task, TaskId, Team};
use kumi_journal::Journal;
use kumi_permissions::{Action, Decision, Effect, Hidden, Policy, Rule, Rules, Standing, Target};
use kumi_workspace::{Unreadable, Warden};
use parking_lot::Mutex;

/// The tools that a role with a memory has for it.
const MEMORY_TOOLS: [&str; 3] = ["Read", "Write", "Edit"];

/// One member's rights. Its workspace consults this for every file that it changes.
pub struct Authority {
    name: MemberName,
    journal: Journal,
    /// The team's policy, which grows when the user answers "always".
    team_policy: Arc<Mutex<Policy>>,
    /// The limits of its own role and of those of its creators: nobody has more than they had.
    access: Vec<ToolAccess>,
    /// The calls that those limits single out, such as `Read(.env)`, as deny rules.
    denials: Vec<Rule>,
    /// What the skills that it has invoked allow and forbid.
    skill_rules: Mutex<Rules>,
    /// The folders of its role's memory, which it may read and change whatever its tools.
    memory: Vec<PathBuf>,
    /// Files that the checkpoint has let it edit, protected ones included if the user said so.
    cleared: Mutex<HashSet<PathBuf>>,
    root: OnceLock<PathBuf>,
}

impl Authority {
    /// The rights of the member called `name`.
    pub fn new(
        name: MemberName,
        journal: Journal,
        team_policy: Arc<Mutex<Policy>>,
        access: Vec<ToolAccess>,
        memory: Vec<PathBuf>,
    ) -> Self {
        let (skill_rules, cleared, root) = Default::default();
        let project = team_policy.lock().places().project.clone();
        let never = access.iter().flat_map(|access| &access.never);
        let calls = never.filter(|entry| entry.contains('('));
        let denials = calls.filter_map(|entry| Rule::parse(entry, &project).ok()).collect();
        Self { name, journal, team_policy, access, denials, skill_rules, memory, cleared, root }
    }

    pub(crate) fn work_in(&self, root: &Path) {
        self.root.get_or_init(|| root.to_owned());
    }

    /// Whether its role and the user's rules leave it any use of the work tool called `tool`.
    pub fn offers(&self, tool: &str) -> bool {
        let for_memory = !self.memory.is_empty() && MEMORY_TOOLS.contains(&tool);
        (for_memory || self.access.iter().all(|access| access.offers(tool)))
            && !self.team_policy.lock().hides(tool)
    }

    /// Whether its role names an MCP server that `is_meant`, or limits it to no particular tools.
    pub fn may_use_server(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        let names =
            |entry: &String| entry == "mcp__*" || (entry.starts_with("mcp__") && is_meant(entry));
        self.access
            .iter()
            .all(|access| access.only.as_ref().is_none_or(|only| only.iter().any(names)))
    }

    /// Whether the rules let it read the file at the real, absolute `path` without asking.
    pub fn reads_unasked(&self, path: &Path) -> bool {
        let action = Action {
            tool: "Read",
            input: &serde_json::Value::Null,
            effect: Effect::Read(Target::plain(path)),
        };
        matches!(self.decide(&action, false, Rules::default()), Decision::Allow { .. })
    }

    pub(crate) fn project(&self) -> PathBuf {
        self.team_policy.lock().places().project.clone()
    }

    pub(crate) fn look<T>(&self, look: impl FnOnce(&Team, &Member) -> T) -> T {
        self.journal.read(|team| {
            look(
                team,
                team.member(self.name.as_str()).expect("no member is ever taken off the list"),
            )
        })
    }

    /// Whether it must have a plan approved before it, or anybody that it made, may edit.
    pub(crate) fn is_planning(&self) -> bool {
        self.look(|_, member| is_planning(member))
    }

    /// Whether it may change no file just now.
    pub fn is_read_only(&self) -> bool {
        self.look(|team, member| !member.profile.can_edit || team.lineage(member).any(is_planning))
    }

    /// Whether `writes` keeps it to some of the files.
    pub fn has_write_limit(&self) -> bool {
        self.look(|team, member| team.lineage(member).any(|it| it.profile.spec.writes.is_some()))
    }

    /// Whether it is a lead that may only coordinate.
    pub(crate) fn is_delegating(&self) -> bool {
        self.name.is_lead() && self.journal.read(|team| team.terms().delegate)
    }

    pub(crate) fn mode(&self) -> PermissionMode {
        self.look(|_, member| member.profile.spec.permission_mode.unwrap_or_default())
    }

    fn policy(&self) -> Policy {
        let mut own = self.skill_rules.lock().clone();
        own.deny.extend_from_slice(&self.denials);
        let policy = self.team_policy.lock().with(own);
        self.memory
            .iter()
            .fold(policy, |policy, directory| policy.with_directory(directory.clone()))
    }

    fn with_standing<T>(&self, confined: bool, ask: impl FnOnce(&Policy, &Standing<'_>) -> T) -> T {
        let policy = self.policy();
        let root = self.root.get().unwrap_or(&policy.places().project);
        ask(
            &policy,
            &Standing { mode: self.mode(), root, read_only: self.is_read_only(), confined },
        )
    }

    /// What the rules say to `action`, with these `extra` ones.
    pub(crate) fn decide(&self, action: &Action<'_>, confined: bool, extra: Rules) -> Decision {
        self.with_standing(confined, |policy, standing| {
            if let Effect::Read(file) | Effect::Edit(file) = action.effect
                && self.is_memory(file.resolved)
            {
                let (mode, read_only) = (PermissionMode::AcceptEdits, self.is_planning());
                return policy.decide(action, &Standing { mode, read_only, ..*standing });
            }
            let outside = |access: &ToolAccess| !permits(access, action, policy, standing);
            if !matches!(action.effect, Effect::Other) && self.access.iter().any(outside) {
                let reason = format!("Your role does not allow this use of {}.", action.tool);
                return Decision::Deny { reason };
            }
            policy.with(extra).decide(action, standing)
        })
    }

    /// What the rules say to a call of an MCP tool that may change something.
    pub(crate) fn decide_remote_change(&self, action: &Action<'_>) -> Decision {
        if self.is_planning() || self.is_delegating() {
            let reason = format!("{} may change things, which you may not do now.", action.tool);
            return Decision::Deny { reason };
        }
        let is_listed = self.access.iter().any(|access| access.only.is_some());
        match self.decide(action, false, Rules::default()) {
            // As no mode lets a read-only member edit, none lets it do this. It takes a rule.
            Decision::Allow { .. } if self.is_read_only() && !is_listed => {
                self.with_standing(false, |policy, standing| {
                    policy.decide(action, &Standing { mode: PermissionMode::Default, ..*standing })
                })
            }
            decision => decision,
        }
    }

    fn is_memory(&self, path: &Path) -> bool {
        self.memory.iter().any(|folder| path.starts_with(folder))
    }

    pub(crate) fn allow_always(&self, rule: Rule) {
        let mut policy = self.team_policy.lock();
        *policy = policy.with(Rules { allow: vec![rule], ..Rules::default() });
    }

    pub(crate) fn clear_for_editing(&self, path: &Path) {
        self.cleared.lock().insert(path.to_owned());
    }

    /// Adds a skill's rules, which last until [`Authority::drop_skill_rules`].
    pub(crate) fn add_skill_rules(&self, rules: Rules) {
        let mut own = self.skill_rules.lock();
        own.allow.extend(rules.allow);
        own.deny.extend(rules.deny);
    }

    /// Takes on what the skills of its `creator` forbid.
    pub fn inherit_denials(&self, creator: &Self) {
        let deny = creator.skill_rules.lock().deny.clone();
        self.add_skill_rules(Rules { deny, ..Rules::default() });
    }

    pub(crate) fn drop_skill_rules(&self) {
        *self.skill_rules.lock() = Rules::default();
    }

    fn check_team(&self, path: &Path) -> Result<(), String> {
        let holder = self.look(|team, member| {
            let mut limits = team.lineage(member).filter_map(|it| it.profile.spec.writes.as_ref());
            match limits.find(|writes| !writes.contains(path)) {
                Some(writes) => Err(format!("you may change only these files: {writes}.")),
                None => Ok(team
                    .holder(member, path)
                    .map(|task| (task.id.clone(), task.owner().cloned()))),
            }
        })?;
        let Some((task, Some(owner))) = holder else { return Ok(()) };
        let reason = format!(
            "{owner} holds it for task {task}. Ask {owner} to make the change, or end your turn and \
             you will be woken when it is free."
        );
        self.journal.transact(|team| team.ran_into_hold(&self.name, task));
        Err(reason)
    }
}

fn is_planning(member: &Member) -> bool {
    member.owes_plan() || member.profile.spec.permission_mode == Some(PermissionMode::Plan)
}

/// Whether a role's entries, such as `Bash(git diff *)`, leave room for this very call.
fn permits(
    access: &ToolAccess,
    action: &Action<'_>,
    policy: &Policy,
    standing: &Standing<'_>,
) -> bool {
    let places = policy.places();
    if !access.offers(action.tool) {
        return false;
    }
    let only = access.only.as_deref().unwrap_or_default();
    let narrowing = only.iter().filter(|entry| entry.starts_with(&format!("{}(", action.tool)));
    let allow: Vec<_> =
        narrowing.filter_map(|entry| Rule::parse(entry, &places.project).ok()).collect();
    if allow.is_empty() || only.iter().any(|entry| entry == action.tool) {
        return true;
    }
    let role = Policy::new(places.clone(), Rules { allow, ..Rules::default() });
    let strict =
        Standing { mode: PermissionMode::DontAsk, confined: false, read_only: false, ..*standing };
    matches!(role.decide(action, &strict), Decision::Allow { explicit: true })
}

impl Warden for Authority {
    fn task(&self) -> Option<TaskId> {
        self.look(|team, member| team.current_task(member).map(|task| task.id.clone()))
    }

    fn may_change(&self, path: &Path) -> Result<(), String> {
        self.with_standing(true, |policy, standing| {
            let absolute = standing.root.join(path);
            let cleared = self.cleared.lock().contains(&absolute);
            if cleared { Ok(()) } else { policy.may_change(&absolute, standing) }
        })?;
        if self.is_memory(&self.project().join(path)) { Ok(()) } else { self.check_team(path) }
    }

    fn may_read(&self, path: &Path) -> bool {
        self.with_standing(true, |policy, standing| policy.may_read(path, standing))
    }

    fn unreadable(&self) -> Vec<Unreadable> {
        let hidden = self.with_standing(true, Policy::hidden).into_iter();
        hidden.map(|Hidden { base, glob }| Unreadable { base, glob }).collect()
    }

    fn is_running(&self, task: &TaskId) -> bool {
        self.journal.read(|team| team.task(task).is_ok_and(Task::is_running))
    }

    fn others_are_writing(&self) -> bool {
        self.journal.read(Team::teammates_are_writing)
    }
}
