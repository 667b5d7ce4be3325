//! One member's workspace on this machine.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use kumi_core::{JobId, MemberName};
use kumi_shell::Shell;
use tokio::sync::OnceCell;

use crate::error::{At, Refusal, Result};
use crate::jobs::Jobs;
use crate::ledger::{Author, Rejected};
use crate::project::{Site, blocking};
use crate::records::Credit;
use crate::shown::Shown;
use crate::store::Store;
use crate::tree::Tree;
use crate::{
    Access, Command, Contents, Edit, Effects, Glob, Grep, Notice, Ran, Refreshed, Warden,
    Workspace, Written, notices, paths,
};

/// The longest path that Linux takes.
const MAX_PATH_BYTES: usize = 4096;

pub(crate) struct Member {
    pub name: MemberName,
    pub access: Access,
    pub warden: Arc<dyn Warden>,
    pub site: Arc<Site>,
    /// The shared tree, or the member's worktree.
    pub tree: Arc<Tree>,
    pub cwd: PathBuf,
    pub shown: Shown,
    pub shell: OnceCell<Shell>,
    pub jobs: Jobs,
}

impl Member {
    pub(crate) fn store(&self) -> &Store {
        &self.site.ledger.store
    }

    /// What to call the file at the absolute `path`.
    pub(crate) fn name_of<'a>(&self, path: &'a Path) -> &'a Path {
        paths::relative(path, &self.tree.root)
    }

    /// Whether the member may change the file at the absolute `path`.
    pub(crate) fn permit(&self, path: &Path) -> Result<(), String> {
        let root = &self.tree.root;
        let hides = |hidden: &PathBuf| {
            path.starts_with(hidden) && !(root.starts_with(hidden) && path.starts_with(root))
        };
        if self.site.hidden.iter().any(hides) {
            return Err("it is private to Kumi".to_owned());
        }
        if self.access.isolated && !path.starts_with(root) && path.starts_with(&self.site.tree.root)
        {
            let own = root.join(paths::relative(path, &self.site.tree.root));
            return Err(format!("you work in a worktree, so change {} instead", own.display()));
        }
        self.permit_name(paths::relative(path, root))
    }

    /// The same for a path as the warden knows it, which is the same in every tree.
    pub(crate) fn permit_name(&self, name: &Path) -> Result<(), String> {
        if !self.access.may_write {
            return Err("you may not change files".to_owned());
        }
        if paths::has_part(name, ".git") {
            return Err("it is one of git's own files".to_owned());
        }
        self.warden.may_change(name)
    }

    pub(crate) fn author<'a>(&self, permit: &'a dyn Fn(&Path) -> Result<(), String>) -> Author<'a> {
        Author { credit: self.credit(), permit, listed: true, all_or_none: false }
    }

    pub(crate) fn credit(&self) -> Credit {
        Credit { member: Some(self.name.clone()), task: self.warden.task() }
    }

    /// Words a rejection for the model.
    pub(crate) fn refusal(&self, path: &Path, why: Rejected, with_diff: bool) -> Result<Refusal> {
        let name = self.name_of(path).to_owned();
        Ok(match why {
            Rejected::Denied { kept, reason } => {
                let reason = reason.trim_end_matches('.');
                let reason = format!("{reason}. Your version is kept as number {kept}.");
                Refusal::Denied { path: name, reason }
            }
            Rejected::Conflict { kept, base, theirs } => {
                self.shown.conflicted(path, base)?;
                let room = if with_diff { notices::FILE_BYTES } else { 0 };
                Refusal::Conflict {
                    path: name,
                    kept,
                    diff: self.describe(path, base, theirs, room)?.0,
                }
            }
        })
    }

    /// A refusal that starts with the file's name.
    pub(crate) fn invalid(&self, path: &Path, problem: impl Display) -> Refusal {
        let name = Some(self.name_of(path)).filter(|name| !name.as_os_str().is_empty());
        Refusal::Invalid(format!("{} {problem}", name.unwrap_or(path).display()))
    }

    pub(crate) fn missing(&self, path: &Path) -> Refusal {
        let cwd = self.cwd.display();
        self.invalid(path, format!("does not exist. Relative paths start at {cwd}."))
    }

    /// Refuses a path that no longer leads where it did when permission was given.
    pub(crate) fn require_resolved(&self, path: &Path) -> Result<(), Refusal> {
        if paths::is_real(path) {
            return Ok(());
        }
        Err(self.invalid(path, "leads somewhere else than it did a moment ago. Try again."))
    }

    fn resolve(&self, path: &Path) -> Result<PathBuf, Refusal> {
        let bytes = path.as_os_str().as_encoded_bytes();
        if bytes.len() > MAX_PATH_BYTES || bytes.contains(&0) {
            let problem = format!("A path has at most {MAX_PATH_BYTES} bytes, and no NUL.");
            return Err(Refusal::Invalid(problem));
        }
        let absolute = match (path.strip_prefix("~"), &self.site.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.cwd.join(path),
        };
        Ok(paths::true_case(&paths::resolve(&absolute).at(path)?))
    }
}

/// Runs a [`Member`]'s blocking work off the async threads, where it goes on to its end even if
/// the caller gives up.
pub(crate) struct Local(pub Arc<Member>);

impl Local {
    async fn with<T: Send + 'static, E: Into<Refusal> + Send + 'static>(
        &self,
        work: impl FnOnce(&Member) -> Result<T, E> + Send + 'static,
    ) -> Result<T, Refusal> {
        let member = Arc::clone(&self.0);
        blocking(move || work(&member)).await.map_err(Into::into)
    }

    /// The same for work that must not happen while a command writes in place at `path`.
    async fn between_turns<T: Send + 'static>(
        &self,
        path: &Path,
        work: impl FnOnce(&Member, &Path) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let trees = [&self.0.tree].into_iter().chain(&self.0.site.extra_trees);
        let mut pauses = Vec::new();
        for tree in trees.filter(|tree| path.starts_with(&tree.root)).collect::<Vec<_>>() {
            pauses.push(tree.between_turns().await);
        }
        let path = path.to_owned();
        self.with(move |member| {
            let _pauses = pauses;
            member.clear_for_task()?;
            work(member, &path)
        })
        .await
    }

    /// The same for work between the worktree, if there is one, and the user's tree.
    async fn across_trees<T: Default + Send + 'static>(
        &self,
        work: fn(&Member) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        if !self.0.access.isolated {
            return Ok(T::default());
        }
        let pauses = (self.0.tree.between_turns().await, self.0.site.tree.between_turns().await);
        self.with(move |member| {
            let _pauses = pauses;
            work(member)
        })
        .await
    }
}

#[async_trait]
impl Workspace for Local {
    fn root(&self) -> &Path {
        &self.0.tree.root
    }

    fn cwd(&self) -> &Path {
        &self.0.cwd
    }

    async fn resolve(&self, path: &Path) -> Result<PathBuf, Refusal> {
        let path = path.to_owned();
        self.with(move |member| member.resolve(&path)).await
    }

    async fn read(
        &self,
        path: &Path,
        offset: Option<usize>,
        limit: Option<usize>,
    ) -> Result<Contents, Refusal> {
        let path = path.to_owned();
        self.with(move |member| member.read(&path, offset, limit)).await
    }

    async fn write(&self, path: &Path, text: &str) -> Result<Written, Refusal> {
        let text = text.to_owned();
        self.between_turns(path, move |member, path| member.write(path, &text)).await
    }

    async fn edit(&self, path: &Path, edit: Edit) -> Result<Written, Refusal> {
        self.between_turns(path, move |member, path| member.edit(path, &edit)).await
    }

    async fn glob(&self, query: Glob) -> Result<String, Refusal> {
        self.with(move |member| member.glob(&query)).await
    }

    async fn grep(&self, query: Grep) -> Result<String, Refusal> {
        self.with(move |member| member.grep(&query)).await
    }

    async fn run(&self, command: Command) -> Result<Ran, Refusal> {
        Arc::clone(&self.0).run(command).await
    }

    async fn start(
        &self,
        job: JobId,
        script: &str,
        network: bool,
        effects: Effects,
    ) -> Result<(), Refusal> {
        self.0.start(job, script, network, effects).await
    }

    async fn spawn(&self, program: crate::Program) -> Result<kumi_shell::Piped, Refusal> {
        self.0.spawn(program).await
    }

    async fn job_output(&self, job: JobId) -> Result<String, Refusal> {
        self.0.jobs.output(job)
    }

    async fn wait(&self, job: JobId) -> Result<Ran, Refusal> {
        self.0.jobs.wait(job).await
    }

    async fn stop(&self, job: JobId) -> Result<(), Refusal> {
        self.0.jobs.stop(job)
    }

    async fn stop_all(&self) {
        self.0.jobs.stop_all();
    }

    async fn changes_unseen(&self) -> Result<Vec<Notice>, Refusal> {
        self.with(Member::changes_unseen).await
    }

    async fn forget_shown(&self) -> Result<(), Refusal> {
        self.with(|member| member.shown.forget()).await
    }

    async fn diff(&self, task: &kumi_core::TaskId) -> Result<String, Refusal> {
        let task = task.clone();
        self.with(move |member| member.diff(&task)).await
    }

    async fn refresh(&self) -> Result<Refreshed, Refusal> {
        self.across_trees(Member::refresh).await
    }

    async fn land(&self) -> Result<Vec<PathBuf>, Refusal> {
        self.across_trees(Member::land).await
    }
}
