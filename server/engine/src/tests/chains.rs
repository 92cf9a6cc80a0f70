use super::*;

const CYCLE: &str = "
limits: { idle_hops: 10 }
events: { x: {}, y: {} }
automations: { on_x: { on: x, run: b }, on_y: { on: y, run: a } }
workflows: { a: { steps: [fire: x] }, b: { steps: [fire: y] } }";

fn fire_next(run: &Run) -> Committed {
    Committed {
        events: vec![(if run.workflow == "a" { "x" } else { "y" }.into(), Record::new())],
        ..Committed::default()
    }
}

#[test]
fn a_cycle_is_parked_and_resuming_renews_its_budget() {
    let mut world = World::new(CYCLE);
    world.start("a", "{}");
    world.work(fire_next);
    assert_eq!(
        (world.chains[&1].status, world.chains[&1].runs.succeeded, world.chains[&1].runs.parked),
        (Status::Parked, 10, 1)
    );
    world.adopt(|_| true);
    world.engine.resume_chain(1, world.now).unwrap();
    world.work(fire_next);
    assert_eq!((world.chains[&1].status, world.chains[&1].runs.succeeded), (Status::Parked, 20));
}

#[test]
fn a_cycle_that_shrinks_a_snapshot_goes_on_up_to_the_limit_on_runs() {
    let mut world = World::new(&CYCLE.replace("idle_hops: 10", "idle_hops: 10, chain_runs: 500"));
    world.start("a", "{}");
    world.work(|run| Committed { has_shrunk_a_snapshot: run.workflow == "a", ..fire_next(run) });
    assert_eq!(world.chains[&1].runs.succeeded, 500);
    assert!(world.chains[&1].parked.as_ref().unwrap().contains("limits.chain_runs"));
}

#[test]
fn one_success_is_credited_to_the_automation_on_success() {
    let mut world = World::new(
        "
automations:
  on_success: { on: run.succeeded, if: event.workflow == 'main', run: tell }
  on_failure: { on: run.failed, if: event.workflow == 'main', run: tell }
workflows: { main: { steps: [stop: done] }, tell: { steps: [stop: done] } }",
    );
    world.start("main", "{}");
    assert_eq!(
        world.each_run(|run| format!("{} {:?}", run.workflow, run.cause.automation)),
        ["main None", "tell Some(\"on_success\")"]
    );
}

#[test]
fn an_alert_that_fails_raises_no_storm_and_is_seen() {
    for event in ["run.failed", "chain.finished"] {
        let mut world = World::new(&format!(
            "automations: {{ alert: {{ on: {event}, run: bad_alert }} }}\nworkflows: {{ bad: {{ steps: [fail: x] }}, \
             bad_alert: {{ steps: [fail: x] }} }}"
        ));
        world.start("bad", "{}");
        assert_eq!(
            world.each_run(|run| format!("{} {}", run.workflow, run.status)),
            ["bad failed", "bad_alert failed"]
        );
        assert_eq!(world.events[1].matches[0].reason.as_deref(), Some("it has already fired in this line of causes"));
    }
}

#[test]
fn a_wide_chain_does_not_hold_up_a_small_one() {
    let mut world = World::new(CYCLE);
    world.start("a", "{}");
    let first = world.engine.dispatch(None, None, world.now).unwrap().run.number;
    world.engine.commit(
        first,
        Committed { events: vec![("x".into(), Record::new()); 20_000], ..Committed::default() },
        world.now,
    );
    world.start("a", "{}");
    let next: Vec<u64> =
        (0..2).map(|_| world.engine.dispatch(None, None, world.now).unwrap().run.chain.number()).collect();
    assert_eq!(next, [1, 2]);
}

#[test]
fn a_busy_key_queues_or_skips() {
    for (when_busy, third) in [("queue", "succeeded"), ("skip", "skipped")] {
        let mut world = World::new(&format!(
            "workflows: {{ w: {{ params: {{ k: int }}, concurrency: {{ key: params.k, when_busy: {when_busy} }}, \
             steps: [stop: x] }} }}"
        ));
        [1, 2, 1].into_iter().for_each(|key| world.start("w", &format!(r#"{{"k": {key}}}"#)));
        assert_eq!(
            std::iter::from_fn(|| world.engine.dispatch(None, None, world.now))
                .map(|next| next.run.number)
                .collect::<Vec<_>>(),
            [1, 2]
        );
        world.restart("0s");
        assert_eq!(world.each_run(|run| run.status.to_string()), ["succeeded", "succeeded", third]);
    }
}

#[test]
fn a_raised_limit_holds_once_the_runs_under_the_old_one_have_ended() {
    let yaml = |limit: u32| format!("workflows: {{ w: {{ concurrency: {{ limit: {limit} }}, steps: [stop: x] }} }}");
    let mut world = World::new(&yaml(2));
    (0..2).for_each(|_| world.start("w", "{}"));
    world.engine.set_project(project(&yaml(4)), world.now);
    (0..6).for_each(|_| world.start("w", "{}"));
    assert_eq!(std::iter::from_fn(|| world.engine.dispatch(None, None, world.now)).count(), 2);
    for run in [1, 2] {
        world.engine.finish(run, End::Succeeded { message: None }, world.now);
    }
    assert_eq!(std::iter::from_fn(|| world.engine.dispatch(None, None, world.now)).count(), 4);
}

/// Random starts, ends, waits, cancels and restarts: writers never overlap, and nothing is stranded.
#[test]
fn locks_exclude_and_never_deadlock() {
    let yaml = "
snapshots: { a: single, b: single, log: multi }
workflows:
  a: { steps: [save: a, save: log] }
  b: { steps: [save: b] }
  ab: { steps: [call: a, call: b] }
  ba: { steps: [save: b, save: a] }
  append: { steps: [save: log] }
  tidy: { steps: [load: log, save: log] }";
    for seed in 0..200 {
        let (mut world, mut random, mut running) = (World::new(yaml), fastrand::Rng::with_seed(seed), Vec::new());
        for _ in 0..100 {
            match random.u8(0..20) {
                0..6 => world.start(random.choice(["a", "b", "ab", "ba", "append", "tidy"]).unwrap(), "{}"),
                6..12 => running.extend(world.engine.dispatch(None, None, world.now).map(|next| next.run.number)),
                12..17 if !running.is_empty() => {
                    let end = if random.bool() {
                        End::Succeeded { message: None }
                    } else {
                        End::Waiting { until: world.now }
                    };
                    world.engine.finish(running.swap_remove(random.usize(..running.len())), end, world.now);
                }
                17 => world.engine.cancel_run(random.u64(1..30), world.now),
                18 => {
                    running.clear();
                    world.restart("1s");
                }
                _ => world.engine.tick(world.now, world.now),
            }
            let started: Vec<_> = world.engine.started_runs().collect();
            for (at, (_, one)) in started.iter().enumerate() {
                let clashes = |other: &eddy_spec::Access| {
                    one.saves
                        .intersection(&other.saves)
                        .any(|name| one.needs_to_itself(name) || other.needs_to_itself(name))
                };
                assert!(!started[..at].iter().any(|other| clashes(other.1)), "seed {seed}");
            }
        }
        running.into_iter().for_each(|run| world.engine.finish(run, End::Succeeded { message: None }, world.now));
        world.pass("1s");
        assert!(world.chains.values().all(|chain| !chain.status.is_open()), "seed {seed}");
    }
}
