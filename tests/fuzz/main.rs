//! One binary for all the targets, so that they are built once. `EDDY_FUZZ` names the one to run.
#![no_main]

mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("EDDY_FUZZ").unwrap_or_default();
    let (_, target, sample) = targets::ALL.iter().find(|target| target.0 == name).expect("EDDY_FUZZ names a target");
    if let Ok(file) = std::env::var("EDDY_FUZZ_SEED") {
        std::fs::write(file, sample()).expect("the corpus folder exists");
    }
    *target
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
