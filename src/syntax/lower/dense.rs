//! A grammar whose parse table has a full row for every state.
//!
//! tree-sitter packs most states into lists, and searches one at each step of a parse. Unpacking
//! Python's takes a millisecond and 1.5 MB, and saves a tenth of the parsing.

use std::ffi::c_void;

use tree_sitter::Language;

/// The version of the layout below.
const ABI: usize = 15;

/// `TSLanguage`, from tree-sitter's `parser.h`. Fields that are only copied are grouped by their type.
#[repr(C)]
#[derive(Clone, Copy)]
struct Layout {
    abi_version: u32,
    symbol_count: u32,
    token_counts: [u32; 3],
    state_count: u32,
    large_state_count: u32,
    production_counts: [u32; 2],
    max_alias_sequence_length: u16,
    parse_table: *const u16,
    small_parse_table: *const u16,
    small_parse_table_map: *const u32,
    tables_and_lexers: [*const c_void; 12],
    keyword_capture_token: u16,
    scanner_and_words: [*const c_void; 10],
    max_reserved_word_set_size: u16,
    supertype_count: u32,
    supertypes: [*const c_void; 3],
    metadata: [u8; 3],
}

/// The same grammar, which lives until the process ends. One of another version is returned as it is.
pub fn unpacked(language: Language) -> Language {
    if language.abi_version() != ABI {
        return language;
    }
    // SAFETY: a grammar that is compiled in is a static `TSLanguage` of the version that it states. The
    // copy differs only in its table, which has the `large_state_count` rows that it promises.
    unsafe {
        let packed = *language.into_raw().cast::<Layout>();
        let parse_table = full_table(&packed).leak().as_ptr();
        let dense = Layout { parse_table, large_state_count: packed.state_count, ..packed };
        Language::from_raw(Box::into_raw(Box::new(dense)).cast())
    }
}

/// A packed state is a count of groups; each group is a value, a count, and the symbols that have that value.
///
/// # Safety
///
/// The pointers and counts must be those of a generated grammar.
unsafe fn full_table(packed: &Layout) -> Vec<u16> {
    let (width, large) = (packed.symbol_count as usize, packed.large_state_count as usize);
    let mut table = vec![0; width * packed.state_count as usize];
    let (full_rows, packed_rows) = table.split_at_mut(width * large);
    // SAFETY: every read lies within what the grammar's own counts describe.
    unsafe {
        full_rows.copy_from_slice(std::slice::from_raw_parts(packed.parse_table, width * large));
        for (state, row) in packed_rows.chunks_exact_mut(width).enumerate() {
            let mut at = *packed.small_parse_table_map.add(state) as usize;
            let mut next = || {
                at += 1;
                *packed.small_parse_table.add(at - 1)
            };
            for _group in 0..next() {
                let value = next();
                (0..next()).for_each(|_| row[usize::from(next())] = value);
            }
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_state_accepts_the_same_symbols_and_leads_to_the_same_states() {
        // Another test may otherwise change the allocator while this one holds an iterator.
        crate::syntax::lower::parsed::share_allocator();
        let packed = Language::from(tree_sitter_python::LANGUAGE);
        let dense = unpacked(packed.clone());
        assert_ne!(dense, packed, "the grammar has a new ABI, so `Layout` needs checking");
        assert_eq!((dense.name(), dense.supertypes()), (packed.name(), packed.supertypes()));
        for state in 0..packed.parse_state_count() as u16 {
            let row = |language: &Language| {
                let symbols = language.lookahead_iterator(state).unwrap();
                symbols
                    .map(|symbol| (symbol, language.next_state(state, symbol)))
                    .collect::<std::collections::BTreeSet<_>>()
            };
            assert_eq!(row(&dense), row(&packed), "state {state}");
        }
    }
}
