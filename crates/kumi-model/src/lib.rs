//! Streaming clients for model providers.
//!
//! A [`Catalog`] turns a name into a [`Model`], which answers a [`Request`] with a [`Reply`].
//! A [`Provider`] makes one attempt; the model adds retries and cache fan-out, through an
//! [`Endpoint`] that all models of that provider share.

mod backoff;
mod bill;
mod catalog;
mod connection;
mod discovery;
mod error;
mod estimate;
mod fanout;
mod fault;
mod http;
mod info;
mod message;
mod model;
mod price;
mod provider;
mod reply;
mod request;
mod settings;
mod wire;

pub use catalog::Catalog;
pub use error::{Error, ErrorKind};
pub use estimate::TokenEstimate;
pub use info::ModelInfo;
pub use message::{Content, Image, Message, Part};
pub use model::{Endpoint, Model};
pub use price::{Price, Rate};
pub use provider::{Progress, Provider};
pub use reply::{MalformedInput, Reply, Stop, ToolCall, WireFormat};
pub use request::{Request, ToolDef};
pub use settings::ProviderSettings;
