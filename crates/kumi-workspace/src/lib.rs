//! Everything that a member of a Kumi team does to files.

mod draft;
mod error;
mod workspace;

pub use draft::*;
pub use error::{Error, Refusal};
pub use workspace::*;
