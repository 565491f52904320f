//! Cutting a progressive skill file at its headings.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};
use witcell_core::Result;

use super::{Source, line_at};

/// A heading and its text up to the next one of level 1 to 3.
#[derive(Debug)]
pub(super) struct Part {
    /// Only sections have one: the parts under `##` and `###`.
    pub id: Option<String>,
    pub title: String,
    pub level: HeadingLevel,
    pub text: String,
    pub always: bool,
}

/// Splits `file[body..]`. `earlier` are the parts of the plugin's other files, whose ids are taken.
pub(super) fn split(
    source: Source<'_>,
    file: &str,
    body: usize,
    always: Option<&[(String, usize)]>,
    earlier: &[Part],
) -> Result<Vec<Part>> {
    let part = |id, level, always| Part { id, title: String::new(), level, text: String::new(), always };
    let (mut parts, mut starts) = (vec![part(None, HeadingLevel::H1, true)], vec![body]);
    let (mut depth, mut in_heading) = (0, false);
    let events = Parser::new_ext(&file[body..], Options::ENABLE_HEADING_ATTRIBUTES).into_offset_iter();
    for (event, range) in events.take_while(|_| always.is_some()) {
        // A heading inside a quote or a list belongs to the section around it.
        if let (Event::Start(Tag::Heading { level, id, .. }), 0) = (&event, depth)
            && *level <= HeadingLevel::H3
        {
            let refuse = |problem: String| source.error(line_at(file.as_bytes(), body + range.start), problem);
            let id = match id.as_deref() {
                _ if *level == HeadingLevel::H1 => None,
                None => {
                    return Err(refuse("in a progressive skill, each `##` and `###` heading ends in `{#id}`".into()));
                }
                Some(id) if earlier.iter().chain(&parts).any(|part| part.id.as_deref() == Some(id)) => {
                    return Err(refuse(format!("an earlier section has the id \"{id:.64}\" too")));
                }
                Some(id) => Some(id.to_owned()),
            };
            let is_listed = |id: &String| always.into_iter().flatten().any(|(listed, _)| listed == id);
            parts.push(part(id.clone(), *level, id.as_ref().is_none_or(is_listed)));
            starts.push(body + range.start);
            in_heading = true;
        }
        match (event, parts.last_mut()) {
            (Event::Start(_), _) => depth += 1,
            (Event::End(_), _) => depth -= 1,
            (Event::Text(words) | Event::Code(words), Some(part)) if in_heading => part.title += &words,
            _ => {}
        }
        in_heading &= depth > 0;
    }
    starts.push(file.len());
    for (part, range) in parts.iter_mut().zip(starts.windows(2)) {
        let text = file[range[0]..range[1]].trim_start_matches('\n').trim_end();
        part.text = if text.is_empty() { String::new() } else { format!("{text}\n\n") };
    }
    match always.into_iter().flatten().find(|(id, _)| parts.iter().all(|part| part.id.as_ref() != Some(id))) {
        Some((id, line)) => Err(source.error(*line, format_args!("no `##` or `###` heading has the id \"{id:.64}\""))),
        None => Ok(parts),
    }
}
