//! The capability through which a plugin reaches the application around its session: its [`Shell`].

#![warn(missing_docs)]

mod bindings;
mod capability;
mod client;
mod session;
mod shell;
mod window;

pub use capability::Ui;
pub use client::GivenFile;
pub use session::{shell_of, with_shell};
pub use shell::{FileRequest, Notice, Shell};
pub use window::MAX_TITLE;
