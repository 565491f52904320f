//! From a document to passages, and from text to the terms that it is found by.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;

/// Cuts `text` at its headings, and between paragraphs to at most `size` characters. Each passage comes
/// with its terms, among which are those of its heading.
pub(super) fn split(text: &str, is_markdown: bool, size: usize) -> Vec<(String, String)> {
    let mut headings = Vec::<(usize, String)>::from([(0, String::new())]);
    let mut in_heading = false;
    let events =
        is_markdown.then(|| Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter());
    for (event, range) in events.into_iter().flatten() {
        match (event, headings.last_mut()) {
            (Event::Start(Tag::Heading { .. }), _) => {
                headings.push((range.start, String::new()));
                in_heading = true;
            }
            (Event::End(TagEnd::Heading(_)), _) => in_heading = false,
            (Event::Text(words) | Event::Code(words), Some((_, title))) if in_heading => *title += &words,
            _ => {}
        }
    }
    let ends = headings.iter().skip(1).map(|(start, _)| *start).chain([text.len()]);
    let mut passages = Vec::new();
    for ((start, title), end) in headings.iter().zip(ends) {
        let (mut rest, title) = (text[*start..end].trim(), format!("{title:.100}"));
        while !rest.is_empty() {
            let (passage, later) = rest.split_at(cut(rest, size));
            passages.push((passage.trim_end().to_owned(), terms(&format!("{title}\n{passage}"), true).join(" ")));
            rest = later.trim_start();
        }
    }
    passages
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
pub(super) fn terms(text: &str, for_index: bool) -> Vec<String> {
    let characters: Vec<_> = text.nfkc().flat_map(char::to_lowercase).collect();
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
