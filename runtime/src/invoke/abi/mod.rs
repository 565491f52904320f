//! Calls whose signature is known only at run time, without the engine's `Val` and its node for every byte.
//!
//! This is the only module that uses wasmtime's hidden `Lower` and `Lift` items. What is unsafe here is the promise
//! that a core function gets the slots that it expects; a guest's memory is only ever touched as a checked slice.
//! `tests/codec.rs` holds it to `Val`.

#![expect(unsafe_code)]

mod concurrent;
pub(super) mod import;
mod lend;
mod observed;
pub(super) mod pipes;
mod resource;
mod typed_pipes;

use std::cell::Cell;
use std::future::poll_fn;
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};
use std::ptr::NonNull;
use std::task::Poll;

use parking_lot::Mutex;
use wasmtime::component::__internal::wasmtime_environ::component::StringEncoding;
use wasmtime::component::__internal::{CanonicalAbiInfo, InstanceType, InterfaceType, LiftContext, LowerContext};
use wasmtime::component::{ComponentNamedList, ComponentType, Lift, Lower, ResourceAny, TypedFunc};
use wasmtime::{Result, ValRaw};

pub(super) use self::concurrent::call_concurrent;
use self::lend::Loan;
pub(super) use self::observed::call_observed;
use self::pipes::Giving;
pub(super) use self::resource::Lifter;
use self::resource::WithHandles;
pub use self::typed_pipes::{Items, Later};
use super::handles::CallHandles;
use crate::Operation;
use crate::fault::Fault;
use crate::instance::Instance;
use crate::operation::Kind;
use crate::sandbox::{pause_before_next_entry, take_pause};
use crate::tenancy::Account;
use crate::value::{Destination, Encoding, HandleType, Image, Layout, Memory, Type};

/// The most slots that parameters have before they are passed in memory.
const FLAT: usize = 16;

/// A value on the guest's side, which is valid only for the moment.
#[derive(Clone, Copy)]
pub(crate) enum Found<'a> {
    Flat(&'a [u64]),
    /// Its own bytes.
    Stored(&'a [u8]),
    /// The one slot of a result: the value if it fits, and else its address.
    Returned(u64),
}

pub(crate) type Reader<'a> = dyn FnMut(Memory<'_>, Found<'_>, Option<&mut Lifter<'_, '_>>) + Send + 'a;

/// Calls with an image of the parameters, and reads the result before the guest may free it. If `read_small` finds
/// it too large, the reader that `read_large` makes gets it on a blocking thread.
pub(super) async fn call<T: Send + 'static, L: FnOnce(Memory<'_>, Found<'_>) -> T + Send + 'static>(
    instance: &mut Instance,
    operation: &Operation,
    image: &Image<'_>,
    mut read_small: impl FnMut(Memory<'_>, Found<'_>) -> Option<T> + Send,
    read_large: impl FnOnce(Account) -> L,
) -> Result<T, Fault> {
    let func = instance.func(operation)?;
    // SAFETY: `Arguments` fills all the slots that any function can take, by the types of this one. A function
    // returns at most the one slot that `Returned` reads, and it is initialised either way.
    let func = unsafe { TypedFunc::<Arguments<'_>, Returned>::new_unchecked(func) };
    let mut handles =
        operation.kind.has_handles().then(|| CallHandles::resolve(instance, operation, image)).transpose()?;
    let given = handles.as_mut().map(|handles| std::mem::take(&mut handles.given)).unwrap_or_default();
    let (mut small, large, mut refusal) = (None, Mutex::new(None), None);
    let mut read = |memory: Memory<'_>, found: Found<'_>, lift: Option<&mut Lifter<'_, '_>>| {
        let names = match (operation.kind, &mut handles, &operation.result, lift) {
            (Kind::ReturnsHandles, Some(handles), Some(ty), Some(lift)) => {
                match handles.adopt(ty, (memory, found), lift) {
                    Ok(names) => Some(names),
                    Err(fault) => return refusal = Some(Box::new(fault)),
                }
            }
            _ => None,
        };
        let memory = Memory { handles: names.as_ref(), ..memory };
        small = read_small(memory, found);
        if let (None, Found::Returned(slot)) = (&small, found) {
            pause_before_next_entry();
            // SAFETY: the call now ends or pauses without running the guest, and is next polled when the loan is gone.
            // If it is dropped instead, the paused entry fails. The instance gets the keeper before anything waits.
            *large.lock() = Some(unsafe { Loan::new(memory, slot) });
        }
    };
    let mut output = None;
    {
        let arguments = Arguments { ty: &operation.params, image, handles: &given, giving: None };
        let call = pin!(func.call_async(&mut instance.store, arguments));
        let mut call = pin!(reading(&mut read, call));
        let (mut ended, loan) = poll_fn(|cx| match (call.as_mut().poll(cx), large.lock().take()) {
            (Poll::Pending, None) => Poll::Pending,
            other => Poll::Ready(other),
        })
        .await;
        if let Some(loan) = loan {
            // A guest without a post-return function was never entered again.
            assert_eq!(take_pause(), ended.is_ready(), "a call pauses if and only if it enters its guest");
            instance.keeper = Some(loan.keeper.clone());
            let read = read_large(instance.account.clone());
            output = Some(Box::pin(instance.account.tenancy.offload(move || loan.read(read))).await);
            instance.keeper = None;
            if ended.is_pending() {
                ended = Poll::Ready(call.await);
            }
        }
        if let Poll::Ready(Err(fault)) = ended {
            return Err(fault.into());
        }
    }
    output.or(small).ok_or_else(|| *refusal.expect("a call that returns is read"))
}

thread_local! {
    /// `Lift` has no `self` through which a reader could be passed.
    static READER: Cell<Option<NonNull<Reader<'static>>>> = const { Cell::new(None) };
}

/// Offers `read` for as long as `call` is being polled, on whichever thread that is. The engine's future is large, so
/// it stays where the caller has pinned it.
fn reading<F: Future>(read: &mut Reader<'_>, mut call: Pin<&mut F>) -> impl Future<Output = F::Output> {
    struct Restore(Option<NonNull<Reader<'static>>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            READER.set(self.0);
        }
    }
    poll_fn(move |cx| {
        // SAFETY: only the lifetime changes, and `Restore` takes the pointer away before the borrow ends.
        let read =
            unsafe { std::mem::transmute::<NonNull<Reader<'_>>, NonNull<Reader<'static>>>(NonNull::from(&mut *read)) };
        let _restore = Restore(READER.replace(Some(read)));
        call.as_mut().poll(cx)
    })
}

fn encoding_of(encoding: StringEncoding) -> Encoding {
    match encoding {
        StringEncoding::Utf8 => Encoding::Utf8,
        StringEncoding::Utf16 => Encoding::Utf16,
        StringEncoding::CompactUtf16 => Encoding::Either,
    }
}

// Never inlined, so that the thread's storage is looked up anew: a fiber may have moved since it began.
#[inline(never)]
fn show(bytes: &[u8], encoding: StringEncoding, found: Found<'_>, lift: Option<&mut Lifter<'_, '_>>) {
    let encoding = encoding_of(encoding);
    if let Some(mut read) = READER.get() {
        // SAFETY: `reading` is polling this call and holds the borrow. A nested call has put it back before this
        // one goes on, and a reader runs no guest, so it is not entered twice.
        unsafe { read.as_mut()(Memory::new(bytes, encoding), found, lift) }
    }
}

struct Arguments<'a> {
    /// As the guest has it.
    ty: &'a Type,
    image: &'a Image<'a>,
    handles: &'a [ResourceAny],
    giving: Option<&'a Giving>,
}

impl Arguments<'_> {
    #[inline]
    fn place(&self, root: &[u8], to: &mut impl Destination<Error = wasmtime::Error>) -> Result<[u64; FLAT]> {
        let (Self { ty, image, .. }, mut slots) = (self, [0; FLAT]);
        match ty.layout() {
            Layout { slots: ..=FLAT, .. } => {
                ty.flatten(root, &mut slots, &mut |ty, pointer| image.place(ty, pointer, to))?
            }
            _ => slots[0] = image.place_all(ty, root, to)?.0 as u64,
        }
        Ok(slots)
    }
}

struct Returned;

macro_rules! untyped {
    ($ty:ty: $lower:ty) => {
        // SAFETY: wasmtime 48 requires that `Lower` is made of `ValRaw` alone, and that `ABI` is right wherever a value
        // is stored in memory. `Lower` is a slot or an array of them, and few enough that the value is never stored.
        unsafe impl ComponentType for $ty {
            type Lower = $lower;
            const ABI: CanonicalAbiInfo = CanonicalAbiInfo::ZERO;

            fn typecheck(_: &InterfaceType, _: &InstanceType<'_>) -> Result<()> {
                wasmtime::bail!("only `call` may use this type")
            }
        }

        // SAFETY: wasmtime 48 requires that the type stands for a function's whole list of parameters or results.
        // `call` uses it as nothing else.
        unsafe impl ComponentNamedList for $ty {}
    };
}
untyped!(Arguments<'_>: [ValRaw; FLAT]);
untyped!(Returned: ValRaw);

// SAFETY: wasmtime 48 requires that `linear_lower_to_flat` initialises all of `dst` when it returns `Ok`, since the
// engine then passes the slots to the guest. It writes the whole array at once.
unsafe impl Lower for Arguments<'_> {
    fn linear_lower_to_flat<T>(
        &self,
        cx: &mut LowerContext<'_, T>,
        params: InterfaceType,
        dst: &mut MaybeUninit<[ValRaw; FLAT]>,
    ) -> Result<()> {
        let opened = self.giving.map(|giving| giving.open(cx, params)).transpose()?;
        let root = opened.as_ref().unwrap_or(&self.image.root);
        let slots = match self.handles {
            [] => self.place(root, cx)?,
            given => self.place(root, &mut WithHandles::new(cx, params, given))?,
        };
        dst.write(slots.map(ValRaw::u64));
        Ok(())
    }

    fn linear_lower_to_memory<T>(&self, _: &mut LowerContext<'_, T>, _: InterfaceType, _: usize) -> Result<()> {
        unreachable!("it counts as flat")
    }
}

impl<T> Destination for LowerContext<'_, T> {
    type Error = wasmtime::Error;

    fn allocate(&mut self, align: usize, size: usize) -> Result<usize> {
        self.realloc(0, 0, align as u32, size)
    }

    #[inline]
    fn write(&mut self, address: usize, bytes: &[u8]) {
        self.as_slice_mut()[address..][..bytes.len()].copy_from_slice(bytes);
    }

    fn handle(&mut self, _: usize, _: &HandleType) -> Result<u32> {
        unreachable!("an input with handles goes through `WithHandles`, and an import by name has none")
    }

    fn text(&mut self, text: &str) -> Result<u64> {
        let mut slots = MaybeUninit::new([ValRaw::u64(0); 2]);
        text.linear_lower_to_flat(self, InterfaceType::String, &mut slots)?;
        // SAFETY: `assume_init` requires that both slots are initialised. They were made so, and lowering only overwrites
        // them.
        let [address, length] = unsafe { slots.assume_init() }.map(|slot| u64::from(slot.get_u32()));
        Ok(address | length << 32)
    }
}

// SAFETY: wasmtime 48 requires that lifting reads no more than `Lower` from the engine's slots, and checks what the
// guest has put there. It reads the one slot as a number, and the reader checks that against the memory's bounds.
unsafe impl Lift for Returned {
    fn linear_lift_from_flat(cx: &mut LiftContext<'_>, results: InterfaceType, slot: &ValRaw) -> Result<Self> {
        let (memory, encoding) = (cx.memory(), cx.options().string_encoding);
        show(memory, encoding, Found::Returned(slot.get_u64()), Some(&mut Lifter::new(cx, results)));
        Ok(Self)
    }

    fn linear_lift_from_memory(_: &mut LiftContext<'_>, _: InterfaceType, _: &[u8]) -> Result<Self> {
        unreachable!("it counts as flat")
    }
}
