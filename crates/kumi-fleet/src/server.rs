//! What Kumi keeps on a NATS server, and under which names.
//!
//! All teams share one work queue of offers. Each has a key-value bucket of leases and an object
//! store, which go when its host does. A worker claims an offer by swapping the lease's entry at
//! the revision that the offer names, its *epoch*, so of all who see an offer only one gets it.

use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::{self, kv, object_store, stream};
use async_nats::{Client, Subscriber};
use futures::StreamExt;
use kumi_core::Label;
use kumi_workspace::Env;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Address;
use crate::error::{Error, Result};
use crate::limits::{OFFER_LIFE, PULSE, SERVER_PATIENCE, SHELF_LIFE};
use crate::shelf::Shelf;
use crate::wire::{Id, LeaseId, Offer};

/// Versions of Kumi that could not understand each other do not meet: this is in every name.
const PREFIX: &str = "kumi1";

/// A connection to a NATS server with JetStream. Clones share it.
#[derive(Clone)]
pub struct Server {
    pub(crate) client: Client,
    jetstream: jetstream::Context,
}

impl Server {
    /// Connects to `address`, with the credentials that it names or `env` holds.
    pub async fn connect(address: &Address, env: &Env) -> Result<Self> {
        let client = address.connect(env).await?;
        let jetstream = jetstream::ContextBuilder::new()
            .timeout(SERVER_PATIENCE)
            .ack_timeout(SERVER_PATIENCE)
            .build(client.clone());
        let server = Self { client, jetstream };
        server.offers().await?;
        Ok(server)
    }

    async fn offers(&self) -> Result<stream::Stream> {
        let config = stream::Config {
            name: format!("{PREFIX}-offers"),
            subjects: vec![format!("{PREFIX}.offers.>")],
            retention: stream::RetentionPolicy::WorkQueue,
            max_age: OFFER_LIFE,
            duplicate_window: OFFER_LIFE,
            ..stream::Config::default()
        };
        self.jetstream.get_or_create_stream(config).await.map_err(Error::server)
    }

    /// The queue of the offers whose first label is `label`, or that have none.
    pub(crate) async fn queue(&self, label: Option<&Label>) -> Result<PullConsumer> {
        let name = queue_name(label);
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: format!("{PREFIX}.offers.{name}.*"),
            ack_wait: PULSE * 2,
            inactive_threshold: SHELF_LIFE,
            ..pull::Config::default()
        };
        self.offers().await?.get_or_create_consumer(&name, config).await.map_err(Error::server)
    }

    pub(crate) async fn offer(&self, offer: &Offer) -> Result<()> {
        let queue = queue_name(offer.labels.first());
        let subject = format!("{PREFIX}.offers.{queue}.{}", offer.lease.team);
        let sent = self.jetstream.publish(subject, serde_json::to_vec(offer)?.into()).await;
        sent.map_err(Error::server)?.await.map(drop).map_err(Error::server)
    }

    /// Makes a team's buckets, unless they are there.
    pub(crate) async fn admit(&self, team: Id) -> Result<(kv::Store, Shelf)> {
        let (bucket, max_age) = (bucket_name(team), SHELF_LIFE);
        // This is the stream that `create_key_value` would make. That first asks about the account,
        // and cannot read the answer of a 2.9 server.
        let leases = stream::Config {
            name: format!("KV_{bucket}"),
            subjects: vec![format!("$KV.{bucket}.>")],
            max_messages_per_subject: 1,
            max_age,
            discard: stream::DiscardPolicy::New,
            allow_rollup: true,
            allow_direct: true,
            deny_delete: true,
            ..stream::Config::default()
        };
        self.jetstream.create_stream(leases).await.map_err(Error::server)?;
        let objects = object_store::Config { bucket, max_age, ..object_store::Config::default() };
        self.jetstream.create_object_store(objects).await.map_err(Error::server)?;
        self.buckets(team).await
    }

    /// The buckets of a team that has not ended.
    pub(crate) async fn buckets(&self, team: Id) -> Result<(kv::Store, Shelf)> {
        let bucket = bucket_name(team);
        let leases = self.jetstream.get_key_value(&bucket).await.map_err(Error::server)?;
        let objects = self.jetstream.get_object_store(&bucket).await.map_err(Error::server)?;
        Ok((leases, Shelf(objects)))
    }

    /// Removes all that is a team's, and has the workers let go of it.
    pub(crate) async fn dismiss(&self, team: Id) -> Result<()> {
        self.send(format!("{PREFIX}.ended"), &team).await;
        let offers = self.offers().await?;
        offers.purge().filter(format!("{PREFIX}.offers.*.{team}")).await.map_err(Error::server)?;
        for kind in ["KV", "OBJ"] {
            let deleted = self.jetstream.delete_stream(format!("{kind}_{}", bucket_name(team)));
            match deleted.await {
                Err(error) if !is_missing(&error) => return Err(Error::server(error)),
                _ => {}
            }
        }
        Ok(())
    }

    /// The ids of teams, as they end.
    pub(crate) async fn endings(&self) -> Result<Subscriber> {
        self.listen(format!("{PREFIX}.ended")).await
    }

    pub(crate) async fn listen(&self, subject: String) -> Result<Subscriber> {
        self.client.subscribe(subject).await.map_err(Error::server)
    }

    /// Sends a message that may well be lost, which its receiver's silence will show.
    pub(crate) async fn send(&self, subject: String, message: &impl Serialize) {
        let payload = serde_json::to_vec(message).expect("a message holds no path");
        drop(tokio::time::timeout(PULSE, self.client.publish(subject, payload.into())).await);
    }
}

/// The next message that is a `T`.
pub(crate) async fn hear<T: DeserializeOwned>(messages: &mut Subscriber) -> T {
    while let Some(message) = messages.next().await {
        if let Ok(message) = serde_json::from_slice(&message.payload) {
            return message;
        }
    }
    std::future::pending().await
}

impl LeaseId {
    pub(crate) fn worker_subject(&self) -> String {
        format!("{PREFIX}.leases.{}.worker", self.channel)
    }

    pub(crate) fn host_subject(&self) -> String {
        format!("{PREFIX}.leases.{}.host", self.channel)
    }
}

fn is_missing(error: &jetstream::context::DeleteStreamError) -> bool {
    let kind = error.kind();
    matches!(kind, jetstream::context::DeleteStreamErrorKind::JetStream(error)
        if error.error_code() == jetstream::ErrorCode::STREAM_NOT_FOUND)
}

fn bucket_name(team: Id) -> String {
    format!("{PREFIX}-{team}")
}

/// A label may hold characters that mean something in a subject.
fn queue_name(label: Option<&Label>) -> String {
    let hashed = |label: &Label| blake3::hash(label.as_str().as_bytes()).to_hex()[..16].to_owned();
    label.map_or_else(|| "any".to_owned(), hashed)
}
