//! The component model's own assertions, run by name through JSON, and beside that on stock wasmtime.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde_json::{Value, json};
use wast::component::WastVal;
use wast::parser::{ParseBuffer, parse};
use wast::{Wast, WastArg, WastDirective, WastExecute, WastInvoke, WastRet};
use witcell::{ErrorCode, Host, Plugin};

use super::wast_stock::Stock;

use crate::support::{Lab, base64, call, details};

/// `ty` is the value's type as `docs/values.md` has it.
fn to_json(value: &WastVal<'_>, ty: &Value) -> Value {
    let whole =
        |number: i128| if number.unsigned_abs() < 1 << 53 { json!(number as i64) } else { json!(number.to_string()) };
    let float = |number: f64, text: String| match number {
        f64::INFINITY => json!("Infinity"),
        f64::NEG_INFINITY => json!("-Infinity"),
        _ if number.is_nan() => json!("NaN"),
        _ => json!(text.parse::<f64>().unwrap()),
    };
    let name = |name: &str| name.to_lowercase().replace('-', "_");
    let member =
        |wanted: &str| &ty["members"].as_array().unwrap().iter().find(|it| it["name"] == name(wanted)).unwrap()["type"];
    let case = |case: &str, payload: &Option<Box<WastVal<'_>>>| json!({ name(case): payload.as_ref().map(|it| to_json(it, member(case))) });
    match value {
        WastVal::Bool(it) => json!(it),
        WastVal::U8(it) => json!(it),
        WastVal::S8(it) => json!(it),
        WastVal::U16(it) => json!(it),
        WastVal::S16(it) => json!(it),
        WastVal::U32(it) => json!(it),
        WastVal::S32(it) => json!(it),
        WastVal::U64(it) => whole((*it).into()),
        WastVal::S64(it) => whole((*it).into()),
        WastVal::F32(it) => float(f32::from_bits(it.bits).into(), f32::from_bits(it.bits).to_string()),
        WastVal::F64(it) => float(f64::from_bits(it.bits), f64::from_bits(it.bits).to_string()),
        WastVal::Char(it) => json!(it),
        WastVal::String(it) => json!(it),
        WastVal::List(items) if ty["kind"] == "bytes" => {
            json!(base64(Vec::from_iter(items.iter().map(|byte| to_json(byte, ty).as_u64().unwrap() as u8))))
        }
        WastVal::List(items) => items.iter().map(|item| to_json(item, &ty["item"])).collect(),
        WastVal::Tuple(items) => {
            items.iter().zip(0..).map(|(item, at)| to_json(item, &ty["members"][at]["type"])).collect()
        }
        WastVal::Record(fields) => fields.iter().map(|(field, it)| (name(field), to_json(it, member(field)))).collect(),
        WastVal::Enum(own) | WastVal::Variant(own, None) => json!(name(own)),
        WastVal::Variant(own, payload) => case(own, payload),
        WastVal::Result(Ok(payload)) => case("ok", payload),
        WastVal::Result(Err(payload)) => case("err", payload),
        WastVal::Option(None) => Value::Null,
        WastVal::Option(Some(inner)) if ty["item"]["kind"] == "option" => {
            json!({ "some": to_json(inner, &ty["item"]) })
        }
        WastVal::Option(Some(inner)) => to_json(inner, &ty["item"]),
        WastVal::Flags(flags) => flags.iter().map(|flag| name(flag)).collect(),
    }
}

/// Returns the result as WIT has it, and its type.
async fn invoke(plugin: &Plugin, invoke: &WastInvoke<'_>) -> (witcell::Result<Value>, Value) {
    let worker = &plugin.workers()[0];
    let Some(name) = worker.operations().iter().find(|it| it.wit_name() == invoke.name).map(|it| it.name()) else {
        return (
            Err(witcell::Error::new(ErrorCode::OperationUnknown, format!("{:?}", worker.unsupported()))),
            Value::Null,
        );
    };
    let signatures = worker.signatures();
    let signature = signatures["operations"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    let input = invoke.args.iter().zip(signature["params"]["members"].as_array().unwrap()).map(|(argument, param)| {
        let WastArg::Component(value) = argument else { panic!("a core value") };
        (param["name"].as_str().unwrap(), to_json(value, &param["type"]))
    });
    let result = match call(&plugin.connect(), name, input.collect()).await.result {
        Ok(output) if signature["result"]["kind"] == "result" => Ok(json!({ "ok": output })),
        Err(error) if error.code() == ErrorCode::WorkerRequestFailed => Ok(json!({ "err": details(&error) })),
        other => other,
    };
    (result, signature["result"].clone())
}

/// A component that starts `inner`, and has an operation to make that happen.
fn starting(inner: &[u8]) -> Vec<u8> {
    let outer = r#"(component (component) (instance (instantiate 0))
      (core module $m (func (export "f"))) (core instance $i (instantiate $m)) (func (export "f") (canon lift (core func $i "f"))))"#;
    let (outer, mut binary) = (wat::parse_str(outer).unwrap(), Vec::new());
    // Its first section is the empty component: an id, a length and eight bytes.
    binary.extend(&outer[..9]);
    wasm_encoder::Encode::encode(inner, &mut binary);
    [&binary, &outer[18..]].concat()
}

/// For each assertion: its place, why it fails here if it does, and whether it holds on stock wasmtime.
async fn run_file(host: &Host, stock: &mut Stock, path: &Path) -> Vec<(String, Option<String>, bool)> {
    let text = std::fs::read_to_string(path).unwrap();
    let buffer = ParseBuffer::new(&text).unwrap();
    let (mut definitions, mut current, mut verdicts) = (HashMap::new(), None, Vec::new());
    let expect = |error: Option<witcell::Error>, code| match error {
        Some(error) if error.code() == code => None,
        other => Some(format!("{other:?}")),
    };
    for directive in parse::<Wast>(&buffer).unwrap().directives {
        let place = format!("{}:{}", path.file_stem().unwrap().display(), directive.span().linecol_in(&text).0 + 1);
        let mut start = async |binary: Vec<u8>| {
            stock.start(&binary).await;
            Some(host.load_bytes("test", binary).await)
        };
        let here = async |call| match &current {
            Some(Ok(plugin)) => invoke(plugin, call).await,
            Some(Err(refusal)) => (Err(witcell::Error::clone(refusal)), Value::Null),
            None => panic!("{place}: there is no component"),
        };
        let (failure, holds_on_stock) = match directive {
            WastDirective::Module(mut component) => {
                current = start(component.encode().unwrap()).await;
                continue;
            }
            WastDirective::ModuleDefinition(mut component) => {
                definitions.insert(component.name().map(|name| name.name()), component.encode().unwrap());
                continue;
            }
            WastDirective::ModuleInstance { module, .. } => {
                current = start(definitions[&module.map(|name| name.name())].clone()).await;
                continue;
            }
            WastDirective::Invoke(call) => {
                drop((here(&call).await, stock.call(&call).await));
                continue;
            }
            WastDirective::AssertReturn { exec: WastExecute::Invoke(call), results, .. } => {
                let ((output, ty), on_stock) = (here(&call).await, stock.call(&call).await);
                let expected = if let [WastRet::Component(value)] = &results[..] { Some(value) } else { None };
                let is_right = |output: &Value| *output == expected.map_or(Value::Null, |value| to_json(value, &ty));
                (
                    (!output.as_ref().is_ok_and(is_right)).then(|| format!("{output:?}")),
                    on_stock.is_ok_and(|it| Stock::is(it, expected)),
                )
            }
            WastDirective::AssertTrap { exec: WastExecute::Invoke(call), .. } => (
                expect(here(&call).await.0.err(), ErrorCode::Crashed),
                stock.call(&call).await.is_err_and(|is_trap| is_trap),
            ),
            WastDirective::AssertTrap { exec: WastExecute::Wat(mut component), .. } => {
                let binary = component.encode().unwrap();
                let started = async {
                    call(&host.load_bytes("test", starting(&binary)).await?.connect(), "f", Value::Null).await.result
                };
                (
                    expect(started.await.err(), ErrorCode::Crashed),
                    stock.is_valid(&binary) && !stock.start(&binary).await,
                )
            }
            WastDirective::AssertInvalid { mut module, .. } => {
                let binary = module.encode().unwrap();
                (
                    expect(host.load_bytes("test", binary.clone()).await.err(), ErrorCode::PackageInvalid),
                    !stock.is_valid(&binary),
                )
            }
            _ => panic!("{place}: this directive is not run"),
        };
        verdicts.push((place, failure, holds_on_stock));
    }
    verdicts
}

#[tokio::test]
#[ignore = "needs WITCELL_OUTSIDE"]
async fn outside_assertions_hold_where_they_do_on_stock_wasmtime() {
    let (lab, mut stock, mut counts) = (Lab::cold(), Stock::new(), BTreeMap::new());
    let host = lab.host().await;
    for group in ["async", "linking", "resources", "values"] {
        for entry in std::fs::read_dir(super::outside::folder().join("component-model/test").join(group)).unwrap() {
            for (place, failure, holds_on_stock) in run_file(&host, &mut stock, &entry.unwrap().path()).await {
                let [all, on_stock, here] = counts.entry(group).or_insert([0; 3]);
                (*all, *on_stock, *here) =
                    (*all + 1, *on_stock + u32::from(holds_on_stock), *here + u32::from(failure.is_none()));
                if let Some(failure) = failure.filter(|_| holds_on_stock) {
                    assert!(failure.contains("instantiates code that is passed in"), "{place}: {failure}");
                }
            }
        }
    }
    // All assertions, those that hold on stock wasmtime, and those that hold here.
    let expected = json!({
        "async": [176, 173, 173], "linking": [207, 207, 148], "resources": [17, 17, 17], "values": [131, 131, 131]
    });
    assert_eq!(json!(counts), expected);
}
