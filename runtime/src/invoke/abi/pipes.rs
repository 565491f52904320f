//! Streams and futures whose items have a type that is known only at run time.
//!
//! The engine wants a Rust type with a fixed size for them. [`Item`] has none, so the engine gives it only the address
//! of the guest's buffer, and it checks the bounds and moves the items itself. Bytes take the engine's own path.

use std::mem::MaybeUninit;
use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::Arc;
use std::task::{Context, Poll};

use wasmtime::component::__internal::{CanonicalAbiInfo, InstanceType, InterfaceType, LiftContext, LowerContext};
use wasmtime::component::{
    ComponentType, Destination, FutureReader, Lift, Lower, ReadBuffer, Source, StreamProducer, StreamReader,
    StreamResult, VecBuffer, WriteBuffer,
};
use wasmtime::{AsContextMut, Result, StoreContextMut, ValRaw};

use super::encoding_of;
use super::resource::pipe_types;
use crate::Reservation;
use crate::sandbox::{Pending, Sandbox};
use crate::tenancy::out_of_memory;
use crate::value::{Encoding, Image, Memory, Pipe, Piped, SMALL, Type};

/// The items that pass in one step.
const BATCH: usize = 1024;

/// The readable end of a pipe that the host has taken from a guest.
pub(crate) enum End {
    Bytes(StreamReader<u8>),
    Stream(StreamReader<Item>),
    Future(FutureReader<Item>),
}

impl End {
    pub(super) fn lift(cx: &mut LiftContext<'_>, ty: InterfaceType, index: u32) -> Result<Self> {
        let index = &ValRaw::u32(index);
        Ok(match ty {
            InterfaceType::Stream(it) if cx.types[cx.types[it].ty].payload == Some(InterfaceType::U8) => {
                Self::Bytes(Lift::linear_lift_from_flat(cx, ty, index)?)
            }
            InterfaceType::Stream(_) => Self::Stream(Lift::linear_lift_from_flat(cx, ty, index)?),
            _ => Self::Future(Lift::linear_lift_from_flat(cx, ty, index)?),
        })
    }
}

/// A value of the host's whose lists and values a guest gets as pipes.
pub(crate) struct Giving {
    pub piped: Arc<Piped>,
    pub given: Arc<Given>,
}

pub(crate) struct Given {
    pub image: Image<'static>,
    _memory: Reservation,
    _pending: Pending,
}

impl Giving {
    pub fn new(sandbox: &mut Sandbox, piped: Arc<Piped>, image: Image<'static>) -> crate::Result<Self> {
        let _memory = sandbox.memory.account().reserve(image.own_size()).map_err(out_of_memory)?;
        Ok(Self { piped, given: Arc::new(Given { image, _memory, _pending: sandbox.add_pending()? }) })
    }

    /// Gives the guest its ends, and returns the value's own bytes with their indices. `ty` is what the engine is lowering.
    pub(super) fn open<T>(&self, cx: &mut LowerContext<'_, T>, ty: InterfaceType) -> Result<Vec<u8>> {
        fn index<T>(end: impl Lower<Lower = ValRaw>, cx: &mut LowerContext<'_, T>, ty: InterfaceType) -> Result<u32> {
            let mut slot = MaybeUninit::new(ValRaw::u32(0));
            end.linear_lower_to_flat(cx, ty, &mut slot)?;
            // SAFETY: `assume_init` requires that the slot is initialised. It was made so, and lowering only overwrites it.
            Ok(unsafe { slot.assume_init() }.get_u32())
        }
        let types = pipe_types(cx.types, ty);
        self.piped.to_guest(&self.given.image.root, &mut |pipe: &Pipe, own, out| {
            let (given, item, ty) = (self.given.clone(), pipe.item.clone(), types[pipe.position]);
            let list = || Cursor { list: crate::value::number(own) as usize, at: 0, given: given.clone() };
            let index = if pipe.is_future {
                let value = Item::Given(Arc::new(GivenItem { given, ty: item, own: own.into() }));
                index(FutureReader::new(&mut cx.store, std::future::ready(Result::<_>::Ok(value)))?, cx, ty)
            } else if pipe.is_bytes() {
                index(StreamReader::new(&mut cx.store, ByteWriter(list()))?, cx, ty)
            } else {
                index(StreamReader::new(&mut cx.store, ItemWriter(list(), item))?, cx, ty)
            };
            index.map(|index| out.copy_from_slice(&index.to_le_bytes()))
        })
    }
}

/// How much of one of the image's lists has been given.
struct Cursor {
    given: Arc<Given>,
    list: usize,
    at: usize,
}

impl Cursor {
    fn take(&mut self, most: usize) -> &[u8] {
        let rest = &self.given.image.lists[self.list][self.at..];
        self.at += most.min(rest.len());
        &rest[..most.min(rest.len())]
    }
}

fn produced(count: usize) -> Poll<Result<StreamResult>> {
    Poll::Ready(Ok(if count == 0 { StreamResult::Dropped } else { StreamResult::Completed }))
}

struct ByteWriter(Cursor);

impl<T> StreamProducer<T> for ByteWriter {
    type Item = u8;
    type Buffer = VecBuffer<u8>;

    fn poll_produce<'a>(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        _: StoreContextMut<'a, T>,
        mut to: Destination<'a, u8, Self::Buffer>,
        _: bool,
    ) -> Poll<Result<StreamResult>> {
        let bytes = self.0.take(SMALL);
        to.set_buffer(bytes.to_vec().into());
        produced(bytes.len())
    }
}

struct ItemWriter(Cursor, Arc<Type>);

impl<T> StreamProducer<T> for ItemWriter {
    type Item = Item;
    type Buffer = VecBuffer<Item>;

    fn poll_produce<'a>(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        _: StoreContextMut<'a, T>,
        mut to: Destination<'a, Item, Self::Buffer>,
        _: bool,
    ) -> Poll<Result<StreamResult>> {
        let (given, ty, size) = (self.0.given.clone(), self.1.clone(), self.1.layout().size);
        let items = self.0.take(size * (SMALL / size).clamp(1, BATCH)).chunks_exact(size);
        let items =
            items.map(|own| Item::Given(Arc::new(GivenItem { given: given.clone(), ty: ty.clone(), own: own.into() })));
        let count = items.len();
        to.set_buffer(Vec::from_iter(items).into());
        produced(count)
    }
}

#[derive(Clone)]
pub(crate) enum Item {
    /// One of the host's. A guest may hand the host its own stream back.
    Given(Arc<GivenItem>),
    /// Where the items that a guest is writing begin.
    Written(Place),
}

pub(crate) struct GivenItem {
    given: Arc<Given>,
    ty: Arc<Type>,
    own: Box<[u8]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    memory: NonNull<[u8]>,
    encoding: Encoding,
    address: usize,
}

// SAFETY: only `read_items` reads through the pointer, on the thread that has just made it.
unsafe impl Send for Place {}
// SAFETY: it is never shared. The engine asks for this of every type that it lifts.
unsafe impl Sync for Place {}

// SAFETY: wasmtime 48 requires that `Lower` is made of `ValRaw` alone, and uses `ABI` only to check and to step through a
// buffer. Each read or write moves one batch from the buffer's start, and checks its bounds by the real size.
unsafe impl ComponentType for Item {
    type Lower = [ValRaw; 0];
    const ABI: CanonicalAbiInfo = CanonicalAbiInfo::ZERO;

    /// An item is made for one pipe, from that pipe's own type.
    fn typecheck(_: &InterfaceType, _: &InstanceType<'_>) -> Result<()> {
        Ok(())
    }
}

// SAFETY: it reads nothing.
unsafe impl Lift for Item {
    fn linear_lift_from_flat(_: &mut LiftContext<'_>, _: InterfaceType, _: &[ValRaw; 0]) -> Result<Self> {
        unreachable!("items are in memory")
    }

    fn linear_lift_from_memory(cx: &mut LiftContext<'_>, _: InterfaceType, start: &[u8]) -> Result<Self> {
        let (memory, encoding) = (cx.memory(), encoding_of(cx.options().string_encoding));
        Ok(Self::Written(Place {
            memory: memory.into(),
            encoding,
            address: start.as_ptr().addr() - memory.as_ptr().addr(),
        }))
    }
}

// SAFETY: it writes whole values, and only within the guest's memory.
unsafe impl Lower for Item {
    fn linear_lower_to_flat<T>(
        &self,
        _: &mut LowerContext<'_, T>,
        _: InterfaceType,
        _: &mut MaybeUninit<[ValRaw; 0]>,
    ) -> Result<()> {
        unreachable!("items are in memory")
    }

    fn linear_lower_to_memory<T>(&self, _: &mut LowerContext<'_, T>, _: InterfaceType, _: usize) -> Result<()> {
        unreachable!("items are stored together")
    }

    fn linear_store_list_to_memory<T>(
        cx: &mut LowerContext<'_, T>,
        _: InterfaceType,
        mut address: usize,
        items: &[Self],
    ) -> Result<()> {
        for item in items {
            let Self::Given(item) = item else { unreachable!("only the host's are lowered") };
            let layout = item.ty.layout();
            let fits = address.is_multiple_of(layout.align) && address + layout.size <= cx.as_slice_mut().len();
            wasmtime::ensure!(fits, "the buffer for a stream's items is misaligned or out of bounds");
            item.given.image.place_at((&item.ty, &item.own), address, cx)?;
            address += layout.size;
        }
        Ok(())
    }
}

/// Shows `take` the own bytes of each item that `source` offers, for as long as it returns true. It takes at least one.
pub(crate) fn read_items(
    store: &mut StoreContextMut<'_, Sandbox>,
    mut source: Source<'_, Item>,
    ty: &Type,
    mut take: impl FnMut(&[u8], Memory<'_>) -> Result<bool>,
) -> Result<()> {
    let (offered, layout, mut taken) = (source.remaining(store.as_context_mut()).min(BATCH), ty.layout(), 0);
    // It would count items of our own type.
    let engines_limit = store.hostcall_fuel();
    store.set_hostcall_fuel(usize::MAX);
    let mut first = Peek(None);
    source.read(store.as_context_mut(), &mut first)?;
    match first.0 {
        None => {}
        Some(Item::Given(item)) => {
            let mut memory = vec![0; layout.size];
            let Ok(()) = item.given.image.place_at((&item.ty, &item.own), 0, &mut memory);
            take(&memory[..layout.size], Memory::new(&memory, Encoding::Utf8))?;
            taken = 1;
        }
        Some(Item::Written(Place { memory, encoding, address })) => {
            // SAFETY: the slice must be mapped and unchanged. No guest runs while this has the store.
            let memory = Memory::new(unsafe { memory.as_ref() }, encoding);
            let items = memory.slice(address, offered * layout.size, layout.align).map_err(wasmtime::Error::msg)?;
            for own in items.chunks_exact(layout.size) {
                taken += 1;
                if !take(own, memory)? {
                    break;
                }
            }
        }
    }
    source.read(store.as_context_mut(), &mut Skip(taken))?;
    store.set_hostcall_fuel(engines_limit);
    Ok(())
}

/// Looks at the first item. The engine counts as read what the capacity has fallen by, which is nothing.
struct Peek(Option<Item>);

impl ReadBuffer<Item> for Peek {
    fn extend<I: IntoIterator<Item = Item>>(&mut self, items: I) {
        self.0 = items.into_iter().next();
    }

    fn remaining_capacity(&self) -> usize {
        1
    }

    fn move_from(&mut self, from: &mut dyn WriteBuffer<Item>, _: usize) {
        self.0 = from.remaining().first().cloned();
    }
}

/// Marks so many items as read.
struct Skip(usize);

impl ReadBuffer<Item> for Skip {
    fn extend<I: IntoIterator<Item = Item>>(&mut self, items: I) {
        self.0 -= items.into_iter().count();
    }

    fn remaining_capacity(&self) -> usize {
        self.0
    }

    fn move_from(&mut self, from: &mut dyn WriteBuffer<Item>, count: usize) {
        from.skip(count);
        self.0 -= count;
    }
}
