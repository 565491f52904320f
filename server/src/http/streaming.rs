//! A call's updates as they come, and then its answer: as lines of JSON, or as server-sent events.

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio::task::JoinHandle;
use witcell::{Update, Updates};

use super::Member;
use super::calls::CloseOnDrop;
use super::reply::{self, Reply};

/// The updates that are written at once, if so many are waiting.
const BATCH: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Lines,
    Events,
}

impl Framing {
    /// The one that a request names in `Accept`.
    pub fn asked_for(headers: &HeaderMap) -> Option<Self> {
        let accepted = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
        accepted.flat_map(|list| list.split(',')).find_map(|entry| {
            let name = entry.split(';').next()?.trim();
            [Self::Lines, Self::Events].into_iter().find(|framing| name.eq_ignore_ascii_case(framing.media_type()))
        })
    }

    fn media_type(self) -> &'static str {
        match self {
            Self::Lines => "application/x-ndjson",
            Self::Events => "text/event-stream",
        }
    }

    /// What stands before and after an object.
    fn around(self, event: &str) -> (String, &'static str) {
        match self {
            Self::Lines => (String::new(), "\n"),
            Self::Events => (format!("event: {event}\ndata: "), "\n\n"),
        }
    }

    fn encode(self, request_id: &str, updates: &[Update]) -> Vec<u8> {
        #[derive(Serialize)]
        struct Line<'a> {
            request_id: &'a str,
            #[serde(flatten)]
            update: &'a Update,
        }
        let mut bytes = Vec::new();
        for update in updates {
            let (before, after) = self.around(match update {
                Update::Progress(_) => "progress",
                Update::Log(_) => "log",
                _ => "item",
            });
            bytes.extend(before.as_bytes());
            serde_json::to_writer(&mut bytes, &Line { request_id, update }).expect("it has been checked");
            bytes.extend(after.as_bytes());
        }
        bytes
    }
}

/// `answer` is the response that the call would have had alone. A call that fails before its first update gets that.
pub async fn respond(
    (framing, member, request_id): (Framing, Member, String),
    mut updates: Updates,
    (answer, session): (JoinHandle<Reply>, CloseOnDrop),
) -> Reply {
    let whole = async { answer.await.expect("a call does not panic").into_response() };
    let (first, whole) = match updates.next().await {
        Some(first) => (Some(first), futures_util::future::Either::Left(whole)),
        None => match whole.await {
            failure if !failure.status().is_success() => return Ok(failure),
            success => (None, futures_util::future::Either::Right(std::future::ready(success))),
        },
    };
    let encode = move |batch: Vec<Update>| {
        let (member, request_id) = (member.clone(), request_id.clone());
        async move {
            let weight =
                batch.iter().map(|update| if let Update::Item(item) = update { item.weight() } else { 0 }).sum();
            // Without room for them the connection is broken off, which no client takes for the end.
            let memory = member.host.reserve(2 * weight)?;
            let bytes = member.work_on(weight, move || framing.encode(&request_id, &batch)).await;
            Ok::<_, witcell::Error>(reply::holding(bytes.into(), memory))
        }
    };
    let end = stream::once(async move {
        let ((head, body), (before, after)) = (whole.await.into_parts(), framing.around("end"));
        // The head counts the answer against its tenant. Until now, a client that went away has cancelled the call.
        let after = reply::holding(after.into(), (head, session));
        let part = |bytes: Bytes| stream::iter([Ok::<_, witcell::Error>(bytes)]);
        let body = body.into_data_stream().map(|part| Ok(part.expect("it is in memory")));
        part(before.into()).chain(body).chain(part(after))
    });
    let body = stream::iter(first).chain(updates).ready_chunks(BATCH).then(encode).chain(end.flatten());
    // Proxies would otherwise collect the whole of it first.
    let headers = [("content-type", framing.media_type()), ("x-accel-buffering", "no")];
    Ok((headers, Body::from_stream(body)).into_response())
}
