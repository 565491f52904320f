//! A recording, and its file. `docs/replay.md` states the format.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{ENGINE, Error, ErrorCode, Result};

const FORMAT: u32 = 2;

pub(super) type Takes = Arc<Mutex<Vec<Take>>>;

/// A call with all that its instance has been given since it started. Clones share it.
#[derive(Clone)]
pub struct Recording {
    pub(super) component: Arc<[u8]>,
    pub(super) stack: usize,
    /// The instance may add later calls. An error says why the recording was given up.
    pub(super) calls: Result<(Takes, usize), String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct File<'a> {
    format: u32,
    pub engine: Cow<'a, str>,
    /// False in a recording from a release that charged more for a call between two components of one guest.
    #[serde(default)]
    pub has_cheap_adapters: bool,
    /// Bytes of the instance's stack.
    #[serde(default)]
    pub stack: Option<usize>,
    #[serde(with = "serde_bytes")]
    pub component: Vec<u8>,
    pub calls: Cow<'a, [Take]>,
}

/// One call.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Take {
    pub operation: String,
    /// Whether it is an export that only the host calls.
    pub reserved: bool,
    pub is_cbor: bool,
    pub input: ByteBuf,
    pub fuel_limit: u64,
    pub timeout_ms: u64,
    pub memory_limit: u64,
    pub answers: Vec<Answer>,
    pub exchanges: Vec<Exchange>,
    /// Those that it has returned, in their order.
    #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
    pub handles: VecDeque<Box<str>>,
    /// Whether the handles in its input, or the number that its caller held, kept it from running.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_refused: bool,
    pub output: ByteBuf,
    /// Its code and its message.
    pub error: Option<(String, String)>,
    pub fuel: u64,
    /// Whether it is from a recording in format 1. A response then came whole and was charged for at once, and a
    /// request past those in flight was refused without an entry.
    #[serde(skip)]
    pub has_whole_responses: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub function: String,
    /// Of the arguments.
    pub digest: u64,
    /// Their beginning, for people.
    pub arguments: String,
    pub result: ByteBuf,
    /// What the calls that it made have spent.
    pub fuel: u64,
}

/// A request of `wasi:http`. Its answer comes at any time, so it stands beside the others.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Exchange {
    /// Its position among the call's requests.
    pub number: u64,
    /// Of the whole request.
    pub digest: u64,
    /// Its method and URL, for people.
    pub request: String,
    pub reply: Reply,
    /// Of the body, as far as the guest has taken it.
    #[serde(default)]
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Piece {
    Data(Bytes),
    End,
    Failure(String),
    Timeout,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reply {
    Head {
        status: u16,
        headers: Vec<(String, ByteBuf)>,
    },
    /// Format 1 has whole responses.
    Response {
        status: u16,
        headers: Vec<(String, ByteBuf)>,
        body: ByteBuf,
    },
    Failure {
        is_denial: bool,
        message: String,
    },
    Timeout,
    ConnectTimeout,
}

impl Take {
    /// Whether something outside the guest has stopped it.
    pub fn was_interrupted(&self) -> bool {
        self.code().is_some_and(|code| matches!(code, ErrorCode::Timeout | ErrorCode::Cancelled))
    }

    pub fn code(&self) -> Option<ErrorCode> {
        ErrorCode::ALL.iter().copied().find(|code| self.error.as_ref().is_some_and(|(name, _)| name == code.as_str()))
    }
}

impl Recording {
    pub(crate) fn of_concurrent(component: Arc<[u8]>) -> Self {
        let why = "its component is async, and a recording cannot hold the order in which tasks have run";
        Self { component, stack: 0, calls: Err(why.into()) }
    }

    /// The file that `witcell replay` reads. It holds the component, and whatever the plugin has read.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let unrecorded = |why| Error::new(ErrorCode::RequestFailed, format!("the call was not recorded: {why}"));
        let (calls, count) = self.calls.as_ref().map_err(unrecorded)?;
        let (calls, mut bytes) = (calls.lock()[..*count].to_vec(), Vec::new());
        let (engine, component) = (ENGINE.into(), self.component.to_vec());
        let (stack, calls) = (Some(self.stack), calls.into());
        let file = File { format: FORMAT, engine, has_cheap_adapters: true, stack, component, calls };
        ciborium::into_writer(&file, &mut bytes).expect("it is plain data");
        Ok(bytes)
    }

    /// Puts a component into the file of a [tenant's recording](crate::Tenancy::set_recording), which has none.
    pub fn complete(file: &[u8], component: Vec<u8>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        ciborium::into_writer(&File { component, ..File::parse(file)? }, &mut bytes).expect("it is plain data");
        Ok(bytes)
    }
}

impl std::fmt::Debug for Recording {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recording").finish_non_exhaustive()
    }
}

impl File<'_> {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let invalid = |problem: String| Error::new(ErrorCode::InvalidRequest, problem);
        let head =
            ciborium::from_reader(bytes).map_err(|_| invalid("this is no recording, or only a part of one".into()));
        let Head { format } = head?;
        if !(1..=FORMAT).contains(&format) {
            return Err(invalid(format!(
                "the recording has format {format}, and this Witcell reads 1 to {FORMAT}; use a newer one"
            )));
        }
        let file = ciborium::from_reader::<Self, _>(bytes).ok().filter(|file| !file.calls.is_empty());
        let mut file = file.ok_or_else(|| invalid("the recording is damaged".into()))?;
        file.calls.to_mut().iter_mut().for_each(|call| call.has_whole_responses = format == 1);
        Ok(file)
    }
}

/// What stands as the output of a call that has returned its `err` case.
pub(crate) fn err_value(error: &Error) -> &[u8] {
    error.details().filter(|_| error.code() == ErrorCode::WorkerRequestFailed).map_or(&[], |it| it.as_str().as_bytes())
}
