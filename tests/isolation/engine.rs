//! The engine's features are the same whatever else in a program switches on in wasmtime.
//! `.ci/newest-engine` runs this with all of wasmtime's default features.

use witcell::ErrorCode;

use crate::support::{Lab, assert_says, failed};

#[tokio::test]
async fn what_the_codec_does_not_expect_is_refused() {
    let lab = Lab::new();
    let host = lab.host().await;
    let lifted = r#"(core module $m (func (export "f"))) (core instance $m (instantiate $m))"#;
    for (text, words) in [
        ("(core module (global externref (ref.null extern)))".into(), "externref"),
        ("(core module (type (struct)))".into(), "gc"),
        ("(core module (memory 1 1 shared))".into(), "shared memory"),
        ("(type (stream u8))".into(), "async"),
        ("(type (future u8))".into(), "async"),
        ("(core func (canon waitable-set.new))".into(), "async"),
        (format!(r#"{lifted} (func (export "f") async (canon lift (core func $m "f") async))"#), "async"),
    ] as [(String, &str); 7]
    {
        let loaded = host.load(lab.write("x.wat", format!("(component {text})"))).await;
        assert_says(&failed(loaded.map(drop), ErrorCode::PackageInvalid).message().to_lowercase(), words);
    }
}
