//! A database and a prefix in a bucket, on the servers of `tests/cluster/with-services`.

use std::process::Command;

pub struct Stores {
    pub store: String,
    pub blobs: String,
    name: String,
}

pub fn variable(name: &str) -> String {
    std::env::var(format!("WITCELL_TEST_{name}")).expect("this runs under tests/cluster/with-services")
}

fn psql(url: &str, statement: &str) -> Option<String> {
    let output = Command::new("psql").args([url, "-XAtqc", statement]).output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap().trim_end().into())
}

impl Stores {
    pub fn new() -> Self {
        let (server, name) = (variable("STORE"), format!("test_{:x}", getrandom::u64().unwrap()));
        psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}")).unwrap();
        let options = format!("endpoint={}&access_key_id=tests&secret_access_key=sesame", variable("S3"));
        Self { store: format!("{server}/{name}"), blobs: format!("s3://witcell/{name}?{options}"), name }
    }

    pub fn sql(&self, statement: &str) -> String {
        psql(&self.store, statement).unwrap()
    }

    /// Besides the one that marks the prefix as the store's.
    pub fn objects(&self) -> usize {
        let mut list = Command::new("curl");
        list.args(["-fsS", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", "tests:sesame"]);
        list.args(["-H", "x-amz-content-sha256:UNSIGNED-PAYLOAD"]);
        let listing = list.arg(format!("{}/witcell?prefix={}%2F", variable("S3"), self.name)).output().unwrap().stdout;
        String::from_utf8(listing).unwrap().matches("<Key>").count() - 1
    }
}

impl Drop for Stores {
    fn drop(&mut self) {
        psql(&format!("{}/postgres", variable("STORE")), &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

/// Takes a SQLite database back to format 4, but for its version.
pub const UNDO_FORMAT_5: &str = "DROP TABLE versions; DROP TABLE accounts; DROP TABLE tokens; DROP TABLE usage;
    DROP TABLE calls; DROP TABLE writers; DROP TABLE runs;";
