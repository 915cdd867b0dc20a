//! Strings turned into small numbers, with no allocation for each.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::slab::index;

/// Distinct strings, numbered from 0 in the order in which they first came.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    /// Every name, end to end; name `i` ends at `ends[i]`.
    text: String,
    ends: Vec<usize>,
    table: HashTable<u32>,
}

impl Names {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> &str {
        &self.text[span(&self.ends, id)]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..index(self.len())).map(|id| self.get(id))
    }

    #[inline]
    pub(crate) fn find(&self, name: &str) -> Option<u32> {
        self.find_hashed(FxBuildHasher.hash_one(name.as_bytes()), name)
    }

    #[inline]
    fn find_hashed(&self, hash: u64, name: &str) -> Option<u32> {
        self.table.find(hash, |&id| &self.text.as_bytes()[span(&self.ends, id)] == name.as_bytes()).copied()
    }

    /// The number of a name, which is added if it is new.
    #[inline]
    pub(crate) fn intern(&mut self, name: &str) -> u32 {
        let hash = FxBuildHasher.hash_one(name.as_bytes());
        self.find_hashed(hash, name).unwrap_or_else(|| {
            let Self { text, ends, table } = self;
            let id = index(ends.len());
            text.push_str(name);
            ends.push(text.len());
            table.insert_unique(hash, id, |&id| FxBuildHasher.hash_one(&text.as_bytes()[span(ends, id)]));
            id
        })
    }
}

#[inline]
fn span(ends: &[usize], id: u32) -> std::ops::Range<usize> {
    (id as usize).checked_sub(1).map_or(0, |before| ends[before])..ends[id as usize]
}
