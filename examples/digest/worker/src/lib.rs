//! Reports on the workspace as far as it was granted to, and says what is missing.

use serde::Deserialize;
use witcell_guest::blobs;
use witcell_guest::workspace::{Error, ErrorCode, Value, json, workspace};

witcell_guest::worker!(Digest);

struct Digest;

/// The part of a pipeline or a knowledge base that matters here.
#[derive(Deserialize)]
struct Named {
    uuid: String,
    name: String,
    description: Option<String>,
}

impl Report {
    /// A member may grant only a part, so a denial is noted and is no failure.
    fn or_missing<T>(&mut self, operation: &str, result: Result<Vec<T>, Error>) -> Result<Vec<T>, Error> {
        match result {
            Err(error) if error.code == ErrorCode::PermissionDenied => {
                self.missing.push(operation.into());
                self.missing.dedup();
                Ok(Vec::new())
            }
            other => other,
        }
    }
}

impl Guest for Digest {
    fn digest(query: String) -> Result<Report, String> {
        let mut report = Report { pipelines: Vec::new(), passages: Vec::new(), missing: Vec::new() };
        let pipelines = workspace().pipeline().list().sort_order("ASC").send();
        for Named { name, description, .. } in report.or_missing("pipeline.list", pipelines)? {
            let description = description.filter(|text| !text.is_empty());
            report.pipelines.push(format!("{name}: {}", description.as_deref().unwrap_or("no description")));
        }
        let knowledge = workspace().knowledge().base();
        for base in report.or_missing::<Named>("knowledge.base.list", knowledge.list().send())? {
            let found = knowledge.retrieve(&base.uuid, &query).send();
            for passage in report.or_missing::<Value>("knowledge.base.retrieve", found)? {
                report.passages.extend(passage["content"][0]["text"].as_str().map(str::to_owned));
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
