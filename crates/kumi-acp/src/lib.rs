//! Drives other vendors' coding agents over the Agent Client Protocol.
//!
//! A [`Driver`] says how an agent is started and what it needs from the machine. A [`Session`]
//! talks to the process once it runs. Only `session` and `translate` know the protocol's crate;
//! this crate knows nothing of teams.

mod drivers;
mod error;
mod event;
mod session;
mod translate;

pub use drivers::{Driver, Footprint, KNOWN, Known};
pub use error::Error;
pub use event::{Call, Change, Ending, Event, Kind, Outcome, Permission, Spent};
pub use session::{Opening, Session, ToolServer};
