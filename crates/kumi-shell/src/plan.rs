//! Resolves a [`Confinement`] against the file system into one rule for each path that matters.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::confinement::{Access, Confinement};
use crate::env::{self, Env};
use crate::error::Error;

/// Each costs a mount, of about 0.2 ms.
const MAX_PASS_THROUGH: usize = 64;

/// What a command can do at a path and below it, down to the next rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rule {
    Read,
    Write,
    /// Writes go to the overlay.
    Overlay,
    /// It is the member's temporary folder.
    Temporary,
    Hide,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) tree: PathBuf,
    pub(crate) network: bool,
    /// Keyed by real paths. Parents sort first, which is the order in which to apply them.
    pub(crate) rules: BTreeMap<PathBuf, Rule>,
    /// The read-only paths, existing or not, both as they were named and with their symlinks followed.
    pub(crate) protected: Vec<PathBuf>,
}

impl Plan {
    /// The rules that grant access. [`Plan::restrict`] must follow.
    pub(crate) fn grant(
        confinement: &Confinement,
        env: &Env,
        caches: &[PathBuf],
    ) -> Result<Self, Error> {
        let tree = real_folder(&confinement.tree)?;
        let rules = BTreeMap::from([("/".into(), Rule::Read)]);
        let mut plan =
            Self { tree: tree.clone(), network: confinement.network, rules, protected: Vec::new() };
        for path in &confinement.read_only {
            let named = tree.join(path.strip_prefix(&confinement.tree).unwrap_or(path));
            plan.protected.extend([resolve(&named), named]);
        }
        plan.protected.dedup();
        let mut closed = plan.existing(&confinement.hidden);
        closed.extend(plan.protected.iter().cloned());

        let own_tmp = env::folder(env, "TMPDIR")
            .filter(|tmp| !env::folder(env, "HOME").is_some_and(|h| h.starts_with(tmp)));
        let temporary: Vec<_> = own_tmp.into_iter().chain(["/tmp".into()]).collect();
        plan.grant_outside(plan.existing(&temporary), Rule::Temporary);
        let is_open = |path: &&PathBuf| !closed.iter().any(|closed| path.starts_with(closed));
        plan.grant_outside(caches.iter().filter(is_open).cloned(), Rule::Write);
        plan.grant_outside(plan.existing(&confinement.writable), Rule::Write);

        let rule = match confinement.access {
            Access::Transaction | Access::Discard => Rule::Overlay,
            Access::ReadOnly => Rule::Read,
            Access::Direct => Rule::Write,
        };
        plan.rules.insert(tree.clone(), rule);
        if rule != Rule::Write {
            closed.retain(|path| path.starts_with(&tree));
            plan.pass_through(confinement, &closed);
        }
        Ok(plan)
    }

    fn grant_outside(&mut self, paths: impl IntoIterator<Item = PathBuf>, rule: Rule) {
        self.rules.extend(
            paths.into_iter().filter(|path| !path.starts_with(&self.tree)).map(|path| (path, rule)),
        );
    }

    fn pass_through(&mut self, confinement: &Confinement, closed: &[PathBuf]) {
        let named = confinement.pass_through.iter();
        let paths =
            named.map(|path| self.tree.join(path.strip_prefix(&confinement.tree).unwrap_or(path)));
        // Following a symlink would make whatever it points to writable.
        let real = paths.filter_map(|path| path.canonicalize().ok().filter(|real| *real == path));
        let inside = real.filter(|path| path.starts_with(&self.tree) && *path != self.tree);
        let open = inside.filter(|path| !closed.iter().any(|closed| path.starts_with(closed)));
        self.rules.extend(open.take(MAX_PASS_THROUGH).map(|path| (path, Rule::Write)));
    }

    /// Adds the rules that take access away, with their exceptions.
    pub(crate) fn restrict(&mut self, confinement: &Confinement) {
        let mut wanted = BTreeMap::new();
        wanted.extend(
            self.existing(&confinement.readable).into_iter().map(|path| (path, Rule::Read)),
        );
        wanted.extend(
            confinement.hidden.iter().filter_map(|path| Some((self.to_hide(path)?, Rule::Hide))),
        );
        for (path, rule) in wanted {
            if self.shows(&path) == (rule == Rule::Hide) {
                self.narrow(path, rule);
            }
        }
        for path in self.existing(&self.protected) {
            if self.is_writable(&path) {
                self.narrow(path, Rule::Read);
            }
        }
    }

    /// The real path of `path`, or of the folder that bars the way to it if the command could lift that bar.
    fn to_hide(&self, path: &Path) -> Option<PathBuf> {
        let path = self.tree.join(path);
        match path.canonicalize() {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let bar = path.ancestors().find_map(|parent| parent.canonicalize().ok());
                bar.filter(|bar| self.is_writable(bar))
            }
            real => real.ok(),
        }
    }

    fn is_writable(&self, path: &Path) -> bool {
        matches!(self.rule_at(path), Rule::Write | Rule::Overlay)
    }

    /// Sets a rule that the command cannot shake off by renaming a parent: a path with a rule cannot be renamed.
    pub(crate) fn narrow(&mut self, path: PathBuf, rule: Rule) {
        if self.rule_at(&path) == Rule::Write && !self.rules.contains_key(&path) {
            let parents =
                path.ancestors().skip(1).take_while(|parent| !self.rules.contains_key(*parent));
            let pinned: Vec<_> = parents.map(|parent| (parent.to_owned(), Rule::Write)).collect();
            self.rules.extend(pinned);
        }
        self.rules.insert(path, rule);
    }

    pub(crate) fn rule_at(&self, path: &Path) -> Rule {
        path.ancestors().find_map(|path| self.rules.get(path)).copied().unwrap_or(Rule::Read)
    }

    /// Whether the command sees the host's own `path`.
    pub(crate) fn shows(&self, path: &Path) -> bool {
        match self.rule_at(path) {
            Rule::Read | Rule::Write | Rule::Overlay => true,
            // Only Linux can put another folder in its place.
            Rule::Temporary => !cfg!(target_os = "linux"),
            Rule::Hide => false,
        }
    }

    /// The real paths of those of `paths` that exist.
    pub(crate) fn existing(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().flat_map(|path| self.tree.join(path).canonicalize()).collect()
    }
}

pub(crate) fn real_folder(path: &Path) -> Result<PathBuf, Error> {
    path.canonicalize()
        .ok()
        .filter(|real| real.is_dir())
        .ok_or_else(|| Error::NoFolder(path.to_owned()))
}

/// Follows the symlinks in as much of `path` as exists.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|start| {
        let mut real = start.canonicalize().ok()?;
        real.extend(path.strip_prefix(start).ok()?);
        Some(real)
    });
    resolved.unwrap_or_else(|| path.to_owned())
}
