//! The memory that converting one value takes, asked for as it is needed.

use crate::Result;

/// Is asked before this many more bytes are allocated. An error stops the conversion.
pub(crate) type Allowance<'a> = &'a dyn Fn(usize) -> Result<()>;

/// A value up to this size is converted in about a millisecond, where its call runs. A larger one is converted on a
/// blocking thread, and asks its allowance for as much at a time.
pub(crate) const SMALL: usize = 256 << 10;

/// For a conversion that its own limit keeps small.
pub(crate) const UNCOUNTED: Allowance<'static> = &|_| Ok(());
