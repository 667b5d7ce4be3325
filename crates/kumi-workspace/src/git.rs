//! Kumi's own calls of git, which run no hooks and never ask anything.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{fs, thread};

use bstr::ByteSlice;
use kumi_shell::Env;

use crate::error::{Error, Result};

const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.splitIndex=false",
    "diff.suppressBlankEmpty=false",
    "maintenance.auto=false",
    "gc.auto=0",
];

/// Variables that would point git at another repository, or change what it prints.
const REMOVED: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
];

/// The repository whose top is `root`.
#[derive(Clone, Copy)]
pub(crate) struct Git<'a> {
    pub root: &'a Path,
    pub env: &'a Env,
}

impl<'a> Git<'a> {
    /// The repository at `root`, which `need` cannot do without.
    pub(crate) fn require(root: &'a Path, env: &'a Env, need: &'static str) -> Result<Self> {
        match GitDirs::of(root) {
            Some(_) => Ok(Self { root, env }),
            None => Err(Error::NotARepository { need, root: root.to_owned() }),
        }
    }

    /// Starts a call with fixed `words`, which are separated by spaces.
    pub(crate) fn call(self, words: &'static str) -> Call {
        let mut command = Command::new("git");
        command.current_dir(self.root).env_clear().envs(self.env);
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
        for name in REMOVED {
            command.env_remove(name);
        }
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(words.split(' '));
        Call { command, words, input: Vec::new() }
    }

    /// The id of the commit that `name` leads to.
    pub(crate) fn commit_id(self, name: &str) -> Result<Option<String>> {
        self.call("rev-parse --verify --quiet --end-of-options")
            .arg(format!("{name}^{{commit}}"))
            .answer()
    }

    pub(crate) fn empty_tree(self) -> Result<String> {
        self.call("hash-object -t tree --stdin").line()
    }
}

/// One call of git.
pub(crate) struct Call {
    command: Command,
    words: &'static str,
    input: Vec<u8>,
}

impl Call {
    pub(crate) fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Adds an argument that ends in a path, such as `--path=FILE`.
    pub(crate) fn joined(self, start: &str, path: &Path) -> Self {
        self.arg(OsString::from_iter([start.as_ref(), path.as_os_str()]))
    }

    /// Limits the call to `paths`, which are never read as patterns or options.
    pub(crate) fn paths(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.command.env("GIT_LITERAL_PATHSPECS", "1").arg("--");
        self.args(paths.into_iter().map(|path| path.as_ref().to_owned()))
    }

    /// Uses `index` instead of the user's.
    pub(crate) fn index(self, index: &Path) -> Self {
        self.variable("GIT_INDEX_FILE", index)
    }

    pub(crate) fn variable(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    fn output(&mut self) -> Result<Output> {
        self.output_to(Stdio::piped())
    }

    fn output_to(&mut self, stdout: Stdio) -> Result<Output> {
        self.command.stdin(Stdio::piped()).stdout(stdout).stderr(Stdio::piped());
        let mut child = self.command.spawn().map_err(Error::NoGit)?;
        let (stdin, input) = (child.stdin.take(), &self.input);
        thread::scope(|scope| {
            // If git stops reading, its status says why.
            scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output().map_err(Error::NoGit)
        })
    }

    fn checked(&self, output: Output) -> Result<Vec<u8>> {
        if output.status.success() {
            return Ok(output.stdout);
        }
        let command = self.words.split(' ').find(|word| !word.contains(['=']) && *word != "-c");
        let message = output.stderr.trim_ascii().to_str_lossy().into_owned();
        Err(Error::Git { command: command.unwrap_or_default().to_owned(), message })
    }

    pub(crate) fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        self.checked(output)
    }

    /// For a call whose output somebody else decides on. It is ended at `limit` bytes.
    pub(crate) fn bytes_up_to(mut self, limit: u64) -> Result<Vec<u8>> {
        let (reader, writer) = std::io::pipe().map_err(Error::NoGit)?;
        thread::scope(|scope| {
            let stdout = scope.spawn(move || {
                let mut bytes = Vec::new();
                reader.take(limit + 1).read_to_end(&mut bytes).map(|_| bytes)
            });
            let output = self.output_to(writer.into());
            // The command holds a copy of the pipe, which would keep it from ending.
            self.command.stdout(Stdio::null());
            let stdout = stdout.join().expect("reading does not panic").map_err(Error::NoGit)?;
            if stdout.len() as u64 > limit {
                return Err(Error::TooLarge(limit));
            }
            self.checked(Output { stdout, ..output? })
        })
    }

    pub(crate) fn line(self) -> Result<String> {
        self.bytes().map(line)
    }

    /// For a call that says "no" or "none" with status 1.
    pub(crate) fn answer(mut self) -> Result<Option<String>> {
        let output = self.output()?;
        if output.status.code() == Some(1) {
            Ok(None)
        } else {
            self.checked(output).map(line).map(Some)
        }
    }
}

fn line(output: Vec<u8>) -> String {
    output.trim_ascii_end().to_str_lossy().into_owned()
}

pub(crate) fn path_from(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Where a checkout keeps git's files. The two differ in a checkout made by `git worktree`.
pub(crate) struct GitDirs {
    /// Holds `HEAD` and the index.
    pub own: PathBuf,
    /// Holds objects, branches, hooks and configuration.
    pub common: PathBuf,
}

impl GitDirs {
    pub(crate) fn of(root: &Path) -> Option<Self> {
        let follow = |from: &Path, file: &str, prefix: &str| {
            let text = fs::read(from.join(file)).ok()?;
            from.join(path_from(text.strip_prefix(prefix.as_bytes())?.trim_ascii()))
                .canonicalize()
                .ok()
        };
        let own = follow(root, ".git", "gitdir:").unwrap_or_else(|| root.join(".git"));
        let common = follow(&own, "commondir", "").unwrap_or_else(|| own.clone());
        own.join("HEAD").exists().then_some(Self { own, common })
    }

    /// The files through which a command could make the user's git run something later.
    pub(crate) fn protected(&self) -> Vec<PathBuf> {
        let common = ["hooks", "config", "modules"].map(|name| self.common.join(name));
        let own = ["commondir", "config.worktree"].map(|name| self.own.join(name));
        common.into_iter().chain(own).collect()
    }
}
