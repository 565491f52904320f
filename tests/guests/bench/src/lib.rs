//! The work that the benchmarks time.

mod work;

use witcell_guest::{blobs, net, storage};

witcell_guest::worker!(Bench);

struct Bench;

impl Guest for Bench {
    fn empty() {}

    fn echo(data: Vec<u8>) -> Vec<u8> {
        data
    }

    fn forward(parcel: Parcel) -> Parcel {
        parcel
    }

    fn points(points: Vec<Point>) -> Vec<Point> {
        points
    }

    fn call_host(times: u32) -> u32 {
        (0..times).map(|_| test::bench::badges::badge().len() as u32).sum()
    }

    fn sieve(limit: u32) -> u32 {
        work::sieve(limit)
    }

    fn reprint_json(text: String) -> String {
        work::reprint_json(&text)
    }

    fn count_vowels(text: String) -> u32 {
        work::count_vowels(&text)
    }

    fn store(key: String, value: String) {
        storage::set(&key, &value).unwrap();
    }

    fn load(key: String) -> u32 {
        storage::get::<String>(&key).unwrap().map_or(0, |value| value.len() as u32)
    }

    fn fetch(url: String, times: u32) -> u32 {
        (0..times).map(|_| net::Request::get(&url).send().unwrap().body.len() as u32).sum()
    }

    fn put_blob(size: u32) -> String {
        blobs::put(&vec![7; size as usize], None, None).unwrap().blob_id
    }

    fn read_blob(blob: String, chunk: u32) -> u64 {
        let mut offset = 0;
        while let read @ 1.. = blobs::read(&blob, offset, chunk).unwrap().len() {
            offset += read as u64;
        }
        offset
    }
}
