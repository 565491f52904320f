//! Counts the words of a blob while it streams past.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::BufRead;

use exports::example::extract::document::{Facts, Frequency, Guest};
use unicode_segmentation::UnicodeSegmentation;
use witcell_guest::blobs;

witcell_guest::worker!(Extractor);

struct Extractor;

impl Guest for Extractor {
    fn extract(blob_id: String) -> Result<Facts, String> {
        let (mut lines, mut counts) = (0, BTreeMap::<String, u32>::new());
        for line in blobs::open(&blob_id).lines() {
            lines += 1;
            for word in line.map_err(|cause| format!("line {lines}: {cause}"))?.unicode_words() {
                *counts.entry(word.to_lowercase()).or_default() += 1;
            }
        }
        let words = counts.values().sum();
        let mut common: Vec<_> = counts.into_iter().map(|(word, count)| Frequency { word, count }).collect();
        common.sort_by_key(|frequency| Reverse(frequency.count));
        common.truncate(10);
        Ok(Facts { lines, words, common })
    }
}
