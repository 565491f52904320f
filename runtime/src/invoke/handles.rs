//! The handles of one call: those in its input become resources, and the resources in its result become handles.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use wasmtime::component::ResourceAny;

use super::abi::{Found, Lifter};
use super::answer::own_bytes;
use crate::fault::Fault;
use crate::handles::{Residence, Table};
use crate::instance::Instance;
use crate::operation::Kind;
use crate::trace::Notes;
use crate::value::{HandleNames, Image, Memory, Type};
use crate::{Error, ErrorCode, Operation};

pub(super) struct CallHandles {
    table: OwnedMutexGuard<Table>,
    /// In the order of the input's image.
    pub given: Vec<ResourceAny>,
    residence: Arc<Residence>,
    most: usize,
    tape: Option<Arc<Mutex<Notes>>>,
}

impl CallHandles {
    /// A refusal leaves every handle as it was.
    pub fn resolve(instance: &mut Instance, operation: &Operation, image: &Image<'_>) -> Result<Box<Self>, Fault> {
        let mut table = instance.table.take().expect("the lease of a call with handles has its table");
        let sandbox = instance.store.data();
        let (most, tape) = (sandbox.bounds.handles, sandbox.tape.as_ref().map(|tape| tape.notes.clone()));
        let admitted = match &tape {
            // In a replay one table has the handles of all sessions, so only the recording knows whose they were.
            Some(tape) if sandbox.is_replay() => tape.lock().refusal.take().map_or(Ok(()), Err),
            _ if operation.kind == Kind::ReturnsHandles => table.check_room(most),
            _ => Ok(()),
        };
        let given = admitted.and_then(|()| table.resolve(&image.handles)).map_err(|refusal| {
            tape.iter().for_each(|tape| tape.lock().refusal = Some(refusal.clone()));
            Fault::Clean(refusal)
        })?;
        Ok(Box::new(Self { table, given, residence: instance.residence.get_or_insert_default().clone(), most, tape }))
    }

    /// Takes the resources in a result from the guest. After a failure the instance has some that nobody can drop.
    pub fn adopt(
        &mut self,
        result: &Type,
        (memory, found): (Memory<'_>, Found<'_>),
        lift: &mut Lifter<'_, '_>,
    ) -> Result<HandleNames, Fault> {
        let returned = result.handles_in(&own_bytes(result, memory, found)?, memory)?;
        if returned.len() > self.most {
            let message =
                format!("the worker returned {} handles at once, and the most is {}", returned.len(), self.most);
            return Err(Fault::Engine(Error::new(ErrorCode::TooManyHandles, message).into()));
        }
        let (mut names, mut tape) = (BTreeMap::new(), self.tape.as_ref().map(|tape| tape.lock()));
        for (ty, index) in returned {
            let recorded = tape.as_mut().filter(|tape| tape.is_replay).and_then(|tape| tape.handles.pop_front());
            let added = self.table.add((lift.handle(ty, index)?, ty), &self.residence, recorded);
            let name = added.map_err(|refusal| Fault::Engine(refusal.into()))?;
            tape.iter_mut().filter(|tape| !tape.is_replay).for_each(|tape| tape.handles.push_back(name.clone()));
            names.insert(index, name);
        }
        Ok(Arc::new(names))
    }
}

/// Runs the destructor of the one resource in `image`.
pub(super) async fn drop_resource(
    instance: &mut Instance,
    operation: &Operation,
    image: &Image<'_>,
) -> Result<(), Fault> {
    let handles = CallHandles::resolve(instance, operation, image)?;
    Ok(handles.given[0].resource_drop_async(&mut instance.store).await?)
}
