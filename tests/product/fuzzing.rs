//! The fuzz targets, on seeded changes of their samples. `tests/fuzz/run` goes on for longer, guided by coverage.

#[path = "../fuzz/targets.rs"]
mod targets;

#[test]
fn changed_samples_break_no_parser() {
    let mut random = fastrand::Rng::with_seed(1);
    for (_, target, sample) in targets::ALL {
        for _ in 0..1500 {
            let mut bytes = sample();
            for _ in 0..random.usize(..4) {
                let (at, other) = (random.usize(..bytes.len()), bytes[random.usize(..bytes.len())]);
                match random.u8(..3) {
                    0 => bytes[at] = other,
                    1 => bytes.insert(at, if random.bool() { other } else { random.u8(..) }),
                    _ => drop(bytes.remove(at)),
                }
            }
            target(&bytes);
        }
    }
}
