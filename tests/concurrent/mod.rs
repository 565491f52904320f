//! Async components, streams and progress.

mod doors;
mod imports;
mod limits;
mod values;
mod wasi;

use serde_json::{Value, json};
use witcell::{Call, Follow, Outcome, Session};

use crate::support::{Lab, guests};

async fn flow(lab: &Lab) -> Session {
    lab.session(&guests::rust("flow")).await
}

fn row(n: u32) -> Value {
    json!({ "n": n, "text": "茶".repeat(n as usize % 3) })
}

/// With its updates as JSON.
async fn followed(call: Call<'_>, follow: Follow, input: Value) -> (Outcome<Value>, Vec<Value>) {
    let ((feed, updates), mut heard) = (follow.channel(), Vec::new());
    (updates.during(call.feed(feed).value(&input), |update| heard.push(json!(update))).await, heard)
}
