//! A set of markings, numbered as they come.

use std::ops::Index;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::names::{hash, widened};

/// They lie end to end, because allocating millions one by one takes longer than finding them.
pub(super) struct Markings {
    places: usize,
    tokens: Vec<u32>,
    /// Each with its hash, so that the table grows without reading the markings again.
    numbers: HashTable<(u32, u32)>,
}

impl Markings {
    pub(super) fn new(first: &[u32]) -> Self {
        let mut markings = Self { places: first.len(), tokens: Vec::new(), numbers: HashTable::new() };
        markings.insert(first);
        markings
    }

    pub(super) fn len(&self) -> usize {
        self.numbers.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.tokens.chunks_exact(self.places)
    }

    /// The number of the marking, whether it is new or not.
    pub(super) fn insert(&mut self, marking: &[u32]) -> usize {
        let (hash, count) = (hash(marking), self.len());
        let is_it = |&(number, its_hash): &(u32, u32)| {
            its_hash == hash && self.tokens[number as usize * self.places..][..self.places] == *marking
        };
        match self.numbers.entry(widened(hash), is_it, |&(_, hash)| widened(hash)) {
            Entry::Occupied(known) => known.get().0 as usize,
            Entry::Vacant(free) => {
                free.insert((count as u32, hash));
                self.tokens.extend_from_slice(marking);
                count
            }
        }
    }
}

impl Index<usize> for Markings {
    type Output = [u32];

    fn index(&self, number: usize) -> &[u32] {
        &self.tokens[number * self.places..][..self.places]
    }
}
