//! What the suites share.

pub mod client;
pub mod desk;
pub mod guests;
pub mod keep_alive;
pub mod mounts;
pub mod random;
pub mod server;
pub mod stores;

use std::fmt::Debug;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;
use tempfile::TempDir;
use witcell::{Bounds, Error, ErrorCode, Host, HostBuilder, Outcome, Plugin, Session};

use self::stores::Stores;

/// A throwaway folder with a home in it.
pub struct Lab {
    folder: TempDir,
    plugins: AtomicUsize,
    pub shared: Option<Arc<Stores>>,
}

impl Lab {
    /// Under `tests/cluster/with-services` its data is in PostgreSQL and S3.
    pub fn new() -> Self {
        Self { shared: std::env::var_os("WITCELL_TEST_STORE").map(|_| Arc::new(Stores::new())), ..Self::local() }
    }

    /// Another node of the same stores.
    pub fn peer(&self) -> Self {
        Self { shared: Some(self.stores().clone()), ..Self::local() }
    }

    pub fn stores(&self) -> &Arc<Stores> {
        self.shared.as_ref().expect("this runs under tests/cluster/with-services")
    }

    /// Always on SQLite and files, with a cache of compiled code that all tests share.
    pub fn local() -> Self {
        let lab = Self::cold();
        let cache = guests::scratch("code").join("cache");
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&cache).unwrap();
        fs::create_dir(lab.home()).unwrap();
        std::os::unix::fs::symlink(cache, lab.home().join("cache")).unwrap();
        lab
    }

    pub fn cold() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), plugins: AtomicUsize::new(0), shared: None }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn builder(&self) -> HostBuilder {
        self.bounded(|_| {})
    }

    pub fn bounded(&self, change: impl FnOnce(&mut Bounds)) -> HostBuilder {
        let mut bounds = Bounds::default();
        // Many hosts run at once, and each reserves address space for its pool.
        bounds.instances = 64;
        change(&mut bounds);
        let builder = Host::builder(self.home()).bounds(bounds);
        self.shared.iter().fold(builder, |builder, shared| builder.store(&shared.store).blobs(&shared.blobs))
    }

    pub async fn host(&self) -> Host {
        self.builder().build().await.unwrap()
    }

    /// A new plugin folder around `component`. `rest` continues its `[workers.main]` table.
    pub fn plugin(&self, component: &Path, rest: &str) -> PathBuf {
        let name = format!("plugin-{}", self.plugins.fetch_add(1, Ordering::Relaxed));
        self.write(&format!("{name}/payload/main.wasm"), fs::read(component).unwrap());
        let head = "id = 'test.plugin'\nversion = '1.0.0'\n[workers.main]\ncomponent = 'payload/main.wasm'";
        self.write(&format!("{name}/plugin.toml"), format!("{head}\n{rest}"));
        self.path(&name)
    }

    /// A new plugin folder whose worker `door` passes requests on to its imports, and whose
    /// worker `main` is the hostile one. `rest` continues the table of `door`.
    pub fn door_plugin(&self, id: &str, rest: &str) -> PathBuf {
        let main = "policies = { heavy = { fuel = 9000 } }";
        let folder =
            self.plugin(&wat("hostile"), &format!("{main}\n[workers.door]\ncomponent = 'payload/door.wasm'\n{rest}"));
        fs::copy(guests::rust("door"), folder.join("payload/door.wasm")).unwrap();
        let manifest = folder.join("plugin.toml");
        fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replacen("test.plugin", id, 1)).unwrap();
        folder
    }

    /// Loads `component` as a plugin, in a host of its own, with all that it declares.
    pub async fn load(&self, component: &Path, rest: &str) -> Plugin {
        self.host().await.load(self.plugin(component, rest)).grant_all().await.unwrap()
    }

    pub async fn session(&self, component: &Path) -> Session {
        self.load(component, "").await.connect()
    }

    /// The `witcell` binary, in this folder and with this home.
    pub fn witcell(&self) -> Command {
        self.command(guests::WITCELL)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("WITCELL_HOME", self.home());
        command.envs(self.shared.iter().flat_map(|it| [("WITCELL_STORE", &it.store), ("WITCELL_BLOBS", &it.blobs)]));
        command.env("CARGO_TARGET_DIR", guests::scratch("guest-target"));
        command
    }
}

pub fn wat(name: &str) -> PathBuf {
    guests::repository().join(format!("tests/guests/wat/{name}.wat"))
}

pub async fn call(session: &Session, operation: &str, input: Value) -> Outcome<Value> {
    session.call(operation).value(&input).await
}

/// The output of a call that must succeed.
pub async fn ok(session: &Session, operation: &str, input: Value) -> Value {
    call(session, operation, input).await.result.unwrap()
}

/// The error of a result that must have failed with `code`.
#[track_caller]
pub fn failed<T: Debug>(result: witcell::Result<T>, code: ErrorCode) -> Error {
    let error = result.expect_err("it should have failed");
    assert_eq!(error.code(), code, "{error}");
    error
}

#[track_caller]
pub fn details(error: &Error) -> Value {
    error.details().expect("it should have details").decode().unwrap()
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "expected {words:?} in:\n{text}");
}

/// How a command ended.
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Ran {
    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout.trim_end()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        self.stdout.parse().unwrap_or_else(|_| panic!("not JSON: {}\n{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn fails_saying(&self, words: &str) {
        assert_eq!((self.status, self.stdout.as_str()), (1, ""), "{}", self.stderr);
        assert_says(&self.stderr, words);
    }
}

/// Waits for something that happens in the background.
pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..10_000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(3)).await;
    }
    panic!("it never happened");
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    base64::Engine::encode(&base64::engine::general_purpose::STANDARD, bytes)
}

pub fn unbase64(text: &Value) -> Vec<u8> {
    base64::Engine::decode(&base64::engine::general_purpose::STANDARD, text.as_str().unwrap()).unwrap()
}
