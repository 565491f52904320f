//! What real plugins do: the jobs in `workloads/work`, with our fuel on and Extism's off.

use std::convert::identity;
use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use tokio::runtime::Runtime;
use witcell::{Host, Session};

use crate::compare::{ROUNDS, Side, show, side, verdict};
use crate::extism;
use crate::rig::{self, guests};

const TARGET: f64 = 1.3;

fn build() -> PathBuf {
    let (plugin, mut build) = (guests::repository().join("benches/workloads"), Command::new(guests::WITCELL));
    build.arg("build").arg(&plugin).env("CARGO_TARGET_DIR", guests::scratch("guest-target"));
    assert!(build.status().unwrap().success());
    plugin.join("payload/main.wasm")
}

/// The first 128 KiB of the manual.
fn manual() -> Vec<u8> {
    let pages = std::fs::read_dir(guests::repository().join("docs")).unwrap().map(|page| page.unwrap().path());
    let pages =
        std::collections::BTreeSet::from_iter(pages.filter(|page| page.extension().is_some_and(|it| it == "md")));
    let text = String::from_iter(pages.iter().map(|page| std::fs::read_to_string(page).unwrap()));
    text[..text.floor_char_boundary(128 << 10)].into()
}

async fn call(session: &Session, operation: &str, input: &Arc<[u8]>) -> Vec<u8> {
    session.call(operation).typed::<_, (Vec<u8>,)>((input.clone(),)).await.result.unwrap().0
}

/// The best time of each side of each row, in µs.
fn best<const N: usize>(rows: &mut [[Side<'_>; N]]) -> Vec<[f64; N]> {
    let mut best = vec![[f64::MAX; N]; rows.len()];
    for _ in 0..ROUNDS {
        for (side, best) in rows.iter_mut().flatten().zip(best.iter_mut().flatten()) {
            *best = best.min(side(1).as_secs_f64() * 1e6);
        }
    }
    best
}

pub fn compare(runtime: &Runtime, host: &Host, folder: &Path) {
    let (component, text) = (build(), manual());
    let [resident, fresh] = ["resident", "fresh"].map(|mode| {
        let plugin = rig::plugin(folder, &format!("{mode}-work"), &component, &format!("mode = '{mode}'"));
        runtime.block_on(host.load(plugin).into_future()).unwrap().connect()
    });
    let theirs = ["EXTISM_WORKLOADS", "EXTISM_PLAIN_WORKLOADS"].map(|guest| extism::Compiled::new(guest, None));
    let work = [
        ("Markdown to HTML, 128 KiB", "markdown", text.clone()),
        ("Three regular expressions over 128 KiB", "search", text.clone()),
        ("Gzip 128 KiB", "compress", text.clone()),
        ("SHA-256 of 128 KiB", "hash", text.clone()),
        ("Resize 512 x 512 pixels", "resize", (0..3 << 18).map(|at: u32| (at * 7 + at / 1536) as u8).collect()),
        ("A template with 1,000 rows", "render", serde_json::to_vec(&rig::points(1000)).unwrap()),
    ];
    let mut rows = work.each_ref().map(|(_, operation, input)| {
        let (shared, session) = (Arc::from(&input[..]), &resident);
        let expected = runtime.block_on(call(session, operation, &shared));
        let [same, plain] = theirs.map(|compiled| {
            let (mut plugin, name) = (compiled.start(), CString::new(*operation).unwrap());
            assert!(plugin.call(&name, input) == expected, "Extism gives another answer");
            side(runtime, &expected.len(), async move || plugin.call(&name, input).len(), identity)
        });
        [side(runtime, &expected, async move || call(session, operation, &shared).await, identity), same, plain]
    });
    println!("\n| Work | Witcell | Extism, same flags | Lead | Extism, its template | Lead | Target |");
    println!("|---|---|---|---|---|---|---|");
    let mut products = [1.0; 2];
    for ((name, ..), [ours, same, plain]) in work.iter().zip(best(&mut rows)) {
        products = [products[0] * same / ours, products[1] * plain / ours];
        let (leads, target) = ([same / ours, plain / ours].map(show), verdict(1.0, plain >= ours));
        println!(
            "| {name} | {} | {} | {}x | {} | {}x | {target} |",
            show(ours),
            show(same),
            leads[0],
            show(plain),
            leads[1]
        );
    }
    let [same, plain] = products.map(|product| product.powf(1.0 / work.len() as f64));
    println!("| Geometric mean | | | {same:.2}x | | {plain:.2}x | {} |", verdict(TARGET, plain >= TARGET));

    let line = Arc::from(&b"Write to ada@example.com within 30 s."[..]);
    let sides = ["search", "search-prepared"].map(|operation| {
        let (fresh, line) = (&fresh, &line);
        side(runtime, &b"ada@example.com\n30 s".to_vec(), async move || call(fresh, operation, line).await, identity)
    });
    let [late, early] = best(&mut [sides])[0];
    println!(
        "\nA new instance and one search: {} µs, and {} with the patterns compiled by `setup!`",
        show(late),
        show(early)
    );
}
