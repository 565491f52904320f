//! A `wasm32-wasip2` guest that uses the standard library and no Witcell SDK.

use std::time::{Duration, Instant};

wit_bindgen::generate!();
export!(StdOnly);

struct StdOnly;

impl Guest for StdOnly {
    fn print(text: String) {
        println!("{text}");
    }

    fn nap(milliseconds: u32) -> u32 {
        let before = Instant::now();
        std::thread::sleep(Duration::from_millis(milliseconds.into()));
        before.elapsed().as_millis() as u32
    }

    fn panic(message: String) {
        eprintln!("a private remark");
        panic!("{message}");
    }

    fn allocate(bytes: u32) -> u32 {
        std::hint::black_box(Vec::<u8>::with_capacity(bytes as usize)).capacity() as u32
    }

    fn can_read(path: String) -> bool {
        std::fs::read(path).is_ok()
    }
}
