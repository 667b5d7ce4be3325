//! Runs the user's hooks, and merges their answers into one [`Outcome`].
//!
//! Nothing here counts how often a hook has blocked, or acts on an outcome: both are the caller's.

mod background;
mod command;
mod env_file;
mod event;
mod hooks;
mod http;
mod outcome;
mod prompt;
mod reply;
mod run;

pub use event::{Caller, Event, Stopping, Task, ToolCall};
pub use hooks::{Hooks, Setup};
pub use kumi_config::HookEvent;
pub use outcome::{Outcome, Permission};
pub use prompt::Judge;
