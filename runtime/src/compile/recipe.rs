//! What a component is made of: its code, and Witcell's own custom sections at its top level.
//!
//! Those that stand at its end are no part of the code, so changing them needs no compilation.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use wasmparser::{BinaryReader, Parser};

use super::binary::each_section;
use super::{Digest, invalid};
use crate::Result;
use crate::docs::{self, Docs};
use crate::environment::Bundle;

// Another format would get another name.
const DOCS: &str = "witcell:docs";
/// A [`Bundle`].
const FILES: &str = "witcell:files";
/// The bytes of stack that it wants unless its manifest says otherwise, as a LEB128 number.
const STACK: &str = "witcell:stack";
/// Text for the export that loads a draft.
const DRAFT: &str = "witcell:draft";

const MAX_BUNDLES: usize = 8;
const MAX_DRAFT: usize = 8 << 20;

/// With the cache, it is all that it takes to load a component.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Recipe {
    pub code: Digest,
    /// Of the whole source.
    pub size: usize,
    pub docs: Docs,
    pub bundles: Vec<Digest>,
    /// What its worker's manifest asks for.
    pub asked_stack: Option<usize>,
    pub own_stack: usize,
    pub draft: Option<String>,
    /// Only the compiler finds this out.
    #[serde(default)]
    pub is_concurrent: bool,
}

/// What a recipe names by digests.
#[derive(Clone, Default)]
pub(super) struct Ingredients {
    pub code: Bytes,
    pub bundles: Vec<Bytes>,
}

impl Recipe {
    pub fn of(source: &Bytes, asked_stack: Option<usize>) -> Result<(Self, Ingredients)> {
        let mut recipe = Self { size: source.len(), asked_stack, ..Self::default() };
        let (mut bundles, mut code_end, mut has_docs) = (Vec::new(), source.len(), false);
        // Text and a malformed component have no sections. The compiler says what is wrong with them.
        let is_readable = Parser::is_component(source) && each_section(source).all(|section| section.is_ok());
        for (id, content) in each_section(source).take_while(|_| is_readable).flatten() {
            let mut reader = BinaryReader::new(content, 0);
            let name = if id == 0 && !content.is_empty() { reader.read_string().unwrap_or_default() } else { "" };
            let data = &content[reader.original_position().min(content.len())..];
            let wrong = |problem: &dyn std::fmt::Display| invalid(format!("the section `{name}` {problem}"));
            match name {
                DOCS if has_docs => {}
                DOCS => (recipe.docs, has_docs) = (docs::parse(data).map_err(|problem| wrong(&problem))?, true),
                FILES if bundles.len() == MAX_BUNDLES => {
                    return Err(wrong(&format_args!("is there more than {MAX_BUNDLES} times")));
                }
                FILES => {
                    bundles.push(Bundle::parse(source.slice_ref(data)).map_err(|problem| wrong(&problem))?.content)
                }
                STACK => recipe.own_stack = reader.read_var_u32().map_err(|_| wrong(&"is no number"))? as usize,
                DRAFT if data.len() > MAX_DRAFT => return Err(wrong(&format_args!("has more than {MAX_DRAFT} bytes"))),
                DRAFT => recipe.draft = Some(str::from_utf8(data).map_err(|_| wrong(&"is not UTF-8"))?.into()),
                _ => code_end = content.as_ptr_range().end.addr() - source.as_ptr().addr(),
            }
        }
        let code = source.slice(..code_end);
        recipe.code = Sha256::digest(&code).into();
        recipe.bundles = bundles.iter().map(|content| Sha256::digest(content).into()).collect();
        Ok((recipe, Ingredients { code, bundles }))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        ciborium::into_writer(self, &mut bytes).expect("it is plain data");
        bytes
    }
}
