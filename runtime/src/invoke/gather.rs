//! Reads the streams and futures in a guest's value: into lists and values of the host's, or for a caller who follows them.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use tokio::sync::oneshot;
use wasmtime::component::{FutureConsumer, Source, StreamConsumer, StreamResult};
use wasmtime::{AsContextMut, StoreContextMut};

use super::abi::pipes::{End, Item, read_items};
use crate::fault::Fault;
use crate::sandbox::{Meter, Sandbox};
use crate::tenancy::{Account, out_of_memory};
use crate::value::{Copies, Destination, Memory, Pipe, Piped, SMALL, Type};
use crate::{Error, ErrorCode, GuestValue, Reservation, follow};

/// What an item costs besides its bytes.
const ITEM_FUEL: usize = 20;

/// A guest's value, with all that has come through its pipes.
pub(super) struct Gathered {
    copies: Copies,
    /// The value's own bytes, as the guest has them.
    pub own: Vec<u8>,
    /// For each pipe, the own bytes of its items.
    items: Vec<Vec<u8>>,
    limit: usize,
    memory: RefCell<Reservation>,
}

impl Gathered {
    /// `limit` is on the whole of it.
    pub fn new(account: Account, limit: usize) -> Self {
        let (copies, own, items) = Default::default();
        Self { copies, own, items, limit, memory: RefCell::new(Reservation::empty(account)) }
    }

    pub fn copy(&mut self, ty: &Type, own: &[u8], memory: Memory<'_>) -> Result<(), Fault> {
        let allowance = |more| self.memory.borrow_mut().grow(more).map_err(out_of_memory);
        self.own = self.copies.add(ty, own, memory, self.limit, &allowance)?.into();
        Ok(())
    }

    fn add_item(&mut self, pipe: usize, ty: &Type, own: &[u8], memory: Memory<'_>) -> Result<usize, Fault> {
        // Its own bytes are kept twice more: here, and in the list that is made of them.
        let (before, allowance) =
            (self.copies.bytes.len(), |more| self.memory.borrow_mut().grow(3 * more).map_err(out_of_memory));
        self.items[pipe].extend(self.copies.add(ty, own, memory, self.limit, &allowance)?);
        Ok(self.copies.bytes.len() - before)
    }

    fn add_bytes(&mut self, pipe: usize, bytes: &[u8]) -> Result<(), Fault> {
        if self.items.iter().map(Vec::len).sum::<usize>() + bytes.len() > self.limit.min(u32::MAX as usize / 4) {
            return Err(Fault::output_too_large(self.limit));
        }
        self.memory.get_mut().grow(2 * bytes.len()).map_err(|refusal| Fault::Clean(out_of_memory(refusal)))?;
        self.items[pipe].extend(bytes);
        Ok(())
    }

    /// Returns a memory, the value's own bytes as the host sees them, and what counts the first.
    pub fn finish(self, piped: Option<&Piped>) -> Result<(Vec<u8>, Vec<u8>, Reservation), Fault> {
        let Self { copies: Copies { bytes: mut memory, .. }, own, items, memory: reservation, .. } = self;
        let Some(piped) = piped else { return Ok((memory, own, reservation.into_inner())) };
        let own = piped.to_host(&own, &mut |pipe: &Pipe, _, out| {
            let (items, layout) = (&items[pipe.position], pipe.item.layout());
            if pipe.is_future && items.len() != out.len() {
                return Err(Fault::Malformed("its future has ended without a value".into()));
            } else if pipe.is_future {
                out.copy_from_slice(items);
            } else {
                let Ok(address) = memory.allocate(layout.align, items.len());
                memory.write(address, items);
                out.copy_from_slice(&(address as u64 | ((items.len() / layout.size) as u64) << 32).to_le_bytes());
            }
            Ok(())
        })?;
        Ok((memory, own, reservation.into_inner()))
    }
}

/// Starts to read `ends`, each with its pipe's position. The future ends when all have, and must be awaited in the
/// store's event loop. With a `feed`, the items of a stream go there.
pub(super) fn gather(
    mut store: StoreContextMut<'_, Sandbox>,
    mut gathered: Gathered,
    (piped, ends): (&Piped, Vec<(usize, End)>),
    feed: Option<Arc<follow::Shared>>,
) -> wasmtime::Result<impl Future<Output = Gathered> + Send + use<>> {
    gathered.items.resize_with(piped.pipes.len(), Vec::new);
    let (sender, ended) = oneshot::channel();
    let whole = Arc::new(Whole { gathered: Mutex::new(Some(gathered)), sender: Some(sender) });
    for (position, end) in ends {
        let (ty, pending) = (piped.pipes[position].item.clone(), store.data_mut().add_pending()?);
        let reader = Reader { whole: Some((whole.clone(), pending)), position, ty, feed: feed.clone(), since_pause: 0 };
        match end {
            End::Bytes(end) => end.pipe(store.as_context_mut(), ByteReader(reader))?,
            End::Stream(end) => end.pipe(store.as_context_mut(), reader)?,
            End::Future(end) => end.pipe(store.as_context_mut(), Reader { feed: None, ..reader })?,
        }
    }
    Ok(async { ended.await.expect("it is sent as it is dropped") })
}

/// The engine tells of a stream's end only by dropping its reader. The last reader to go hands the value over.
struct Whole {
    gathered: Mutex<Option<Gathered>>,
    sender: Option<oneshot::Sender<Gathered>>,
}

impl Whole {
    fn change<T>(&self, change: impl FnOnce(&mut Gathered) -> Result<T, Fault>) -> wasmtime::Result<T> {
        change(self.gathered.lock().as_mut().expect("it is taken last")).map_err(stop)
    }
}

impl Drop for Whole {
    fn drop(&mut self) {
        if let Some((sender, gathered)) = self.sender.take().zip(self.gathered.get_mut().take()) {
            // Its call may have ended.
            let _ = sender.send(gathered);
        }
    }
}

fn stop(fault: Fault) -> wasmtime::Error {
    match fault {
        Fault::Engine(cause) => cause,
        Fault::Clean(error) => error.into(),
        Fault::Malformed(cause) => {
            Error::new(ErrorCode::Crashed, format!("the worker wrote a malformed item: {cause}")).into()
        }
    }
}

struct Reader {
    /// `None` once a future has its value.
    whole: Option<(Arc<Whole>, crate::sandbox::Pending)>,
    position: usize,
    ty: Arc<Type>,
    feed: Option<Arc<follow::Shared>>,
    /// The fuel that it has charged since it last let the event loop go on.
    since_pause: usize,
}

impl Reader {
    /// `Some` is the answer for the engine, if nothing can be read now.
    fn wait(&mut self, cx: &Context<'_>, is_cancelled: bool) -> Option<Poll<wasmtime::Result<StreamResult>>> {
        // No guest runs between the items of a stream that the host has made, so nothing else would yield.
        let must_pause = self.since_pause > 4 * SMALL;
        if must_pause {
            self.since_pause = 0;
            cx.waker().wake_by_ref();
        }
        let must_wait = must_pause || self.feed.as_ref().is_some_and(|feed| feed.poll_room(cx).is_pending());
        must_wait.then(|| if is_cancelled { Poll::Ready(Ok(StreamResult::Cancelled)) } else { Poll::Pending })
    }

    fn read(&mut self, mut store: StoreContextMut<'_, Sandbox>, source: Source<'_, Item>) -> wasmtime::Result<()> {
        let (account, limit, mut cost) = (store.data().memory.account().clone(), store.data().bounds.output, 0);
        read_items(&mut store, source, &self.ty, |own, memory| {
            let Some(feed) = &self.feed else {
                let (whole, _) = self.whole.as_ref().expect("a future has one value");
                cost += ITEM_FUEL + whole.change(|gathered| gathered.add_item(self.position, &self.ty, own, memory))?;
                return Ok(cost < SMALL);
            };
            let reservation = RefCell::new(None);
            let allowance = |more| {
                let mut reservation = reservation.borrow_mut();
                reservation.get_or_insert_with(|| Reservation::empty(account.clone())).grow(more).map_err(out_of_memory)
            };
            let item = GuestValue::copy(&self.ty, own, memory, limit, &allowance).map_err(stop)?;
            cost += ITEM_FUEL + item.size();
            Ok(feed.push(item, reservation.into_inner()) && cost < SMALL)
        })?;
        self.since_pause += cost;
        Meter::pay(&mut store, cost).map(drop)
    }
}

impl StreamConsumer<Sandbox> for Reader {
    type Item = Item;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        store: StoreContextMut<'_, Sandbox>,
        source: Source<'_, Item>,
        is_cancelled: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        self.wait(cx, is_cancelled)
            .unwrap_or_else(|| Poll::Ready(self.read(store, source).map(|()| StreamResult::Completed)))
    }
}

impl FutureConsumer<Sandbox> for Reader {
    type Item = Item;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        store: StoreContextMut<'_, Sandbox>,
        source: Source<'_, Item>,
        _: bool,
    ) -> Poll<wasmtime::Result<()>> {
        let read = if self.whole.is_some() { self.read(store, source) } else { Ok(()) };
        self.whole = None;
        Poll::Ready(read)
    }
}

struct ByteReader(Reader);

impl StreamConsumer<Sandbox> for ByteReader {
    type Item = u8;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut store: StoreContextMut<'_, Sandbox>,
        source: Source<'_, u8>,
        is_cancelled: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        let this = &mut self.0;
        if let Some(answer) = this.wait(cx, is_cancelled) {
            return answer;
        }
        let most = SMALL.min(store.data().bounds.output).max(1);
        let mut source = source.as_direct(store.as_context_mut());
        let offered = source.remaining();
        let bytes = &offered[..offered.len().min(most)];
        match (&this.feed, &this.whole) {
            _ if bytes.is_empty() => {}
            (Some(feed), _) => _ = feed.push(GuestValue::of_bytes(bytes), None),
            (None, whole) => {
                whole.as_ref().expect("it is a stream").0.change(|all| all.add_bytes(this.position, bytes))?
            }
        }
        let count = bytes.len();
        source.mark_read(count);
        this.since_pause += ITEM_FUEL + count;
        Poll::Ready(Meter::pay(&mut store, ITEM_FUEL + count).map(|_| StreamResult::Completed))
    }
}
