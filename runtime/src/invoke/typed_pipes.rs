//! Typed calls that return a stream or a future.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::PollSender;
use wasmtime::component::{
    ComponentNamedList, FutureConsumer, FutureReader, Lift, Lower, Source, StreamConsumer, StreamReader, StreamResult,
};
use wasmtime::{AsContextMut, StoreContextMut};

use super::Arguments;
use crate::fault::Fault;
use crate::instance::{Instance, Invoke};
use crate::sandbox::{Meter, Sandbox};
use crate::value::SMALL;
use crate::watch::cancelled;
use crate::{Operation, Payload};

pub(crate) struct TypedStream<P, T>(pub Arguments<P>, pub mpsc::Sender<Vec<T>>);

impl<P: ComponentNamedList + Lower + Payload + 'static, T: Lift + Payload + 'static> Invoke for TypedStream<P, T> {
    type Output = ();
    type Owned = Self;

    fn into_owned(self) -> Self {
        self
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    async fn run(&mut self, instance: &mut Instance, operation: &Operation) -> Result<(), Fault> {
        let (params, batches, (alive, ended)) = (self.0.take(), &self.1, oneshot::channel());
        let func = instance.typed_func::<P, (StreamReader<T>,)>(operation)?;
        let (stream,) = func.call_async(&mut instance.store, params).await?;
        stream.pipe(&mut instance.store, Batches { to: PollSender::new(batches.clone()), _alive: alive })?;
        tokio::select! {
            biased;
            read = instance.store.run_concurrent(async |_| ended.await) => Ok(read.map(drop)?),
            () = batches.closed() => Err(Fault::Engine(cancelled().into())),
        }
    }
}

struct Batches<T> {
    to: PollSender<Vec<T>>,
    /// The engine tells of a stream's end only by dropping its reader.
    _alive: oneshot::Sender<()>,
}

impl<T> Unpin for Batches<T> {}

impl<T: Lift + Payload + 'static> StreamConsumer<Sandbox> for Batches<T> {
    type Item = T;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut store: StoreContextMut<'_, Sandbox>,
        mut source: Source<'_, T>,
        is_cancelled: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        match self.to.poll_reserve(cx) {
            Poll::Pending if is_cancelled => return Poll::Ready(Ok(StreamResult::Cancelled)),
            Poll::Pending => return Poll::Pending,
            Poll::Ready(room) => room.map_err(|_| cancelled())?,
        }
        // The output limit is on one read, so an item that owns memory is read alone.
        let most = if std::mem::needs_drop::<T>() { 1 } else { (SMALL / size_of::<T>().max(1)).max(1) };
        let mut batch = Vec::with_capacity(source.remaining(store.as_context_mut()).min(most));
        let (engines_limit, limit) = (store.hostcall_fuel(), store.data().bounds.output);
        store.set_hostcall_fuel(limit);
        source.read(store.as_context_mut(), &mut batch)?;
        store.set_hostcall_fuel(engines_limit);
        Meter::pay(&mut store, batch.size())?;
        match batch.is_empty() {
            true => _ = self.to.abort_send(),
            false => self.to.send_item(batch).map_err(|_| cancelled())?,
        }
        Poll::Ready(Ok(StreamResult::Completed))
    }
}

pub(crate) struct TypedFuture<P, T>(pub Arguments<P>, pub PhantomData<fn() -> T>);

impl<P: ComponentNamedList + Lower + Payload + 'static, T: Lift + 'static> Invoke for TypedFuture<P, T> {
    type Output = T;
    type Owned = Self;

    fn into_owned(self) -> Self {
        self
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    async fn run(&mut self, instance: &mut Instance, operation: &Operation) -> Result<T, Fault> {
        let (func, (sender, value)) = (instance.typed_func::<P, (FutureReader<T>,)>(operation)?, oneshot::channel());
        let (future,) = func.call_async(&mut instance.store, self.0.take()).await?;
        future.pipe(&mut instance.store, Value(Some(sender)))?;
        let value = instance.store.run_concurrent(async |_| value.await).await?;
        value.map_err(|_| Fault::Malformed("its future has ended without a value".into()))
    }
}

struct Value<T>(Option<oneshot::Sender<T>>);

impl<T: Lift + 'static> FutureConsumer<Sandbox> for Value<T> {
    type Item = T;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        mut store: StoreContextMut<'_, Sandbox>,
        mut source: Source<'_, T>,
        _: bool,
    ) -> Poll<wasmtime::Result<()>> {
        let (mut value, engines_limit, limit) = (None, store.hostcall_fuel(), store.data().bounds.output);
        store.set_hostcall_fuel(limit);
        source.read(store.as_context_mut(), &mut value)?;
        store.set_hostcall_fuel(engines_limit);
        if let Some((sender, value)) = self.0.take().zip(value) {
            // Its call may have ended.
            let _ = sender.send(value);
        }
        Poll::Ready(Ok(()))
    }
}
