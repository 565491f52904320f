//! Calls with JSON or CBOR. A large input or output is converted on a blocking thread, at its tenant's expense.

use std::cell::RefCell;
use std::pin::pin;
use std::sync::Arc;

use super::abi::Found;
use super::answer::answer;
use super::reading::{call_and_read, check_wanted, is_too_large};
use crate::component::Linked;
use crate::fault::Fault;
use crate::instance::{Instance, Invoke};
use crate::sandbox::Sandbox;
use crate::tenancy::Account;
use crate::tenancy::Tenancy;
use crate::value::{Allowance, Image, MAX_IMAGE, Memory, SMALL, Type, UNCOUNTED, decode};
use crate::{ErrorCode, Format, Limits, Operation, Reservation, Result};

/// Input that is answered in its own format.
pub(crate) struct Encoded<'a> {
    pub format: Format,
    image: Image<'a>,
    /// A large input, until [`Invoke::prepare`] has made the image of it.
    undecoded: Option<&'a [u8]>,
    /// The input as it came, if calls are recorded.
    raw: Option<Vec<u8>>,
    image_memory: Option<Reservation>,
}

impl<'a> Encoded<'a> {
    /// Decodes the input now if that is quick.
    pub fn new(
        (component, tenancy): (&Linked, &Tenancy),
        operation: &Operation,
        format: Format,
        input: &'a [u8],
    ) -> Result<Self> {
        // CBOR's strings and bytes are only borrowed, unless they must be copied for another thread.
        let is_quick = input.len() <= SMALL
            || (format == Format::Cbor && component.runtime.scheduler.is_none() && !operation.params.has_json());
        let (image, undecoded) = match is_quick.then(|| decode(&operation.params, format, input, SMALL, UNCOUNTED)) {
            Some(Ok(image)) => (image, None),
            Some(Err(error)) if error.code() != ErrorCode::PayloadTooLarge => return Err(error),
            _ => (Image::default(), Some(input)),
        };
        let raw = (component.source.is_some() || tenancy.recording().is_some()).then(|| input.to_vec());
        Ok(Self { format, image, undecoded, raw, image_memory: None })
    }

    pub fn of_image(image: Image<'a>, format: Format) -> Self {
        Self { format, image, undecoded: None, raw: None, image_memory: None }
    }

    /// Returns the output in each of `formats`.
    #[inline(always)]
    pub fn call<const N: usize>(
        &self,
        instance: &mut Instance,
        operation: &Operation,
        formats: [Format; N],
    ) -> impl Future<Output = Result<[Result<Vec<u8>, Fault>; N], Fault>> {
        let read =
            move |result: Option<&Arc<Type>>, memory: Memory<'_>, found: Found<'_>, limit, allowance: Allowance<'_>| {
                formats.map(|format| answer(result.map(|ty| &**ty), memory, found, format, limit, allowance))
            };
        call_and_read(instance, operation, &self.image, read, |outputs| outputs.iter().any(is_too_large))
    }
}

/// Is freed on a blocking thread if its call is cancelled, since that takes milliseconds.
struct LargeBuffer(Vec<u8>);

impl LargeBuffer {
    fn into_inner(mut self) -> Vec<u8> {
        std::mem::take(&mut self.0)
    }
}

impl Drop for LargeBuffer {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (self.0.is_empty(), tokio::runtime::Handle::try_current()) {
            let bytes = std::mem::take(&mut self.0);
            runtime.spawn_blocking(move || drop(bytes));
        }
    }
}

impl Invoke for Encoded<'_> {
    type Output = Vec<u8>;
    type Owned = Encoded<'static>;

    fn into_owned(self) -> Self::Owned {
        let Self { format, image, raw, image_memory, .. } = self;
        Encoded { format, image: image.into_owned(), undecoded: None, raw, image_memory }
    }

    fn size(&self) -> usize {
        self.undecoded.map_or(self.image.size, <[u8]>::len)
    }

    fn is_prepared(&self) -> bool {
        self.undecoded.is_none()
    }

    async fn prepare(&mut self, operation: &Operation, account: Account) -> Result<()> {
        let Some(input) = self.undecoded.take() else { return Ok(()) };
        // For a copy that the thread can own, and for the strings and bytes that are taken from it.
        let reservation = RefCell::new(account.reserve(2 * input.len())?);
        let mut copy = LargeBuffer(Vec::with_capacity(input.len()));
        for piece in input.chunks(SMALL) {
            copy.0.extend_from_slice(piece);
            tokio::task::yield_now().await;
        }
        let (params, format, this_future) = (operation.params.clone(), self.format, Arc::new(()));
        let caller = Arc::downgrade(&this_future);
        let work = move || -> Result<_> {
            let copy = copy.into_inner();
            let allowance = |more| check_wanted(&caller).and_then(|()| reservation.borrow_mut().grow(more));
            let image = decode(&params, format, &copy, MAX_IMAGE, &allowance)?.into_owned();
            drop(copy);
            let mut reservation = reservation.into_inner();
            reservation.resize(image.own_size())?;
            Ok((image, Some(reservation)))
        };
        (self.image, self.image_memory) = account.tenancy.offload(work).await?;
        Ok(())
    }

    fn cue(&mut self, sandbox: &mut Sandbox, operation: &Operation, limits: &Limits) {
        if let Some(tape) = &mut sandbox.tape {
            tape.begin(operation, limits);
            tape.notes.lock().input = self.raw.take().map(|raw| (self.format, raw));
        }
    }

    async fn run(&mut self, instance: &mut Instance, operation: &Operation) -> Result<Vec<u8>, Fault> {
        let [output] = pin!(self.call(instance, operation, [self.format])).await?;
        if let Some(tape) = &instance.store.data().tape {
            tape.notes.lock().note_ending(&output);
        }
        output
    }
}
