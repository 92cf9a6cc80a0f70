//! A store as one file that does not depend on sled's format.
//!
//! After the header come entries: a tag, a key and a value, each of the two after its length as
//! eight little-endian bytes. A record's key is the store's; a table's is its id. The last entry
//! holds a checksum of all before it.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use eddy_spec::records::BlobId;
use sha2::{Digest, Sha256};

use crate::tree::Tree;
use crate::{Error, Key, Prefix, Result, Store, open};

const HEADER: &[u8] = b"eddy backup 1\n";
const RECORD: u8 = b'r';
const TABLE: u8 = b't';
const END: u8 = b'.';
const RECORDS_A_COMMIT: usize = 10_000;

struct Summed<T>(T, Sha256);

impl<T: Write> Write for Summed<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|written| self.1.update(&bytes[..*written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<T: Read> Read for Summed<T> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes).inspect(|read| self.1.update(&bytes[..*read]))
    }
}

fn write_entry(out: &mut impl Write, tag: u8, key: &[u8], length: u64, mut value: impl Read) -> io::Result<()> {
    out.write_all(&[&[tag], &(key.len() as u64).to_le_bytes()[..], key, &length.to_le_bytes()].concat())?;
    io::copy(&mut value, out).map(drop)
}

impl Store {
    /// Writes the state as of one commit. Syncs pause while the records are copied, but not for the tables.
    pub fn backup(&self, to: &File) -> Result<()> {
        self.wait(self.latest());
        let mut out = Summed(BufWriter::new(to), Sha256::new());
        out.write_all(HEADER)?;
        let links = tempfile::Builder::new().prefix("backup").tempdir_in(self.dir())?;
        let paused = self.0.committing.lock();
        for record in self.tree().db.range(..Prefix::Chunk.key().0) {
            let (key, stored) = record?;
            let value = self.tree().assemble(&Key(key.to_vec()), &stored)?;
            write_entry(&mut out, RECORD, &key, value.len() as u64, &value[..])?;
        }
        for table in std::fs::read_dir(self.dir().join(open::TABLES_DIR))? {
            let table = table?;
            std::fs::hard_link(table.path(), links.path().join(table.file_name()))?;
        }
        drop(paused);
        for table in std::fs::read_dir(&links)? {
            let table = table?;
            write_entry(
                &mut out,
                TABLE,
                table.file_name().as_encoded_bytes(),
                table.metadata()?.len(),
                File::open(table.path())?,
            )?;
        }
        out.write_all(&[END])?;
        out.0.write_all(&out.1.finalize())?;
        Ok(out.0.flush()?)
    }
}

/// Fills a state folder that has no store yet from a backup.
pub fn restore(from: File, dir: &Path) -> Result<()> {
    let _lock = open::lock(dir)?;
    if dir.join(open::STORE_DIR).exists() {
        return Err(Error::Refused(format!(
            "{} already holds a state; move it away first, or give another with --state",
            dir.display()
        )));
    }
    let mut input = Summed(BufReader::new(from), Sha256::new());
    let restored = open::create(dir, |tree| read_entries(&mut input, tree, dir));
    restored.map_err(|error| match error {
        Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => not_a_backup(),
        other => other,
    })
}

fn not_a_backup() -> Error {
    Error::Refused("this is not a whole eddy backup; copy it again, or use another".into())
}

fn read_part(input: &mut impl Read, out: &mut impl Write) -> Result<()> {
    let mut length = [0; 8];
    input.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    if io::copy(&mut input.take(length), out)? == length { Ok(()) } else { Err(not_a_backup()) }
}

fn read_entries(input: &mut Summed<impl Read>, tree: &Tree, dir: &Path) -> Result<()> {
    let mut header = [0; HEADER.len()];
    input.read_exact(&mut header)?;
    let mut batch = sled::Batch::default();
    for entry in (1..).take_while(|_| header == HEADER) {
        let (mut tag, mut key, mut value) = ([0], Vec::new(), Vec::new());
        input.read_exact(&mut tag)?;
        if tag == [END] {
            input.0.read_to_end(&mut value)?;
            if value != input.1.clone().finalize()[..] {
                break;
            }
            File::open(dir.join(open::TABLES_DIR))?.sync_all()?;
            return tree.commit(batch);
        }
        read_part(input, &mut key)?;
        if tag == [TABLE] {
            let id = BlobId::try_parse_ascii(&key).map_err(|_| not_a_backup())?;
            let mut file = File::create(dir.join(open::TABLES_DIR).join(id.to_string()))?;
            read_part(input, &mut file)?;
            file.sync_data()?;
        } else {
            read_part(input, &mut value)?;
            Tree::put(&mut batch, &Key(key), &value);
        }
        if entry % RECORDS_A_COMMIT == 0 {
            tree.commit(std::mem::take(&mut batch))?;
        }
    }
    Err(not_a_backup())
}
