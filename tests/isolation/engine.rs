//! The engine's features are the same whatever else in a program switches on in wasmtime.
//! `.ci/newest-engine` runs this with all of wasmtime's default features.

use witcell::ErrorCode;

use crate::support::{Lab, assert_says, failed};

#[tokio::test]
async fn what_the_codec_does_not_expect_is_refused() {
    let lab = Lab::new();
    let host = lab.host().await;
    for (text, words) in [
        ("(core module (global externref (ref.null extern)))", "externref"),
        ("(core module (type (struct)))", "gc"),
        ("(core module (memory 1 1 shared))", "shared memory"),
        ("(type error-context)", "error-context"),
    ] {
        let loaded = host.load(lab.write("x.wat", format!("(component {text})"))).await;
        assert_says(&failed(loaded.map(drop), ErrorCode::PackageInvalid).message().to_lowercase(), words);
    }
}
