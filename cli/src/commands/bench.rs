//! `witcell bench`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use indicatif::{HumanBytes, HumanCount};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::state::State;
use crate::trial::{Rig, Trial};
use crate::{guest, terminal};

const FORMAT: u64 = 1;
/// Counts the changes to `witcell build` that move the fuel of the same source. Baselines of the first do not name it.
const BUILDER: u64 = 2;
/// Fuel and memory are those of this many calls after the first, however fast the machine is.
const COUNTED: usize = 5;
const MAX_CALLS: usize = 10_000_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trial: Trial,
    /// Callers at once, for the throughput
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    concurrency: u32,
    /// Write the figures to this file, as a baseline
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Compare with a baseline, and fail if the fuel has risen past the threshold
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// By how many percent the fuel may rise
    #[arg(long, default_value_t = 5, value_name = "PERCENT", requires = "baseline")]
    threshold: u32,
    /// Print one object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize, Deserialize)]
struct Figures {
    format: u64,
    engine: String,
    builder: Option<u64>,
    operation: String,
    input_sha256: String,
    load_us: f64,
    cold_start_us: f64,
    calls: usize,
    p50_us: f64,
    p99_us: f64,
    concurrency: u32,
    calls_per_second: f64,
    fuel: u64,
    start_fuel: u64,
    peak_memory: u64,
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<ExitCode> {
    let baseline = args
        .baseline
        .as_ref()
        .map(|path| read(path).with_context(|| format!("cannot use the baseline {}", path.display())));
    let (baseline, rig) = (baseline.transpose()?, Arc::new(args.trial.prepare(state, |host| host).await?));
    if let Some(old) = &baseline {
        let is_alike = old.operation == rig.trial.operation && old.input_sha256 == fingerprint(&rig.input);
        ensure!(is_alike, "the baseline is of another operation or input; make a new one with --save");
    }
    let figures = measure(&rig, args.concurrency).await?;
    let allowed = |old: &Figures| u128::from(old.fuel) * u128::from(100 + u64::from(args.threshold));
    let regression = baseline.as_ref().filter(|old| u128::from(figures.fuel) * 100 > allowed(old));
    if args.json {
        let mut whole = serde_json::to_value(&figures)?;
        (whole["baseline"], whole["regressed"]) = (serde_json::to_value(&baseline)?, regression.is_some().into());
        terminal::result(whole)?;
    } else {
        terminal::result(figures.table(baseline.as_ref()))?;
    }
    if let Some(old) = regression {
        terminal::note(format_args!(
            "error: the fuel has risen from {} to {}, by more than {}%",
            old.fuel, figures.fuel, args.threshold
        ));
        return Ok(ExitCode::FAILURE);
    }
    if let Some(path) = args.save {
        guest::replace(&std::path::absolute(path)?, (serde_json::to_string_pretty(&figures)? + "\n").as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn read(path: &Path) -> anyhow::Result<Figures> {
    let file: Value = std::fs::read_to_string(path)?.trim_start_matches('\u{feff}').parse()?;
    ensure!(file["format"] == FORMAT, "its format is {}, and this Witcell reads {FORMAT}", file["format"]);
    let figures: Figures = serde_json::from_value(file)?;
    let (then, now) = (&figures.engine, witcell::ENGINE);
    ensure!(
        then == now,
        "it was made with {then:?}, and fuel may cost otherwise with {now:?}; make a new one with --save"
    );
    if figures.builder != Some(BUILDER) {
        terminal::note(
            "note: the baseline is from a Witcell that built Rust and C workers otherwise, so the fuel of one that was built \
             since may differ; make a new one with --save",
        );
    }
    Ok(figures)
}

/// White space and the order of keys do not count.
fn fingerprint(input: &[u8]) -> String {
    let value: Value =
        serde_json::from_slice(input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input)).unwrap_or_default();
    format!("{:x}", Sha256::digest(value.to_string()))
}

async fn measure(rig: &Arc<Rig>, concurrency: u32) -> anyhow::Result<Figures> {
    let micros = |time: Duration| time.as_nanos() as f64 / 1000.0;
    let (session, began) = (rig.plugin.connect(), Instant::now());
    let start_fuel = rig.call(&session).await?.start_fuel;
    let (cold_start, end) = (began.elapsed(), Instant::now() + rig.trial.time);
    let (mut times, mut fuels, mut peak_memory) = (Vec::new(), Vec::new(), 0);
    while times.len() < COUNTED || (times.len() < MAX_CALLS && Instant::now() < end) {
        let began = Instant::now();
        let receipt = rig.call(&session).await?;
        times.push(began.elapsed());
        if fuels.len() < COUNTED {
            fuels.push(receipt.fuel);
            peak_memory = receipt.peak_memory.max(peak_memory);
        }
    }
    times.sort();
    fuels.sort();

    let began = Instant::now();
    let callers = (0..concurrency).map(|_| rig.clone()).map(|rig| {
        tokio::spawn(async move {
            let (session, mut calls) = (rig.plugin.connect(), 0u64);
            while calls == 0 || began.elapsed() < rig.trial.time {
                calls += rig.call(&session).await.map(|_| 1)?;
            }
            anyhow::Ok(calls)
        })
    });
    let served: u64 = futures_util::future::try_join_all(callers).await?.into_iter().sum::<anyhow::Result<_>>()?;
    Ok(Figures {
        format: FORMAT,
        engine: witcell::ENGINE.into(),
        builder: Some(BUILDER),
        operation: rig.trial.operation.clone(),
        input_sha256: fingerprint(&rig.input),
        load_us: micros(rig.load_time),
        cold_start_us: micros(cold_start),
        calls: times.len(),
        p50_us: micros(times[times.len() / 2]),
        p99_us: micros(times[times.len() * 99 / 100]),
        concurrency,
        calls_per_second: (served as f64 / began.elapsed().as_secs_f64() * 10.0).round() / 10.0,
        fuel: fuels[COUNTED / 2],
        start_fuel,
        peak_memory,
    })
}

impl Figures {
    fn rows(&self) -> [(&'static str, f64, String); 7] {
        let time =
            |name, micros: f64| (name, micros, format!("{:.2?}", Duration::from_nanos((micros * 1000.0) as u64)));
        let rate = self.calls_per_second;
        [
            time("load", self.load_us),
            time("cold start", self.cold_start_us),
            time("warm p50", self.p50_us),
            time("warm p99", self.p99_us),
            ("throughput", rate, format!("{rate} calls/s, {} at once", self.concurrency)),
            ("fuel", self.fuel as f64, HumanCount(self.fuel).to_string()),
            ("peak memory", self.peak_memory as f64, HumanBytes(self.peak_memory).to_string()),
        ]
    }

    fn table(&self, baseline: Option<&Self>) -> String {
        let lines = self.rows().into_iter().enumerate().map(|(row, (name, value, shown))| {
            let old = baseline.map(|old| old.rows()[row].1).filter(|old| *old > 0.0);
            let change = old.map(|old| format!("{:+.1}%", 100.0 * (value / old - 1.0))).unwrap_or_default();
            format!("{name:<12} {shown:<34} {change}").trim_end().to_owned()
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}
