//! The UI on teams that the real core has run, drawn into memory.

mod keys;
mod prompts;
mod stage;
mod views;
