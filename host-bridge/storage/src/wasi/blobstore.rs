//! `wasi:blobstore`.

use std::collections::VecDeque;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;
use witcell_core::wasmtime::component::{ComponentType, Lift, Lower, Resource};
use witcell_core::{Collected, Imports, ResourceCall, Result, Weight, wasmtime};

use super::objects::{Facts, Objects, Place};
use super::{ask, function, payload};

/// The interface that a component imports for any of it.
pub(crate) const BLOBSTORE: &str = "wasi:blobstore/blobstore";

const TYPES: &str = "wasi:blobstore/types@0.2.0-draft";
const CONTAINER: &str = "wasi:blobstore/container@0.2.0-draft";
const STORE: &str = "wasi:blobstore/blobstore@0.2.0-draft";
/// The objects that one value may be written to.
const MAX_TARGETS: usize = 16;

#[derive(ComponentType, Lower)]
#[component(record)]
struct ContainerMetadata {
    name: String,
    #[component(name = "created-at")]
    created_at: u64,
}
payload!(ContainerMetadata: name, created_at);

#[derive(ComponentType, Lower)]
#[component(record)]
struct ObjectMetadata {
    name: String,
    container: String,
    #[component(name = "created-at")]
    created_at: u64,
    size: u64,
}
payload!(ObjectMetadata: name, container, created_at, size);

#[derive(ComponentType, Lift)]
#[component(record)]
struct ObjectId {
    container: String,
    object: String,
}
payload!(ObjectId: container, object);

/// With its name.
struct Container(String);

struct Names {
    left: VecDeque<String>,
    _weight: Weight,
}

struct Incoming(Vec<u8>, Weight);

#[derive(Default)]
struct Outgoing {
    body: Option<Collected>,
    /// Where it goes once it is finished.
    targets: Vec<(Place, Weight)>,
}

type Handle = Resource<Container>;
type Answer<T> = wasmtime::Result<Result<T, String>>;

pub(super) fn register(imports: &mut Imports) {
    register_values(imports);
    register_container(imports);
    function!(imports, STORE, "create-container", |call, name: String| {
        let created =
            store(&mut call, name.clone(), |all, name| async move { all.create_container(&name).await }).await?;
        insert(&mut call, created.map(|()| Container(name)))?
    });
    function!(imports, STORE, "get-container", |call, name: String| {
        let found =
            store(&mut call, name.clone(), |all, name| async move { all.existing_container(&name).await }).await?;
        insert(&mut call, found.map(|_| Container(name)))?
    });
    function!(imports, STORE, "delete-container", |call, name: String| {
        store(&mut call, name, |all, name| async move { all.delete_container(&name).await }).await?
    });
    function!(imports, STORE, "container-exists", |call, name: String| {
        store(&mut call, name, |all, name| async move { Ok(all.container(&name).await?.is_some()) }).await?
    });
    function!(imports, STORE, "copy-object", |call, from: ObjectId, to: ObjectId| copy(&mut call, from, to, false)
        .await?);
    function!(imports, STORE, "move-object", |call, from: ObjectId, to: ObjectId| copy(&mut call, from, to, true)
        .await?);
}

fn register_values(imports: &mut Imports) {
    imports.resource::<Outgoing>(TYPES, "outgoing-value");
    imports.resource::<Incoming>(TYPES, "incoming-value");
    function!(imports, TYPES, "[static]outgoing-value.new-outgoing-value", |call| call.insert(Outgoing::default())?);
    function!(imports, TYPES, "[method]outgoing-value.outgoing-value-write-body", |call, value: Resource<Outgoing>| {
        if call.table().get(&value)?.body.is_some() {
            return Ok((Err(()),));
        }
        let (stream, body) = call.output_stream()?;
        call.table().get_mut(&value)?.body = Some(body);
        Ok(stream)
    });
    function!(imports, TYPES, "[static]outgoing-value.finish", |call, value: Resource<Outgoing>| {
        let Outgoing { body, targets } = call.table().delete(value)?;
        for (place, _) in targets {
            if let Err(error) =
                write(&mut call, place, body.as_ref().map(Collected::to_vec).unwrap_or_default()).await?
            {
                return Ok((Err(error),));
            }
        }
        Ok(())
    });
    function!(
        imports,
        TYPES,
        "[static]incoming-value.incoming-value-consume-sync",
        |call, value: Resource<Incoming>| { Ok::<_, String>(call.table().delete(value)?.0) }
    );
    function!(
        imports,
        TYPES,
        "[static]incoming-value.incoming-value-consume-async",
        |call, value: Resource<Incoming>| {
            let Incoming(bytes, weight) = call.table().delete(value)?;
            Ok::<_, String>(call.input_stream(bytes, weight)?)
        }
    );
    function!(imports, TYPES, "[method]incoming-value.size", |call, value: Resource<Incoming>| {
        call.table().get(&value)?.0.len() as u64
    });
}

fn register_container(imports: &mut Imports) {
    imports.resource::<Container>(CONTAINER, "container");
    imports.resource::<Names>(CONTAINER, "stream-object-names");
    function!(imports, CONTAINER, "[method]container.name", |call, own: Handle| Ok::<_, String>(name(
        &mut call, &own
    )?));
    function!(imports, CONTAINER, "[method]container.info", |call, own: Handle| {
        let name = name(&mut call, &own)?;
        let facts =
            store(&mut call, name.clone(), |all, name| async move { all.existing_container(&name).await }).await?;
        facts.map(|Facts { created_at, .. }| ContainerMetadata { name, created_at })
    });
    function!(
        imports,
        CONTAINER,
        "[method]container.get-data",
        |call, own: Handle, object: String, first: u64, last: u64| {
            let range = ((name(&mut call, &own)?, object), first, last);
            let read = |all: Objects, (place, first, last)| async move {
                all.read(&place, first, last).await.map(ByteBuf::from)
            };
            let bytes = store(&mut call, range, read).await?;
            let weight = call.weigh(bytes.as_ref().map_or(0, |bytes| bytes.len()))?;
            insert(&mut call, bytes.map(|bytes| Incoming(bytes.into_vec(), weight)))?
        }
    );
    function!(
        imports,
        CONTAINER,
        "[method]container.write-data",
        |call, own: Handle, object: String, value: Resource<Outgoing>| {
            let place = (name(&mut call, &own)?, object);
            write_data(&mut call, place, &value).await?
        }
    );
    function!(imports, CONTAINER, "[method]container.list-objects", |call, own: Handle| {
        let name = name(&mut call, &own)?;
        let names = store(&mut call, name, |all, name| async move { all.names(&name).await }).await?;
        let weight = call.weigh(names.iter().flatten().map(|name| name.len() + size_of::<String>()).sum())?;
        insert(&mut call, names.map(|names| Names { left: names.into(), _weight: weight }))?
    });
    function!(imports, CONTAINER, "[method]container.delete-object", |call, own: Handle, object: String| {
        delete(&mut call, &own, vec![object]).await?
    });
    function!(imports, CONTAINER, "[method]container.delete-objects", |call, own: Handle, objects: Vec<String>| {
        delete(&mut call, &own, objects).await?
    });
    function!(imports, CONTAINER, "[method]container.has-object", |call, own: Handle, object: String| {
        let place = (name(&mut call, &own)?, object);
        store(&mut call, place, |all, place| async move { all.has(&place).await }).await?
    });
    function!(imports, CONTAINER, "[method]container.object-info", |call, own: Handle, name: String| {
        let container = self::name(&mut call, &own)?;
        let facts =
            store(&mut call, (container.clone(), name.clone()), |all, place| async move { all.facts(&place).await })
                .await?;
        facts.map(|Facts { created_at, size }| ObjectMetadata { name, container, created_at, size })
    });
    function!(imports, CONTAINER, "[method]container.clear", |call, own: Handle| {
        let name = name(&mut call, &own)?;
        store(&mut call, name, |all, name| async move { all.clear(&name).await }).await?
    });
    function!(
        imports,
        CONTAINER,
        "[method]stream-object-names.read-stream-object-names",
        |call, names: Resource<Names>, most: u64| { Ok::<_, String>(call.table().get_mut(&names)?.take(most)) }
    );
    function!(
        imports,
        CONTAINER,
        "[method]stream-object-names.skip-stream-object-names",
        |call, names: Resource<Names>, most: u64| {
            let (skipped, has_ended) = call.table().get_mut(&names)?.take(most);
            Ok::<_, String>((skipped.len() as u64, has_ended))
        }
    );
}

impl Names {
    /// Also returns whether none are left.
    fn take(&mut self, most: u64) -> (Vec<String>, bool) {
        let count = most.min(self.left.len() as u64) as usize;
        (self.left.drain(..count).collect(), self.left.is_empty())
    }
}

async fn store<A: Serialize, T: Serialize + DeserializeOwned, F: Future<Output = Result<T>>>(
    call: &mut ResourceCall<'_>,
    arguments: A,
    run: fn(Objects, A) -> F,
) -> Answer<T> {
    Ok(ask(call, Objects::open, arguments, run).await?)
}

fn name(call: &mut ResourceCall<'_>, container: &Handle) -> wasmtime::Result<String> {
    Ok(call.table().get(container)?.0.clone())
}

fn insert<T: Send + 'static>(call: &mut ResourceCall<'_>, made: Result<T, String>) -> Answer<Resource<T>> {
    match made {
        Ok(value) => call.insert(value).map(Ok),
        Err(error) => Ok(Err(error)),
    }
}

/// Guests name the object before they write its body, or after. A body whose stream is closed is stored at once.
async fn write_data(call: &mut ResourceCall<'_>, place: Place, value: &Resource<Outgoing>) -> Answer<()> {
    if let Some(whole) = call.table().get(value)?.body.as_ref().filter(|body| body.is_closed()).map(Collected::to_vec) {
        return write(call, place, whole).await;
    }
    let weight = call.weigh(place.0.len() + place.1.len())?;
    let targets = &mut call.table().get_mut(value)?.targets;
    if targets.len() == MAX_TARGETS {
        return Ok(Err(format!("an unfinished value is written to at most {MAX_TARGETS} objects")));
    }
    targets.push((place, weight));
    Ok(Ok(()))
}

async fn write(call: &mut ResourceCall<'_>, place: Place, bytes: Vec<u8>) -> Answer<()> {
    let _weight = call.weigh(bytes.len())?;
    store(call, (place, ByteBuf::from(bytes)), |all, (place, bytes)| async move {
        all.write(&place, bytes.into_vec()).await
    })
    .await
}

async fn delete(call: &mut ResourceCall<'_>, container: &Handle, objects: Vec<String>) -> Answer<()> {
    let arguments = (name(call, container)?, objects);
    store(call, arguments, |all, (container, objects)| async move {
        for object in objects {
            all.delete(&(container.clone(), object)).await?;
        }
        Ok(())
    })
    .await
}

async fn copy(call: &mut ResourceCall<'_>, from: ObjectId, to: ObjectId, is_move: bool) -> Answer<()> {
    let arguments = ((from.container, from.object), (to.container, to.object), is_move);
    store(call, arguments, |all, (from, to, is_move)| async move {
        all.copy(&from, &to).await?;
        if is_move && from != to { all.delete(&from).await } else { Ok(()) }
    })
    .await
}
