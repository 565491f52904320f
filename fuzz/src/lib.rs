//! What the fuzz targets share. They go through the public API, as hostile input does.

use std::io::{Cursor, Write};
use std::sync::LazyLock;
use std::time::Duration;

use witcell::{Bounds, ErrorCode, Host, Limits, Package, Plugin};

pub struct Rig {
    pub runtime: tokio::runtime::Runtime,
    pub host: Host,
    pub plugin: Plugin,
    _home: tempfile::TempDir,
}

/// A host with small limits, and a plugin with every grant that reaches nothing outside it.
pub static RIG: LazyLock<Rig> = LazyLock::new(|| {
    let (runtime, home) =
        (tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(), tempfile::tempdir().unwrap());
    let (mut bounds, limits) = (Bounds::default(), Limits::new(10_000_000, Duration::from_secs(5), 16 << 20));
    (bounds.instances, bounds.output) = (8, 100_000);
    let manifest = "id = 'a'\nversion = '1.0.0'\n[permissions]\noptional = ['storage.kv', 'storage.blob', 'agent.context', 'agent.events']\n\
                    workspace_operations = ['knowledge.*', 'skill.get', 'skill.create', 'skill.file.*']\n\
                    [workers.main]\ncomponent = 'payload/a.wat'\nmode = 'fresh'\n[[contributions.workspaces]]\nid = 'w'";
    let package =
        package(&[("plugin.toml", manifest.as_bytes()), ("payload/a.wat", include_bytes!("mirror.wat"))]).unwrap();
    let (host, plugin) = runtime.block_on(async {
        let host = Host::builder(home.path()).bounds(bounds).limits(limits).ceilings(limits).build().await.unwrap();
        host.install(&package, witcell::Consent::default().all()).await.unwrap();
        (host.clone(), host.plugin("a").await.unwrap())
    });
    Rig { runtime, host, plugin, _home: home }
});

/// An archive with true checksums, which a fuzzer would seldom find.
pub fn package(files: &[(&str, &[u8])]) -> Option<Package> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(
            *name,
            zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
        )
        .ok()?;
        zip.write_all(bytes).unwrap();
    }
    read(zip.finish().unwrap().get_ref())
}

/// It is refused with the right code, or else it survives being packed again.
pub fn read(archive: &[u8]) -> Option<Package> {
    let package =
        Package::from_archive(archive).map_err(|error| assert_eq!(error.code(), ErrorCode::PackageInvalid)).ok()?;
    assert_eq!(Package::from_archive(&package.to_archive(None)).unwrap().digest(), package.digest());
    Some(package)
}
