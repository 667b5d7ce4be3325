//! A team's object store, through which goes whatever is too large for a message.

use async_nats::jetstream::object_store::ObjectStore;
use kumi_workspace::{Depot, Snapshot};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use crate::error::{Error, Result};
use crate::limits::{INLINE_BYTES, MESSAGE_BYTES, PULSE, SERVER_PATIENCE, TRANSFER_ATTEMPTS};
use crate::wire::{Id, Parcel, Shipment};

/// Each object is for one reader, which removes it.
#[derive(Clone)]
pub(crate) struct Shelf(pub ObjectStore);

impl Shelf {
    pub(crate) async fn wrap(&self, value: &impl Serialize) -> Result<Parcel> {
        let json = serde_json::value::to_raw_value(value)?;
        if json.get().len() <= INLINE_BYTES {
            return Ok(Parcel::Inline(json));
        }
        let (id, bytes) = (Id::random(), json.get().as_bytes());
        let put = || async move {
            self.0.put(&*id.to_string(), &mut &*bytes).await.map_err(Error::server)
        };
        persist(put).await.map(|_| Parcel::Shelved(id))
    }

    pub(crate) async fn unwrap<T: DeserializeOwned>(&self, parcel: &Parcel) -> Result<T> {
        let id = match parcel {
            Parcel::Inline(json) => return Ok(serde_json::from_str(json.get())?),
            Parcel::Shelved(id) => *id,
        };
        let bytes = persist(|| self.fetch(id, Vec::new(), MESSAGE_BYTES)).await?;
        Ok(serde_json::from_slice(&bytes)?)
    }

    /// Puts out `snapshot` for a depot that has `base`.
    pub(crate) async fn ship(
        &self,
        depot: &Depot,
        snapshot: Snapshot,
        base: Option<&Snapshot>,
    ) -> Result<Shipment> {
        if base == Some(&snapshot) {
            return Ok(Shipment { snapshot, bundle: None });
        }
        let (id, bundle) = (Id::random(), spare_file(depot)?);
        let path = bundle.path();
        depot.pack(&snapshot, base, path).await?;
        let put = || async move {
            let mut file = File::open(path).await.map_err(Error::at(path))?;
            self.0.put(&*id.to_string(), &mut file).await.map_err(Error::server)
        };
        persist(put).await.map(|_| Shipment { snapshot, bundle: Some(id) })
    }

    /// Brings a shipment of at most `limit` bytes into `depot`, and returns its size.
    pub(crate) async fn receive(&self, depot: &Depot, sent: &Shipment, limit: u64) -> Result<u64> {
        let Some(id) = sent.bundle else { return Ok(0) };
        let bundle = spare_file(depot)?;
        let path = bundle.path();
        let fetch = || async move {
            self.fetch(id, File::create(path).await.map_err(Error::at(path))?, limit).await
        };
        persist(fetch).await?;
        depot.unpack(&sent.snapshot, path).await?;
        Ok(path.metadata().map_err(Error::at(path))?.len())
    }

    async fn fetch<W: AsyncWrite + Unpin>(&self, id: Id, mut sink: W, limit: u64) -> Result<W> {
        let mut object = self.0.get(id.to_string()).await.map_err(Error::server)?;
        let (mut chunk, mut total) = (Vec::with_capacity(INLINE_BYTES), 0);
        loop {
            let read = timeout(SERVER_PATIENCE, object.read_buf(&mut chunk)).await;
            match read.map_err(Error::server)?.map_err(Error::server)? {
                0 => break,
                length => total += length as u64,
            }
            if total > limit {
                return Err(Error::TooLarge(limit));
            }
            sink.write_all(&chunk).await.map_err(Error::server)?;
            chunk.clear();
        }
        sink.flush().await.map_err(Error::server)?;
        // What stays behind goes with the team's bucket.
        let store = self.0.clone();
        tokio::spawn(async move { store.delete(id.to_string()).await });
        Ok(sink)
    }
}

fn spare_file(depot: &Depot) -> Result<NamedTempFile> {
    NamedTempFile::new_in(depot.dir()).map_err(Error::at(depot.dir()))
}

/// Tries a transfer again for as long as it is the server that fails.
async fn persist<T, F: Future<Output = Result<T>>>(transfer: impl Fn() -> F) -> Result<T> {
    for _ in 1..TRANSFER_ATTEMPTS {
        match transfer().await {
            Err(Error::Server(_)) => sleep(PULSE).await,
            result => return result,
        }
    }
    transfer().await
}
