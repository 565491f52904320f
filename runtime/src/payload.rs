//! The size of Rust values that cross the sandbox's edge.

use std::sync::Arc;

/// A value whose size counts against limits and fuel when it is passed to or
/// from a guest. A struct of your own adds up its fields.
pub trait Payload {
    /// About how many bytes the value takes in a guest's memory.
    fn size(&self) -> usize;

    #[doc(hidden)]
    fn size_of_all(items: &[Self]) -> usize
    where
        Self: Sized,
    {
        // Empty strings and lists are work to copy too.
        items.iter().map(|item| item.size().max(8)).sum()
    }
}

macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        impl Payload for $scalar {
            fn size(&self) -> usize {
                size_of::<Self>()
            }

            fn size_of_all(items: &[Self]) -> usize {
                size_of_val(items)
            }
        }
    )*};
}
scalars!((), bool, char, u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);

impl Payload for str {
    fn size(&self) -> usize {
        self.len()
    }
}

impl<T: Payload> Payload for [T] {
    fn size(&self) -> usize {
        T::size_of_all(self)
    }
}

macro_rules! pointers {
    ($([$($generics:tt)*] $pointer:ty;)*) => {$(
        impl<$($generics)*> Payload for $pointer {
            fn size(&self) -> usize {
                (**self).size()
            }
        }
    )*};
}
pointers! {
    [] String;
    [T: Payload] Vec<T>;
    [T: Payload + ?Sized] &T;
    [T: Payload + ?Sized] Box<T>;
    [T: Payload + ?Sized] Arc<T>;
}

impl<T: Payload> Payload for Option<T> {
    fn size(&self) -> usize {
        1 + self.as_ref().map_or(0, T::size)
    }
}

impl<T: Payload, E: Payload> Payload for Result<T, E> {
    fn size(&self) -> usize {
        1 + self.as_ref().map_or_else(E::size, T::size)
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Payload, $($rest: Payload),*> Payload for ($first, $($rest,)*) {
            #[expect(non_snake_case)]
            fn size(&self) -> usize {
                let ($first, $($rest,)*) = self;
                $first.size() $(+ $rest.size())*
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P);
