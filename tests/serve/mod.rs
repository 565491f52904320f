//! `witcell serve`, over real sockets. `tests/web` has what takes a browser.

mod api;
mod guards;
mod mcp;
mod mounted;
mod sessions;
mod shares;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{Lab, eventually, run, wat};

pub const OWNER: &str = "token-of-the-owner";
pub const OPERATOR: &str = "token-of-the-operator";
pub const VIEWER: &str = "token-of-the-viewer";
pub const STRANGER: &str = "token-of-another-tenant";
const OPERATIONS: &str = "/v1/plugins/test.plugin/operations";

pub struct Served {
    pub lab: Lab,
    pub process: Child,
    /// Its host and port.
    pub address: String,
}

pub struct Answer {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Answer {
    pub fn json(&self) -> Value {
        self.body.parse().unwrap_or_else(|_| panic!("{}{}", self.head, self.body))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn refusal(&self) -> (u16, String) {
        (self.status, self.json()["error"]["code"].as_str().unwrap().into())
    }

    pub async fn read(mut stream: TcpStream) -> Self {
        let mut bytes = Vec::new();
        // A server that refuses a request unread may reset the connection after its answer.
        let _ = stream.read_to_end(&mut bytes).await;
        let text = String::from_utf8(bytes).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Self { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }
}

impl Served {
    /// With the hostile guest installed as `test.plugin`, which has a page.
    pub fn new(flags: &[&str]) -> Self {
        let lab = Lab::new();
        let rest = "[permissions]\noptional = ['storage.blob']\n[[contributions.workspaces]]\nid = 'w'\nentry = 'payload/a.html'";
        let folder = lab.plugin(&wat("hostile"), rest);
        std::fs::write(folder.join("payload/a.html"), "\u{feff}<p>Hello").unwrap();
        run(lab.witcell().arg("install").arg(folder).args(["--grant", "all"])).ok();
        Self::start(lab, flags)
    }

    pub fn start(lab: Lab, flags: &[&str]) -> Self {
        let command = lab.witcell();
        Self::run(lab, command, flags)
    }

    pub fn run(lab: Lab, mut command: Command, flags: &[&str]) -> Self {
        let entries = [(OPERATOR, "default", "operator"), (VIEWER, "default", "viewer"), (STRANGER, "other", "owner")]
            .map(|(token, tenant, role)| {
                format!("[[tokens]]\r\ntoken = '{token}'\r\ntenant = '{tenant}'\r\nrole = '{role}'\r\n")
            });
        let tokens = lab.write("tokens.toml", format!("\u{feff}{}", entries.concat()));
        command.args(["serve", "--port", "0", "--fuel", "9000000000000", "--timeout", "10m", "--token", OWNER]);
        let mut process = command.arg("--tokens").arg(tokens).args(flags).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { lab, process, address: line.strip_prefix("http://").unwrap().into() }
    }

    /// HTTP/1.0, so that the answer is not in chunks.
    pub async fn send(&self, line: &str, headers: &str, body: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).await.unwrap();
        let default = |name: &str, value: &str| {
            if headers.contains(name) { String::new() } else { format!("{name} {value}\r\n") }
        };
        let (host, length) = (default("host:", &self.address), default("content-length:", &body.len().to_string()));
        let head = format!("{line} HTTP/1.0\r\n{host}{length}{headers}\r\n");
        stream.write_all(&[head.as_bytes(), body].concat()).await.unwrap();
        stream
    }

    pub async fn raw(&self, line: &str, headers: &str) -> Answer {
        Answer::read(self.send(line, headers, b"").await).await
    }

    pub async fn ask(&self, token: &str, line: &str, body: impl AsRef<[u8]>) -> Answer {
        Answer::read(self.send(line, &bearer(token), body.as_ref()).await).await
    }

    /// Starts a call that never ends by itself.
    pub async fn spin(&self, id: &str) -> TcpStream {
        self.begin("spin", id).await
    }

    async fn begin(&self, operation: &str, id: &str) -> TcpStream {
        let stream = self.send(&format!("POST {OPERATIONS}/{operation}?request_id={id}"), &bearer(OPERATOR), b"").await;
        self.until_state(id, "running").await;
        stream
    }

    async fn until_state(&self, id: &str, state: &str) {
        eventually(async || {
            self.ask(VIEWER, &format!("GET /v1/calls/{id}"), "").await.json() == json!({ "state": state })
        })
        .await;
    }

    async fn until_metric(&self, line: &str) {
        eventually(async || self.ask(OWNER, "GET /metrics", "").await.body.lines().any(|other| other == line)).await;
    }

    async fn terminate(&self) {
        run(self.lab.command("kill").arg(self.process.id().to_string())).ok();
        eventually(async || TcpStream::connect(&self.address).await.is_err()).await;
    }
}

fn bearer(token: &str) -> String {
    format!("authorization: Bearer {token}\r\n")
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
