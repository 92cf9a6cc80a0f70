use eddy_events::{Decimal, Value};
use eddy_spec::config::{Format, Formulas};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::*;

fn csv(text: &str) -> Result<Table> {
    Ok(read(text.into(), Format::Csv, &ReadOptions::default())?.table)
}

fn written(table: &Table) -> String {
    let mut bytes = Vec::new();
    write(
        &[("", table.clone())],
        Format::Csv,
        WriteOptions { formulas: Formulas::Keep, ..Default::default() },
        &mut bytes,
    )
    .unwrap();
    String::from_utf8(bytes).unwrap()
}

fn stored(table: &Table) -> Table {
    Table::decode(table.encode().unwrap().concat().into()).unwrap()
}

#[test]
fn a_column_has_a_type_only_where_every_value_has_it() {
    let text = "zip,id,price,n,day,code,na\n007,12345678901234567890,10.10,1,2027-01-31,0E0,NA\n7,1,2.5,,2027-02-01,\
                1E5,\"\"\n";
    let table = csv(text).unwrap();
    let types: Vec<String> = table.column_types().into_values().flatten().collect();
    assert_eq!(types, ["string", "string", "decimal", "int", "date", "string", "string"]);
    assert_eq!(written(&stored(&table.take(vec![0, 1]))), text);
    assert_eq!(Partition::by(&table, &["ZIP".into()]).unwrap().count(), 2);
}

#[test]
fn a_broken_row_is_an_error_with_its_line() {
    let error = |text| csv(text).err().unwrap().0;
    assert!(error("a,b\n1,2\n3,4,5\n").starts_with("line 3: this row has 3 cells"));
    assert!(error("a,b\n1,2\n3,\"4\n5,6\n").starts_with("line 3: a quote is opened here"));
    assert!(error("a,b\n1,2\n3").starts_with("line 3: the file ends in the middle"));
}

/// More rows than one part of the numbering has.
const MANY_ROWS: usize = 140_000;

/// Seeded numbers below `limit`, with a null now and then.
fn scattered(limit: u64) -> Vec<Option<i64>> {
    let mut seed = limit;
    let next = |_| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 57 != 0).then_some(((seed >> 24) % limit) as i64)
    };
    (0..MANY_ROWS).map(next).collect()
}

fn ints(name: &str, values: &[Option<i64>]) -> Column {
    Column::computed(values.iter().copied().collect::<polars::prelude::Int64Chunked>()).named(name)
}

#[test]
fn groups_are_numbered_by_first_appearance_however_many_keys_differ() {
    let few = scattered(3);
    // In parts, in one table, and in buckets.
    for limit in [100, 10_000, 1_000_000] {
        let (keys, mut numbers, mut first_rows) = (scattered(limit), std::collections::HashMap::new(), Vec::new());
        let of_row = Vec::from_iter((0..MANY_ROWS).map(|row| {
            *numbers.entry((few[row], keys[row])).or_insert_with(|| {
                first_rows.push(row as u32);
                first_rows.len() as u32 - 1
            })
        }));
        let found = groups::Groups::of(&[ints("few", &few), ints("keys", &keys)], MANY_ROWS).unwrap();
        assert!(found.of_row == of_row && found.first_rows == first_rows, "keys below {limit}");
    }
}

struct Input(Table);

impl Input {
    fn ask(&self, text: &str) -> Result<Table> {
        sql::query(&eddy_spec::BoundSql { text: text.into(), values: Vec::new() }, self)
    }
}

impl sql::Tables for Input {
    fn table(&self, _: &str) -> std::result::Result<Table, String> {
        Ok(self.0.clone())
    }

    fn now(&self) -> jiff::ZonedDateTime {
        unreachable!("no query here reads the clock")
    }

    fn may_go_on(&self) -> std::result::Result<(), String> {
        Ok(())
    }
}

#[test]
fn a_large_sort_by_several_keys_is_stable() {
    let (few, many) = (scattered(3), scattered(1_000_000));
    let ids = Vec::from_iter((0..MANY_ROWS as i64).map(Some));
    let input = Input(Table::new(vec![ints("id", &ids), ints("few", &few), ints("many", &many)]));
    let sorted = input.ask("SELECT id FROM input ORDER BY few DESC NULLS FIRST, many").unwrap();

    let mut expected = Vec::from_iter(0..MANY_ROWS);
    expected.sort_by_key(|&row| (few[row].is_some(), std::cmp::Reverse(few[row]), many[row].is_none(), many[row]));
    let found = sorted.columns()[0].series().unwrap();
    assert!(found.i64().unwrap().iter().eq(expected.into_iter().map(|row| Some(row as i64))));
}

#[test]
fn long_arithmetic_keeps_each_row_with_its_own() {
    let (a, b) = (scattered(1_000), scattered(7));
    let input = Input(Table::new(vec![ints("a", &a), ints("b", &b)]));
    let found = input.ask("SELECT 1 - a * b, a * 0.5, a / 2 FROM input").unwrap();
    for (row, (a, b)) in a.into_iter().zip(b).enumerate() {
        let expected = [
            a.zip(b).map(|(a, b)| Value::Int(1 - a * b)),
            a.map(|a| Value::Decimal(Decimal::new(a * 5, 1))),
            a.map(|a| Value::Float(a as f64 / 2.0)),
        ];
        assert_eq!([0, 1, 2].map(|at| found.columns()[at].value(row)), expected.map(Option::unwrap_or_default));
    }
    assert!(input.ask("SELECT a / b FROM input").err().unwrap().0.starts_with("division by zero"));
}

#[test]
fn a_subquery_does_not_fail_on_a_row_that_no_outer_row_reaches() {
    let input = Input(Table::new(vec![ints("n", &Vec::from_iter((0..20).map(Some)))]));
    let text = "SELECT COUNT(*) FROM input a \
                WHERE EXISTS (SELECT 1 FROM input b WHERE b.n + 0 = a.n + 1 AND 10 / b.n >= 1)";
    let found = input.ask(text).unwrap();
    assert_eq!(found.columns()[0].value(0), Value::Int(10));
}

#[test]
fn long_tables_stack_whatever_their_parts_lengths() {
    let lines = Vec::from_iter((0..MANY_ROWS).map(|row| format!("{row},x{}\n", "é".repeat(row * row / 90_000_000))));
    let text = format!("id,note\n{}", lines.concat());
    let (table, cuts) = (csv(&text).unwrap(), [0, 0, 3, 32_768, 32_768, 100_000, 100_001, MANY_ROWS]);
    let parts = Vec::from_iter(cuts.windows(2).map(|cut| table.slice(cut[0]..cut[1])));
    assert!(written(&concat(&parts).unwrap()) == text);
}

fn any_column(rows: usize) -> impl Strategy<Value = Vec<Value>> {
    let column =
        move |cell: BoxedStrategy<Value>| prop::collection::vec(prop_oneof![1 => Just(Value::Null), 4 => cell], rows);
    prop_oneof![
        column("[a0-9 ,\"\r\n=é]{0,5}".prop_map(Value::Text).boxed()),
        column(any::<i64>().prop_map(Value::Int).boxed()),
        column(any::<i64>().prop_map(|digits| Value::Decimal(Decimal::new(digits, 2))).boxed()),
        column((-1e300..1e300).prop_map(Value::Float).boxed()),
        column(any::<Vec<u8>>().prop_map(Value::Binary).boxed()),
        column(
            (-1_i64 << 50..1 << 50)
                .prop_map(|micros| Value::Instant(jiff::Timestamp::from_microsecond(micros).unwrap()))
                .boxed()
        ),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn storing_and_stacking_keep_every_value(columns in (0..6_usize).prop_flat_map(|rows| prop::collection::vec(any_column(rows), 1..4))) {
        let table = Table::new(columns.iter().enumerate().map(|(at, values)| Column::of_values(&format!("c{at}"), values)).collect());
        let twice = stored(&concat(&[stored(&table), table.clone()]).unwrap());
        prop_assert_eq!(twice.height(), 2 * table.height());
        for (column, values) in twice.columns().iter().zip(&columns) {
            prop_assert_eq!(Vec::from_iter((0..twice.height()).map(|row| column.value(row))), [&values[..], values].concat());
        }
    }

    #[test]
    fn texts_share_a_group_only_where_they_are_equal(texts in prop::collection::vec(prop::option::of("a{0,16}[\0b]?a{0,2}"), 0..40)) {
        let column = Column::computed(texts.iter().map(Option::as_deref).collect::<polars::prelude::StringChunked>());
        let different = indexmap::IndexSet::<_>::from_iter(&texts);
        let expected = Vec::from_iter(texts.iter().map(|text| different.get_index_of(text).unwrap() as u32));
        prop_assert_eq!(groups::Groups::of(&[column], texts.len()).unwrap().of_row, expected);
    }

    #[test]
    fn like_agrees_with_a_regular_expression(texts in prop::collection::vec("[aAéÉ%\n]{0,6}", 30), parts in prop::collection::vec("[aé%_]|![%a]", 0..5), any_case: bool) {
        let as_regex = |part: &String| match part.as_str() { "%" => ".*", "_" => ".", _ => part.trim_start_matches('!') }.to_owned();
        let regex = regex::Regex::new(&format!("(?s{})^{}$", if any_case { "i" } else { "" }, String::from_iter(parts.iter().map(as_regex)))).unwrap();
        let input = Input(Table::new(vec![Column::of_values("t", &Vec::from_iter(texts.iter().cloned().map(Value::Text)))]));
        let found = input.ask(&format!("SELECT t {}LIKE '{}' ESCAPE '!' FROM input", if any_case { "I" } else { "" }, parts.concat())).unwrap();
        for (row, text) in texts.iter().enumerate() {
            prop_assert_eq!(found.columns()[0].value(row), Value::Bool(regex.is_match(text)), "{:?}", text);
        }
    }

    #[test]
    fn cells_are_read_as_an_independent_writer_wrote_them(rows in prop::collection::vec(["x[a ,\"\r\né]{0,9}", "x[a;\"\n]{0,9}"], 0..9), crlf: bool) {
        let mut writer = ::csv::WriterBuilder::new().terminator(if crlf { ::csv::Terminator::CRLF } else { ::csv::Terminator::Any(b'\n') }).from_writer(Vec::new());
        writer.write_record(["a", "b"]).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let table = csv(&String::from_utf8(writer.into_inner().unwrap()).unwrap()).unwrap();
        prop_assert_eq!(Vec::from_iter((0..table.height()).map(|row| [0, 1].map(|at| table.columns()[at].value(row).to_string()))), rows);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4, max_shrink_iters: 0, ..Default::default() })]

    /// Past the sizes at which work is shared between threads, with rows that outgrow the index's packing.
    #[test]
    fn large_tables_group_as_small_ones_do(keys in prop::collection::vec((0..300_u16, 0..5_000_u16), 70_000), long_row in 0..70_000_usize) {
        let note = |row: usize| "é".repeat(if row == long_row { 40_000 } else if row == long_row / 2 { 200 } else { row % 60 });
        let lines = Vec::from_iter(keys.iter().enumerate().map(|(row, (group, id))| format!("g{group},{id},x{}\n", note(row))));
        let table = csv(&format!("group,id,note\n{}", lines.concat())).unwrap();
        let (mut members, mut copies) = (indexmap::IndexMap::<u16, String>::new(), std::collections::HashMap::<_, u32>::new());
        for (key, line) in keys.iter().zip(&lines) {
            *members.entry(key.0).or_insert("group,id,note\n".into()) += line;
            *copies.entry(key).or_default() += 1;
        }

        let mut json = Vec::new();
        write(&[("", table.clone())], Format::Jsonl, WriteOptions::default(), &mut json).unwrap();
        prop_assert!(written(&read(json, Format::Jsonl, &ReadOptions::default()).unwrap().table) == written(&table));

        let partition = Partition::by(&table, &["group".into()]).unwrap();
        prop_assert_eq!(partition.count(), members.len());
        for (at, expected) in members.values().enumerate() {
            prop_assert!(written(&stored(&partition.group(at).1.gathered())) == *expected, "group {}", at);
        }
        let groups = groups::Groups::of(&table.columns()[..1], table.height()).unwrap();
        let repeated = keys::repeated_rows(&groups, &table.columns()[1..2]).unwrap();
        prop_assert_eq!(repeated, Vec::from_iter((0..70_000).filter(|row| copies[&keys[*row as usize]] > 1)));
        let few = table.slice(0..3000);
        let repeated = keys::repeated_rows(&groups::Groups::of(&[], 3000).unwrap(), &few.columns()[1..2]).unwrap();
        let is_repeated = |row: &u32| keys[..3000].iter().filter(|key| key.1 == keys[*row as usize].1).count() > 1;
        prop_assert_eq!(repeated, Vec::from_iter((0..3000).filter(is_repeated)));
    }
}
