//! A guest that imports only standard interfaces, and exports resources and an HTTP handler.

mod handler;
mod stores;
mod things;

wit_bindgen::generate!({ generate_all, with: { "wasi:io/streams@0.2.1": wasip2::io::streams } });
export!(Portable);
wasip2::http::proxy::export!(Portable);

struct Portable;
