//! Workspaces on other machines, reached through a NATS server with JetStream.
//!
//! The host keeps an ordinary worktree for each remote member, its *mirror*, which is the truth
//! about that member's files. A [`Worker`] has a checkout of the mirror, where tools and commands
//! run. What they change comes back as a *checkpoint*, which the host merges into the mirror under
//! the member's rights before the call returns. So a worker can be lost at any moment.
//!
//! A *lease* binds one workspace to one worker's process, and is never renewed once it has lapsed.
//! `server` says what is kept on the server, and `wire` what is said under a lease. To follow a
//! call, start at `host::remote`, which leads through `berth` and `lease` to `worker::tenancy`.

mod address;
mod error;
mod host;
mod limits;
mod server;
mod shelf;
mod wire;
mod worker;

pub use address::{Address, SECRET_VARIABLES};
pub use error::Error;
pub use host::{Fleet, Placement, Progress, Remote};
pub use server::Server;
pub use worker::{Happening, Worker, WorkerOptions};
