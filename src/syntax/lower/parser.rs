//! Runs tree-sitter, and stops it where the text is not code. Steps are counted, never time.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tree_sitter::{Language, LogType, Node, ParseOptions, ParseState, Parser, Tree};

const PIECE_BYTES: usize = 2_048;
const MAX_REREADS: usize = 100;
/// Only the parser's log tells that it is recovering from an error, and logging is slow. So it is read for one in this
/// many stretches of 100 steps, and from each recovery that it shows.
const WATCHED_ONE_IN: usize = 128;
const WATCHED_AFTER_RECOVERY: usize = 6;
/// Valid code has none.
const MAX_RECOVERIES: usize = 2_000;

/// Lends the root of the tree to `read`, unless there is none. Returns the offset at which the parser gave up, if it did.
pub fn parse(language: &Language, code: &[u8], read: impl FnOnce(Node)) -> Option<usize> {
    let (tree, given_up_at) = run(language, code);
    if let Some(tree) = &tree {
        read(tree.root_node());
    }
    given_up_at
}

fn run(language: &Language, code: &[u8]) -> (Option<Tree>, Option<usize>) {
    let raw = Parser::new().into_raw();
    // SAFETY: Both handles point at a live parser, on this thread, and only the first frees it. The second only sets
    // the logger, from the progress callback, when no log call is under way. Stopping the parse to set it would be
    // safe Rust, but a parse that is resumed can give a wrong tree.
    let (mut parser, mut handle) = unsafe { (Parser::from_raw(raw), ManuallyDrop::new(Parser::from_raw(raw))) };
    parser.set_language(language).expect("the grammars are built for this version of tree-sitter");

    // The text is given in pieces, so that it can end early, and so that reading it again and again is noticed.
    let (given_up_at, mut allowance) = (Cell::new(None), code.len() * MAX_REREADS + (1 << 20));
    let mut read = |offset: usize, _| {
        let end = given_up_at.get().map_or(code.len(), |at: usize| code.len().min(at + PIECE_BYTES));
        let piece = &code[offset.min(end)..(offset + PIECE_BYTES).min(end)];
        allowance = allowance.saturating_sub(piece.len());
        if allowance == 0 { &[][..] } else { piece }
    };
    let (recoveries, mut counted, mut stretches, mut watched_until) = (Arc::new(AtomicUsize::new(0)), 0, 0_usize, 0);
    let mut watch = |state: &ParseState| {
        stretches += 1;
        let earlier = std::mem::replace(&mut counted, recoveries.load(Ordering::Relaxed));
        if counted > earlier {
            watched_until = stretches + WATCHED_AFTER_RECOVERY;
        }
        if counted > MAX_RECOVERIES {
            given_up_at.set(given_up_at.get().or(Some(state.current_byte_offset())));
        }
        let is_watched = stretches < watched_until || stretches.is_multiple_of(WATCHED_ONE_IN);
        handle.set_logger(is_watched.then(|| counter(recoveries.clone())));
        ControlFlow::Continue(())
    };
    let tree = parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut watch)));
    if allowance == 0 { (None, Some(0)) } else { (tree, given_up_at.get()) }
}

type Logger = Box<dyn FnMut(LogType, &str) + Send>;

fn counter(recoveries: Arc<AtomicUsize>) -> Logger {
    Box::new(move |_, message| {
        if message.starts_with("recover_") || message.starts_with("skip_token") {
            recoveries.fetch_add(1, Ordering::Relaxed);
        }
    })
}
