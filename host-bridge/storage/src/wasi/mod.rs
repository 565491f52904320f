//! More doors to the same values and blobs: `wasi:keyvalue` and `wasi:blobstore`. `docs/components.md` says how each
//! is laid out in the store.

mod blobstore;
mod bucket;
mod keyvalue;
mod objects;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use witcell_core::{Context, Error, ErrorCode, Imports, ResourceCall, Result, noting_denial};

pub(crate) use self::blobstore::BLOBSTORE;
pub(crate) use self::keyvalue::KEYVALUE;

pub(crate) fn register(imports: &mut Imports) {
    keyvalue::register(imports);
    blobstore::register(imports);
}

/// An error as both interfaces can tell it to a guest.
#[derive(Serialize, Deserialize)]
struct Failure {
    is_denial: bool,
    /// It begins with the code.
    text: String,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { is_denial: error.code() == ErrorCode::PermissionDenied, text: error.to_string() }
    }
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        failure.text
    }
}

/// Has `run` work on the store, if `open` finds the permission. The outer error stops the guest.
async fn ask<S, A, T, E, F>(
    call: &mut ResourceCall<'_>,
    open: fn(&Context) -> Result<S>,
    arguments: A,
    run: fn(S, A) -> F,
) -> Result<Result<T, E>>
where
    A: Serialize,
    T: Serialize + DeserializeOwned,
    E: From<Failure>,
    F: Future<Output = Result<T>>,
{
    let answer = call.ask(arguments, |mut call, arguments| {
        let opened = open(&Context::of(&call));
        let running = noting_denial(&mut call, opened).map(|store| run(store, arguments));
        async move { async { running?.await }.await.map_err(Failure::from) }
    });
    Ok(answer.await?.map_err(E::from))
}

/// Defines a function with resources. Its body may use `.await`, and `?` for what stops the guest.
macro_rules! function {
    ($imports:ident, $interface:expr, $name:literal, |$call:ident $(, $param:ident: $ty:ty)*| $body:expr) => {
        $imports.resource_func($interface, $name, |mut $call, ($($param,)*): ($($ty,)*)| Box::pin(async move { Ok(($body,)) }))
    };
}
use function;

/// Implements `Payload` as the sum of some fields.
macro_rules! payload {
    ($ty:ty: $($field:ident),*) => {
        impl witcell_core::Payload for $ty {
            fn size(&self) -> usize {
                0 $(+ self.$field.size())*
            }
        }
    };
}
use payload;
