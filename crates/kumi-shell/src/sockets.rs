//! Hides the host's Unix sockets from a command without network: a daemon behind one would act for it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use crate::env::{self, Env};
use crate::plan::{Plan, Rule, resolve};

/// Hides the folders in which daemons listen, except for the programs that some systems keep there.
pub(crate) fn hide_folders(plan: &mut Plan, env: &Env) {
    let mut folders = vec!["/run".into(), "/var/run".into()];
    folders.extend(env::folder(env, "XDG_RUNTIME_DIR"));
    for folder in plan.existing(&folders) {
        if plan.rule_at(&folder) == Rule::Read && folder != plan.tree && folder.parent().is_some() {
            plan.narrow(folder, Rule::Hide);
        }
    }
    for programs in env::search_path(env) {
        if plan.rule_at(&programs) == Rule::Hide && programs.is_dir() {
            plan.rules.entry(programs).or_insert(Rule::Read);
        }
    }
}

/// Hides each socket still in view that is bound on the host, or that a variable names.
pub(crate) fn hide_bound(plan: &mut Plan, env: &Env) {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let bound: BTreeSet<&Path> =
        table.split(|&byte| byte == b'\n').filter_map(bound_path).collect();
    // A socket that was mounted into a container is not in that container's table.
    let named: Vec<_> = env::paths(env).filter(|path| is_socket(path)).collect();
    for path in bound.into_iter().chain(named.iter().map(PathBuf::as_path)).map(resolve) {
        if !plan.shows(&path) {
            continue;
        }
        // Some servers, ssh among them, bind under one name and then move to another beside it.
        let candidates = if path.exists() { vec![path] } else { siblings(&path) };
        for socket in candidates.into_iter().filter(|path| is_socket(path) && !path.is_symlink()) {
            plan.narrow(socket, Rule::Hide);
        }
    }
}

/// The path at the end of a line of the kernel's table. An abstract name has none, and belongs to a network namespace.
fn bound_path(line: &[u8]) -> Option<&Path> {
    let start = line.iter().position(|byte| b"/@".contains(byte))?;
    line[..=start].ends_with(b" /").then(|| Path::new(OsStr::from_bytes(&line[start..])))
}

fn siblings(path: &Path) -> Vec<PathBuf> {
    let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok());
    entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn is_socket(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.file_type().is_socket())
}
