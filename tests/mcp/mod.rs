//! `witcell mcp`, driven by hand. `tests/mcp_client.py` and `tests/web/mcp.test.js` use the official clients.

mod results;
mod schemas;

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use witcell::ErrorCode;

use crate::agent::{MANIFEST, SKILL, furnish};
use crate::support::{Lab, assert_says, guests, run, wat};

struct Mcp {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    last_id: u32,
}

impl Mcp {
    fn start(lab: &Lab, arguments: &[&dyn AsRef<OsStr>]) -> Self {
        Self::speaking("2025-06-18", lab, arguments)
    }

    fn speaking(version: &str, lab: &Lab, arguments: &[&dyn AsRef<OsStr>]) -> Self {
        let mut command = lab.witcell();
        command.arg("mcp").args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut mcp = Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child, last_id: 0 };
        let client = json!({ "name": "test", "version": "1" });
        let hello =
            mcp.ask("initialize", json!({ "protocolVersion": version, "capabilities": {}, "clientInfo": client }));
        assert_eq!(hello["result"]["protocolVersion"], version);
        mcp.write(json!({ "method": "notifications/initialized" }));
        mcp
    }

    fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn send(&mut self, method: &str, params: Value) -> u32 {
        self.last_id += 1;
        self.write(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let mut messages = self.lines.by_ref().map(|line| line.unwrap().parse::<Value>().expect("only protocol"));
        messages.find(|message| message["id"] == id).expect("it has exited")
    }

    /// Returns the next line.
    fn ask_raw(&mut self, line: &str) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
        self.lines.next().unwrap().unwrap()
    }

    fn tools(&mut self) -> Vec<Value> {
        self.ask("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    fn names(&mut self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }

    /// The output, or the error's code.
    fn call(&mut self, name: &str, arguments: Value) -> Result<Value, String> {
        let answer = self.ask("tools/call", json!({ "name": name, "arguments": arguments }));
        let Some(result) = answer.get("result") else { return Err(answer["error"]["code"].to_string()) };
        let text: Value = result["content"][0]["text"].as_str().unwrap().parse().unwrap();
        if result["isError"] == true { Err(text["code"].as_str().unwrap().into()) } else { Ok(text) }
    }

    /// Ends its input, and returns its stderr.
    fn finish(mut self) -> String {
        let mut stderr = String::new();
        drop(self.child.stdin.take());
        self.child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        assert!(self.child.wait().unwrap().success(), "{stderr}");
        stderr
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn error(code: ErrorCode) -> Result<Value, String> {
    Err(code.as_str().into())
}

#[test]
fn handles_pass_between_tools() {
    let lab = Lab::new();
    let mut mcp = Mcp::start(&lab, &[&guests::rust("portable")]);
    let handle = mcp.call("things_counter_new", json!({ "start": 4 })).unwrap();
    let add = json!({ "self": handle, "more": 1 });
    assert_eq!(mcp.call("things_counter_add", add.clone()), Ok(json!(5)));
    assert_eq!(mcp.call("things_counter_drop", json!({ "self": handle })), Ok(Value::Null));
    assert_eq!(mcp.call("things_counter_add", add), error(ErrorCode::HandleInvalid));
}

#[test]
fn a_bare_component_has_a_tool_for_each_operation() {
    let lab = Lab::new();
    let helper = guests::rust("helper");
    let mut mcp = Mcp::start(&lab, &[&helper, &"--grant", &"all"]);
    let mut tools = mcp.tools();
    tools.sort_by_key(|tool| tool["name"].to_string());
    let described: Vec<_> = tools.iter().map(|tool| json!([tool["name"], tool["description"]])).collect();
    let expected = json!([
        ["counter_bump", "Adds one.\n\nReturns the new 计数."],
        ["counter_undocumented", "counter.undocumented()"],
        ["inline_ask", "Sends the picture to the Agent."],
        ["paint", "Keeps a picture of 3 by 2 pixels."],
    ]);
    assert_eq!((json!(described), &tools[2]["inputSchema"]["required"]), (expected, &json!(["message"])));
    assert_eq!(mcp.call("counter_bump", Value::Null), Ok(json!(1)));
    assert_eq!(mcp.call("paint", json!({ "png": 1 })), error(ErrorCode::InputInvalid));
    assert_eq!(mcp.call("inline_ask", json!({ "message": "hi" })), error(ErrorCode::WorkerRequestFailed));
    assert_eq!(mcp.ask("prompts/list", json!({}))["result"]["prompts"], json!([]));
    assert_says(&mcp.finish(), "[warn] `agent.trigger` is not declared");

    let mut mcp = Mcp::start(&lab, &[&helper, &"--only", &"counter.undocumented,paint"]);
    assert_eq!(mcp.names().len(), 2);
    assert_eq!(mcp.call("counter_bump", json!({})), Err("-32602".into()));
    run(lab.witcell().arg("mcp").arg(&helper).args(["--only", "bump"])).fails_saying("`--only bump` is no operation");
    run(lab.witcell().arg("mcp").arg(&helper).arg(&helper)).fails_saying("two targets have the id helper");
    run(lab.witcell().arg("mcp").arg(&helper).args(["--workspace", "w"])).fails_saying("no target has the workspace");
}

#[test]
fn tool_names_are_valid_and_distinct() {
    let lab = Lab::new();
    let copy = |name: &str| lab.write(name, std::fs::read(wat("counter")).unwrap());
    let (spaced, twin, long) = (copy("计数 a.wat"), copy("个数 a.wat"), copy(&format!("{}.wat", "x".repeat(70))));
    let mut mcp = Mcp::start(&lab, &[&wat("namesakes"), &wat("counter"), &spaced, &twin, &long]);
    let names = mcp.names();
    let is_valid =
        |name: &String| name.len() <= 40 && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c));
    assert!(names.iter().all(is_valid), "{names:?}");
    assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len());
    // Each reaches an instance of its own.
    let counters: Vec<_> = names.iter().filter(|name| !name.starts_with("namesakes")).collect();
    assert_eq!((counters.len(), counters[0].as_str()), (4, "counter_count"));
    for name in counters {
        assert_eq!(mcp.call(name, json!({})), Ok(json!(1)));
    }
}

#[test]
fn a_name_that_is_too_long_to_list_can_still_be_called() {
    let lab = Lab::new();
    let copy = |length| lab.write(&format!("{}.wat", "x".repeat(length)), std::fs::read(wat("counter")).unwrap());
    let mut mcp = Mcp::start(&lab, &[&copy(50), &copy(70)]);
    let names = mcp.names();
    assert_eq!(Vec::from_iter(names.iter().map(String::len)), [40, 40]);
    for former in [format!("{}_count", "x".repeat(50)), format!("{}{}", "x".repeat(55), &names[1][31..])] {
        assert_eq!(mcp.call(&former, json!({})), Ok(json!(1)));
    }
}

#[test]
fn a_batch_is_answered_as_one_without_what_was_cancelled() {
    let lab = Lab::new();
    let mut mcp =
        Mcp::speaking("2025-03-26", &lab, &[&wat("hostile"), &"--timeout", &"1h", &"--fuel", &"1_000_000_000_000_000"]);
    let call = |id, name| json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": name } });
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 5 } });
    let answers: Value =
        mcp.ask_raw(&json!([call(5, "spin"), 7, cancel, call(6, "count")]).to_string()).parse().unwrap();
    assert_eq!(
        json!([answers[0]["error"]["code"], answers[1]["id"], answers[1]["result"]["content"][0]["text"], answers[2]]),
        json!([-32600, 6, "1", null])
    );
    assert_eq!(mcp.ask_raw("[]").parse::<Value>().unwrap()["error"]["code"], -32600);
}

#[test]
fn a_change_of_an_installed_plugin_is_announced() {
    let lab = Lab::new();
    run(lab.witcell().arg("install").arg(lab.plugin(&wat("counter"), ""))).ok();
    let mut mcp = Mcp::start(&lab, &[&"test.plugin"]);
    for (change, names, called) in [("disable", &[][..], Err("-32602".into())), ("enable", &["count"], Ok(json!(1)))] {
        run(lab.witcell().args([change, "test.plugin"])).ok();
        mcp.lines.find(|line| line.as_ref().unwrap().contains("notifications/tools/list_changed")).unwrap().unwrap();
        assert_eq!(mcp.names(), names);
        assert_eq!(mcp.call("count", json!({})), called);
    }
}

#[test]
fn cancelling_stops_the_call() {
    let lab = Lab::new();
    let mut mcp = Mcp::start(&lab, &[&wat("hostile"), &"--timeout", &"1h", &"--fuel", &"1_000_000_000_000_000"]);
    assert_eq!(mcp.call("count", json!({})), Ok(json!(1)));
    let spinning = mcp.send("tools/call", json!({ "name": "spin" }));
    assert_eq!(mcp.ask("ping", json!({}))["result"], json!({}));
    mcp.write(json!({ "method": "notifications/cancelled", "params": { "requestId": spinning } }));
    // The one instance was dropped, or this would wait behind it.
    assert_eq!(mcp.call("count", json!({})), Ok(json!(1)));
    let cut_emoji = r#"{"jsonrpc": "2.0", "id": "cut", "method": "tools/call", "params": {"name": "\ud83d"}}"#;
    for (line, expected) in [(cut_emoji, json!(["cut", -32600])), ("{", json!([null, -32700]))] {
        writeln!(mcp.child.stdin.as_ref().unwrap(), "{line}").unwrap();
        let mut answers = mcp.lines.by_ref().map(|line| line.unwrap().parse::<Value>().unwrap());
        let answer = answers.find(|answer| answer["id"] != spinning).unwrap();
        assert_eq!(json!([answer["id"], answer["error"]["code"]]), expected);
    }
    assert_eq!(mcp.call("trap", json!({})), error(ErrorCode::Crashed));
    mcp.send("tools/call", json!({ "name": "spin" }));
    mcp.finish();
}

#[test]
fn only_the_given_plugins_are_served_and_only_while_bound() {
    let lab = Lab::new();
    let folder = furnish(lab.plugin(&guests::rust("helper"), &MANIFEST.replace("\"door\"", "\"main\"")), SKILL);
    let get = json!({ "plugin_id": "test.plugin", "method": "get_context" });
    let mut ungranted = Mcp::start(&lab, &[&folder]);
    assert_eq!(
        (ungranted.names(), ungranted.call("plugin_workspace", get.clone())),
        (vec![], error(ErrorCode::NotActive))
    );
    assert_eq!(ungranted.ask("prompts/get", json!({ "name": "plugin.test.plugin" }))["error"]["code"], -32602);
    assert_says(&ungranted.finish(), "gets no tools: test.plugin is not bound to the Agent: `agent.context`");

    run(lab.witcell().arg("install").arg(&folder).args(["--grant", "all"])).ok();
    let mut other = Mcp::start(&lab, &[&wat("counter")]);
    assert_eq!(other.call("plugin_workspace", get.clone()), error(ErrorCode::InvalidRequest));

    let mut mcp = Mcp::start(&lab, &[&"test.plugin", &wat("counter"), &"--grant", &"all"]);
    assert_eq!(mcp.names(), ["plugin_workspace", "plugin_worker", "counter_count"]);
    let bump = json!({ "plugin_id": "test.plugin", "operation": "counter.bump" });
    assert_eq!(mcp.call("plugin_worker", bump).unwrap()["output"], 1);
    for (change, bound) in [("revoke", false), ("grant", true)] {
        run(lab.witcell().args([change, "test.plugin", "agent.context"])).ok();
        while mcp.call("plugin_workspace", get.clone()).is_ok() != bound {}
    }
    assert_eq!(mcp.call("plugin_workspace", get).unwrap()["snapshot"]["state"][0], 1);
}
