//! What must hold after any run. That it ended, with all its processes, has been seen by now.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use testkit::{Rig, Run, Signal, Value};

use crate::client::PROMPT;
use crate::plan::{Action, Delivery, Fault, Front, Plan, Target};
use crate::script::{self, ANSWER, BYSTANDER, LEDGER, edits};

pub const ANSWER_FILE: &str = "../answer";
/// Of anonymous memory, in any one process. A flood is larger.
const MOST_MEGABYTES: f64 = 48.0;
/// After a signal, `app-server` leaves this soon whatever is still open. A busy machine can use it up.
const SERVERS_GRACE: Duration = Duration::from_millis(1400);

/// `lingered` is the time from a signal to the exit.
pub fn check(rig: &Rig, plan: &Plan, run: &Run, lingered: Duration, peak_megabytes: f64) {
    // Only an agent that was made to leave may stop within a line.
    let whole_lines = run.out.split_inclusive('\n').filter(|line| line.ends_with('\n') && plan.front != Front::Plain);
    let parse = |line: &str| line.parse().unwrap_or_else(|_| panic!("truth: {line:?} is no JSON"));
    let seen: Vec<Value> = whole_lines.map(parse).collect();
    let aftermath = Aftermath { rig, plan, run, seen, lingered };
    aftermath.the_exit_has_a_cause();
    aftermath.all_that_starts_ends_once();
    aftermath.success_means_an_answer();
    aftermath.files_are_whole();
    aftermath.calls_ran_once_at_most();
    aftermath.the_journal_has_what_was_seen();
    aftermath.the_thread_resumes();
    assert!(peak_megabytes < MOST_MEGABYTES, "cost: a process held {peak_megabytes:.0} MB");
}

struct Aftermath<'a> {
    rig: &'a Rig,
    plan: &'a Plan,
    run: &'a Run,
    seen: Vec<Value>,
    lingered: Duration,
}

/// Truth.
impl Aftermath<'_> {
    fn the_exit_has_a_cause(&self) {
        let Self { plan, run, .. } = self;
        let lacks_memory = plan.has(|fault| matches!(fault, Fault::Memory(Target::Agent, _)));
        // This is how the standard library aborts where the memory that it lacks is for a new thread.
        let is_abort = lacks_memory && run.err.contains("failed to allocate an alternative stack");
        assert!(is_abort || !run.err.contains("panicked") && !run.out.contains("panicked"), "truth: a panic: {run}");
        let got = |signal| self.was_sent(signal);
        let is_explained = match run.code {
            0 => true,
            1 => !plan.must_succeed() && run.err.contains("ERROR"),
            130 => got(Signal::INT),
            143 => got(Signal::TERM),
            code if code == -Signal::ABORT.as_raw() => lacks_memory && run.err.contains("memory"),
            // The kernel and the loader, before the agent's first instruction.
            code if code == -Signal::SEGV.as_raw() => lacks_memory && run.err.is_empty() && self.journal().is_none(),
            127 => run.err.contains("error while loading shared libraries") && !plan.must_succeed(),
            code => Signal::from_named_raw(-code).is_some_and(got),
        };
        assert!(is_explained, "truth: nothing explains {run}");
    }

    fn all_that_starts_ends_once(&self) {
        let (run, mut open, mut ended) = (self.run, HashSet::new(), HashSet::new());
        for event in &self.seen {
            let Some((subject, is_start)) = landmark(event) else { continue };
            assert!(!ended.contains(&subject), "truth: {subject} goes on after its end: {run}");
            match is_start {
                true => assert!(open.insert(subject), "truth: a second start, {event}"),
                false => {
                    // `--json` has only the end of a message.
                    assert!(open.remove(&subject) || self.plan.front == Front::Json, "truth: no start, {event}");
                    ended.insert(subject);
                }
            }
        }
        if self.was_heard_out() {
            assert!(
                open.is_empty() && (run.out.is_empty() || run.out.ends_with('\n')),
                "truth: {open:?} never end: {run}"
            );
            let ends_last = self.seen.last().and_then(landmark) == Some(("turn".into(), false));
            assert!(
                self.plan.front != Front::Json || ended.is_empty() || ends_last || !ended.contains("turn"),
                "truth: the closing event is not last: {run}"
            );
        }
    }

    fn success_means_an_answer(&self) {
        let Self { rig, plan, run, seen, .. } = self;
        let is_success = |event: &Value| {
            event["type"] == "turn.completed"
                || event["method"] == "turn/completed" && event["params"]["turn"]["status"] == "completed"
        };
        let is_answer = |event: &Value| event["item"]["text"] == ANSWER || event["params"]["item"]["text"] == ANSWER;
        let has_completed = seen.iter().any(is_success);
        assert!(!has_completed || seen.iter().any(is_answer), "truth: a completed turn has no answer: {run}");
        if plan.front == Front::Server {
            return assert!(has_completed || !plan.must_succeed(), "truth: the turn failed for no reason: {run}");
        }
        if run.code == 0 {
            let is_delivered = has_completed || run.out == format!("{ANSWER}\n") || self.has_client_left();
            assert!(is_delivered && rig.read(ANSWER_FILE) == ANSWER, "truth: exit 0 without the answer: {run}");
        }
    }

    fn was_sent(&self, signal: Signal) -> bool {
        self.plan.has(|fault| {
            fault == Fault::Signal(Target::Agent, signal) || (fault, signal) == (Fault::ClientFreezes, Signal::TERM)
        })
    }

    fn has_client_left(&self) -> bool {
        self.plan.has(|fault| fault == Fault::ClientLeaves)
    }

    /// The agent ended in order, and the client read to the end. A second signal makes it leave at once.
    fn was_heard_out(&self) -> bool {
        let signals = self.plan.faults.iter().filter(|(_, fault)| matches!(fault, Fault::Signal(Target::Agent, _)));
        self.run.code >= 0
            && signals.count() < 2
            && (self.plan.front != Front::Server || self.lingered < SERVERS_GRACE)
            && !self.plan.has(|fault| matches!(fault, Fault::ClientLeaves | Fault::ClientFreezes))
    }
}

/// Nothing is lost.
impl Aftermath<'_> {
    fn files_are_whole(&self) {
        let Self { rig, plan, run, .. } = self;
        assert!(fs::read(rig.path(BYSTANDER.0)).is_ok_and(|it| it == BYSTANDER.1), "lost: a bystander has changed");
        // No system call changes several files at once, so a patch whose own process dies can stop between two.
        let may_stop = plan.has(|fault| {
            matches!(fault, Fault::Signal(target, _) | Fault::Memory(target, _) if [Target::Executor, Target::AnyDescendant].contains(&target))
        });
        let mut expected = BTreeSet::from([".git", BYSTANDER.0, LEDGER].map(String::from));
        // The sandbox's placeholders, which cannot be removed without a descriptor.
        if plan.has(|fault| matches!(fault, Fault::Descriptors(..))) {
            expected.extend([".windlass", ".codex", ".agents"].map(String::from));
        }
        for (step, (action, delivery)) in plan.steps.iter().enumerate() {
            if !matches!(action, Action::Patch | Action::PatchInCommand) {
                continue;
            }
            let applied = edits(step).map(|edit| {
                expected.extend(edit.path.split('/').next().map(String::from));
                let now = fs::read_to_string(rig.path(&edit.path)).ok();
                assert!(now == edit.before || now == edit.after, "lost: {} is damaged: {run}", edit.path);
                now == edit.after
            });
            assert!(may_stop || applied == [applied[0]; 3], "lost: half of patch {step}, {applied:?}: {run}");
            assert!(!applied[0] || may_run(*delivery), "truth: the patch of a partial reply was applied");
            assert!(applied[0] || !self.must_run(*delivery), "lost: patch {step} was not applied: {run}");
            let name = format!("changed-{step}");
            for item in self.seen.iter().flat_map(|event| [&event["item"], &event["params"]["item"]]) {
                let is_reported = item["status"] == "completed" && item["changes"].to_string().contains(&name);
                assert!(!is_reported || applied == [true; 3], "truth: patch {step} is only said to be applied");
            }
        }
        let names = fs::read_dir(&rig.workspace).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
        let litter: Vec<_> = names.filter(|name| !expected.contains(name)).collect();
        assert!(litter.is_empty() || may_stop, "lost: the workspace has gained {litter:?}: {run}");
    }

    fn calls_ran_once_at_most(&self) {
        let ledger = fs::read_to_string(self.rig.path(LEDGER)).unwrap_or_default();
        for (step, (action, delivery)) in self.plan.steps.iter().enumerate() {
            let times = ledger.lines().filter(|line| *line == step.to_string()).count();
            let is_command = !matches!(action, Action::Patch | Action::Tool | Action::CrashingTool);
            let allowed = usize::from(is_command && self.must_run(*delivery))..=usize::from(may_run(*delivery));
            assert!(allowed.contains(&times), "truth: step {step} ran {times} times: {}", self.run);
        }
    }

    fn must_run(&self, delivery: Delivery) -> bool {
        self.plan.must_succeed() && may_run(delivery) && delivery != Delivery::Truncated
    }

    fn the_journal_has_what_was_seen(&self) {
        let (run, kept) = (self.run, self.journalled());
        // An event that cannot be written is still told, but without a number.
        let may_fail = self.plan.has(|fault| matches!(fault, Fault::FullDisk(_) | Fault::FileSize(Target::Agent, _)));
        for event in &self.seen {
            // The journal does not repeat a turn's items at its end.
            let part = if event["method"] == "turn/completed" { "/params/turn/status" } else { "/params" };
            let is_kept = match (event["seq"].as_u64(), &event["item"]) {
                (Some(seq), _) => kept.get(seq as usize - 1).is_some_and(|it| it.pointer(part) == event.pointer(part)),
                (None, item) if item["text"].is_string() => {
                    may_fail || kept.iter().any(|it| it["params"].to_string().contains(&item["text"].to_string()))
                }
                (None, _) => may_fail || event["method"].is_null() || landmark(event).is_none(),
            };
            assert!(is_kept, "lost: the journal lacks {event}: {run}");
        }
        let has_completed = kept.iter().any(|event| event["params"]["turn"]["status"] == "completed");
        let is_success = run.code == 0 && self.plan.front != Front::Server;
        assert!(has_completed || !is_success, "lost: exit 0, and the journal lacks the turn's end: {run}");
    }

    fn the_thread_resumes(&self) {
        let Self { rig, run, .. } = self;
        let asked = rig.requests();
        assert!(asked.iter().all(|request| request.well_formed()), "lost: a call without its result: {run}");
        let Some(journal) = self.journal() else {
            return assert!(asked.is_empty(), "lost: the model was asked, and there is no journal: {run}");
        };
        let (before, ledger) = (fs::read(&journal).unwrap(), fs::read(rig.path(LEDGER)).ok());
        script::calm(rig);
        let resumed = rig.run(&["exec", "resume", journal.file_stem().unwrap().to_str().unwrap(), "go on"]);
        assert!(resumed.code == 0, "lost: the thread does not resume: {resumed}\nafter {run}");
        let request = rig.model.latest();
        assert!(request.well_formed(), "lost: the resumed history is malformed: {}", request.text());
        assert!(asked.is_empty() || request.text().contains(PROMPT), "lost: the resumed history lacks the task");
        assert!(fs::read(&journal).unwrap().starts_with(&before), "lost: the journal was rewritten");
        assert!(fs::read(rig.path(LEDGER)).ok() == ledger, "truth: resuming ran a call");

        let subject = |event: &Value| landmark(event).map(|(subject, is_start)| (is_start, subject));
        let (mut starts, mut ends): (Vec<_>, Vec<_>) =
            self.journalled().iter().filter_map(subject).partition(|it| it.0);
        [&mut starts, &mut ends].into_iter().for_each(|list| list.sort());
        let is_paired = starts.iter().map(|it| &it.1).eq(ends.iter().map(|it| &it.1));
        assert!(is_paired, "lost: the journal has starts {starts:?} and ends {ends:?}: {run}");
    }

    fn journal(&self) -> Option<PathBuf> {
        let paths = fs::read_dir(self.rig.state.join("threads")).ok()?.map(|entry| entry.unwrap().path());
        paths.into_iter().find(|path| path.extension().is_some_and(|it| it == "jsonl"))
    }

    fn journalled(&self) -> Vec<Value> {
        let text = self.journal().map(|path| fs::read(path).unwrap()).unwrap_or_default();
        let event = |line| serde_json::from_slice::<Value>(line).ok()?.get_mut("event").map(Value::take);
        let events: Vec<_> = text.split(|byte| *byte == b'\n').filter_map(event).collect();
        assert!(events.iter().zip(1..).all(|(event, seq)| event["seq"] == seq), "lost: the journal has a gap");
        events
    }
}

/// A stream that is truncated late enough still holds a whole reply.
fn may_run(delivery: Delivery) -> bool {
    use Delivery::{Noisy, Shredded, Slow, Truncated, Whole};
    matches!(delivery, Whole | Slow | Shredded | Noisy | Truncated)
}

/// The turn or the item that an event starts or ends, in either format, and whether this is its start.
fn landmark(event: &Value) -> Option<(String, bool)> {
    let (noun, verb) = event["type"].as_str().or(event["method"].as_str())?.split_once(['.', '/'])?;
    let subject = match noun {
        "turn" => "turn",
        "item" => event["item"]["id"].as_str().or(event["params"]["item"]["id"].as_str())?,
        _ => return None,
    };
    ["started", "completed", "failed"].contains(&verb).then(|| (subject.to_owned(), verb == "started"))
}
