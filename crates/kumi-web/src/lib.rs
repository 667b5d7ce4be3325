//! HTTP for Kumi's members: [`Fetcher`] reads a page for a model, and [`Clients`] serves hooks and MCP servers.

mod addresses;
mod clients;
mod error;
mod fetch;
mod text;

pub use clients::{Clients, Proxies, read_body};
pub use error::{Error, root_cause};
pub use fetch::{Fetcher, Limits, Page};
pub use url::Url;
