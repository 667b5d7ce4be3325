//! The gitignore-style patterns of `Read(…)` and `Edit(…)` rules.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher};

use crate::Places;
use crate::places::normalize;
use crate::rule::Use;

/// A pattern that covers the paths it matches and all that lies below them.
#[derive(Debug)]
pub(crate) struct PathPattern {
    base: Base,
    /// Leading `..` components, which move the base.
    climb: PathBuf,
    granting: LazyGlob,
    restricting: LazyGlob,
}

#[derive(Debug)]
enum Base {
    Folder(PathBuf),
    Home,
    Project,
}

/// Compiling a glob is costly, and most rules are never consulted in a short run.
#[derive(Debug)]
struct LazyGlob {
    glob: Glob,
    matcher: OnceLock<GlobMatcher>,
}

impl LazyGlob {
    fn new(pattern: &str, any_depth: bool) -> Result<Self, globset::Error> {
        let pattern = match pattern {
            "" => "**".to_owned(),
            _ if any_depth => format!("**/{pattern}"),
            _ => pattern.to_owned(),
        };
        let glob = GlobBuilder::new(&pattern)
            .literal_separator(true)
            .case_insensitive(cfg!(target_os = "macos"))
            .build()?;
        Ok(Self { glob, matcher: OnceLock::new() })
    }

    fn covers(&self, relative: &Path) -> bool {
        let matcher = self.matcher.get_or_init(|| self.glob.compile_matcher());
        relative.ancestors().any(|path| matcher.is_match(path))
    }
}

impl PathPattern {
    pub(crate) fn parse(spec: &str, anchor: &Path) -> Result<Self, globset::Error> {
        let (base, rest) = if let Some(rest) = spec.strip_prefix("//") {
            (Base::Folder("/".into()), rest)
        } else if let Some(rest) = spec.strip_prefix('/') {
            (Base::Folder(anchor.to_owned()), rest)
        } else if let Some(rest) = spec.strip_prefix("~/").or((spec == "~").then_some("")) {
            (Base::Home, rest)
        } else {
            (Base::Project, spec)
        };
        let parts: Vec<&str> = rest.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let (climb, parts) = parts.split_at(parts.iter().take_while(|part| **part == "..").count());
        let stem = parts.strip_suffix(&["**"]).unwrap_or(parts);
        let floats = matches!(base, Base::Project) && climb.is_empty();
        Ok(Self {
            granting: LazyGlob::new(&stem.join("/"), floats && parts.len() == 1)?,
            restricting: LazyGlob::new(&stem.join("/"), floats && stem.len() == 1)?,
            climb: climb.iter().collect(),
            base,
        })
    }

    /// Whether it covers `path`, which is absolute and normal.
    pub(crate) fn covers(&self, path: &Path, places: &Places, using: Use) -> bool {
        let glob = match using {
            Use::Grant => &self.granting,
            Use::Restrict => &self.restricting,
        };
        self.bases(places, using)
            .any(|base| path.strip_prefix(base).is_ok_and(|rest| glob.covers(rest)))
    }

    /// The folders that it starts from. A relative restriction holds in every working directory.
    pub(crate) fn bases<'a>(
        &'a self,
        places: &'a Places,
        using: Use,
    ) -> impl Iterator<Item = PathBuf> + 'a {
        let (first, others) = match (&self.base, using) {
            (Base::Folder(folder), _) => (folder, &[][..]),
            (Base::Home, _) => (&places.home, &[][..]),
            (Base::Project, Use::Grant) => (&places.project, &[][..]),
            (Base::Project, Use::Restrict) => (&places.project, &places.directories[..]),
        };
        std::iter::once(first).chain(others).map(|base| normalize(&base.join(&self.climb)))
    }

    /// The glob that a restriction matches below its bases.
    pub(crate) fn restricting_glob(&self) -> &str {
        self.restricting.glob.glob()
    }
}
