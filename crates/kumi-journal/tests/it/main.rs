//! The journal, against real SQLite files.

mod running;
mod stored;
mod support;
