//! The contract of the stores' traits. Each test runs in memory and on SQLite, and under
//! `tests/cluster/with-services` on PostgreSQL too.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::io::AsyncReadExt;
use witcell::{ErrorCode, Stores};
use witcell_core::Threads;
use witcell_core::ids::{PluginId, TenantId, random_id};
use witcell_core::store::{Change, Space};
use witcell_postgres::{Objects, Postgres};
use witcell_sqlite::Sqlite;
use witcell_storage::BlobFiles;
use witcell_storage::store::{BlobRecord, KvBatch};
use witcell_workspace::store::{Activity, Document, Edit, Filter, GroupBy, Page};

use crate::support::{Lab, failed};

async fn on_each(test: impl AsyncFn(Stores)) {
    let lab = Lab::new();
    test(Stores::in_memory()).await;
    test(Stores::of(
        Arc::new(Sqlite::open(&lab.path("sqlite")).unwrap()),
        Arc::new(BlobFiles::new(lab.path("sqlite/blobs"))),
    ))
    .await;
    if let Some(shared) = &lab.shared {
        let threads = Arc::new(Threads::start("store", NonZeroUsize::MIN).unwrap());
        let objects = Arc::new(Objects::open(Some(&shared.blobs), &lab.home(), Vec::new(), threads.clone()).unwrap());
        let database = Postgres::open(shared.store.clone(), Vec::new(), objects.clone(), None, &threads).await.unwrap();
        objects.pair(&database).await.unwrap();
        test(Stores::of(Arc::new(database), objects)).await;
    }
}

fn tenant(id: &str) -> TenantId {
    TenantId::parse(id).unwrap()
}

fn space(tenant_id: &str) -> Space {
    Space { tenant: tenant(tenant_id), owner: "owner".into(), is_installed: false }
}

fn batch(expect: &[(&str, Option<&str>)], writes: &[(&str, Option<&str>)], quota: u64) -> KvBatch {
    let entries = |entries: &[(&str, Option<&str>)]| {
        entries.iter().map(|(key, value)| (key.to_string(), value.map(String::from))).collect()
    };
    KvBatch::new(entries(expect), entries(writes), quota)
}

#[tokio::test]
async fn values_are_written_together_under_their_conditions_and_quota() {
    on_each(async |Stores { kv, .. }| {
        let (own, other) = (space("a"), space("b"));
        assert!(
            kv.kv_write(&own, batch(&[("k", None)], &[("k", Some("1")), ("k\0", Some("2")), ("l", Some("3"))], 7))
                .await
                .unwrap()
        );
        assert!(!kv.kv_write(&own, batch(&[("k", Some("2"))], &[("l", None)], 7)).await.unwrap());
        failed(
            kv.kv_write(&own, batch(&[], &[("k", Some("0")), ("m", Some("4"))], 7)).await,
            ErrorCode::KvTotalQuotaExceeded,
        );
        assert_eq!(
            (kv.kv_get(&own, "k".into()).await.unwrap().as_deref(), kv.kv_usage(&own).await.unwrap()),
            (Some("1"), 7)
        );
        assert_eq!(kv.kv_keys(&own, "k".into(), String::new(), 9).await.unwrap(), ["k", "k\0"]);
        assert_eq!(kv.kv_keys(&own, String::new(), "k".into(), 1).await.unwrap(), ["k\0"]);
        let scan = async |space, prefix: &str, after: &str, limit| {
            serde_json::json!(kv.kv_scan(space, prefix.into(), after.into(), limit).await.unwrap())
        };
        assert_eq!(scan(&own, "k", "", 9).await, serde_json::json!([["k", "1"], ["k\0", "2"]]));
        assert_eq!(scan(&own, "", "k", 1).await, serde_json::json!([["k\0", "2"]]));
        assert_eq!(scan(&other, "", "", 9).await, serde_json::json!([]));
        assert_eq!((kv.kv_get(&other, "k".into()).await.unwrap(), kv.kv_usage(&other).await.unwrap()), (None, 0));
        assert!(kv.kv_write(&own, batch(&[("k", Some("1"))], &[("l", None)], 1)).await.unwrap());
        assert_eq!(kv.kv_usage(&own).await.unwrap(), 5);
    })
    .await;
}

#[tokio::test]
async fn writes_that_wait_together_keep_their_own_conditions_and_quotas() {
    on_each(async |Stores { kv, .. }| {
        let spaces = ["a", "b", "c", "d"].map(space);
        let all = async |batch: &dyn Fn(usize) -> KvBatch| {
            let writes = (0..40).map(|number| kv.kv_write(&spaces[number % 4], batch(number)));
            let results = join_all(writes).await.into_iter().map(|result| result.map_err(|error| error.code()));
            results.fold(HashMap::<_, usize>::new(), |mut counts, result| {
                *counts.entry(result).or_default() += 1;
                counts
            })
        };
        assert_eq!(all(&|_| batch(&[], &[("k", Some("long"))], 20)).await, [(Ok(true), 40)].into());
        assert_eq!(all(&|_| batch(&[("k", Some("l"))], &[("k", None)], 20)).await, [(Ok(false), 40)].into());
        let swap = |_| batch(&[("k", Some("long"))], &[("k", None), ("l", Some("1"))], 20);
        assert_eq!(all(&swap).await, [(Ok(true), 4), (Ok(false), 36)].into());
        let add = |number| batch(&[], &[(&format!("{number:02}"), Some("1"))], 20);
        assert_eq!(all(&add).await, [(Ok(true), 24), (Err(ErrorCode::KvTotalQuotaExceeded), 16)].into());
        for space in &spaces {
            let keys = kv.kv_keys(space, String::new(), String::new(), 99).await.unwrap();
            assert_eq!((kv.kv_usage(space).await.unwrap(), keys.len(), &*keys[6]), (20, 7, "l"));
        }
    })
    .await;
}

#[tokio::test]
async fn an_upload_counts_becomes_a_blob_and_ends_in_the_trash() {
    on_each(async |Stores { blobs, bytes, .. }| {
        let (own, id) = (space("a"), random_id());
        let record = |id: &str, size| BlobRecord { id: id.into(), size, media_type: "a/b".into(), filename: None };
        blobs.upload_begin(&own, record(&id, 0), 1).await.unwrap();
        failed(blobs.upload_begin(&own, record("second", 0), 1).await, ErrorCode::StorageQuotaExceeded);
        blobs.upload_grow(&own, id.clone(), 3, (3, None)).await.unwrap();
        failed(blobs.upload_grow(&own, id.clone(), 4, (3, None)).await, ErrorCode::BlobTotalQuotaExceeded);
        failed(blobs.upload_commit(vec![id.clone(), "absent".into()]).await, ErrorCode::InvalidRequest);
        assert_eq!((blobs.blobs(&own, None).await.unwrap(), blobs.blob_usage(&own).await.unwrap()), (vec![], 3));

        bytes.create_draft(&id).and_then(|()| bytes.append(&id, b"te")).and_then(|()| bytes.append(&id, b"a")).unwrap();
        bytes.keep(&id).await.unwrap();
        blobs.upload_commit(vec![id.clone()]).await.unwrap();
        let mut text = String::new();
        bytes.open(&id).await.unwrap().read_to_string(&mut text).await.unwrap();
        assert_eq!((&*text, bytes.read(&id, 1, 2).await.unwrap()), ("tea", b"ea".to_vec()));
        blobs.blob_delete(&space("b"), id.clone()).await.unwrap();
        assert_eq!(blobs.blobs(&own, Some(id.clone())).await.unwrap(), [record(&id, 3)]);

        blobs.blob_delete(&own, id.clone()).await.unwrap();
        assert_eq!((blobs.trash().await.unwrap(), blobs.blob_usage(&own).await.unwrap()), (vec![id.clone()], 0));
        bytes.delete(&id).await.unwrap();
        blobs.trash_forget(vec![id.clone()]).await.unwrap();
        assert_eq!((blobs.trash().await.unwrap(), bytes.size(&id).await.unwrap()), (vec![], None));
        assert!(!blobs.is_trash_held().await.unwrap());
        let _hold = blobs.hold_trash().await.unwrap();
        assert!(blobs.is_trash_held().await.unwrap());
    })
    .await;
}

#[tokio::test]
async fn blobs_are_found_by_their_name_or_its_beginning_oldest_first() {
    on_each(async |Stores { blobs, .. }| {
        for (id, name) in [
            ("4", Some("a%")),
            ("3", Some("a%茶")),
            ("2", Some("A%")),
            ("1", Some("a%")),
            ("5", Some("ab")),
            ("6", None),
        ] {
            let record =
                BlobRecord { id: id.into(), size: 0, media_type: "a/b".into(), filename: name.map(String::from) };
            blobs.upload_begin(&space("a"), record, 9).await.unwrap();
            blobs.upload_commit(vec![id.into()]).await.unwrap();
        }
        for (owner, is_prefix, ids) in [("a", false, "41"), ("a", true, "431"), ("b", true, "")] {
            let found = blobs.blobs_named(&space(owner), "a%".into(), is_prefix).await.unwrap();
            assert_eq!(String::from_iter(found.into_iter().map(|blob| blob.id)), ids);
        }
    })
    .await;
}

#[tokio::test]
async fn an_installation_changes_only_from_its_revision_and_takes_its_package_and_data_along() {
    on_each(async |Stores { installations, kv, .. }| {
        let (own, id) = (Space { is_installed: true, ..space("a") }, PluginId::parse("a.b").unwrap());
        let change = async |revision, record: Option<&str>| {
            let (digest, package) = record.map(|_| ("digest".into(), "bytes".into())).unzip();
            let change = Change {
                kept: Vec::new(),
                max_installations: u64::MAX,
                id: id.clone(),
                revision,
                record: record.map(String::from),
                digest,
                package,
                owner: "owner".into(),
            };
            installations.change_installation(&own.tenant, change).await.unwrap()
        };
        assert_eq!([change(0, Some("one")).await, change(0, Some("lost")).await], [true, false]);
        assert_eq!(installations.installations(&own.tenant).await.unwrap(), [("a.b".into(), "one".into())]);
        assert_eq!(installations.installation(&tenant("b"), &id).await.unwrap(), (0, None));
        assert_eq!(installations.package("digest").await.unwrap().unwrap(), b"bytes");
        kv.kv_write(&own, batch(&[], &[("k", Some("1"))], 9)).await.unwrap();

        assert!(change(1, None).await);
        kv.kv_purge(&own).await.unwrap();
        assert_eq!(installations.changes_after(1).await.unwrap(), [(2, "a".into(), "a.b".into())]);
        assert_eq!(
            (installations.package("digest").await.unwrap(), kv.kv_get(&own, "k".into()).await.unwrap()),
            (None, None)
        );
        failed(kv.kv_write(&own, batch(&[], &[("k", Some("1"))], 9)).await, ErrorCode::SessionExpired);
    })
    .await;
}

#[tokio::test]
async fn records_change_only_from_their_revision_and_passages_go_with_their_file() {
    on_each(async |Stores { workspace, .. }| {
        let own = tenant("a");
        let edit = |revision, record: Option<&str>| Edit {
            revision,
            records: vec![("file".into(), "f".into(), record.map(String::from))],
            document: None,
        };
        let passages =
            ["green tea", "black teas tea", "coffee", "milk", "water"].map(|text| (text.into(), text.into())).into();
        let document = Some(Document { base: "b".into(), file: "f".into(), passages });
        assert!(workspace.edit_records(&own, Edit { document, ..edit(0, Some("{}")) }).await.unwrap());
        assert!(!workspace.edit_records(&own, edit(0, None)).await.unwrap());
        assert_eq!(workspace.records(&own).await.unwrap(), (1, vec![("file".into(), "f".into(), "{}".into())]));
        assert_eq!(workspace.record(&own, "file", "f").await.unwrap().as_deref(), Some("{}"));
        assert_eq!(workspace.record(&tenant("b"), "file", "f").await.unwrap(), None);

        let search = async || {
            let hits = workspace.search(&own, "b".into(), vec!["tea".into()], 9).await.unwrap();
            Vec::from_iter(hits.iter().map(|hit| format!("{} {:.3}", hit.position, hit.score)))
        };
        assert_eq!(search().await, ["1 0.371", "0 0.305"]);
        assert!(workspace.edit_records(&own, edit(1, None)).await.unwrap());
        assert_eq!(search().await, [""; 0]);

        for value in [Some("x"), None] {
            workspace.set_setting(&own, "name", value.map(String::from)).await.unwrap();
            assert_eq!(workspace.setting(&own, "name").await.unwrap().as_deref(), value);
        }
    })
    .await;
}

#[tokio::test]
async fn activity_keeps_the_newest_of_each_class_and_is_filtered_and_grouped() {
    on_each(async |Stores { activity, .. }| {
        let own = tenant("a");
        let row = |(class, plugin, time): (&str, &str, i64)| Activity {
            class: class.into(),
            plugin: plugin.into(),
            time,
            outcome: "ok".into(),
            ..Activity::default()
        };
        let rows = [("rare", "p", 10), ("usual", "p", 20), ("usual", "q", 30), ("usual", "p", 40)].map(row);
        assert_eq!(activity.log(&own, rows.into(), 2).await.unwrap(), 4);
        activity.log_outcome(&own, Activity { id: 4, outcome: "broken".into(), ..Activity::default() }).await.unwrap();
        let ids = async |filter, offset| {
            let (rows, total) =
                activity.activity(&own, filter, Page { limit: 2, offset, oldest_first: false }).await.unwrap();
            (Vec::from_iter(rows.iter().map(|row| row.id)), total)
        };
        assert_eq!(ids(Filter::default(), 1).await, (vec![3, 1], 3));
        assert_eq!(
            ids(Filter { statuses: Some(vec!["completed".into()]), since: Some(30), ..Filter::default() }, 0).await,
            (vec![3], 1)
        );
        let groups = activity.activity_groups(&own, Filter::default(), GroupBy::Plugin).await.unwrap();
        let groups =
            Vec::from_iter(groups.iter().map(|it| (&*it.key, it.first_time, it.last_time, it.calls, it.failures)));
        assert_eq!(groups, [("p", 10, 40, 2, 1), ("q", 30, 30, 1, 0)]);

        activity.count_calls(&own, 2).await.unwrap();
        assert_eq!((activity.calls(&own).await.unwrap(), activity.calls(&tenant("b")).await.unwrap()), (2, 0));
    })
    .await;
}
