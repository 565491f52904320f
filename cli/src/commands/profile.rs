//! `witcell profile`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use inferno::flamegraph;
use serde_json::json;
use witcell::{HostBuilder, Sample};

use crate::state::State;
use crate::trial::Trial;
use crate::{guest, terminal};

const SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trial: Trial,
    /// The flame graph to write
    #[arg(long, short, default_value = "profile.svg", value_name = "FILE")]
    output: PathBuf,
    /// Print every function, as an array of {function, self_us, total_us}
    #[arg(long)]
    json: bool,
}

pub async fn run(Args { trial, output, json }: Args, state: &State) -> anyhow::Result<()> {
    let rig = trial.prepare(state, HostBuilder::sample).await?;
    let (session, end) = (rig.plugin.connect(), Instant::now() + rig.trial.time);
    let (mut stacks, mut calls) = (BTreeMap::<Vec<String>, Duration>::new(), 0);
    while calls == 0 || Instant::now() < end {
        for sample in rig.call(&session).await?.samples() {
            *stacks.entry(names(sample)).or_default() += sample.time;
        }
        calls += 1;
    }
    guest::replace(&std::path::absolute(&output)?, &draw(&stacks, &rig.trial.operation)?)?;

    let mut functions = BTreeMap::<&str, (Duration, Duration)>::new();
    for (stack, time) in &stacks {
        functions.entry(stack.last().expect("none is empty")).or_default().0 += *time;
        // A recursive function counts once.
        BTreeSet::from_iter(stack).into_iter().for_each(|name| functions.entry(name).or_default().1 += *time);
    }
    let mut functions = Vec::from_iter(functions);
    functions.sort_by_key(|(_, times)| std::cmp::Reverse(*times));
    if json {
        let row = |(name, (own, total)): &(_, (Duration, Duration))| json!({ "function": name, "self_us": own.as_micros(), "total_us": total.as_micros() });
        terminal::result(serde_json::Value::from_iter(functions.iter().map(row)))?;
    } else {
        let whole = stacks.values().sum::<Duration>().as_secs_f64().max(f64::MIN_POSITIVE);
        let share = |time: Duration| 100.0 * time.as_secs_f64() / whole;
        terminal::result("  self   total  function")?;
        for (name, (own, total)) in functions.iter().take(SHOWN) {
            terminal::result(format_args!("{:5.1}%  {:5.1}%  {name:.160}", share(*own), share(*total)))?;
        }
        let in_host = functions.iter().filter(|(name, _)| name.starts_with("[host] ")).map(|(_, (own, _))| *own);
        terminal::result(format_args!("{calls} calls, with {:.1}% of their time in host calls", share(in_host.sum())))?;
    }
    terminal::note(format_args!("Wrote {}", output.display()));
    Ok(())
}

fn names(sample: &Sample) -> Vec<String> {
    // In the graph's input, `;` parts the names.
    let plain = |name: &String| {
        format!("{:#}", rustc_demangle::demangle(name)).replace(';', ",").replace(char::is_control, " ")
    };
    let mut names: Vec<_> =
        sample.stack.iter().map(plain).chain(sample.host_call.iter().map(|name| format!("[host] {name}"))).collect();
    names.extend(names.is_empty().then(|| "[too short to sample]".into()));
    names
}

fn draw(stacks: &BTreeMap<Vec<String>, Duration>, operation: &str) -> anyhow::Result<Vec<u8>> {
    let lines: Vec<_> =
        stacks.iter().map(|(stack, time)| format!("{} {}", stack.join(";"), time.as_nanos().max(1))).collect();
    let (mut options, mut svg) = (flamegraph::Options::default(), Vec::new());
    (options.title, options.count_name, options.hash) = (operation.into(), "ns".into(), true);
    flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)?;
    Ok(svg)
}
