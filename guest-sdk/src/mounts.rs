//! The read-only folders that the manifest and the host have mounted. Paths are absolute.
//!
//! This works on both targets. On `wasm32-wasip2`, `std::fs` reads the same files.

use std::io::{self, BufRead, BufReader, Read};

use crate::Result;
use crate::host::mounts;

const CHUNK: u32 = 1 << 20;

/// A whole file, or `None` if there is no such file.
pub fn read(path: &str) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = mounts::read(path, bytes.len() as u64, CHUNK)? {
        bytes.extend_from_slice(&chunk);
        if chunk.len() < CHUNK as usize {
            return Ok(Some(bytes));
        }
    }
    Ok(None)
}

/// A file to read in pieces, or `None` if there is no such file.
pub fn open(path: &str) -> Result<Option<impl BufRead + use<>>> {
    struct File(String, u64);
    impl Read for File {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let read = mounts::read(&self.0, self.1, buffer.len().min(CHUNK as usize) as u32);
            let bytes =
                read.map_err(|error| io::Error::other(crate::Error::from(error)))?.ok_or(io::ErrorKind::NotFound)?;
            buffer[..bytes.len()].copy_from_slice(&bytes);
            self.1 += bytes.len() as u64;
            Ok(bytes.len())
        }
    }
    Ok(mounts::read(path, 0, 0)?.map(|_| BufReader::with_capacity(CHUNK as usize, File(path.into(), 0))))
}

/// The sorted names in a folder, those of folders with a `/` at the end. `None` if there is no such folder.
pub fn list(path: &str) -> Result<Option<Vec<String>>> {
    Ok(mounts::list(path)?)
}
