//! A shell that records what reaches it, and answers as the test has arranged.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use witcell::{File, FileRequest, Notice, Result, Shell};

#[derive(Default)]
pub struct Desk {
    seen: Mutex<Vec<Value>>,
    to_open: Mutex<Option<File>>,
    pub clicked: AtomicBool,
    pub declines: AtomicBool,
}

pub fn file(name: &str, content: impl Into<Vec<u8>>) -> File {
    File::new(name, std::io::Cursor::new(content.into()))
}

impl Desk {
    pub fn offer(&self, file: File) {
        *self.to_open.lock().unwrap() = Some(file);
    }

    /// What has reached it since the last look.
    pub fn seen(&self) -> Value {
        std::mem::take(&mut *self.seen.lock().unwrap()).into()
    }

    fn see(&self, what: Value) {
        self.seen.lock().unwrap().push(what);
    }
}

#[witcell::async_trait]
impl Shell for Desk {
    async fn notify(&self, notice: Notice) -> Result<()> {
        self.see(json!(notice));
        Ok(())
    }

    async fn open_file(&self, request: FileRequest) -> Result<Option<File>> {
        self.see(json!(request));
        Ok(self.to_open.lock().unwrap().take())
    }

    async fn save_file(&self, mut file: File) -> Result<bool> {
        let mut content = String::new();
        file.content.read_to_string(&mut content).await.unwrap();
        self.see(json!([file.name, file.media_type, content]));
        Ok(!self.declines.load(Ordering::SeqCst))
    }

    fn take_user_activation(&self) -> bool {
        self.clicked.swap(false, Ordering::SeqCst)
    }

    async fn open_external(&self, url: &str) -> Result<()> {
        self.see(url.into());
        Ok(())
    }

    fn closed(&self) {
        self.see("closed".into());
    }
}
