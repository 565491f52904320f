//! The workloads as a Witcell worker.

use std::sync::LazyLock;

witcell_guest::worker!(Worker);
witcell_guest::setup!(|| LazyLock::force(&PATTERNS));

static PATTERNS: LazyLock<[work::Regex; 3]> = LazyLock::new(work::patterns);

struct Worker;

impl Guest for Worker {
    fn markdown(input: Vec<u8>) -> Vec<u8> {
        work::markdown(&input)
    }

    fn search(input: Vec<u8>) -> Vec<u8> {
        work::search(&input)
    }

    fn compress(input: Vec<u8>) -> Vec<u8> {
        work::compress(&input)
    }

    fn hash(input: Vec<u8>) -> Vec<u8> {
        work::hash(&input)
    }

    fn resize(input: Vec<u8>) -> Vec<u8> {
        work::resize(&input)
    }

    fn render(input: Vec<u8>) -> Vec<u8> {
        work::render(&input)
    }

    fn search_prepared(input: Vec<u8>) -> Vec<u8> {
        work::matches(&*PATTERNS, &input)
    }
}
