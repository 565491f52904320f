//! Witcell's HTTP, WebSocket, frame and MCP routes. `witcell serve` is one user of them, and `docs/serve.md` lists them.
//!
//! An axum application mounts them under any fixed path, and says who each request is from. The checks of `Host` and
//! `Origin` and the content security policies come with them.
//!
//! ```
//! use axum::http::request::Parts;
//! use witcell::Role;
//! use witcell_server::{Authenticate, Identity, Server};
//!
//! /// What the application's own middleware has put on the request.
//! #[derive(Clone)]
//! struct Customer(String);
//!
//! struct Customers;
//!
//! #[witcell::async_trait]
//! impl Authenticate for Customers {
//!     async fn identify(&self, request: &Parts) -> Option<Identity> {
//!         let Customer(id) = request.extensions.get()?;
//!         Some(Identity::new(id, Role::Developer))
//!     }
//! }
//!
//! # #[tokio::main]
//! # async fn main() -> witcell::Result<()> {
//! # let home = tempfile::tempdir().unwrap();
//! let host = witcell::Host::open(home.path()).await?;
//! let server = Server::builder().public_url("https://shop.example".parse()?).build(host, Customers);
//! let app = axum::Router::new().nest("/plugins", server.router());
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod http;
mod mcp;

pub use self::http::{
    Authenticate, BaseUrl, ConnectionHold, ConnectionLimits, Identity, Member, Origin, Server, ServerBuilder, Tls,
    Tokens, bearer_token,
};
pub use self::mcp::{Frontend, StdioServer};
