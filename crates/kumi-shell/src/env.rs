//! A process's environment, and finding programs and folders through it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// A process's whole environment.
pub type Env = BTreeMap<OsString, OsString>;

/// Where the system's own programs are.
pub(crate) const SYSTEM_PATH: &str = "/usr/bin:/bin";

/// The absolute path that the variable `name` holds.
pub(crate) fn folder(env: &Env, name: &str) -> Option<PathBuf> {
    env.get(OsStr::new(name)).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// The absolute paths that any variable holds, alone or in a list.
pub(crate) fn paths(env: &Env) -> impl Iterator<Item = PathBuf> {
    env.values().flat_map(std::env::split_paths).filter(|path| path.is_absolute())
}

/// The folders of `PATH`. Relative ones are left out, or a repository could supply its own `bwrap`.
pub(crate) fn search_path(env: &Env) -> impl Iterator<Item = PathBuf> {
    let path = env.get(OsStr::new("PATH")).map_or(OsStr::new(SYSTEM_PATH), OsString::as_os_str);
    std::env::split_paths(path).filter(|folder| folder.is_absolute())
}

/// Looks for a program on `PATH`.
pub(crate) fn find(env: &Env, name: impl AsRef<Path>) -> Option<PathBuf> {
    search_path(env).map(|folder| folder.join(&name)).find(|path| is_executable(path))
}

/// Looks for a program on `PATH`, and then among the system's.
pub(crate) fn find_standard(env: &Env, name: &str) -> Option<PathBuf> {
    find(env, name).or_else(|| find(&Env::new(), name))
}

pub(crate) fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

/// The start of a command line that runs one of this crate's own scripts and passes `env` on to what it starts.
pub(crate) fn script_runner(env: &Env, script: &str) -> Vec<OsString> {
    // dash starts faster than bash, but drops variables with names such as `a-b`.
    let is_identifier = |name: &OsString| {
        name.as_encoded_bytes().iter().all(|&b| b.is_ascii_alphanumeric() || b == b'_')
    };
    let bash = if env.keys().all(is_identifier) { None } else { find_standard(env, "bash") };
    let mut line = match bash {
        // With `-p`, bash reads no start-up file.
        Some(bash) => vec![bash.into(), "-p".into()],
        None => vec!["/bin/sh".into()],
    };
    line.extend(["-c", script, "kumi"].map(OsString::from));
    line
}
