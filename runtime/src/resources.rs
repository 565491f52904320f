//! Host functions with resources of their own, such as those of `wasi:keyvalue`.
//!
//! They run in a replay too, so that the guest's handles are real. Only what they [ask](ResourceCall::ask) the host is recorded.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasmtime::component::{ComponentNamedList, Lift, Lower, Resource, ResourceTable, ResourceType};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

use crate::sandbox::{Logs, Meter, Sandbox, Weight};
use crate::trace::Question;
use crate::{HostCall, Imports, Payload, Result};

/// Bytes offered for one write.
const WRITE_PERMIT: usize = 64 << 10;

/// A handle to an `input-stream` of `wasi:io`.
pub type InputHandle = Resource<DynInputStream>;
/// A handle to an `output-stream` of `wasi:io`.
pub type OutputHandle = Resource<DynOutputStream>;

impl<T> Payload for Resource<T> {
    fn size(&self) -> usize {
        4
    }
}

impl Imports {
    /// Defines a resource of `interface`, whose values are `T`s in the instance's table.
    pub fn resource<T: Send + 'static>(&mut self, interface: &str, name: &str) {
        self.define(interface, name, |linker, name, _| {
            linker.resource(name, ResourceType::host::<T>(), |mut store, place| {
                Ok(store.data_mut().enter_wasi().table.delete(Resource::<T>::new_own(place)).map(drop)?)
            })
        });
    }

    /// Defines a function that takes or returns such resources. An error stops its caller.
    pub fn resource_func<P, R>(
        &mut self,
        interface: &str,
        function: &str,
        run: for<'a> fn(ResourceCall<'a>, P) -> BoxFuture<'a, wasmtime::Result<R>>,
    ) where
        P: ComponentNamedList + Lift + Payload + 'static,
        R: ComponentNamedList + Lower + Payload + 'static,
    {
        self.define(interface, function, move |linker, function, name| {
            linker.func_wrap_async(function, move |mut store, params: P| {
                let name = name.clone();
                Box::new(async move {
                    Meter::enter_import(&mut store, &name, params.size())?;
                    let results = run(ResourceCall { sandbox: store.data_mut(), name: &name }, params).await?;
                    store.data_mut().charge_for(results)
                })
            })
        });
    }
}

/// The call that a function with resources is serving.
pub struct ResourceCall<'a> {
    sandbox: &'a mut Sandbox,
    name: &'a str,
}

impl ResourceCall<'_> {
    /// The instance's resources. [`insert`](Self::insert) adds one.
    pub fn table(&mut self) -> &mut ResourceTable {
        &mut self.sandbox.wasi().table
    }

    /// Gives the guest a new resource. One that is large should hold a [`Weight`].
    pub fn insert<T: Send + 'static>(&mut self, value: T) -> wasmtime::Result<Resource<T>> {
        let resource = self.table().push(value)?;
        self.sandbox.wasi().note_place(resource.rep());
        Ok(resource)
    }

    /// Charges for the bytes that a resource holds, and counts them against the memory limits until it is dropped.
    pub fn weigh(&mut self, bytes: usize) -> Result<Weight> {
        self.sandbox.meter.charge(bytes);
        let mut weight = self.sandbox.new_weight();
        weight.grow(bytes).map(|()| weight)
    }

    /// Has the host answer, or in a replay the recording. `arguments` must be all that the answer depends on.
    pub async fn ask<A: Serialize, T: Serialize + DeserializeOwned, F: Future<Output = T>>(
        &mut self,
        arguments: A,
        answer: impl FnOnce(HostCall<'_>, A) -> F,
    ) -> Result<T> {
        let question = self.sandbox.tape.as_ref().map(|_| Question::new(self.name, &(&arguments,)));
        if let Some((tape, question)) =
            self.sandbox.tape.as_mut().filter(|tape| tape.is_replay()).zip(question.as_ref())
        {
            return tape.read(question).map(|(recorded, _)| recorded);
        }
        let answering = answer(HostCall(self.sandbox), arguments);
        let answer = answering.await;
        self.sandbox
            .tape
            .as_mut()
            .zip(question)
            .into_iter()
            .for_each(|(tape, question)| tape.write(question, &answer, 0));
        Ok(answer)
    }

    /// A stream from which the guest reads `bytes`.
    pub fn input_stream(&mut self, bytes: Vec<u8>, weight: Weight) -> wasmtime::Result<InputHandle> {
        self.insert(Box::new(MemoryInputPipe::new(Bytes::from_owner(Buffer { bytes, weight }))) as _)
    }

    /// A stream that collects what the guest writes.
    pub fn output_stream(&mut self) -> wasmtime::Result<(OutputHandle, Collected)> {
        let collected =
            Collected(Arc::new(Mutex::new(Buffer { bytes: Vec::new(), weight: self.sandbox.new_weight() })));
        let writer = Writer(collected.0.clone(), self.sandbox.logs().clone());
        Ok((self.insert(Box::new(writer) as _)?, collected))
    }
}

struct Buffer {
    bytes: Vec<u8>,
    weight: Weight,
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// What a guest has written to an [`output_stream`](ResourceCall::output_stream).
pub struct Collected(Arc<Mutex<Buffer>>);

impl Collected {
    /// Whether the guest has dropped the stream.
    pub fn is_closed(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    /// A copy of the bytes so far.
    pub fn to_vec(&self) -> Vec<u8> {
        self.0.lock().bytes.clone()
    }
}

struct Writer(Arc<Mutex<Buffer>>, Arc<Mutex<Logs>>);

#[async_trait::async_trait]
impl Pollable for Writer {
    async fn ready(&mut self) {}
}

impl OutputStream for Writer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut buffer = self.0.lock();
        buffer.weight.grow(bytes.len()).map_err(|refusal| StreamError::Trap(refusal.into()))?;
        buffer.bytes.extend_from_slice(&bytes);
        self.1.lock().unbilled += bytes.len();
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_PERMIT)
    }
}
