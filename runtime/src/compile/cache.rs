//! What was compiled or unpacked before, on disk and by its content.
//!
//! An entry is its bytes followed by the CRC-32 of its file name and the bytes, which shows damage; the folder's privacy
//! is what keeps forgeries out. The name covers [`FORMAT`], so other formats are never even opened.
//!
//! A large entry is mapped, so that all processes share it and only the pages in use are read. It is checked once, and
//! then sealed: its time of change gets a fraction of a second that any later write would destroy.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::Digest;
use crate::tiers::Tier;
use crate::{Error, ErrorCode, Result};

const FORMAT: u32 = 5;
/// The entries that were used longest ago go when the folder holds more than this.
const CAPACITY: u64 = 4 << 30;
/// The bytes from which an entry is mapped.
pub(super) const LARGE: usize = 1 << 20;
/// A large entry that is used is marked as such again after this long.
const RECENT: Duration = Duration::from_secs(3600);
const PAGE: usize = 4096;

pub(super) struct Cache {
    folder: PathBuf,
}

/// The name of an entry.
pub(super) struct Key(String);

pub(super) struct Entry {
    pub bytes: Bytes,
    /// The file, if that is what the bytes are mapped from.
    pub mapped: Option<PathBuf>,
}

impl Key {
    /// For the compiled code of a component or a module.
    pub fn code(digest: &Digest, tier: &Tier) -> Self {
        let mut engine = DefaultHasher::new();
        (tier.linker.engine().precompile_compatibility_hash(), tier.target).hash(&mut engine);
        Self(format!("{}-{:016x}.v{FORMAT}", hex(digest), engine.finish()))
    }

    /// For anything else. Its name differs from that of any code, so it is never taken for code.
    pub fn data(digest: &Digest, kind: &'static str) -> Self {
        Self(format!("{}.{kind}.v{FORMAT}", hex(digest)))
    }
}

fn hex(digest: &Digest) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Cache {
    /// There is none where the disk is full or read-only.
    pub fn open(folder: PathBuf) -> Result<Option<Self>> {
        let cache = Self { folder };
        match cache.make_private() {
            Ok(()) => Ok(Some(cache)),
            Err(cause)
                if matches!(cause.kind(), ReadOnlyFilesystem | PermissionDenied | StorageFull | QuotaExceeded) =>
            {
                tracing::warn!("compiled code is not cached, since {} cannot be made: {cause}", cache.folder.display());
                Ok(None)
            }
            Err(cause) => {
                let message = format!("cannot use {} for compiled code: {cause}", cache.folder.display());
                Err(Error::new(ErrorCode::RequestFailed, message))
            }
        }
    }

    #[cfg(unix)]
    fn make_private(&self) -> io::Result<()> {
        use std::os::unix::fs::{DirBuilderExt, MetadataExt};

        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let folder = fs::metadata(&self.folder)?;
        if folder.uid() != rustix::process::geteuid().as_raw() || folder.mode() & 0o022 != 0 {
            return Err(io::Error::other("other users can write to it, and could plant native code; delete it"));
        }
        Ok(())
    }

    #[cfg(not(unix))]
    fn make_private(&self) -> io::Result<()> {
        fs::create_dir_all(&self.folder)
    }

    /// A missing entry and a damaged one are both a miss.
    pub fn read(&self, Key(name): &Key) -> Option<Entry> {
        let path = self.folder.join(name);
        let mut file = File::open(&path).ok()?;
        let metadata = file.metadata().ok()?;
        if metadata.len() < LARGE as u64 {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).ok()?;
            let (bytes, stored) = split_checksum(bytes.into())?;
            return (stored[..] == checksum(name, &bytes)).then_some(Entry { bytes, mapped: None });
        }
        #[expect(unsafe_code)]
        // SAFETY: only this user can write to the folder, and an entry is replaced, never changed in place.
        let (bytes, stored) = split_checksum(Bytes::from_owner(unsafe { memmap2::Mmap::map(&file) }.ok()?))?;
        let changed = metadata.modified().ok()?;
        let is_sealed = changed == sealed(changed, metadata.len());
        if !is_sealed && stored[..] != checksum(name, &bytes) {
            return None;
        }
        if !is_sealed || changed.elapsed().is_ok_and(|age| age > RECENT) {
            // On the disk first, or a crash could leave a seal on half an entry. Without one it is checked each time.
            let _ = file.sync_data().and_then(|()| file.set_modified(sealed(SystemTime::now(), metadata.len())));
        }
        Some(Entry { bytes, mapped: Some(path) })
    }

    /// Returns the entry as it is to be used. A failure here only costs the same work again later.
    pub fn write(&self, key: &Key, bytes: Bytes) -> Entry {
        match self.try_write(&key.0, &bytes).and_then(|()| self.prune()) {
            Ok(()) if bytes.len() >= LARGE => self.read(key),
            Ok(()) => None,
            Err(cause) => {
                tracing::warn!("cannot cache compiled code in {}: {cause}", self.folder.display());
                None
            }
        }
        .unwrap_or(Entry { bytes, mapped: None })
    }

    fn try_write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        let mut writer = io::BufWriter::with_capacity(LARGE, file.as_file_mut());
        for page in bytes.chunks(PAGE) {
            // An image of a guest's memory has many empty pages, which a hole stores in no space.
            if *page == [0; PAGE] { writer.seek_relative(PAGE as i64)? } else { writer.write_all(page)? }
        }
        writer.write_all(&checksum(name, bytes))?;
        writer.into_inner()?;
        file.persist(self.folder.join(name))?;
        Ok(())
    }

    fn prune(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            if let Ok(metadata) = entry.metadata() {
                entries.push((std::cmp::Reverse(metadata.modified()?), metadata.len(), entry.path()));
            }
        }
        entries.sort();
        let mut kept = 0;
        for (_, size, path) in entries {
            kept += size;
            if kept > CAPACITY {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

/// That second, with the fraction for an entry of this size. Some file systems count in steps of 100 ns.
fn sealed(time: SystemTime, size: u64) -> SystemTime {
    let seconds = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    SystemTime::UNIX_EPOCH + Duration::new(seconds, (size % 9_999_999 + 1) as u32 * 100)
}

fn split_checksum(mut bytes: Bytes) -> Option<(Bytes, Bytes)> {
    let stored = bytes.split_off(bytes.len().checked_sub(size_of::<u32>())?);
    Some((bytes, stored))
}

fn checksum(name: &str, bytes: &[u8]) -> [u8; 4] {
    let mut sum = crc32fast::Hasher::new_with_initial(crc32fast::hash(name.as_bytes()));
    sum.update(bytes);
    sum.finalize().to_le_bytes()
}
