//! How exports become operations, and what they are called.

use serde_json::{Value, json};
use witcell::ErrorCode;

use crate::support::{Lab, assert_says, call, failed, guests, ok, wat};

#[tokio::test]
async fn an_operation_has_a_short_name_and_a_full_one() {
    let lab = Lab::new();
    let session = lab.session(&guests::rust("values")).await;
    for name in ["echo.of_u8", "test:values/echo#of-u8", "test:values/echo@1.0.0#of-u8"] {
        assert_eq!(ok(&session, name, json!({ "value": 1 })).await, 1);
    }
    for name in ["top_level", "top-level"] {
        assert_eq!(ok(&session, name, Value::Null).await, 7);
    }
}

#[tokio::test]
async fn namesakes_go_by_their_full_names_only() {
    let lab = Lab::new();
    let session = lab.session(&wat("namesakes")).await;
    assert_eq!(ok(&session, "first:pkg/tools#run", Value::Null).await, 1);
    assert_eq!(ok(&session, "second:pkg/tools#run", Value::Null).await, 2);
    let nested = failed(call(&session, "tools.inner", Value::Null).await.result, ErrorCode::OperationUnknown);
    assert_says(nested.message(), "an instance inside an interface");
    let error = failed(call(&session, "tools.run", Value::Null).await.result, ErrorCode::OperationUnknown);
    assert_eq!(
        error.message(),
        "`tools.run` is the short name of several operations; the operations are: `first:pkg/tools#run`, \
         `tools.only_here`, `second:pkg/tools#run`"
    );
}

#[tokio::test]
async fn exports_with_resources_are_listed_as_unsupported() {
    let lab = Lab::new();
    let plugin = lab.load(&guests::rust("values"), "").await;
    assert_eq!(
        serde_json::to_value(plugin.workers()[0].unsupported()).unwrap(),
        json!([{ "name": "handles.[constructor]counter", "reason": "it takes or returns resources" }])
    );
    let session = plugin.connect();
    let refused = call(&session, "handles.[constructor]counter", Value::Null).await;
    assert_says(failed(refused.result, ErrorCode::OperationUnknown).message(), "takes or returns resources");
    assert_eq!(ok(&session, "handles.count", Value::Null).await, 0);
}

#[tokio::test]
async fn schemas_describe_input_output_and_error() {
    let lab = Lab::new();
    let plugin = lab.load(&guests::rust("values"), "").await;
    let find = |name| plugin.workers()[0].operations().iter().find(|operation| operation.name() == name).unwrap();
    assert_eq!(
        find("plain.repeat").input_schema(),
        json!({
            "type": "object",
            "properties": {
                "text": { "type": "string", "description": "What to repeat.\n\nIt may be 空." },
                "how_often": { "type": "integer", "minimum": 0, "maximum": u32::MAX },
            },
            "required": ["text", "how_often"],
            "additionalProperties": false,
        })
    );
    assert_eq!(find("plain.repeat").error_schema(), None);
    assert_eq!(find("plain.nothing").output_schema(), json!({ "type": "null" }));
    assert_eq!(find("plain.reverse").output_schema(), json!({ "type": "string", "contentEncoding": "base64" }));
    assert_eq!(find("echo.of_result").error_schema().unwrap()["required"], json!(["unit_price", "label"]));
}

#[tokio::test]
async fn a_worker_is_named_only_when_several_have_the_operation() {
    let lab = Lab::new();
    let folder = lab.plugin(&wat("hostile"), "[workers.other]\ncomponent = 'payload/other.wat'");
    std::fs::copy(wat("counter"), folder.join("payload/other.wat")).unwrap();
    let session = lab.host().await.load(folder).await.unwrap().connect();
    assert_eq!(ok(&session, "burn", json!({ "rounds": 1 })).await, Value::Null);
    assert_says(
        failed(call(&session, "count", Value::Null).await.result, ErrorCode::OperationUnknown).message(),
        "name one",
    );
    assert_eq!(session.call("count").worker("other").value(&Value::Null).await.result.unwrap(), 1);
    let missing = session.call("count").worker("third").value(&Value::Null).await;
    assert_says(failed(missing.result, ErrorCode::OperationUnknown).message(), "`other` (count)");
}
