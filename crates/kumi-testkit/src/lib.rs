//! A scripted model server that is as unforgiving as the real services.
//!
//! It listens on loopback and speaks the three [`Wire`] formats. It rejects what the providers reject, bills by their
//! cache rules at four bytes a token, and injects faults. Tests are plain blocking code:
//!
//! ```no_run
//! use kumi_testkit::{Server, Wire, call, json};
//!
//! let server = Server::start();
//! server.script("team-lead", |model| {
//!     model.request().reply(call("Read", json!({"file_path": "notes.txt"})));
//!     let request = model.request();
//!     assert!(request.news().contains("buy milk"));
//!     request.reply("You need milk.");
//! });
//! let mut kumi = std::process::Command::new("kumi");
//! kumi.args(["run", "What do I need?"]).envs(server.env(Wire::Messages));
//! assert_eq!(kumi.output().unwrap().stdout, b"You need milk.\n");
//! ```
//!
//! A request is routed by [who sent it](Request::who): to that member's [script](Server::script), to the
//! [test's own thread](Server::next), or to the [responder](Server::respond) for everybody else.

mod answer;
mod cache;
mod exchange;
mod failure;
mod http;
mod limits;
mod prompt;
mod request;
mod response;
mod rules;
mod seal;
mod server;
mod switchboard;
mod wire;

pub use cache::Usage;
pub use failure::Rejection;
pub use prompt::ToolResult;
pub use request::{Pending, Request};
pub use response::{Block, Fault, Response, call, malformed_call, text, thinking};
pub use serde_json::{Value, json};
pub use server::{Model, Server};
pub use wire::Wire;

/// The only key that the server accepts.
pub const API_KEY: &str = "sk-scripted-0123456789";

/// The one model in the server's model list. Requests may name any model.
pub const LISTED_MODEL: &str = "scripted";
