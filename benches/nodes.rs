//! `witcell serve` on one node and on two: `tests/cluster/with-services cargo bench --bench nodes`.
//! `docs/deployment.md` has the method and the figures.

#[path = "../tests/support/guests.rs"]
mod guests;
#[path = "../tests/support/stores.rs"]
#[expect(dead_code)]
mod stores;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use stores::Stores;

const PLUGINS: usize = 16;
const TOKEN: &str = "token-of-the-benchmark";

struct Node(Child, String);

impl Drop for Node {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

struct Connection<'a>(BufReader<TcpStream>, &'a str);

impl Node {
    fn connect(&self) -> Connection<'_> {
        Connection(BufReader::new(TcpStream::connect(&self.1).unwrap()), &self.1)
    }
}

impl Connection<'_> {
    /// Returns whether it succeeded.
    fn ask(&mut self, line: &str, body: &str) -> bool {
        let head = format!("host: {}\r\nauthorization: Bearer {TOKEN}\r\ncontent-length: {}", self.1, body.len());
        self.0.get_mut().write_all(format!("{line} HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes()).unwrap();
        let head = Vec::from_iter(self.0.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()));
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
        self.0.read_exact(&mut vec![0; length]).unwrap();
        head[0].contains(" 200 ")
    }

    fn call(&mut self, plugin: usize, operation: &str, number: usize) -> bool {
        let input = match operation {
            "get" => r#"{"key": "k"}"#.into(),
            "set" => format!(r#"{{"key": "k", "value": {number}}}"#),
            _ => String::new(),
        };
        self.ask(&format!("POST /v1/plugins/p{plugin}/operations/sdk.{operation}"), &input)
    }
}

fn start(folder: &Path, stores: Option<&Stores>, count: usize) -> Vec<Node> {
    let witcell = |node: usize| {
        let mut command = Command::new(guests::WITCELL);
        command.arg("--home").arg(folder.join(node.to_string())).stdout(Stdio::piped()).stderr(Stdio::null());
        command.args(stores.iter().flat_map(|stores| ["--store", &stores.store, "--blobs", &stores.blobs]));
        command
    };
    std::fs::create_dir_all(folder.join("plugin/payload")).unwrap();
    std::fs::copy(guests::rust("probe"), folder.join("plugin/payload/main.wasm")).unwrap();
    for plugin in 0..PLUGINS {
        let rest = "[permissions]\nrequired = ['storage.kv']\n[workers.main]\ncomponent = 'payload/main.wasm'";
        std::fs::write(folder.join("plugin/plugin.toml"), format!("id = 'p{plugin}'\nversion = '1.0.0'\n{rest}"))
            .unwrap();
        assert!(
            witcell(0)
                .arg("install")
                .arg(folder.join("plugin"))
                .args(["--grant", "all"])
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    let serve = |node| {
        let mut process = witcell(node).args(["serve", "--port", "0", "--token", TOKEN]).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Node(process, line.replace("http://", ""))
    };
    (0..count).map(serve).collect()
}

/// Calls a second, with one client for each plugin.
fn throughput(nodes: &[Node], operation: &str) -> f64 {
    let client = |plugin: usize| {
        let mut connection = nodes[plugin % nodes.len()].connect();
        assert!(connection.call(plugin, operation, 0));
        let (began, mut calls) = (Instant::now(), 0);
        while began.elapsed() < Duration::from_secs(2) {
            calls += 1;
            assert!(connection.call(plugin, operation, calls));
        }
        calls as f64 / began.elapsed().as_secs_f64()
    };
    std::thread::scope(|scope| {
        let clients = Vec::from_iter((0..PLUGINS).map(|plugin| scope.spawn(move || client(plugin))));
        clients.into_iter().map(|client| client.join().unwrap()).sum()
    })
}

/// The median and the worst of 100, in milliseconds.
fn latency(mut work: impl FnMut() -> Duration) -> String {
    let mut times = Vec::from_iter((0..100).map(|_| work().as_secs_f64() * 1e3));
    times.sort_by(f64::total_cmp);
    format!("{:.2} ms, at worst {:.1}", times[50], times[99])
}

fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

fn main() {
    println!("| Store | Nodes | Calls without storage | Reads | Writes | One write alone |\n|---|---|---|---|---|---|");
    for (name, stores, count) in
        [("SQLite", None, 1), ("PostgreSQL", Some(Stores::new()), 1), ("PostgreSQL", Some(Stores::new()), 2)]
    {
        let folder = tempfile::tempdir_in(guests::scratch("nodes")).unwrap();
        let nodes = start(folder.path(), stores.as_ref(), count);
        let rates =
            ["context", "get", "set"].map(|operation| format!("{:.0}", throughput(&nodes, operation))).join(" | ");
        let (mut near, mut far, mut number) = (nodes[0].connect(), nodes[count - 1].connect(), 0);
        let write = latency(|| {
            number += 1;
            timed(|| assert!(near.call(0, "set", number)))
        });
        println!("| {name} | {count} | {rates} | {write} |");
        if count > 1 {
            let spread = latency(|| {
                assert!(near.ask("POST /v1/plugins/p0/enable", "") && far.call(0, "context", 0));
                timed(|| {
                    assert!(near.ask("POST /v1/plugins/p0/disable", ""));
                    while far.call(0, "context", 0) {}
                })
            });
            println!("\nFrom asking one node to disable a plugin until the other refuses it: {spread}");
        }
    }
}
