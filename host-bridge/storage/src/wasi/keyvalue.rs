//! `wasi:keyvalue`, in the draft that wasmCloud and wasmtime have and in the one that Spin has.

use serde_bytes::ByteBuf;
use witcell_core::wasmtime::component::{ComponentType, Lower, Resource};
use witcell_core::{Imports, Payload, ResourceCall, Result, Weight, invalid_request, wasmtime};

use super::bucket::{Bucket, from_json, to_json};
use super::{Failure, ask, function};
use crate::kv::{Kv, MAX_ENTRIES};

/// The interface that a component imports for any of it.
pub(crate) const KEYVALUE: &str = "wasi:keyvalue/store";

#[derive(ComponentType, Lower)]
#[component(variant)]
enum Error {
    #[component(name = "no-such-store")]
    #[expect(dead_code, reason = "a bucket of any name exists")]
    NoSuchStore,
    #[component(name = "access-denied")]
    AccessDenied,
    #[component(name = "other")]
    Other(String),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        if failure.is_denial { Self::AccessDenied } else { Self::Other(failure.text) }
    }
}

impl Payload for Error {
    fn size(&self) -> usize {
        if let Self::Other(text) = self { text.len() } else { 1 }
    }
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct KeyResponse<C> {
    keys: Vec<String>,
    cursor: Option<C>,
}

impl<C: Payload> Payload for KeyResponse<C> {
    fn size(&self) -> usize {
        self.keys.size() + self.cursor.size()
    }
}

#[derive(ComponentType, Lower)]
#[component(variant)]
enum SwapError {
    #[component(name = "store-error")]
    Store(Error),
    #[component(name = "cas-failed")]
    Changed(Resource<Swap>),
}

impl Payload for SwapError {
    fn size(&self) -> usize {
        if let Self::Store(error) = self { error.size() } else { 4 }
    }
}

struct Open {
    bucket: Bucket,
    /// The last numeric cursor that it has given out, with the key before that.
    cursor: Option<(u64, String)>,
}

/// A compare-and-swap: a key, and the JSON that it had.
struct Swap {
    place: (Bucket, String),
    seen: Option<String>,
    _weight: Weight,
}

type Handle = Resource<Open>;
type Answer<T> = wasmtime::Result<Result<T, Error>>;

pub(super) fn register(imports: &mut Imports) {
    let [store, atomics, batch] = &register_shared(imports, "0.2.0-draft");
    function!(imports, store, "[method]bucket.list-keys", |call, open: Handle, cursor: Option<u64>| {
        keys_from(&mut call, &open, cursor.unwrap_or(0)).await?
    });
    function!(imports, atomics, "increment", |call, open: Handle, key: String, delta: u64| {
        in_bucket(&mut call, &open, (key, delta), |kv, (bucket, (key, delta))| async move {
            bucket.increment(&kv, &key, delta).await
        })
        .await?
    });
    function!(imports, batch, "get-many", |call, open: Handle, keys: Vec<String>| {
        let found = get_many(&mut call, &open, keys).await?;
        found.map(|all| Vec::from_iter(all.into_iter().map(|(key, value)| Some((key, value?)))))
    });

    let [store, atomics, batch] = &register_shared(imports, "0.2.0-draft2");
    function!(imports, store, "[method]bucket.list-keys", |call, open: Handle, cursor: Option<String>| {
        let page = in_bucket(&mut call, &open, cursor, |kv, (bucket, after)| async move {
            bucket.keys(&kv, after.as_deref(), MAX_ENTRIES).await
        });
        page.await?.map(|(keys, has_more)| KeyResponse { cursor: keys.last().filter(|_| has_more).cloned(), keys })
    });
    function!(imports, atomics, "increment", |call, open: Handle, key: String, delta: i64| {
        in_bucket(&mut call, &open, (key, delta), |kv, (bucket, (key, delta))| async move {
            bucket.increment(&kv, &key, delta).await
        })
        .await?
    });
    function!(imports, batch, "get-many", |call, open: Handle, keys: Vec<String>| get_many(&mut call, &open, keys)
        .await?);
    imports.resource::<Swap>(atomics, "cas");
    function!(imports, atomics, "[static]cas.new", |call, open: Handle, key: String| {
        let bucket = call.table().get(&open)?.bucket.clone();
        begin_swap(&mut call, (bucket, key)).await?
    });
    function!(imports, atomics, "[method]cas.current", |call, swap: Resource<Swap>| {
        Ok::<_, Error>(call.table().get(&swap)?.seen.clone().map(from_json))
    });
    function!(imports, atomics, "swap", |call, begun: Resource<Swap>, value: Vec<u8>| swap(&mut call, begun, value)
        .await?);
}

/// What both drafts have. Returns the full names of `store`, `atomics` and `batch`.
fn register_shared(imports: &mut Imports, version: &str) -> [String; 3] {
    let names = ["store", "atomics", "batch"].map(|name| format!("wasi:keyvalue/{name}@{version}"));
    let [store, _, batch] = &names;
    imports.resource::<Open>(store, "bucket");
    function!(imports, store, "open", |call, name: String| {
        match ask::<_, _, _, Error, _>(&mut call, Kv::open, name, |_, name| async move { Bucket::named(&name) }).await?
        {
            Ok(bucket) => Ok(call.insert(Open { bucket, cursor: None })?),
            Err(error) => Err(error),
        }
    });
    function!(imports, store, "[method]bucket.get", |call, open: Handle, key: String| {
        in_bucket(&mut call, &open, key, get).await?.map(|json| json.map(from_json))
    });
    function!(imports, store, "[method]bucket.exists", |call, open: Handle, key: String| {
        in_bucket(&mut call, &open, key, |kv, place| async { Ok(get(kv, place).await?.is_some()) }).await?
    });
    function!(imports, store, "[method]bucket.set", |call, open: Handle, key: String, value: Vec<u8>| {
        write(&mut call, &open, vec![(key, Some(value.into()))]).await?
    });
    function!(imports, store, "[method]bucket.delete", |call, open: Handle, key: String| {
        write(&mut call, &open, vec![(key, None)]).await?
    });
    function!(imports, batch, "set-many", |call, open: Handle, entries: Vec<(String, Vec<u8>)>| {
        write(&mut call, &open, entries.into_iter().map(|(key, value)| (key, Some(value.into()))).collect()).await?
    });
    function!(imports, batch, "delete-many", |call, open: Handle, keys: Vec<String>| {
        write(&mut call, &open, keys.into_iter().map(|key| (key, None)).collect()).await?
    });
    names
}

async fn in_bucket<
    A: serde::Serialize,
    T: serde::Serialize + serde::de::DeserializeOwned,
    F: Future<Output = Result<T>>,
>(
    call: &mut ResourceCall<'_>,
    open: &Handle,
    arguments: A,
    run: fn(Kv, (Bucket, A)) -> F,
) -> Answer<T> {
    let bucket = call.table().get(open)?.bucket.clone();
    Ok(ask(call, Kv::open, (bucket, arguments), run).await?)
}

/// Returns the stored JSON.
async fn get(kv: Kv, (bucket, key): (Bucket, String)) -> Result<Option<String>> {
    kv.get(bucket.stored_key(&key)?).await
}

async fn get_many(
    call: &mut ResourceCall<'_>,
    open: &Handle,
    keys: Vec<String>,
) -> Answer<Vec<(String, Option<Vec<u8>>)>> {
    let found = in_bucket(call, open, keys, |kv, (bucket, keys)| async move {
        if keys.len() > MAX_ENTRIES {
            return Err(invalid_request(format!("a batch has at most {MAX_ENTRIES} keys")));
        }
        let (mut found, mut size) = (Vec::new(), 0);
        for key in keys {
            let json = kv.get(bucket.stored_key(&key)?).await?;
            // Only one that names a key many times can pass the quota.
            size += json.as_ref().map_or(0, String::len);
            kv.check_sizes(0, size)?;
            found.push((key, json));
        }
        Ok(found)
    });
    Ok(found.await?.map(|all| all.into_iter().map(|(key, json)| (key, json.map(from_json))).collect()))
}

async fn write(call: &mut ResourceCall<'_>, open: &Handle, entries: Vec<(String, Option<ByteBuf>)>) -> Answer<()> {
    in_bucket(call, open, entries, |kv, (bucket, entries)| async move {
        bucket
            .write(&kv, entries.iter().map(|(key, value)| (key.clone(), value.as_ref().map(|value| &value[..]))))
            .await
    })
    .await
}

/// A cursor is the number of keys before it. The latest one goes on after its key, whatever was written since.
async fn keys_from(call: &mut ResourceCall<'_>, open: &Handle, cursor: u64) -> Answer<KeyResponse<u64>> {
    let known = call.table().get_mut(open)?.cursor.take().filter(|(last, _)| *last == cursor).map(|(_, key)| key);
    let page = in_bucket(call, open, (cursor, known), |kv, (bucket, (cursor, known))| async move {
        let after = if known.is_some() { known } else { bucket.key_before(&kv, cursor).await? };
        bucket.keys(&kv, after.as_deref(), MAX_ENTRIES).await
    });
    let (keys, has_more) = match page.await? {
        Ok(page) => page,
        Err(error) => return Ok(Err(error)),
    };
    let cursor = has_more.then(|| cursor.saturating_add(keys.len() as u64));
    call.table().get_mut(open)?.cursor = cursor.zip(keys.last().cloned());
    Ok(Ok(KeyResponse { keys, cursor }))
}

async fn begin_swap(call: &mut ResourceCall<'_>, place: (Bucket, String)) -> Answer<Resource<Swap>> {
    let seen = match ask(call, Kv::open, place.clone(), get).await? {
        Ok(seen) => seen,
        Err(error) => return Ok(Err(error)),
    };
    let weight = call.weigh(place.1.len() + seen.as_ref().map_or(0, String::len))?;
    call.insert(Swap { place, seen, _weight: weight }).map(Ok)
}

async fn swap(
    call: &mut ResourceCall<'_>,
    begun: Resource<Swap>,
    value: Vec<u8>,
) -> wasmtime::Result<Result<(), SwapError>> {
    let Swap { place, seen, .. } = call.table().delete(begun)?;
    let arguments = (place.clone(), seen, ByteBuf::from(value));
    let swapped = ask(call, Kv::open, arguments, |kv, ((bucket, key), seen, value)| async move {
        kv.check_sizes(value.len(), 0)?;
        let key = bucket.stored_key(&key)?;
        kv.batch(vec![(key.clone(), seen)], vec![(key, Some(to_json(&value)))]).await
    });
    Ok(match swapped.await? {
        Ok(true) => Ok(()),
        Ok(false) => Err(begin_swap(call, place).await?.map_or_else(SwapError::Store, SwapError::Changed)),
        Err(error) => Err(SwapError::Store(error)),
    })
}
