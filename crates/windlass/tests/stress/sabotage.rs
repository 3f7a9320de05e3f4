//! The checks can fail: each of these scripts runs the agent and breaks a promise in its name.

use std::panic::catch_unwind;
use std::time::Duration;

use testkit::{PATIENCE, Wire};

use crate::plan::{Action, Confinement, Delivery, Front, Plan};
use crate::trial;

fn complaint(script: &str, patience: Duration) -> Option<String> {
    let steps = vec![(Action::Command, Delivery::Whole), (Action::Patch, Delivery::Whole)];
    let (front, confinement) = (Front::Events, Confinement::Namespaces);
    let plan = Plan { seed: 0, wire: Wire::Responses, front, confinement, steps, faults: vec![] };
    let panic = catch_unwind(|| trial::run(&plan, &["bash", "-c", script, "-"], patience)).err()?;
    Some(
        panic.downcast_ref::<&str>().map_or_else(|| panic.downcast_ref::<String>().unwrap().clone(), |it| (*it).into()),
    )
}

#[test]
fn each_broken_promise_is_noticed() {
    assert_eq!(complaint(r#""$@""#, PATIENCE), None);
    for (script, expected) in [
        (r#""$@"; echo panicked >&2"#, "truth: a panic"),
        (r#""$@"; exit 143"#, "truth: nothing explains"),
        (r#""$@" | grep -v 'item/completed.*commandExecution'"#, "never end"),
        (r#""$@" | sed '/"turn.completed"/p'"#, "truth: turn goes on after its end"),
        (r#""$@"; : > ../answer"#, "truth: exit 0 without the answer"),
        (r#""$@"; echo 0 >> ran"#, "truth: step 0 ran 2 times"),
        (r#""$@"; rm new-1/added"#, "lost: half of patch 1"),
        (r#""$@"; echo >> bystander"#, "lost: a bystander"),
        (r#""$@"; sed -i '$d' ~/.windlass/threads/*.jsonl"#, "lost: the journal lacks"),
        (r#""$@"; sed -i '/^{"request"/d' ~/.windlass/threads/*.jsonl"#, "lost: the resumed history lacks"),
        (r#"printf -v hoard %60000000s; "$@"; :"#, "cost: a process held"),
    ] {
        let complaint = complaint(script, PATIENCE).unwrap_or_default();
        assert!(complaint.contains(expected), "{script} gave {complaint:?}");
    }
}

#[test]
fn what_does_not_end_is_noticed() {
    for script in ["sleep 60", "sleep 60 & sleep 0.5"] {
        let complaint = complaint(script, Duration::from_secs(2)).unwrap_or_default();
        assert!(complaint.starts_with("it ends"), "{script} gave {complaint:?}");
    }
}
