//! Stems for knowledge search. They are made here and not by a database, so that both stores find the same passages.
//! They are stored too, so a change here needs a migration in each.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};

/// An index entry of PostgreSQL's has a limit.
const MAX_STEM: usize = 200;

fn stem(term: &str) -> String {
    format!("{:.MAX_STEM$}", Stemmer::create(Algorithm::English).stem(term))
}

/// A passage's terms and its stems both have spaces between.
pub(super) fn of_passage(terms: &str) -> String {
    Vec::from_iter(terms.split_whitespace().map(stem)).join(" ")
}

pub(super) fn of_query(terms: &[String]) -> Vec<String> {
    BTreeSet::from_iter(terms.iter().map(|term| stem(term))).into_iter().collect()
}
