//! The doc comments of functions' parameters, and of the fields, cases and flags in their types.

use std::collections::BTreeMap;
use std::fs;

use wit_parser::{Docs, Function, Param, Resolve, Type, TypeDefKind};

/// The section has room for 1 MiB, and the comments of a type are repeated wherever it is used.
const MAX_BYTES: usize = 512 << 10;

pub struct ParameterDocs<'a> {
    resolve: &'a Resolve,
    pub found: BTreeMap<String, String>,
    bytes: usize,
}

impl<'a> ParameterDocs<'a> {
    pub fn new(resolve: &'a Resolve) -> Self {
        Self { resolve, found: BTreeMap::new(), bytes: 0 }
    }

    /// `name` is the function's key in the section.
    pub fn add(&mut self, name: &str, function: &Function) {
        for param in &function.params {
            self.member(name, &param.name, self.comment_before(param).as_deref(), Some(param.ty));
        }
    }

    /// The parser drops the comments of parameters.
    fn comment_before(&self, param: &Param) -> Option<String> {
        let place = self.resolve.source_map.resolve_span(param.span)?;
        let source = fs::read_to_string(place.path).ok()?;
        let lines = source.get(..place.range.start)?.trim_end().lines().rev();
        let comments = lines.map_while(|line| line.trim().strip_prefix("///"));
        let mut lines = Vec::from_iter(comments.map(|line| line.strip_prefix(' ').unwrap_or(line)));
        lines.reverse();
        Some(lines.join("\n"))
    }

    fn member(&mut self, parent: &str, name: &str, comment: Option<&str>, ty: Option<Type>) {
        let path = format!("{parent} {name}");
        let text = comment.and_then(super::docs::tidy);
        // A path without a comment counts a little, so that a huge type ends the walk too.
        self.bytes += text.as_ref().map_or(1, |text| path.len() + text.len());
        if self.bytes <= MAX_BYTES {
            ty.into_iter().for_each(|ty| self.parts(&path, ty));
            self.found.extend(text.map(|text| (path, text)));
        }
    }

    fn parts(&mut self, path: &str, ty: Type) {
        let (Type::Id(id), resolve) = (ty, self.resolve) else { return };
        let mut member = |name: &str, docs: &Docs, ty| self.member(path, name, docs.contents.as_deref(), ty);
        let none = Docs::default();
        match &resolve.types[id].kind {
            TypeDefKind::Record(record) => record.fields.iter().for_each(|it| member(&it.name, &it.docs, Some(it.ty))),
            TypeDefKind::Variant(variant) => variant.cases.iter().for_each(|it| member(&it.name, &it.docs, it.ty)),
            TypeDefKind::Enum(cases) => cases.cases.iter().for_each(|it| member(&it.name, &it.docs, None)),
            TypeDefKind::Flags(flags) => flags.flags.iter().for_each(|it| member(&it.name, &it.docs, None)),
            TypeDefKind::Tuple(tuple) => {
                tuple
                    .types
                    .iter()
                    .enumerate()
                    .for_each(|(position, ty)| member(&position.to_string(), &none, Some(*ty)));
            }
            TypeDefKind::Result(result) => {
                member("ok", &none, result.ok);
                member("err", &none, result.err);
            }
            TypeDefKind::List(inner) | TypeDefKind::Option(inner) | TypeDefKind::Type(inner) => {
                self.parts(path, *inner)
            }
            _ => {}
        }
    }
}
