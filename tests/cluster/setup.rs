//! Connecting, migrating, and settings that are wrong.

use futures_util::future::join_all;
use witcell::{Consent, ErrorCode, Package};

use super::probe;
use crate::support::stores::variable;
use crate::support::{Lab, assert_says, eventually, failed, run};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs tests/cluster/with-services"]
async fn nodes_may_start_together_and_refuse_a_newer_format() {
    let lab = Lab::new();
    let peers = Vec::from_iter((0..6).map(|_| lab.peer()));
    join_all(peers.iter().map(Lab::host)).await;
    assert_eq!((lab.stores().sql("SELECT version FROM witcell.format"), lab.stores().objects()), ("3".into(), 0));
    lab.stores().sql("UPDATE witcell.format SET version = 99");
    assert_says(failed(lab.builder().build().await.map(drop), ErrorCode::RequestFailed).message(), "it has format 99");
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn tls_checks_the_certificate_and_no_message_has_the_password() {
    let lab = Lab::new();
    let url = &lab.stores().store;
    let trusting = format!("{url}?sslmode=verify-full&sslrootcert={}/cert.pem", variable("SERVICES"));
    let host = lab.builder().store(&trusting).build().await.unwrap();
    let ours = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                WHERE application_name = 'witcell' AND datname = current_database()";
    assert_eq!(lab.stores().sql(ours), "t");
    // A host that is dropped leaves no connection.
    drop(host);
    eventually(async || lab.stores().sql(ours).is_empty()).await;
    for (flag, url, words) in [
        ("--store", format!("{url}?sslmode=verify-full"), "invalid peer certificate"),
        ("--store", trusting.replace("localhost", "127.0.0.1"), "not valid for name"),
        ("--store", url.replace("sesame", "sesame2"), "password authentication failed"),
        ("--store", url.replace("postgres:", "mysql:"), "looks like postgres://"),
        ("--store", format!("{url}?colour=blue"), "unknown option `colour`"),
        ("--blobs", lab.stores().blobs.replace("sesame", "sesame2"), "the object store failed"),
        ("--blobs", lab.stores().blobs.replace("/test_", "/other_"), "keeps its blobs in another place"),
        ("--blobs", "elsewhere".into(), "keeps its blobs in another place"),
        ("--blobs", "ftp://sesame".into(), "s3://BUCKET/PREFIX"),
    ] {
        let ran = run(lab.witcell().args(["list", flag, &url]));
        ran.fails_saying(words);
        assert!(!ran.stderr.contains("sesame"), "{}", ran.stderr);
    }
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn a_shared_folder_holds_packages_and_no_code_and_a_swapped_one_is_refused() {
    let lab = Lab::new();
    let (folder, peer) = (lab.path("shared"), lab.peer());
    let open = async |lab: &Lab| lab.builder().blobs(format!("file://{}", folder.display())).build().await.unwrap();
    let [package, other] = ["1.0.0", "2.0.0"].map(|version| Package::read(probe(&lab, version)).unwrap());
    open(&lab).await.install(&package, Consent::default()).await.unwrap();
    assert_eq!(open(&peer).await.plugin("kv").await.unwrap().manifest().version, "1.0.0");
    let own = folder.join(lab.stores().sql("SELECT value FROM witcell.settings WHERE name = 'vault'"));
    assert_eq!(std::fs::read_dir(&own).unwrap().count(), 2);
    std::fs::write(own.join(lab.stores().sql("SELECT id FROM witcell.packages")), other.to_archive(None)).unwrap();
    failed(open(&peer).await.plugin("kv").await.map(drop), ErrorCode::PackageInvalid);
}
