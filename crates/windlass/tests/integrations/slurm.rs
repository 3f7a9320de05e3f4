//! The example's script, with the variables that Slurm would give it.

use testkit::{Rig, Run, json, say};

use crate::{in_project, rig};

fn element(rig: &Rig, id: u32, max: u32, count: u32) -> Run {
    let mut command = rig.program("bash");
    command.arg(in_project("examples/slurm/batch.sbatch")).arg("../tasks.jsonl");
    command.env("PATH", format!("{}:/usr/bin:/bin", rig.binary.parent().unwrap().display()));
    for (name, value) in [("ID", id), ("MAX", max), ("COUNT", count)] {
        command.env(format!("SLURM_ARRAY_TASK_{name}"), value.to_string());
    }
    rig.spawn(command.env("SLURM_CPUS_PER_TASK", "2")).finish()
}

#[test]
fn the_elements_share_the_tasks_and_a_requeued_one_repeats_none() {
    let rig = rig();
    rig.git(&["commit", "--allow-empty", "--message=first"]);
    let task = |id| json!({"id": format!("t{id}"), "prompt": "go", "repo": "workspace"}).to_string() + "\n";
    rig.write("../tasks.jsonl", (0..5).map(task).collect::<String>());
    rig.model.play([say("done")]);

    assert!(element(&rig, 1, 2, 2).exits(2).err.contains("--array=0-N"));
    for (id, requests) in [(0, 3), (0, 3), (1, 5)] {
        element(&rig, id, 1, 2).exits(0);
        assert_eq!(rig.requests().len(), requests);
    }
}
