//! An instance's host answers, as they are written down or read back.

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::recording::{Answer, Exchange, Recording, Reply, Take, Takes};
use crate::{Error, ErrorCode, Format, Limits, Operation, Result};

/// What an entry takes besides its bytes.
const OVERHEAD: usize = 128;

/// A host call, as far as it takes to know it again.
pub(crate) struct Question {
    function: String,
    digest: u64,
    arguments: String,
}

pub(crate) fn digest(value: &impl Serialize) -> u64 {
    let mut hash = Sha256::new();
    // What cannot be serialized is known by the part that can.
    let _ = ciborium::into_writer(value, &mut hash);
    u64::from_le_bytes(hash.finalize()[..8].try_into().expect("it is longer"))
}

impl Question {
    pub fn new(function: &str, arguments: &impl Serialize) -> Self {
        let mut beginning = std::io::Cursor::new([0; 200]);
        let is_cut = serde_json::to_writer(&mut beginning, arguments).is_err();
        let text = String::from_utf8_lossy(&beginning.get_ref()[..beginning.position() as usize]);
        let text = text.strip_prefix('[').map_or("", |list| if is_cut { list } else { &list[..list.len() - 1] });
        Self {
            function: function.into(),
            digest: digest(arguments),
            arguments: format!("{text}{}", if is_cut { "…" } else { "" }),
        }
    }
}

/// The side of a tape that requests in flight use.
#[derive(Default)]
pub(crate) struct Exchanges {
    pub is_replay: bool,
    /// The bytes that may still be written, until they have run out.
    room: Option<usize>,
    all: Vec<Exchange>,
    /// Where a replay has left its recording.
    pub(super) divergence: Option<String>,
}

impl Exchanges {
    fn fits(&mut self, bytes: usize) -> bool {
        self.room = self.room.and_then(|room| room.checked_sub(bytes + OVERHEAD));
        self.room.is_some()
    }

    pub fn write(&mut self, exchange: Exchange) {
        let size = match &exchange.reply {
            Reply::Response { headers, body, .. } => {
                headers.iter().map(|(name, it)| name.len() + it.len()).sum::<usize>() + body.len()
            }
            _ => 0,
        };
        if self.fits(size + exchange.request.len()) {
            self.all.push(exchange);
        }
    }

    /// `None` if the recorded call ended before the answer came.
    pub fn read(&mut self, number: u64, digest: u64, request: &str) -> Option<Reply> {
        let exchange = self.all.swap_remove(self.all.iter().position(|exchange| exchange.number == number)?);
        if exchange.digest != digest {
            let recorded =
                if exchange.request == request { "it with other headers or another body" } else { &exchange.request };
            let divergence = format!(
                "at HTTP request {}, it sends {request:.300}, and the recording has {recorded:.300}",
                number + 1
            );
            self.divergence.get_or_insert(divergence);
        }
        Some(exchange.reply)
    }
}

pub(crate) struct Tape {
    pub exchanges: Arc<Mutex<Exchanges>>,
    /// How often the call has asked whether it may write to a stream.
    pub write_checks: u64,
    call: Take,
    direction: Direction,
}

enum Direction {
    Writing { cap: usize, earlier: Result<Takes, String> },
    Reading { position: usize },
}

impl Tape {
    fn new(call: Take, exchanges: Exchanges, direction: Direction) -> Box<Self> {
        Box::new(Self { exchanges: Arc::new(Mutex::new(exchanges)), write_checks: 0, call, direction })
    }

    pub fn blank(cap: usize) -> Box<Self> {
        let exchanges = Exchanges { room: Some(cap), ..Exchanges::default() };
        Self::new(Take::default(), exchanges, Direction::Writing { cap, earlier: Ok(Arc::default()) })
    }

    pub(super) fn playing(mut call: Take) -> Box<Self> {
        let exchanges = Exchanges { is_replay: true, all: mem::take(&mut call.exchanges), ..Exchanges::default() };
        Self::new(call, exchanges, Direction::Reading { position: 0 })
    }

    pub fn is_replay(&self) -> bool {
        matches!(self.direction, Direction::Reading { .. })
    }

    pub fn begin(&mut self, operation: &Operation, limits: &Limits, format: Format, input: Vec<u8>) {
        self.write_checks = 0;
        self.exchanges.lock().fits(input.len());
        self.call = Take {
            operation: operation.name().into(),
            reserved: operation.is_reserved,
            is_cbor: format == Format::Cbor,
            input: input.into(),
            fuel_limit: limits.fuel,
            timeout_ms: limits.timeout.as_millis().try_into().unwrap_or(u64::MAX),
            memory_limit: limits.memory,
            ..Take::default()
        };
    }

    /// Nothing later on this instance can be replayed either, so what was written is let go.
    pub fn give_up(&mut self, why: &str) {
        if let Direction::Writing { earlier: earlier @ Ok(_), .. } = &mut self.direction {
            *earlier = Err(why.into());
            self.exchanges.lock().room = None;
        }
    }

    pub fn write(&mut self, Question { function, digest, arguments }: Question, result: &impl Serialize, fuel: u64) {
        let mut bytes = Vec::new();
        if ciborium::into_writer(result, &mut bytes).is_err() {
            self.give_up(&format!("the result of {function} cannot be serialized"));
        }
        if self.exchanges.lock().fits(arguments.len() + bytes.len()) {
            self.call.answers.push(Answer { function, digest, arguments, result: bytes.into(), fuel });
        }
    }

    fn next(&self) -> Option<(usize, &Answer)> {
        let Direction::Reading { position } = self.direction else { return None };
        Some((position, self.call.answers.get(position)?))
    }

    /// Whether the recording has this host call next.
    pub fn expects(&self, question: &Question) -> bool {
        self.next().is_some_and(|(_, next)| next.function == question.function && next.digest == question.digest)
    }

    /// The recorded result and fuel. The error stops the guest.
    pub fn read<R: DeserializeOwned>(&mut self, question: &Question) -> Result<(R, u64)> {
        let answer = self.next().filter(|_| self.expects(question));
        let found = answer.and_then(|(_, answer)| Some((ciborium::from_reader(&answer.result[..]).ok()?, answer.fuel)));
        match (found, &mut self.direction) {
            (Some(found), Direction::Reading { position }) => {
                *position += 1;
                Ok(found)
            }
            _ => Err(self.diverge(&format!("calls {}({})", question.function, question.arguments))),
        }
    }

    fn diverge(&self, deed: &str) -> Error {
        let divergence = match self.next() {
            Some((position, Answer { function, arguments, .. })) => {
                format!(
                    "at host call {}, it {deed}, and the recording has {function:.120}({arguments:.300})",
                    position + 1
                )
            }
            // The recorded call was stopped here, perhaps while it waited for this very answer.
            None if self.call.was_interrupted() => return Error::new(ErrorCode::Cancelled, "the recording ends here"),
            None => format!("at host call {}, it {deed}, and the recording has no more", self.call.answers.len() + 1),
        };
        Error::new(ErrorCode::Cancelled, self.exchanges.lock().divergence.get_or_insert(divergence).clone())
    }

    /// Ends the call, and returns its recording unless it is a replay.
    pub fn end(
        &mut self,
        component: Option<&Arc<[u8]>>,
        result: Result<&[u8], &Error>,
        fuel: u64,
    ) -> Option<Recording> {
        let Direction::Writing { cap, .. } = self.direction else {
            if self.next().is_some() {
                self.diverge(&result.map_or_else(|error| format!("fails with {error}"), |_| "returns".into()));
            }
            return None;
        };
        let (mut call, output) = (mem::take(&mut self.call), result.unwrap_or_default());
        call.exchanges = mem::take(&mut self.exchanges.lock().all);
        if !self.exchanges.lock().fits(output.len()) {
            self.give_up(&format!("its instance's calls and their answers have passed {cap} bytes"));
        }
        let Direction::Writing { earlier, .. } = &self.direction else { return None };
        let calls = earlier.clone().map(|calls| {
            let error = result.err().map(|error| (error.code().as_str().into(), error.message().into()));
            calls.lock().push(Take { output: output.to_vec().into(), error, fuel, ..call });
            let count = calls.lock().len();
            (calls, count)
        });
        Some(Recording { component: component?.clone(), calls })
    }
}
