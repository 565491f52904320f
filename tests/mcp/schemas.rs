//! What models' APIs are told of a tool.

use std::ffi::OsStr;

use serde_json::{Value, json};

use super::Mcp;
use crate::agent::{MANIFEST, SKILL, furnish};
use crate::support::{Lab, assert_says, guests, wat};

/// The rules of `docs/mcp.md`.
fn assert_portable(schema: &Value) {
    let keys = Vec::from_iter(schema.as_object().unwrap().keys().map(String::as_str));
    if let Some(choices) = schema["anyOf"].as_array() {
        assert!(keys == ["anyOf"] && choices.iter().all(|choice| choice["type"].is_string()), "{schema}");
        return choices.iter().for_each(assert_portable);
    }
    let allowed: &[&str] = match schema["type"].as_str().unwrap_or_else(|| panic!("{schema}")) {
        "object" => &["properties", "required"],
        "array" => &["items", "minItems", "maxItems"],
        "string" => &["enum", "pattern", "minLength", "maxLength"],
        "integer" => &["minimum", "maximum"],
        "number" | "boolean" | "null" => &[],
        other => panic!("{other}"),
    };
    assert!(keys.iter().all(|key| ["type", "description"].contains(key) || allowed.contains(key)), "{schema}");
    for bound in ["minimum", "maximum"].into_iter().filter_map(|key| schema.get(key)) {
        i32::try_from(bound.as_i64().unwrap()).unwrap();
    }
    if schema["type"] == "array" {
        assert_portable(&schema["items"]);
    }
    schema["properties"].as_object().into_iter().flatten().for_each(|(_, property)| assert_portable(property));
}

fn tool<'a>(tools: &'a [Value], name: &str) -> &'a Value {
    tools.iter().find(|tool| tool["name"] == name).unwrap_or_else(|| panic!("{name}"))
}

#[test]
fn generated_types_get_portable_schemas_that_take_their_values() {
    let (lab, mut accepted) = (Lab::cold(), 0);
    let generated = Vec::from_iter((0..100).map(crate::codec::generated));
    let paths = generated.iter().enumerate().map(|(seed, (binary, _))| lab.write(&format!("t{seed}.wasm"), binary));
    let paths = Vec::from_iter(paths);
    let tools = Mcp::start(&lab, &Vec::from_iter(paths.iter().map(|path| path as &dyn AsRef<OsStr>))).tools();
    for (seed, (_, samples)) in generated.iter().enumerate() {
        let schema = &tool(&tools, &format!("t{seed}_take"))["inputSchema"];
        assert_portable(schema);
        // A model is not offered these two.
        for sample in samples.iter().filter(|it| !["null", "Infinity"].iter().any(|word| it.to_string().contains(word)))
        {
            jsonschema::validate(schema, &json!({ "v": sample })).unwrap();
            accepted += 1;
        }
    }
    assert!(accepted > 300, "{accepted}");
}

#[test]
fn each_kind_of_type_has_its_portable_form() {
    let lab = Lab::new();
    let folder = furnish(lab.plugin(&guests::rust("helper"), &MANIFEST.replace("\"door\"", "\"main\"")), SKILL);
    let mut mcp = Mcp::start(&lab, &[&guests::rust("values"), &folder, &"--grant", &"all"]);
    let tools = mcp.tools();
    tools
        .iter()
        .flat_map(|tool| [tool.get("inputSchema"), tool.get("outputSchema")])
        .flatten()
        .for_each(assert_portable);
    let input = |kind| &tool(&tools, &format!("values_echo_of_{kind}"))["inputSchema"]["properties"]["value"];
    let (byte, text) = (json!({ "type": "integer", "minimum": 0, "maximum": 255 }), json!({ "type": "string" }));
    assert_eq!((input("option"), input("f64")), (&byte, &json!({ "type": "number" })));
    assert_eq!(input("tuple")["items"], json!({ "anyOf": [text, byte] }));
    assert_eq!(input("tuple")["description"], "In this order: string, integer");
    assert_eq!(input("u64")["anyOf"][0], json!({ "type": "integer", "minimum": 0 }));
    assert_eq!(input("variant")["anyOf"][0], json!({ "type": "string", "enum": ["empty"] }));
    for (kind, value) in
        [("json", json!({ "a": [[1]] })), ("json", json!([1, "a"])), ("s64", json!("-9007199254740993"))]
    {
        jsonschema::validate(input(kind), &value).unwrap();
    }
    assert_eq!(tool(&tools, "plugin_workspace")["inputSchema"]["properties"]["payload"]["type"], "object");
    let item = mcp.call("values_echo_of_item", json!({ "value": { "unit_price": u32::MAX, "label": "a" } })).unwrap();
    jsonschema::validate(&tool(&tools, "values_echo_of_item")["outputSchema"], &item).unwrap();
}

#[test]
fn parameters_and_their_parts_keep_their_doc_comments() {
    let tools = Mcp::start(&Lab::new(), &[&guests::rust("values")]).tools();
    let parameters = |name| &tool(&tools, name)["inputSchema"]["properties"];
    let repeat = parameters("plain_repeat");
    assert_eq!(repeat["text"]["description"], "What to repeat.\n\nIt may be 空.");
    assert_eq!(repeat["how_often"].get("description"), None);
    let item = &parameters("echo_of_order")["value"]["properties"]["items"]["items"];
    assert_eq!(item["properties"]["unit_price"]["description"], "In cents.");
    assert_eq!(parameters("echo_of_enum")["value"]["description"], "`dark_blue`: Like the sea.");
    assert_eq!(parameters("echo_of_variant")["value"]["anyOf"][1]["description"], "By its radius.");
}

#[test]
fn annotations_say_what_the_grants_prove() {
    let lab = Lab::new();
    let permissions = "optional = ['storage.kv', 'net.fetch']\nhosts = ['a.example']\nworkspace_operations = ['bot.list', 'bot.delete']";
    let folder =
        lab.plugin(&wat("counter"), &format!("policies = {{ big = {{ fuel = 9 }} }}\n[permissions]\n{permissions}"));
    for (grants, read_only, open_world) in [
        ("policy:big", true, false),
        ("storage.kv", false, false),
        ("net.fetch", false, true),
        ("bot.list", true, true),
        ("bot.list,bot.delete", false, true),
    ] {
        let tools = Mcp::start(&lab, &[&folder, &"--grant", &grants]).tools();
        assert_eq!(
            tools[0]["annotations"],
            json!({ "readOnlyHint": read_only, "openWorldHint": open_world }),
            "{grants}"
        );
    }
}

#[test]
fn neither_a_toolchains_export_nor_an_unfit_operation_is_listed() {
    let lab = Lab::new();
    let lift = |param: &str| format!(r#"(param "{param}" u32) (canon lift (core func $i "f"))"#);
    let component = format!(
        r#"(component (core module $m (func (export "f") (param i32)) (func (export "g"))) (core instance $i (instantiate $m))
          (func $init {}) (instance $exports (export "init" (func $init))) (export "exports" (instance $exports))
          (func (export "wizer-initialize") (canon lift (core func $i "g")))
          (func (export "init") {}) (func (export "wordy") {}))"#,
        lift("app-name"),
        lift("app-name"),
        lift(&"a".repeat(65)),
    );
    let mut mcp = Mcp::start(&lab, &[&lab.write("a.wat", component)]);
    assert_eq!(mcp.names(), ["init"]);
    assert_eq!(mcp.call("exports_init", json!({ "app_name": 1 })), Err("-32602".into()));
    assert_says(&mcp.finish(), "`wordy` is not listed: a parameter's name has more than 64 characters");
}
