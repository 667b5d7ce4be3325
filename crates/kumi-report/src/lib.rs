//! What a team hands on: the findings in its results, and a page about its run.
//!
//! A [`Review`] is read from the tasks that have `returns`, so nothing but the journal stores it.
//! A [`Run`] is replayed from the journal's records, and [`page`] draws it.

mod finding;
mod page;
mod reading;
mod review;
mod run;
mod sarif;
mod wording;

pub use finding::{Finding, Opinion, Severity};
pub use page::page;
pub use review::{Remark, Review};
pub use run::Run;
