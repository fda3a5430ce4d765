//! Pairs the items of two lists in rounds, from the strictest key to the loosest.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// How many items with one key are tried for a partner, which keeps a round linear.
const CANDIDATES: usize = 64;

pub struct Pairing<'a, T> {
    pub pairs: Vec<(&'a T, &'a T)>,
    /// What is left of the base.
    pub removed: Vec<&'a T>,
    /// What is left of the head.
    pub added: Vec<&'a T>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Base,
    Head,
}

impl<'a, T> Pairing<'a, T> {
    pub fn of(base: impl IntoIterator<Item = &'a T>, head: impl IntoIterator<Item = &'a T>) -> Self {
        Self { pairs: Vec::new(), removed: base.into_iter().collect(), added: head.into_iter().collect() }
    }

    /// Pairs, in order, the items that have the same key.
    pub fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'a T) -> Option<K>) -> &mut Self {
        self.round(|item, _| key(item), |_, _| true)
    }

    /// Pairs, in order, the items that have the same key and that `fit`, base first.
    pub fn round<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&'a T, Origin) -> Option<K>,
        fit: impl Fn(&T, &T) -> bool,
    ) -> &mut Self {
        if self.removed.is_empty() || self.added.is_empty() {
            return self;
        }
        let mut waiting: FxHashMap<K, VecDeque<usize>> = FxHashMap::default();
        for (index, item) in self.removed.iter().enumerate() {
            if let Some(key) = key(item, Origin::Base) {
                waiting.entry(key).or_default().push_back(index);
            }
        }
        let mut base: Vec<Option<&T>> = self.removed.iter().copied().map(Some).collect();
        let mut partner = |head: &'a T| {
            let queue = waiting.get_mut(&key(head, Origin::Head)?)?;
            let position = queue.iter().take(CANDIDATES).position(|index| fit(self.removed[*index], head))?;
            base[queue.remove(position)?].take()
        };
        self.added.retain(|head| partner(head).map(|base| self.pairs.push((base, head))).is_none());
        self.removed = base.into_iter().flatten().collect();
        self
    }
}
