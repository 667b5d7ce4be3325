//! Runs real commands through the crate. Needs Linux, bubblewrap 0.11 or later, git, python3 and rustfmt.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod confinement;
mod fixture;
mod network;
mod probe;
mod processes;
mod tools;
mod transactions;
