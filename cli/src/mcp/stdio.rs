//! JSON-RPC on stdio. Unlike `rmcp`'s own transport it answers what it cannot read, so no client waits for ever.

use std::io;
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, Stdout};
use tokio::sync::{Mutex, mpsc};
use witcell::Bridge;

pub struct Stdio {
    lines: mpsc::Receiver<io::Result<Vec<u8>>>,
    stdout: Arc<Mutex<Stdout>>,
}

impl Stdio {
    pub fn new() -> Self {
        Self { lines: crate::lines::from_stdin(), stdout: Arc::new(Mutex::new(tokio::io::stdout())) }
    }

    fn write<T: Serialize + Send>(&self, message: T) -> impl Future<Output = io::Result<()>> + Send + use<T> {
        let stdout = self.stdout.clone();
        async move {
            let (line, mut stdout) = (serde_json::to_string(&message)? + "\n", stdout.lock().await);
            stdout.write_all(line.as_bytes()).await?;
            stdout.flush().await
        }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: TxJsonRpcMessage<RoleServer>) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.write(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        #[derive(Deserialize)]
        struct Head {
            id: Option<Value>,
        }
        loop {
            let line = self.lines.recv().await?.ok()?;
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            let problem = match line.len() {
                ..=Bridge::MAX_FRAME => match parse(line) {
                    Ok(message) => return Some(message),
                    Err(cause) => format!("this is no MCP message: {:.200}", cause.to_string()),
                },
                _ => format!("a message has at most {} bytes", Bridge::MAX_FRAME),
            };
            let (id, code) = match serde_json::from_slice(line) {
                // A notification gets no answer.
                Ok(Head { id: None }) => continue,
                Ok(Head { id }) => (id, -32600),
                Err(_) => (None, -32700),
            };
            tokio::spawn(
                self.write(json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": problem } })),
            );
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stdout.lock().await.flush().await
    }
}

fn parse(line: &[u8]) -> serde_json::Result<RxJsonRpcMessage<RoleServer>> {
    let mut message: Value = serde_json::from_slice(line)?;
    // Some clients send `null` for a tool without parameters, which `rmcp` refuses.
    if let Some(arguments @ Value::Null) = message.pointer_mut("/params/arguments") {
        *arguments = json!({});
    }
    serde_json::from_value(message)
}
