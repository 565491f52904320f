//! The YAML at the top of a skill file.

use serde::Deserialize;
use serde_saphyr::Spanned;
use witcell_core::Result;

use super::Source;
use crate::tool::AgentTool;

/// Values that are checked later come with their lines.
pub(super) struct Head {
    pub description: Option<String>,
    pub tools: Vec<(AgentTool, usize)>,
    /// `None` unless the file is progressive.
    pub always: Option<Vec<(String, usize)>>,
}

type List = Spanned<Vec<Spanned<String>>>;

/// Other keys are left alone: skill files carry them for other hosts.
#[derive(Deserialize)]
struct Yaml {
    name: Option<Spanned<String>>,
    description: Option<String>,
    #[serde(rename = "allowed-tools")]
    tools: Option<List>,
    progressive: Option<Progressive>,
    #[serde(rename = "progressive.always")]
    dotted: Option<List>,
    /// Only ever a slip of the indentation.
    always: Option<List>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Progressive {
    always: List,
}

fn line<T>(value: &Spanned<T>) -> usize {
    value.referenced.line() as usize
}

/// Also returns where the Markdown begins.
pub(super) fn read(source: Source<'_>, text: &str, name: &str) -> Result<(Head, usize)> {
    let (end, body) = bounds(text).ok_or_else(|| match text.lines().next().map(str::trim_end) {
        Some("---") => source.error(1, "the frontmatter that begins here has no closing `---` line"),
        _ => source.error(1, "a skill file begins with a line `---`, and then its frontmatter"),
    })?;
    // The opening `---` starts a YAML document too, so its lines are the file's.
    let yaml: Option<Yaml> = serde_saphyr::from_str(&text[..end]).map_err(|cause| {
        let line = cause.location().map_or(1, |place| place.line() as usize);
        let problem = match cause.without_snippet() {
            serde_saphyr::Error::DuplicateMappingKey { .. } => "a key is given twice".into(),
            other => other.to_string().replace("sequence start", "a list, such as `[a, b]`,"),
        };
        source.error(line, format_args!("the frontmatter is wrong: {problem:.300}"))
    })?;
    let nameless = || source.error(1, format_args!("the frontmatter needs `name: {name}`"));
    let yaml = yaml.ok_or_else(nameless)?;
    let given = yaml.name.ok_or_else(nameless)?;
    if given.value != name {
        return Err(source.error(line(&given), format_args!("`name` must be {name:?}, not \"{:.200}\"", given.value)));
    }

    const TOOLS: &str = "`allowed-tools` lists `plugin_workspace`, `plugin_worker` or both";
    let listed = yaml.tools.ok_or_else(|| source.error(1, format_args!("the frontmatter lacks a key: {TOOLS}")))?;
    if listed.value.is_empty() {
        return Err(source.error(line(&listed), TOOLS));
    }
    let tools = listed.value.iter().map(|given| {
        let tool = [AgentTool::Workspace, AgentTool::Worker].into_iter().find(|tool| tool.name() == given.value);
        let tool =
            tool.ok_or_else(|| source.error(line(given), format_args!("{TOOLS}, not \"{:.64}\"", given.value)))?;
        Ok((tool, line(given)))
    });

    if let Some(stray) = &yaml.always {
        return Err(source.error(line(stray), "`always` must be indented under `progressive`"));
    }
    let always = match (yaml.progressive, yaml.dotted) {
        (Some(_), Some(dotted)) => return Err(source.error(line(&dotted), "`progressive.always` is given twice")),
        (nested, dotted) => nested.map(|progressive| progressive.always).or(dotted),
    };
    let always = always.map(|ids| ids.value.iter().map(|id| (id.value.clone(), line(id))).collect());
    let description = yaml.description.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    Ok((Head { description, tools: tools.collect::<Result<_>>()?, always }, body))
}

/// Where the closing `---` line begins and where it ends, if the text has frontmatter.
pub fn bounds(text: &str) -> Option<(usize, usize)> {
    let mut lines = text.split_inclusive('\n').scan(0, |offset, line| {
        *offset += line.len();
        Some((line.trim_end() == "---", *offset - line.len(), *offset))
    });
    lines.next().filter(|(is_fence, ..)| *is_fence)?;
    lines.find(|(is_fence, ..)| *is_fence).map(|(_, start, end)| (start, end))
}
