//! Generates the types and signatures of the WIT interfaces that this crate serves.

fn main() {
    witcell_bindgen::write(&[
        "types",
        "clock",
        "clock-async",
        "context",
        "i18n",
        "log",
        "mounts",
        "progress",
        "services",
        "workers",
        "workers-async",
    ]);
}
