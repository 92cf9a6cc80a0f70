use super::*;

fn world(automation: &str) -> World {
    World::new(&format!(
        "
events: {{ a: {{}}, b: {{}} }}
automations: {{ it: {{ run: w, {automation} }} }}
workflows: {{ w: {{ params: {{ n: {{ type: json, default: null }} }}, steps: [stop: x] }} }}"
    ))
}

#[test]
fn a_join_given_a_a_a_restart_and_b_runs_once_after_b() {
    let mut world = world("on: { all: [a, b] }, with: { n: '{{ [events.a.n, events.b.n] }}' }");
    world.send("a", r#"{"n": 1}"#);
    world.send("a", r#"{"n": 2}"#);
    world.restart("1h");
    assert!(world.params().is_empty());
    world.send("b", r#"{"n": 3}"#);
    world.restart("1h");
    world.send("b", r#"{"n": 4}"#);
    assert_eq!(world.params(), [r#"{"n":[2,3]}"#]);
}

#[test]
fn a_join_keeps_keys_apart_and_forgets_what_is_too_old() {
    let mut world = world("on: { all: [a, b], within: 1h }, key: event.n");
    world.send("a", r#"{"n": 1}"#);
    world.send("a", r#"{"n": 2}"#);
    world.pass("1h");
    world.send("b", r#"{"n": 2}"#);
    world.pass("1s");
    world.send("b", r#"{"n": 1}"#);
    assert_eq!(world.params(), [r#"{"n":2}"#]);
    world.pass("2h");
    assert!(world.patterns.values().all(|(state, held)| state.is_none() && held.is_empty()));
}

#[test]
fn a_count_slides_over_its_window() {
    let mut world =
        world("on: { count: 3, of: a, within: 10m }, with: { n: \"{{ events | map(attribute='n') | list }}\" }");
    for (n, gap) in [(1, "8m"), (2, "4m"), (3, "1m"), (4, "1m"), (5, "1m")] {
        world.send("a", &format!(r#"{{"n": {n}}}"#));
        world.restart(gap);
    }
    assert_eq!(world.params(), [r#"{"n":[2,3,4]}"#]);
}

#[test]
fn an_event_that_came_in_time_and_is_handled_late_raises_no_alarm() {
    for (arrives_after, alarms) in [("1s", 0), ("11s", 1)] {
        let mut world = world("on: { missing: b, after: a, within: 10s }");
        let start = world.now;
        world.send("a", "{}");
        world.restart("1m");
        world.engine.tick(world.now, start);
        world.send_from(arrives_after.parse::<Duration>().unwrap().after(start), "b", "{}");
        world.pass("1h");
        assert_eq!(world.runs.len(), alarms);
    }
}

#[test]
fn a_missing_follow_up_raises_one_alarm_for_its_key() {
    let mut world = world("on: { missing: b, after: a, within: 10s }, key: event.n");
    [("a", 1), ("a", 2), ("b", 1)].into_iter().for_each(|(event, n)| world.send(event, &format!(r#"{{"n": {n}}}"#)));
    world.pass("9s");
    assert!(world.runs.is_empty());
    world.pass("1h");
    assert_eq!(world.params(), [r#"{"n":2}"#]);
}

#[test]
fn each_deadline_without_its_event_raises_an_alarm() {
    let mut world = world("on: { missing: a, deadline: '0 9 * * *' }");
    world.pass("8h");
    world.send("a", "{}");
    world.pass("2d");
    world.send("a", "{}");
    world.pass("23h");
    world.restart("3h");
    assert_eq!(world.each_run(|run| run.created_at.to_string()), ["2027-01-02T09:00:00Z", "2027-01-04T10:00:00Z"]);
}

#[test]
fn a_debounce_runs_once_with_the_last_event() {
    let mut world = world("on: a, debounce: 30s");
    for n in 1..=3 {
        world.send("a", &format!(r#"{{"n": {n}}}"#));
        world.restart("20s");
        assert!(world.params().is_empty());
    }
    world.pass("10s");
    assert_eq!(world.params(), [r#"{"n":3}"#]);
}

#[test]
fn a_throttle_delays_and_drops_nothing() {
    let mut world = world("on: a, throttle: { limit: 2, per: 1m }");
    (0..3).for_each(|_| world.send("a", "{}"));
    world.pass("10s");
    world.restart("0s");
    (0..2).for_each(|_| world.send("a", "{}"));
    world.pass("1h");
    assert_eq!(
        world.each_run(|run| run.started_at.unwrap().strftime("%M:%S").to_string()),
        ["00:00", "00:00", "01:00", "01:00", "02:00"]
    );
}

#[test]
fn a_batch_closes_when_it_is_full_or_old() {
    let mut world = world("on: a, batch: { size: 3, wait: 1m }, with: { n: '{{ events | length }}' }");
    (0..5).for_each(|_| world.send("a", "{}"));
    world.restart("30s");
    assert_eq!(world.params(), [r#"{"n":3}"#]);
    world.pass("30s");
    assert_eq!(world.params(), [r#"{"n":3}"#, r#"{"n":2}"#]);
}
