//! One tenant cannot take all that a host has.

use serde_json::{Value, json};
use tokio::task::JoinHandle;
use witcell::{Bounds, CallState, ErrorCode, Outcome, Session};

use crate::support::{Lab, assert_says, call, eventually, failed, ok, wat};

/// Three plugins of one tenant, and one of another. An instance takes two slots.
async fn sessions(lab: &Lab, change: impl FnOnce(&mut Bounds)) -> [Session; 4] {
    let (host, mut sessions) = (lab.bounded(change).build().await.unwrap(), Vec::new());
    for tenant in ["greedy", "greedy", "greedy", "modest"] {
        sessions.push(host.tenant(tenant).unwrap().load(wat("hostile")).await.unwrap().connect());
    }
    sessions.try_into().ok().unwrap()
}

pub async fn occupy(session: &Session, id: &'static str) -> JoinHandle<Outcome<Value>> {
    let own = session.clone();
    let task = tokio::spawn(async move { own.call("wait_in_host").request_id(id).value(&Value::Null).await });
    eventually(async || session.status(id) == CallState::Running).await;
    task
}

#[tokio::test]
async fn a_tenants_instances_and_running_calls_are_capped() {
    let caps: [(fn(&mut Bounds), _); 2] = [
        (|bounds| (bounds.instances, bounds.tenant_instances) = (6, 4), "4 instance slots"),
        (|bounds| bounds.tenant_calls = 2, "2 calls running"),
    ];
    for (cap, words) in caps {
        let lab = Lab::new();
        let [first, second, third, other] = sessions(&lab, cap).await;
        assert_eq!(ok(&other, "count", Value::Null).await, 1);
        let (one, _two) = (occupy(&first, "a").await, occupy(&second, "a").await);
        assert_says(failed(call(&third, "count", Value::Null).await.result, ErrorCode::Busy).message(), words);
        assert_eq!(ok(&other, "count", Value::Null).await, 2);
        first.cancel("a");
        failed(one.await.unwrap().result, ErrorCode::Cancelled);
        // An idle instance is no obstacle, and it is the tenant's own that makes way.
        for session in [&third, &first] {
            assert_eq!(ok(session, "count", Value::Null).await, 1);
        }
        assert_eq!(ok(&other, "count", Value::Null).await, 3);
    }
}

#[tokio::test]
async fn a_tenants_memory_is_capped_and_its_idle_instances_make_way() {
    let lab = Lab::new();
    let [first, second, third, other] = sessions(&lab, |bounds| bounds.tenant_memory = 100 << 16).await;
    let grow = async |session, pages: u32| ok(session, "grow_first", json!({ "by": pages })).await;
    // Each starts with 16 pages.
    assert_eq!([grow(&other, 84).await, grow(&first, 34).await], [16, 16]);
    let _running = occupy(&first, "a").await;
    assert_eq!([grow(&second, 35).await, grow(&second, 34).await], [-1, 16]);
    assert_eq!([grow(&third, 34).await, grow(&other, 0).await], [16, 100]);
    let error = failed(call(&second, "grow_then_trap", json!({ "by": 35 })).await.result, ErrorCode::MemoryExceeded);
    assert_eq!(
        (error.message(), error.is_retryable()),
        ("the tenant's instances may hold 6553600 bytes together", true)
    );
}
