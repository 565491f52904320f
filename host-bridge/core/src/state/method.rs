//! A frame method, as a capability defines it.

use std::time::Duration;

use futures_util::future::BoxFuture;
use witcell_runtime::{Error, ErrorCode, Format, Result};

use crate::state::session::Context;
use crate::wire::Fields;

/// How long the Bridge waits for a request, unless its method says otherwise.
pub(crate) const BRIDGE_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) fn bridge_timeout(time_limit: Duration) -> Error {
    Error::new(ErrorCode::BridgeTimeout, format!("the host gave no answer within {time_limit:?}"))
}

/// A frame that has come for a method.
#[non_exhaustive]
pub struct Request<'a> {
    /// Its session.
    pub ctx: Context,
    /// Of its params, and of the answer.
    pub format: Format,
    /// Its params.
    pub params: Fields<'a>,
    /// Why the limits on frames would refuse it. Only a method that [decides that](Method::decides_refusal) sees one.
    pub refusal: Option<Error>,
}

/// The work of a request, which ends in its encoded result.
pub type Reply = BoxFuture<'static, Result<Vec<u8>>>;

type MethodHandler = Box<dyn Fn(Request<'_>) -> Result<Reply> + Send + Sync>;

/// The options of a frame method.
pub struct Method {
    pub(crate) handler: MethodHandler,
    pub(crate) timeout: Duration,
    pub(crate) is_ordered: bool,
    pub(crate) decides_refusal: bool,
    pub(crate) sends_event: bool,
}

impl Method {
    pub(crate) fn new(handler: impl Fn(Request<'_>) -> Result<Reply> + Send + Sync + 'static) -> Self {
        Self {
            handler: Box::new(handler),
            timeout: BRIDGE_TIMEOUT,
            is_ordered: false,
            decides_refusal: false,
            sends_event: false,
        }
    }

    /// Gives it another time-out than 30 s.
    pub fn timeout(&mut self, timeout: Duration) -> &mut Self {
        self.timeout = timeout;
        self
    }

    /// A session's ordered requests run one at a time, as they came. One that has begun gets its real answer even if
    /// the session closes.
    pub fn ordered(&mut self) -> &mut Self {
        self.is_ordered = true;
        self
    }

    /// Its handler is called even past the limits on frames, with [`Request::refusal`].
    pub fn decides_refusal(&mut self) -> &mut Self {
        self.decides_refusal = true;
        self
    }

    /// For a `control.` method: its answer waits until the workspace's worker has handled the events so far.
    pub fn sends_event(&mut self) -> &mut Self {
        self.sends_event = true;
        self
    }
}

/// Makes the handler of a frame method, written as `HANDLE = OPEN, |PARAM: TYPE, ...| RESULT`.
///
/// `OPEN` gets the session's [`Context`] and checks the permission, so that a denial comes before any other complaint.
/// The params are decoded by their names. `RESULT` may use `.await` and `?`, and its value is encoded.
#[macro_export]
macro_rules! method {
    ($handle:ident = $open:expr, || $body:expr) => {
        $crate::method!($handle = $open, | | $body)
    };
    ($handle:ident = $open:expr, |$($name:ident: $ty:ty),*| $body:expr) => {
        move |request: $crate::Request<'_>| -> $crate::Result<$crate::Reply> {
            let $handle = $open(&request.ctx)?;
            let (format, params) = (request.format, &mut { request.params });
            $(let $name: $ty = params.take(stringify!($name))?;)*
            params.finish()?;
            Ok(Box::pin(async move { $crate::wire::encode(format, &$body) }))
        }
    };
}
