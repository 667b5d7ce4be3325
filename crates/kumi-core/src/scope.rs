//! Sets of files named by globs, as a task's hold or a member's limit.

use std::fmt;
use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::lenient;

const WILDCARDS: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

/// A pattern that cannot be part of a [`Scope`].
#[derive(Debug, thiserror::Error)]
pub enum BadScope {
    /// It is not a glob.
    #[error(transparent)]
    Glob(#[from] globset::Error),
    /// It is absolute, or climbs out of the project.
    #[error("`{0}` must be relative to the project's root, without `..`")]
    Outside(String),
    /// Without its `./` or `/`, it would begin or end with a space.
    #[error("`{0}` has a stray space next to a `/`")]
    StraySpace(String),
}

/// Globs relative to the project's root. A pattern that matches a folder covers all that is in it.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    patterns: Vec<String>,
    matcher: GlobSet,
}

impl Scope {
    /// Compiles `patterns`.
    pub fn new<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Result<Self, BadScope> {
        let patterns: Vec<_> =
            patterns.into_iter().map(|text| normalize(text.as_ref())).collect::<Result<_, _>>()?;
        let mut matcher = GlobSetBuilder::new();
        for pattern in &patterns {
            matcher.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
        }
        Ok(Self { matcher: matcher.build()?, patterns })
    }

    /// The globs, without a leading `./` or a trailing `/`.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// Whether it covers no file.
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// Whether it covers `path`, which is relative to the project's root.
    pub fn contains(&self, path: &Path) -> bool {
        // A name such as `app/[id]/page.tsx` is also a glob, which does not match that name.
        self.patterns.iter().any(|pattern| path.starts_with(pattern))
            || path.ancestors().any(|part| part != Path::new("") && self.matcher.is_match(part))
    }

    /// Whether the two may share a file. When in doubt the answer is yes.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.patterns.iter().any(|a| other.patterns.iter().any(|b| may_meet(a, b)))
    }
}

fn normalize(pattern: &str) -> Result<String, BadScope> {
    let parts: Vec<_> =
        pattern.trim().split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if pattern.starts_with('/') || parts.contains(&"..") {
        return Err(BadScope::Outside(pattern.to_owned()));
    }
    let normal = if parts.is_empty() { "**".to_owned() } else { parts.join("/") };
    // What is saved passes through here again, and must come out the same.
    if normal != normal.trim() {
        return Err(BadScope::StraySpace(pattern.to_owned()));
    }
    Ok(normal)
}

/// Compares two globs part by part, as far as their parts are sure to line up.
fn may_meet(a: &str, b: &str) -> bool {
    for (x, y) in a.split('/').zip(b.split('/')) {
        if [x, y].iter().any(|part| *part == "**" || part.contains('{')) {
            // `**/*.rs` and `**/*.md` could meet only in a folder named like a file.
            return extension(a).zip(extension(b)).is_none_or(|(a, b)| a == b);
        }
        if !parts_may_meet(x, y) {
            return false;
        }
    }
    true
}

fn parts_may_meet(x: &str, y: &str) -> bool {
    let ends = |part| {
        let mut literals = str::split(part, WILDCARDS);
        (literals.next().unwrap_or(part), literals.next_back())
    };
    match (ends(x), ends(y)) {
        ((x, None), (y, None)) => x == y,
        ((name, None), (head, Some(tail))) | ((head, Some(tail)), (name, None)) => {
            name.starts_with(head) && name.ends_with(tail)
        }
        ((x_head, Some(x_tail)), (y_head, Some(y_tail))) => {
            (x_head.starts_with(y_head) || y_head.starts_with(x_head))
                && (x_tail.ends_with(y_tail) || y_tail.ends_with(x_tail))
        }
    }
}

fn extension(pattern: &str) -> Option<&str> {
    Path::new(pattern).extension()?.to_str().filter(|extension| !extension.contains(WILDCARDS))
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.patterns.join(", "))
    }
}

impl Serialize for Scope {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.patterns.serialize(output)
    }
}

impl<'de> Deserialize<'de> for Scope {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::new(lenient::list::<_, String>(input)?).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(pattern: &str) -> Scope {
        Scope::new([pattern]).unwrap()
    }

    #[test]
    fn a_folder_covers_what_is_in_it() {
        for pattern in ["src", "./src/", "src/**", "src/*", "**/*.rs", "."] {
            assert!(scope(pattern).contains(Path::new("src/api/auth.rs")), "{pattern}");
        }
        for pattern in ["sr", "*.rs", "src/*.rs", "tests/**"] {
            assert!(!scope(pattern).contains(Path::new("src/api/auth.rs")), "{pattern}");
        }
        assert!(scope("app/[id]/page.tsx").contains(Path::new("app/[id]/page.tsx")));
    }

    #[test]
    fn scopes_overlap_only_where_they_can_share_a_file() {
        for (a, b, expected) in [
            ("src/**", "src/a.rs", true),
            ("src", "src/api/*.rs", true),
            ("**/*.rs", "src/**", true),
            ("src/{a,b}.rs", "src/b.rs", true),
            ("src/a*.rs", "src/*b.rs", true),
            ("src/a.rs", "src/ab.rs", false),
            ("src/api/**", "src/ui/**", false),
            ("src/*.rs", "src/notes.md", false),
            ("**/*.rs", "docs/**/*.md", false),
        ] {
            assert_eq!(scope(a).overlaps(&scope(b)), expected, "{a} and {b}");
            assert_eq!(scope(b).overlaps(&scope(a)), expected, "{b} and {a}");
        }
    }

    #[test]
    fn a_pattern_outside_the_project_is_refused() {
        assert!(Scope::new(["../other/**"]).is_err());
        assert!(Scope::new(["/etc/**"]).is_err());
    }

    #[test]
    fn a_pattern_that_would_be_read_back_differently_is_refused() {
        for pattern in ["src /", "./ src", ".. /"] {
            assert!(matches!(Scope::new([pattern]), Err(BadScope::StraySpace(_))), "{pattern}");
        }
        assert_eq!(scope(" my app/a b.rs ").patterns(), ["my app/a b.rs"]);
    }
}
