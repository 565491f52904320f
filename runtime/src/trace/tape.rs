//! An instance's host answers, as they are written down or read back.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::recording::{Answer, Exchange, Piece, Recording, Reply, Take, Takes, err_value};
use crate::fault::Fault;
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

/// The side of a tape that is used away from the store: by requests in flight, and while values are copied.
#[derive(Default)]
pub(crate) struct Notes {
    pub is_replay: bool,
    /// See [`Take::has_whole_responses`].
    pub has_whole_responses: bool,
    pub input: Option<(Format, Vec<u8>)>,
    /// As a call by name has it, if the guest has returned.
    ending: Option<Result<Vec<u8>>>,
    /// The bytes that may still be written, until they have run out.
    room: Option<usize>,
    exchanges: Vec<Exchange>,
    /// Those that the call has returned, or in a replay is still to return.
    pub handles: VecDeque<Box<str>>,
    /// See [`Take::was_refused`].
    pub refusal: Option<Error>,
    /// Where a replay has left its recording.
    pub divergence: Option<String>,
}

impl Notes {
    fn fits(&mut self, bytes: usize) -> bool {
        self.room = self.room.and_then(|room| room.checked_sub(bytes + OVERHEAD));
        self.room.is_some()
    }

    pub fn note_ending(&mut self, output: &Result<Vec<u8>, Fault>) {
        self.ending = match output {
            _ if self.room.is_none() => None,
            Ok(output) => Some(Ok(output.clone())),
            Err(Fault::Clean(error)) => Some(Err(error.clone())),
            Err(_) => None,
        };
    }

    pub fn write(&mut self, exchange: Exchange) {
        let size = match &exchange.reply {
            Reply::Head { headers, .. } => headers.iter().map(|(name, it)| name.len() + it.len()).sum(),
            _ => 0,
        };
        if self.fits(size + exchange.request.len()) {
            self.exchanges.push(exchange);
        }
    }

    /// Adds to the body of the request with this number.
    pub fn write_piece(&mut self, number: u64, piece: &Piece) {
        let (size, copy) = match piece {
            // A clone would keep it counted as unread.
            Piece::Data(bytes) => (bytes.len(), Piece::Data(bytes.to_vec().into())),
            other => (0, other.clone()),
        };
        if self.fits(size)
            && let Some(exchange) = self.exchanges.iter_mut().rfind(|exchange| exchange.number == number)
        {
            exchange.pieces.push(copy);
        }
    }

    /// Whether a request that would wait today was refused when it was recorded.
    pub fn was_refused(&self, number: u64) -> bool {
        self.has_whole_responses && self.exchanges.iter().all(|exchange| exchange.number != number)
    }

    /// `None` if the recorded call ended before the answer came.
    pub fn read(&mut self, number: u64, digest: u64, request: &str) -> Option<Exchange> {
        let exchange =
            self.exchanges.swap_remove(self.exchanges.iter().position(|exchange| exchange.number == number)?);
        if exchange.digest != digest {
            let recorded =
                if exchange.request == request { "it with other headers or another body" } else { &exchange.request };
            let divergence = format!(
                "at HTTP request {}, it sends {request:.300}, and the recording has {recorded:.300}",
                number + 1
            );
            self.divergence.get_or_insert(divergence);
        }
        Some(exchange)
    }
}

pub(crate) struct Tape {
    pub notes: Arc<Mutex<Notes>>,
    /// How often the call has asked whether it may write to a stream.
    pub write_checks: u64,
    /// How often it has read one without waiting.
    pub reads: u64,
    call: Take,
    direction: Direction,
}

enum Direction {
    Writing { cap: usize, earlier: Result<Takes, String> },
    Reading { position: usize },
}

impl Tape {
    fn new(call: Take, notes: Notes, direction: Direction) -> Box<Self> {
        Box::new(Self { notes: Arc::new(Mutex::new(notes)), write_checks: 0, reads: 0, call, direction })
    }

    pub fn blank(cap: usize) -> Box<Self> {
        let notes = Notes { room: Some(cap), ..Notes::default() };
        Self::new(Take::default(), notes, Direction::Writing { cap, earlier: Ok(Arc::default()) })
    }

    /// Whether it has used half of its room, or has been given up.
    pub fn is_half_full(&self) -> bool {
        match &self.direction {
            Direction::Writing { cap, earlier: Ok(_) } => self.notes.lock().room.is_none_or(|room| room < cap / 2),
            _ => true,
        }
    }

    pub fn playing(mut call: Take) -> Box<Self> {
        let refusal = call.code().zip(call.error.clone()).filter(|_| call.was_refused);
        let notes = Notes {
            is_replay: true,
            has_whole_responses: call.has_whole_responses,
            exchanges: mem::take(&mut call.exchanges),
            handles: mem::take(&mut call.handles),
            refusal: refusal.map(|(code, (_, message))| Error::new(code, message)),
            ..Notes::default()
        };
        Self::new(call, notes, Direction::Reading { position: 0 })
    }

    pub fn is_replay(&self) -> bool {
        matches!(self.direction, Direction::Reading { .. })
    }

    pub fn begin(&mut self, operation: &Operation, limits: &Limits) {
        (self.write_checks, self.reads) = (0, 0);
        self.call = Take {
            operation: operation.name().into(),
            reserved: operation.is_reserved,
            fuel_limit: limits.fuel,
            timeout_ms: limits.timeout.as_millis().try_into().unwrap_or(u64::MAX),
            memory_limit: limits.memory,
            ..Take::default()
        };
    }

    /// Nothing later on this instance can be replayed either, so what was written is let go.
    fn give_up(&mut self, why: &str) {
        if let Direction::Writing { earlier: earlier @ Ok(_), .. } = &mut self.direction {
            *earlier = Err(why.into());
            self.notes.lock().room = None;
        }
    }

    pub fn write(&mut self, Question { function, digest, arguments }: Question, result: &impl Serialize, fuel: u64) {
        let mut bytes = Vec::new();
        if ciborium::into_writer(result, &mut bytes).is_err() {
            self.give_up(&format!("the result of {function} cannot be serialized"));
        }
        if self.notes.lock().fits(arguments.len() + bytes.len()) {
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
        Error::new(ErrorCode::Cancelled, self.notes.lock().divergence.get_or_insert(divergence).clone())
    }

    /// Ends the call, and returns its recording unless it is a replay.
    pub fn end(
        &mut self,
        component: Option<&Arc<[u8]>>,
        stack: usize,
        error: Option<&Error>,
        fuel: u64,
    ) -> Option<Recording> {
        let Direction::Writing { cap, .. } = self.direction else {
            if self.next().is_some() {
                self.diverge(&error.map_or("returns".into(), |error| format!("fails with {error}")));
            }
            return None;
        };
        let (mut call, mut notes) = (mem::take(&mut self.call), self.notes.lock());
        let (input, ending) = (notes.input.take(), notes.ending.take());
        (call.exchanges, call.handles) = (mem::take(&mut notes.exchanges), mem::take(&mut notes.handles));
        call.was_refused = notes.refusal.take().is_some();
        match error.cloned().map(Err).or(ending) {
            Some(Ok(output)) => call.output = output.into(),
            Some(Err(error)) => {
                call.output = err_value(&error).to_vec().into();
                call.error = Some((error.code().as_str().into(), error.message().into()));
            }
            None => {}
        }
        let fits = notes.fits(input.as_ref().map_or(0, |(_, input)| input.len()) + call.output.len());
        drop(notes);
        match input {
            Some((format, input)) => (call.is_cbor, call.input) = (format == Format::Cbor, input.into()),
            None => self.give_up("a typed call on its instance failed before its input could be read"),
        }
        if !fits {
            self.give_up(&format!("its instance's calls and their answers have passed {cap} bytes"));
        }
        let Direction::Writing { earlier, .. } = &self.direction else { return None };
        let calls = earlier.clone().map(|calls| {
            calls.lock().push(Take { fuel, ..call });
            let count = calls.lock().len();
            (calls, count)
        });
        Some(Recording { component: component.cloned().unwrap_or_default(), stack, calls })
    }
}
