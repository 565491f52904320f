//! This host among the others: the one connection that holds its lease, and on which it hears from them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::{Notify, mpsc};
use tokio::time::sleep;
use tokio_postgres::{AsyncMessage, Client};
use witcell_core::ids::{random_bytes, random_id};
use witcell_core::{Error, ErrorCode, Result, invalid_request};

use crate::address::{Address, SESSION};
use crate::db::Pool;
use crate::errors::{away, failure, soon};
use crate::values::params;

pub(crate) const CHANGES: &str = "witcell_changes";
const TALK: &str = "witcell_talk";
/// The class of the advisory locks that the view `nodes` lists.
const LEASES: i32 = 2_003_399_779;
const HEARTBEAT: Duration = Duration::from_secs(1);
pub(crate) const RECONNECT: Duration = Duration::from_millis(250);
const ANSWER_TIME: Duration = Duration::from_secs(2);
/// PostgreSQL's limit on a notification.
const MAX_MESSAGE: usize = 7999;

pub(crate) struct Node {
    /// Two nodes with the same one only delay the sweeping of each other's uploads.
    pub lease: i32,
    pub changed: Arc<Notify>,
    /// Rings once it has first connected.
    pub joined: Notify,
    pub connections: AtomicU64,
    answerer: Option<Arc<Answerer>>,
    asked: Mutex<HashMap<String, mpsc::UnboundedSender<Option<String>>>>,
}

/// Nodes of different releases may meet, so a message that cannot be read is ignored.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Message {
    Question { id: String, tenant: String, text: String },
    Answer { id: String, text: Option<String> },
}

impl Node {
    pub fn new(answerer: Option<Arc<Answerer>>) -> Self {
        let (changed, joined, connections, asked) = Default::default();
        Self { lease: i32::from_le_bytes(random_bytes()) & i32::MAX, changed, joined, connections, answerer, asked }
    }

    pub async fn stay_connected(self: Arc<Self>, address: Address, forget_idle: impl Fn()) {
        loop {
            let mut has_listened = false;
            if let Err(cause) = self.listen(&address, &mut has_listened).await
                && has_listened
            {
                tracing::warn!("{cause}; reconnecting");
                // They may lead to a server that has gone without a word.
                forget_idle();
            }
            sleep(RECONNECT).await;
        }
    }

    async fn listen(&self, address: &Address, has_listened: &mut bool) -> Result<()> {
        let (client, mut connection) = address.connect().await?;
        let (heard, mut inbox) = mpsc::unbounded_channel();
        let read = async {
            let mut messages = stream::poll_fn(|cx| connection.poll_message(cx));
            while let Some(message) = messages.next().await {
                match message.map_err(failure)? {
                    AsyncMessage::Notification(word) if word.channel() == CHANGES => self.changed.notify_one(),
                    AsyncMessage::Notification(word) => drop(heard.send(word)),
                    _ => {}
                }
            }
            Err(away("the connection was closed"))
        };
        let speak = async {
            // The server ends the session of a node that has frozen, and with it its lease.
            let join = format!(
                "{SESSION}; SET idle_session_timeout = '30s'; LISTEN {CHANGES}; LISTEN {TALK};
                 SELECT pg_advisory_lock_shared({LEASES}, {})",
                self.lease
            );
            soon(client.batch_execute(&join)).await?;
            *has_listened = true;
            self.connections.fetch_add(1, Relaxed);
            self.joined.notify_one();
            self.changed.notify_one();
            let mut heartbeat = tokio::time::interval(HEARTBEAT);
            loop {
                tokio::select! {
                    _ = heartbeat.tick() => soon(client.batch_execute("")).await?,
                    Some(word) = inbox.recv() => self.hear(&client, word.payload()).await?,
                }
            }
        };
        tokio::select! {
            ended = read => ended,
            ended = speak => ended,
        }
    }

    async fn hear(&self, client: &Client, payload: &str) -> Result<()> {
        match serde_json::from_str(payload) {
            Ok(Message::Question { id, tenant, text }) => {
                let answerer = self.answerer.as_ref().filter(|_| !self.asked.lock().contains_key(&id));
                let answer = |text| json!(Message::Answer { id: id.clone(), text }).to_string();
                let full = answer(answerer.and_then(|answerer| answerer(&tenant, &text)));
                let answer = if full.len() > MAX_MESSAGE { answer(None) } else { full };
                soon(client.execute("SELECT pg_notify($1, $2)", &[&TALK, &answer])).await?;
            }
            Ok(Message::Answer { id, text }) => drop(self.asked.lock().get(&id).map(|asker| asker.send(text))),
            Err(_) => {}
        }
        Ok(())
    }

    /// Every node answers, this one too, if only with nothing. So the asker seldom has to wait for its time to pass.
    pub async fn ask(&self, pool: &Pool, tenant: &str, question: &str) -> Result<Vec<String>> {
        struct Asking<'a>(&'a Node, String);
        impl Drop for Asking<'_> {
            fn drop(&mut self) {
                self.0.asked.lock().remove(&self.1);
            }
        }
        let (asking, (sender, mut answers)) = (Asking(self, random_id()), mpsc::unbounded_channel());
        let message = json!(Message::Question { id: asking.1.clone(), tenant: tenant.into(), text: question.into() });
        if message.to_string().len() > MAX_MESSAGE {
            return Err(invalid_request(format!(
                "a question has at most {MAX_MESSAGE} bytes as JSON, with its tenant"
            )));
        }
        self.asked.lock().insert(asking.1.clone(), sender);
        let send = "SELECT (SELECT count(*) FROM nodes) FROM pg_notify($1, $2)";
        let nodes: usize = pool.one(send, params![TALK, message.to_string()]).await?.unwrap_or_default();
        let all = stream::poll_fn(|cx| answers.poll_recv(cx)).take(nodes).take_until(sleep(ANSWER_TIME));
        let all: Vec<_> = all.collect().await;
        if all.len() < nodes && all.iter().all(Option::is_none) {
            return Err(Error::new(ErrorCode::RequestFailed, "a node gave no answer in time").retryable());
        }
        Ok(all.into_iter().flatten().collect())
    }
}

/// Given a tenant and another node's question.
pub type Answerer = dyn Fn(&str, &str) -> Option<String> + Send + Sync;
