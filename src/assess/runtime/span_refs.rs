//! The little that is kept of each span to relate it to the others.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

/// Lists grow by blocks of this length, because doubling a long one needs half as much memory again.
pub const BLOCK: usize = 1 << 14;

/// The digest of a span's trace and id. Zero is no span.
pub type Key = u64;
/// The number of an agent's claimed identity. Zero is that of a span that says nothing.
pub type IdentityId = u32;

pub fn key(trace: u64, id: Option<&str>) -> Key {
    id.map_or(0, |id| FxBuildHasher.hash_one((trace, id)).max(1))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SpanRef {
    pub key: Key,
    pub parent: Key,
    pub trace: u64,
    pub identity: IdentityId,
    /// The service or the product, for a span whose ancestors name no agent.
    pub origin: IdentityId,
    /// One more than the number of its tool.
    pub tool: u32,
    pub has_succeeded: bool,
    pub is_call: bool,
    /// An earlier span has its key.
    pub is_repeat: bool,
}

#[derive(Default)]
pub struct SpanRefs {
    blocks: Vec<Vec<SpanRef>>,
    /// The spans' numbers by their keys, at five bytes each.
    numbers: hashbrown::HashTable<u32>,
}

impl SpanRefs {
    pub fn len(&self) -> usize {
        self.blocks.last().map_or(0, |last| (self.blocks.len() - 1) * BLOCK + last.len())
    }

    pub fn push(&mut self, span_ref: SpanRef) {
        match self.blocks.last_mut().filter(|block| block.len() < BLOCK) {
            Some(block) => block.push(span_ref),
            None => {
                self.blocks.push(Vec::with_capacity(BLOCK));
                self.push(span_ref);
            }
        }
    }

    /// Marks the repeats, and makes the rest known to [`Self::get`].
    pub fn index(&mut self) {
        let mut numbers = hashbrown::HashTable::with_capacity(self.len());
        for number in 0..self.len() {
            let (key, key_of) = (self[number].key, |number: &u32| self[*number as usize].key);
            if key != 0 {
                let first = *numbers.entry(key, |other| key_of(other) == key, key_of).or_insert(number as u32).get();
                self.blocks[number / BLOCK][number % BLOCK].is_repeat = first as usize != number;
            }
        }
        self.numbers = numbers;
    }

    pub fn get(&self, key: Key) -> Option<&SpanRef> {
        self.numbers.find(key, |number| self[*number as usize].key == key).map(|number| &self[*number as usize])
    }
}

impl std::ops::Index<usize> for SpanRefs {
    type Output = SpanRef;

    fn index(&self, number: usize) -> &SpanRef {
        &self.blocks[number / BLOCK][number % BLOCK]
    }
}
