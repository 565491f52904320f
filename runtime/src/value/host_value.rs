//! A value that the host has made for a guest.

use std::convert::Infallible;
use std::sync::Arc;

use serde::Deserializer;

use super::decode::deserialize;
use super::{Destination, Encoding, Format, HandleType, Image, MAX_IMAGE, Memory, Type, UNCOUNTED, decode, encode};
use crate::Result;

/// An operation's input or a host function's result, checked against its WIT type and laid out as a guest has it.
#[derive(Default)]
pub struct HostValue {
    /// `None` for the result of a function that has none.
    pub(crate) ty: Option<Arc<Type>>,
    pub(crate) image: Image<'static>,
}

impl HostValue {
    pub(crate) fn deserialize<'de>(ty: &Arc<Type>, source: impl Deserializer<'de>) -> Result<Self> {
        Ok(Self { image: deserialize(ty, source)?.into_owned(), ty: Some(ty.clone()) })
    }

    pub(crate) fn decode(ty: &Arc<Type>, format: Format, bytes: &[u8]) -> Result<Self> {
        Ok(Self { image: decode(ty, format, bytes, MAX_IMAGE, UNCOUNTED)?.into_owned(), ty: Some(ty.clone()) })
    }

    /// For a recording. JSON gives free-form values back with the same spelling, which CBOR does not.
    pub(crate) fn to_json(&self) -> Vec<u8> {
        let mut memory = vec![0; self.image.root.len()];
        if let Some(ty) = &self.ty {
            let Ok(()) = self.image.place_at((ty, &self.image.root), 0, &mut memory);
        }
        let value = self.ty.as_deref().map(|ty| (ty, &memory[..self.image.root.len()]));
        let handles = Arc::new((0..).zip(self.image.handles.iter().map(|(_, text)| text.clone())).collect());
        let memory = Memory { handles: Some(&handles), ..Memory::new(&memory, Encoding::Utf8) };
        let json = encode(value, memory, Format::Json, usize::MAX, UNCOUNTED);
        json.ok().expect("the decoder has checked it")
    }
}

/// A memory that no guest has.
impl Destination for Vec<u8> {
    type Error = Infallible;

    fn allocate(&mut self, align: usize, size: usize) -> Result<usize, Infallible> {
        let address = self.len().next_multiple_of(align);
        self.resize(address + size, 0);
        Ok(address)
    }

    fn write(&mut self, address: usize, bytes: &[u8]) {
        self[address..][..bytes.len()].copy_from_slice(bytes);
    }

    fn handle(&mut self, position: usize, _: &HandleType) -> Result<u32, Infallible> {
        Ok(position as u32)
    }

    fn text(&mut self, text: &str) -> Result<u64, Infallible> {
        self.extend_from_slice(text.as_bytes());
        Ok((self.len() - text.len()) as u64 | (text.len() as u64) << 32)
    }
}
