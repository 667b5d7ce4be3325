//! The rules of a team, tested without a model, a clock or a disk.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod budget;
mod crew;
mod gates;
mod properties;
mod scheduling;
