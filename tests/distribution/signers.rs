//! Pinned signers, trusted signers and handovers.

use std::io::{Cursor, Write};

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Package, SigningKey};

use crate::serve::{OWNER, Served};
use crate::support::{Lab, assert_says, details, failed, run, wat};

fn archive(lab: &Lab, key: Option<&SigningKey>) -> Vec<u8> {
    Package::read(lab.plugin(&wat("counter"), "")).unwrap().to_archive(key)
}

fn signed(lab: &Lab, key: &SigningKey) -> Package {
    Package::from_archive(&archive(lab, Some(key))).unwrap()
}

#[tokio::test]
async fn a_key_signs_over_to_a_new_one_and_then_no_longer_counts() {
    let (lab, first) = (Lab::new(), SigningKey::generate());
    let second = first.successor().unwrap();
    let third =
        SigningKey::from_pem(&format!("\u{feff}{}", second.successor().unwrap().to_pem().replace('\n', "\r\n")))
            .unwrap();
    let (host, pinned) = (lab.host().await, Consent::default().signer(first.signer().to_uppercase()));
    for package in [signed(&lab, &SigningKey::generate()), Package::from_archive(&archive(&lab, None)).unwrap()] {
        let refusal = failed(host.install(&package, pinned.clone()).await, ErrorCode::PackageInvalid);
        assert_eq!(details(&refusal), json!({ "reason": "signer" }));
    }
    host.install(&signed(&lab, &first), pinned).await.unwrap();
    failed(
        host.upgrade(&signed(&lab, &SigningKey::generate().successor().unwrap()), Consent::default()).await,
        ErrorCode::PackageInvalid,
    );
    assert_eq!(host.upgrade(&signed(&lab, &third), Consent::default()).await.unwrap().signer, Some(third.signer()));
    for older in [first, second] {
        failed(host.upgrade(&signed(&lab, &older), Consent::default()).await, ErrorCode::PackageInvalid);
    }
}

#[test]
fn a_handover_cannot_be_moved_to_another_key() {
    let (lab, heir, thief) = (Lab::cold(), SigningKey::generate().successor().unwrap(), SigningKey::generate());
    let signature = |archive: &[u8]| -> Value {
        serde_json::from_reader(zip::ZipArchive::new(Cursor::new(archive)).unwrap().by_name("signature.json").unwrap())
            .unwrap()
    };
    let mut stolen = signature(&archive(&lab, Some(&thief)));
    stolen["handovers"] = signature(&archive(&lab, Some(&heir)))["handovers"].take();
    let mut zip = zip::ZipWriter::new_append(Cursor::new(archive(&lab, None))).unwrap();
    zip.start_file("signature.json", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(stolen.to_string().as_bytes()).unwrap();
    let refusal =
        failed(Package::from_archive(&zip.finish().unwrap().into_inner()).map(drop), ErrorCode::PackageInvalid);
    assert_says(refusal.message(), "a handover that does not match");
    let line = heir.to_pem().lines().last().unwrap().to_owned();
    failed(SigningKey::from_pem(&(thief.to_pem() + &line)).map(drop), ErrorCode::InvalidRequest);
}

#[tokio::test]
async fn the_settings_require_trusted_signers_at_every_door() {
    let lab = Lab::new();
    let witcell = |arguments: &[&str]| run(lab.witcell().args(arguments));
    let (old, component) = (witcell(&["keygen", "old.pem"]).ok().to_owned(), wat("counter").display().to_string());
    witcell(&["keygen", "new.pem", "--replaces", "old.pem"]).ok();
    run(lab.command("openssl").args(["pkey", "-in", "new.pem", "-noout"])).ok();
    witcell(&["pack", &component, "--sign", "new.pem", "--version", "2.0.0"]).ok();
    witcell(&["install", "counter.witcell", "-y", "--signer", &SigningKey::generate().signer()])
        .fails_saying("must be signed by");
    witcell(&["install", "counter.witcell", "-y", "--signer", "old.pem"]).fails_saying("a signer is `ed25519:`");

    lab.write("wrong.toml", "\ntrusted_signer = []");
    witcell(&["list", "--settings", "wrong.toml"]).fails_saying("line 2");
    lab.write("home/settings.toml", format!("\u{feff}trusted_signers = [\r\n'{old}']\r\n"));
    witcell(&["install", &component, "-y"]).fails_saying("installs only what its trusted signers have signed");
    assert_says(witcell(&["install", "counter.witcell", "-y", "--signer", &old]).ok(), "counter 2.0.0");

    let (unsigned, trusted) = (archive(&lab, None), std::fs::read(lab.path("counter.witcell")).unwrap());
    let served = Served::start(lab, &[]);
    for (query, body) in [("", unsigned), ("?id=bare", std::fs::read(component).unwrap())] {
        let answer = served.ask(OWNER, &format!("POST /v1/plugins{query}"), body).await;
        assert_eq!((answer.status, &answer.json()["error"]["details"]["reason"]), (400, &json!("signer")));
    }
    assert_eq!(served.ask(OWNER, &format!("POST /v1/plugins?upgrade=true&signer={old}"), trusted).await.status, 200);
}
