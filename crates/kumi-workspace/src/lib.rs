//! Everything that a member of a Kumi team does to files.
//!
//! A team opens one [`Project`], which gives each member a [`Workspace`]. Every change, whether by
//! a file tool, a command or a worktree that lands, is a three-way merge against what its author
//! was last shown, and every version is kept for the [`History`]. The team has its say through a
//! [`Warden`]; this crate knows nothing of models or scheduling.
//!
//! To follow a change, start at `ledger`, which locks, calls `merge`, records in `store`, and
//! replaces the file with `swap`.

mod command;
mod commit;
mod depot;
mod edit;
mod error;
mod git;
mod grep;
mod history;
mod ignored;
mod in_place;
mod jobs;
mod landing;
mod ledger;
mod locks;
mod lookout;
mod member;
mod merge;
mod notices;
mod output;
mod overlay;
mod paths;
mod program;
mod project;
mod read;
mod records;
mod replica;
mod review;
mod search;
mod settle;
mod shown;
mod sightings;
mod store;
mod style;
mod swap;
mod text;
mod tree;
mod unreadable;
mod version;
mod watch;
mod workspace;
mod worktree;

pub use depot::{Depot, Snapshot};
pub use error::{Error, Refusal};
pub use grep::{Grep, GrepMode};
pub use history::{FileSummary, History};
pub use kumi_shell::Env;
pub use paths::{find_root, real};
pub use project::{Access, Options, Project, Protection};
pub use records::RefusedVersion;
pub use replica::{Merged, Replica};
pub use review::{Change, FileDiff, change_under_review};
pub use search::{Glob, any_file_matches};
pub use workspace::*;
pub use worktree::Leftover;
