//! The host's memory behind the handles of an instance that uses HTTP.
//!
//! JavaScript's engine drops few of its handles, so there may be many. Most of those are small, and they are weighed.

use std::any::Any;

use wasmtime::component::{ResourceTable, ResourceTableError};
use wasmtime_wasi::p2::DynOutputStream;
use wasmtime_wasi_http::p2::body::HostOutgoingBody;
use wasmtime_wasi_http::p2::types::{
    HostFutureIncomingResponse, HostIncomingRequest, HostIncomingResponse, HostOutgoingRequest, HostOutgoingResponse,
};
use wasmtime_wasi_http::{FieldMap, p3};

use crate::tenancy::{Account, out_of_memory};
use crate::{Error, ErrorCode, Reservation, Result};

pub(super) const MAX_OBJECTS: usize = 80_000;
/// The most that one object holds, which is a request with all its fields. No call of `wasi:http` adds more.
const LARGEST: usize = 100 << 10;
const MAX_WEIGHT: usize = 1000 * LARGEST;
/// An object with nothing in it, and a field besides its text.
const SMALLEST: usize = 96;

pub(super) struct Objects {
    /// The most that the instance has had at once.
    most: usize,
    weight: usize,
    /// The calls of `wasi:http` since they were weighed.
    calls: usize,
    memory: Reservation,
}

impl Objects {
    pub fn new(account: &Account) -> Self {
        Self { most: 0, weight: 0, calls: 0, memory: Reservation::empty(account.clone()) }
    }

    pub fn note_call(&mut self) {
        self.calls += 1;
    }

    /// Counts against the tenant the most that they can weigh now.
    pub fn count(&mut self, table: &mut ResourceTable) -> Result<()> {
        let too_many = |_| Error::new(ErrorCode::MemoryExceeded, "the worker holds too many handles to resources");
        // The table does not tell its length. It reuses freed places first, so a new index is its length at a peak.
        let probe = table.push(()).map_err(too_many)?;
        self.most = self.most.max(probe.rep() as usize);
        table.delete(probe).expect("it was just added");
        // Weighing takes time in proportion to their number, so many are weighed less often.
        if self.calls > 16 + self.most / 256 || self.weight + self.calls * LARGEST > MAX_WEIGHT {
            (self.weight, self.calls) = (table.iter_mut().map(|object| weigh(object)).sum(), 0);
        }
        if self.weight > MAX_WEIGHT {
            return Err(too_many(ResourceTableError::Full));
        }
        self.memory.resize(self.weight + self.calls * LARGEST + self.most * SMALLEST).map_err(out_of_memory)
    }

    /// Whether they take more than half of what an instance may have.
    pub fn leave_too_little(&self) -> bool {
        self.most > MAX_OBJECTS / 2 || self.weight > MAX_WEIGHT / 2
    }
}

/// What it holds beyond [`SMALLEST`].
fn weigh(object: &dyn Any) -> usize {
    let response = || object.downcast_ref::<HostIncomingResponse>().map(|response| &response.headers);
    if let Some(fields) = object.downcast_ref::<FieldMap>().or_else(response) {
        return fields.iter().map(|(name, value)| name.as_str().len() + value.len() + SMALLEST).sum();
    }
    let is_awaited = |future: &HostFutureIncomingResponse| !matches!(future, HostFutureIncomingResponse::Consumed);
    if object.is::<HostOutgoingRequest>()
        || object.is::<HostOutgoingResponse>()
        || object.is::<HostIncomingRequest>()
        || object.is::<p3::Request>()
        || object.is::<p3::Response>()
        || object.downcast_ref().is_some_and(is_awaited)
    {
        return LARGEST;
    }
    // These may keep two chunks of a request's body.
    if object.is::<HostOutgoingBody>() || object.is::<DynOutputStream>() { 32 << 10 } else { 0 }
}
