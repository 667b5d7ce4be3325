//! Guards the read-only paths that no mount can: those that do not exist yet, and symlinks.
//!
//! Where such a path is written directly, whatever a command put there is renamed afterwards. It is not deleted,
//! because it may have been the user who made it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::plan::{Plan, Rule, resolve};
use crate::scratch::open_up;

/// How many refused versions of one path are kept. The last is overwritten.
const MAX_KEPT: u32 = 100;

#[derive(Debug, PartialEq)]
enum State {
    Missing,
    Symlink(PathBuf),
    Present,
}

impl State {
    fn of(path: &Path) -> Self {
        match path.read_link() {
            Ok(target) => Self::Symlink(target),
            Err(_) if path.exists() => Self::Present,
            Err(_) => Self::Missing,
        }
    }
}

#[derive(Debug)]
struct Wire {
    path: PathBuf,
    before: State,
    /// It is only the way to a protected path, so it may become a plain folder.
    is_parent: bool,
}

/// Also acts when dropped, so that a cancelled command is no way round it.
#[derive(Debug, Default)]
pub(crate) struct Tripwire(Vec<Wire>);

impl Tripwire {
    pub(crate) fn set(plan: &Plan) -> Self {
        let mut wires = Vec::new();
        for protected in &plan.protected {
            for path in protected.ancestors() {
                let before = State::of(path);
                if before != State::Present
                    && path.parent().is_some_and(|p| plan.rule_at(&resolve(p)) == Rule::Write)
                {
                    wires.push(Wire {
                        path: path.to_owned(),
                        before,
                        is_parent: path != protected,
                    });
                }
            }
        }
        // Parents go first, so that nothing is renamed through a symlink that the command made.
        wires.sort_by(|a, b| a.path.cmp(&b.path));
        Self(wires)
    }

    /// Renames what appeared to `NAME.refused-N`, and returns the paths.
    pub(crate) fn check(&mut self) -> Vec<PathBuf> {
        let tripped = |wire: &Wire| match State::of(&wire.path) {
            State::Missing => false,
            State::Present if wire.before == State::Missing => !wire.is_parent,
            now => now != wire.before,
        };
        self.0.drain(..).filter(tripped).map(|wire| set_aside(wire.path)).collect()
    }
}

impl Drop for Tripwire {
    fn drop(&mut self) {
        self.check();
    }
}

fn set_aside(path: PathBuf) -> PathBuf {
    if let Some((parent, Ok(metadata))) = path.parent().map(|parent| (parent, parent.metadata())) {
        let _ = open_up(parent, &metadata, 0o700);
    }
    let name = |number| path.with_added_extension(format!("refused-{number}"));
    let free = (1..MAX_KEPT).map(name).find(|name| name.symlink_metadata().is_err());
    let _ = fs::rename(&path, free.unwrap_or_else(|| name(MAX_KEPT)));
    path
}
