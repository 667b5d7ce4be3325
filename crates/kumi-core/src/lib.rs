//! The rules of a Kumi team, as a pure state machine.

mod ids;
pub mod lenient;
mod scope;
mod spec;
mod spend;

pub use ids::*;
pub use scope::*;
pub use spec::*;
pub use spend::*;
