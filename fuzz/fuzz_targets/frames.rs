//! A client's frame, in JSON and in CBOR. Each gets exactly one answer.
#![no_main]

use witcell::Format;
use witcell_fuzz::RIG;

libfuzzer_sys::fuzz_target!(|data: &[u8]| RIG.runtime.block_on(async {
    for (format, ready, event) in [
        (Format::Json, &br#"{"id":0,"method":"bridge.ready"}"#[..], &br#"{"event""#[..]),
        (Format::Cbor, b"\xa2\x62id\x00\x66method\x6cbridge.ready", b"\xa2\x65event"),
    ] {
        let (bridge, mut outgoing) = RIG.plugin.session().workspace("w").bridge(format).unwrap();
        bridge.receive(ready);
        bridge.receive(data);
        drop(bridge);
        let mut answers = 0;
        while let Some(frame) = outgoing.next().await {
            answers += usize::from(!frame.starts_with(event));
        }
        assert_eq!(answers, 2);
    }
}));
