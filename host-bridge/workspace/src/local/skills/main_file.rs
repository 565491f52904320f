//! Reading a `SKILL.md`, and changing it without disturbing what a person wrote there.

use serde_json::{Map, Value, json};
use witcell_agent::frontmatter_bounds;
use witcell_core::Result;

use super::MAIN;

fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// Returns the frontmatter and the instructions.
pub(super) fn parse(text: &str) -> Result<(Map<String, Value>, String), String> {
    let text = clean(text);
    let Some((end, body)) = frontmatter_bounds(&text) else { return Ok((Map::new(), text)) };
    if end > 64 << 10 {
        return Err(format!("the frontmatter of {MAIN} has more than 64 KiB"));
    }
    let head: Option<_> = serde_saphyr::from_str(&text[..end])
        .map_err(|cause| format!("the frontmatter of {MAIN} is wrong: {:.200}", cause.without_snippet().to_string()))?;
    Ok((head.unwrap_or_default(), text[body..].strip_prefix('\n').unwrap_or(&text[body..]).into()))
}

/// Replaces the lines of these keys, and no others.
pub(super) fn edit(text: &str, keys: &[(&str, &str)], instructions: Option<&str>) -> Result<String, String> {
    let ((mut head, old_instructions), text) = (parse(text)?, clean(text));
    let mut lines: Vec<_> =
        frontmatter_bounds(&text).map_or("---", |(end, _)| &text[..end]).lines().map(String::from).collect();
    for (key, value) in keys {
        if head.insert(key.to_string(), json!(value)).is_some_and(|old| old == *value) {
            continue;
        }
        let is_key = |line: &String| line.strip_prefix(key).is_some_and(|rest| rest.trim_start().starts_with(':'));
        let start = lines.iter().position(is_key).unwrap_or(lines.len());
        let continued =
            lines.iter().skip(start + 1).take_while(|line| line.is_empty() || line.starts_with(' ')).count();
        // JSON is YAML, so no text can break out of its line.
        lines.splice(start..lines.len().min(start + 1 + continued), [format!("{key}: {}", json!(value))]);
    }
    let edited = format!("{}\n---\n\n{}", lines.join("\n"), instructions.unwrap_or(&old_instructions));
    match parse(&edited) {
        Ok((written, _)) if written == head => Ok(edited),
        _ => Err(format!("the frontmatter of {MAIN} cannot be changed key by key; use `skill.file.write`")),
    }
}
