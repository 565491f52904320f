//! Reports on the workspace as far as it was granted to, and says what is missing.

use serde::Deserialize;
use witcell_guest::blobs;
use witcell_guest::workspace::{Value, json, workspace};

witcell_guest::worker!(Digest);

struct Digest;

/// The part of a pipeline or a knowledge base that matters here.
#[derive(Deserialize)]
struct Named {
    uuid: String,
    name: String,
    description: Option<String>,
}

/// What a whole report takes.
const NEEDED: [&str; 3] = ["pipeline.list", "knowledge.base.list", "knowledge.base.retrieve"];

impl Guest for Digest {
    fn digest(query: String) -> Result<Report, String> {
        // A member may grant only a part, and the rest of the report is still worth having.
        let granted = workspace().list().operations;
        let may = |id: &str| granted.iter().any(|operation| operation.id == id);
        let missing = NEEDED.into_iter().filter(|id| !may(id)).map(String::from).collect();
        let mut report = Report { pipelines: Vec::new(), passages: Vec::new(), missing };
        if may("pipeline.list") {
            for Named { name, description, .. } in workspace().pipeline().list().sort_order("ASC").send::<Vec<_>>()? {
                let description = description.filter(|text| !text.is_empty());
                report.pipelines.push(format!("{name}: {}", description.as_deref().unwrap_or("no description")));
            }
        }
        if may("knowledge.base.list") && may("knowledge.base.retrieve") {
            let knowledge = workspace().knowledge().base();
            for base in knowledge.list().send::<Vec<Named>>()? {
                for passage in knowledge.retrieve(&base.uuid, &query).send::<Vec<Value>>()? {
                    report.passages.extend(passage["content"][0]["text"].as_str().map(str::to_owned));
                }
            }
        }
        Ok(report)
    }

    fn learn(base: String, filename: String, markdown: String) -> Result<(), String> {
        let knowledge = workspace().knowledge();
        let uuid = match knowledge.base().list().send::<Vec<Named>>()?.into_iter().find(|known| known.name == base) {
            Some(known) => known.uuid,
            None => {
                let created: Value = knowledge.base().create(json!({ "name": base })).send()?;
                created["uuid"].as_str().unwrap_or_default().into()
            }
        };
        let blob = blobs::put(markdown.as_bytes(), Some("text/markdown"), Some(&filename))?;
        let stored = knowledge.file().store(&uuid, &blob.blob_id).send::<Value>();
        // The knowledge base has its own copy.
        blobs::delete(&blob.blob_id)?;
        Ok(stored.map(drop)?)
    }
}
