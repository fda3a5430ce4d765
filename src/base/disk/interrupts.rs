//! Defers an interrupt while a file is being replaced, so that no temporary file is left beside it.

#[cfg(unix)]
pub fn defer_interrupts<T>(work: impl FnOnce() -> T) -> T {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
    use std::sync::{Arc, LazyLock};

    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    use signal_hook::{flag, low_level};

    /// Whether no file is being written, and the signal that came while one was.
    static STATE: LazyLock<(Arc<AtomicBool>, Arc<AtomicUsize>)> = LazyLock::new(|| {
        let (is_idle, pending) = (Arc::new(AtomicBool::new(true)), Arc::default());
        // Without a handler the file is still whole; only a temporary file may be left.
        for signal in [SIGINT, SIGTERM] {
            let _ = flag::register_conditional_default(signal, is_idle.clone())
                .and_then(|_| flag::register_usize(signal, Arc::clone(&pending), signal as usize));
        }
        // Once this signal is caught, a write past `ulimit -f` fails as one to a full disk does.
        let _ = flag::register(SIGXFSZ, Arc::default());
        (is_idle, pending)
    });

    let (is_idle, pending) = &*STATE;
    is_idle.store(false, Ordering::SeqCst);
    let result = work();
    is_idle.store(true, Ordering::SeqCst);
    if let signal @ 1.. = pending.load(Ordering::SeqCst) {
        let _ = low_level::emulate_default_handler(signal as i32);
    }
    result
}

#[cfg(not(unix))]
pub fn defer_interrupts<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Runs itself again as the process that is interrupted.
#[cfg(all(test, unix))]
#[test]
fn an_interrupt_waits_for_the_write_and_then_ends_the_process() {
    use std::os::unix::process::ExitStatusExt;

    use signal_hook::consts::SIGINT;

    if let Some(marks) = std::env::var_os("STOA_TEST_MARKS").map(std::path::PathBuf::from) {
        defer_interrupts(|| {
            signal_hook::low_level::raise(SIGINT).unwrap();
            std::fs::write(marks.join("during"), "").unwrap();
        });
        return std::fs::write(marks.join("after"), "").unwrap();
    }
    let marks = tempfile::tempdir().unwrap();
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    let ended = again.arg("an_interrupt_waits").env("STOA_TEST_MARKS", marks.path()).output().unwrap().status;
    assert_eq!(ended.signal(), Some(SIGINT));
    assert!(marks.path().join("during").exists() && !marks.path().join("after").exists());
}
