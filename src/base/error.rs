//! Why a command stopped. Each message names the location and the fix.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad arguments, configuration or input.
    #[error("{0}")]
    Usage(String),
    /// The request was valid, and the system could not carry it out.
    #[error("{0}")]
    Failed(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn in_file(path: &str, line: Option<u32>, problem: impl std::fmt::Display) -> Self {
        Self::Usage(match line {
            Some(line) => format!("{path}:{line}: {problem}"),
            None => format!("{path}: {problem}"),
        })
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Usage(_) => 2,
            Self::Failed(_) => 3,
        }
    }
}

thread_local! {
    static IS_CONTAINED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Runs work whose panic must cost that work alone, and gives a panic back as a reason to report.
pub fn contain<T>(work: impl FnOnce() -> T) -> std::result::Result<T, String> {
    static QUIET_HOOK: std::sync::Once = std::sync::Once::new();
    QUIET_HOOK.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !IS_CONTAINED.get() || std::env::var_os("RUST_BACKTRACE").is_some() {
                report(panic);
            }
        }));
    });
    let was_contained = IS_CONTAINED.replace(true);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    IS_CONTAINED.set(was_contained);
    // A panic's message may quote scanned text in pieces that redaction cannot recognise.
    outcome.map_err(|_| "an internal error in Stoa; RUST_BACKTRACE=1 shows it".to_owned())
}

#[test]
fn a_contained_panic_becomes_a_reason() {
    assert_eq!(contain(|| 1), Ok(1));
    assert!(contain(|| panic!("lost")).is_err_and(|reason| reason.contains("internal error")));
}
