//! Works out, without running it, which programs a shell command calls and which files it names.

mod bounds;
mod call;
mod folders;
mod launchers;
mod programs;
mod walk;
mod word;

use std::path::{Path, PathBuf};

pub(crate) use call::Call;

/// What a command would do, as far as its text tells.
#[derive(Debug, Default)]
pub(crate) struct Script {
    /// Every call, however deeply it is nested, whether or not it would be reached.
    pub(crate) calls: Vec<Call>,
    /// The files that its redirects and well-known programs use.
    pub(crate) files: Vec<FileUse>,
    /// Why it may run more than `calls`.
    pub(crate) doubt: Option<&'static str>,
    /// It can change what its calls mean, as by defining a function or setting `PATH`.
    alters_shell: bool,
}

/// A file that a command names.
#[derive(Debug)]
pub(crate) struct FileUse {
    /// Its path from each folder that the shell may be in, or none if that cannot be known.
    pub(crate) paths: Option<Vec<PathBuf>>,
    pub(crate) access: Access,
}

/// How a command uses a file.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Access {
    /// The source of a redirect.
    Input,
    /// The target of a redirect.
    Output,
    /// An argument that the program reads.
    Read,
    /// An argument that the program changes.
    Write,
}

impl Access {
    pub(crate) fn reads(self) -> bool {
        matches!(self, Self::Input | Self::Read)
    }
}

impl Script {
    pub(crate) fn parse(text: &str, cwd: &Path, home: &Path) -> Self {
        bounds::contain(|| walk::Walker::new(cwd, home).finish(text))
            .unwrap_or_else(|| Self { doubt: Some(bounds::UNPARSABLE), ..Self::default() })
    }

    /// Whether its calls and redirects tell the whole story.
    pub(crate) fn is_plain(&self) -> bool {
        self.doubt.is_none() && !self.alters_shell
    }

    /// The calls that each need permission of their own.
    pub(crate) fn own_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| call.needs_grant)
    }
}
