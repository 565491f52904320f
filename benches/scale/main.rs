//! How Witcell holds up: on several cores, against the disk, with many plugins, and beside hostile ones.
//! `docs/performance.md` has the method and the figures. An argument picks the parts that have it in their name.

mod hostile;
mod interpreters;
mod network;
#[path = "../rig.rs"]
mod rig;
mod size;
mod soak;
mod storage;
mod streams;
mod tenants;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use witcell::{Host, HostBuilder, Session};

/// A folder, with the guest built.
struct Bench {
    folder: TempDir,
    guest: PathBuf,
}

impl Bench {
    fn builder(&self) -> HostBuilder {
        rig::host(&self.folder.path().join("home"))
    }

    fn plugin(&self, id: &str) -> PathBuf {
        rig::plugin(self.folder.path(), id, &self.guest, "")
    }

    async fn session(&self, host: &Host, id: &str) -> Session {
        host.load(self.plugin(id)).grant_all().await.unwrap().connect()
    }
}

fn row(what: &str, measured: String, target: &str) {
    println!("| {what} | {measured} | {target} |");
}

async fn timed(work: impl Future) -> Duration {
    let began = Instant::now();
    std::hint::black_box(work.await);
    began.elapsed()
}

async fn empty(session: &Session, times: u32) {
    for _ in 0..times {
        session.call("empty").typed::<(), ()>(()).await.result.unwrap();
    }
}

/// The best time of each of two things, done in turns.
async fn best_of(rounds: usize, mut first: impl AsyncFnMut(), mut second: impl AsyncFnMut()) -> [f64; 2] {
    let mut best = [Duration::MAX; 2];
    for _ in 0..rounds {
        best = [best[0].min(timed(first()).await), best[1].min(timed(second()).await)];
    }
    best.map(|time| time.as_secs_f64())
}

async fn cores(bench: &Bench) {
    let host = bench.builder().build().await.unwrap();
    let sessions = [bench.session(&host, "a").await, bench.session(&host, "b").await];
    let on_threads = |count: usize, work: fn(&Session)| {
        std::thread::scope(|scope| {
            sessions[..count].iter().for_each(|session| drop(scope.spawn(move || work(session))))
        });
    };
    let calls = |session: &Session| {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(empty(session, 50_000));
    };
    let native = |_: &Session| (0..40).for_each(|_| drop(std::hint::black_box(serde_json::to_vec(&rig::points(2000)))));
    let mut gains = Vec::new();
    for work in [calls, native] {
        let [one, two] = best_of(100, async || on_threads(1, work), async || on_threads(2, work)).await;
        gains.push(2.0 * one / two);
    }
    let measured =
        format!("{:.2}x of what native code gains ({:.2}x, against {:.2}x)", gains[0] / gains[1], gains[0], gains[1]);
    row("Empty calls on two cores, against one", measured, "0.95x");
}

fn main() {
    witcell::Compiler::serve_if_asked();
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let part = |name: &str, run: &dyn Fn(&Bench)| {
        if name.contains(&filter) {
            // In the target folder, since a temporary one may be in memory.
            let folder = tempfile::tempdir_in(rig::guests::scratch("scale")).unwrap();
            run(&Bench { folder, guest: rig::guests::rust("bench") });
        }
    };
    println!("| What | Measured | Target |\n|---|---|---|");
    // These two first, while the process has touched little memory.
    part("installations", &|bench| runtime.block_on(size::installations(bench)));
    part("bytes", &|bench| runtime.block_on(size::bytes(bench)));
    part("soak", &|bench| tokio::runtime::Runtime::new().unwrap().block_on(soak::soak(bench)));
    part("cores", &|bench| runtime.block_on(cores(bench)));
    part("streams", &|bench| runtime.block_on(streams::streams(bench)));
    part("values", &|bench| runtime.block_on(storage::values(bench)));
    part("reads", &|bench| runtime.block_on(storage::reads(bench)));
    if filter == "postgres" {
        part("postgres", &|bench| runtime.block_on(storage::postgres(bench)));
    }
    part("blobs", &|bench| runtime.block_on(storage::blobs(bench)));
    part("fetches", &|bench| runtime.block_on(network::fetches(bench)));
    part("http", &|bench| runtime.block_on(network::http(bench)));
    part("neighbours", &hostile::neighbours);
    part("tenants", &tenants::tenants);
    part("python", &|bench| runtime.block_on(interpreters::python(bench)));
    part("javascript", &interpreters::javascript);
}
