//! The capability for files that the user opens, saves or drops. It needs `witcell-storage` and `witcell-ui`.

#![warn(missing_docs)]

mod bindings;
mod capability;
mod files;

pub use capability::FileDialogs;
pub use files::drop_files;
