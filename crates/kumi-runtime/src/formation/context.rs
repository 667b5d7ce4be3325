//! Gathers what every member of a team is shown: its brief, files, command output and diff.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kumi_agent::{Call, Intent, describe_run};
use kumi_config::SavedTask;
use kumi_core::{ContextSpec, DiffSpec, TeamSpec, tagged};
use kumi_workspace::{Change, Effects, Exit, change_under_review};

use crate::Error;
use crate::setup::Setup;

/// The brief and context together. No model's context holds more.
pub(super) const BRIEFING_BYTES: usize = 4 << 20;
/// A pull request's patch, before it is split.
const PATCH_BYTES: usize = 64 << 20;
/// A context command only gathers text.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

/// A team's brief and context.
pub(super) struct Context {
    /// All but the last diff.
    pub(super) text: String,
    /// The last diff, which is kept apart because it may have to be split.
    pub(super) change: Option<Change>,
}

impl Context {
    pub(super) async fn gather(
        setup: &Setup,
        brief: Option<String>,
        sources: &[ContextSpec],
        call: Option<Call<'_>>,
    ) -> Result<Self, Error> {
        let brief = brief.map(|brief| format!("{}{}\n", TeamSpec::BRIEF_HEADING, brief.trim_end()));
        let mut context = Self { text: brief.unwrap_or_default(), change: None };
        let reader = Reader { setup, call };
        for source in sources {
            let (title, text) = match source {
                ContextSpec::File(path) => {
                    (path.display().to_string(), reader.file(setup.places.project.join(path)).await)
                }
                ContextSpec::Command(command) => (command.clone(), reader.command(command).await),
                ContextSpec::TextOrPath(given) => reader.text_or_path(given).await,
                ContextSpec::Diff(diff) => {
                    let change = reader.change(diff).await?.ok_or(Error::NothingToReview)?;
                    if let Some(earlier) = context.change.replace(change) {
                        for part in super::parts::split(setup, &earlier, usize::MAX)? {
                            context.text += &part.context(&earlier);
                        }
                    }
                    continue;
                }
            };
            let text = text.map_err(failed(&title))?;
            context.text += &section(&title, &text);
            check_size(&context.text).map_err(failed(&title))?;
        }
        Ok(context)
    }

    /// What members are shown, with this much of the diff.
    pub(super) fn briefing(&self, diff: Option<&str>) -> Result<Option<String>, Error> {
        let text = format!("{}{}", self.text, diff.unwrap_or_default());
        check_size(&text).map_err(failed("diff"))?;
        Ok(Some(text).filter(|text| !text.is_empty()))
    }
}

pub(super) fn section(title: &str, text: &str) -> String {
    format!("\n{}\n", tagged("context", &format!(" of={title:?}"), text))
}

fn check_size(text: &str) -> Result<(), String> {
    let too_large = || format!("the team's context would be over {} MiB", BRIEFING_BYTES >> 20);
    (text.len() <= BRIEFING_BYTES).then_some(()).ok_or_else(too_large)
}

fn failed(source: &str) -> impl FnOnce(String) -> Error {
    move |problem| Error::Context { source_name: source.to_owned(), problem }
}

/// The uncommitted work, else the branch.
pub(super) async fn current_change(setup: &Setup) -> Result<Option<Change>, Error> {
    Reader { setup, call: None }.change(&DiffSpec::default()).await
}

/// Reads sources with the user's permissions, or with those of the model whose `call` named them.
struct Reader<'a> {
    setup: &'a Setup,
    call: Option<Call<'a>>,
}

impl Reader<'_> {
    async fn readable(&self, path: PathBuf) -> Result<PathBuf, String> {
        let Some(call) = self.call else { return Ok(path) };
        Ok(call.seat.authorize(call.id, "Read", Intent::Read(path)).await?.path)
    }

    async fn file(&self, path: PathBuf) -> Result<String, String> {
        kumi_config::read_text(&self.readable(path).await?).map_err(|error| match error.position {
            Some(at) => format!("line {}: {}; save it as UTF-8", at.line, error.message),
            None => error.message,
        })
    }

    async fn text_or_path(&self, given: &str) -> (String, Result<String, String>) {
        let path = self.setup.cwd.join(given);
        // A mistyped path must not become a one-word specification.
        let is_path = !given.contains(char::is_whitespace) && given.contains(['/', '.']);
        if given.trim().is_empty() {
            ("the request".to_owned(), Err("it is empty".to_owned()))
        } else if path.is_dir() {
            (given.to_owned(), self.task_list(path).await)
        } else if is_path || path.exists() {
            let said = |text: String| Some(text).filter(|it| !it.trim().is_empty());
            let text = self.file(path).await.and_then(|it| said(it).ok_or("it is empty".into()));
            (given.to_owned(), text)
        } else {
            ("the request".to_owned(), Ok(given.to_owned()))
        }
    }

    async fn task_list(&self, folder: PathBuf) -> Result<String, String> {
        let tasks = kumi_config::read_task_list(&self.readable(folder).await?);
        let mut text = String::new();
        for SavedTask { spec, status, path, .. } in tasks.map_err(|error| error.to_string())? {
            self.readable(path).await?;
            let id = spec.id.map(|id| id.to_string()).unwrap_or_default();
            let _ = writeln!(text, "## Task {id} ({status}): {}", spec.subject);
            if !spec.blocked_by.is_empty() {
                let blockers: Vec<_> = spec.blocked_by.iter().map(|id| id.as_str()).collect();
                let _ = writeln!(text, "Blocked by: {}", blockers.join(", "));
            }
            let _ = writeln!(text, "{}\n", spec.description.trim_end());
        }
        let none = || "the folder has no task files; name one file in it".to_owned();
        Some(text).filter(|text| !text.is_empty()).ok_or_else(none)
    }

    async fn command(&self, command: &str) -> Result<String, String> {
        let Some(call) = self.call else { return self.run_as_user(command, BRIEFING_BYTES).await };
        let intent = Intent::Run { command: command.to_owned(), network: false };
        let network = call.seat.authorize(call.id, "Bash", intent).await?.network;
        let (script, effects) = (call.seat.script(command), Effects::Discard);
        let command =
            kumi_workspace::Command { script, timeout: COMMAND_TIMEOUT, network, effects };
        let ran = call.seat.workspace.run(command).await.map_err(|refusal| refusal.to_string())?;
        if ran.exit == Exit::Code(0) { Ok(ran.output) } else { Err(describe_run(&ran)) }
    }

    async fn run_as_user(&self, command: &str, stdout: usize) -> Result<String, String> {
        let Setup { places, keyless_env, .. } = self.setup;
        let limits = kumi_shell::Limits { timeout: COMMAND_TIMEOUT, stdout, stderr: Some(4096) };
        let command = kumi_shell::Command::shell(command, &places.project, keyless_env);
        let finished = command.run(None, limits).await.map_err(|error| error.to_string())?;
        match finished.exit {
            kumi_shell::Exit::Code(0) if finished.stdout.omitted() == 0 => {
                Ok(finished.stdout.to_string())
            }
            kumi_shell::Exit::Code(0) => Err(format!("it printed over {} MiB", stdout >> 20)),
            kumi_shell::Exit::TimedOut => Err("it timed out".to_owned()),
            _ => Err(format!(
                "it failed: {}{}",
                finished.stderr,
                kumi_core::clip(&finished.stdout.to_string(), 1000)
            )),
        }
    }

    async fn change(
        &self,
        DiffSpec { rev, pr, paths }: &DiffSpec,
    ) -> Result<Option<Change>, Error> {
        let (root, env) = (self.setup.places.project.clone(), self.setup.keyless_env.clone());
        let paths: Vec<_> = paths.iter().map(|path| from_root(&root, path)).collect();
        let rev = Some(rev.trim().to_owned()).filter(|rev| !rev.is_empty());
        if pr.is_empty() {
            let find = move || change_under_review(&root, &env, rev.as_deref(), &paths);
            return Ok(kumi_journal::unblock(find).await?);
        }
        let title = format!("pull request {pr}");
        let (patch, head) = match (pr.parse(), rev) {
            (Ok(number), None) => self.pull_request(number).await,
            (Ok(_), Some(_)) => Err("give a `rev` or a `pr`, not both".to_owned()),
            (Err(_), _) => Err("`pr` must be a number".to_owned()),
        }
        .map_err(failed(&title))?;
        let read = move || Change::from_patch(&root, &env, title, &patch, head.trim(), &paths);
        Ok(kumi_journal::unblock(read).await?)
    }

    /// Its patch, and the id of its last commit.
    async fn pull_request(&self, number: u64) -> Result<(String, String), String> {
        let diff = format!("gh pr diff {number} --color never");
        if let Some(call) = self.call {
            let intent = Intent::Run { command: diff.clone(), network: true };
            call.seat.authorize(call.id, "Bash", intent).await?;
        }
        let head = format!("gh pr view {number} --json headRefOid --jq .headRefOid");
        let (patch, head) =
            tokio::join!(self.run_as_user(&diff, PATCH_BYTES), self.run_as_user(&head, 4096));
        // The commit only makes the check of line numbers more exact.
        Ok((patch.map_err(|problem| format!("`{diff}`: {problem}"))?, head.unwrap_or_default()))
    }
}

/// `path` as git names it: from the root, and with no `.` in it.
fn from_root(root: &Path, path: &str) -> PathBuf {
    let path = root.join(path);
    match path.strip_prefix(root) {
        Ok(inside) if inside == Path::new("") => ".".into(),
        Ok(inside) => inside.components().collect(),
        Err(_) => path,
    }
}
