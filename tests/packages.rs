//! Packages: their archive, digest and signature, and the files that the manifest names.

use std::fs;
use std::io::{Cursor, Read, Write};

use witcell::{ErrorCode, Package, SigningKey};
use zip::write::SimpleFileOptions;

use crate::support::{Lab, assert_says, failed, wat};

const HEAD: &str = "id = 'a'\nversion = '1.0.0'\n";

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in entries {
        match path.strip_prefix("link:") {
            Some(path) => zip.add_symlink(path, "target", SimpleFileOptions::default()).unwrap(),
            None => {
                zip.start_file(path, SimpleFileOptions::default()).map(|()| zip.write_all(content).unwrap()).unwrap()
            }
        }
    }
    zip.finish().unwrap().into_inner()
}

fn entry(archive: &[u8], path: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    zip::ZipArchive::new(Cursor::new(archive)).unwrap().by_name(path).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

#[track_caller]
fn refused(archive: &[u8], words: &str) {
    assert_says(failed(Package::from_archive(archive).map(drop), ErrorCode::PackageInvalid).message(), words);
}

#[test]
fn packing_is_reproducible_and_holds_only_the_plugin() {
    let lab = Lab::cold();
    let files = [("plugin.toml", HEAD), ("payload/b", "2"), ("payload/界/a", "1")];
    files.iter().for_each(|(path, text)| drop(lab.write(&format!("one/{path}"), text)));
    let extras = [("worker/secret.rs", "x"), ("payload/.DS_Store", "x")];
    files.iter().rev().chain(&extras).for_each(|(path, text)| drop(lab.write(&format!("two/{path}"), text)));
    fs::File::open(lab.path("two/payload/b")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();

    let [one, two] = ["one", "two"].map(|name| Package::read(lab.path(name)).unwrap());
    let key = SigningKey::generate();
    assert_eq!(one.to_archive(None), two.to_archive(None));
    assert_eq!(one.to_archive(Some(&key)), two.to_archive(Some(&key)));
    assert_eq!(one.digest(), "sha256:be6cdf755db012e3452e4d5b93f2b8a97814de86bc912a7d6795edc93c2ec169");
    assert_eq!(Package::from_archive(&one.to_archive(Some(&key))).unwrap().digest(), one.digest());

    let zipped_by_hand = zip(&[
        ("__MACOSX/two/._plugin.toml", b"x"),
        ("two/payload/界/a", b"1"),
        ("two/payload/b", b"2"),
        ("two/README.md", b"x"),
        ("two/plugin.toml", HEAD.as_bytes()),
    ]);
    assert_eq!(Package::from_archive(&zipped_by_hand).unwrap().digest(), one.digest());
}

#[test]
fn a_signature_covers_every_file() {
    let key = SigningKey::from_pem(&SigningKey::generate().to_pem().replace('\n', "\r\n")).unwrap();
    let files = [("plugin.toml", HEAD.as_bytes()), ("payload/a", b"1")];
    let signed = Package::from_archive(&zip(&files)).unwrap().to_archive(Some(&key));
    assert_eq!(Package::from_archive(&signed).unwrap().signer(), Some(key.signer().as_str()));

    let signature = entry(&signed, "signature.json");
    let signature = ("signature.json", &signature[..]);
    for changed in [
        &[files[0], ("payload/a", b"2")][..],
        &[files[0], ("payload/b", b"1")],
        &[files[0]],
        &[files[0], files[1], ("payload/c", b"")],
    ] {
        refused(&zip(&[changed, &[signature]].concat()), "changed after it was signed");
    }
    refused(&zip(&[files[0], ("signature.json", br#"{"format": 2}"#)]), "has format 2");
    failed(SigningKey::from_pem("a password").map(drop), ErrorCode::InvalidRequest);
}

#[test]
fn an_archive_cannot_reach_outside_or_be_ambiguous() {
    for (path, words) in [
        ("../a", "not a plain relative path"),
        ("payload/../../a", "not a plain relative path"),
        ("/a", "not a plain relative path"),
        ("C:/a", "not a plain relative path"),
        ("payload\\a", "with `/` between its parts"),
        ("link:payload/a", "is a link"),
        ("payload/A.txt", "would be one file"),
    ] {
        refused(&zip(&[("plugin.toml", HEAD.as_bytes()), ("payload/a.txt", b""), (path, b"")]), words);
    }
    let mut twice = zip(&[("plugin.toml", HEAD.as_bytes()), ("plugin.tomX", b"")]);
    (0..twice.len() - 4)
        .filter(|at| twice[*at..].starts_with(b"tomX"))
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|at| twice[at + 3] = b'l');
    refused(&twice, "two entries with the same name");
    refused(&zip(&[("Plugin.toml", HEAD.as_bytes())]), "but Plugin.toml does");
    refused(b"id = 'a'", "this is no package");
    refused(&zip(&[("plugin.toml", HEAD.as_bytes())])[..40], "damaged");
}

#[test]
fn an_archive_bomb_is_refused() {
    let honest = zip(&[("payload/zeros", &[0; 100_000]), ("plugin.toml", HEAD.as_bytes())]);
    let claiming = |size: u32| {
        let mut archive = honest.clone();
        let central = archive.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
        // The uncompressed size, in the first local header and in the first central one.
        [22, central + 24].into_iter().for_each(|at| archive[at..at + 4].copy_from_slice(&size.to_le_bytes()));
        archive
    };
    assert_eq!(Package::from_archive(&claiming(100_000)).unwrap().manifest().id, "a");
    refused(&claiming(257 << 20), "268435456 bytes together");
    refused(&claiming(10), "cannot read payload/zeros");
    let names: Vec<_> = (0..10_002).map(|number| format!("payload/{number}")).collect();
    let mut many = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    names.iter().for_each(|name| many.start_file(name, stored).unwrap());
    refused(&many.finish().unwrap().into_inner(), "at most 10000 files");
}

#[test]
fn catalogs_follow_the_rules() {
    let manifest =
        format!("{HEAD}[i18n]\ndefault = 'en'\nlocales = [{{ locale = 'en', ui_catalog = 'payload/i18n/en.json' }}]");
    let with = |catalog: &[u8]| zip(&[("plugin.toml", manifest.as_bytes()), ("payload/i18n/en.json", catalog)]);
    let padded = |size: usize| format!(r#"{{"locale": "en", "messages": {{}}}}{}"#, " ".repeat(size - 32));
    assert_eq!(Package::from_archive(&with(padded(256 << 10).as_bytes())).unwrap().manifest().id, "a");
    for (catalog, words) in [
        (padded((256 << 10) + 1).as_bytes(), "the limit is 262144"),
        (br#"{"locale": "de", "messages": {}}"#, "its locale is \"de\""),
        (br#"{"locale": "en", "messages": {"a": {"b": "c"}}}"#, "the message \"a\" is not a string"),
        (br#"{"locale": "en", "messages": {"a": "1", "a": "2"}}"#, "given twice"),
        (br#"{"locale": "en"}"#, "missing field `messages`"),
        (b"\xff\xfe{\0", "save it as UTF-8"),
    ] {
        refused(&with(catalog), "payload/i18n/en.json");
        refused(&with(catalog), words);
    }
    refused(&zip(&[("plugin.toml", manifest.as_bytes())]), "payload/i18n/en.json does not exist");
}

#[test]
fn the_rest_of_the_manifest_is_checked() {
    let (workspace, fetch) = ("[[contributions.workspaces]]\nid = 'w'\n", "[permissions]\noptional = ['net.fetch']\n");
    let cases: [(String, &str); 17] = [
        (format!("{fetch}hosts = ['https://a.example']"), "with no scheme or path"),
        (format!("{fetch}hosts = ['*']"), "a host is a name"),
        (format!("{fetch}hosts = ['*.com']"), "a host is a name"),
        ("[permissions]\nhosts = ['a.example']".into(), "without the permission \"net.fetch\""),
        (format!("{fetch}[secrets]\nk = {{ host = 'a.example', header = 'x' }}"), "not among the `hosts`"),
        ("[secrets]\nk = { host = '*.a.example', header = 'x' }".into(), "one exact name"),
        ("[secrets]\nk = { host = 'a.example', header = 'Host' }".into(), "name of a request header"),
        ("[config]\nk = { type = 'integer', default = 'x' }".into(), "not of its type"),
        (format!("{workspace}{workspace}"), "listed twice"),
        (format!("{workspace}worker = 'absent'"), "which is not declared"),
        (format!("{workspace}entry = 'payload/index.html'"), "payload/index.html does not exist"),
        (format!("{workspace}allowed_placements = []"), "allows no placement"),
        (format!("{workspace}drops = {{ extentions = [] }}"), "the nearest valid key is `extensions`"),
        (format!("{workspace}title = 1"), "a table of strings by locale"),
        ("[[contributions.skills]]\npath = 'payload/SKILL.md'".into(), "under payload/agent/"),
        ("[i18n]\ndefault = 'en'\nlocales = [{ locale = 'de' }]".into(), "not among the `locales`"),
        (
            "[i18n]\ndefault = 'en'\nlocales = [{ locale = 'en', ui_catalog = 'payload/en.json' }]".into(),
            "must be payload/i18n/en.json",
        ),
    ];
    for (rest, words) in cases {
        refused(&zip(&[("plugin.toml", format!("{HEAD}{rest}").as_bytes())]), words);
    }
}

#[tokio::test]
async fn checking_compiles_and_warns() {
    let lab = Lab::new();
    let host = lab.host().await;
    let check = async |rest| host.check(&Package::read(lab.plugin(&wat("counter"), rest)).unwrap()).await;
    assert_eq!(check("").await.unwrap().len(), 0);
    assert_says(
        failed(check("provides = { 'a.b' = 'search' }").await, ErrorCode::PackageInvalid).message(),
        "no such interface",
    );
    let dubious = "[permissions]\noptional = ['net.fetch']\n[[contributions.workspaces]]\nid = 'w'\nworker = 'main'\ndrops.extensions = ['md']";
    let [fetch, drops, handler] = &check(dubious).await.unwrap()[..] else { panic!("expected three warnings") };
    [(fetch, "no `hosts`"), (drops, "storage.blob"), (handler, "no event handler")]
        .iter()
        .for_each(|(text, words)| assert_says(text, words));
}
