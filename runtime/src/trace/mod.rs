//! What a host can have noted about calls, at a price: recordings to replay, and samples of where the time went.

mod recording;
mod replay;
mod sampler;
mod tape;

pub use recording::Recording;
pub(crate) use recording::{Exchange, Reply};
pub use replay::Replay;
pub use sampler::Sample;
pub(crate) use sampler::{Sampler, SamplingHook};
pub(crate) use tape::{Notes, Question, Tape, digest};

/// Names the engine and our own prices. Fuel is comparable only under the same name.
pub const ENGINE: &str = "wasmtime 48, prices 1";

/// A receipt's part of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Traces {
    pub recording: Option<Recording>,
    pub samples: Vec<Sample>,
}
