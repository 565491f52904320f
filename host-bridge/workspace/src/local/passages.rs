//! From a document to passages, and from text to the terms that it is found by.

use std::collections::{HashMap, HashSet};

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;

const MAX_QUERY_TERMS: usize = 256;
/// More repeats of a term hardly raise a score, and make it slow to work out.
const MAX_REPEATS: usize = 8;
/// In a small knowledge base these would be rare enough to outrank a question's subject.
const FILLERS: &str = "a about an and any are as at be by can could did do does for from get has have how i if in is it me my of \
                       on or our should that the there this to was we what when where which who why will with would you your";

/// Where each section begins, with its heading and those above it. A heading without text of its own
/// stays with the section below it.
fn sections(markdown: &str) -> Vec<(usize, String)> {
    let mut sections = vec![(0, String::new())];
    let mut above = Vec::<(HeadingLevel, String)>::new();
    let (mut in_heading, mut bare_since) = (false, None);
    for (event, range) in Parser::new_ext(markdown, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter() {
        match (event, above.last_mut()) {
            (Event::Start(Tag::Heading { level, .. }), parent) => {
                let is_below = parent.is_some_and(|(parent, _)| *parent < level);
                if !is_below || bare_since.is_some_and(|end| !markdown[end..range.start].trim().is_empty()) {
                    sections.push((range.start, String::new()));
                }
                above.retain(|(other, _)| *other < level);
                above.push((level, String::new()));
                in_heading = true;
            }
            (Event::End(TagEnd::Heading(_)), _) => {
                (in_heading, bare_since) = (false, Some(range.end));
                let titles = above.iter().map(|(_, title)| format!("{title:.100}\n"));
                sections.last_mut().expect("it is never empty").1 = titles.collect();
            }
            (Event::Text(words) | Event::Code(words), Some((_, title))) if in_heading => *title += &words,
            _ => {}
        }
    }
    sections
}

/// Cuts `text` at its headings, and between paragraphs to at most `size` characters. Each passage comes
/// with its terms, among which are those of its headings.
pub(super) fn split(text: &str, is_markdown: bool, size: usize) -> Vec<(String, String)> {
    let sections = sections(if is_markdown { text } else { "" });
    let ends = sections.iter().skip(1).map(|(start, _)| *start).chain([text.len()]);
    let mut passages = Vec::new();
    for ((start, titles), end) in sections.iter().zip(ends) {
        let mut rest = text[*start..end].trim();
        while !rest.is_empty() {
            let (passage, later) = rest.split_at(cut(rest, size));
            let (mut terms, mut counts) = (terms(&format!("{titles}{passage}"), true), HashMap::new());
            terms
                .retain(|term| *counts.entry(term.clone()).and_modify(|count| *count += 1).or_insert(1) <= MAX_REPEATS);
            passages.push((passage.trim_end().to_owned(), terms.join(" ")));
            rest = later.trim_start();
        }
    }
    passages
}

/// The first different terms of a query, without fillers unless it has nothing else.
pub(super) fn query_terms(query: &str) -> Vec<String> {
    let (mut terms, mut seen) =
        (terms(&query[..query.floor_char_boundary(64 * MAX_QUERY_TERMS)], false), HashSet::new());
    terms.retain(|term| seen.insert(term.clone()));
    terms.truncate(MAX_QUERY_TERMS);
    let is_filler = |term: &String| FILLERS.split(' ').any(|filler| filler == term);
    if !terms.iter().all(is_filler) {
        terms.retain(|term| !is_filler(term));
    }
    terms
}

/// Where the first passage ends: at the best break in the second half of its room.
fn cut(text: &str, size: usize) -> usize {
    let Some((most, _)) = text.char_indices().nth(size) else { return text.len() };
    let least = text.floor_char_boundary(most / 2);
    let after = |mark: &&str| text[least..most].rfind(*mark).map(|at| least + at + mark.len());
    ["\n\n", "。", ". ", "！", "？", "\n", "；", "，", " "].iter().find_map(after).unwrap_or(most)
}

/// Scripts without spaces between words, and Korean, whose words carry their particles.
fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0x0e00..=0x0eff | 0x1780..=0x17ff | 0x3040..=0x30ff | 0x3400..=0x9fff | 0xac00..=0xd7af | 0x20000..=0x323af)
}

/// Words, and for unspaced scripts every two characters in a row, which needs no dictionary. The index
/// also gets their single characters, for a query that has only one.
fn terms(text: &str, for_index: bool) -> Vec<String> {
    let unaccented = text.nfkd().flat_map(char::to_lowercase).filter(|c| !('\u{300}'..='\u{36f}').contains(c));
    let characters: Vec<_> = unaccented.nfc().collect();
    let class = |c: &char| c.is_alphanumeric().then(|| is_unspaced(*c));
    let mut terms = Vec::new();
    for run in characters.chunk_by(|a, b| class(a) == class(b)) {
        match class(&run[0]) {
            Some(true) if run.len() > 1 => {
                terms.extend(run.windows(2).chain(run.chunks(1).filter(|_| for_index)).map(String::from_iter));
            }
            Some(_) => terms.push(String::from_iter(run)),
            None => {}
        }
    }
    terms
}
