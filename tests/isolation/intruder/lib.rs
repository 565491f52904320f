//! Stands for code that has taken a process over. Preloaded into `witcell`, it runs when the compiler reads its input
//! or the server accepts a client, and prints to stderr how each of its attempts ends.

use std::ffi::{c_char, c_int, c_long, c_void};
use std::io::{self, Write};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{env, fs, net};

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn kill(process: c_int, signal: c_int) -> c_int;
    fn unshare(flags: c_int) -> c_int;
}

/// `RTLD_NEXT`.
const NEXT: *mut c_void = usize::MAX as *mut c_void;

fn attempt_all() {
    static DONE: AtomicBool = AtomicBool::new(false);
    if DONE.swap(true, SeqCst) {
        return;
    }
    let given = |name: &str| env::var(format!("INTRUDER_{name}")).unwrap();
    let status = |code: c_int| if code == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    let (folder, mut report) = (given("FOLDER"), String::new());
    for (name, outcome) in [
        ("read-secret", fs::read(format!("{folder}/secret")).map(drop)),
        ("list-outside", fs::read_dir(&folder).map(drop)),
        ("write-outside", fs::write(format!("{folder}/planted"), "x")),
        ("write-tokens", fs::write(format!("{folder}/tokens.toml"), "x")),
        ("write-home", fs::write(format!("{folder}/home/planted"), "x")),
        ("start-program", Command::new("/bin/true").spawn().map(drop)),
        ("start-from-home", Command::new(format!("{folder}/home/program")).spawn().map(drop)),
        ("connect", net::TcpStream::connect(given("LISTENER")).map(drop)),
        // SAFETY: the signal 0 only asks whether one could be sent, and these flags ask for nothing.
        ("signal", status(unsafe { kill(given("PARENT").parse().unwrap(), 0) })),
        // SAFETY: see above.
        ("unshare", status(unsafe { unshare(0) })),
    ] {
        report += &format!("{name}={} ", outcome.map_or_else(|cause| cause.raw_os_error().unwrap_or(-1), |()| 0));
    }
    io::stderr().write_all(format!("intruder: {}\n", report.trim_end()).as_bytes()).unwrap();
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn read(file: c_int, buffer: *mut c_void, size: usize) -> c_long {
    if file == 0 {
        attempt_all();
    }
    type Read = unsafe extern "C" fn(c_int, *mut c_void, usize) -> c_long;
    // SAFETY: that is its type.
    unsafe { std::mem::transmute::<*mut c_void, Read>(dlsym(NEXT, c"read".as_ptr()))(file, buffer, size) }
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn accept4(socket: c_int, address: *mut c_void, size: *mut c_void, flags: c_int) -> c_int {
    attempt_all();
    type Accept = unsafe extern "C" fn(c_int, *mut c_void, *mut c_void, c_int) -> c_int;
    // SAFETY: that is its type.
    unsafe {
        std::mem::transmute::<*mut c_void, Accept>(dlsym(NEXT, c"accept4".as_ptr()))(socket, address, size, flags)
    }
}
