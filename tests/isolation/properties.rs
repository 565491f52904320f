//! Seeded runs of random steps, against a model. `tests/codec.rs` has those for values.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Value, json};
use witcell::{CallState, Consent, ErrorCode, Executor, Package, Quotas};

use super::tenants::occupy;
use crate::support::client::{Client, Door, chunk};
use crate::support::random::Random;
use crate::support::{Lab, call, failed, wat};

#[tokio::test]
async fn usage_is_exact_and_within_the_quotas_after_every_step() {
    let (lab, mut quotas, mut random) = (Lab::new(), Quotas::default(), Random(1));
    (quotas.kv_total, quotas.blob_total, quotas.blob_count) = (300, 500, 8);
    let folder = lab.door_plugin("a", "[permissions]\nrequired = ['storage.kv', 'storage.blob']");
    let plugin = lab.builder().quotas(quotas).build().await.unwrap().load(folder).grant_all().await.unwrap();
    let client = Client::open(plugin.session(), Door::Imports).await;
    let attempt = async |method, params, fits: bool, code| match fits {
        true => Some(client.ok(method, params).await),
        false => (client.refused(method, params, code).await, None).1,
    };
    let size = |values: &BTreeMap<String, Value>| values.iter().map(|(key, it)| key.len() + it.to_string().len()).sum();
    // Each blob's answer, size, and whether it is still an upload.
    let (mut values, mut blobs) = (BTreeMap::new(), Vec::<(Value, usize, bool)>::new());
    let bytes = |blobs: &[(Value, usize, bool)]| blobs.iter().map(|(_, size, _)| size).sum::<usize>();
    for step in 0..600 {
        let (choice, at) = (random.below(8), random.below(blobs.len().max(1)));
        match (choice, blobs.get(at).cloned()) {
            (0..3, _) => {
                let mut write = BTreeMap::new();
                for _ in 0..=random.below(3) {
                    let value = [Value::Null, random.pick(&["é", "x", "\n"]).repeat(random.below(60)).into()];
                    write.insert(random.pick(&["a", "b", "键", "\0", "long key"]).to_owned(), random.pick(&value));
                }
                let mut next = values.clone();
                next.extend(write.clone());
                next.retain(|_, value| !value.is_null());
                let fits = size(&next) <= 300_usize;
                if attempt("batch", json!({ "write": write }), fits, ErrorCode::KvTotalQuotaExceeded).await.is_some() {
                    values = next;
                }
            }
            (3, _) | (_, None) => {
                let begun =
                    attempt("storage.blob_begin", json!({}), blobs.len() < 8, ErrorCode::StorageQuotaExceeded).await;
                blobs.extend(begun.map(|upload| (upload, 0, true)));
            }
            (4..7, Some((upload, _, true))) => {
                let more = random.below(250);
                let (params, fits) = (chunk(&upload, vec![1; more]), bytes(&blobs) + more <= 500);
                blobs[at].1 += attempt("storage.blob_chunk", params, fits, ErrorCode::BlobTotalQuotaExceeded)
                    .await
                    .map_or(0, |_| more);
            }
            (_, Some((upload, size, true))) if step % 2 == 0 => {
                blobs[at] = (client.ok("storage.blob_commit", upload).await, size, false);
            }
            (_, Some((_, _, true))) => drop(client.ok("storage.blob_abort", blobs.remove(at).0).await),
            _ => drop(client.ok("storage.blob_delete", json!({ "blob_id": blobs.remove(at).0["blob_id"] })).await),
        }
        let usage = client.ok("storage.usage", Value::Null).await;
        assert_eq!([&usage["kv"]["used"], &usage["blob"]["used"]], [size(&values), bytes(&blobs)], "step {step}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_call_ends_once_and_no_slot_leaks_whatever_comes_between() {
    for (seed, executor) in
        [Executor::Inline, Executor::Dedicated(2.try_into().unwrap())].into_iter().cycle().take(4).enumerate()
    {
        let (lab, mut random, ended) = (Lab::new(), Random(seed as u64), Arc::new(AtomicUsize::new(0)));
        // Room for three instances, and for two in a tenant.
        let builder =
            lab.bounded(|bounds| (bounds.instances, bounds.tenant_instances, bounds.tenant_memory) = (6, 4, 2 << 20));
        let counter = ended.clone();
        let host =
            builder.executor(executor).on_call(move |_| _ = counter.fetch_add(1, Relaxed)).build().await.unwrap();
        let tenants = ["a", "b"].map(|id| host.tenant(id).unwrap());
        let rest = "mode = 'pooled'\ninstances = 3\n[permissions]\noptional = ['storage.kv']";
        let package = Package::read(lab.plugin(&wat("hostile"), rest)).unwrap();
        for tenant in &tenants {
            tenant.install(&package, Consent::default().all()).await.unwrap();
        }
        let mut calls = Vec::new();
        for step in 0..400 {
            let (tenant, recent) = (random.pick(&tenants), calls.len().saturating_sub(1 + random.below(6)));
            match (random.below(20), calls.get_mut(recent)) {
                (0, _) => drop(tenant.revoke("test.plugin", &["storage.kv"]).await.unwrap()),
                (1, _) => drop(tenant.upgrade(&package, Consent::default().all()).await.unwrap()),
                (2..5, _) => tokio::time::sleep(Duration::from_millis(random.below(3) as u64)).await,
                (5..9, Some((session, id, _, told))) => {
                    let state = witcell::Session::cancel(session, String::as_str(id));
                    *told = Some(state).filter(|state| *state != CallState::Unknown);
                }
                _ => {
                    let (session, id) = (tenant.plugin("test.plugin").await.unwrap().connect(), step.to_string());
                    let operation = random.pick(&["count", "count", "spin", "wait_in_host", "pester_host", "trap"]);
                    let (own, name, timeout) =
                        (session.clone(), id.clone(), Duration::from_micros(random.below(20_000) as u64));
                    let task =
                        tokio::spawn(
                            async move { own.call(operation).request_id(&name).timeout(timeout).json(b"").await },
                        );
                    calls.push((session, id, task, None));
                }
            }
        }
        let mut admitted = 0;
        for (session, id, task, told) in calls {
            let state = match task.await.unwrap().result.map_err(|error| error.code()) {
                Ok(_) => CallState::Succeeded,
                Err(ErrorCode::SessionExpired) => CallState::Unknown,
                Err(ErrorCode::Cancelled) => CallState::Cancelled,
                Err(ErrorCode::Timeout | ErrorCode::Crashed | ErrorCode::Unavailable | ErrorCode::Busy) => {
                    CallState::Failed
                }
                Err(other) => panic!("{other}"),
            };
            assert_eq!(
                [session.status(&id), session.cancel(&id), told.unwrap_or(state)],
                [state; 3],
                "seed {seed}, call {id}"
            );
            admitted += usize::from(state != CallState::Unknown);
        }
        assert_eq!(ended.load(Relaxed), admitted);

        // All the room is there still, and no more than that.
        let open = async |tenant: usize| tenants[tenant].load(wat("hostile")).await.unwrap().connect();
        for (two, one) in [(0, 1), (1, 0)] {
            let (sessions, mut tasks) = ([open(two).await, open(two).await, open(one).await], Vec::new());
            for session in &sessions {
                tasks.push(occupy(session, "last").await);
            }
            failed(call(&open(two).await, "count", Value::Null).await.result, ErrorCode::Busy);
            for (session, task) in sessions.iter().zip(tasks) {
                session.close();
                failed(task.await.unwrap().result, ErrorCode::Cancelled);
            }
        }
    }
}
