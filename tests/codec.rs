//! Calls by name, held to wasmtime's own `Val` on generated types, values and hostile results.
//!
//! Each generated component has `take`, which keeps its arguments, `dump`, which returns them with all that was
//! allocated, `load`, which overwrites its memory, and `give`, which reads a result from there.

use serde_json::{Value, json};
use wasmtime::component::{Component, Instance, Linker, Type, Val};
use wasmtime::{Engine, Store};
use witcell::{ErrorCode, Session};

use crate::support::random::Random;
use crate::support::{Lab, base64};

const TYPES: u64 = 150;
const SCALARS: [&str; 13] =
    ["bool", "u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64", "f32", "f64", "char", "string"];

/// Adds a type to the WIT, and returns its name.
fn declare(random: &mut Random, depth: u32, wit: &mut String) -> String {
    let mut inner = |random: &mut Random| declare(random, depth - 1, wit);
    let count = 1 + random.below(4);
    let (kind, members): (_, Vec<_>) = match if depth == 0 { 0 } else { random.below(10) } {
        0 => return random.pick(&SCALARS).into(),
        1 => return format!("list<{}>", inner(random)),
        2 => return format!("option<{}>", inner(random)),
        3 => return format!("result<{}, {}>", inner(random), inner(random)),
        4 => return format!("tuple<{}>", Vec::from_iter((0..count).map(|_| inner(random))).join(", ")),
        5 => ("enum", (0..random.pick(&[1, 3, 256, 257])).map(|case| format!("c{case}")).collect()),
        6 => ("flags", (0..random.pick(&[1, 8, 9, 17, 32])).map(|flag| format!("c{flag}")).collect()),
        7 => ("record", (0..2 * count).map(|field| format!("c{field}: {}", inner(random))).collect()),
        _ => ("variant", (0..=count).map(|case| format!("c{case}({})", inner(random)).replace("(bool)", "")).collect()),
    };
    let name = format!("t{}", wit.len());
    *wit += &format!("{kind} {name} {{ {} }}\n", members.join(", "));
    name
}

fn component(random: &mut Random) -> Vec<u8> {
    let mut types = String::new();
    // A `result` at the top would be the call's failure.
    let ty = format!("tuple<{}>", declare(random, 3, &mut types));
    let functions = "export dump: func() -> list<u8>; export load: func(bytes: list<u8>);";
    let wit = format!(
        "package a:b; world w {{ {types} export take: func(v: {ty}); export give: func() -> {ty}; {functions} }}"
    );
    let mut resolve = wit_parser::Resolve::new();
    let package = resolve.push_str("a.wit", &wit).unwrap();
    let world = resolve.select_world(&[package], None).unwrap();
    let signature = |name: &str| {
        let exports = &resolve.worlds[world].exports;
        let wit_parser::WorldItem::Function(function) = &exports[&wit_parser::WorldKey::Name(name.into())] else {
            panic!()
        };
        let signature = resolve.wasm_signature(wit_parser::abi::AbiVariant::GuestExport, function);
        let core = |ty: &wit_parser::abi::WasmType| match format!("{ty:?}").as_str() {
            "Pointer" | "Length" => "i32".to_owned(),
            other => other.replace("PointerOr", "").to_lowercase(),
        };
        (Vec::from_iter(signature.params.iter().map(core)), signature.results.first().map(core), signature.retptr)
    };
    let ((params, ..), (_, result, is_stored)) = (signature("take"), signature("give"));
    let keep: String = params
        .iter()
        .enumerate()
        .map(|(at, ty)| format!("({ty}.store (i32.const {}) (local.get {at}))", 8 * at))
        .collect();
    let (params, result) = (params.join(" "), result.unwrap());
    let give = if is_stored { "(i32.const 0)".into() } else { format!("({result}.load (i32.const 0))") };
    let mut module = wat::parse_str(format!(
        r#"(module (memory (export "memory") 4) (global $end (mut i32) (i32.const 128))
          (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (local $at i32)
            (local.set $at (i32.and (i32.add (global.get $end) (i32.const 7)) (i32.const -8)))
            (global.set $end (i32.add (local.get $at) (local.get 3)))
            (memory.copy (local.get $at) (local.get 0) (select (local.get 1) (local.get 3) (i32.lt_u (local.get 1) (local.get 3))))
            (local.get $at))
          (func (export "take") (param {params}) {keep})
          (func (export "give") (result {result}) {give})
          (func (export "dump") (result i32) (i32.store (i32.const 200004) (global.get $end)) (i32.const 200000))
          (func (export "load") (param i32 i32) (memory.copy (i32.const 0) (local.get 0) (local.get 1))))"#
    ))
    .unwrap();
    use wit_component::StringEncoding::{CompactUTF16, UTF8, UTF16};
    wit_component::embed_component_metadata(
        &mut module,
        &resolve,
        world,
        random.pick(&[UTF8, UTF8, UTF16, CompactUTF16]),
    )
    .unwrap();
    wit_component::ComponentEncoder::default().module(&module).unwrap().encode().unwrap()
}

/// A component whose `take` has a generated type, and some values of that.
pub fn generated(seed: u64) -> (Vec<u8>, Vec<Value>) {
    let random = &mut Random(seed);
    let binary = component(random);
    let mut probe = Reference::new(&Component::new(&Engine::default(), &binary).unwrap());
    let ty = probe.1.get_func(&mut probe.0, "take").unwrap().ty(&probe.0).params().next().unwrap().1;
    (binary, (0..8).map(|_| to_json(&ty, &sample(&ty, random))).collect())
}

fn sample(ty: &Type, random: &mut Random) -> Val {
    let bits = random.bits();
    let bits = random.pick(&[bits, bits, 0, u64::MAX]);
    let boxed = |ty: Option<Type>, random: &mut Random| ty.map(|ty| Box::new(sample(&ty, random)));
    match ty {
        Type::Bool => Val::Bool(bits & 1 == 1),
        Type::U8 => Val::U8(bits as _),
        Type::S8 => Val::S8(bits as _),
        Type::U16 => Val::U16(bits as _),
        Type::S16 => Val::S16(bits as _),
        Type::U32 => Val::U32(bits as _),
        Type::S32 => Val::S32(bits as _),
        Type::U64 => Val::U64(bits),
        Type::S64 => Val::S64(bits as _),
        Type::Float32 => {
            Val::Float32(Some(f32::from_bits(bits as _)).filter(|it| !it.is_nan()).unwrap_or(f32::INFINITY))
        }
        Type::Float64 => {
            Val::Float64(Some(f64::from_bits(bits)).filter(|it| !it.is_nan()).unwrap_or(f64::NEG_INFINITY))
        }
        Type::Char => Val::Char(random.pick(&['a', '"', 'é', '🍵'])),
        Type::String => Val::String(random.pick(&["", "tea", "thé", "\"茶\"\n🍵"]).into()),
        Type::List(list) => Val::List((0..random.below(4)).map(|_| sample(&list.ty(), random)).collect()),
        Type::Tuple(tuple) => Val::Tuple(tuple.types().map(|ty| sample(&ty, random)).collect()),
        Type::Record(record) => {
            Val::Record(record.fields().map(|it| (it.name.into(), sample(&it.ty, random))).collect())
        }
        Type::Enum(cases) => Val::Enum(random.pick(&Vec::from_iter(cases.names())).into()),
        Type::Flags(flags) => Val::Flags(flags.names().filter(|_| random.below(2) == 0).map(String::from).collect()),
        Type::Option(option) => Val::Option(boxed(Some(option.ty()).filter(|_| random.below(3) > 0), random)),
        Type::Result(result) if random.below(2) == 0 => Val::Result(Ok(boxed(result.ok(), random))),
        Type::Result(result) => Val::Result(Err(boxed(result.err(), random))),
        Type::Variant(variant) => {
            let case = variant.cases().nth(random.below(variant.cases().len())).unwrap();
            Val::Variant(case.name.into(), boxed(case.ty, random))
        }
        other => panic!("{other:?}"),
    }
}

/// The mapping of `docs/values.md`, written a second time.
fn to_json(ty: &Type, val: &Val) -> Value {
    let wide = |number: i128| if number.abs() < 1 << 53 { json!(number) } else { json!(number.to_string()) };
    let float = |number: f64, text: String| match number.is_finite() {
        true => json!(text.parse::<f64>().unwrap()),
        false => json!(text.replace("inf", "Infinity")),
    };
    let payload = |ty: Option<Type>, val: &Option<Box<Val>>| ty.zip(val.as_ref()).map(|(ty, val)| to_json(&ty, val));
    match (ty, val) {
        (_, Val::Bool(it)) => json!(it),
        (_, Val::U8(it)) => json!(it),
        (_, Val::S8(it)) => json!(it),
        (_, Val::U16(it)) => json!(it),
        (_, Val::S16(it)) => json!(it),
        (_, Val::U32(it)) => json!(it),
        (_, Val::S32(it)) => json!(it),
        (_, Val::U64(it)) => wide((*it).into()),
        (_, Val::S64(it)) => wide((*it).into()),
        (_, Val::Float32(it)) => {
            float((*it).into(), serde_json::to_string(it).unwrap().replace("null", &it.to_string()))
        }
        (_, Val::Float64(it)) => float(*it, it.to_string()),
        (_, Val::Char(it)) => json!(it),
        (_, Val::String(it) | Val::Enum(it) | Val::Variant(it, None)) => json!(it),
        (_, Val::Flags(it)) => json!(it),
        (Type::List(list), Val::List(items)) => {
            let items = items.iter().map(|item| to_json(&list.ty(), item));
            if list.ty() == Type::U8 {
                base64(Vec::from_iter(items.map(|it| it.as_u64().unwrap() as u8))).into()
            } else {
                items.collect()
            }
        }
        (Type::Tuple(tuple), Val::Tuple(items)) => {
            tuple.types().zip(items).map(|(ty, item)| to_json(&ty, item)).collect()
        }
        (Type::Record(record), Val::Record(fields)) => {
            record.fields().zip(fields).map(|(it, (name, val))| (name, to_json(&it.ty, val))).collect()
        }
        (Type::Option(option), Val::Option(val)) => match (option.ty(), payload(Some(option.ty()), val)) {
            (Type::Option(_), Some(inner)) => json!({ "some": inner }),
            (_, inner) => json!(inner),
        },
        (Type::Result(result), Val::Result(Ok(val))) => json!({ "ok": payload(result.ok(), val) }),
        (Type::Result(result), Val::Result(Err(val))) => json!({ "err": payload(result.err(), val) }),
        (Type::Variant(variant), Val::Variant(name, val)) => {
            json!({ name: payload(variant.cases().find(|case| case.name == name).unwrap().ty, val) })
        }
        other => panic!("{other:?}"),
    }
}

struct Reference(Store<()>, Instance);

impl Reference {
    fn new(component: &Component) -> Self {
        let mut store = Store::new(component.engine(), ());
        let instance = Linker::new(component.engine()).instantiate(&mut store, component).unwrap();
        Self(store, instance)
    }

    fn call(&mut self, name: &str, params: &[Val]) -> wasmtime::Result<Option<Val>> {
        let func = self.1.get_func(&mut self.0, name).unwrap();
        let mut result = func.ty(&self.0).results().next().map(|_| Val::Bool(false));
        func.call(&mut self.0, params, result.as_mut_slice()).map(|()| result)
    }
}

/// Loads `memory` on both sides, and returns what `give` makes of it, unless both refuse it.
async fn give(session: &Session, component: &Component, ty: &Type, memory: &[u8]) -> Option<Value> {
    let mut reference = Reference::new(component);
    reference.call("load", &[Val::List(memory.iter().copied().map(Val::U8).collect())]).unwrap();
    session.call("load").typed::<_, ()>((memory.to_vec(),)).await.result.unwrap();
    let expected = reference.call("give", &[]).ok().map(|val| to_json(ty, &val.unwrap()));
    let actual = session.call("give").value(&Value::Null).await.result;
    assert!(actual.as_ref().err().is_none_or(|error| error.code() == ErrorCode::Crashed), "{actual:?}");
    assert_eq!(actual.ok(), expected, "{ty:?}");
    expected
}

#[tokio::test]
async fn a_guest_gets_and_gives_what_it_would_through_val() {
    let (lab, engine) = (Lab::cold(), Engine::default());
    let (host, mut refused, mut accepted) = (lab.host().await, 0, 0);
    for seed in 0..TYPES {
        let random = &mut Random(seed);
        let binary = component(random);
        let (component, path) = (Component::new(&engine, &binary).unwrap(), lab.write("a.wasm", &binary));
        let fresh = async || host.load(&path).await.unwrap().connect();
        // It keeps the code loaded.
        let _held = fresh().await;
        let mut probe = Reference::new(&component);
        let ty = probe.1.get_func(&mut probe.0, "take").unwrap().ty(&probe.0).params().next().unwrap().1;
        for _ in 0..6 {
            let (val, mut reference, session) = (sample(&ty, random), Reference::new(&component), fresh().await);
            let input = json!({ "v": to_json(&ty, &val) });
            reference.call("take", &[val]).unwrap();
            session.call("take").value(&input).await.result.unwrap();
            let expected = to_json(
                &reference.1.get_func(&mut reference.0, "dump").unwrap().ty(&reference.0).results().next().unwrap(),
                &reference.call("dump", &[]).unwrap().unwrap(),
            );
            let mut memory = session.call("dump").typed::<_, (Vec<u8>,)>(()).await.result.unwrap().0;
            assert_eq!(base64(&memory), expected, "seed {seed}: {input}");

            // What `take` has left is nearly a value, so changing a few bytes finds the edges.
            for _ in 0..6 {
                *if give(&fresh().await, &component, &ty, &memory).await.is_some() {
                    &mut accepted
                } else {
                    &mut refused
                } += 1;
                let at = random.below(memory.len()) % random.pick(&[16, 64, usize::MAX]);
                memory[at] = random.pick(&[0, 0, 1, 2, 128, 136, 216, 255]);
            }
        }
    }
    assert!(accepted > 1000 && refused > 300, "{accepted} results were accepted, and {refused} refused");
}
