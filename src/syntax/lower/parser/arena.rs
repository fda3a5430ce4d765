//! tree-sitter's memory, which is reused for each file that a thread parses. On the common heap a tree lies scattered
//! among what the scan keeps, and is freed node by node, which takes a quarter of the parser's time.

use std::alloc::Layout;
use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr::{self, null_mut};
use std::sync::Once;

use bumpalo::Bump;
use tree_sitter::Allocator;

/// The alignment that `malloc` promises. One unit before each block holds the block's size.
const UNIT: usize = 16;
/// Up to this many units each size has a free list. Larger blocks are powers of two.
const SMALL_UNITS: usize = 32;
const LISTS: usize = SMALL_UNITS + usize::BITS as usize;
/// A thread does not hold on to what a large file needed.
const MAX_KEPT_BYTES: usize = 4 << 20;

struct Arena {
    blocks: Bump,
    /// Each free block begins with the address of the next.
    free: [*mut c_void; LISTS],
}

thread_local! {
    static ARENA: RefCell<Arena> = RefCell::new(Arena { blocks: Bump::new(), free: [null_mut(); LISTS] });
}

/// Runs `work`, and then frees all that tree-sitter has allocated on this thread.
///
/// # Safety
///
/// Every parser, tree and cursor of the process is made within such a call, stays on its thread, and is neither used
/// nor dropped after it. The calls do not nest.
pub unsafe fn scoped<T>(work: impl FnOnce() -> T) -> T {
    static INSTALLED: Once = Once::new();
    // SAFETY: Nothing is allocated before this, and other threads wait for it.
    INSTALLED.call_once(|| unsafe { tree_sitter::set_allocator(Some(Allocator { malloc, calloc, realloc, free })) });
    let result = work();
    ARENA.with_borrow_mut(|arena| {
        arena.free.fill(null_mut());
        if arena.blocks.allocated_bytes() > MAX_KEPT_BYTES { arena.blocks = Bump::new() } else { arena.blocks.reset() }
    });
    result
}

/// The size of the block that holds so many bytes, and the free list of such blocks.
fn class_of(bytes: usize) -> (usize, usize) {
    match bytes.div_ceil(UNIT).max(1) {
        units @ ..=SMALL_UNITS => (units * UNIT, units - 1),
        _ => (bytes.next_power_of_two(), SMALL_UNITS + bytes.next_power_of_two().ilog2() as usize),
    }
}

/// # Safety
///
/// The block is from [`malloc`].
unsafe fn size_of_block(block: *mut c_void) -> usize {
    unsafe { block.byte_sub(UNIT).cast::<usize>().read() }
}

extern "C" fn malloc(bytes: usize) -> *mut c_void {
    let (size, list) = class_of(bytes);
    ARENA.with_borrow_mut(|arena| {
        let reused = arena.free[list];
        if !reused.is_null() {
            // SAFETY: `free` wrote the link.
            arena.free[list] = unsafe { reused.cast::<*mut c_void>().read() };
            return reused;
        }
        let start = arena.blocks.alloc_layout(Layout::from_size_align(UNIT + size, UNIT).expect("a size that fits"));
        // SAFETY: The allocation is aligned, and longer than one unit.
        unsafe {
            start.cast::<usize>().write(size);
            start.as_ptr().add(UNIT).cast()
        }
    })
}

extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    let bytes = count.checked_mul(size).expect("a size that fits");
    let block = malloc(bytes);
    // SAFETY: The block has that many bytes.
    unsafe { block.cast::<u8>().write_bytes(0, bytes) };
    block
}

unsafe extern "C" fn realloc(block: *mut c_void, bytes: usize) -> *mut c_void {
    if block.is_null() {
        return malloc(bytes);
    }
    // SAFETY: The caller owns the block, and the new one is another, and larger.
    unsafe {
        let size = size_of_block(block);
        if bytes <= size {
            return block;
        }
        let larger = malloc(bytes);
        ptr::copy_nonoverlapping(block.cast::<u8>(), larger.cast(), size);
        free(block);
        larger
    }
}

unsafe extern "C" fn free(block: *mut c_void) {
    if !block.is_null() {
        // SAFETY: The caller gives up the block, which has room for an address.
        ARENA.with_borrow_mut(|arena| unsafe {
            let first = &mut arena.free[class_of(size_of_block(block)).1];
            block.cast::<*mut c_void>().write(std::mem::replace(first, block));
        });
    }
}

#[test]
fn blocks_are_aligned_and_keep_their_bytes_while_others_come_and_go() {
    let mut random = fastrand::Rng::with_seed(0);
    let mut live = [(null_mut::<c_void>(), 0); 64];
    for _ in 0..5_000 {
        let (slot, most) = (random.usize(..live.len()), 1 << random.usize(1..13));
        let ((block, length), wanted) = (live[slot], random.usize(..most));
        let holds = |block: *mut c_void, length: usize, byte: u8| {
            (0..length).all(|at| unsafe { block.cast::<u8>().add(at).read() } == byte)
        };
        assert!(holds(block, length, slot as u8));
        let (new, kept) = if random.bool() {
            let new = unsafe { realloc(block, wanted) };
            (new, holds(new, length.min(wanted), slot as u8))
        } else {
            unsafe { free(block) };
            let new = calloc(wanted, 1);
            (new, holds(new, wanted, 0))
        };
        assert!(kept && new.addr().is_multiple_of(UNIT));
        unsafe { new.cast::<u8>().write_bytes(slot as u8, wanted) };
        live[slot] = (new, wanted);
    }
}
