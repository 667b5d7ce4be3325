//! A team's object store, through which goes whatever is too large for a message.
//!
//! It goes in pieces, each an object. The server sends an object far ahead of its reader, on the
//! connection that also carries pulses, so on a slow link a whole tree would cost every lease.

use async_nats::jetstream::object_store::ObjectStore;
use kumi_workspace::{Depot, Snapshot};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use tokio::fs::File;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use crate::error::{Error, Result};
use crate::limits::{
    INLINE_BYTES, MESSAGE_BYTES, PIECE_BYTES, PULSE, TRANSFER_ATTEMPTS, WORKER_PATIENCE,
};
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
        check_size(json.get().len() as u64, MESSAGE_BYTES)?;
        self.put(json.get().as_bytes()).await.map(Parcel::Shelved)
    }

    pub(crate) async fn unwrap<T: DeserializeOwned>(&self, parcel: &Parcel) -> Result<T> {
        let pieces = match parcel {
            Parcel::Inline(json) => return Ok(serde_json::from_str(json.get())?),
            Parcel::Shelved(pieces) => pieces,
        };
        let mut bytes = Vec::new();
        self.take(pieces, &mut bytes, MESSAGE_BYTES).await?;
        Ok(serde_json::from_slice(&bytes)?)
    }

    /// Puts out `snapshot` for a depot that has `base`, if that takes at most `limit` bytes.
    pub(crate) async fn ship(
        &self,
        depot: &Depot,
        snapshot: Snapshot,
        base: Option<&Snapshot>,
        limit: u64,
    ) -> Result<Shipment> {
        if base == Some(&snapshot) {
            return Ok(Shipment { snapshot, bundle: Vec::new() });
        }
        let spare = spare_file(depot)?;
        let path = spare.path();
        depot.pack(&snapshot, base, path).await?;
        check_size(path.metadata().map_err(Error::at(path))?.len(), limit)?;
        let bundle = self.put(File::open(path).await.map_err(Error::at(path))?).await?;
        Ok(Shipment { snapshot, bundle })
    }

    /// Brings a shipment of at most `limit` bytes into `depot`, and returns its size.
    pub(crate) async fn receive(&self, depot: &Depot, sent: &Shipment, limit: u64) -> Result<u64> {
        if sent.bundle.is_empty() {
            return Ok(0);
        }
        let spare = spare_file(depot)?;
        let path = spare.path();
        let file = File::create(path).await.map_err(Error::at(path))?;
        self.take(&sent.bundle, file, limit).await?;
        depot.unpack(&sent.snapshot, path).await?;
        Ok(path.metadata().map_err(Error::at(path))?.len())
    }

    async fn put(&self, mut source: impl AsyncRead + Unpin) -> Result<Vec<Id>> {
        let mut pieces = Vec::new();
        loop {
            let (id, bytes) = (Id::random(), read_piece(&mut source).await.map_err(Error::Disk)?);
            if bytes.is_empty() {
                return Ok(pieces);
            }
            let (name, bytes) = (&*id.to_string(), &bytes[..]);
            persist(|| async move { self.0.put(name, &mut &*bytes).await.map_err(Error::server) })
                .await?;
            pieces.push(id);
        }
    }

    async fn take(
        &self,
        pieces: &[Id],
        mut sink: impl AsyncWrite + Unpin,
        limit: u64,
    ) -> Result<()> {
        check_size(pieces.len() as u64 * PIECE_BYTES, limit)?;
        for id in pieces {
            let bytes = persist(|| self.fetch(*id)).await?;
            sink.write_all(&bytes).await.map_err(Error::Disk)?;
            // What stays behind goes with the team's bucket.
            let (store, name) = (self.0.clone(), id.to_string());
            tokio::spawn(async move { store.delete(name).await });
        }
        sink.flush().await.map_err(Error::Disk)
    }

    /// A piece that takes longer than a worker waits for a pulse would end its lease anyway.
    async fn fetch(&self, id: Id) -> Result<Vec<u8>> {
        let fetch = async {
            let object = self.0.get(id.to_string()).await.map_err(Error::server)?;
            read_piece(object).await.map_err(Error::server)
        };
        timeout(WORKER_PATIENCE, fetch).await.map_err(Error::server)?
    }
}

async fn read_piece(source: impl AsyncRead + Unpin) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(PIECE_BYTES).read_to_end(&mut bytes).await.map(|_| bytes)
}

fn check_size(bytes: u64, limit: u64) -> Result<()> {
    if bytes > limit { Err(Error::TooLarge(limit)) } else { Ok(()) }
}

fn spare_file(depot: &Depot) -> Result<NamedTempFile> {
    NamedTempFile::new_in(depot.dir()).map_err(Error::at(depot.dir()))
}

/// Tries a transfer again, since the server may be restarting.
async fn persist<T, F: Future<Output = Result<T>>>(transfer: impl Fn() -> F) -> Result<T> {
    for _ in 1..TRANSFER_ATTEMPTS {
        match transfer().await {
            Err(_) => sleep(PULSE).await,
            done => return done,
        }
    }
    transfer().await
}
