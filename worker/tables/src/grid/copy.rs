//! Copies of a grid's rows that lie side by side. Reading scattered rows costs a trip to memory for each cell.

use std::ops::Range;

use super::Grid;

/// A row is asked of memory so many rows before it is copied, so that the waits overlap.
const ROWS_AHEAD: usize = 16;

#[inline(always)]
fn prefetch(_byte: Option<&u8>) {
    #[cfg(target_arch = "x86_64")]
    _byte.inspect(|byte| safe_arch::prefetch_t0(*byte));
}

impl Grid {
    #[inline(always)]
    fn line_bytes(&self, row: usize) -> &[u8] {
        &self.text.as_bytes()[self.index.start(row)..][..self.index.length(row)]
    }

    fn with(&self, text: Vec<u8>, index: super::Index) -> Self {
        let text = super::from_utf8(text).expect("whole rows of text are text");
        Self { text, index, body: 0, dialect: self.dialect, has_quotes: self.has_quotes }
    }

    pub fn gathered(&self, rows: &[u32]) -> Self {
        let bytes = rows.len() * (self.text.len() / self.height().max(1) * 9 / 8 + 1);
        let (mut text, mut index) = (Vec::with_capacity(bytes), self.index.blank(rows.len()));
        for (at, row) in rows.iter().enumerate() {
            if let Some(far_ahead) = rows.get(at + 2 * ROWS_AHEAD) {
                let entry = self.index.entry(*far_ahead as usize);
                [entry.first(), entry.last()].into_iter().for_each(prefetch);
            }
            if let Some(ahead) = rows.get(at + ROWS_AHEAD) {
                let line = self.line_bytes(*ahead as usize);
                [line.first(), line.get(line.len() / 2), line.last()].into_iter().for_each(prefetch);
            }
            index.set(at, text.len(), (&self.index, *row as usize));
            text.extend_from_slice(self.line_bytes(*row as usize));
            text.push(b'\n');
        }
        self.with(text, index)
    }

    /// The `rows`, each put with its group, at the group's place. It reads them in order, as a disk needs.
    pub fn arranged(&self, rows: impl Iterator<Item = usize> + Clone, groups: &[u32], places: &[Range<usize>]) -> Self {
        let mut next = Vec::from_iter(places.iter().map(|place| (place.start, 0)));
        rows.clone().zip(groups).for_each(|(row, group)| next[*group as usize].1 += self.index.length(row) + 1);
        let bytes = next.iter_mut().fold(0, |start, group| start + std::mem::replace(&mut group.1, start));
        let (mut text, mut index) = (vec![0; bytes], self.index.blank(groups.len()));
        for (row, group) in rows.zip(groups) {
            let (line, (at, start)) = (self.line_bytes(row), &mut next[*group as usize]);
            index.set(*at, *start, (&self.index, row));
            text[*start..][..line.len()].copy_from_slice(line);
            text[*start + line.len()] = b'\n';
            (*at, *start) = (*at + 1, *start + line.len() + 1);
        }
        self.with(text, index)
    }
}
