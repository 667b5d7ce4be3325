//! The rules of a Kumi team, as a pure state machine.
//!
//! Scheduling, claims, holds, mail, budgets and "has the team settled" are decided here and nowhere
//! else. There is no I/O, clock, thread or async: commands and the time go into [`Team::step`], and
//! [`Record`]s or a [`Refusal`] come out. [`Team::apply`] rebuilds the same team from the records.
//!
//! ```
//! use kumi_core::{Actor, Kind, MemberSpec, Profile, TaskSpec, Team, Timestamp};
//!
//! let mut team = Team::default();
//! let spec = MemberSpec::named("builder".parse()?);
//! let builder = Profile { spec, kind: Kind::Teammate, creator: Actor::User, can_edit: true };
//! let task = TaskSpec { subject: "Write the parser".into(), ..TaskSpec::default() };
//!
//! let (formed, _records) =
//!     team.step(Timestamp(0), |step| step.form(&Actor::User, None, vec![builder], vec![task]));
//!
//! let task = team.task(&formed?[0])?;
//! assert!(task.is_running());
//! assert_eq!(task.owner().map(|owner| owner.as_str()), Some("builder"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod account;
mod apply;
mod driver;
mod event;
mod graph;
mod ids;
mod index;
mod input;
pub mod lenient;
pub mod limits;
mod mail;
mod member;
mod notice;
mod refusal;
mod rules;
mod scope;
mod spec;
mod spend;
mod task;
mod team;
mod wording;

pub use account::*;
pub use driver::Driver;
pub use event::*;
pub use ids::*;
pub use input::*;
pub use limits::{Cap, Terms};
pub use mail::*;
pub use member::*;
pub use notice::*;
pub use refusal::*;
pub use rules::{GateOutcome, Step, TaskChange};
pub use scope::*;
pub use spec::*;
pub use spend::*;
pub use task::*;
pub use team::Team;
pub use wording::{word_notes, word_shutdown};
