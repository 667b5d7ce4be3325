//! The fleet's times and bounds.

use std::time::Duration;

/// How often the host shows a worker that it is there, and the pause before anything is tried again.
pub(crate) const PULSE: Duration = Duration::from_secs(1);
/// The silence after which a worker gives a lease up and ends its commands.
pub(crate) const WORKER_PATIENCE: Duration = Duration::from_secs(8);
/// The silence after which the host looks for another worker. It is the longer of the two, so that
/// a command has ended on one worker before the member can run it on the next.
pub(crate) const HOST_PATIENCE: Duration = Duration::from_secs(10);

/// How long an offer stands before it is made anew, which covers any message that was lost.
pub(crate) const OFFER_LIFE: Duration = Duration::from_secs(4);
/// How long a worker's request for an offer stands. One from a lost worker has ended by the time
/// that its workspaces are offered to others.
pub(crate) const PULL_LIFE: Duration = Duration::from_secs(3);
/// How long the server has to answer.
pub(crate) const SERVER_PATIENCE: Duration = Duration::from_secs(3);
/// How long the server keeps what nobody came to remove, as after a host that was killed.
pub(crate) const SHELF_LIFE: Duration = Duration::from_secs(60 * 60);

/// How often an object is sent or fetched, which outlasts a restart of the server.
pub(crate) const TRANSFER_ATTEMPTS: usize = 8;
/// How many workers in a row may fail at the same thing.
pub(crate) const WORKER_ATTEMPTS: usize = 3;

/// The least that a server must take in one message. By default it takes twice this.
pub(crate) const PAYLOAD_BYTES: usize = 512 << 10;
/// A larger call or reply goes through the object store.
pub(crate) const INLINE_BYTES: usize = PAYLOAD_BYTES / 2;
/// The largest object. At 2 Mbit/s it holds a pulse up for half of a worker's patience.
pub(crate) const PIECE_BYTES: u64 = 1 << 20;
/// The largest call or reply: far more than a model writes at once.
pub(crate) const MESSAGE_BYTES: u64 = 64 << 20;
/// The largest bundle from a host, and from a worker.
pub(crate) const TREE_BYTES: u64 = 4 << 30;
pub(crate) const CHECKPOINT_BYTES: u64 = 256 << 20;
/// The most text of a worker's that a model gets at once. A worker's own bounds are lower.
pub(crate) const TEXT_BYTES: usize = 100_000;

/// How many teams' snapshots a worker keeps once none of their members is there.
pub(crate) const IDLE_DEPOTS: usize = 4;
