use super::*;

fn scheduled(schedule: &str) -> String {
    format!("workflows: {{ w: {{ schedule: {{ {schedule} }}, steps: [stop: x] }} }}")
}

fn slots(world: &mut World) -> Vec<String> {
    world.each_run(|run| run.cause.slot.unwrap().strftime("%m-%d %H:%M").to_string())
}

#[test]
fn a_time_that_does_not_exist_runs_once_right_after_the_gap() {
    let mut world = World::at("2027-03-27T12:00:00Z", &scheduled("cron: 30 2 * * *, timezone: Europe/Paris"));
    world.pass("2d");
    assert_eq!(slots(&mut world), ["03-28 01:00", "03-29 00:30"]);
}

#[test]
fn a_time_that_happens_twice_runs_once_even_over_a_restart() {
    let mut world = World::at("2027-10-30T12:00:00Z", &scheduled("cron: 30 2 * * *, timezone: Europe/Paris"));
    world.pass("12h40m");
    world.restart("30m");
    world.pass("1d1h");
    assert_eq!(slots(&mut world), ["10-31 00:30", "11-01 01:30"]);
}

#[test]
fn an_interval_keeps_its_count_and_order_when_clocks_change() {
    let schedule = "cron: '*/20 7-20 * * *', timezone: Europe/Berlin, from: 2027-10-30, until: 2027-11-01";
    let mut world = World::at("2027-10-01T00:00:00Z", &scheduled(schedule));
    world.pass("60d");
    assert!(slots(&mut world).is_sorted_by(|a, b| a < b));
    let dates = world.each_run(|run| run.date.to_string());
    let days: Vec<(&str, usize)> = dates.chunk_by(|a, b| a == b).map(|day| (day[0].as_str(), day.len())).collect();
    assert_eq!(days, [("2027-10-30", 42), ("2027-10-31", 42), ("2027-11-01", 42)]);
}

#[test]
fn five_edits_give_one_run_a_slot_on_the_newest_definition() {
    let mut world = World::new(&scheduled("cron: '@hourly'"));
    let mut digests = Vec::new();
    for edit in 0..5 {
        world.pass("30m");
        world.engine.set_project(project(&format!("# {edit}\n{}", scheduled("cron: '@hourly'"))), world.now);
        digests.push(world.engine.project().digest.clone());
    }
    world.pass("30m");
    assert_eq!(slots(&mut world), ["01-01 01:00", "01-01 02:00", "01-01 03:00"]);
    assert!(world.chains.values().map(|chain| &chain.definitions).eq([&digests[0], &digests[2], &digests[4]]));
}

#[test]
fn a_schedule_that_is_enabled_or_moved_waits_for_its_next_slot() {
    for before in ["cron: 0 5 * * *, enabled: false", "cron: 0 23 * * *"] {
        let mut world = World::new(&scheduled(before));
        world.pass("10h");
        world.engine.set_project(project(&scheduled("cron: 0 5 * * *, catchup: all")), world.now);
        world.restart("1h");
        world.pass("1d");
        assert_eq!(slots(&mut world), ["01-02 05:00"]);
    }
}

#[test]
fn catchup_covers_the_slots_of_an_outage_and_the_next_is_normal() {
    for (catchup, missed) in
        [("latest", &["01-01 03:00"][..]), ("all", &["01-01 01:00", "01-01 02:00", "01-01 03:00"]), ("none", &[])]
    {
        let mut world = World::new(&scheduled(&format!("cron: '@hourly', catchup: {catchup}")));
        world.restart("3h1m");
        world.pass("1h");
        assert_eq!(slots(&mut world), [missed, &["01-01 04:00"]].concat());
    }
}

#[test]
fn scheduled_runs_do_not_overlap() {
    let mut world = World::new(&scheduled("cron: '@hourly', catchup: all"));
    world.restart("3h1m");
    world.engine.tick(world.now, world.now);
    assert_eq!(std::iter::from_fn(|| world.engine.dispatch(None, None, world.now)).count(), 1);
}

#[test]
fn exceptions_special_days_and_a_long_lifetime() {
    let mut world =
        World::new(&scheduled("cron: 0 6 L * *, except: [2027-02-28, 2027-04-01..2047-10-31], until: 2047-11-30"));
    world.pass("9000d");
    assert_eq!(world.each_run(|run| run.date.to_string()), ["2027-01-31", "2027-03-31", "2047-11-30"]);
    for (cron, date) in [("0 6 2W * *", "2027-01-01"), ("0 6 * * MON#2", "2027-01-11")] {
        let mut world = World::new(&scheduled(&format!("cron: '{cron}'")));
        world.pass("20d");
        assert_eq!(world.each_run(|run| run.date.to_string()), [date]);
    }
}
