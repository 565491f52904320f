//! Streams and futures that Rust code gives to a guest: as the parameters of a typed call, or the result of an import.

use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, Stream, StreamExt};
use parking_lot::Mutex;
use wasmtime::component::__internal::{CanonicalAbiInfo, InstanceType, InterfaceType, LowerContext};
use wasmtime::component::{
    ComponentType, Destination, FutureReader, Lift, Lower, StreamProducer, StreamReader, StreamResult, VecBuffer,
};
use wasmtime::{Result, StoreContextMut, ValRaw};

use crate::Payload;
use crate::sandbox::{Meter, Pending, Sandbox};

/// A `stream<T>` for a guest to read. It ends with the call at the latest.
pub struct Items<T>(Mutex<Option<BoxStream<'static, Vec<T>>>>);

impl<T> Items<T> {
    /// The guest gets the items of each batch in turn, and pays fuel for their bytes.
    pub fn new(batches: impl Stream<Item = Vec<T>> + Send + 'static) -> Self {
        Self(Mutex::new(Some(batches.boxed())))
    }
}

/// A `future<T>` for a guest to read.
pub struct Later<T>(Mutex<Option<BoxFuture<'static, T>>>);

impl<T> Later<T> {
    /// It is polled when the guest waits for it.
    pub fn new(value: impl Future<Output = T> + Send + 'static) -> Self {
        Self(Mutex::new(Some(value.boxed())))
    }
}

struct Writer<T>(BoxStream<'static, Vec<T>>, #[expect(dead_code, reason = "it is counted")] Pending);

impl<T: Payload + Send + Sync + 'static, D: 'static> StreamProducer<D> for Writer<T> {
    type Item = T;
    type Buffer = VecBuffer<T>;

    fn poll_produce<'a>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut store: StoreContextMut<'a, D>,
        mut to: Destination<'a, T, Self::Buffer>,
        is_cancelled: bool,
    ) -> Poll<Result<StreamResult>> {
        loop {
            return match self.0.poll_next_unpin(cx) {
                Poll::Ready(Some(batch)) if batch.is_empty() => continue,
                Poll::Ready(Some(batch)) => {
                    Meter::pay(&mut store, batch.size())?;
                    to.set_buffer(batch.into());
                    Poll::Ready(Ok(StreamResult::Completed))
                }
                Poll::Ready(None) => Poll::Ready(Ok(StreamResult::Dropped)),
                Poll::Pending if is_cancelled => Poll::Ready(Ok(StreamResult::Cancelled)),
                Poll::Pending => Poll::Pending,
            };
        }
    }
}

impl<T: Lift + Lower + Payload + 'static> Items<T> {
    fn open<D>(&self, cx: &mut LowerContext<'_, D>) -> Result<StreamReader<T>> {
        let batches = self.0.lock().take().expect("a value is lowered once").fuse().boxed();
        let pending = Sandbox::of(&mut cx.store).add_pending()?;
        StreamReader::new(&mut cx.store, Writer(batches, pending))
    }
}

impl<T: Lift + Lower + Payload + 'static> Later<T> {
    fn open<D>(&self, cx: &mut LowerContext<'_, D>) -> Result<FutureReader<T>> {
        let value = self.0.lock().take().expect("a value is lowered once");
        let pending = Sandbox::of(&mut cx.store).add_pending()?;
        FutureReader::new(&mut cx.store, async move {
            let _pending = pending;
            Result::<T>::Ok(value.await)
        })
    }
}

macro_rules! lowered_as {
    ($own:ident: $end:ident) => {
        impl<T> Payload for $own<T> {
            fn size(&self) -> usize {
                4
            }
        }

        // SAFETY: it has the layout and the type of the engine's own reader.
        unsafe impl<T: ComponentType> ComponentType for $own<T> {
            type Lower = ValRaw;
            const ABI: CanonicalAbiInfo = $end::<T>::ABI;

            fn typecheck(ty: &InterfaceType, types: &InstanceType<'_>) -> Result<()> {
                $end::<T>::typecheck(ty, types)
            }
        }

        // SAFETY: it is lowered as that reader.
        unsafe impl<T: Lift + Lower + Payload + 'static> Lower for $own<T> {
            fn linear_lower_to_flat<D>(
                &self,
                cx: &mut LowerContext<'_, D>,
                ty: InterfaceType,
                slot: &mut MaybeUninit<ValRaw>,
            ) -> Result<()> {
                self.open(cx)?.linear_lower_to_flat(cx, ty, slot)
            }

            fn linear_lower_to_memory<D>(
                &self,
                cx: &mut LowerContext<'_, D>,
                ty: InterfaceType,
                address: usize,
            ) -> Result<()> {
                self.open(cx)?.linear_lower_to_memory(cx, ty, address)
            }
        }
    };
}
lowered_as!(Items: StreamReader);
lowered_as!(Later: FutureReader);
