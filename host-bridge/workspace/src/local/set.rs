//! A tenant's records as one value. An operation that changes or lists them reads them all, and its changes are stored
//! only if nobody else's came first, so references hold without any rule in the database.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use witcell_core::Risk;
use witcell_core::ids::{hex, random_bytes};

use crate::activity::time_text;
use crate::api::{HostExt, WorkspaceApi, WorkspaceLock, WorkspaceQuotas};
use crate::error::{Outcome, WorkspaceError};
use crate::kinds::{Kind, PROVIDER};
use crate::request::{Arguments, Request};
use crate::store::{Document, Edit};

pub(super) struct RecordSet {
    /// Each with its kind, oldest first.
    records: Vec<(String, Value)>,
    edit: Edit,
    pub quotas: WorkspaceQuotas,
}

/// Only the record that the request names, and the provider that it has. They are read by their keys.
pub(super) async fn read_one(request: &Request<'_>, kind: &Kind) -> Outcome<RecordSet> {
    let (tenant, mut records) = (request.tenant(), Vec::new());
    let WorkspaceApi { store, .. } = tenant.host.workspace_api();
    let mut wanted = Some((kind.prefix, request.arguments.text(kind.id).to_owned()));
    while let Some((prefix, uuid)) = wanted.take()
        && let Some(text) = store.record(&tenant.id, prefix, &uuid).await?
    {
        let record = request.blocking(move || parse_record(&text)).await?;
        wanted =
            (kind.is_model() && records.is_empty()).then(|| (PROVIDER.prefix, record.text("provider_uuid").into()));
        records.push((prefix.into(), record));
    }
    Ok(RecordSet { records, edit: Edit::default(), quotas: WorkspaceQuotas::of(tenant) })
}

fn parse_record(text: &str) -> Outcome {
    text.parse().map_err(|_| WorkspaceError::application("a record of the workspace is damaged"))
}

/// Runs `operation` with its arguments, again if need be.
pub(super) async fn transact<T: Send + 'static>(
    request: &Request<'_>,
    operation: impl Fn(&mut RecordSet, &Value) -> Outcome<T> + Send + Sync + 'static,
) -> Outcome<T> {
    let (tenant, call) = (request.tenant(), Arc::new((operation, request.arguments.clone())));
    let (store, quotas) = (&tenant.host.workspace_api().store, WorkspaceQuotas::of(tenant));
    // Writers in this process take turns, and so one tenant never has more than one job before the database.
    let _turn =
        if request.operation.risk == Risk::Read { None } else { Some(tenant.state::<WorkspaceLock>().0.lock().await) };
    loop {
        let ((revision, rows), call) = (store.records(&tenant.id).await?, call.clone());
        let attempt = request.blocking(move || -> Outcome<_> {
            let before: usize = rows.iter().map(|(.., text)| text.len()).sum();

            let records = rows.into_iter().map(|(kind, _, text)| Ok((kind, parse_record(&text)?)));
            let mut set = RecordSet {
                records: records.collect::<Outcome<_>>()?,
                edit: Edit { revision, ..Edit::default() },
                quotas,
            };
            let result = call.0(&mut set, &call.1)?;
            set.check_size(before).map(|()| (result, set.edit))
        });
        let (result, edit) = attempt.await?;
        if edit.records.is_empty() || store.edit_records(&tenant.id, edit).await? {
            return Ok(result);
        }
    }
}

pub(super) fn new_uuid() -> String {
    let mut bytes = random_bytes::<16>();
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-")
}

pub(crate) fn over_quota(what: &str, limit: u64) -> WorkspaceError {
    WorkspaceError::application(format!("{what} would pass the tenant's quota of {limit}; delete some first"))
        .with_details(json!({ "reason": "quota" }))
}

impl RecordSet {
    pub fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.records.iter().filter(move |(own, _)| own == kind).map(|(_, record)| record)
    }

    pub fn find(&self, kind: &str, uuid: &str) -> Option<&Value> {
        self.records.iter().find(|(own, record)| own == kind && record["uuid"] == uuid).map(|(_, record)| record)
    }

    /// The record that the arguments name.
    pub fn named(&self, kind: &Kind, arguments: &Value) -> Outcome {
        let uuid = arguments.text(kind.id);
        self.find(kind.prefix, uuid).cloned().ok_or_else(|| kind.not_found(uuid))
    }

    /// Adds a record or replaces it, and sets its times. Returns it as stored.
    pub fn put(&mut self, kind: &str, mut record: Value) -> Value {
        let (now, uuid) = (time_text(Timestamp::now().as_microsecond()), record.text("uuid").to_owned());
        let position = self.records.iter().position(|(own, old)| own == kind && old["uuid"] == *uuid);
        record["created_at"] = position.map_or(json!(now), |at| self.records[at].1["created_at"].clone());
        record["updated_at"] = now.into();
        self.edit.records.push((kind.into(), uuid, Some(record.to_string())));
        match position {
            Some(at) => self.records[at].1 = record.clone(),
            None => self.records.push((kind.into(), record.clone())),
        }
        record
    }

    pub fn add(&mut self, kind: &str, mut fields: Map<String, Value>) -> Value {
        fields.insert("uuid".into(), new_uuid().into());
        self.put(kind, fields.into())
    }

    /// Deletes the records of a kind whose `field` has this value. A file's passages go with it.
    pub fn remove(&mut self, kind: &str, field: &str, value: &Value) {
        let gone = self.records.extract_if(.., |(own, record)| own == kind && record[field] == *value);
        self.edit.records.extend(gone.map(|(kind, record)| (kind, record.text("uuid").into(), None)));
    }

    pub fn attach(&mut self, document: Document) {
        self.edit.document = Some(document);
    }

    /// A change that frees room always passes, so a workspace over a lowered quota can shrink.
    fn check_size(&self, before: usize) -> Outcome<()> {
        let adds = self.edit.records.iter().any(|(.., record)| record.is_some());
        let after: usize = self.records.iter().filter(|_| adds).map(|(_, record)| record.to_string().len()).sum();
        match self.quotas.workspace_records {
            limit if after as u64 > limit && after > before => {
                Err(over_quota("the bytes of the workspace's records", limit))
            }
            _ => Ok(()),
        }
    }
}
