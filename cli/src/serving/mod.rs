//! What `witcell serve` does besides its routes.

pub mod failures;
pub mod page;
pub mod reload;
