//! WIT types as plain trees, read from a compiled component.

use std::collections::BTreeMap;

use wasmtime::component::Type as EngineType;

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
    Tuple(Members<Type>),
    Record(Members<Type>),
    Enum(Members<Option<Type>>),
    Variant(Members<Option<Type>>),
    /// Always the two cases `ok` and `err`.
    Result(Members<Option<Type>>),
    /// With its layout, which would otherwise cost a step for each option within.
    Option(Box<Type>, Layout),
    Flags(Members<()>),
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

impl<T> Members<T> {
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
    /// Gives `text` to the member at `path`, if there is one. A path is names with spaces between. It passes through
    /// lists and options, and names a tuple's items by their positions.
    pub fn describe(&mut self, path: &str, text: &str) -> Option<()> {
        let (name, rest) = path.split_once(' ').map_or((path, None), |(name, rest)| (name, Some(rest)));
        let (description, inner) = match self {
            Self::List(inner) | Self::Option(inner, _) => return inner.describe(path, text),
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

/// Why a type has no tree.
pub(crate) enum Unmappable {
    /// The export cannot be an operation, for this reason.
    Because(&'static str),
    /// The component's types are too large once written out.
    TooLarge,
}

/// Builds the trees of one component. A binary names a type once and reuses it,
/// so a small one can describe trees of any size; the budget stops those.
pub(crate) struct Reflector {
    budget: usize,
}

impl Reflector {
    pub fn new() -> Self {
        Self { budget: 16 << 20 }
    }

    /// Accounts for one node and `text` bytes of names.
    pub fn spend(&mut self, text: usize) -> Result<(), Unmappable> {
        self.budget = self.budget.checked_sub(64 + text).ok_or(Unmappable::TooLarge)?;
        Ok(())
    }

    pub fn reflect(&mut self, ty: &EngineType) -> Result<Type, Unmappable> {
        self.spend(0)?;
        Ok(match ty {
            EngineType::Bool => Type::Bool,
            EngineType::U8 => Type::Int(Int::U8),
            EngineType::U16 => Type::Int(Int::U16),
            EngineType::U32 => Type::Int(Int::U32),
            EngineType::U64 => Type::Int(Int::U64),
            EngineType::S8 => Type::Int(Int::S8),
            EngineType::S16 => Type::Int(Int::S16),
            EngineType::S32 => Type::Int(Int::S32),
            EngineType::S64 => Type::Int(Int::S64),
            EngineType::Float32 => Type::F32,
            EngineType::Float64 => Type::F64,
            EngineType::Char => Type::Char,
            EngineType::String => Type::String,
            EngineType::List(list) => match self.reflect(&list.ty())? {
                Type::Int(Int::U8) => Type::Bytes,
                item => Type::List(Box::new(item)),
            },
            EngineType::Tuple(tuple) => Type::Tuple(self.fields(tuple.types().map(|ty| ("", ty)))?),
            EngineType::Record(record) => {
                let fields = self.fields(record.fields().map(|field| (field.name, field.ty)))?;
                match &*fields {
                    [Member { wit_name, ty: Type::String, .. }] if wit_name == "json-text" => Type::Json,
                    _ => Type::Record(fields),
                }
            }
            EngineType::Enum(cases) => Type::Enum(self.cases(cases.names().map(|name| (name, None)))?),
            EngineType::Variant(variant) => {
                Type::Variant(self.cases(variant.cases().map(|case| (case.name, case.ty)))?)
            }
            EngineType::Result(result) => Type::Result(self.cases([("ok", result.ok()), ("err", result.err())])?),
            EngineType::Option(option) => self.reflect(&option.ty())?.optional(),
            EngineType::Flags(flags) => {
                let flags = self.members(flags.names().map(|name| (name, ())), |_, ()| Ok(()))?;
                Type::Flags(Members { layout: Layout::bits(flags.len()), ..flags })
            }
            EngineType::Own(_) | EngineType::Borrow(_) => {
                return Err(Unmappable::Because("it takes or returns resources"));
            }
            EngineType::Future(_)
            | EngineType::Stream(_)
            | EngineType::ErrorContext
            | EngineType::Map(_)
            | EngineType::FixedLengthList(_) => return Err(Unmappable::Because("it uses types newer than WASI 0.2")),
        })
    }

    pub fn fields<'a>(
        &mut self,
        fields: impl IntoIterator<Item = (&'a str, EngineType)>,
    ) -> Result<Members<Type>, Unmappable> {
        let mut fields = self.members(fields, |this, ty| this.reflect(&ty))?;
        fields.list.iter_mut().for_each(|field| field.offset = fields.layout.append(field.ty.layout()));
        Ok(Members { layout: fields.layout.padded(), ..fields })
    }

    fn cases<'a>(
        &mut self,
        cases: impl IntoIterator<Item = (&'a str, Option<EngineType>)>,
    ) -> Result<Members<Option<Type>>, Unmappable> {
        let mut cases = self.members(cases, |this, ty| ty.map(|ty| this.reflect(&ty)).transpose())?;
        let payload = cases.iter().flat_map(|case| &case.ty).map(Type::layout).fold(Layout::EMPTY, Layout::union);
        let mut layout = Tagged::tag_layout(cases.len());
        let offset = layout.append(payload);
        cases.list.iter_mut().for_each(|case| case.offset = offset);
        Ok(Members { layout: layout.padded(), ..cases })
    }

    fn members<'a, A, T>(
        &mut self,
        declared: impl IntoIterator<Item = (&'a str, A)>,
        reflect: impl Fn(&mut Self, A) -> Result<T, Unmappable>,
    ) -> Result<Members<T>, Unmappable> {
        let mut members = Members { list: Vec::new(), positions: BTreeMap::new(), layout: Layout::EMPTY };
        for (position, (wit_name, ty)) in declared.into_iter().enumerate() {
            self.spend(4 * wit_name.len())?;
            let name = snake_case(wit_name);
            members.positions.extend([(name.clone(), position), (wit_name.to_owned(), position)]);
            members.list.push(Member {
                name,
                wit_name: wit_name.to_owned(),
                description: None,
                ty: reflect(self, ty)?,
                offset: 0,
            });
        }
        Ok(members)
    }
}
