//! Holds on the trash. Each is a shared lock on the home folder, so it ends with its process and needs no write.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

fn open(home: &Path) -> io::Result<File> {
    // Only Unix locks folders.
    if cfg!(unix) { File::open(home) } else { File::create(home.join("export.lock")) }
}

pub(crate) fn take(home: &Path) -> io::Result<File> {
    let file = open(home)?;
    file.lock_shared().map(|()| file)
}

pub(crate) fn exist(home: &Path) -> io::Result<bool> {
    // To look is to lock for a moment, which another who looks would take for a hold.
    static LOOKING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let (_looking, file) = (LOOKING.lock(), open(home)?);
    for _ in 0..3 {
        match file.try_lock() {
            Ok(()) => return file.unlock().map(|()| false),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            Err(TryLockError::Error(cause)) => return Err(cause),
        }
    }
    Ok(true)
}
