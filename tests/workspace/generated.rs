//! The files that come from the catalogue. `WITCELL_GENERATE=1 cargo test generated` writes them.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::{Value, json};
use witcell::{Availability, LangBot, Risk, WorkspaceOperation};

use crate::support::guests::repository;
use crate::support::{Lab, assert_says};

fn keep_current(path: &str, text: String) {
    let path = repository().join(path);
    if std::env::var_os("WITCELL_GENERATE").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == text,
        "run `WITCELL_GENERATE=1 cargo test generated` for {path:?}"
    );
}

/// `taken` are the names that the generated type has a method of its own for.
fn identifier(name: &str, taken: &[&str]) -> String {
    const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn else enum extern \
        false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static \
        struct super trait true try type typeof unsafe unsized use virtual where while yield";
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_reserved = KEYWORDS.split(' ').chain(taken.iter().copied()).any(|word| word == name);
    format!("{}{name}{}", if name.starts_with(char::is_numeric) { "_" } else { "" }, if is_reserved { "_" } else { "" })
}

pub fn type_name(parts: &[&str]) -> String {
    let words = parts.iter().flat_map(|part| part.split('_'));
    let name: String = words.map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    if name.is_empty() { "Workspace".into() } else { name }
}

fn method(parts: &[&str]) -> String {
    let (last, parent) = parts.split_last().unwrap();
    identifier(last, if parent.is_empty() { &["call", "list", "run_id", "offered"] } else { &[] })
}

/// The schema of a value that is not `null`, and whether `null` will do too.
pub fn without_null(schema: &Value) -> (&Value, bool) {
    schema["anyOf"].get(0).map_or((schema, false), |first| (first, true))
}

fn rust_type(schema: &Value) -> &'static str {
    match (schema["type"].as_str().unwrap(), schema["items"]["type"].as_str()) {
        ("string", _) => "&str",
        ("integer", _) => "i64",
        ("number", _) => "f64",
        ("boolean", _) => "bool",
        ("array", Some("string")) => "&[&str]",
        _ => "impl serde::Serialize",
    }
}

/// The required arguments in their order, and then the others, each with its schema.
pub fn arguments(operation: &WorkspaceOperation) -> [Vec<(&str, &Value)>; 2] {
    let schema = &operation.input_schema;
    let required: Vec<_> =
        schema["required"].as_array().into_iter().flatten().map(|name| name.as_str().unwrap()).collect();
    let others =
        schema["properties"].as_object().unwrap().keys().map(String::as_str).filter(|name| !required.contains(name));
    let others = others.collect::<Vec<_>>();
    [required, others].map(|names| names.into_iter().map(|name| (name, &schema["properties"][name])).collect())
}

/// A valid value that is not the default.
pub fn sample(schema: &Value) -> Value {
    let (default, schema) = (&schema["default"], without_null(schema).0);
    match schema["type"].as_str().unwrap() {
        "string" if schema["format"] == "date-time" => json!("2030-01-02T03:04:05+08:00"),
        "string" => schema["enum"].get(0).cloned().unwrap_or(json!("x")),
        "integer" => json!(7),
        "number" => json!(7.5),
        "boolean" => json!(*default != true),
        "array" => json!([sample(&schema["items"])]),
        _ => schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, it)| (name.clone(), sample(it)))
            .collect(),
    }
}

fn sdk<'a>(operations: impl Iterator<Item = &'a WorkspaceOperation>) -> String {
    let mut text = String::from(
        "//! A type for each operation and for each group of them. It is generated from the host's catalogue.\n\n\
         #![allow(clippy::should_implement_trait)]\n\nuse super::Workspace;\nuse super::macros::Arguments;\n",
    );
    let mut groups = BTreeSet::new();
    for operation in operations {
        let (id, parts) = (&operation.id, operation.id.split('.').collect::<Vec<_>>());
        let path = |end: usize| format!("{}.{}", type_name(&parts[..end - 1]), method(&parts[..end]));
        text += "\n";
        for end in (1..parts.len()).filter(|end| groups.insert(parts[..*end].join("."))) {
            writeln!(text, "group! {{ {} -> {} = {:?} }}", path(end), type_name(&parts[..end]), parts[..end].join("."))
                .unwrap();
        }
        let [required, optional] = arguments(operation);
        let required = required.iter().map(|(name, schema)| match without_null(schema) {
            (schema, true) => format!("{name:?} {}: Option<{}>", identifier(name, &[]), rust_type(schema)),
            (schema, false) => format!("{name:?} {}: {}", identifier(name, &[]), rust_type(schema)),
        });
        let (summary, risk, required) =
            (&operation.summary, operation.risk.as_str(), required.collect::<Vec<_>>().join(", "));
        write!(text, "operation! {{\n    /// {summary} Its risk is `{risk}`, and its grant `{id}`.\n").unwrap();
        write!(text, "    {}({required}) -> {}Call = {id:?}", path(parts.len()), type_name(&parts)).unwrap();
        for (name, schema) in optional {
            let (setter, kind) = (identifier(name, &["send"]), rust_type(without_null(schema).0));
            write!(text, ",\n    {name:?} {setter}: {kind} = {:?}", schema["default"].to_string()).unwrap();
        }
        text += "\n}\n";
    }
    text
}

/// For the guest `steward`: a call of each typed method, with a sample for every argument.
fn typed_calls<'a>(operations: impl Iterator<Item = &'a WorkspaceOperation>) -> String {
    let mut text = String::from("// Generated from the catalogue by tests/workspace/generated.rs.\nmatch id {\n");
    let literal = |schema: &Value| match (rust_type(without_null(schema).0), sample(schema)) {
        ("&[&str]", list) => format!("&{list}"),
        ("impl serde::Serialize", value) => format!("json!({value})"),
        (_, value) => value.to_string(),
    };
    for operation in operations {
        let (parts, [required, optional]) = (operation.id.split('.').collect::<Vec<_>>(), arguments(operation));
        let chain: Vec<_> = (1..=parts.len()).map(|end| method(&parts[..end])).collect();
        let given = required
            .iter()
            .map(|(_, it)| if without_null(it).1 { format!("Some({})", literal(it)) } else { literal(it) });
        let options: String =
            optional.iter().map(|(name, it)| format!(".{}({})", identifier(name, &["send"]), literal(it))).collect();
        let (chain, given) = (chain.join("()."), given.collect::<Vec<_>>().join(", "));
        writeln!(text, "    {:?} => workspace().{chain}({given}){options}.send(),", operation.id).unwrap();
    }
    text + "    _ => panic!(\"no method for {id}\"),\n}\n"
}

/// `rows` has each operation as the local workspace, and a LangBot with a key, with a token and with both have it.
fn table(rows: &[[Availability; 4]]) -> String {
    let count = |backend: usize| rows.iter().filter(|row| row[backend].unavailable.is_none()).count();
    let neither = rows.iter().filter(|row| row[0].unavailable.is_some() && row[3].unavailable.is_some()).count();
    let mut text = format!(
        "# Workspace operations\n\nThis page is generated from the catalogue. Of the {} operations of \
         [the workspace API](workspace.md), the local workspace\nserves {}, LangBot {}, and neither {neither}. \
         `witcell workspace operations --json` prints their schemas.\n\n\
         A `?` marks an optional argument, and \"endpoint\" an operation that [carries one](workspace.md#secrets-and-endpoints).\n\
         The LangBot column names the credential that it takes.\n",
        rows.len(),
        count(0),
        count(3)
    );
    let mut domain = "";
    for [local, by_key, by_token, _] in rows {
        let operation = &local.operation;
        if std::mem::replace(&mut domain, operation.id.split('.').next().unwrap()) != domain {
            write!(text, "\n## {domain}\n\n| Operation | Does | Risk | The granter needs | Local | LangBot |\n|---|---|---|---|---|---|\n").unwrap();
        }
        let [required, optional] = arguments(operation);
        let names = required
            .iter()
            .map(|(name, _)| name.to_string())
            .chain(optional.iter().map(|(name, _)| format!("{name}?")));
        let local = local.unavailable.as_ref().map_or("yes".into(), |reason| {
            format!("no: {}", reason.split(", so").next().unwrap().trim_start_matches("the local workspace "))
        });
        let langbot = match (&by_key.unavailable, &by_token.unavailable) {
            (None, None) => "either",
            (None, _) => "API key",
            (_, None) => "token",
            _ => "no: it has no route",
        };
        let risk = format!("{}{}", operation.risk.as_str(), if operation.carries_endpoint { ", endpoint" } else { "" });
        let (WorkspaceOperation { id, summary, permission, .. }, names) =
            (operation, names.collect::<Vec<_>>().join(", "));
        writeln!(text, "| `{id}({names})` | {summary} | {risk} | `{permission}` | {local} | {langbot} |").unwrap();
    }
    text
}

#[tokio::test]
async fn the_sdk_and_the_manual_follow_the_catalogue() {
    let lab = Lab::new();
    let (host, server) = (lab.host().await, LangBot::new("http://langbot.invalid"));
    let mut columns = Vec::new();
    let (key, token) = (server.clone().api_key("12345678"), server.token("12345678"));
    for langbot in [None, Some(key.clone()), Some(token), Some(key.token("12345678"))] {
        host.set_langbot(langbot).await.unwrap();
        columns.push(host.workspace_operations().await.unwrap());
    }
    let rows: Vec<_> =
        (0..columns[0].len()).map(|row| [0, 1, 2, 3].map(|column| columns[column][row].clone())).collect();
    let operations = || rows.iter().map(|row| &row[0].operation);
    keep_current("guest-sdk/src/workspace/operations.rs", sdk(operations()));
    keep_current("tests/guests/steward/src/typed.in", typed_calls(operations()));
    keep_current("guest-sdk/python/witcell/_operations.py", super::scripting::python(&Vec::from_iter(operations())));
    keep_current("guest-sdk/js/operations.js", super::scripting::javascript(&Vec::from_iter(operations())));
    keep_current("docs/workspace-operations.md", table(&rows));
}

#[test]
fn keywords_are_escaped_and_the_original_names_are_sent() {
    let text = json!({ "type": "string", "default": "" });
    let schema = json!({ "properties": { "type": text, "send": text, "max-age": text }, "required": ["type"] });
    let code =
        sdk([&WorkspaceOperation::new("list.mod.move", "Moves.", Risk::Write, "resource.manage", schema)].into_iter());
    for expected in [
        "Workspace.list_ -> List = \"list\"",
        "List.mod_ -> ListMod = \"list.mod\"",
        "ListMod.move_(\"type\" type_: &str) -> ListModMoveCall = \"list.mod.move\"",
        "\"max-age\" max_age: &str",
        "\"send\" send_: &str",
    ] {
        assert_says(&code, expected);
    }
}
