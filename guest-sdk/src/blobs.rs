//! Stored bytes, private to this plugin in this tenant. Needs `storage.blob`.
//! A `blob` argument is a blob's id, or its ref in this session.

use std::io::{self, BufReader};

use crate::Result;
use crate::host::blobs;
pub use crate::host::blobs::{Blob, lent};

/// Bytes in one request. Each chunk is a durable write, so small ones are slow.
const CHUNK: usize = 1 << 20;

/// Stores `data` as a new blob.
pub fn put(data: &[u8], media_type: Option<&str>, filename: Option<&str>) -> Result<Blob> {
    let mut upload = Upload::begin(media_type, filename)?;
    data.chunks(CHUNK).try_for_each(|chunk| upload.append(chunk))?;
    upload.commit()
}

/// Every blob, oldest first.
pub fn list() -> Result<Vec<Blob>> {
    Ok(blobs::list()?)
}

/// A blob's description, with its ref for this session.
pub fn resolve(blob: &str) -> Result<Blob> {
    Ok(blobs::resolve(blob)?)
}

/// Deletes a blob, if it is there.
pub fn delete(blob: &str) -> Result<()> {
    Ok(blobs::delete(blob)?)
}

/// Up to `length` bytes from `offset`, and at most 4 MiB. It is empty at the end.
pub fn read(blob: &str, offset: u64, length: u32) -> Result<Vec<u8>> {
    Ok(blobs::read(blob, offset, length)?)
}

/// Streams a blob of this plugin, or one that was [`lent`] to it.
pub fn open(blob: &str) -> impl io::BufRead + use<> {
    BufReader::with_capacity(CHUNK, Reader { blob: blob.into(), offset: 0 })
}

struct Reader {
    blob: String,
    offset: u64,
}

impl io::Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = read(&self.blob, self.offset, buffer.len().try_into().unwrap_or(u32::MAX))?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}

/// A blob being written. Dropping it aborts it. As an [`io::Write`], put a large `BufWriter` around it.
pub struct Upload(Option<String>);

impl Upload {
    /// Opens an upload.
    pub fn begin(media_type: Option<&str>, filename: Option<&str>) -> Result<Self> {
        Ok(Self(Some(blobs::begin(media_type, filename)?)))
    }

    /// Adds bytes. If they are refused, the upload is as it was.
    pub fn append(&mut self, data: &[u8]) -> Result<()> {
        Ok(blobs::chunk(self.0.as_deref().unwrap_or_default(), data)?)
    }

    /// Returns once the blob is durable.
    pub fn commit(mut self) -> Result<Blob> {
        Ok(blobs::commit(&self.0.take().unwrap_or_default())?)
    }
}

impl io::Write for Upload {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let chunk = &data[..data.len().min(CHUNK)];
        self.append(chunk)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // If this fails, the host discards it with the session.
        let _ = self.0.as_deref().map(blobs::abort);
    }
}
