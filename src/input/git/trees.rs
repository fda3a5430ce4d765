//! Which of some paths differ between two trees. Trees are compared as bytes: a commit changes a few
//! entries, and libgit2 would parse them all.
//!
//! Against `find_tree` and `get_name`, this saves 66% of the CPU time of a scan of ten files with 50,000
//! commits (0.67 s against 1.99 s). On `microsoft/autogen`, whose code outweighs its history, it saves 1%.

use std::rc::Rc;

use git2::{Odb, OdbObject, Oid};
use rustc_hash::FxHashMap;

const ID_BYTES: usize = 20;
const KEPT: usize = 1024;

/// A path in the repository, and its index among the wanted paths.
pub type Wanted<'a> = (&'a str, usize);

pub struct Trees<'a> {
    objects: &'a Odb<'a>,
    /// A parent's tree is needed again as a child's. libgit2's own cache would keep all of history's.
    recent: FxHashMap<Oid, Rc<OdbObject<'a>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry<'t> {
    name: &'t [u8],
    is_folder: bool,
    id: &'t [u8],
}

impl<'a> Trees<'a> {
    pub fn new(objects: &'a Odb<'a>) -> Self {
        Self { objects, recent: FxHashMap::default() }
    }

    fn get(&mut self, id: Oid) -> Result<Rc<OdbObject<'a>>, git2::Error> {
        if let Some(tree) = self.recent.get(&id) {
            return Ok(tree.clone());
        }
        if self.recent.len() == KEPT {
            self.recent.clear();
        }
        Ok(self.recent.entry(id).or_insert(Rc::new(self.objects.read(id)?)).clone())
    }

    /// Collects, in order, the wanted paths that differ between two trees, which stand `depth` bytes into them.
    pub fn find_differing<'p>(
        &mut self,
        [ours, theirs]: [Oid; 2],
        wanted: &[Wanted<'p>],
        depth: usize,
        differing: &mut Vec<Wanted<'p>>,
    ) -> Result<(), git2::Error> {
        if ours == theirs {
            return Ok(());
        }
        let (ours, theirs) = (self.get(ours)?, self.get(theirs)?);
        let changed = between_common_ends(ours.data(), theirs.data());
        let mut rest = wanted;
        while let Some((path, _)) = rest.first() {
            let (name, is_folder) =
                path[depth..].split_once('/').map_or((&path[depth..], false), |(name, _)| (name, true));
            let below = depth + name.len() + 1;
            let count =
                if is_folder { rest.partition_point(|(other, _)| other.starts_with(&path[..below])) } else { 1 };
            let named =
                |entries: &Vec<Entry<'_>>| entries.binary_search_by_key(&name.as_bytes(), |entry| entry.name).ok();
            match changed.each_ref().map(|entries| Some(entries[named(entries)?])) {
                [ours, theirs] if ours == theirs => {}
                [Some(ours), Some(theirs)] if is_folder && ours.is_folder && theirs.is_folder => {
                    let trees = [Oid::from_bytes(ours.id)?, Oid::from_bytes(theirs.id)?];
                    self.find_differing(trees, &rest[..count], below, differing)?;
                }
                _ => differing.extend(&rest[..count]),
            }
            rest = &rest[count..];
        }
        Ok(())
    }
}

/// Each tree's entries, sorted by name, without those that both trees start or end with.
fn between_common_ends<'t>(mut ours: &'t [u8], mut theirs: &'t [u8]) -> [Vec<Entry<'t>>; 2] {
    let mut changed = [Vec::new(), Vec::new()];
    while let Some(length) = entry_length(ours).filter(|length| ours.get(..*length) == theirs.get(..*length)) {
        (ours, theirs) = (&ours[length..], &theirs[length..]);
    }
    while ours != theirs {
        let (longer, entries) =
            if ours.len() >= theirs.len() { (&mut ours, &mut changed[0]) } else { (&mut theirs, &mut changed[1]) };
        let Some((entry, rest)) = entry_length(longer).map(|length| longer.split_at(length)) else { break };
        let (label, id) = entry.split_at(entry.len() - ID_BYTES);
        let (mode, name) = label[..label.len() - 1].split_at(memchr::memchr(b' ', label).map_or(0, |space| space + 1));
        entries.push(Entry { name, is_folder: matches!(mode, b"40000 " | b"040000 "), id });
        *longer = rest;
    }
    changed.iter_mut().for_each(|entries| entries.sort());
    changed
}

/// An entry is a mode, a space, a name, a NUL and an id.
fn entry_length(tree: &[u8]) -> Option<usize> {
    Some(memchr::memchr(0, tree)? + 1 + ID_BYTES).filter(|length| *length <= tree.len())
}
