//! The descriptions of a component's functions and parameters, which its types do not hold.

use std::collections::BTreeMap;

use wasmparser::{BinaryReader, Parser};

use crate::{Error, ErrorCode, Result};

/// A custom section at the component's top level. Another format would get another name.
const SECTION: &str = "witcell:docs";
const MAX_SIZE: usize = 1 << 20;

/// Text by a function's full name without its version, such as `acme:docs/document#extract-text`. For a
/// parameter or a part of one, a space and its path follow.
pub(crate) type Docs = BTreeMap<String, String>;

pub(crate) fn read(source: &[u8]) -> Result<Docs> {
    let invalid = |problem| Error::new(ErrorCode::PackageInvalid, format!("the section `{SECTION}` {problem}"));
    match find(source) {
        None => Ok(Docs::new()),
        Some(json) if json.len() > MAX_SIZE => Err(invalid(format!("has more than {MAX_SIZE} bytes"))),
        Some(json) => serde_json::from_slice(json)
            .map_err(|cause| invalid(format!("is not a JSON object of strings: {:.200}", cause.to_string()))),
    }
}

/// A malformed component has none. The compiler says what is wrong with it.
fn find(source: &[u8]) -> Option<&[u8]> {
    let mut reader = BinaryReader::new(source.get(8..).filter(|_| Parser::is_component(source))?, 0);
    loop {
        let (id, mut section) = (reader.read_u8().ok()?, reader.read_reader().ok()?);
        if id == 0 && section.read_string().ok()? == SECTION {
            return section.read_bytes(section.bytes_remaining()).ok();
        }
    }
}
