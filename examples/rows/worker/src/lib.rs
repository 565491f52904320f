//! Streams the rows of a file of any size, in a few MiB of memory.

use witcell_guest::tasks::{self, FutureReader, StreamReader, StreamWriter};
use witcell_guest::{mounts, progress};

witcell_guest::worker!(Rows);

/// Each write is a call to the host, so rows are written together, from about this many bytes of the file.
const BATCH: u64 = 16 << 10;

struct Rows;

impl Guest for Rows {
    async fn rows(path: String) -> (StreamReader<Vec<String>>, FutureReader<Result<(), String>>) {
        let ((writer, rows), (ending, ended)) = (wit_stream::new(), wit_future::new(|| Ok(())));
        tasks::spawn(async move {
            // It fails only if nobody waits for it.
            let _ = ending.write(write_rows(&path, writer).await).await;
        });
        (rows, ended)
    }
}

async fn write_rows(path: &str, mut writer: StreamWriter<Vec<String>>) -> Result<(), String> {
    let file = mounts::open(path)?.ok_or_else(|| format!("there is no file {path}"))?;
    let mut records = csv::ReaderBuilder::new().has_headers(false).from_reader(file).into_records();
    let mut count = 0;
    loop {
        let (mut batch, mut read, end) = (Vec::new(), Ok(()), records.reader().position().byte() + BATCH);
        while read.is_ok() && records.reader().position().byte() < end {
            let Some(record) = records.next() else { break };
            read = record.map(|record| batch.push(record.iter().map(String::from).collect()));
        }
        let is_last = records.reader().is_done();
        count += batch.len() as u64;
        // This waits while the caller is behind.
        writer.write_all(batch).await;
        read.map_err(|cause| cause.to_string())?;
        progress(count, is_last.then_some(count), &format!("rows, to byte {}", records.reader().position().byte()));
        if is_last {
            return Ok(());
        }
    }
}
