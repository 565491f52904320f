//! Generates the types and signatures of the WIT interfaces that this crate serves.

fn main() {
    witcell_bindgen::write(&["storage", "storage-async", "blobs"]);
}
