use eddy_events::parse_json;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

struct Names(Record);

impl Scope for Names {
    fn lookup(&self, reference: &Reference) -> Result<Option<Bound>, String> {
        Ok(self.0.get(&reference.root).map(Bound::value))
    }
}

fn names() -> Names {
    let json = br#"{"price": 10.10, "rows": [{"a": 0.10}, {"a": 0.20}, {"a": null}], "none_at_all": null,
        "name": "O'Brien", "code": "007", "params": {"region": "north"}}"#;
    let Value::Map(mut names) = parse_json(json).unwrap() else { unreachable!() };
    names.insert("day".into(), Value::Date(jiff::civil::date(2027, 1, 31)));
    names.insert("folder".into(), Value::Path("in/2027".into()));
    Names(*names)
}

fn template(text: &str) -> Template {
    Template::from_node(&Node::new(Span::default(), Shape::Scalar { text: text.into(), plain: false })).unwrap()
}

fn text(source: &str) -> String {
    template(source).text(&names()).unwrap_or_else(|error| error)
}

#[test]
fn one_expression_keeps_its_type() {
    assert_eq!(template("{{ 6 * 7 }}").value(&names()), Ok(Value::Int(42)));
    assert_eq!(template("{{ code }}").value(&names()), Ok("007".into()));
    assert_eq!(template("{{ none_at_all }}").value(&names()), Ok(Value::Null));
    assert_eq!(template("{{ 6 }}{{ 7 }}").value(&names()), Ok("67".into()));
    assert_eq!(text("{{ true }}/{{ none_at_all }}/{{ 'x' if false }}"), "true//");
}

#[test]
fn decimals_are_exact() {
    assert_eq!(text("{{ price }} {{ price * 3 }} {{ -price }} {{ price ~ '!' }}"), "10.10 30.30 -10.10 10.10!");
    assert_eq!(text("{{ rows | sum(attribute='a') }} {{ rows | max(attribute='a') }}"), "0.30 0.20");
    assert_eq!(
        text("{{ price > 100 }} {{ price == 10.1 }} {{ 1 < price < 11 }} {{ 11 < price < 12 }}"),
        "false true true false"
    );
    assert_eq!(text("{{ rows[:2] | selectattr('a', 'gt', 0.15) | list | length }}"), "1");
    assert_eq!(
        text("{{ (price * 1000) | number(1) }} {{ 2.675 | round(2) }} {{ '%.1f' | format(price) }}"),
        "10,100.0 2.68 10.1"
    );
}

#[test]
fn dates_shift_compare_and_format() {
    assert_eq!(
        text("{{ day | add_months(1) }} {{ day - 31 }} {{ day | date('%d.%m.%Y') }}"),
        "2027-02-28 2026-12-31 31.01.2027"
    );
    assert_eq!(text("{{ day > '2027-01-01' }} {{ day in ['2027-01-31'] }} {{ day.year }}"), "true true 2027");
}

#[test]
fn mistakes_are_errors() {
    assert_eq!(text("x {{ params.regoin }}"), "`params.regoin` is not defined; did you mean `region`?");
    assert!(text("{{ code > 5 }}").contains(r#"cannot compare the text "007" with the number 5"#));
    assert!(text("{{ name | int }}").contains("is not a number"));
    assert!(text("{{ price / 0 }}").contains("division by zero"));
}

#[test]
fn only_a_path_value_holds_separators() {
    let path = |source| template(source).path(&names()).unwrap();
    assert_eq!(
        path("{{ folder }}/{{ '../x' | safe }}_{{ none_at_all }}{{ '' }}.csv"),
        "in/2027/%2E.%2Fx_%null%empty.csv"
    );
    assert_eq!(path("{{ 'a/b' }}"), "a%2Fb");
}

#[test]
fn sql_values_are_bound() {
    let sql = |source| Sql::new(source, Span::default(), crate::Dialect::Standard);
    let bound = sql("{{ name | identifier }} = '{{ price }}' AND b IN {{ [1] }} -- it's {{ name }}").unwrap();
    let bound = bound.bind(&names()).unwrap();
    assert_eq!(bound.text, r#""O'Brien" = ($1) AND b IN ($2) "#);
    assert_eq!(bound.values, ["10.10".into(), Value::List(vec![Value::Int(1)])]);
    assert!(sql("a LIKE '%{{ name }}%'").unwrap_err().1.contains("longer text"));
    assert!(sql("a = 'it''s {{ name }}'").unwrap_err().1.contains("longer text"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn different_values_give_different_single_segments(a in "[a./%2F\\\\\n]{0,4}", b in "[a./%2F\\\\\n]{0,4}") {
        let segment = path_segment(&a.as_str().into());
        prop_assert!(!segment.contains(['/', '\\', '\n']) && !segment.starts_with('.'));
        prop_assert_eq!(segment == path_segment(&b.as_str().into()), a == b);
    }
}
