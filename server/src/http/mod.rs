//! The door for HTTP and WebSocket clients.

mod admission;
mod authentication;
mod calls;
mod connections;
mod frames;
mod guard;
mod handlers;
mod installations;
mod mcp;
mod member;
mod metrics;
mod operator;
mod origins;
mod reply;
mod reports;
mod routes;
mod server;
mod sessions;
mod state;
mod stored_tokens;
mod streaming;
mod tls;
mod websocket;

pub use admission::{ConnectionHold, ConnectionLimits};
pub use authentication::{Authenticate, Identity, Tokens, bearer_token};
pub use member::Member;
pub use origins::{BaseUrl, Origin};
pub use server::{Server, ServerBuilder};
use state::{ServerState, Shared};
pub use tls::Tls;

/// An id that cannot be guessed.
fn random() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a random source");
    format!("{:032x}", u128::from_le_bytes(bytes))
}
