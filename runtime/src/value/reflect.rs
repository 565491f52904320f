//! Reads WIT types from a compiled component.

use std::sync::Arc;

use wasmtime::component::types::ComponentFunc;
use wasmtime::component::{ResourceType, Type as EngineType};

use super::pipes::{MAX_PIPES, Pipe, Piped};
use super::ty::{HandleType, Int, Member, Members, Type, snake_case};

/// Bytes that one value may take in place, without what it points to.
const MAX_IN_PLACE: usize = 16 << 20;
const BUDGET: usize = 16 << 20;

/// Why a type has no tree.
pub(crate) struct Unmappable(pub &'static str);

const TOO_LARGE: Unmappable = Unmappable("its types are too large to describe");

/// A function's types as the host sees them, and how they differ from the guest's where they have streams or futures.
#[derive(Debug)]
pub(crate) struct Signature {
    /// A record with a field for each parameter.
    pub params: Type,
    pub result: Option<Type>,
    pub piped_params: Option<Arc<Piped>>,
    pub piped_result: Option<Arc<Piped>>,
}

impl Signature {
    pub fn plain(params: Type, result: Option<Type>) -> Self {
        Self { params, result, piped_params: None, piped_result: None }
    }
}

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
    /// The same for pipes.
    pipes: Vec<Pipe>,
    /// The fields and cases that lead to the type being read.
    path: Vec<usize>,
    /// Whether a pipe is read as the index that a guest has for it.
    is_for_guest: bool,
}

impl Reflector {
    pub fn new() -> Self {
        Self {
            budget: BUDGET,
            refunds: 3,
            resources: Vec::new(),
            handles: 0,
            pipes: Vec::new(),
            path: Vec::new(),
            is_for_guest: false,
        }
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

    /// One that is too large leaves the budget to the others.
    pub fn signature(&mut self, func: &ComponentFunc) -> Result<Signature, Unmappable> {
        let before = self.budget;
        let signature = self.read_signature(func);
        if signature.is_err() && before - self.budget > BUDGET / 2 && self.refunds > 0 {
            (self.budget, self.refunds) = (before, self.refunds - 1);
        }
        signature
    }

    fn read_signature(&mut self, func: &ComponentFunc) -> Result<Signature, Unmappable> {
        let (params, piped_params) = self.piped(false, |this| bounded(Type::Record(this.fields(func.params())?)))?;
        let Some(returned) = func.results().next() else {
            return Ok(Signature { params, result: None, piped_params, piped_result: None });
        };
        let ending = stream_with_ending(&returned);
        let (mut result, piped_result) = self.piped(ending.is_some(), |this| this.reflect(&returned))?;
        if let Some((stream, error)) = ending {
            result = Type::Result(self.cases([("ok", Some(stream)), ("err", error)])?);
        }
        Ok(Signature { params, result: Some(result), piped_params, piped_result })
    }

    fn piped(
        &mut self,
        has_ending: bool,
        read: impl Fn(&mut Self) -> Result<Type, Unmappable>,
    ) -> Result<(Type, Option<Arc<Piped>>), Unmappable> {
        let mut read = |is_for_guest| {
            (self.handles, self.is_for_guest, self.path, self.pipes) = (0, is_for_guest, Vec::new(), Vec::new());
            let ty = read(self);
            self.is_for_guest = false;
            ty.map(|ty| (ty, std::mem::take(&mut self.pipes)))
        };
        let (ty, pipes) = read(false)?;
        if pipes.is_empty() {
            return Ok((ty, None));
        }
        Ok((ty, Some(Arc::new(Piped { in_guest: read(true)?.0, in_host: read(false)?.0, pipes, has_ending }))))
    }

    fn pipe(&mut self, item: Option<EngineType>, is_future: bool) -> Result<Type, Unmappable> {
        let item = item.ok_or(Unmappable("it has a stream or a future without values"))?;
        let pipe =
            Pipe { position: self.pipes.len(), path: self.path.clone(), is_future, item: self.item(&item)?.into() };
        if pipe.item.has_handles() || self.pipes.len() == MAX_PIPES {
            return Err(Unmappable("it has a stream or a future of resources, or more than 16 streams and futures"));
        }
        let is_bytes = self.pipes.push_mut(pipe).is_bytes();
        Ok(match (self.is_for_guest, is_future) {
            (true, _) => Type::Int(Int::U32),
            (false, true) => self.item(&item)?,
            (false, false) if is_bytes => Type::Bytes,
            (false, false) => Type::List(Box::new(self.item(&item)?)),
        })
    }

    /// What a list, a map or a pipe holds.
    fn item(&mut self, ty: &EngineType) -> Result<Type, Unmappable> {
        let before = self.pipes.len();
        let item = self.reflect(ty)?;
        self.check_no_pipes_since(before).map(|()| item)
    }

    fn check_no_pipes_since(&self, count: usize) -> Result<(), Unmappable> {
        match self.pipes.len() > count {
            true => Err(Unmappable("it has a stream or a future inside a list, a map or another of those")),
            false => Ok(()),
        }
    }

    fn at<T>(&mut self, step: usize, read: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(step);
        let ty = read(self);
        self.path.pop();
        ty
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
            EngineType::List(list) => match self.item(&list.ty())? {
                Type::Int(Int::U8) => Type::Bytes,
                item => Type::List(Box::new(item)),
            },
            EngineType::Map(map) => {
                let (before, entry) = (self.pipes.len(), self.fields([("", map.key()), ("", map.value())])?);
                self.check_no_pipes_since(before)?;
                Type::Map(Box::new(Type::Tuple(entry)))
            }
            EngineType::FixedLengthList(list) => self.item(&list.ty())?.repeated(list.len() as usize),
            EngineType::Tuple(tuple) => Type::Tuple(self.fields(tuple.types().map(|ty| ("", ty)))?),
            EngineType::Record(record) => {
                let (before, fields) = (self.pipes.len(), self.fields(record.fields().map(|it| (it.name, it.ty)))?);
                match &*fields {
                    [Member { wit_name, ty: Type::String, .. }]
                        if wit_name == "json-text" && before == self.pipes.len() =>
                    {
                        Type::Json
                    }
                    _ => Type::Record(fields),
                }
            }
            EngineType::Enum(cases) => Type::Enum(self.cases(cases.names().map(|name| (name, None)))?),
            EngineType::Variant(variant) => {
                Type::Variant(self.cases(variant.cases().map(|case| (case.name, case.ty)))?)
            }
            EngineType::Result(result) => Type::Result(self.cases([("ok", result.ok()), ("err", result.err())])?),
            EngineType::Option(option) => self.at(1, |this| this.reflect(&option.ty()))?.optional(),
            EngineType::Flags(flags) => {
                Type::Flags(Members::flags(self.members(flags.names().map(|name| (name, ())), |_, ()| Ok(()))?))
            }
            EngineType::Own(resource) => self.handle(resource, true)?,
            EngineType::Borrow(resource) => self.handle(resource, false)?,
            EngineType::Stream(stream) => self.pipe(stream.ty(), false)?,
            EngineType::Future(future) => self.pipe(future.ty(), true)?,
            EngineType::ErrorContext => return Err(Unmappable("it takes or returns an `error-context`")),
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
        let member = |(step, (name, ty)): (usize, (&'a str, A))| {
            self.spend(4 * name.len())?;
            Ok((name, self.at(step, |this| reflect(this, ty))?))
        };
        declared.into_iter().enumerate().map(member).collect()
    }
}

/// The stream and the `E` of `tuple<stream<T>, future<result<_, E>>>`.
fn stream_with_ending(ty: &EngineType) -> Option<(EngineType, Option<EngineType>)> {
    let EngineType::Tuple(tuple) = ty else { return None };
    let [stream @ EngineType::Stream(_), EngineType::Future(ending)] = &Vec::from_iter(tuple.types())[..] else {
        return None;
    };
    let EngineType::Result(ending) = ending.ty()? else { return None };
    ending.ok().is_none().then(|| (stream.clone(), ending.err()))
}

fn bounded(ty: Type) -> Result<Type, Unmappable> {
    if ty.layout().size > MAX_IN_PLACE {
        return Err(Unmappable("one of its values has more than 16 MiB in fixed-length lists"));
    }
    Ok(ty)
}
