//! One module for each command.

pub mod build;
pub mod call;
pub mod inspect;
pub mod new;
