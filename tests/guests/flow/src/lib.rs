//! Async operations, streams and futures, and the async imports.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use serde_json::Value;
use witcell_guest::net::Request;
use witcell_guest::tasks::{self, FutureReader, StreamReader, spawn};
use witcell_guest::workers::Call;
use witcell_guest::{log, progress};

witcell_guest::worker!(Flow);

type Ending = FutureReader<Result<(), String>>;

struct Flow;

impl Guest for Flow {
    async fn count() -> u32 {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        CALLS.fetch_add(1, Relaxed) + 1
    }

    fn plain(row: Row) -> Row {
        row
    }

    async fn wide(row: Row, more: (i64, f32, Option<f64>)) -> (Row, i64, f32, Option<f64>) {
        (row, more.0, more.1, more.2)
    }

    async fn rows(count: u32, pause_ms: u32) -> StreamReader<Row> {
        let (mut writer, reader) = wit_stream::new();
        spawn(async move {
            for n in 0..count {
                if n > 0 && pause_ms > 0 {
                    tasks::sleep(Duration::from_millis(pause_ms.into())).await;
                }
                log::info!("row {n}");
                progress((n + 1).into(), Some(count.into()), "rows");
                writer.write_one(Row { n, text: "茶".repeat(n as usize % 3) }).await;
            }
        });
        reader
    }

    async fn bytes(kib: u32) -> StreamReader<u8> {
        let (mut writer, reader) = wit_stream::new();
        spawn(async move {
            for start in (0..kib).step_by(64) {
                writer.write_all(vec![b'x'; (kib - start).min(64) as usize * 1024]).await;
            }
        });
        reader
    }

    async fn blocks(count: u32, size: u32) -> Result<StreamReader<Vec<u8>>, String> {
        if size == 0 {
            return Err("a block is never empty".into());
        }
        let (mut writer, reader) = wit_stream::new();
        spawn(async move {
            for n in 0..count {
                writer.write_one(vec![n as u8; size as usize]).await;
            }
        });
        Ok(reader)
    }

    async fn ending(how: String) -> (StreamReader<u64>, Ending) {
        let ((mut writer, reader), (ending, ended)) = (wit_stream::new(), wit_future::new(|| Ok(())));
        spawn(async move {
            writer.write_all(vec![1, u64::MAX]).await;
            assert_ne!(how, "panic");
            drop(writer);
            ending.write(if how == "ok" { Ok(()) } else { Err(how) }).await.unwrap();
        });
        (reader, ended)
    }

    async fn shout(text: FutureReader<String>) -> FutureReader<String> {
        let (writer, reader) = wit_future::new(String::new);
        spawn(async move { writer.write(text.await.to_uppercase()).await.unwrap() });
        reader
    }

    async fn sum(rows: StreamReader<Row>, bytes: Option<StreamReader<u8>>) -> u64 {
        let bytes = if let Some(bytes) = bytes { bytes.collect().await } else { Vec::new() };
        let rows = rows.collect().await.into_iter().map(|row| u64::from(row.n) + row.text.len() as u64);
        rows.chain(bytes.into_iter().map(u64::from)).sum()
    }

    async fn same(rows: StreamReader<Row>) -> StreamReader<Row> {
        rows
    }

    async fn linger() {
        spawn(tasks::sleep(Duration::MAX));
    }

    async fn sleep() {
        tasks::sleep(Duration::MAX).await;
    }

    async fn fetch_all(urls: Vec<String>) -> Vec<Result<u16, String>> {
        let fetch = async |url: String| Ok(Request::get(&url).send_async().await?.status);
        join_all(urls.into_iter().map(fetch)).await
    }

    async fn read(url: String) -> (StreamReader<u8>, Ending) {
        let ((mut writer, reader), (ending, ended)) = (wit_stream::new(), wit_future::new(|| Ok(())));
        let copy = async move {
            let (_, mut body) = Request::get(&url).open().await?;
            while let Some(bytes) = body.next().await? {
                writer.write_all(bytes).await;
            }
            Ok(())
        };
        spawn(async move { ending.write(copy.await).await.unwrap() });
        (reader, ended)
    }

    async fn store(count: u32) -> Result<u32, String> {
        let round_trip = async |n: u32| {
            tasks::set(&n.to_string(), &n).await?;
            tasks::get::<u32>(&n.to_string()).await
        };
        Ok(try_join_all((0..count).map(round_trip)).await?.into_iter().flatten().sum())
    }

    async fn nest(operation: String, times: u32) -> Vec<String> {
        let outputs =
            join_all((0..times).map(|_| Call::worker("other", &operation).invoke_async::<Value>(&Value::Null)));
        outputs.await.into_iter().map(|output| output.map_or_else(String::from, |value| value.to_string())).collect()
    }
}
