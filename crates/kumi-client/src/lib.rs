//! How a front end finds a Kumi team, reads it, and steers its host.
//!
//! Every front end is a client: it sends [`Command`]s and renders events, and has no team logic.

mod by_model;
mod client;
mod error;
mod home;
mod moment;
mod narrate;
mod plural;
mod printable;
mod protocol;
mod summary;

pub use by_model::SpendByModel;
pub use client::{Client, Watch};
pub use error::Error;
pub use home::{TeamDir, Teams, Tenure};
pub use moment::{Moment, moments};
pub use narrate::{Narration, Tone, narrate, narrate_call, narrate_question};
pub use plural::count;
pub use printable::{one_line, printable};
pub use protocol::{COMMAND_BYTES, Command, Listener, Response, connect_in};
pub use summary::{MemberSummary, Spend, State, Summary, TaskSummary};
