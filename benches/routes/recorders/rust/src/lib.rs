//! Records the functions that a Rust application runs for each request, on Linux, from LLVM's counters.
//!
//! Make a copy of the application depend on this crate, and call [`begin`] and [`end`] in its outermost
//! middleware. Then run its tests one at a time, and turn the addresses into lines:
//!
//! ```sh
//! ROUTE_RECORDING=raw.jsonl RUSTC_WORKSPACE_WRAPPER=count.sh cargo test -- --test-threads 1
//! python3 locate.py raw.jsonl >out.jsonl
//! ```

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fs, slice};

/// For each function, whether it has started.
static FLAGS: OnceLock<&[AtomicBool]> = OnceLock::new();
/// For each function, its address and some marks.
static FUNCTIONS: OnceLock<&[[usize; 2]]> = OnceLock::new();

unsafe extern "C" {
    /// Where the program was loaded.
    safe static __executable_start: u8;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_cov_bool_flag_init(start: *const AtomicBool, end: *const AtomicBool) {
    // SAFETY: the compiler passes the two ends of a static array.
    FLAGS.get_or_init(|| unsafe { slice::from_raw_parts(start, end.offset_from_unsigned(start)) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_cov_pcs_init(start: *const [usize; 2], end: *const [usize; 2]) {
    // SAFETY: as above.
    FUNCTIONS.get_or_init(|| unsafe { slice::from_raw_parts(start, end.offset_from_unsigned(start)) });
}

/// Call it before a request is served.
pub fn begin() {
    FLAGS.get().copied().into_iter().flatten().for_each(|flag| flag.store(false, Relaxed));
}

/// Call it once the request is served, with its route, as `GET /users/{id}`.
pub fn end(route: &str) -> io::Result<()> {
    let (Some(flags), Some(functions)) = (FLAGS.get(), FUNCTIONS.get()) else {
        return Err(io::Error::other("the application was not compiled through count.sh"));
    };
    let base = (&raw const __executable_start).addr();
    let started = flags.iter().zip(*functions).filter(|(flag, _)| flag.load(Relaxed));
    let offsets: Vec<_> = started.map(|(_, [address, _])| address - base).collect();
    let program = env::current_exe()?.display().to_string();
    let path = env::var("ROUTE_RECORDING").map_err(io::Error::other)?;
    let mut out = fs::OpenOptions::new().create(true).append(true).open(path)?;
    out.write_all(
        format!("{{\"route\": {route:?}, \"program\": {program:?}, \"ran\": {offsets:?}}}\n").as_bytes(),
    )
}
