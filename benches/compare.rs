//! Times two ways to do the same work: under criterion, then in alternating batches
//! for a ratio that a drifting machine cannot skew.

use std::fmt::Write;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use tokio::runtime::Runtime;

const ROUNDS: usize = 100;
const BATCH: Duration = Duration::from_millis(3);

pub struct Comparison<'a> {
    criterion: Criterion,
    runtime: &'a Runtime,
    table: String,
}

impl<'a> Comparison<'a> {
    pub fn new(runtime: &'a Runtime) -> Self {
        let criterion =
            Criterion::default().warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
        let table = "| Work | Bare wasmtime | Witcell | Ratio |\n|---|---|---|---|\n".into();
        Self { criterion: criterion.configure_from_args(), runtime, table }
    }

    /// One run of either side does `units` of the work.
    pub fn row<A, B>(
        &mut self,
        work: &str,
        units: u32,
        mut floor: impl AsyncFnMut() -> A,
        mut witcell: impl AsyncFnMut() -> B,
    ) {
        let runtime = self.runtime;
        let mut selected = false;
        let mut group = self.criterion.benchmark_group(work);
        group.bench_function("bare wasmtime", |b| b.iter_custom(|runs| time(runtime, runs, &mut floor) / units));
        group.bench_function("witcell", |b| {
            selected = true;
            b.iter_custom(|runs| time(runtime, runs, &mut witcell) / units)
        });
        group.finish();
        if selected {
            let runs = (10.0 * BATCH.div_duration_f64(time(runtime, 10, &mut witcell))).ceil() as u64;
            let rounds = (0..ROUNDS).map(|_| [time(runtime, runs, &mut floor), time(runtime, runs, &mut witcell)]);
            let best = rounds.fold([Duration::MAX; 2], |best, round| [best[0].min(round[0]), best[1].min(round[1])]);
            self.record(work, best.map(|batch| batch.as_secs_f64() * 1e6 / runs as f64 / f64::from(units)), "µs");
        }
    }

    pub fn record(&mut self, work: &str, [floor, witcell]: [f64; 2], unit: &str) {
        let show = |value: f64| format!("{value:.*} {unit}", if value < 10.0 { 2 } else { usize::from(value < 100.0) });
        writeln!(self.table, "| {work} | {} | {} | {:.2} |", show(floor), show(witcell), witcell / floor).unwrap();
    }

    pub fn finish(self) {
        self.criterion.final_summary();
        println!("\n{}", self.table);
    }
}

fn time<T>(runtime: &Runtime, runs: u64, work: &mut impl AsyncFnMut() -> T) -> Duration {
    runtime.block_on(async {
        let started = Instant::now();
        for _ in 0..runs {
            black_box(work().await);
        }
        started.elapsed()
    })
}
