//! Runs of the real binary under a seeded mix of faults, with the four promises checked after each.
//!
//! `STRESS_RUNS` sets how many, `STRESS_SEED` the first seed, and `WINDLASS_BINARY` the binary.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod client;
mod disk;
mod plan;
mod promises;
mod sabotage;
mod script;
mod trial;
mod watch;

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::Mutex;
use std::thread;

use testkit::{PATIENCE, seeds};

use crate::plan::Plan;

const USUAL_RUNS: u64 = 200;
/// A run spends much of its time waiting.
const RUNS_A_CORE: usize = 4;

#[test]
#[allow(clippy::print_stdout, reason = "the tally shows what the runs came to")]
fn the_promises_hold_under_any_mix_of_faults() {
    let seeds = Mutex::new(seeds("STRESS_SEED", "STRESS_RUNS", USUAL_RUNS));
    let (endings, failures) = (Mutex::new(BTreeMap::<i32, u64>::new()), Mutex::new(Vec::new()));
    let next_seed = || seeds.lock().unwrap().next();
    let work = || {
        while let Some(seed) = next_seed() {
            let plan = Plan::new(seed);
            match catch_unwind(|| trial::run(&plan, &[], PATIENCE)) {
                Ok(code) => *endings.lock().unwrap().entry(code).or_default() += 1,
                Err(_) => {
                    println!("To replay: STRESS_SEED={seed} STRESS_RUNS=1\n{plan:?}\n");
                    failures.lock().unwrap().push(seed);
                }
            }
        }
    };
    let workers = RUNS_A_CORE * thread::available_parallelism().unwrap().get().min(4);
    thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
    println!("Runs by exit code, or by minus the signal: {:?}", endings.into_inner().unwrap());
    assert_eq!(failures.into_inner().unwrap(), [0; 0], "these seeds failed");
}
