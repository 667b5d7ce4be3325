//! Members on other machines, with a real nats-server and real worker processes.

#![allow(clippy::print_stdout, reason = "timings and the logs of a failed test are printed")]

mod access;
#[cfg(target_os = "linux")]
mod namespaces;
mod rig;
mod rights;
mod takeover;
mod working;

const SOLO: &str = "{members: [{name: a, worker: []}], tasks: [{id: work, subject: Work}]}";
