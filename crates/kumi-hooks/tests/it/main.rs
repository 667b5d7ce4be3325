//! Hooks as users write them, run for real.

mod commands;
mod handlers;
mod selection;
mod team;
