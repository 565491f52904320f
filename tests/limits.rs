//! Fuel, memory, payloads and logs, and who may set them.

use std::time::Duration;

use serde_json::{Value, json};
use witcell::{ErrorCode, Limits};

use crate::support::{Lab, assert_says, call, failed, guests, ok, wat};

const PAGE: u64 = 64 << 10;

#[tokio::test]
async fn a_call_runs_on_exactly_the_fuel_of_its_receipt() {
    let lab = Lab::new();
    let session = lab.session(&wat("hostile")).await;
    // Within one slice and across many, without host calls and with them.
    for (operation, rounds) in [("burn", 1), ("burn", 1_000_000), ("call_host", 1), ("call_host", 10_000)] {
        let input = json!({ "rounds": rounds });
        let fuel = call(&session, operation, input.clone()).await.receipt.fuel;
        let enough = session.call(operation).fuel(fuel).value(&input).await;
        assert_eq!((enough.result.unwrap(), enough.receipt.fuel), (Value::Null, fuel));
        let short = session.call(operation).fuel(fuel - 1).value(&input).await;
        failed(short.result, ErrorCode::FuelExhausted);
        assert_eq!(short.receipt.fuel, fuel - 1);
    }
}

#[tokio::test]
async fn host_calls_and_their_bytes_cost_fuel() {
    let lab = Lab::new();
    let session = lab.session(&wat("hostile")).await;
    let idle = call(&session, "burn", json!({ "rounds": 1000 })).await.receipt;
    let busy = call(&session, "call_host", json!({ "rounds": 1000 })).await.receipt;
    // One instruction, the price of a host call, and eight bytes.
    assert_eq!(busy.fuel - idle.fuel, 1000 * (1 + 200 + 8));
    assert_eq!(busy.host_calls.iter().collect::<Vec<_>>(), [("clock.now", 1000)]);

    for operation in ["pester_host", "pester_wasi"] {
        let outcome = session.call(operation).fuel(1_000_000).value(&Value::Null).await;
        failed(outcome.result, ErrorCode::FuelExhausted);
        let calls: u64 = outcome.receipt.host_calls.iter().map(|(_, count)| count).sum();
        assert!((4500..=5000).contains(&calls), "{calls} calls");
    }
}

#[tokio::test]
async fn fuel_is_the_same_cold_and_warm() {
    let lab = Lab::new();
    let session = lab.session(&guests::rust("values")).await;
    let input = json!({ "text": "ab", "how_often": 3 });
    let (cold, warm) =
        (call(&session, "plain.repeat", input.clone()).await, call(&session, "plain.repeat", input).await);
    assert_eq!((cold.receipt.cold, warm.receipt.cold, warm.receipt.start_fuel), (true, false, 0));
    assert_ne!(cold.receipt.start_fuel, 0);
    assert_eq!(cold.receipt.fuel, warm.receipt.fuel);
}

#[tokio::test]
async fn starting_has_a_budget_of_its_own() {
    let lab = Lab::new();
    for (rounds, code) in [(1000_u64, None), (u64::MAX, Some(ErrorCode::FuelExhausted))] {
        let builder = lab.bounded(|bounds| bounds.start_fuel = 1_000_000);
        let host =
            builder.import("test:host/start", "rounds", move |_, ()| async move { (rounds,) }).build().await.unwrap();
        let session = host.load(wat("slow-start")).await.unwrap().connect();
        let outcome = session.call("count").fuel(10).value(&Value::Null).await;
        assert_eq!(outcome.result.err().map(|error| error.code()), code);
        assert_eq!(outcome.receipt.start_fuel == 1_000_000, code.is_some());
    }
}

#[tokio::test]
async fn the_memory_cap_is_over_all_memories_and_tables_together() {
    let lab = Lab::new();
    let session = lab.load(&wat("hostile"), "limits = { memory = '2MiB' }").await.connect();
    assert_eq!(ok(&session, "grow_second", json!({ "by": 15 })).await, 0);
    assert_eq!(ok(&session, "grow_first", json!({ "by": 2 })).await, -1);
    assert_eq!(ok(&session, "grow_table", json!({ "by": PAGE / 8 + 1 })).await, -1);
    assert_eq!(ok(&session, "grow_table", json!({ "by": PAGE / 8 })).await, 0);
    let last = call(&session, "grow_second", json!({ "by": 1 })).await;
    assert_eq!((last.result.unwrap(), last.receipt.peak_memory), (json!(-1), 2 << 20));
    // A refusal that the guest survived does not colour a later crash.
    failed(call(&session, "trap", Value::Null).await.result, ErrorCode::Crashed);
}

#[tokio::test]
async fn a_refused_allocation_is_reported_as_one() {
    let lab = Lab::new();
    let hostile = lab.session(&wat("hostile")).await;
    for pages in [5000, 70_000, u32::MAX] {
        failed(call(&hostile, "grow_then_trap", json!({ "by": pages })).await.result, ErrorCode::MemoryExceeded);
    }
    failed(call(&hostile, "leak_handles", Value::Null).await.result, ErrorCode::MemoryExceeded);
    failed(hostile.call("count").memory(PAGE).value(&Value::Null).await.result, ErrorCode::MemoryExceeded);

    let probe = lab.load(&guests::rust("probe"), "limits = { memory = '4MiB' }").await.connect();
    failed(call(&probe, "sdk.allocate", json!({ "bytes": 8 << 20 })).await.result, ErrorCode::MemoryExceeded);
    let no_room_for_input = probe.call("sdk.panic").typed::<_, ()>(("x".repeat(8 << 20),)).await;
    failed(no_room_for_input.result, ErrorCode::MemoryExceeded);
    assert_eq!(ok(&probe, "sdk.allocate", json!({ "bytes": 1 << 20 })).await, 1 << 20);
}

#[tokio::test]
async fn a_lower_memory_cap_holds_for_an_instance_that_has_outgrown_it() {
    let lab = Lab::new();
    let session = lab.session(&wat("hostile")).await;
    assert_eq!(ok(&session, "grow_first", json!({ "by": 16 })).await, 16);
    let receipt = session.call("count").memory(20 * PAGE).value(&Value::Null).await.receipt;
    assert_eq!((receipt.cold, receipt.peak_memory), (true, 16 * PAGE));
}

#[tokio::test]
async fn input_and_output_have_limits() {
    let lab = Lab::new();
    let host = lab.bounded(|bounds| (bounds.input, bounds.output) = (1000, 2000)).build().await.unwrap();
    let session = host.load(guests::rust("values")).await.unwrap().connect();

    let input = |size: usize| format!(r#"{{"value":"{}"}}"#, "a".repeat(size - 12));
    assert_eq!(session.call("echo.of_string").json(input(1000).as_bytes()).await.result.unwrap().len(), 990);
    failed(session.call("echo.of_string").json(input(1001).as_bytes()).await.result, ErrorCode::PayloadTooLarge);
    let typed = |size| session.call("echo.of_bytes").typed::<_, (Vec<u8>,)>((vec![0_u8; size],));
    assert_eq!(typed(1000).await.result.unwrap().0.len(), 1000);
    failed(typed(1001).await.result, ErrorCode::PayloadTooLarge);

    let by_name = |size: u32| call(&session, "plain.repeat", json!({ "text": "a", "how_often": size - 2 }));
    assert_eq!(by_name(2000).await.result.unwrap().to_string().len(), 2000);
    failed(by_name(2001).await.result, ErrorCode::PayloadTooLarge);
    let typed = |size: u32| session.call("plain.repeat").typed::<_, (String,)>(("a", size));
    assert_eq!(typed(2000).await.result.unwrap().0.len(), 2000);
    failed(typed(2001).await.result, ErrorCode::PayloadTooLarge);
}

#[tokio::test]
async fn a_result_that_grows_on_its_way_out_cannot_fill_the_host() {
    let lab = Lab::new();
    let session = lab.session(&wat("hostile")).await;
    failed(call(&session, "aliased", Value::Null).await.result, ErrorCode::PayloadTooLarge);
    failed(session.call("aliased").typed::<_, (Vec<String>,)>(()).await.result, ErrorCode::PayloadTooLarge);
}

#[tokio::test]
async fn logs_are_cut_and_marked_for_one_call() {
    let lab = Lab::new();
    let session = lab.session(&guests::rust("probe")).await;
    let log = async |message: String, times: u32| {
        let outcome = call(&session, "sdk.log", json!({ "message": message, "times": times })).await;
        outcome.result.unwrap();
        let logs = outcome.receipt.logs;
        (logs.len(), logs.iter().map(|entry| entry.message.len()).sum::<usize>(), outcome.receipt.logs_cut)
    };
    assert_eq!(log("a".repeat(1024), 65).await, (64, 65536, true));
    assert_eq!(log("a".repeat(1024), 64).await, (64, 65536, false));
    assert_eq!(log("界".repeat(30_000), 2).await, (1, 65535, true));
    assert_eq!(log(String::new(), 70_000).await, (65536, 0, true));
}

#[tokio::test]
async fn a_caller_can_lower_limits_but_not_raise_them() {
    let lab = Lab::new();
    let session = lab.load(&wat("hostile"), "limits = { fuel = 5000, memory = '1MiB' }").await.connect();
    assert_eq!(session.call("spin").fuel(100).value(&Value::Null).await.receipt.fuel, 100);
    assert_eq!(session.call("spin").fuel(u64::MAX).value(&Value::Null).await.receipt.fuel, 5000);
    let grown = session.call("grow_first").memory(u64::MAX).timeout(Duration::MAX).value(&json!({ "by": 1 })).await;
    assert_eq!(grown.result.unwrap(), -1);
}

#[tokio::test]
async fn a_policy_must_be_declared_and_granted() {
    let lab = Lab::new();
    let folder = lab.plugin(&wat("hostile"), "limits = { fuel = 5000 }\npolicies = { heavy = { fuel = 9000 } }");
    let host = lab.host().await;
    let ungranted = host.load(&folder).await.unwrap().connect();
    failed(ungranted.call("count").policy("heavy").value(&Value::Null).await.result, ErrorCode::PolicyDenied);
    let granted = host.load(&folder).grant("policy:heavy").grant("policy:other").await.unwrap().connect();
    failed(granted.call("count").policy("other").value(&Value::Null).await.result, ErrorCode::PolicyDenied);
    assert_eq!(granted.call("spin").policy("heavy").value(&Value::Null).await.receipt.fuel, 9000);
    assert_eq!(granted.call("spin").value(&Value::Null).await.receipt.fuel, 5000);
}

#[tokio::test]
async fn a_manifest_stays_under_the_ceilings() {
    let lab = Lab::new();
    let ceilings = Limits::new(1000, Duration::from_secs(1), 1 << 20);
    let host = lab.builder().ceilings(ceilings).build().await.unwrap();
    assert_eq!(host.load(wat("counter")).await.unwrap().workers()[0].limits(), ceilings);
    for (greedy, words) in [
        ("limits = { fuel = 1001 }", "1001 units of fuel, and this host allows at most 1000"),
        ("mode = 'pooled'\ninstances = 65", "at most 64 instances"),
        ("limits = { memory = '2MiB' }", "2097152 bytes of memory"),
        ("policies = { slow = { timeout = '2s' } }", "a time-out of 2s"),
    ] {
        let loaded = host.load(lab.plugin(&wat("counter"), greedy)).await;
        assert_says(failed(loaded.map(drop), ErrorCode::PackageInvalid).message(), words);
    }
    let host = lab.builder().ceilings(ceilings).override_limits(Some(2000), None, None).build().await.unwrap();
    assert_eq!(host.load(wat("counter")).await.unwrap().workers()[0].limits().fuel, 2000);
}

#[tokio::test]
async fn fuel_runs_out_on_the_way_back_from_deep_recursion_too() {
    let lab = Lab::new();
    let tail = "(drop (i32.const 0))".repeat(2000);
    let steps = [
        "call $dive",
        "return_call $dive",
        "i32.const 0 call_indirect (param i32)",
        "i32.const 0 return_call_indirect (param i32)",
    ];
    for (callee, step) in steps.map(|step| ("$step", step)).into_iter().chain([("$dive", "drop")]) {
        let recursion = format!(
            r#"(component
              (core module $guest
                (table funcref (elem $dive))
                (func $step (param i32) local.get 0 {step})
                (func $dive (export "dive") (param $depth i32)
                  (if (local.get $depth) (then (call {callee} (i32.sub (local.get $depth) (i32.const 1)))))
                  {tail}
                  (if (i32.eq (local.get $depth) (i32.const 1000)) (then unreachable))))
              (core instance $guest (instantiate $guest))
              (func (export "dive") (param "depth" u32) (canon lift (core func $guest "dive"))))"#
        );
        let session = lab.session(&lab.write("dive.wat", recursion)).await;
        // Left unchecked, it would get back to the top and trap there.
        let outcome = session.call("dive").fuel(100_000).value(&json!({ "depth": 1000 })).await;
        failed(outcome.result, ErrorCode::FuelExhausted);
    }
}
