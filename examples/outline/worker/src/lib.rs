//! Turns Markdown into an outline with word counts, and remembers it.

use exports::example::outline::document::{Guest, Section, Summary};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_segmentation::UnicodeSegmentation;
use witcell_guest::storage;

witcell_guest::worker!(Outliner, additional_derives: [serde::Serialize, serde::Deserialize]);

struct Outliner;

impl Guest for Outliner {
    fn outline(name: String, markdown: String) -> Result<Summary, String> {
        let revision = storage::get::<Summary>(&name)?.map_or(1, |last| last.revision + 1);
        let summary = summarize(markdown.trim_start_matches('\u{feff}'), revision);
        storage::set(&name, &summary)?;
        Ok(summary)
    }

    fn recall(name: String) -> Result<Option<Summary>, String> {
        Ok(storage::get(&name)?)
    }

    fn forget(name: String) -> Result<(), String> {
        Ok(storage::delete(&name)?)
    }
}

fn summarize(markdown: &str, revision: u32) -> Summary {
    let mut summary = Summary { sections: Vec::new(), words: 0, revision };
    // The text of the current block. Emphasis may split a word, so it is counted whole.
    let mut text = String::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS) {
        match event {
            Event::Text(piece) | Event::Code(piece) => text.push_str(&piece),
            Event::SoftBreak | Event::HardBreak => text.push(' '),
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Link { .. } | Tag::Image { .. })
            | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image) => {}
            Event::End(TagEnd::Heading(level)) => {
                summary.sections.push(Section { level: level as u8, title: std::mem::take(&mut text), words: 0 });
            }
            Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) => text.clear(),
            Event::Start(_) | Event::End(_) => {
                let words = std::mem::take(&mut text).unicode_words().count() as u32;
                summary.words += words;
                if let Some(section) = summary.sections.last_mut() {
                    section.words += words;
                }
            }
            _ => {}
        }
    }
    summary
}
