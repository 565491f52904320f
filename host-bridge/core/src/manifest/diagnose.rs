//! Turns the TOML parser's errors into ones with a line and a way out.

use serde::de::DeserializeOwned;
use serde_json::json;
use witcell_runtime::{Error, ErrorCode, Result, nearest};

use super::{FILE, invalid};

pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|cause| {
        let problem =
            unknown_key(cause.message()).unwrap_or_else(|| cause.message().replace("missing field", "missing key"));
        // An empty span at the start stands for the whole file.
        let Some(span) = cause.span().filter(|span| span.end > 0) else { return invalid(problem) };
        let line = 1 + text.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
        // Quoting the line shows up characters that an editor hides.
        let quoted = format!("{:.100}", text.lines().nth(line - 1).unwrap_or_default().trim_ascii());
        Error::new(ErrorCode::PackageInvalid, format!("{FILE}, line {line}: {problem}, in {quoted:?}"))
            .with_details(json!({ "line": line }))
    })
}

/// Serde gives the key and the valid ones only as "unknown field `a`, expected `b` or `c`".
fn unknown_key(message: &str) -> Option<String> {
    let (key, valid) = message.strip_prefix("unknown field `")?.rsplit_once("`, expected ")?;
    let guess = nearest(key, valid.split('`').skip(1).step_by(2))?;
    Some(format!("unknown key `{key}`; the nearest valid key is `{guess}`"))
}
