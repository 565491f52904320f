//! An input as a guest will have it, but for its addresses.

use std::borrow::Cow;

use super::layout::number;
use super::{HandleType, Type};

/// Values in the canonical layout. Where a guest has the address and the length of a string or a list,
/// or a handle, these have its position in one of the tables. What can be is borrowed from the encoded input.
#[derive(Clone, Default)]
pub(crate) struct Image<'a> {
    /// The record of the parameters.
    pub root: Vec<u8>,
    pub texts: Vec<Cow<'a, str>>,
    pub lists: Vec<Cow<'a, [u8]>>,
    pub handles: Vec<(HandleType, Box<str>)>,
    /// About how much memory it holds, with the input.
    pub size: usize,
}

/// The guest's side of copying an image.
pub(crate) trait Destination {
    type Error;

    fn allocate(&mut self, align: usize, size: usize) -> Result<usize, Self::Error>;
    /// Only within what was allocated.
    fn write(&mut self, address: usize, bytes: &[u8]);
    /// Gives the guest the handle at this position in the image, and returns the guest's index for it.
    fn handle(&mut self, position: usize, ty: &HandleType) -> Result<u32, Self::Error>;
    /// Returns the address in the lower half, and the length in the upper.
    fn text(&mut self, text: &str) -> Result<u64, Self::Error>;
}

impl Image<'_> {
    pub fn into_owned(self) -> Image<'static> {
        Image {
            root: self.root,
            texts: self.texts.into_iter().map(|text| text.into_owned().into()).collect(),
            lists: self.lists.into_iter().map(|list| list.into_owned().into()).collect(),
            handles: self.handles,
            size: self.size,
        }
    }

    /// The memory that it holds if it borrows nothing.
    pub fn own_size(&self) -> usize {
        self.guest_size() + size_of_val(&*self.texts) + size_of_val(&*self.lists) + 2 * size_of_val(&*self.handles)
    }

    /// The bytes that it takes in a guest.
    pub fn guest_size(&self) -> usize {
        let contents = self.texts.iter().map(|text| text.len()).chain(self.lists.iter().map(|list| list.len()));
        self.root.len() + contents.sum::<usize>()
    }

    /// Copies a value, such as the root, to room that the guest has for it.
    pub fn place_at<D: Destination>(
        &self,
        (ty, own): (&Type, &[u8]),
        address: usize,
        to: &mut D,
    ) -> Result<(), D::Error> {
        to.write(address, own);
        self.link(ty, own, address, to)
    }

    /// Copies the string, the list or the handle that `pointer` stands for. Returns it like [`Destination::text`].
    pub fn place<D: Destination>(&self, ty: &Type, pointer: &[u8], to: &mut D) -> Result<u64, D::Error> {
        let position = number(pointer) as usize;
        let (address, count) = match ty {
            Type::List(item) | Type::Map(item) => self.place_all(item, &self.lists[position], to)?,
            Type::Bytes => self.place_all(&Type::Bool, &self.lists[position], to)?,
            Type::Handle(ty) => return to.handle(position, ty).map(u64::from),
            _ => return to.text(&self.texts[position]),
        };
        Ok(address as u64 | (count as u64) << 32)
    }

    /// Copies values that follow each other. Returns their address and their number.
    pub fn place_all<D: Destination>(&self, ty: &Type, values: &[u8], to: &mut D) -> Result<(usize, usize), D::Error> {
        let layout = ty.layout();
        let address = to.allocate(layout.align, values.len())?;
        to.write(address, values);
        if layout.has_pointers {
            for (position, value) in values.chunks_exact(layout.size).enumerate() {
                self.link(ty, value, address + position * layout.size, to)?;
            }
        }
        Ok((address, values.len() / layout.size))
    }

    /// Copies what a value points to, and corrects its copy at `address`.
    fn link<D: Destination>(&self, ty: &Type, value: &[u8], address: usize, to: &mut D) -> Result<(), D::Error> {
        match ty {
            Type::String | Type::Bytes | Type::Json | Type::List(_) | Type::Map(_) | Type::Handle(_) => {
                let pointer = self.place(ty, value, to)?;
                to.write(address, &pointer.to_le_bytes()[..value.len()]);
            }
            Type::Array(item, _, layout) if layout.has_pointers => {
                let size = item.layout().size;
                for (position, value) in value.chunks_exact(size).enumerate() {
                    self.link(item, value, address + position * size, to)?;
                }
            }
            Type::Tuple(fields) | Type::Record(fields) => {
                for field in fields.iter().filter(|field| field.ty.layout().has_pointers) {
                    self.link(&field.ty, field.within(value), address + field.offset, to)?;
                }
            }
            _ => {
                if let Some(tagged) = ty.tagged()
                    && let Some((_, Some((ty, payload)))) = tagged.read(value)
                {
                    self.link(ty, payload, address + tagged.payload_at, to)?;
                }
            }
        }
        Ok(())
    }
}
