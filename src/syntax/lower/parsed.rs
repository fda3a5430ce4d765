//! One parse, in a heap of its own.
//!
//! A tree is many small pieces. Given back whole, they need not be visited again, and they leave
//! no scattered gaps for the IR to fill, which would make every later walk of it slower.

use std::mem::ManuallyDrop;
use std::sync::Once;

use libmimalloc_sys::{
    mi_calloc, mi_free, mi_heap_destroy, mi_heap_get_theap, mi_heap_new, mi_heap_t, mi_malloc, mi_realloc,
    mi_theap_set_default,
};
use tree_sitter::{Allocator, Language, Node, Parser, Tree};

const PIECE_BYTES: usize = 2_048;
const MAX_REREADS: usize = 100;

pub struct Parsed {
    tree: ManuallyDrop<Tree>,
    _heap: Heap,
}

impl Parsed {
    /// `None` if the parser had to be stopped.
    pub fn new(language: &Language, code: &[u8]) -> Option<Self> {
        let heap = Heap::new()?;
        // SAFETY: of all that `parse` allocates, only the tree outlives it, and that is kept with the heap.
        let tree = unsafe { heap.allocating(|| parse(language, code)) }?;
        Some(Self { tree: ManuallyDrop::new(tree), _heap: heap })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }
}

/// The parser is given the text in pieces, so that one which reads it again and again can be stopped.
fn parse(language: &Language, code: &[u8]) -> Option<Tree> {
    let mut allowance = code.len() * MAX_REREADS + (1 << 20);
    let mut read = |offset: usize, _| {
        let piece = &code[offset.min(code.len())..(offset + PIECE_BYTES).min(code.len())];
        allowance = allowance.saturating_sub(piece.len());
        if allowance == 0 { &[][..] } else { piece }
    };
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    parser.parse_with_options(&mut read, None, None).filter(|_| allowance > 0)
}

/// Must come before any other use of tree-sitter.
pub fn share_allocator() {
    static SHARED: Once = Once::new();
    let allocator = Allocator { malloc: mi_malloc, calloc: mi_calloc, realloc: mi_realloc, free: mi_free };
    // SAFETY: tree-sitter has allocated nothing yet, and other threads wait here.
    SHARED.call_once(|| unsafe { tree_sitter::set_allocator(Some(allocator)) });
}

struct Heap(*mut mi_heap_t);

impl Heap {
    fn new() -> Option<Self> {
        // SAFETY: this has no precondition.
        let heap = unsafe { mi_heap_new() };
        (!heap.is_null()).then(|| Self(heap))
    }

    /// # Safety
    ///
    /// `work` must not panic, and nothing that it allocates may be used once the heap is dropped.
    unsafe fn allocating<T>(&self, work: impl FnOnce() -> T) -> T {
        // SAFETY: both heaps are live, and this thread's.
        unsafe {
            let usual = mi_theap_set_default(mi_heap_get_theap(self.0));
            let result = work();
            mi_theap_set_default(usual);
            result
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: see `allocating`.
        unsafe { mi_heap_destroy(self.0) }
    }
}
