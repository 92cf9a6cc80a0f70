//! Splits groups by a key, in the way that suits how many different keys there are.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::HashMap;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rayon::prelude::*;

use crate::groups::Groups;
use crate::keys::OnKeys;
use crate::parallel::{self, CHUNK_ROWS};

const PART_ROWS: usize = 4 * CHUNK_ROWS;

impl OnKeys for Groups {
    type Output = Self;

    fn with<K: Hash + Eq>(mut self, key: impl Fn(usize) -> K + Sync) -> Self {
        let groups = &mut self.of_row[..];
        let in_sample = parallel::is_long(groups.len()).then(|| number(&mut groups[..CHUNK_ROWS].to_vec(), &key).len());
        self.first_rows = match in_sample {
            Some(different) if different < CHUNK_ROWS / 2 => number_in_parts(groups, &key),
            Some(different) if different > CHUNK_ROWS / 16 * 15 => number_in_buckets(groups, &key),
            _ => number(groups, &key).into_iter().map(|first| first.0).collect(),
        };
        self
    }
}

/// Numbers each pair of a group and a key in order of first appearance, in place.
/// Gives each one's first row, and the group that it had.
fn number<K: Hash + Eq>(groups: &mut [u32], key: impl Fn(usize) -> K) -> Vec<(u32, u32)> {
    let mut firsts = Vec::new();
    let mut numbers = HashMap::with_capacity_and_hasher(groups.len().min(1024), Default::default());
    for (row, group) in groups.iter_mut().enumerate() {
        let pair = (*group, key(row));
        *group = numbers.get(&pair).copied().unwrap_or_else(|| {
            let number = firsts.len() as u32;
            firsts.push((row as u32, *group));
            numbers.insert(pair, number);
            number
        });
    }
    firsts
}

/// For few keys: each part is numbered on its own, and then the first rows of all parts together.
fn number_in_parts<K: Hash + Eq>(groups: &mut [u32], key: &(impl Fn(usize) -> K + Sync)) -> Vec<u32> {
    let parts = groups.par_chunks_mut(PART_ROWS).enumerate().map(|(part, groups)| {
        let start = part * PART_ROWS;
        let firsts = number(groups, |row| key(start + row));
        Vec::from_iter(firsts.into_iter().map(|(row, group)| (start as u32 + row, group)))
    });
    let parts: Vec<Vec<(u32, u32)>> = parts.collect();
    let (rows, mut numbers): (Vec<u32>, Vec<u32>) = parts.iter().flatten().copied().unzip();
    let firsts = number(&mut numbers, |at| key(rows[at] as usize));
    let mut start = 0;
    for (groups, part) in groups.chunks_mut(PART_ROWS).zip(parts) {
        groups.iter_mut().for_each(|group| *group = numbers[start + *group as usize]);
        start += part.len();
    }
    firsts.into_iter().map(|first| rows[first.0 as usize]).collect()
}

/// For keys that nearly all differ, whose one table would outgrow the cache: rows are dealt by hash into small ones.
fn number_in_buckets<K: Hash + Eq>(groups: &mut [u32], key: &(impl Fn(usize) -> K + Sync)) -> Vec<u32> {
    let (rows, hasher) = (groups.len(), foldhash::quality::RandomState::default());
    let pair = |row: u32| (groups[row as usize], key(row as usize));
    let count = (rows / CHUNK_ROWS).next_power_of_two();
    let deal = |start: usize| {
        let mut buckets = Vec::from_iter((0..count).map(|_| Vec::with_capacity(PART_ROWS / count * 9 / 8)));
        for row in start as u32..rows.min(start + PART_ROWS) as u32 {
            let hash = hasher.hash_one(pair(row));
            buckets[hash as usize & (count - 1)].push(((hash >> 32) as u32, row));
        }
        buckets
    };
    let parts: Vec<Vec<Vec<(u32, u32)>>> = (0..rows).into_par_iter().step_by(PART_ROWS).map(deal).collect();

    let first_copies = Vec::from_iter((0..rows as u32).map(AtomicU32::new));
    let doubled = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
    (0..count).into_par_iter().for_each(|bucket| {
        let mut seen = HashTable::<(u32, u32)>::with_capacity(CHUNK_ROWS * 3 / 2);
        for &(hash, row) in parts.iter().flat_map(|part| &part[bucket]) {
            let is_same = |other: &(u32, u32)| other.0 == hash && pair(other.1) == pair(row);
            match seen.entry(doubled(hash), is_same, |other| doubled(other.0)) {
                Entry::Occupied(first) => first_copies[row as usize].store(first.get().1, Ordering::Relaxed),
                Entry::Vacant(place) => _ = place.insert((hash, row)),
            }
        }
    });
    drop(parts);

    let mut first_rows = Vec::with_capacity(rows);
    for (row, first) in first_copies.into_iter().map(AtomicU32::into_inner).enumerate() {
        groups[row] = if first as usize == row { first_rows.len() as u32 } else { groups[first as usize] };
        first_rows.extend((first as usize == row).then_some(first));
    }
    first_rows
}
