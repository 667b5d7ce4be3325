//! A user with an empty home folder, a project, and a scripted model server.

pub(crate) mod guard;
pub(crate) mod player;
mod process;
pub(crate) mod story;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kumi_testkit::{Block, Request, Server, Value, Wire, call, json};
pub(crate) use process::{Finished, Running};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// A user's machine. Kumi sees nothing of the real one but its `PATH`.
pub(crate) struct World {
    pub(crate) server: Server,
    /// The wire format that Kumi is pointed at.
    pub(crate) wire: Wire,
    _folder: TempDir,
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
}

impl World {
    /// A project that is not a git repository.
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (home, project) = (top.join("home"), top.join("project"));
        for made in [&home, &project] {
            fs::create_dir(made).unwrap();
        }
        Self { server: Server::start(), wire: Wire::Messages, _folder: folder, home, project }
    }

    /// A repository with these files committed on `main`.
    pub(crate) fn repository(files: &[(&str, &str)]) -> Self {
        let world = Self::new();
        write(&world.home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
        files.iter().for_each(|(path, text)| world.write(path, text));
        world.git(&["init", "--quiet", "--initial-branch=main"]);
        world.git(&["add", "."]);
        world.git(&["commit", "--quiet", "--allow-empty", "--message=Start"]);
        world
    }

    /// Writes a file of the project or, if `path` starts with `~/`, of the home folder.
    pub(crate) fn write(&self, path: &str, text: &str) {
        write(&self.path(path), text);
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/")
            .map_or_else(|| self.project.join(path), |below| self.home.join(below))
    }

    /// `program`, to be run in the project with a clean environment.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).stdin(Stdio::null()).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.home)
            .env("LANG", "C.UTF-8");
        command
    }

    pub(crate) fn git(&self, args: &[&str]) -> String {
        Running::start(self.program("git").args(args)).wait().exits(0).stdout
    }

    /// Kumi, pointed at the scripted server.
    pub(crate) fn kumi(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_kumi"));
        command
            .args(args)
            .env("KUMI_HOME", self.home.join("state"))
            .envs(self.server.env(self.wire));
        command
    }

    pub(crate) fn start(&self, args: &[&str]) -> Running {
        Running::start(&mut self.kumi(args))
    }

    pub(crate) fn run(&self, args: &[&str]) -> Finished {
        self.start(args).wait()
    }

    /// Starts a team file with this text, with JSON output and these further arguments.
    pub(crate) fn start_team(&self, team: &str, args: &[&str]) -> Running {
        self.write("~/team.yaml", team);
        let file = self.path("~/team.yaml");
        self.start(
            &[&["run", "--output-format", "json", "--team", file.to_str().unwrap()], args].concat(),
        )
    }

    pub(crate) fn run_team(&self, team: &str, args: &[&str]) -> Finished {
        self.start_team(team, args).wait()
    }
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

pub(crate) type Authority = CertifiedIssuer<'static, KeyPair>;

/// A certificate authority of the test's own.
pub(crate) fn authority(name: &str) -> Authority {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// The call that completes a task.
pub(crate) fn complete(task: &str, result: &str) -> Block {
    call("TaskUpdate", json!({"taskId": task, "status": "completed", "result": result}))
}

/// The id of the task that the member behind `request` was given last.
pub(crate) fn assigned(request: &Request) -> String {
    let text = request.text();
    let before = &text[..text.rfind(" is yours: ").expect("it was given no task")];
    before[before.rfind("Task ").unwrap() + "Task ".len()..].to_owned()
}

/// The entry of `list` whose `id` or `name` is `key`.
pub(crate) fn entry<'a>(list: &'a Value, key: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|it| it["id"] == key || it["name"] == key);
    found.unwrap_or_else(|| panic!("no {key} in {list}"))
}
pub(crate) mod mcp_client;
#[cfg(target_os = "linux")]
pub(crate) mod real_agents;
