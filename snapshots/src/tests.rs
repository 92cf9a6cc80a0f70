use std::path::Path;

use bytes::Bytes;
use eddy_spec::protocol::SaveMode;
use eddy_spec::records::{BlobId, TableRef};

use crate::*;

/// The writer thread lets go of the folder a moment after `close`.
fn open(dir: &Path) -> Store {
    loop {
        match Store::open(dir) {
            Err(Error::Locked(_)) => std::thread::yield_now(),
            opened => return opened.unwrap(),
        }
    }
}

fn save(store: &Store, catalog: &mut Catalog, id: u128, bytes: usize) {
    let (mut changes, blob) = (Changes::default(), BlobId::from_u128(id));
    let held = catalog.add_blob(blob, vec![Bytes::from(vec![7; bytes])], &mut changes);
    let from = Provenance { time: jiff::Timestamp::UNIX_EPOCH, run: None, event: None, chain: None };
    catalog.save(
        &queue(),
        (TableRef { blob, offset: 0, rows: 1 }, SaveMode::Whole, Default::default()),
        from,
        &mut changes,
    );
    drop(held);
    catalog.collect(&mut changes);
    store.wait(store.submit(changes));
}

fn queue() -> ShelfKey {
    ShelfKey { chain: 0, name: "queue".into() }
}

#[test]
fn values_of_any_size_survive_a_restart_and_leave_nothing_behind() {
    let dir = tempfile::tempdir().unwrap();
    let (key, large) = (Prefix::Run.number(1), "x".repeat(100_000));
    let store = open(dir.path());
    let mut changes = Changes::default();
    changes.put(key.clone(), &large);
    store.submit(changes);
    assert_eq!(store.get(&key).unwrap(), Some(large.clone()));
    store.close();
    drop(store);

    let store = open(dir.path());
    assert_eq!(store.get(&key).unwrap(), Some(large));
    let mut changes = Changes::default();
    changes.delete(key);
    store.wait(store.submit(changes));
    assert_eq!(store.keys(&Prefix::Chunk.key()).count(), 0);
}

#[test]
fn a_replaced_table_stays_until_its_last_reader_is_done() {
    for bytes in [100, 100_000] {
        let dir = tempfile::tempdir().unwrap();
        let (store, mut catalog) = (open(dir.path()), Catalog::default());
        save(&store, &mut catalog, 1, bytes);
        let reader = catalog.shelf(&queue()).cloned();
        save(&store, &mut catalog, 2, bytes);
        assert_eq!(store.blob(BlobId::from_u128(1)).unwrap().len(), bytes);
        drop(reader);
        save(&store, &mut catalog, 3, bytes);
        assert!(store.blob(BlobId::from_u128(1)).is_err() && store.blob(BlobId::from_u128(2)).is_err());
        assert_eq!(std::fs::read_dir(dir.path().join("tables")).unwrap().count(), usize::from(bytes > 100));
    }
}

#[test]
fn a_backup_restores_whole_or_not_at_all() {
    let dir = tempfile::tempdir().unwrap();
    let (store, path) = (open(&dir.path().join("old")), dir.path().join("backup"));
    save(&store, &mut Catalog::default(), 1, 100_000);
    store.backup(&std::fs::File::create(&path).unwrap()).unwrap();

    let mut damaged = std::fs::read(&path).unwrap();
    damaged[50_000] ^= 1;
    std::fs::write(dir.path().join("damaged"), damaged).unwrap();
    let restore_from =
        |name: &str| restore(std::fs::File::open(dir.path().join(name)).unwrap(), &dir.path().join("new"));
    assert!(restore_from("damaged").unwrap_err().to_string().contains("not a whole eddy backup"));
    restore_from("backup").unwrap();
    let restored = open(&dir.path().join("new"));
    assert_eq!(Catalog::load(&restored).unwrap().shelf(&queue()).unwrap().rows, 1);
    assert_eq!(restored.blob(BlobId::from_u128(1)).unwrap().len(), 100_000);
}

#[test]
fn a_newer_format_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let store = open(dir.path());
    let mut changes = Changes::default();
    changes.put(Prefix::Meta.text("format"), &(FORMAT_VERSION + 1));
    store.submit(changes);
    store.close();
    drop(store);
    let error =
        std::iter::repeat_with(|| Store::open(dir.path()).err()).find(|error| !matches!(error, Some(Error::Locked(_))));
    assert!(matches!(error, Some(Some(Error::NewerFormat { .. }))));
}

#[test]
fn records_keep_their_values_as_they_and_their_neighbours_grow_shrink_and_go() {
    let dir = tempfile::tempdir().unwrap();
    let (store, mut model, mut seed) = (Store::scratch(dir.path()).unwrap(), [const { None }; 40], 1_u64);
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % limit
    };
    for round in 0..=200 {
        let mut changes = Changes::default();
        for (number, value) in model.iter_mut().enumerate() {
            let (key, size) = (Prefix::Run.number(number as u64), [0, 30, 3_000, 9_000][below(4)]);
            if size == 0 || round == 200 {
                changes.delete(key);
                *value = None;
            } else if below(4) == 0 {
                changes.put(key, value.insert(String::from_iter((0..size).map(|_| (b'!' + below(90) as u8) as char))));
            }
        }
        store.wait(store.submit(changes));
        let present = Vec::from_iter((0..40).filter(|number| model[*number as usize].is_some()));
        assert_eq!(
            store.numbers(Prefix::Run).unwrap(),
            present.first().map(|first| *first..=present[present.len() - 1])
        );
        for (number, value) in model.iter().enumerate() {
            assert_eq!(&store.get::<String>(&Prefix::Run.number(number as u64)).unwrap(), value);
        }
    }
    assert!(store.tree().db.is_empty());
}
