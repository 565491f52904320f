//! Reads WIT types from a compiled component.

use std::sync::Arc;

use wasmtime::component::types::ComponentFunc;
use wasmtime::component::{ResourceType, Type as EngineType};

use super::ty::{HandleType, Int, Member, Members, Type, snake_case};

/// Bytes that one value may take in place, without what it points to.
const MAX_IN_PLACE: usize = 16 << 20;
const BUDGET: usize = 16 << 20;

/// Why a type has no tree.
pub(crate) struct Unmappable(pub &'static str);

const TOO_LARGE: Unmappable = Unmappable("its types are too large to describe");

/// Builds the trees of one component. A binary names a type once and reuses it,
/// so a small one can describe trees of any size; the budget stops those.
pub(crate) struct Reflector {
    budget: usize,
    /// How many more functions may use it all up, and have it given back.
    refunds: u8,
    /// Those that the component exports, with their names.
    resources: Vec<(ResourceType, Arc<str>)>,
    /// The handles that were met in the parameters, or in the result.
    handles: usize,
}

impl Reflector {
    pub fn new() -> Self {
        Self { budget: BUDGET, refunds: 3, resources: Vec::new(), handles: 0 }
    }

    /// Lets the types that are read from now on have handles to this resource. Returns its position.
    pub fn add_resource(&mut self, resource: ResourceType, name: &str) -> usize {
        self.resources.push((resource, snake_case(name).into()));
        self.resources.len() - 1
    }

    fn handle(&mut self, resource: &ResourceType, is_owned: bool) -> Result<Type, Unmappable> {
        self.spend(self.resources.len())?;
        let found = self.resources.iter().position(|(known, _)| known == resource);
        let resource = found.ok_or(Unmappable("it takes or returns a resource that the component does not export"))?;
        self.handles += 1;
        let (name, position) = (self.resources[resource].1.clone(), self.handles - 1);
        Ok(Type::Handle(HandleType { resource, name, is_owned, position }))
    }

    /// Accounts for one node and `text` bytes of names.
    pub fn spend(&mut self, text: usize) -> Result<(), Unmappable> {
        self.budget = self.budget.checked_sub(64 + text).ok_or(TOO_LARGE)?;
        Ok(())
    }

    /// The record of a function's parameters, and its result. One that is too large leaves the budget to the others.
    pub fn signature(&mut self, func: &ComponentFunc) -> Result<(Type, Option<Type>), Unmappable> {
        let before = self.budget;
        self.handles = 0;
        let params = self.fields(func.params()).map(Type::Record).and_then(bounded);
        self.handles = 0;
        let both =
            params.and_then(|params| Ok((params, func.results().next().map(|ty| self.reflect(&ty)).transpose()?)));
        if both.is_err() && before - self.budget > BUDGET / 2 && self.refunds > 0 {
            (self.budget, self.refunds) = (before, self.refunds - 1);
        }
        both
    }

    pub fn reflect(&mut self, ty: &EngineType) -> Result<Type, Unmappable> {
        self.spend(0)?;
        bounded(match ty {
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
            EngineType::Map(map) => {
                Type::Map(Box::new(Type::Tuple(self.fields([("", map.key()), ("", map.value())])?)))
            }
            EngineType::FixedLengthList(list) => self.reflect(&list.ty())?.repeated(list.len() as usize),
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
                Type::Flags(Members::flags(self.members(flags.names().map(|name| (name, ())), |_, ()| Ok(()))?))
            }
            EngineType::Own(resource) => self.handle(resource, true)?,
            EngineType::Borrow(resource) => self.handle(resource, false)?,
            EngineType::Future(_) | EngineType::Stream(_) | EngineType::ErrorContext => {
                return Err(Unmappable("it takes or returns a future, a stream or an `error-context`"));
            }
        })
    }

    fn fields<'a>(
        &mut self,
        fields: impl IntoIterator<Item = (&'a str, EngineType)>,
    ) -> Result<Members<Type>, Unmappable> {
        self.members(fields, |this, ty| this.reflect(&ty)).map(Members::fields)
    }

    fn cases<'a>(
        &mut self,
        cases: impl IntoIterator<Item = (&'a str, Option<EngineType>)>,
    ) -> Result<Members<Option<Type>>, Unmappable> {
        self.members(cases, |this, ty| ty.map(|ty| this.reflect(&ty)).transpose()).map(Members::cases)
    }

    fn members<'a, A, T>(
        &mut self,
        declared: impl IntoIterator<Item = (&'a str, A)>,
        reflect: impl Fn(&mut Self, A) -> Result<T, Unmappable>,
    ) -> Result<Vec<(&'a str, T)>, Unmappable> {
        let member =
            |(name, ty): (&'a str, A)| self.spend(4 * name.len()).and_then(|()| Ok((name, reflect(self, ty)?)));
        declared.into_iter().map(member).collect()
    }
}

fn bounded(ty: Type) -> Result<Type, Unmappable> {
    if ty.layout().size > MAX_IN_PLACE {
        return Err(Unmappable("one of its values has more than 16 MiB in fixed-length lists"));
    }
    Ok(ty)
}
