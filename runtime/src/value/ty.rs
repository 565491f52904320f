//! WIT types as plain trees.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::layout::{Layout, Tagged};

#[derive(Debug)]
pub(crate) enum Type {
    Bool,
    Int(Int),
    F32,
    F64,
    Char,
    String,
    /// `list<u8>`.
    Bytes,
    /// A record whose only field is `json-text: string`.
    Json,
    List(Box<Type>),
    /// With the tuple of a key and a value. A guest has it as a list of those.
    Map(Box<Type>),
    /// A fixed-length list, with its length and its layout.
    Array(Box<Type>, usize, Layout),
    Tuple(Members<Type>),
    Record(Members<Type>),
    Enum(Members<Option<Type>>),
    Variant(Members<Option<Type>>),
    /// Always the two cases `ok` and `err`.
    Result(Members<Option<Type>>),
    /// With its layout, which would otherwise cost a step for each option within.
    Option(Box<Type>, Layout),
    Flags(Members<()>),
    Handle(HandleType),
}

/// `own` or `borrow` of a resource that the component exports.
#[derive(Clone, Debug)]
pub(crate) struct HandleType {
    /// The resource's position among those that are exported.
    pub resource: usize,
    pub name: Arc<str>,
    pub is_owned: bool,
    /// How many handles come before it in the types of its function's parameters, or of its result.
    pub position: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Int {
    U8,
    U16,
    U32,
    U64,
    S8,
    S16,
    S32,
    S64,
}

impl Int {
    /// The smallest and the largest value.
    pub fn range(self) -> (i64, u64) {
        match self {
            Self::U8 => (0, u8::MAX.into()),
            Self::U16 => (0, u16::MAX.into()),
            Self::U32 => (0, u32::MAX.into()),
            Self::U64 => (0, u64::MAX),
            Self::S8 => (i8::MIN.into(), i8::MAX as u64),
            Self::S16 => (i16::MIN.into(), i16::MAX as u64),
            Self::S32 => (i32::MIN.into(), i32::MAX as u64),
            Self::S64 => (i64::MIN, i64::MAX as u64),
        }
    }
}

/// The fields, cases or flags of a type, in their declared order.
#[derive(Debug)]
pub(crate) struct Members<T> {
    list: Vec<Member<T>>,
    // A guest may declare thousands, so a scan for each value would stall the host.
    positions: BTreeMap<String, usize>,
    /// Of the whole type.
    pub layout: Layout,
}

#[derive(Debug)]
pub(crate) struct Member<T> {
    /// The name in JSON and CBOR.
    pub name: String,
    pub wit_name: String,
    /// Its doc comment, if it is a parameter or a part of one.
    pub description: Option<String>,
    pub ty: T,
    /// Of a field, or of a case's payload.
    pub offset: usize,
}

impl Member<Type> {
    /// The field's part of its record's bytes.
    #[inline]
    pub fn within<'a>(&self, record: &'a [u8]) -> &'a [u8] {
        &record[self.offset..][..self.ty.layout().size]
    }
}

impl Members<Type> {
    /// The fields of a record, or with empty names the items of a tuple.
    pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Type)>) -> Self {
        let mut fields = Self::new(fields);
        fields.list.iter_mut().for_each(|field| field.offset = fields.layout.append(field.ty.layout()));
        Self { layout: fields.layout.padded(), ..fields }
    }
}

impl Members<Option<Type>> {
    pub fn cases<'a>(cases: impl IntoIterator<Item = (&'a str, Option<Type>)>) -> Self {
        let mut cases = Self::new(cases);
        let payload = cases.iter().flat_map(|case| &case.ty).map(Type::layout).fold(Layout::EMPTY, Layout::union);
        let mut layout = Tagged::tag_layout(cases.len());
        let offset = layout.append(payload);
        cases.list.iter_mut().for_each(|case| case.offset = offset);
        Self { layout: layout.padded(), ..cases }
    }
}

impl Members<()> {
    pub fn flags<'a>(flags: impl IntoIterator<Item = (&'a str, ())>) -> Self {
        let flags = Self::new(flags);
        Self { layout: Layout::bits(flags.len()), ..flags }
    }
}

impl<T> Members<T> {
    fn new<'a>(declared: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let mut members = Self { list: Vec::new(), positions: BTreeMap::new(), layout: Layout::EMPTY };
        for (position, (wit_name, ty)) in declared.into_iter().enumerate() {
            let name = snake_case(wit_name);
            members.positions.extend([(name.clone(), position), (wit_name.to_owned(), position)]);
            members.list.push(Member { name, wit_name: wit_name.to_owned(), description: None, ty, offset: 0 });
        }
        members
    }

    /// Finds a member by either of its names.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    fn named(&mut self, name: &str) -> Option<&mut Member<T>> {
        self.list.get_mut(*self.positions.get(name)?)
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.list.iter().map(|member| member.name.as_str())
    }
}

impl Type {
    /// The key and the value of a map that is written as an object, which is one with strings for keys.
    pub fn object_entry(&self) -> Option<[&Member<Self>; 2]> {
        let Self::Map(entry) = self else { return None };
        let Self::Tuple(both) = &**entry else { return None };
        matches!(both[0].ty, Self::String).then(|| [&both[0], &both[1]])
    }

    /// Gives `text` to the member at `path`, if there is one. A path is names with spaces between. It passes through
    /// lists and options, and names a tuple's items by their positions.
    pub fn describe(&mut self, path: &str, text: &str) -> Option<()> {
        let (name, rest) = path.split_once(' ').map_or((path, None), |(name, rest)| (name, Some(rest)));
        let (description, inner) = match self {
            Self::List(inner) | Self::Array(inner, ..) | Self::Option(inner, _) => return inner.describe(path, text),
            Self::Tuple(items) => {
                items.list.get_mut(name.parse::<usize>().ok()?).map(|it| (&mut it.description, Some(&mut it.ty)))
            }
            Self::Record(fields) => fields.named(name).map(|it| (&mut it.description, Some(&mut it.ty))),
            Self::Enum(cases) | Self::Variant(cases) | Self::Result(cases) => {
                cases.named(name).map(|it| (&mut it.description, it.ty.as_mut()))
            }
            Self::Flags(flags) => flags.named(name).map(|it| (&mut it.description, None)),
            _ => None,
        }?;
        match rest {
            Some(rest) => return inner?.describe(rest, text),
            None => *description = Some(text.into()),
        }
        Some(())
    }
}

impl<T> std::ops::Deref for Members<T> {
    type Target = [Member<T>];

    fn deref(&self) -> &Self::Target {
        &self.list
    }
}

/// WIT names are unique regardless of case, so this never merges two.
pub(crate) fn snake_case(wit_name: &str) -> String {
    wit_name.to_ascii_lowercase().replace('-', "_")
}
