//! Where paths really lead.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// The absolute `path` with its links followed, or as it is if they cannot be.
pub fn real(path: &Path) -> PathBuf {
    resolve(path).unwrap_or_else(|_| path.to_owned())
}

/// Follows every link in the absolute `path`, whose end need not exist.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut links_left = MAX_LINKS;
    follow(PathBuf::new(), path, &mut links_left)
}

fn follow(mut real: PathBuf, rest: &Path, links_left: &mut usize) -> io::Result<PathBuf> {
    for part in rest.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            part => {
                real.push(part);
                if let Ok(target) = fs::read_link(&real) {
                    *links_left = links_left.checked_sub(1).ok_or(rustix::io::Errno::LOOP)?;
                    real.pop();
                    real = follow(real, &target, links_left)?;
                }
            }
        }
    }
    Ok(real)
}

/// Spells the resolved `path` as the file system does, so that on one that ignores case, such as
/// macOS's, a rule about a file cannot be passed by with other capitals.
pub(crate) fn true_case(path: &Path) -> PathBuf {
    let respelt = |known: &Path| {
        let real = known.canonicalize().ok()?;
        Some(real.iter().chain(relative(path, known)).collect())
    };
    path.ancestors().find_map(respelt).unwrap_or_else(|| path.to_owned())
}

/// Whether `path` is absolute and passes through no link.
pub(crate) fn is_real(path: &Path) -> bool {
    path.is_absolute() && resolve(path).is_ok_and(|real| real == path)
}

/// `path` from `base`, or as it is if it lies outside.
pub(crate) fn relative<'a>(path: &'a Path, base: &Path) -> &'a Path {
    path.strip_prefix(base).unwrap_or(path)
}

/// Whether a part of `path` is called `name`, in any case: macOS does not tell cases apart.
pub(crate) fn has_part(path: &Path, name: &str) -> bool {
    path.iter().any(|part| part.eq_ignore_ascii_case(name))
}

/// Removes a folder that holds nothing but other folders.
pub(crate) fn remove_empty_folders(folder: &Path) -> io::Result<()> {
    WalkDir::new(folder)
        .contents_first(true)
        .into_iter()
        .try_for_each(|entry| fs::remove_dir(entry?.path()))
}

/// Removes the folders between `root` and the deleted `file` that are now empty, as git does.
pub(crate) fn prune(file: &Path, root: &Path) {
    for folder in file.ancestors().skip(1) {
        if folder == root || !folder.starts_with(root) || fs::remove_dir(folder).is_err() {
            break;
        }
    }
}

/// The top of the repository that holds `cwd`, or `cwd` itself outside one.
pub fn find_root(cwd: &Path) -> PathBuf {
    let is_top =
        |folder: &&Path| folder.join(".git/HEAD").exists() || folder.join(".git").is_file();
    cwd.ancestors().find(is_top).unwrap_or(cwd).to_owned()
}
