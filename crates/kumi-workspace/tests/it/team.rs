//! A project in a temporary folder, and members whose wardens a test can steer.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, process};

use kumi_core::TaskId;
use kumi_workspace::*;
use parking_lot::Mutex;

/// The programs that tests run where bubblewrap is hidden.
const PROGRAMS: &str =
    "bash sh git cat sed rm mv cp mkdir chmod ln touch sleep ls ps kill setsid head";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Machine {
    Overlay,
    /// Bubblewrap is too old for overlays.
    Confined,
    NoSandbox,
}

/// Runs `async fn $name(Machine)` as one test for each kind of machine.
macro_rules! on_each_machine {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[cfg(target_os = "linux")]
            #[tokio::test(flavor = "multi_thread")]
            async fn with_an_overlay() {
                super::$name(crate::team::Machine::Overlay).await;
            }

            #[cfg(target_os = "linux")]
            #[tokio::test(flavor = "multi_thread")]
            async fn confined() {
                super::$name(crate::team::Machine::Confined).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn in_place() {
                super::$name(crate::team::Machine::NoSandbox).await;
            }
        }
    )*};
}
pub(crate) use on_each_machine;

#[derive(Default)]
pub(crate) struct Rules {
    /// Paths that the member `holder` holds.
    pub held: Mutex<Vec<PathBuf>>,
    pub ended: Mutex<BTreeSet<TaskId>>,
    pub others_are_writing: AtomicBool,
}

/// Each member works on a task with its own name.
struct TestWarden(TaskId, Arc<Rules>);

impl Warden for TestWarden {
    fn task(&self) -> Option<TaskId> {
        Some(self.0.clone())
    }

    fn may_change(&self, path: &Path) -> Result<(), String> {
        let held = self.1.held.lock().iter().any(|held| path.starts_with(held));
        if held && self.0.as_str() != "holder" { Err("holder holds it".into()) } else { Ok(()) }
    }

    fn may_read(&self, path: &Path) -> bool {
        !path.ends_with("secret.txt")
    }

    fn unreadable(&self) -> Vec<kumi_workspace::Unreadable> {
        Vec::new()
    }

    fn is_running(&self, task: &TaskId) -> bool {
        !self.1.ended.lock().contains(task)
    }

    fn others_are_writing(&self) -> bool {
        self.1.others_are_writing.load(Ordering::Relaxed)
    }
}

pub(crate) struct Team {
    pub project: Project,
    pub root: PathBuf,
    pub rules: Arc<Rules>,
    pub options: Options,
    dir: tempfile::TempDir,
}

impl Team {
    /// A plain folder with `files`.
    pub(crate) fn new(machine: Machine, files: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().canonicalize().unwrap();
        let [root, home, bin, extra] = ["project", "home", "bin", "library"].map(|name| {
            fs::create_dir(top.join(name)).unwrap();
            top.join(name)
        });
        let path = search_path(machine, bin);
        let identity =
            "[user]\nname = Test\nemail = test@localhost\n[init]\ndefaultBranch = main\n";
        fs::write(home.join(".gitconfig"), identity).unwrap();
        let env =
            [("PATH", path), ("HOME", home.clone().into()), ("GIT_CONFIG_NOSYSTEM", "1".into())];
        let env = env.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let options = Options { env, home: Some(home), extra_dirs: vec![extra], hidden: vec![] };
        let project = Project::open(&root, &top.join("state"), options.clone()).unwrap();
        let team = Self { project, root, rules: Arc::default(), options, dir };
        files.iter().for_each(|(name, text)| team.save(name, text));
        team
    }

    /// A repository with `files` committed.
    pub(crate) fn in_git(machine: Machine, files: &[(&str, &str)]) -> Self {
        let team = Self::new(machine, files);
        team.sh("git init -q && git add -A && git commit -q --allow-empty -m first");
        team
    }

    pub(crate) fn state(&self) -> PathBuf {
        self.dir.path().join("state")
    }

    /// Opens the project again, as a new host does after a crash.
    pub(crate) fn restart(&mut self) {
        self.project = Project::open(&self.root, &self.state(), self.options.clone()).unwrap();
    }

    pub(crate) fn history(&self) -> History {
        History::open(&self.state()).unwrap()
    }

    pub(crate) async fn join(&self, name: &str, access: Access) -> Result<Member, Error> {
        let warden = Arc::new(TestWarden(task(name), Arc::clone(&self.rules)));
        self.project.workspace(name.parse().unwrap(), access, warden).await.map(Member)
    }

    pub(crate) async fn member(&self, name: &str) -> Member {
        self.join(name, Access { may_write: true, ..Access::default() }).await.unwrap()
    }

    pub(crate) async fn isolated(&self, name: &str) -> Member {
        let access = Access { may_write: true, isolated: true, ..Access::default() };
        self.join(name, access).await.unwrap()
    }

    pub(crate) async fn replica(&self, name: &str, depot: Depot) -> Replica {
        let access = Access { may_write: true, isolated: true, ..Access::default() };
        let warden = Arc::new(TestWarden(task(name), Arc::clone(&self.rules)));
        self.project.replica(name.parse().unwrap(), access, warden, depot).await.unwrap()
    }

    /// The user saves a file.
    pub(crate) fn save(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub(crate) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.root.join(name).symlink_metadata().is_ok()
    }

    /// The user runs a command, which must succeed.
    pub(crate) fn sh(&self, script: &str) -> String {
        let mut command = process::Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.root).env_clear().envs(&self.options.env);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

/// The `PATH` that makes this computer look like `machine`, with links in `bin`.
fn search_path(machine: Machine, bin: PathBuf) -> OsString {
    let path = std::env::var_os("PATH").unwrap();
    if machine == Machine::Overlay {
        return path;
    }
    let link = |name, link| {
        let mut found = std::env::split_paths(&path).map(|dir| dir.join(name));
        found.find(|it| it.exists()).inspect(|it| symlink(it, bin.join(link)).unwrap());
    };
    PROGRAMS.split(' ').for_each(|name| link(name, name));
    if machine == Machine::Confined {
        link("bwrap", "real-bwrap");
        symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/old-bwrap"), bin.join("bwrap"))
            .unwrap();
    }
    bin.into()
}

pub(crate) fn task(name: &str) -> TaskId {
    name.parse().unwrap()
}

pub(crate) fn names(paths: &[PathBuf]) -> Vec<&str> {
    paths.iter().map(|path| path.to_str().unwrap()).collect()
}

#[derive(Clone)]
pub(crate) struct Member(pub Arc<dyn Workspace>);

impl Member {
    pub(crate) async fn path(&self, name: &str) -> PathBuf {
        self.0.resolve(Path::new(name)).await.unwrap()
    }

    pub(crate) async fn read_part(
        &self,
        name: &str,
        offset: Option<usize>,
        limit: Option<usize>,
    ) -> Result<String, Refusal> {
        match self.0.read(&self.path(name).await, offset, limit).await? {
            Contents::Text(text) => Ok(text),
            Contents::Image { media_type, .. } => Ok(media_type),
        }
    }

    pub(crate) async fn read(&self, name: &str) -> String {
        self.read_part(name, None, None).await.unwrap()
    }

    pub(crate) async fn write(&self, name: &str, text: &str) -> Result<Written, Refusal> {
        self.0.write(&self.path(name).await, text).await
    }

    pub(crate) async fn edit(&self, name: &str, old: &str, new: &str) -> Result<Written, Refusal> {
        let edit = Edit { old: old.into(), new: new.into(), replace_all: false };
        self.0.edit(&self.path(name).await, edit).await
    }

    pub(crate) async fn run_with(&self, script: &str, effects: Effects) -> Ran {
        let timeout = Duration::from_secs(120);
        self.0
            .run(Command { script: script.into(), timeout, network: false, effects })
            .await
            .unwrap()
    }

    pub(crate) async fn run(&self, script: &str) -> Ran {
        self.run_with(script, Effects::Keep).await
    }

    /// Runs a command that must succeed, with all of its changes applied.
    pub(crate) async fn ok(&self, script: &str) -> Ran {
        let ran = self.run(script).await;
        assert!(ran.exit == Exit::Code(0) && ran.refused.is_empty(), "{script}: {ran:?}");
        ran
    }

    pub(crate) async fn notices(&self) -> String {
        let notices = self.0.changes_unseen().await.unwrap();
        notices.into_iter().map(|notice| notice.text).collect()
    }
}

#[track_caller]
pub(crate) fn assert_says<T: std::fmt::Debug>(result: Result<T, impl ToString>, words: &str) {
    let message = result.map_err(|error| error.to_string()).unwrap_err();
    assert!(message.contains(words), "{message}");
}
