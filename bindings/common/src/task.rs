//! Work that a language has asked for, and what comes of it.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_bytes::ByteBuf;
use witcell::{Error, ErrorCode, Feed, GuestValue, HostRequest, HostValue, JsonText, Outcome, Result, Session};

use crate::settings::CallOptions;

/// Checked, and not yet started.
pub struct Task(Work);

#[expect(clippy::large_enum_variant, reason = "it lives for a moment, and calls are the common case")]
enum Work {
    Call(Call),
    Request(BoxFuture<'static, Reply>),
}

pub(crate) struct Call {
    pub session: Session,
    pub operation: String,
    pub input: HostValue,
    pub options: CallOptions,
    pub feed: Option<Feed>,
    pub within: Option<Arc<HostRequest>>,
}

/// How a task has ended.
pub enum Reply {
    Call(Outcome<GuestValue>),
    Request(Result<Data>),
}

/// The answer to a request.
pub struct Data {
    pub value: JsonText,
    pub bytes: Option<ByteBuf>,
    /// What the request has opened. [`Handle::of`](crate::Handle::of) takes it.
    pub opened: Option<Box<dyn Any + Send>>,
}

impl Data {
    pub(crate) fn of(value: impl Serialize) -> Self {
        Self { value: json(value), bytes: None, opened: None }
    }
}

pub(crate) fn json(value: impl Serialize) -> JsonText {
    let text = serde_json::to_string(&value).expect("Witcell's types are JSON");
    JsonText::parse(&text).expect("it was just written")
}

impl Task {
    pub(crate) fn call(call: Call) -> Self {
        Self(Work::Call(call))
    }

    pub(crate) fn request(work: impl Future<Output = Result<Data>> + Send + 'static) -> Self {
        Self::reply(work.map(Reply::Request))
    }

    pub(crate) fn reply(work: impl Future<Output = Reply> + Send + 'static) -> Self {
        Self(Work::Request(Box::pin(work)))
    }

    /// A call gives `route` to its host functions.
    pub(crate) fn start(self, route: Arc<impl Any + Send + Sync>) -> BoxFuture<'static, Reply> {
        match self.0 {
            Work::Request(work) => work,
            Work::Call(Call { session, operation, input, options, feed, within }) => Box::pin(async move {
                let call =
                    feed.into_iter().fold(options.apply(session.call(&operation)).data(route), witcell::Call::feed);
                Reply::Call(within.iter().fold(call, |call, request| call.within(request)).native(input).await)
            }),
        }
    }
}

/// A panic is a fault of Witcell's. It must not leave a caller waiting for ever.
pub(crate) async fn surviving(work: BoxFuture<'static, Reply>) -> Reply {
    let panicked = || Error::new(ErrorCode::RequestFailed, "Witcell has panicked; its message is on stderr");
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| Reply::Request(Err(panicked())))
}
