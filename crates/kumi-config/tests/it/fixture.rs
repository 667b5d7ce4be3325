//! A project, a home folder and a managed folder in a temporary place.
#![allow(clippy::unwrap_used, reason = "a fixture that cannot be made fails its test")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use kumi_config::{Config, Problem, Sources};
use tempfile::TempDir;

pub(crate) struct Fixture {
    pub(crate) sources: Sources,
    _dir: TempDir,
}

impl Fixture {
    pub(crate) fn untrusted() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().canonicalize().unwrap();
        let project = top.join("my prójekt");
        fs::create_dir(&project).unwrap();
        let sources = Sources {
            cwd: project.clone(),
            project_root: project,
            home: top.join("home"),
            user_dir: top.join("home/kumi"),
            managed_dir: Some(top.join("managed")),
            ..Sources::default()
        };
        Self { sources, _dir: dir }
    }

    pub(crate) fn trusted() -> Self {
        let mut fixture = Self::untrusted();
        fixture.sources.trust = true;
        fixture
    }

    /// A path under `~/`, beside the project with `../`, or in it.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        match (name.strip_prefix("~/"), name.strip_prefix("../")) {
            (Some(name), _) => self.sources.home.join(name),
            (_, Some(name)) => self.sources.project_root.with_file_name(name),
            _ => self.sources.project_root.join(name),
        }
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn link(&self, name: &str, target: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(self.path(target), path).unwrap();
    }

    /// Writes the project's agent `name`, with more lines of frontmatter.
    pub(crate) fn agent(&self, name: &str, fields: &str) {
        let text = format!("---\nname: {name}\ndescription: Does things\n{fields}\n---\nBody");
        self.write(&format!(".claude/agents/{name}.md"), text);
    }

    pub(crate) fn load(&self) -> Config {
        Config::load(&self.sources).unwrap()
    }

    /// What a shell prints for `command`.
    pub(crate) fn shell(&self, command: &str) -> String {
        let shell = Command::new("bash").args(["-c", command]).current_dir(self.path("")).output();
        String::from_utf8(shell.unwrap().stdout).unwrap()
    }
}

#[track_caller]
pub(crate) fn assert_mentions(problems: &[Problem], text: &str) {
    assert!(problems.iter().any(|problem| problem.message.contains(text)), "{text}: {problems:#?}");
}
