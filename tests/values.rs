//! The mapping between WIT values and JSON, CBOR and Rust.

use ciborium::{Value as Cbor, cbor};
use serde_json::{Value, json};
use witcell::wasmtime::component::{ComponentType, Lift, Lower};
use witcell::{ErrorCode, Payload, Session};

use crate::support::{Lab, assert_says, call, details, failed, guests, ok};

async fn values(lab: &Lab) -> Session {
    lab.session(&guests::rust("values")).await
}

async fn echo_text(session: &Session, kind: &str, value: &str) -> witcell::Result<String> {
    let output = session.call(&format!("echo.of_{kind}")).json(format!(r#"{{"value": {value}}}"#).as_bytes()).await;
    output.result.map(|bytes| String::from_utf8(bytes).unwrap())
}

async fn echo_cbor(session: &Session, kind: &str, value: Cbor) -> witcell::Result<Cbor> {
    let mut input = Vec::new();
    ciborium::into_writer(&Cbor::Map(vec![("value".into(), value)]), &mut input).unwrap();
    let output = session.call(&format!("echo.of_{kind}")).cbor(&input).await.result?;
    Ok(ciborium::from_reader(&output[..]).unwrap())
}

/// Values in the spelling that output uses.
const CANONICAL: &[(&str, &[&str])] = &[
    ("bool", &["true", "false"]),
    ("u8", &["0", "255"]),
    ("u16", &["65535"]),
    ("u32", &["4294967295"]),
    ("u64", &["9007199254740991", r#""9007199254740992""#, r#""18446744073709551615""#]),
    ("s8", &["-128", "127"]),
    ("s16", &["-32768"]),
    ("s32", &["-2147483648"]),
    ("s64", &["-9007199254740991", r#""-9007199254740992""#, r#""-9223372036854775808""#]),
    ("f32", &["0.1", "7.038531e-26", r#""NaN""#, r#""-Infinity""#]),
    ("f64", &["0.30000000000000004", "-0.0", "5e-324", r#""Infinity""#]),
    ("char", &[r#""a""#, r#""🦀""#]),
    ("string", &[r#""""#, r#""退款\n\u0000""#]),
    ("bytes", &[r#""""#, r#""AAH/""#, r#""AA==""#]),
    ("tuple", &[r#"["a",1]"#]),
    ("item", &[r#"{"unit_price":1,"label":"a","note":null}"#]),
    ("order", &[r#"{"items":[{"unit_price":1,"label":"a","note":"b"}],"attachment":"AQI="}"#]),
    ("json", &["null", r#"{"z":[1.50,123456789012345678901234567890],"a":" \" "}"#]),
    ("enum", &[r#""red""#, r#""dark_blue""#]),
    ("variant", &[r#""empty""#, r#"{"circle":1.5}"#, r#"{"line_to":[1,-2]}"#]),
    ("flags", &["[]", r#"["read","write_back"]"#]),
    ("option", &["null", "3"]),
    ("options", &["null", r#"{"some":null}"#, r#"{"some":3}"#]),
    ("results", &[r#"[{"ok":1},{"err":null}]"#]),
];

#[tokio::test]
async fn every_type_comes_back_unchanged_and_fits_its_schema() {
    let lab = Lab::new();
    let plugin = lab.load(&guests::rust("values"), "").await;
    let session = plugin.connect();
    for (kind, samples) in CANONICAL {
        let operations = plugin.workers()[0].operations();
        let operation = operations.iter().find(|operation| operation.name() == format!("echo.of_{kind}")).unwrap();
        for sample in *samples {
            assert_eq!(echo_text(&session, kind, sample).await.unwrap(), *sample);
            let value: Value = sample.parse().unwrap();
            assert!(jsonschema::is_valid(&operation.output_schema(), &value), "{kind} {sample}");
            assert!(jsonschema::is_valid(&operation.input_schema(), &json!({ "value": value })), "{kind} {sample}");
        }
    }
}

#[tokio::test]
async fn other_spellings_of_input_mean_the_same() {
    let lab = Lab::new();
    let session = values(&lab).await;
    for (kind, input, output) in [
        ("u64", "18446744073709551615", r#""18446744073709551615""#),
        ("s64", "9007199254740993", r#""9007199254740993""#),
        ("u32", r#""7""#, "7"),
        ("u32", "1e3", "1000"),
        ("u64", "9007199254740993.0", r#""9007199254740993""#),
        ("s8", "-120e-1", "-12"),
        ("f64", "2", "2.0"),
        ("bytes", "[0, 1, 255]", r#""AAH/""#),
        ("bytes", r#""AA""#, r#""AA==""#),
        ("item", r#"{"label": "a", "unit-price": 1}"#, r#"{"unit_price":1,"label":"a","note":null}"#),
        ("enum", r#""dark-blue""#, r#""dark_blue""#),
        ("variant", r#"{"line-to": [0, 0]}"#, r#"{"line_to":[0,0]}"#),
        ("variant", r#"{"empty": null}"#, r#""empty""#),
        ("flags", r#"["write-back", "read", "read"]"#, r#"["read","write_back"]"#),
        ("json", "{\r\n  \"a b\": [ \"\\\\\" , 2 ]\r\n}", r#"{"a b":["\\",2]}"#),
    ] {
        assert_eq!(echo_text(&session, kind, input).await.unwrap(), output);
    }
    for nothing in ["", " \r\n", "null", "{}", "\u{feff}{}"] {
        assert_eq!(session.call("plain.nothing").json(nothing.as_bytes()).await.result.unwrap(), b"null");
        assert_eq!(session.call("echo.of_option").json(nothing.as_bytes()).await.result.unwrap(), b"null");
    }
}

#[tokio::test]
async fn bad_input_is_refused_with_its_path_before_the_guest_starts() {
    let lab = Lab::new();
    let plugin = lab.load(&guests::rust("values"), "").await;
    let (session, lifecycle) = (plugin.connect(), plugin.lifecycle());
    let item = r#"{"unit_price": 1, "label": "a"}"#;
    let order = format!(r#"{{"attachment": "", "items": [{item}, {{"unit_price": -1}}]}}"#);
    for (kind, input, path, words) in [
        ("u8", "256", "value", "expected an integer from 0 to 255, found 256"),
        ("u8", "1.5", "value", "found 1.5"),
        ("u64", "18446744073709551616", "value", "an integer from 0 to 18446744073709551615"),
        ("u64", "4503599627370497.5", "value", "an integer"),
        ("u8", "0.99999999999999999", "value", "an integer"),
        ("u8", "1e-400", "value", "an integer"),
        ("u8", "[1]", "value", "found an array"),
        ("s8", r#""-129""#, "value", "found -129"),
        ("f32", "1e39", "value", "fits in 32 bits"),
        ("f64", r#""nan""#, "value", "a number"),
        ("bool", "1", "value", "true or false"),
        ("char", r#""ab""#, "value", "one character"),
        ("string", "null", "value", "expected a string, found null"),
        ("bytes", r#""!""#, "value", "base64"),
        ("bytes", "[1, 300]", "value[1]", "found 300"),
        ("tuple", r#"["a"]"#, "value", "an array of 2 items, found 1"),
        ("tuple", r#"["a", 1, 2]"#, "value", "found more"),
        ("item", r#"{"label": "a"}"#, "value.unit_price", "found nothing"),
        ("item", r#"{"lable": "a"}"#, "value.lable", "no such field; the fields are: `unit_price`, `label`, `note`"),
        ("item", r#"{"unit_price": 1, "unit-price": 2}"#, "value.unit_price", "given twice"),
        ("order", &order, "value.items[1].unit_price", "found -1"),
        ("enum", r#""blue""#, "value", "one of `red`, `dark_blue`"),
        ("variant", r#""circle""#, "value.circle", "found nothing"),
        ("variant", r#"{"empty": 1}"#, "value", "has no payload"),
        ("variant", r#"{"circle": 1, "empty": null}"#, "value", "several keys"),
        ("flags", r#"["execute"]"#, "value", "flags from `read`, `write_back`"),
        ("flags", "[1]", "value", "an array of flags"),
        ("options", "3", "value", r#"null or {"some": ...}"#),
        ("u8", r#"1, "extra": 2"#, "extra", "no such field"),
    ] {
        let error = failed(echo_text(&session, kind, input).await, ErrorCode::InputInvalid);
        assert_eq!(details(&error), json!({ "path": path }), "{error}");
        assert_says(error.message(), words);
    }
    for (input, words) in
        [(&b"{\"value\": "[..], "line 1 column 10"), (b"{} {}", "trailing"), (b"\xff\xfe{\0}\0", "UTF-8")]
    {
        let error = failed(session.call("echo.of_option").json(input).await.result, ErrorCode::InputInvalid);
        assert_says(error.message(), words);
    }
    assert_eq!(lifecycle.len(), 0);
}

#[tokio::test]
async fn cbor_has_native_bytes_floats_and_integers() {
    let lab = Lab::new();
    let session = values(&lab).await;
    let bytes = Cbor::Bytes(vec![0, 255]);
    for (kind, value) in [
        ("u64", u64::MAX.into()),
        ("s64", i64::MIN.into()),
        ("f32", 1.5.into()),
        ("f64", f64::NEG_INFINITY.into()),
        ("bytes", bytes.clone()),
        (
            "order",
            cbor!({ "items" => [{ "unit_price" => 1, "label" => "a", "note" => null }], "attachment" => bytes })
                .unwrap(),
        ),
        ("json", cbor!({ "a" => [1, -2, 0.5, null, true, "b", {}, []] }).unwrap()),
        ("variant", cbor!({ "line_to" => [1, -2] }).unwrap()),
        ("options", cbor!({ "some" => null }).unwrap()),
        ("flags", cbor!(["read"]).unwrap()),
    ] {
        assert_eq!(echo_cbor(&session, kind, value.clone()).await.unwrap(), value);
    }
    assert_eq!(session.call("plain.nothing").cbor(&[]).await.result.unwrap(), [0xf6]);
    for not_json in [bytes, f64::NAN.into(), cbor!({ 1 => 2 }).unwrap()] {
        failed(echo_cbor(&session, "json", not_json).await, ErrorCode::InputInvalid);
    }
    let deep = [&b"\xa1\x65value"[..], &[0x81; 100_000], &[0]].concat();
    for malformed in [&[0xa1][..], &[0xa0, 0x00], &deep] {
        failed(session.call("echo.of_json").cbor(malformed).await.result, ErrorCode::InputInvalid);
    }
}

#[tokio::test]
async fn a_returned_result_is_the_output_or_fails_the_call() {
    let lab = Lab::new();
    let session = values(&lab).await;
    assert_eq!(ok(&session, "echo.of_result", json!({ "value": { "ok": 4 } })).await, 4);
    let item = json!({ "unit_price": 1, "label": "a", "note": null });
    let outcome = call(&session, "echo.of_result", json!({ "value": { "err": item } })).await;
    assert_eq!(details(&failed(outcome.result, ErrorCode::WorkerRequestFailed)), item);

    assert_eq!(ok(&session, "plain.encode", json!({ "text": "hi" })).await, "aGk=");
    assert_eq!(ok(&session, "plain.decode", json!({ "bytes": "aGk=" })).await, "hi");
    assert_eq!(ok(&session, "plain.reverse", json!({ "bytes": [1, 0, 0] })).await, "AAAB");
    let outcome = call(&session, "plain.decode", json!({ "bytes": [255] })).await;
    assert!(!outcome.receipt.cold);
    assert_eq!(
        serde_json::to_value(outcome.result.unwrap_err()).unwrap(),
        json!({
            "code": "PLUGIN_WORKER_REQUEST_FAILED",
            "message": "the operation failed: not UTF-8",
            "retryable": false,
            "details": "not UTF-8",
        })
    );
}

#[derive(Clone, Debug, PartialEq, ComponentType, Lift, Lower)]
#[component(record)]
#[component(wasmtime_crate = witcell::wasmtime)]
struct LineItem {
    #[component(name = "unit-price")]
    unit_price: u32,
    label: String,
    note: Option<String>,
}

impl Payload for LineItem {
    fn size(&self) -> usize {
        (self.unit_price, &self.label, &self.note).size()
    }
}

#[tokio::test]
async fn rust_types_pass_without_json() {
    let lab = Lab::new();
    let session = values(&lab).await;
    let item = LineItem { unit_price: 3, label: "tea".into(), note: None };
    let (echoed,): (LineItem,) = session.call("echo.of_item").typed((item.clone(),)).await.result.unwrap();
    assert_eq!(echoed, item);
    let (text,): (String,) = session.call("plain.repeat").typed(("ab", 2_u32)).await.result.unwrap();
    assert_eq!(text, "abab");
    let (decoded,): (Result<String, String>,) =
        session.call("plain.decode").typed((vec![255_u8],)).await.result.unwrap();
    assert_eq!(decoded, Err("not UTF-8".into()));

    let mismatched = session.call("plain.repeat").typed::<_, (u32,)>(("ab", 2_u32)).await;
    assert_says(failed(mismatched.result, ErrorCode::InputInvalid).message(), "do not match `plain.repeat`");
    let by_name = call(&session, "plain.repeat", json!({ "text": "a", "how_often": 3 })).await;
    assert_eq!((by_name.result.unwrap(), by_name.receipt.cold), (json!("aaa"), false));
}

#[tokio::test]
async fn many_bytes_pass_by_name_alone_and_inside_a_record() {
    let lab = Lab::new();
    let session = values(&lab).await;
    let bytes = Cbor::Bytes(vec![7; 32 << 20]);
    assert!(echo_cbor(&session, "bytes", bytes.clone()).await.unwrap() == bytes);
    let order = Cbor::Map(vec![("items".into(), Cbor::Array(vec![])), ("attachment".into(), bytes)]);
    assert!(echo_cbor(&session, "order", order.clone()).await.unwrap() == order);
}

#[tokio::test]
async fn an_integer_beyond_64_bits_stays_exact_or_is_refused() {
    let lab = Lab::new();
    let session = values(&lab).await;
    let as_cbor = async |text: &str| {
        let mut input = Vec::new();
        ciborium::into_writer(&json!({ "text": text }), &mut input).unwrap();
        let output = session.call("plain.as_json").cbor(&input).await.result?;
        Ok::<_, witcell::Error>(ciborium::from_reader::<(String, u128, f64, i128, f64), _>(&output[..]).unwrap())
    };
    let text = r#"["\" 1", 18446744073709551617, -1.5e3, -18446744073709551617, 100000000000000000000]"#;
    assert_eq!(as_cbor(text).await.unwrap(), ("\" 1".into(), (1 << 64) + 1, -1500.0, -(1 << 64) - 1, 1e20));
    assert_says(as_cbor(&"7".repeat(40)).await.unwrap_err().message(), "has more than 128 bits");
    let refusal =
        failed(call(&session, "plain.as_json", json!({ "text": text })).await.result, ErrorCode::PayloadTooLarge);
    assert_says(refusal.message(), "the integer 18446744073709551617 has more than 64 bits");
    assert_eq!(ok(&session, "plain.as_json", json!({ "text": "100000000000000000000" })).await, json!(1e20));
}

#[tokio::test]
async fn an_inputs_type_is_in_wit_order() {
    let lab = Lab::new();
    let plugin = lab.load(&guests::rust("values"), "").await;
    let operation = plugin.workers()[0].operations().iter().find(|it| it.name() == "echo.of_item").unwrap();
    let member = |name, description: Value, ty| json!({ "name": name, "description": description, "type": ty });
    let fields = [
        member("unit_price", "In cents.".into(), json!({ "kind": "u32" })),
        member("label", Value::Null, json!({ "kind": "string" })),
        member("note", Value::Null, json!({ "kind": "option", "item": { "kind": "string" } })),
    ];
    let value = member("value", Value::Null, json!({ "kind": "record", "members": fields }));
    assert_eq!(operation.input_type(), json!({ "kind": "record", "members": [value] }));
}
