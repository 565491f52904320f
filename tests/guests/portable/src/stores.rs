//! Passes requests on to `wasi:keyvalue`, `wasi:blobstore` and `wasi:config`.

use std::error::Error;
use std::io::{Read, Write};

use serde_json::{Value, from_value, json};

use crate::exports::test::portable::stores::{Guest, Json};
use crate::wasi::blobstore::blobstore::{self, ObjectId};
use crate::wasi::blobstore::types::{IncomingValue, OutgoingValue};
use crate::wasi::{config, keyvalue0_2_0_draft as first, keyvalue0_2_0_draft2 as second};

type Answer = Result<Value, Box<dyn Error>>;

impl Guest for crate::Portable {
    fn keyvalue(draft: u8, bucket: String, function: String, arguments: Json) -> Result<Json, String> {
        let run = if draft == 1 { first_draft } else { second_draft };
        answer(run(&bucket, &function, &arguments.json_text.parse().unwrap()))
    }

    fn blobstore(container: String, function: String, arguments: Json) -> Result<Json, String> {
        answer(objects(&container, &function, &arguments.json_text.parse().unwrap()))
    }

    fn config() -> Vec<(String, String)> {
        config::runtime::get_all().unwrap()
    }
}

fn answer(result: Answer) -> Result<Json, String> {
    result.map(|value| Json { json_text: value.to_string() }).map_err(|error| error.to_string())
}

/// Text, a list of bytes, or a number of `x`s.
fn bytes(value: &Value) -> Vec<u8> {
    match value {
        Value::String(text) => text.clone().into(),
        Value::Number(count) => vec![b'x'; count.as_u64().unwrap() as usize],
        other => from_value(other.clone()).unwrap(),
    }
}

macro_rules! draft {
    ($name:ident, $draft:ident, |$bucket:ident, $key:ident, $given:ident| $($function:literal => $body:expr),*) => {
        fn $name(name: &str, function: &str, $given: &Value) -> Answer {
            let ($bucket, $key) = ($draft::store::open(name)?, $given[0].as_str().unwrap_or_default());
            Ok(match function {
                "get" => json!($bucket.get($key)?),
                "set" => json!($bucket.set($key, &bytes(&$given[1]))?),
                "delete" => json!($bucket.delete($key)?),
                "exists" => json!($bucket.exists($key)?),
                "increment" => json!($draft::atomics::increment(&$bucket, $key, from_value($given[1].clone())?)?),
                "get-many" => json!($draft::batch::get_many(&$bucket, &from_value::<Vec<_>>($given.clone())?)?),
                "set-many" => json!($draft::batch::set_many(&$bucket, &from_value::<Vec<_>>($given.clone())?)?),
                "delete-many" => json!($draft::batch::delete_many(&$bucket, &from_value::<Vec<_>>($given.clone())?)?),
                "leak" => json!(std::mem::forget($bucket)),
                $($function => $body,)*
                _ => unreachable!(),
            })
        }
    };
}

draft!(first_draft, first, |bucket, key, given| "list-keys" => {
    let (mut keys, mut page) = (Vec::new(), bucket.list_keys(given[0].as_u64())?);
    while let Some(cursor) = page.cursor {
        keys.append(&mut page.keys);
        page = bucket.list_keys(Some(cursor))?;
    }
    json!([keys, page.keys].concat())
});

draft!(second_draft, second, |bucket, key, given| "list-keys" => {
    let (mut keys, mut page) = (Vec::new(), bucket.list_keys(None)?);
    while let Some(cursor) = page.cursor {
        keys.append(&mut page.keys);
        page = bucket.list_keys(Some(&cursor))?;
    }
    json!([keys, page.keys].concat())
}, "swap" => {
    // A write in between makes the first try fail.
    let swap = second::atomics::Cas::new(&bucket, key)?;
    let before = swap.current()?;
    bucket.set(key, b"b")?;
    let Err(second::atomics::CasError::CasFailed(again)) = second::atomics::swap(swap, b"lost") else { unreachable!() };
    let between = again.current()?;
    second::atomics::swap(again, b"c")?;
    json!([before, between, bucket.get(key)?])
});

fn objects(container: &str, function: &str, given: &Value) -> Answer {
    let text = |position: usize| given[position].as_str().unwrap_or_default().to_owned();
    let (name, open) = (text(0), || blobstore::get_container(container));
    let ids = || {
        (ObjectId { container: container.into(), object: text(0) }, ObjectId { container: text(1), object: text(2) })
    };
    let range = || open()?.get_data(&name, given[1].as_u64().unwrap_or(0), given[2].as_u64().unwrap_or(u64::MAX));
    Ok(match function {
        "create" => json!(blobstore::create_container(container)?.name()?),
        "exists" => json!(blobstore::container_exists(container)?),
        "delete-container" => json!(blobstore::delete_container(container)?),
        "copy" => json!(blobstore::copy_object(&ids().0, &ids().1)?),
        "move" => json!(blobstore::move_object(&ids().0, &ids().1)?),
        "info" => json!(open()?.info()?.created_at),
        "write" | "write-first" | "write-unfinished" => {
            let (container, value) = (open()?, OutgoingValue::new_outgoing_value());
            let write = || value.outgoing_value_write_body().unwrap().write_all(&bytes(&given[1])).unwrap();
            if function == "write" {
                write();
                container.write_data(&name, &value)?;
            } else {
                container.write_data(&name, &value)?;
                write();
            }
            json!((function != "write-unfinished").then(|| OutgoingValue::finish(value)).transpose()?)
        }
        "read" => json!(String::from_utf8(IncomingValue::incoming_value_consume_sync(range()?)?)?),
        "stream" => {
            let (value, mut all) = (range()?, Vec::new());
            json!([value.size(), IncomingValue::incoming_value_consume_async(value)?.read_to_end(&mut all)? as u64])
        }
        "hoard" => loop {
            std::mem::forget(range()?);
        },
        "list" => {
            let names = open()?.list_objects()?;
            json!((
                names.skip_stream_object_names(given[0].as_u64().unwrap_or(0))?.0,
                names.read_stream_object_names(u64::MAX)?
            ))
        }
        "has" => json!(open()?.has_object(&name)?),
        "size" => json!(open()?.object_info(&name)?.size),
        "delete" => json!(open()?.delete_object(&name)?),
        "delete-many" => json!(open()?.delete_objects(&from_value::<Vec<_>>(given.clone())?)?),
        "clear" => json!(open()?.clear()?),
        _ => unreachable!(),
    })
}
