//! One plugin in Rust, Python and JavaScript: each language's template, with the operations in `trio/` added.
//! The last two need `componentize-py` and `jco` on the PATH: `cargo test --test e2e -- --ignored languages`.

pub mod ordinary;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tokio::sync::Mutex;
use witcell::{AgentTool, ErrorCode, Limits};

use crate::support::guests::repository;
use crate::support::server::Server;
use crate::support::{Lab, assert_says, call, failed, ok, run};

/// Two tests of one language at once would both compile its interpreter.
static PYTHON: Mutex<()> = Mutex::const_new(());
static JAVASCRIPT: Mutex<()> = Mutex::const_new(());

fn trio(lab: &Lab, language: &str) -> PathBuf {
    run(lab.witcell().args(["new", "my plugin 茶", "--lang", language])).ok();
    let (folder, read) = (lab.path("my plugin 茶"), |name: &str| {
        fs::read_to_string(repository().join("tests/languages/trio").join(name)).unwrap()
    });
    let write = |path: &str, text: String| drop(lab.write(&format!("my plugin 茶/{path}"), text));
    let extend = |path: &str, more: String| {
        let text = fs::read_to_string(folder.join(path)).unwrap();
        write(path, text.strip_suffix("}\n").filter(|_| path != "cases.yaml").unwrap_or(&text).to_owned() + &more);
    };
    write("plugin.toml", read("plugin.toml"));
    write("note.txt", "tea 茶".into());
    write("payload/agent/SKILL.md", "---\nname: plugin.test.trio\nallowed-tools: [plugin_workspace]\n---\n".into());
    extend("cases.yaml", read("cases.yaml"));
    // In Rust the SDK brings the handler's export.
    extend(
        "worker/wit/world.wit",
        read("exports.wit").split_inclusive('\n').skip(usize::from(language == "rust")).collect(),
    );
    let (main, template) = if language == "js" { ("index.js", "template.js") } else { ("app.py", "app_template.py") };
    if language == "rust" {
        extend("worker/src/lib.rs", read("methods.rs.in"));
    } else {
        fs::rename(folder.join("worker").join(main), folder.join("worker").join(template)).unwrap();
        write(&format!("worker/{main}"), read(main));
    }
    folder
}

/// Returns the crash of `explode`.
async fn exercise(language: &str) -> Value {
    let (lab, server) = (Lab::local(), Server::start().await);
    let folder = trio(&lab, language);
    let witcell = async |arguments: &[&str]| {
        let mut command = lab.witcell();
        command.current_dir(&folder).args(arguments);
        tokio::task::spawn_blocking(move || run(&mut command)).await.unwrap()
    };
    let tested = witcell(&["test", "--full"]).await;
    assert_eq!(tested.stdout.lines().last(), Some("11 passed, 0 failed"), "{}{}", tested.stdout, tested.stderr);
    let tidied = witcell(&["call", ".", "tidy", r#"{"prefix": "x"}"#, "--grant", "all"]).await;
    assert_says(&tidied.stderr, "[progress] 1 of 2 tidied 茶");

    let draw = json!({ "url": server.url("bytes/3") }).to_string();
    let record =
        ["call", ".", "draw", &draw, "--grant", "all", "--json", "--allow-address", "127.0.0.1", "--record", "a.rec"];
    let (other, recorded) = (witcell(&record).await.json(), witcell(&record).await.json());
    assert_says(recorded["error"]["message"].as_str().unwrap(), "failed: xxx ");
    assert_ne!(other["error"], recorded["error"]);
    let refused = witcell(&record[..7]).await.json();
    assert_says(&refused["error"].to_string().replace("NetworkError", "loopback"), "loopback");
    let replayed = witcell(&["replay", "a.rec", "--json"]).await.json();
    assert_eq!(
        json!([replayed["divergence"], replayed["error"], replayed["receipt"]["fuel"], server.connections()]),
        json!([null, recorded["error"], recorded["receipt"]["fuel"], 2])
    );

    let host = lab.builder().allow_addresses(|address| address.is_loopback()).build().await.unwrap();
    let plugin = host.load(&folder).grant_all().await.unwrap();
    let names = Vec::from_iter(plugin.workers()[0].operations().iter().map(witcell::Operation::name));
    assert_eq!((names.len(), plugin.workers()[0].unsupported().len()), (10, 0), "{names:?}");
    let session = plugin.session().workspace("main").open().unwrap();
    let poke = json!({ "method": "invoke_action", "event": "poke" }).into();
    assert_eq!(session.use_tool(AgentTool::Workspace, &poke).await.unwrap().decode::<Value>().unwrap()["version"], 2);
    assert_eq!(ok(&session, "cookies", json!({ "url": server.url("cookies") })).await, json!(["b=2", "a=1, x"]));
    let (ballast, mut peak) = (json!({ "ballast": "x".repeat(1000) }), 0);
    for _ in 0..20_000 {
        let outcome = session.call("count").value(&ballast).await;
        assert_eq!((outcome.result.unwrap(), outcome.receipt.cold), (json!(1000), false));
        peak = outcome.receipt.peak_memory;
    }
    println!("{language} holds {peak} of {} bytes after 20,000 calls", Limits::default().memory);
    for _ in 0..5 {
        failed(call(&session, "explode", json!({ "message": "no good" })).await.result, ErrorCode::Crashed);
    }
    // A panic starts the back-off, and an exception does not.
    let next = call(&session, "count", ballast).await.result.map_err(|error| error.code());
    assert_eq!(next, if language == "rust" { Err(ErrorCode::Unavailable) } else { Ok(json!(1000)) });
    witcell(&["call", ".", "explode", r#"{"message": "no good"}"#, "--json"]).await.json()["error"].take()
}

#[tokio::test]
async fn rust() {
    assert_eq!(exercise("rust").await["code"], "PLUGIN_WORKER_CRASHED");
}

#[tokio::test]
#[ignore = "needs componentize-py"]
async fn python() {
    let _turn = PYTHON.lock().await;
    let crash = exercise("python").await;
    let expected = json!(["the worker threw ValueError: no good", ["fail (app.py:10)", "explode (app.py:39)"]]);
    assert_eq!(json!([crash["message"], crash["details"]["backtrace"]]), expected);
}

#[tokio::test]
#[ignore = "needs jco"]
async fn javascript() {
    let _turn = JAVASCRIPT.lock().await;
    let crash = exercise("js").await;
    let expected = json!(["the worker threw TypeError: no good", ["fail (index.js:33)", "explode (index.js:37)"]]);
    assert_eq!(json!([crash["message"], crash["details"]["backtrace"]]), expected);
}

#[test]
fn a_missing_tool_comes_with_its_install_command() {
    for (language, command) in
        [("python", "pip install 'componentize-py"), ("js", "npm install --global @bytecodealliance/jco")]
    {
        let lab = Lab::cold();
        run(lab.witcell().args(["new", "a", "--lang", language])).ok();
        run(lab.witcell().args(["build", "a"]).env("PATH", "")).fails_saying(command);
    }
}

#[test]
#[ignore = "needs clang and wasi-libc"]
fn the_c_template_builds_and_passes_its_cases() {
    let lab = Lab::local();
    run(lab.witcell().args(["new", "my plugin 茶", "--lang", "c"])).ok();
    assert_says(run(lab.witcell().args(["test", "my plugin 茶"])).ok(), "2 passed, 0 failed");
    lab.write("my plugin 茶/worker/compile_flags.txt", "\u{feff}-DWORDS=two words\r\n");
    lab.write(
        "my plugin 茶/worker/more.c",
        "#define TEXT(x) #x\n#define QUOTED(x) TEXT(x)\n_Static_assert(0, QUOTED(WORDS));",
    );
    run(lab.witcell().args(["build", "my plugin 茶"])).fails_saying("\"two words\"");
}
