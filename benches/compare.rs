//! Times several ways to do the same work in alternating batches, for ratios that a drifting machine cannot skew.

use std::fmt::{Debug, Write};
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use tokio::runtime::Runtime;

pub const ROUNDS: usize = 100;
const BATCH: Duration = Duration::from_millis(3);

/// Does the work so many times, and returns how long that took.
pub type Side<'a> = Box<dyn FnMut(u64) -> Duration + 'a>;

/// Checks first that `work` gives `expected`, once `read` has made sense of its output.
pub fn side<'a, T, A: PartialEq + Debug>(
    runtime: &'a Runtime,
    expected: &A,
    mut work: impl AsyncFnMut() -> T + 'a,
    read: impl Fn(T) -> A,
) -> Side<'a> {
    assert!(read(runtime.block_on(work())) == *expected, "the sides give different answers");
    Box::new(move |runs| {
        runtime.block_on(async {
            let started = Instant::now();
            for _ in 0..runs {
                black_box(work().await);
            }
            started.elapsed()
        })
    })
}

/// With three digits.
pub fn show(value: f64) -> String {
    format!("{value:.*}", if value < 10.0 { 2 } else { usize::from(value < 100.0) })
}

pub fn verdict(target: f64, is_met: bool) -> String {
    format!("{target}x{}", if is_met { "" } else { ", missed" })
}

pub struct Row<'a> {
    pub work: &'static str,
    /// How many times as fast as Extism Witcell is meant to be.
    pub target: f64,
    /// How much of the work one run does.
    pub units: u32,
    pub witcell: Side<'a>,
    /// The fastest counts.
    pub extism: Vec<Side<'a>>,
    pub floor: Side<'a>,
    pub child: Side<'a>,
}

struct Entry<'a> {
    work: &'static str,
    target: f64,
    /// How many times bare wasmtime's time it may take.
    cost: Option<f64>,
    units: u32,
    /// Witcell, the floor, the child and then Extism, each with the runs of its batch and its best time.
    sides: Vec<(Side<'a>, u64, f64)>,
}

impl Entry<'_> {
    fn extism(&self) -> f64 {
        self.sides[3..].iter().map(|(.., best)| *best).fold(f64::MAX, f64::min)
    }

    fn lead(&self) -> f64 {
        self.extism() / self.sides[0].2
    }
}

pub struct Comparison<'a> {
    criterion: Criterion,
    entries: Vec<Entry<'a>>,
}

impl<'a> Comparison<'a> {
    pub fn new() -> Self {
        let criterion =
            Criterion::default().warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_millis(500));
        Self { criterion: criterion.sample_size(20).configure_from_args(), entries: Vec::new() }
    }

    /// `cost` is how many times bare wasmtime's time Witcell may take.
    pub fn add(&mut self, cost: Option<f64>, Row { work, target, units, mut witcell, extism, floor, child }: Row<'a>) {
        let mut selected = false;
        self.criterion.bench_function(work, |bencher| {
            selected = true;
            bencher.iter_custom(|runs| witcell(runs) / units);
        });
        if !selected {
            return;
        }
        let sides = [witcell, floor, child].into_iter().chain(extism).map(|mut side| {
            // Twice, since the first runs are cold and would make the batch too short.
            let runs = (0..2).fold(3, |runs, _| (runs as f64 * BATCH.div_duration_f64(side(runs))).ceil() as u64);
            (side, runs, f64::MAX)
        });
        self.entries.push(Entry { work, target, cost, units, sides: sides.collect() });
    }

    /// With `WITCELL_GENERATE` set, it also draws the manual's chart.
    pub fn finish(mut self, chart: &std::path::Path) {
        if self.entries.is_empty() {
            return;
        }
        // Each round visits every row, so that none falls wholly into one of the machine's slow spells.
        for _ in 0..ROUNDS {
            for Entry { sides, units, .. } in &mut self.entries {
                for (side, runs, best) in sides {
                    *best = best.min(side(*runs).as_secs_f64() * 1e6 / *runs as f64 / f64::from(*units));
                }
            }
        }
        println!(
            "\nTimes are in µs.\n\n| Work | Witcell | Extism | Lead | Target | Bare wasmtime | Cost | Target | Child process |"
        );
        println!("|---|---|---|---|---|---|---|---|---|");
        for entry @ Entry { work, target, cost, sides, .. } in &self.entries {
            let [ours, floor, child, theirs, lead] =
                [sides[0].2, sides[1].2, sides[2].2, entry.extism(), entry.lead()].map(show);
            let (lead_target, ratio) = (verdict(*target, entry.lead() >= *target), sides[0].2 / sides[1].2);
            let cost_target = cost.map(|cost| verdict(cost, ratio <= cost)).unwrap_or_default();
            println!(
                "| {work} | {ours} | {theirs} | {lead}x | {lead_target} | {floor} | {ratio:.2}x | {cost_target} | {child} |"
            );
        }
        if std::env::var_os("WITCELL_GENERATE").is_some() {
            std::fs::write(chart, self.chart()).unwrap();
        }
    }

    fn chart(&self) -> String {
        // A logarithmic scale, on which 1x is where Extism is.
        let (x, height) = (|lead: f64| 360.0 + 62.0 * lead.log2(), 24 * self.entries.len() + 56);
        let mut svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 780 {height}' font-family='sans-serif' font-size='13'>\n\
             <rect width='780' height='{height}' fill='#fff'/>\n\
             <text x='360' y='22' font-weight='bold'>Times as fast as Extism</text>\n"
        );
        for (row, entry @ Entry { work, .. }) in self.entries.iter().enumerate() {
            let lead = &entry.lead();
            let (y, colour) = (38 + 24 * row, if *lead < 1.0 { "#d97706" } else { "#5b5bd6" });
            let (left, width, label) = (x(lead.min(1.0)), (x(*lead) - x(1.0)).abs(), x(lead.max(1.0)) + 8.0);
            writeln!(
                svg,
                "<text x='330' y='{0}' text-anchor='end'>{work}</text><rect x='{left:.0}' y='{y}' width='{width:.0}' height='16' \
                 fill='{colour}'/><text x='{label:.0}' y='{0}'>{lead:.1}x</text>",
                y + 13,
            )
            .unwrap();
        }
        svg + "</svg>\n"
    }
}
