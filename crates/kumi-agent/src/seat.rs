//! A member's place in the running team: its workspace, its rights and its hooks.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumi_config::{Instruction, Nearby, Skill};
use kumi_core::{Departure, Effort, Input, Member, MemberName, Question, Verdict};
use kumi_hooks::{Caller, Event, HookEvent, Hooks, Outcome};
use kumi_journal::Journal;
use kumi_model::Model;
use kumi_workspace::{Effects, Warden, Workspace, real};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use crate::{Authority, Commons, mirror};

/// A member's place in the running team. Its tools, and the gates of its tasks, work through this.
pub struct Seat {
    /// The member's name.
    pub name: MemberName,
    /// Its [`Member::serial`].
    pub serial: u64,
    /// The team.
    pub journal: Journal,
    /// What it shares with the others.
    pub commons: Arc<Commons>,
    /// Its view of the user's files.
    pub workspace: Arc<dyn Workspace>,
    /// What it may do.
    pub authority: Arc<Authority>,
    pub(crate) state: Mutex<State>,
}

pub(crate) struct State {
    pub(crate) hooks: Hooks,
    /// The model and effort that a skill has chosen for the rest of the turn.
    pub(crate) borrowed: (Option<String>, Option<Effort>),
    /// The skills whose hooks it has.
    pub(crate) skills: HashSet<String>,
    /// The instructions and skills that this conversation has been given.
    instructed: HashSet<PathBuf>,
    /// What goes into its next request, besides what the team has for it.
    asides: Vec<Input>,
    jobs: JoinSet<()>,
}

impl Seat {
    /// Seats a member that is in the team.
    pub fn new(
        member: &Member,
        commons: Arc<Commons>,
        workspace: Arc<dyn Workspace>,
        authority: Arc<Authority>,
        hooks: Hooks,
    ) -> Self {
        authority.work_in(workspace.root());
        let (borrowed, skills, instructed, asides, jobs) = Default::default();
        let state = Mutex::new(State { hooks, borrowed, skills, instructed, asides, jobs });
        let (name, serial, journal) =
            (member.name().clone(), member.serial, commons.journal.clone());
        Self { name, serial, journal, commons, workspace, authority, state }
    }

    /// Looks at the member as it is now.
    pub fn member<T>(&self, look: impl FnOnce(&Member) -> T) -> T {
        self.authority.look(|_, member| look(member))
    }

    pub(crate) fn model(&self) -> Result<Model, kumi_model::Error> {
        let own = self.member(|member| member.profile.spec.model.clone());
        self.commons.models.find(self.state.lock().borrowed.0.as_deref(), own.as_deref())
    }

    pub(crate) fn effort(&self) -> Option<Effort> {
        let borrowed = self.state.lock().borrowed.1;
        borrowed.or_else(|| self.member(|member| member.profile.spec.effort))
    }

    /// Whether it must have a plan approved before it may edit.
    pub fn is_planning(&self) -> bool {
        self.authority.is_planning()
    }

    pub(crate) fn is_out_of_turns(&self) -> bool {
        self.member(|member| {
            let limit = member.profile.spec.max_turns.filter(|_| member.is_subagent());
            limit.is_some_and(|limit| member.account.requests >= u64::from(limit.get()))
        })
    }

    /// What becomes of the changes that its commands make.
    pub fn effects(&self) -> Effects {
        if self.authority.is_read_only() || self.authority.is_delegating() {
            Effects::Discard
        } else {
            Effects::Keep
        }
    }

    /// `command`, with the variables that hooks have exported.
    pub fn script(&self, command: &str) -> String {
        let session = self.commons.session.lock();
        let exports = session.exports.iter().filter_map(|(name, value)| {
            Some(format!(
                "export {}={}; ",
                shlex::try_quote(name).ok()?,
                shlex::try_quote(value).ok()?
            ))
        });
        exports.chain([command.to_owned()]).collect()
    }

    /// Notes that the member has worked with a file, to which more instructions and skills may apply.
    pub(crate) fn touch(&self, path: &Path) {
        let in_project = path
            .strip_prefix(self.workspace.root())
            .map(|below| self.authority.project().join(below));
        let Nearby { instructions, skills, problems } =
            self.commons.config.near(in_project.as_deref().unwrap_or(path));
        problems.iter().for_each(|problem| self.commons.warn(problem.to_string()));
        for Instruction { path, text } in instructions {
            self.introduce(&path, || format!("Instructions from {}:\n{text}", path.display()));
        }
        for skill in skills.iter().filter(|skill| skill.model_invocable) {
            let Skill { name, description, origin, .. } = &**skill;
            let path = origin.path.display();
            self.introduce(&origin.path, || {
                format!("The skill {name} applies here. Load it, or read {path}: {description}")
            });
        }
    }

    /// Tells the member of a file once in a conversation, unless the rules keep that file from it.
    fn introduce(&self, file: &Path, text: impl FnOnce() -> String) {
        let is_new = self.state.lock().instructed.insert(file.to_owned());
        if is_new && self.authority.may_read(&real(file)) {
            self.tell(&text());
        }
    }

    /// Has the member told something with its next request.
    pub fn tell(&self, text: &str) {
        self.state.lock().asides.push(Input::from_kumi(text));
    }

    /// What the member should know of the world before its next request.
    pub(crate) async fn background(&self) -> Vec<Input> {
        let changes = self.workspace.changes_unseen().await.unwrap_or_else(|refusal| {
            self.commons.warn(format!("{} cannot be told of changed files: {refusal}", self.name));
            Vec::new()
        });
        let mut inputs = std::mem::take(&mut self.state.lock().asides);
        inputs.extend(changes.iter().map(|change| Input::from_kumi(&change.text)));
        inputs
    }

    /// Forgets what an earlier conversation was shown, and returns what a new one starts with.
    pub(crate) async fn begin_conversation(&self, source: Option<&'static str>) -> Vec<Input> {
        self.state.lock().instructed.clear();
        let mut context = self.commons.session.lock().context.clone();
        if let Some(source) = source {
            if let Err(refusal) = self.workspace.forget_shown().await {
                self.commons.warn(refusal.to_string());
            }
            let model = self.member(|member| member.profile.spec.model.clone()).unwrap_or_default();
            let hooks = self.state.lock().hooks.clone();
            let outcome = self
                .commons
                .fire(&hooks, &self.caller(), Event::SessionStart { source, model })
                .await;
            context = outcome.context;
        }
        context.iter().map(|text| Input::from_hook(text)).collect()
    }

    /// Lets go of what lasts for one turn.
    pub fn end_turn(&self) {
        self.state.lock().borrowed = (None, None);
    }

    pub(crate) fn watch_job(&self, watch: impl Future<Output = ()> + Send + 'static) {
        let jobs = &mut self.state.lock().jobs;
        while jobs.try_join_next().is_some() {}
        jobs.spawn(watch);
    }

    fn caller(&self) -> Caller {
        let (cwd, root) = (self.workspace.cwd(), self.workspace.root());
        self.member(|member| self.commons.caller(member, cwd, root))
    }

    /// Whether any hook applies to this member at `event`.
    pub fn has_hooks(&self, event: HookEvent) -> bool {
        self.state.lock().hooks.has(event)
    }

    /// Runs the member's hooks, passes their context on to it, and stops it if they say so.
    pub async fn fire(&self, event: Event<'_>) -> Outcome {
        let kind = event.kind();
        if !self.has_hooks(kind) {
            return Outcome::default();
        }
        let hooks = self.state.lock().hooks.clone();
        let mut outcome = self.commons.fire(&hooks, &self.caller(), event).await;
        self.journal.transact(|team| {
            outcome.context.iter().for_each(|text| team.relay_hook(&self.name, text, false));
            let Some(reason) = outcome.stop.take() else { return };
            if matches!(kind, HookEvent::Stop | HookEvent::SubagentStop) {
                outcome.block = None;
                return;
            }
            let reason = format!("by a {kind:?} hook: {reason}");
            team.warn(format!("{} was stopped {reason}", self.name));
            outcome.block = Some(format!("stopped {reason}"));
            if self.name.is_lead() {
                team.interrupt(&self.name);
            } else {
                team.depart(&self.name, Departure::Stopped { reason });
            }
        });
        outcome
    }

    /// Puts a question to the user and waits for the answer, if there is a user to ask.
    pub async fn ask_user(&self, question: Question) -> Option<Verdict> {
        let attended = self.journal.read(|team| team.terms().attended);
        let id =
            attended.then(|| self.journal.transact(|team| team.ask(&self.name, question)))?.ok()?;
        let message = format!("{} needs your answer", self.name);
        self.fire(Event::Notification { kind: "permission_prompt", message }).await;
        let answered = self.journal.until(&self.name, |team, member| {
            team.approvals().all(|approval| approval.id != id).then(|| member.verdict(id).cloned())
        });
        let verdict = answered.await;
        self.journal.sync().await;
        verdict
    }
}

impl Commons {
    /// How hooks are told who `member` is.
    pub fn caller(&self, member: &Member, cwd: &Path, root: &Path) -> Caller {
        let spec = &member.profile.spec;
        Caller {
            session_id: self.team.clone(),
            transcript_path: self.mirror.transcript_path(&spec.name),
            cwd: cwd.to_owned(),
            root: root.to_owned(),
            permission_mode: spec.permission_mode.unwrap_or_default(),
            effort: spec.effort,
            member: spec.name.clone(),
            agent_type: mirror::agent_type(member).to_owned(),
            team: self.team.clone(),
        }
    }
}
