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

/// One member's rights. Its workspace consults this for every file that it changes.
pub struct Authority {
    name: MemberName,
    journal: Journal,
    /// The team's policy, which grows when the user answers "always".
    team_policy: Arc<Mutex<Policy>>,
    /// The limits of its own role and of those of its creators: nobody has more than they had.
    access: Vec<ToolAccess>,
    /// What the skills that it has invoked allow and forbid.
    skill_rules: Mutex<Rules>,
    /// Folders of its own outside the project, such as its role's memory.
    directories: Vec<PathBuf>,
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
        directories: Vec<PathBuf>,
    ) -> Self {
        let (skill_rules, cleared, root) = Default::default();
        Self { name, journal, team_policy, access, skill_rules, directories, cleared, root }
    }

    pub(crate) fn work_in(&self, root: &Path) {
        self.root.get_or_init(|| root.to_owned());
    }

    /// Whether its role and the user's rules leave it any use of the work tool called `tool`.
    pub fn offers(&self, tool: &str) -> bool {
        self.access.iter().all(|access| access.offers(tool)) && !self.team_policy.lock().hides(tool)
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

    /// Whether it is a lead that may only coordinate.
    pub(crate) fn is_delegating(&self) -> bool {
        self.name.is_lead() && self.journal.read(|team| team.terms().delegate)
    }

    pub(crate) fn mode(&self) -> PermissionMode {
        self.look(|_, member| member.profile.spec.permission_mode.unwrap_or_default())
    }

    fn policy(&self) -> Policy {
        let policy = self.team_policy.lock().with(self.skill_rules.lock().clone());
        self.directories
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
            let outside = |access: &ToolAccess| !permits(access, action, policy, standing);
            if !matches!(action.effect, Effect::Other) && self.access.iter().any(outside) {
                let reason = format!("Your role does not allow this use of {}.", action.tool);
                return Decision::Deny { reason };
            }
            policy.with(extra).decide(action, standing)
        })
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
    let rules = |entries: &[String]| -> Vec<Rule> {
        let narrowing =
            entries.iter().filter(|entry| entry.starts_with(&format!("{}(", action.tool)));
        narrowing.filter_map(|entry| Rule::parse(entry, &places.project).ok()).collect()
    };
    if !access.offers(action.tool)
        || rules(&access.never).iter().any(|rule| rule.concerns(action, places, standing.root))
    {
        return false;
    }
    let only = access.only.as_deref().unwrap_or_default();
    let allow = rules(only);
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
        self.check_team(path)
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
