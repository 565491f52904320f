//! Stems for knowledge search. They are made here and not by a database, so that all stores find the same passages.
//! They are stored too, so a change here needs a migration in each.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};

/// An index entry of PostgreSQL's has a limit.
const MAX_STEM: usize = 200;

fn stem(term: &str) -> String {
    format!("{:.MAX_STEM$}", Stemmer::create(Algorithm::English).stem(term))
}

/// The stems of a passage's terms. Both have spaces between.
pub fn of_passage(terms: &str) -> String {
    Vec::from_iter(terms.split_whitespace().map(stem)).join(" ")
}

/// The distinct stems of a query's terms.
pub fn of_query(terms: &[String]) -> Vec<String> {
    BTreeSet::from_iter(terms.iter().map(|term| stem(term))).into_iter().collect()
}
