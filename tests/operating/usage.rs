//! Usage and budgets.

use std::num::NonZeroUsize;

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Executor, Package, Role, Stores, UsageQuery};
use witcell_control::store::Batch;

use super::{Gate, ID, call, gated, hostile, settings, total};
use crate::support::{Lab, assert_says, details, eventually, failed, run, wat};

#[tokio::test(flavor = "multi_thread")]
async fn usage_is_the_sum_of_the_receipts_and_counts_dropped_calls() {
    for executor in [Executor::Inline, Executor::Dedicated(NonZeroUsize::MIN)] {
        let (lab, gate) = (Lab::new(), Gate::new());
        let host = gate.host(lab.builder().executor(executor)).await;
        host.install(&Package::read(lab.plugin(&wat("hostile"), "mode = 'pooled'")).unwrap(), Consent::default())
            .await
            .unwrap();
        let caller = async |host: witcell::Host| {
            let (session, mut sum) = (host.plugin(ID).await.unwrap().connect(), [0; 5]);
            for round in 1..=1500_u32 {
                let outcome = session
                    .call("burn")
                    .fuel(if round % 100 == 7 { 5 } else { 1 << 30 })
                    .typed::<_, ()>((round,))
                    .await;
                let receipt = outcome.receipt;
                let counts = [1, outcome.result.is_err().into(), receipt.fuel, receipt.start_fuel, receipt.wall_us];
                sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
                if round % 300 == 0 {
                    host.flush().await;
                }
            }
            sum
        };
        let sums =
            futures_util::future::try_join_all((0..4).map(|_| tokio::spawn(caller(host.clone())))).await.unwrap();
        let (expected, counted) =
            (std::array::from_fn(|at| sums.iter().map(|sum| sum[at]).sum::<u64>()), total(&host).await);
        assert_eq!([counted.calls, counted.failed, counted.fuel, counted.start_fuel, counted.wall_us], expected);
        assert_eq!((counted.calls, counted.failed), (6000, 60));

        let other = host.tenant("other").unwrap();
        other.install(&gated(&lab, 1, ""), Consent::default()).await.unwrap();
        tokio::select! {
            _ = call(&other, "wait", Value::Null) => panic!("the gate is shut"),
            () = gate.until_arrived(1) => {}
        }
        let dropped = total(&other).await;
        assert_eq!((dropped.calls, dropped.failed, dropped.fuel > 0), (1, 1, true));
    }
}

#[tokio::test]
async fn a_nested_call_counts_once_as_part_of_its_caller() {
    let lab = Lab::new();
    let host = lab.host().await;
    let session = host.load(lab.door_plugin("a", "")).await.unwrap().connect();
    let params = json!({ "target": "main", "operation": "burn", "input": { "rounds": 100_000 } });
    let outcome =
        session.call("relay.run").worker("door").value(&json!({ "method": "worker.invoke", "params": params })).await;
    let counted = total(&host).await;
    assert_eq!(
        (outcome.result.unwrap()["ok"].take(), counted.calls, counted.fuel),
        (json!(true), 1, outcome.receipt.fuel)
    );
}

#[tokio::test]
async fn a_batch_that_is_sent_twice_counts_once() {
    let lab = Lab::local();
    let sqlite =
        Stores::of(std::sync::Arc::new(witcell_sqlite::Sqlite::open(&lab.home()).unwrap()), Stores::in_memory().bytes);
    for store in [sqlite.control, Stores::in_memory().control] {
        let mut usage = witcell::Usage::default();
        (usage.tenant, usage.day, usage.calls) = ("a".into(), "2026-03-01".into(), 5);
        for (writer, number) in [("x", 1), ("x", 1), ("x", 2), ("y", 2), ("x", 2)] {
            let batch = Batch { writer: writer.into(), number, time: 1, usage: vec![usage.clone()], logs: Vec::new() };
            store.write_batch(&batch).await.unwrap();
        }
        assert_eq!(store.usage(None, "2026-03-01".into()).await.unwrap()[0].calls, 15);
        assert_eq!(store.usage(Some("a"), "2026-03-02".into()).await.unwrap(), []);
    }
}

#[tokio::test]
async fn a_budget_refuses_calls_in_every_process_until_it_is_raised() {
    let (lab, text) = (Lab::new(), "[plans.free]\nbudget = { fuel = 250_000, per = 'month' }\n[plans.pro]");
    let host = hostile(&lab, text, "limits = { fuel = 100_000 }").await;
    lab.write("home/settings.toml", text);
    host.set_plan(Some("free")).await.unwrap();
    let other = lab.builder().settings(settings(text)).build().await.unwrap();
    other.plugin(ID).await.unwrap();
    for _ in 0..3 {
        failed(call(&host, "spin", Value::Null).await.result, ErrorCode::FuelExhausted);
    }
    let refusal = failed(call(&host, "count", Value::Null).await.result, ErrorCode::BudgetExhausted);
    let (budget, counted) = (host.budget().await.unwrap().unwrap(), total(&host).await);
    assert_eq!(details(&refusal), json!({ "fuel": 250_000, "per": "month", "renews": budget.renews }));
    assert_eq!((counted.calls, budget.spent, &budget.renews[7..]), (3, 300_000 + counted.start_fuel, "-01T00:00:00Z"));
    eventually(async || {
        call(&other, "count", Value::Null).await.result.is_err_and(|it| it.code() == ErrorCode::BudgetExhausted)
    })
    .await;
    run(lab.witcell().args(["call", ID, "count"])).fails_saying(&format!("its budget renews at {}", budget.renews));

    host.reload(&settings(&text.replace("250_000", "400_000"))).await.unwrap();
    assert_eq!(call(&host, "count", Value::Null).await.result.unwrap(), 1);
    failed(call(&host, "spin", Value::Null).await.result, ErrorCode::FuelExhausted);
    failed(call(&host, "count", Value::Null).await.result, ErrorCode::BudgetExhausted);
    host.set_plan(Some("pro")).await.unwrap();
    assert_eq!(
        (call(&host, "count", Value::Null).await.result.unwrap(), host.budget().await.unwrap()),
        (json!(1), None)
    );
}

#[tokio::test]
async fn the_command_prints_a_table_json_and_csv_in_which_names_stay_text() {
    let lab = Lab::new();
    let (host, formula) = (lab.host().await, "=SUM(1,\"2\")");
    for tenant in [formula, "007"] {
        let plugin = host.tenant(tenant).unwrap().load(lab.plugin(&wat("hostile"), "")).await.unwrap();
        plugin.connect().call("count").json(b"").await.result.unwrap();
    }
    host.flush().await;
    let usage = |flags: &[&str]| run(lab.witcell().arg("usage").args(flags));
    let rows = usage(&["--json"]).json();
    assert_eq!(
        [&rows[0]["tenant"], &rows[1]["tenant"], &rows[1]["calls"]],
        [&json!("007"), &json!(formula), &json!(1)]
    );
    let csv = usage(&["--csv", "--since", "2d"]);
    let lines = Vec::from_iter(csv.ok().lines().map(|line| line.split(",\"test.plugin\"").next().unwrap()));
    assert_eq!(
        lines,
        ["tenant,plugin_id,day,calls,failed,fuel,start_fuel,wall_us", "\"007\"", "\"'=SUM(1,\"\"2\"\")\""]
    );
    assert_eq!(usage(&["--tenant", "007"]).ok().lines().count(), 2);
    assert_says(usage(&[]).ok(), "007          test.plugin  2");
    assert_eq!(usage(&["--json", "--since", "9999-01-01"]).json(), json!([]));
    usage(&["--since", "soon"]).fails_saying("\"soon\" is no time");

    let mut query = UsageQuery::default();
    query.all_tenants = true;
    failed(host.for_member(Role::Developer.permissions()).usage(query).await, ErrorCode::PermissionDenied);
}
