//! The layout of the store's one tree. Each kind of record has a first byte of its own.

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Prefix {
    /// By number: who did what.
    Audit = b'a',
    /// By id: the bytes of a small table.
    Blob = b'b',
    /// By number.
    Chain = b'c',
    /// By digest: a project's sources.
    Definitions = b'd',
    /// By number.
    Event = b'e',
    /// By path: what a watch has seen of a file.
    File = b'f',
    /// By run, time and count: lines that its programs printed.
    Log = b'g',
    /// By run and blob: a table that the run's journal needs.
    Hold = b'h',
    /// By a hash of the client's key: what its first request started.
    Idempotency = b'i',
    /// By run and position.
    Journal = b'j',
    /// By `workflow/name`.
    Kept = b'k',
    /// By ledger and page.
    Ledger = b'l',
    /// By name: single values, such as the format version.
    Meta = b'm',
    /// By caller: edits that are not published.
    Draft = b'n',
    /// By date, workflow and step: when a task that others may wait for succeeded.
    Task = b'o',
    /// By automation and key, then by event for what the pattern has gathered.
    Pattern = b'p',
    /// By number.
    Run = b'r',
    /// By chain (0 for none) and name, then by number for its batches.
    Snapshot = b's',
    /// By name.
    Token = b't',
    /// By name.
    User = b'u',
    /// By run (0 for `once_per`) and a hash of the mail and its recipient.
    Delivery = b'v',
    /// By name: a workflow's last run and its schedule's last slot.
    Workflow = b'w',
    /// By kind and number / 16: small runs, chains, events and audit entries.
    Bundle = b'x',
    /// By the key of a large value, and position.
    Chunk = b'~',
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(pub(crate) Vec<u8>);

impl Prefix {
    pub fn key(self) -> Key {
        let mut bytes = Vec::with_capacity(24);
        bytes.push(self as u8);
        Key(bytes)
    }

    pub fn number(self, number: u64) -> Key {
        self.key().number(number)
    }

    pub fn text(self, text: &str) -> Key {
        self.key().text(text)
    }
}

impl Key {
    /// Big-endian, so that keys sort by it.
    pub fn number(self, number: u64) -> Self {
        self.bytes(&number.to_be_bytes())
    }

    /// With a byte after it that no UTF-8 has, so that no text is the start of another.
    pub fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes()).bytes(&[0xff])
    }

    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    /// The first text, where it starts at byte `offset` after the prefix.
    pub fn text_at(&self, offset: usize) -> String {
        String::from_utf8_lossy(self.0[1 + offset..].split(|byte| *byte == 0xff).next().unwrap_or_default()).into()
    }

    pub fn number_at(&self, offset: usize) -> u64 {
        self.0[1 + offset..].first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
    }

    /// Whether this is `start` with more after it.
    pub fn goes_on_after(&self, start: &Key) -> bool {
        self.0.len() > start.0.len() && self.0.starts_with(&start.0)
    }
}
