//! The little that is kept of each span to relate it to the others.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::event::{Hold, Kind, Outcome};

/// Lists grow by blocks of this length, because doubling a long one needs half as much memory again.
pub const BLOCK: usize = 1 << 14;

/// Ancestors may form a loop.
const DEEPEST_ANCESTOR: usize = 128;

/// The digest of a span's trace and id. Zero is no span.
pub type Key = u64;
/// The number of an agent's claimed identity. Zero is that of a span that says nothing.
pub type IdentityId = u32;

pub fn key(trace: u64, id: Option<&str>) -> Key {
    id.map_or(0, |id| key_of_digest(trace, id_digest(id)))
}

pub fn id_digest(id: &str) -> u64 {
    FxBuildHasher.hash_one(id)
}

pub fn key_of_digest(trace: u64, id: u64) -> Key {
    FxBuildHasher.hash_one((trace, id)).max(1)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Approved {
    #[default]
    No,
    /// It names an approval span that was not read.
    Unread,
    Yes,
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
    pub kind: Kind,
    pub outcome: Outcome,
    pub hold: Hold,
    pub approved: Approved,
    pub states_approval: bool,
    /// It has arguments, an amount or a capability.
    pub has_details: bool,
    pub is_otlp: bool,
    pub is_served: bool,
    pub is_framework_tool: bool,
    /// A child span states the tool's effect, which must not be counted twice.
    pub is_restated: bool,
    /// An earlier span has its key.
    pub is_repeat: bool,
    /// Another span stands for the same call.
    pub is_folded: bool,
}

impl SpanRef {
    pub fn is_call(&self) -> bool {
        matches!(self.kind, Kind::ToolCall | Kind::Action)
    }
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
                self[number].is_repeat = first as usize != number;
            }
        }
        self.numbers = numbers;
    }

    pub fn number_of(&self, key: Key) -> Option<usize> {
        self.numbers.find(key, |number| self[*number as usize].key == key).map(|number| *number as usize)
    }

    pub fn get(&self, key: Key) -> Option<&SpanRef> {
        self.number_of(key).map(|number| &self[number])
    }

    /// The span, then its ancestors, each looked up only when it is wanted.
    pub fn lineage<'s>(&'s self, span_ref: &'s SpanRef) -> impl Iterator<Item = &'s SpanRef> {
        let mut last = None;
        let next = move || {
            last = last.map_or(Some(span_ref), |span: &SpanRef| self.get(span.parent));
            last
        };
        std::iter::from_fn(next).fuse().take(DEEPEST_ANCESTOR)
    }

    /// The number of the nearest ancestor that is about an agent, a model or a tool.
    pub fn enclosing(&self, span_ref: &SpanRef) -> Option<usize> {
        let found = self.lineage(span_ref).skip(1).find(|span| span.kind != Kind::Other)?;
        self.number_of(found.key).filter(|_| found.key != span_ref.key)
    }
}

impl std::ops::Index<usize> for SpanRefs {
    type Output = SpanRef;

    fn index(&self, number: usize) -> &SpanRef {
        &self.blocks[number / BLOCK][number % BLOCK]
    }
}

impl std::ops::IndexMut<usize> for SpanRefs {
    fn index_mut(&mut self, number: usize) -> &mut SpanRef {
        &mut self.blocks[number / BLOCK][number % BLOCK]
    }
}
