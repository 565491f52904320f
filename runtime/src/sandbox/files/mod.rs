//! A guest's open files, and its variables.
//!
//! An open file is only a path, so a guest holds none of the host's descriptors. What it reads of the files that it
//! was given goes on the tape, where there is one. Those that its component brings are in a recording anyway.

mod descriptor;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTableError};
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types};
use wasmtime_wasi::p2::{DynInputStream, FsResult, InputStream, Pollable, StreamError, StreamResult};

use super::Sandbox;
use super::overrides::replace;
use crate::Folder;
use crate::environment::Refusal;

/// Descriptors, streams of files and listings that an instance may have open.
const MAX_OPEN: usize = 256;

#[derive(Default)]
pub(super) struct Files {
    /// Everything that is open has a clone.
    open: Arc<()>,
    /// Those of its input streams that read files, by their place in the table.
    cursors: HashMap<u32, Weak<Mutex<Cursor>>>,
    /// The one that was filled last.
    filled: Option<Arc<Mutex<Cursor>>>,
}

impl Files {
    /// Drops what was read for a stream and not taken, as by a `splice` that has found no room.
    /// Returns whether a stream was filled.
    pub fn forget_unread(&mut self) -> bool {
        self.filled.take().map(|cursor| cursor.lock().next = Ok(Some(Bytes::new()))).is_some()
    }
}

/// A file or a folder in a mount.
#[derive(Clone)]
struct Node {
    mount: Arc<Mount>,
    path: String,
}

struct Mount {
    path: String,
    /// `None` in a replay, unless it is the component's own.
    folder: Option<Folder>,
    is_taped: bool,
}

struct Cursor {
    node: Node,
    offset: u64,
    /// What [`Sandbox::fill_stream`] has read. `None` at the file's end.
    next: Result<Option<Bytes>, Refusal>,
}

/// It is always ready, since it is filled before each read.
struct FileStream {
    cursor: Arc<Mutex<Cursor>>,
    _open: Arc<()>,
}

pub(super) fn link(linker: &mut Linker<Sandbox>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    types::add_to_linker::<_, HasSelf<_>>(linker, |sandbox| sandbox)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |sandbox| sandbox)?;
    replace(linker, "cli/environment", "get-environment", |environment, name| {
        environment.func_wrap(name, |mut store, ()| Ok((store.data_mut().variables()?,)))
    })
}

impl Sandbox {
    pub(super) fn variables(&mut self) -> wasmtime::Result<Vec<(String, String)>> {
        let given = Vec::from_iter(self.environment.iter().flat_map(|given| given.variables.clone()));
        let variables = self.taped_unless_empty("wasi.variables", given)?;
        self.meter.charge(variables.iter().map(|(name, value)| name.len() + value.len()).sum());
        Ok(variables)
    }

    fn mounts(&mut self) -> wasmtime::Result<Vec<Mount>> {
        let given = self.environment.clone().unwrap_or_default();
        let own = self.own_files.clone().unwrap_or_default();
        let paths = given.mounts.keys().filter(|path| !own.mounts.contains_key(*path)).cloned().collect();
        let paths = self.taped_unless_empty("wasi.mounts", paths)?.into_iter();
        let given = paths.map(|path: String| Mount { folder: given.mounts.get(&path).cloned(), path, is_taped: true });
        let own =
            own.mounts.iter().map(|(path, it)| Mount { path: path.clone(), folder: Some(it.clone()), is_taped: false });
        Ok(given.chain(own).collect())
    }

    /// One of the [`MAX_OPEN`].
    fn open_slot(&mut self) -> Option<Arc<()>> {
        let open = &self.enter_wasi().files.open;
        (Arc::strong_count(open) <= MAX_OPEN).then(|| open.clone())
    }

    /// Asks a node's folder, or in a replay the tape. `arguments` are those besides the path.
    async fn ask<T: Serialize + DeserializeOwned + Send + 'static>(
        &mut self,
        (function, arguments): (&str, &[u64]),
        Node { mount, path }: &Node,
        work: impl FnOnce(&Folder, &str) -> Result<T, Refusal> + Send + 'static,
    ) -> wasmtime::Result<Result<T, Refusal>> {
        self.meter.charge(path.len());
        let arguments = (&mount.path, path, arguments);
        if mount.is_taped
            && let Some(answer) = self.recorded(function, &arguments)?
        {
            return Ok(answer);
        }
        let tenancy = self.memory.account().tenancy.clone();
        let answer = mount.folder.as_ref().expect("only a replay lacks it").run(&tenancy, path, work).await;
        Ok(if mount.is_taped { self.note(function, &arguments, answer) } else { answer })
    }

    async fn read_node(&mut self, node: &Node, offset: u64, length: u64) -> wasmtime::Result<Result<Vec<u8>, Refusal>> {
        let read = move |folder: &Folder, path: &str| {
            folder
                .read(path, offset, length.try_into().unwrap_or(usize::MAX))
                .map(|bytes| ByteBuf::from(Vec::from(bytes)))
        };
        let bytes = self.ask(("wasi.read", &[offset, length]), node, read).await?.map(ByteBuf::into_vec);
        self.meter.charge(bytes.as_ref().map_or(0, Vec::len));
        Ok(bytes)
    }

    fn open_stream(&mut self, node: Node, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let open = self.open_slot().ok_or(types::ErrorCode::Quota)?;
        let cursor = Arc::new(Mutex::new(Cursor { node, offset, next: Ok(Some(Bytes::new())) }));
        let (wasi, known) = (self.enter_wasi(), Arc::downgrade(&cursor));
        let stream = wasi.table.push::<DynInputStream>(Box::new(FileStream { cursor, _open: open }))?;
        wasi.files.cursors.retain(|_, cursor| cursor.strong_count() > 0);
        wasi.files.cursors.insert(stream.rep(), known);
        Ok(stream)
    }

    /// If a stream is a file's, reads up to `length` bytes for it. A stream cannot wait, or reach the meter and the tape.
    pub(super) async fn fill_stream(&mut self, stream: &Resource<DynInputStream>, length: u64) -> wasmtime::Result<()> {
        let cursor = self.enter_wasi().files.cursors.get(&stream.rep()).and_then(Weak::upgrade);
        let Some(cursor) = cursor.filter(|_| length > 0) else { return Ok(()) };
        let (node, offset) = {
            let cursor = cursor.lock();
            (cursor.node.clone(), cursor.offset)
        };
        let bytes = self.read_node(&node, offset, length).await?;
        cursor.lock().next = bytes.map(|bytes| (!bytes.is_empty()).then(|| bytes.into()));
        self.enter_wasi().files.filled = Some(cursor);
        Ok(())
    }
}

impl preopens::Host for Sandbox {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<types::Descriptor>, String)>> {
        let mut opened = Vec::new();
        for mount in self.mounts()? {
            let path = mount.path.clone();
            let root = Node { mount: Arc::new(mount), path: String::new() };
            opened.push((self.open_descriptor(root, true)?.ok_or(ResourceTableError::Full)?, path));
        }
        Ok(opened)
    }
}

#[async_trait::async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {}
}

impl InputStream for FileStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let mut cursor = self.cursor.lock();
        let failed = |refusal| StreamError::LastOperationFailed(types::ErrorCode::from(refusal).into());
        let next = std::mem::replace(&mut cursor.next, Ok(Some(Bytes::new())));
        let mut bytes = next.map_err(failed)?.ok_or(StreamError::Closed)?;
        bytes.truncate(size);
        cursor.offset = cursor.offset.saturating_add(bytes.len() as u64);
        Ok(bytes)
    }
}
