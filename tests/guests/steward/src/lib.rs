//! Calls the workspace API through the SDK.

use witcell_guest::workers::Call;
use witcell_guest::workspace::{Error, Value, json, workspace};

witcell_guest::worker!(Steward);

struct Steward;

fn answer(result: Result<Value, Error>) -> Json {
    let answer = match result {
        Ok(result) => json!({ "ok": true, "result": result }),
        Err(it) => json!({ "ok": false, "error": { "code": it.code, "message": it.message, "details": it.details } }),
    };
    Json { json_text: answer.to_string() }
}

impl Guest for Steward {
    fn call(id: String, arguments: Json) -> Json {
        answer(workspace().call(&id, arguments.json_text.parse::<Value>().unwrap()))
    }

    fn typed(id: String) -> Json {
        let id = id.as_str();
        answer(include!("typed.in"))
    }

    fn survey() -> Json {
        let listing = workspace().list();
        let survey = json!({
            "run": workspace().run_id(),
            "offered": Vec::from_iter(workspace().offered().into_iter().map(|it| it.id)),
            "granted": Value::from_iter(listing.operations.into_iter().map(|it| (it.id, it.unavailable))),
            "domains": Value::from_iter(listing.domains.into_iter().map(|it| (it.domain, it.count))),
        });
        Json { json_text: survey.to_string() }
    }

    fn delegate(id: String) -> Json {
        let answer: Value = Call::worker("other", "call").invoke(&json!({ "id": id, "arguments": {} })).unwrap();
        Json { json_text: answer.to_string() }
    }
}
