//! Copies of a grid's rows that lie side by side. Reading scattered rows costs a trip to memory for each cell.

use std::ops::Range;

use super::Grid;

/// So many rows are touched at once, so that the processor overlaps their cache misses.
const WAVE_ROWS: usize = 64;

impl Grid {
    #[inline]
    fn line_bytes(&self, row: usize) -> &[u8] {
        &self.text.as_bytes()[self.index.start(row)..][..self.index.length(row)]
    }

    fn with(&self, text: Vec<u8>, index: super::Index) -> Self {
        let text = String::from_utf8(text).expect("whole rows of text are text");
        Self { text, index, body: 0, dialect: self.dialect, has_quotes: self.has_quotes }
    }

    pub fn gathered(&self, rows: &[u32]) -> Self {
        let bytes: usize = rows.iter().map(|row| self.index.length(*row as usize) + 1).sum();
        let (mut text, mut index) = (Vec::with_capacity(bytes), self.index.blank(rows.len()));
        for (wave, rows) in rows.chunks(WAVE_ROWS).enumerate() {
            let lines = rows.iter().map(|row| self.line_bytes(*row as usize));
            std::hint::black_box(
                lines
                    .filter_map(|line| Some(line.first()? ^ line[line.len() / 2] ^ line.last()?))
                    .fold(0, |all, byte| all ^ byte),
            );
            for (at, row) in rows.iter().enumerate() {
                index.set(wave * WAVE_ROWS + at, text.len(), (&self.index, *row as usize));
                text.extend_from_slice(self.line_bytes(*row as usize));
                text.push(b'\n');
            }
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
