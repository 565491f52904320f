//! WASI 0.2 with nothing ambient: clocks, randomness, the files that it is given, and output that goes to the logs.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use parking_lot::Mutex;
use serde_bytes::ByteBuf;
use tokio::io::AsyncWrite;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::bindings::random::{insecure, random};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::files::Files;
use super::meter::Exit;
use super::weight::Total;
use super::{Logs, Sandbox};
use crate::{Error, ErrorCode, LogLevel};

/// Streams, pollables and other host objects that one instance may hold.
const MAX_RESOURCES: usize = 10_000;
/// Random bytes in one request, which cannot be interrupted.
pub(super) const MAX_RANDOM: u64 = 1 << 20;
/// Bytes offered for one write. `write-zeroes` allocates as many.
const WRITE_PERMIT: usize = 64 << 10;

pub(crate) struct Wasi {
    ctx: WasiCtx,
    pub table: ResourceTable,
    pub(super) files: Files,
    pub(super) weights: Option<Arc<Mutex<Total>>>,
    /// Whether the resources of host functions have filled half of the table.
    is_crowded: bool,
}

pub(crate) fn link_wasi(linker: &mut Linker<Sandbox>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    // The stock versions of these cannot charge for the size of a request.
    linker.allow_shadowing(true);
    random::add_to_linker::<_, HasSelf<_>>(linker, |sandbox| sandbox)?;
    insecure::add_to_linker::<_, HasSelf<_>>(linker, |sandbox| sandbox)?;
    linker.allow_shadowing(false);
    super::files::link(linker)?;
    super::reading::link(linker)?;
    super::timing::link(linker)
}

impl Sandbox {
    /// Every WASI function comes through here, which is how the meter knows one.
    pub fn enter_wasi(&mut self) -> &mut Wasi {
        self.meter.exit = Exit::Wasi;
        self.wasi()
    }

    pub fn wasi(&mut self) -> &mut Wasi {
        let wasi = self.wasi.take().unwrap_or_else(|| Wasi::new(self.logs()));
        self.wasi.insert(wasi)
    }
}

impl WasiView for Sandbox {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let Wasi { ctx, table, .. } = self.enter_wasi();
        WasiCtxView { ctx, table }
    }
}

impl Wasi {
    fn new(logs: &Arc<Mutex<Logs>>) -> Box<Self> {
        let ctx = WasiCtx::builder()
            .stdout(Printer(LogLevel::Stdout, logs.clone()))
            .stderr(Printer(LogLevel::Stderr, logs.clone()))
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        Box::new(Self { ctx, table, files: Files::default(), weights: None, is_crowded: false })
    }

    /// The table reuses freed places first, so a high one means that it is full up to there.
    pub fn note_place(&mut self, place: u32) {
        self.is_crowded |= place as usize > self.table.max_capacity() / 2;
    }

    pub(super) fn leaves_too_little(&self) -> bool {
        self.is_crowded || self.weights.as_ref().is_some_and(|total| total.lock().leaves_too_little())
    }
}

impl random::Host for Sandbox {
    fn get_random_bytes(&mut self, len: u64) -> wasmtime::Result<Vec<u8>> {
        self.meter.exit = Exit::Wasi;
        if len > MAX_RANDOM {
            let message = format!("the worker asked for {len} random bytes at once; the limit is {MAX_RANDOM}");
            return Err(Error::new(ErrorCode::PayloadTooLarge, message).into());
        }
        self.meter.charge(len as usize);
        let bytes = self.taped("wasi.random", &(len,), |_| {
            let mut bytes = ByteBuf::from(vec![0; len as usize]);
            getrandom::fill(&mut bytes).map(|()| bytes).map_err(wasmtime::Error::msg)
        });
        bytes.map(ByteBuf::into_vec)
    }

    fn get_random_u64(&mut self) -> wasmtime::Result<u64> {
        self.taped("wasi.random", &(), |sandbox| sandbox.ctx().ctx.random().get_random_u64())
    }
}

impl insecure::Host for Sandbox {
    fn get_insecure_random_bytes(&mut self, len: u64) -> wasmtime::Result<Vec<u8>> {
        random::Host::get_random_bytes(self, len)
    }

    fn get_insecure_random_u64(&mut self) -> wasmtime::Result<u64> {
        random::Host::get_random_u64(self)
    }
}

/// Stdout or stderr. It takes everything, and the logs keep what fits.
#[derive(Clone)]
struct Printer(LogLevel, Arc<Mutex<Logs>>);

impl IsTerminal for Printer {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Printer {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

#[async_trait::async_trait]
impl Pollable for Printer {
    async fn ready(&mut self) {}
}

impl OutputStream for Printer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.1.lock().print(self.0, &bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_PERMIT)
    }
}

impl AsyncWrite for Printer {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.1.lock().print(self.0, bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
