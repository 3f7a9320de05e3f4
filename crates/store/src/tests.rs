use std::fs;
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

const ID: &str = "01900000-0000-7000-8000-000000000001";

fn records(reader: &Reader) -> Vec<Value> {
    let mut all = Vec::new();
    let keep = |record| {
        all.push(record);
        ControlFlow::Continue(())
    };
    reader.each(|line| is_of_kind(line, "n"), keep).unwrap();
    all
}

#[test]
fn a_journal_is_versioned_private_and_has_one_writer() {
    let home = tempfile::tempdir().unwrap();
    let shelf = Shelf::in_home(home.path());
    let mut journal = shelf.create(ID).unwrap();
    journal.append(&json!({"n": "a\nb"})).unwrap();

    let path = shelf.path_of(ID).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "{\"format\":1}\n{\"n\":\"a\\nb\"}\n");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(matches!(shelf.open(ID), Err(Error::Busy(_))) && matches!(shelf.remove(ID), Err(Error::Busy(_))));
    let reader = journal.reader();
    drop(journal);
    assert!(shelf.open(ID).is_ok() && records(&reader).len() == 1);
}

#[test]
fn an_id_cannot_name_another_file() {
    let shelf = Shelf::in_home("/nowhere".as_ref());
    assert!(matches!(shelf.path_of("../../../../../../../../../../../abc"), Err(Error::Unknown(_))));
}

#[test]
fn a_name_follows_its_thread_into_the_archive() {
    let home = tempfile::tempdir().unwrap();
    let shelf = Shelf::in_home(home.path());
    shelf.create(ID).unwrap();
    shelf.set_name(ID, "fix").unwrap();
    shelf.move_to(&shelf.archive(), ID).unwrap();
    assert!(shelf.list().unwrap().is_empty());
    assert_eq!(shelf.archive().list().unwrap()[0].name.as_deref(), Some("fix"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn damage_costs_only_the_line_that_it_is_in(line in 0usize..6, noise: Vec<u8>, cut in 0usize..9) {
        let home = tempfile::tempdir().unwrap();
        let shelf = Shelf::in_home(home.path());
        let mut journal = shelf.create(ID).unwrap();
        (1..=6).for_each(|n| journal.append(&json!({"n": n})).unwrap());
        drop(journal);
        let path = shelf.path_of(ID).unwrap();
        let mut lines: Vec<_> = fs::read(&path).unwrap().split(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();
        lines[line] = noise;
        let bytes = lines.join(&b'\n');
        fs::write(&path, &bytes[..bytes.len() - cut.min(8)]).unwrap();

        let mut journal = shelf.open(ID).unwrap();
        journal.append(&json!({"n": 7})).unwrap();
        let expected: Vec<_> = (1..=7).filter(|n| *n != line && (*n != 6 || cut < 2)).map(|n| json!({"n": n})).collect();
        prop_assert_eq!(records(&journal.reader()), expected);
    }
}
