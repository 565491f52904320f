//! The component model's own tests of values and of resources, run by name through JSON.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};
use wast::component::WastVal;
use wast::parser::{ParseBuffer, parse};
use wast::{Wast, WastArg, WastDirective, WastExecute, WastInvoke, WastRet};
use witcell::{ErrorCode, Host, Plugin};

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
    let name = worker.operations().iter().find(|it| it.wit_name() == invoke.name).expect(invoke.name).name();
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

/// Returns how many assertions hold, and how many are about a component that needs async.
async fn run_file(host: &Host, path: &Path) -> (usize, usize) {
    let text = std::fs::read_to_string(path).unwrap();
    let buffer = ParseBuffer::new(&text).unwrap();
    let load = async |binary: Vec<u8>| match host.load_bytes("test", binary).await {
        Err(refusal) if refusal.message().contains("async functions") => None,
        other => Some(other.unwrap_or_else(|error| panic!("{}: {error}", path.display()))),
    };
    let (mut definitions, mut current, mut counts) = (HashMap::new(), None, (0, 0));
    for directive in parse::<Wast>(&buffer).unwrap().directives {
        let place = format!("{}:{}", path.display(), directive.span().linecol_in(&text).0 + 1);
        match (directive, &current) {
            (WastDirective::Module(mut component), _) => current = load(component.encode().unwrap()).await,
            (WastDirective::ModuleDefinition(mut component), _) => {
                definitions.insert(component.name().unwrap().name(), component.encode().unwrap());
            }
            (WastDirective::ModuleInstance { module, .. }, _) => {
                current = load(definitions[module.unwrap().name()].clone()).await
            }
            (WastDirective::AssertReturn { .. } | WastDirective::AssertTrap { .. }, None) => counts.1 += 1,
            (WastDirective::AssertReturn { exec: WastExecute::Invoke(call), results, .. }, Some(plugin)) => {
                let (output, ty) = invoke(plugin, &call).await;
                let expected = match &results[..] {
                    [WastRet::Component(value)] => to_json(value, &ty),
                    _ => Value::Null,
                };
                assert_eq!(output.map_err(|error| error.to_string()), Ok(expected), "{place}");
                counts.0 += 1;
            }
            (WastDirective::AssertTrap { exec: WastExecute::Invoke(call), .. }, Some(plugin)) => {
                assert_eq!(
                    invoke(plugin, &call).await.0.map_err(|error| error.code()),
                    Err(ErrorCode::Crashed),
                    "{place}"
                );
                counts.0 += 1;
            }
            _ => panic!("{place}: this directive is not run"),
        }
    }
    counts
}

#[tokio::test]
#[ignore = "needs WITCELL_OUTSIDE"]
async fn outside_assertions_on_values_and_resources_hold() {
    let (lab, mut counts) = (Lab::cold(), std::collections::BTreeMap::new());
    let host = lab.host().await;
    for group in ["values", "resources"] {
        for entry in std::fs::read_dir(super::outside::folder().join("component-model/test").join(group)).unwrap() {
            let ((held, with_async), total) =
                (run_file(&host, &entry.unwrap().path()).await, counts.entry(group).or_insert((0, 0)));
            *total = (total.0 + held, total.1 + with_async);
        }
    }
    assert_eq!(Vec::from_iter(counts), [("resources", (17, 0)), ("values", (96, 35))]);
}
