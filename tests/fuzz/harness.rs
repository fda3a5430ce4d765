//! Feeds libFuzzer's inputs to the target that `STOA_FUZZ_TARGET` names. Build it with `./run`.

#![no_main]

use std::sync::OnceLock;

static TARGET: OnceLock<fn(&[u8])> = OnceLock::new();

fn start() {
    let name = std::env::var("STOA_FUZZ_TARGET").unwrap_or_default();
    TARGET.get_or_init(|| stoa::fuzz::target(&name).expect("STOA_FUZZ_TARGET names a target"));

    // libFuzzer can save an input that overflows the stack only if its handler has a stack of its own.
    let spare = vec![0_u8; 1 << 20].leak();
    let stack = libc::stack_t { ss_sp: spare.as_mut_ptr().cast(), ss_flags: 0, ss_size: spare.len() };
    // SAFETY: the memory is never freed, and nothing else uses it.
    assert_eq!(unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) }, 0);
}

libfuzzer_sys::fuzz_target!(init: start(), |input: &[u8]| TARGET.wait()(input));
