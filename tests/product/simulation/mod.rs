//! The real coordinator, store and executor on one thread and a virtual clock, with faults from a seed.
//!
//! `EDDY_SIM_SEEDS=10000` makes it long, and `EDDY_SIM_SEED=N` plays one seed again.

mod host;
mod promises;
mod world;

use world::{Plant, World};

fn number(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("a number"))
}

#[test]
fn every_promise_holds_through_crashes_and_lost_messages() {
    let seeds = number("EDDY_SIM_SEED").map_or(0..number("EDDY_SIM_SEEDS").unwrap_or(60), |seed| seed..seed + 1);
    std::thread::scope(|threads| {
        for parity in 0..2 {
            for_each_seed(threads, seeds.clone().filter(move |seed| seed % 2 == parity));
        }
    });
}

fn for_each_seed<'scope>(
    threads: &'scope std::thread::Scope<'scope, '_>,
    seeds: impl Iterator<Item = u64> + Send + 'scope,
) {
    let play = move || {
        for seed in seeds {
            let played = std::panic::catch_unwind(|| World::play(seed, Plant::Nothing));
            played
                .unwrap_or(Err("it panicked".into()))
                .unwrap_or_else(|broken| panic!("EDDY_SIM_SEED={seed}: {broken}"));
        }
    };
    std::thread::Builder::new().stack_size(eddy_spec::protocol::STACK_BYTES).spawn_scoped(threads, play).unwrap();
}

fn with_a_large_stack<T: Send + 'static>(work: fn() -> T) -> T {
    std::thread::Builder::new().stack_size(eddy_spec::protocol::STACK_BYTES).spawn(work).unwrap().join().unwrap()
}

#[test]
fn a_seed_plays_the_same_way_each_time() {
    let [first, again, other] = with_a_large_stack(|| [7, 7, 8].map(|seed| World::play(seed, Plant::Nothing).unwrap()));
    assert_eq!(first, again);
    assert_ne!(first, other);
    assert!(first.contains(&"crash"), "{first:?}");
}

#[test]
fn a_reply_before_the_sync_is_caught() {
    let broken = with_a_large_stack(|| (0..200).find_map(|seed| World::play(seed, Plant::ReplyBeforeSync).err()));
    assert!(broken.as_ref().is_some_and(|broken| broken.contains("was accepted 0 times")), "{broken:?}");
}

#[test]
fn an_effect_before_the_sync_is_caught() {
    let broken = with_a_large_stack(|| (0..200).find_map(|seed| World::play(seed, Plant::EffectBeforeSync).err()));
    assert!(broken.as_ref().is_some_and(|broken| broken.contains("was written 2 times")), "{broken:?}");
}
