//! A member with a tree, a home and a state folder, all under /tmp.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kumi_shell::{
    Access, ChangeKind, Confinement, Env, Job, Level, Limits, Outcome, Sandbox, Shell,
};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{OpenOptions, Receiver};
use tokio::time::timeout;

/// Only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);
pub(crate) const LIMITS: Limits = Limits { timeout: PATIENCE, stdout: 10_000, stderr: None };

pub(crate) fn env() -> Env {
    Env::from([("PATH".into(), "/usr/bin:/bin".into())])
}

pub(crate) struct Member {
    pub(crate) sandbox: Sandbox,
    pub(crate) shell: Shell,
    pub(crate) env: Env,
    pub(crate) tree: PathBuf,
    root: TempDir,
}

impl Member {
    pub(crate) async fn new() -> Self {
        let member = Self::probing(&std::env::vars_os().collect()).await;
        assert_eq!((member.sandbox.level(), member.sandbox.shortfall()), (Level::Overlay, None));
        member
    }

    pub(crate) async fn unconfined() -> Self {
        Self::probing(&Env::from([("PATH".into(), "/nowhere".into())])).await
    }

    pub(crate) async fn probing(host: &Env) -> Self {
        let root = tempfile::tempdir_in("/tmp").unwrap();
        // Characters that mean something in an overlay's mount options.
        let (tree, home) = (root.path().join("a tree,x:y"), root.path().join("home"));
        fs::create_dir(&tree).unwrap();
        fs::create_dir(&home).unwrap();
        let mut env = env();
        env.extend([("HOME".into(), home.into()), ("ROOT".into(), root.path().into())]);
        let sandbox = Sandbox::probe(host, &root.path().join("state")).await;
        Self { shell: sandbox.shell(env.clone()), sandbox, env, tree, root }
    }

    /// A path beside the tree. Scripts find it under `$ROOT`.
    pub(crate) fn outside(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub(crate) fn confine(&self, access: Access) -> Confinement {
        Confinement::new(&self.tree, access)
    }

    /// Runs a script in the real tree, unconfined.
    pub(crate) fn host(&self, script: &str) -> String {
        let mut command = std::process::Command::new("sh");
        let output = command
            .args(["-ec", script])
            .current_dir(&self.tree)
            .env_clear()
            .envs(&self.env)
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub(crate) async fn run(&self, script: &str, confinement: &Confinement) -> Outcome {
        self.shell.run(script, &confinement.tree, confinement, LIMITS).await.unwrap()
    }

    pub(crate) async fn succeeds(&self, script: &str, confinement: &Confinement) -> Outcome {
        let outcome = self.run(script, confinement).await;
        assert!(outcome.finished.exit.success(), "{script}: {}", outcome.finished.stdout);
        outcome
    }

    pub(crate) async fn prints(&self, script: &str, confinement: &Confinement) -> String {
        self.succeeds(script, confinement).await.finished.stdout.to_string()
    }

    pub(crate) async fn fails(&self, script: &str, confinement: &Confinement, reason: &str) {
        let finished = self.run(script, confinement).await.finished;
        let output = finished.stdout.to_string();
        assert!(
            !finished.exit.success() && output.contains(reason),
            "{script}: {:?} {output}",
            finished.exit
        );
    }

    pub(crate) async fn start(&self, script: &str, confinement: &Confinement) -> Job {
        self.shell.start(script, &self.tree, confinement, 10_000).await.unwrap()
    }
}

/// One line for each change.
pub(crate) fn listing(outcome: &Outcome) -> Vec<String> {
    let describe = |kind: &ChangeKind| match kind {
        ChangeKind::File { content, mode } => {
            format!("{mode:o} {}", fs::read_to_string(content).unwrap().trim())
        }
        ChangeKind::Symlink { target } => format!("-> {}", target.display()),
        ChangeKind::Deleted => "deleted".into(),
        ChangeKind::NewFolder { .. } => "new folder".into(),
        ChangeKind::DeletedFolder => "deleted folder".into(),
    };
    let entries = outcome.changes.as_ref().unwrap().entries();
    entries
        .iter()
        .map(|change| format!("{}: {}", change.path.display(), describe(&change.kind)))
        .collect()
}

/// The named pipe `$ROOT/pulse`. Processes write a byte to it when they are up, and it ends when the last is gone.
pub(crate) struct Pulse(Receiver);

impl Pulse {
    pub(crate) fn new(member: &Member) -> Self {
        member.host("mkfifo $ROOT/pulse");
        Self::open(&member.outside("pulse"))
    }

    fn open(path: &Path) -> Self {
        Self(OpenOptions::new().open_receiver(path).unwrap())
    }

    pub(crate) async fn up(&mut self, processes: usize) {
        timeout(PATIENCE, self.0.read_exact(&mut vec![0; processes])).await.unwrap().unwrap();
    }

    pub(crate) async fn gone(mut self) {
        timeout(PATIENCE, self.0.read_to_end(&mut Vec::new()))
            .await
            .expect("a process survived")
            .unwrap();
    }
}
