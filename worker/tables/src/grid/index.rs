//! Where each row starts and each of its cells ends, packed so that a row's numbers share a cache line.

const START_BYTES: usize = 5;
/// Numbers are read eight bytes at a time.
const PADDING: [u8; 8] = [0; 8];
/// Room is made for up to so many rows at once.
const GROWTH_ROWS: usize = 64;

pub struct Index {
    bytes: Vec<u8>,
    rows: usize,
    width: usize,
    /// For each end, as few as the longest row needs. Ends are counted from their row's start.
    end_bytes: usize,
}

fn bytes_for(length: usize) -> usize {
    (usize::BITS - length.leading_zeros()).div_ceil(8).max(1) as usize
}

impl Index {
    pub fn new(width: usize) -> Self {
        Self { bytes: PADDING.into(), rows: 0, width, end_bytes: 1 }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    fn stride(&self) -> usize {
        START_BYTES + self.width * self.end_bytes
    }

    #[inline]
    fn number(&self, at: usize, bytes: usize) -> usize {
        let word = self.bytes[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
        (word & (u64::MAX >> (64 - 8 * bytes))) as usize
    }

    #[inline]
    pub fn start(&self, row: usize) -> usize {
        self.number(row * self.stride(), START_BYTES)
    }

    #[inline]
    pub fn end(&self, row: usize, field: usize) -> usize {
        self.number(row * self.stride() + START_BYTES + field * self.end_bytes, self.end_bytes)
    }

    #[inline]
    pub fn length(&self, row: usize) -> usize {
        self.end(row, self.width - 1)
    }

    pub fn reserve(&mut self, rows: usize) {
        self.bytes.reserve(rows * self.stride());
    }

    #[inline]
    pub fn entry(&self, row: usize) -> &[u8] {
        &self.bytes[row * self.stride()..][..self.stride()]
    }

    /// `ends` has one for each field.
    #[inline]
    pub fn push(&mut self, start: usize, ends: &[u32]) {
        self.widen(bytes_for(ends[ends.len() - 1] as usize));
        let (at, stride) = (self.rows * self.stride(), self.stride());
        if self.bytes.len() < at + stride + PADDING.len() {
            self.bytes.resize(at + stride * self.rows.clamp(1, GROWTH_ROWS) + PADDING.len(), 0);
        }
        let (own_start, own_ends) = self.bytes[at..][..stride].split_at_mut(START_BYTES);
        own_start.copy_from_slice(&start.to_le_bytes()[..START_BYTES]);
        match self.end_bytes {
            1 => own_ends.iter_mut().zip(ends).for_each(|(own, end)| *own = *end as u8),
            2 => own_ends
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(ends)
                .for_each(|(own, end)| *own = (*end as u16).to_le_bytes()),
            bytes => own_ends
                .chunks_mut(bytes)
                .zip(ends)
                .for_each(|(own, end)| own.copy_from_slice(&end.to_le_bytes()[..bytes])),
        }
        self.rows += 1;
    }

    #[inline]
    fn widen(&mut self, end_bytes: usize) {
        if end_bytes > self.end_bytes {
            *self = self.repacked(end_bytes);
        }
    }

    #[cold]
    fn repacked(&self, end_bytes: usize) -> Self {
        let (mut wider, mut ends) = (Self { end_bytes, ..Self::new(self.width) }, Vec::new());
        for row in 0..self.rows {
            ends.splice(.., (0..self.width).map(|field| self.end(row, field) as u32));
            wider.push(self.start(row), &ends);
        }
        wider
    }

    /// For text that has moved on by so many bytes.
    pub fn shift(&mut self, bytes: usize) {
        for row in 0..self.rows {
            let (start, at) = (self.start(row) + bytes, row * self.stride());
            self.bytes[at..][..START_BYTES].copy_from_slice(&start.to_le_bytes()[..START_BYTES]);
        }
    }

    pub fn append(&mut self, mut other: Self) {
        self.widen(other.end_bytes);
        other.widen(self.end_bytes);
        self.bytes.truncate(self.rows * self.stride());
        self.bytes.extend_from_slice(&other.bytes[..other.rows * other.stride() + PADDING.len()]);
        self.rows += other.rows;
    }

    /// With room for this many rows, each of which is to be `set`.
    pub fn blank(&self, rows: usize) -> Self {
        Self { bytes: vec![0; rows * self.stride() + PADDING.len()], rows, ..*self }
    }

    /// Makes `row` a copy of `source` in the index that this one is a `blank` of, with its text moved to `start`.
    #[inline]
    pub fn set(&mut self, row: usize, start: usize, (original, source): (&Self, usize)) {
        let stride = self.stride();
        let own = &mut self.bytes[row * stride..][..stride];
        own.copy_from_slice(original.entry(source));
        own[..START_BYTES].copy_from_slice(&start.to_le_bytes()[..START_BYTES]);
    }
}
