//! The client for S3, against a loopback server that is slow or fails.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use witcell::{ErrorCode, Host};

use super::{client, install};
use crate::support::client::{Client, chunk};
use crate::support::{Lab, assert_says, failed};

/// How the next upload is treated.
#[derive(Clone, Copy)]
enum Trouble {
    /// It pauses this long for each 64 KiB.
    Slow(Duration),
    /// It answers 503 after this long.
    Late(Duration),
}

#[derive(Default)]
struct Bucket {
    objects: HashMap<String, Vec<u8>>,
    trouble: Vec<Trouble>,
    requests: Vec<String>,
}

async fn start() -> (String, Arc<Mutex<Bucket>>) {
    let (socket, bucket) = (TcpSocket::new_v4().unwrap(), Arc::<Mutex<Bucket>>::default());
    socket.set_recv_buffer_size(64 << 10).and(socket.bind(([127, 0, 0, 1], 0).into())).unwrap();
    let (listener, own) = (socket.listen(16).unwrap(), bucket.clone());
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer(stream, own.clone()));
        }
    });
    (url, bucket)
}

async fn answer(stream: TcpStream, bucket: Arc<Mutex<Bucket>>) -> std::io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > 2 {}
    let [method, target, ..] = head.split(' ').collect::<Vec<_>>()[..] else { return Ok(()) };
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let (mut body, trouble) =
        (vec![0; length.map_or(0, |it| it.parse().unwrap())], bucket.lock().unwrap().trouble.pop());
    bucket.lock().unwrap().requests.push(format!("{method} {target}"));
    for piece in body.chunks_mut(64 << 10) {
        stream.read_exact(piece).await?;
        if let Some(Trouble::Slow(pause)) = trouble {
            tokio::time::sleep(pause).await;
        }
    }
    let (status, body) = match (trouble, method) {
        (Some(Trouble::Late(pause)), _) => (tokio::time::sleep(pause).await, (503, Vec::new())).1,
        (_, "PUT") => (bucket.lock().unwrap().objects.insert(target.into(), body), (200, Vec::new())).1,
        (_, "GET") => bucket.lock().unwrap().objects.get(target).map_or((404, Vec::new()), |it| (200, it.clone())),
        _ => (204, Vec::new()),
    };
    let headers = "etag: \"1\"\r\nlast-modified: Thu, 01 Jan 2026 00:00:00 GMT\r\nconnection: close";
    let head = format!("HTTP/1.1 {status} -\r\n{headers}\r\ncontent-length: {}\r\n\r\n", body.len());
    stream.write_all(&[head.as_bytes(), &body].concat()).await
}

async fn open(lab: &Lab, options: &str) -> witcell::Result<Host> {
    lab.builder().blobs(format!("s3://bucket/prefix?access_key_id=a&secret_access_key=b&{options}")).build().await
}

async fn ann(lab: &Lab, options: &str) -> Client {
    let host = open(lab, options).await.unwrap();
    install(lab, &host).await;
    client(&host, "ann").await
}

#[tokio::test]
async fn an_upload_may_take_longer_than_the_time_out_while_it_makes_progress() {
    let (lab, (url, bucket)) = (Lab::local(), start().await);
    let ann = ann(&lab, &format!("endpoint={url}&read_timeout=4s")).await;
    let upload = ann.ok("storage.blob_begin", json!({})).await;
    for _ in 0..19 {
        ann.ok("storage.blob_chunk", chunk(&upload, vec![7; 512 << 10])).await;
    }
    // 152 pauses.
    let before = std::mem::take(&mut *bucket.lock().unwrap());
    bucket.lock().unwrap().trouble.push(Trouble::Slow(Duration::from_millis(30)));
    assert_eq!(ann.ok("storage.blob_commit", upload).await["size"], 19 << 19);
    let after = bucket.lock().unwrap();
    assert_eq!((before.objects.len(), after.requests.len()), (1, 1));
    assert_eq!(Vec::from_iter(after.objects.values().map(Vec::len)), [19 << 19]);
}

#[tokio::test]
async fn a_late_503_is_tried_again() {
    let (lab, (url, bucket)) = (Lab::local(), start().await);
    let ann = ann(&lab, &format!("endpoint={url}")).await;
    *bucket.lock().unwrap() = Bucket { trouble: vec![Trouble::Late(Duration::from_secs(11))], ..Bucket::default() };
    assert_eq!(ann.put("bytes").await["size"], 5);
    assert_eq!(bucket.lock().unwrap().requests.len(), 2);
}

#[tokio::test]
async fn time_outs_the_proxy_and_the_ban_on_plain_http_take_effect() {
    let ((url, bucket), (proxy, proxied)) = (start().await, start().await);
    let refused = open(&Lab::local(), &format!("endpoint={url}&allow_http=false")).await;
    assert_says(failed(refused.map(drop), ErrorCode::InvalidRequest).message(), "`allow_http` is false");

    open(&Lab::local(), &format!("endpoint={url}&proxy_url={proxy}")).await.unwrap();
    assert_says(&proxied.lock().unwrap().requests[0], &format!("PUT {url}/bucket/prefix/"));
    assert_eq!(bucket.lock().unwrap().requests.len(), 0);

    for (option, words) in [("timeout", "timed out"), ("read_timeout", "made no progress for 100ms")] {
        bucket.lock().unwrap().trouble = vec![Trouble::Late(Duration::from_secs(3600)); 4];
        let silent = open(&Lab::local(), &format!("endpoint={url}&{option}=100ms")).await;
        assert_says(failed(silent.map(drop), ErrorCode::RequestFailed).message(), words);
    }
}
