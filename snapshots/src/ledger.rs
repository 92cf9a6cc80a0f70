//! The index of runs, chains and events: a few bytes for each, packed into pages by number.
//!
//! A commit of a hundred runs touches one page, where an index for each filter would take three
//! hundred keys. Any filtered count is a scan of 16 MB for a million records.

use crate::{Key, Prefix, Result, Store};

pub(crate) const SLOTS_A_PAGE: u64 = 128;
pub(crate) const SLOT_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Ledger {
    Chains = b'c',
    Events = b'e',
    Runs = b'r',
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    /// Never 0, which marks an empty slot.
    pub status: u8,
    /// Stands for the workflow's or event's name.
    pub name: u32,
    pub chain: u64,
}

impl Slot {
    pub(crate) fn encode(slot: Option<Self>) -> [u8; SLOT_BYTES] {
        slot.map_or(0, |slot| u128::from(slot.status) | u128::from(slot.name) << 32 | u128::from(slot.chain) << 64)
            .to_le_bytes()
    }

    #[inline]
    fn decode(bytes: &[u8; SLOT_BYTES]) -> Option<Self> {
        let bits = u128::from_le_bytes(*bytes);
        (bits as u8 != 0).then_some(Self { status: bits as u8, name: (bits >> 32) as u32, chain: (bits >> 64) as u64 })
    }
}

impl Ledger {
    pub(crate) fn page(self, page: u64) -> Key {
        Prefix::Ledger.key().bytes(&[self as u8]).number(page)
    }

    pub fn record(self, number: u64) -> Key {
        match self {
            Self::Chains => Prefix::Chain,
            Self::Events => Prefix::Event,
            Self::Runs => Prefix::Run,
        }
        .number(number)
    }
}

impl Store {
    /// Visits the durable slots from number `from` up, or from the newest down, until `visit` says false.
    pub fn slots(
        &self,
        ledger: Ledger,
        from: u64,
        newest_first: bool,
        mut visit: impl FnMut(u64, Slot) -> bool,
    ) -> Result<()> {
        let mut pages = self.tree().db.range(ledger.page(from / SLOTS_A_PAGE).0..ledger.page(u64::MAX).0);
        while let Some(page) = if newest_first { pages.next_back() } else { pages.next() } {
            let (key, value) = page?;
            let first = Key(key.to_vec()).number_at(1) * SLOTS_A_PAGE;
            let slots = value[1..].as_chunks().0;
            for step in 0..slots.len() {
                let at = if newest_first { slots.len() - 1 - step } else { step };
                if let Some(slot) = Slot::decode(&slots[at]).filter(|_| first + at as u64 >= from)
                    && !visit(first + at as u64, slot)
                {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}
