//! Runs a member's command, with as much protection as the machine has.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumi_shell::{Access as View, Confinement, Level, Limits, Outcome, Shell};
use tokio::sync::oneshot;

use crate::error::{Refusal, Result};
use crate::git::GitDirs;
use crate::in_place::Turn;
use crate::member::Member;
use crate::project::{blocking, joined};
use crate::settle::Settlement;
use crate::tree::Tree;
use crate::{Command, Effects, Exit, Ran};

/// How much of a command's output a model gets: about 7,500 tokens.
pub(crate) const OUTPUT_BYTES: usize = 30_000;

/// Words with which a script may mean to remove a folder that it names.
const REMOVING: [&str; 5] = ["rm", "rmdir", "rimraf", "mv", "venv"];

/// What common tools print when they cannot look a host up or reach it.
const OFFLINE: [&str; 5] = [
    "Could not resolve host",
    "failure in name resolution",
    "EAI_AGAIN",
    "Network is unreachable",
    "network is unreachable",
];

impl From<kumi_shell::Error> for Refusal {
    fn from(error: kumi_shell::Error) -> Self {
        Self::Failed(format!("The command did not run: {error}"))
    }
}

impl From<kumi_shell::Exit> for Exit {
    fn from(exit: kumi_shell::Exit) -> Self {
        match exit {
            kumi_shell::Exit::Code(code) => Self::Code(code),
            kumi_shell::Exit::TimedOut => Self::TimedOut,
        }
    }
}

impl Member {
    pub(crate) async fn shell(&self) -> &Shell {
        let create = || async { self.site.sandbox().await.shell((*self.site.env).clone()) };
        self.shell.get_or_init(create).await
    }

    pub(crate) async fn run(self: Arc<Self>, command: Command) -> Result<Ran, Refusal> {
        // A task of its own outlives this future, and so can account for what was written in place.
        let (_wanted, abandoned) = oneshot::channel::<()>();
        joined(tokio::spawn(async move { self.execute(command, abandoned).await })).await
    }

    async fn execute(
        self: Arc<Self>,
        command: Command,
        mut abandoned: oneshot::Receiver<()>,
    ) -> Result<Ran, Refusal> {
        let level = self.site.sandbox().await.level();
        let keep = self.access.may_write && command.effects == Effects::Keep;
        let view = match (level, keep) {
            (Level::Overlay, true) => View::Transaction,
            (Level::Overlay | Level::Confined, false) => View::Discard,
            (Level::Confined, true) | (Level::Unconfined, _) => View::Direct,
        };
        if self.access.isolated {
            let member = Arc::clone(&self);
            blocking(move || member.clear_for_task()).await?;
        }
        let mut turns = Vec::new();
        let extra_trees = self.extra_trees_named(&command.script).filter(|_| keep);
        let in_place = (view == View::Direct).then_some(&self.tree).into_iter().chain(extra_trees);
        for tree in in_place.cloned().collect::<Vec<_>>() {
            turns.push(Turn::take(tree, &self.site.ledger, self.credit()).await?);
        }
        let mut confinement = self.confinement(view, keep, &command.script, command.network).await;
        let extra_roots = turns.iter().map(Turn::root).filter(|root| *root != self.tree.root);
        confinement.writable.extend(extra_roots.map(PathBuf::from));

        let watch = (view == View::Transaction).then(|| self.site.ledger.watches.start());
        let limits = Limits { timeout: command.timeout, stdout: OUTPUT_BYTES, stderr: None };
        let shell = self.shell().await;
        let outcome = tokio::select! {
            biased;
            _ = &mut abandoned => Err(Refusal::Failed("The command was stopped.".to_owned())),
            outcome = shell.run(&command.script, &self.cwd, &confinement, limits) => {
                outcome.map_err(Refusal::from)
            }
        };
        blocking(move || {
            let mut settlement = Settlement::new(&self, keep);
            turns.into_iter().try_for_each(|turn| settlement.in_place(turn))?;
            let outcome = outcome?;
            if let (Some(changes), Some(watch)) = (&outcome.changes, &watch) {
                settlement.overlay(changes.entries(), watch)?;
            }
            for path in &outcome.refused {
                settlement.deny(path, "commands may not create or change it.");
            }
            let output = self.output(&outcome, &confinement, level, settlement.displacements());
            Ok(settlement.finish(outcome.finished.exit.into(), output))
        })
        .await
    }

    /// The other working directories that `script` may mean to write to. They have no overlay,
    /// and to compare them around every command would make all commands take turns.
    fn extra_trees_named<'a>(&'a self, script: &'a str) -> impl Iterator<Item = &'a Arc<Tree>> {
        self.site.extra_trees.iter().filter(move |tree| {
            let name = tree.root.file_name().unwrap_or_default().to_string_lossy();
            let holds_parent = self.access.isolated && self.site.tree.root.starts_with(&tree.root);
            script.contains(&*name) && !holds_parent
        })
    }

    /// What a command may touch. With `keep`, it may write to ignored folders, and perhaps to git.
    pub(crate) async fn confinement(
        &self,
        view: View,
        keep: bool,
        script: &str,
        network: bool,
    ) -> Confinement {
        let (tree, project) = (Arc::clone(&self.tree), self.site.tree.root.clone());
        let patterns = self.warden.unreadable();
        let (dirs, project_dirs, mut ignored, unreadable) = blocking(move || {
            let ignored =
                if keep && view != View::Direct { tree.ignored_folders() } else { vec![] };
            let unreadable = crate::unreadable::find(patterns, &tree.root);
            (GitDirs::of(&tree.root), GitDirs::of(&project), ignored, unreadable)
        })
        .await;
        // A mount point cannot be removed, so such a folder goes through the overlay this time.
        ignored.retain(|folder| view != View::Transaction || !may_remove(script, folder));

        let mut confinement = Confinement::new(&self.tree.root, view);
        confinement.network = network;
        confinement.hidden = [self.site.hidden.clone(), unreadable].concat();
        confinement.pass_through = ignored;
        confinement.readable.extend(self.site.extra_trees.iter().map(|tree| tree.root.clone()));
        if self.access.isolated {
            confinement.readable.push(self.site.tree.root.clone());
        }
        let outside = |dir: &PathBuf| !dir.starts_with(&self.site.tree.root);
        confinement.readable.extend(project_dirs.map(|dirs| dirs.common).filter(outside));
        self.confine_git(&mut confinement, keep && view != View::ReadOnly, dirs);
        confinement
    }

    fn confine_git(&self, confinement: &mut Confinement, keep: bool, dirs: Option<GitDirs>) {
        let dot_git = self.tree.root.join(".git");
        let is_alone = || self.access.git_write && !self.warden.others_are_writing();
        if !(keep && (self.access.isolated || is_alone())) {
            confinement.read_only.push(dot_git);
            return;
        }
        let dirs = dirs.unwrap_or(GitDirs { own: dot_git.clone(), common: dot_git.clone() });
        confinement.read_only.extend(dirs.protected());
        if dirs.common == dot_git {
            confinement.pass_through.insert(0, dot_git);
        } else {
            confinement.read_only.push(dot_git);
            confinement.writable.push(dirs.common);
        }
    }

    /// The command's output, and what Kumi did that the model could not guess from it.
    fn output(
        &self,
        outcome: &Outcome,
        confinement: &Confinement,
        level: Level,
        displaced: String,
    ) -> String {
        let mut output = outcome.finished.stdout.to_string();
        let hit_wall = ["Read-only file system", "Operation not permitted"];
        let hit_wall = hit_wall.iter().any(|message| output.contains(message));
        let git_is_closed = confinement.read_only.contains(&self.tree.root.join(".git"));
        let is_offline = level != Level::Unconfined && !confinement.network;
        let notes = [
            (!displaced.is_empty(), displaced.as_str()),
            (outcome.discarded, "The command's changes to files were thrown away."),
            (
                outcome.finished.ended_children,
                "What it left running was ended. Run a server as a background job.",
            ),
            (
                hit_wall && git_is_closed && output.contains(".git/"),
                "The tree is shared, so only the lead may change `.git`, and only while no teammate \
                 is writing. Git commands that only read do work.",
            ),
            (
                is_offline && OFFLINE.iter().any(|message| output.contains(message)),
                "The sandbox has no network. A command gets it with `network: true` if the user \
                 approves, or if --allowedTools covers it.",
            ),
        ];
        for (_, note) in notes.into_iter().filter(|(applies, _)| *applies) {
            let gap = if output.is_empty() || output.ends_with('\n') { "" } else { "\n" };
            output.extend([gap, "[", note, "]\n"]);
        }
        output
    }
}

/// Whether `script` looks as if it removes `folder` itself. A wrong guess costs only time, or an
/// error that says that the folder is busy.
fn may_remove(script: &str, folder: &Path) -> bool {
    script.split([';', '&', '|', '\n']).any(|command| {
        let words = || command.split(|c: char| !(c.is_alphanumeric() || "._-".contains(c)));
        let is_named = words().any(|word| folder.iter().any(|part| part == word));
        words().any(|word| word == "clean" || (is_named && REMOVING.contains(&word)))
    })
}
