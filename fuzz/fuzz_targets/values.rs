//! Inputs in JSON and CBOR, and results that a guest has forged.
#![no_main]

use witcell::ErrorCode::{Crashed, InputInvalid, PayloadTooLarge};
use witcell_fuzz::RIG;

libfuzzer_sys::fuzz_target!(|data: &[u8]| RIG.runtime.block_on(async {
    let session = RIG.plugin.connect();
    for is_cbor in [false, true] {
        let call = async |operation, input: &[u8]| {
            let call = session.call(operation);
            if is_cbor { call.cbor(input).await.result } else { call.json(input).await.result }
        };
        let named =
            |value: &[u8]| if is_cbor { [b"\xa1\x61v", value].concat() } else { [br#"{"v":"#, value, b"}"].concat() };
        let bytes = match is_cbor {
            true => [&[0x5a][..], &(data.len() as u32).to_be_bytes(), data].concat(),
            false => serde_json::to_vec(data).unwrap(),
        };
        // A success between keeps the worker from backing off.
        call("echo", &named(if is_cbor { b"\x80" } else { b"[]" })).await.unwrap();
        match call("echo", &named(data)).await {
            Ok(output) => assert_eq!(call("echo", &named(&output)).await.unwrap(), output),
            Err(error) => assert!(matches!(error.code(), InputInvalid | PayloadTooLarge), "{error}"),
        }
        if let Err(error) = call("forge", &named(&bytes)).await {
            assert!(matches!(error.code(), Crashed | PayloadTooLarge) && error.message().len() < 2000, "{error}");
        }
    }
}));
