//! Gives the machine its inputs in every order, those that no sound executor would choose included.

use std::collections::HashMap;

use executor::CommandEvent::{Drained, Exited, Gone, Lost, StartFailed, TerminateFailed, WriteFailed};
use executor::{Admission, StartError, WriteError};

use super::*;
use crate::Failure;
use crate::machine::{Effect, Input, Machine, Outcome};

const CODE: i32 = 3;

/// What has been seen from outside the machine.
#[derive(Clone, Debug, Default)]
struct History {
    has_exited: bool,
    is_drained: bool,
    /// The executor has said its last word, or a deadline has passed.
    is_cut_short: bool,
    is_host_open: bool,
    stops: Vec<Control>,
    /// What the first failure's note must say.
    first_failure: Option<&'static str>,
    was_overdue: bool,
}

struct Explorer {
    hosts: Hosts,
    inputs: Vec<Input>,
    /// How many orderings go on from each state. Those that reach the same state are checked only once from there.
    known: HashMap<(u32, String), u64>,
}

impl Explorer {
    fn explore(&mut self, machine: &Machine, history: &History, used: u32) -> u64 {
        let key = (used, format!("{machine:?}{history:?}"));
        if let Some(count) = self.known.get(&key) {
            return *count;
        }
        assert!(machine.is_over() || !(history.has_exited && history.is_drained), "it goes on: {key:?}");
        let is_ending = history.has_exited || history.first_failure.is_some() || !history.stops.is_empty();
        assert!(machine.is_over() || !is_ending || machine.awaited().is_some(), "it has no deadline: {key:?}");
        if machine.is_over() {
            self.check_end(machine.clone(), history.clone());
            return 1;
        }
        let mut count = 0;
        for index in (0..self.inputs.len()).filter(|index| used & 1 << index == 0) {
            let (mut machine, mut history, mut effects) = (machine.clone(), history.clone(), Vec::new());
            note_input(&mut history, &self.inputs[index], machine.awaited().is_some());
            machine.step(self.inputs[index].clone(), &mut effects);
            self.note_effects(&mut history, effects);
            count += self.explore(&machine, &history, used | 1 << index);
        }
        assert!(count > 0, "it never ends: {key:?}");
        self.known.insert(key, count);
        count
    }

    fn note_effects(&self, history: &mut History, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Order(Control::Judge { admission, .. }) => {
                    assert!(std::mem::take(&mut history.is_host_open), "a host was judged twice");
                    if admission == Admission::Refuse && self.hosts != Hosts::Offline {
                        history.first_failure.get_or_insert("Network access");
                    }
                }
                Effect::Order(stop) => history.stops.push(stop),
                Effect::Ask(_) => assert_eq!(self.hosts, Hosts::Ask),
                Effect::Report(_) => {}
            }
        }
        assert!(history.stops.len() <= 1, "{history:?}");
    }

    fn check_end(&self, machine: Machine, mut history: History) {
        let mut effects = Vec::new();
        let (outcome, mut remnant) = machine.end(&mut effects);
        self.note_effects(&mut history, effects);
        let context = || format!("{outcome:?} after {history:?}");
        assert!(history.is_cut_short || (history.has_exited && history.is_drained), "too early: {}", context());
        assert!(!history.is_host_open, "a host is still held: {}", context());
        match (&outcome, history.first_failure) {
            (Outcome::Failed(Failure::Write(_)), _) => assert!(history.was_overdue, "{}", context()),
            (_, Some(cause)) => {
                let note = outcome.note().unwrap_or_default();
                let is_timeout = history.was_overdue && note.contains("did not answer");
                assert!(note.contains(cause) || is_timeout, "the first failure was replaced: {}", context());
            }
            (Outcome::Failed(_), None) => assert!(history.was_overdue || !history.has_exited, "{}", context()),
            (Outcome::Released, None) => assert!(!history.stops.contains(&Control::Terminate), "{}", context()),
            (_, None) => assert!(history.has_exited && outcome.real_code() == Some(CODE), "{}", context()),
        }
        assert!(outcome.real_code().is_none_or(|code| code == CODE) && (!outcome.is_success() || !history.has_exited));

        remnant.step(Input::Terminate(String::new()), &mut Vec::new());
        assert!(remnant.awaited().is_some(), "its jobs have no deadline: {}", context());
    }
}

fn note_input(history: &mut History, input: &Input, has_deadline: bool) {
    let mut fail = |cause| {
        history.first_failure.get_or_insert(cause);
        history.is_cut_short = true;
    };
    match input {
        Input::Heard(StartFailed(_)) => fail("did not start"),
        Input::Heard(Lost(_)) => fail("cut"),
        Input::Heard(TerminateFailed(_)) => fail("stuck"),
        Input::Heard(Gone) => history.is_cut_short = true,
        Input::Heard(Exited(_)) => history.has_exited = true,
        Input::Heard(Drained) => history.is_drained = true,
        Input::Heard(CommandEvent::HostWanted(_)) => history.is_host_open = true,
        Input::Overdue if has_deadline => (history.is_cut_short, history.was_overdue) = (true, true),
        _ => {}
    }
}

#[test]
fn every_ordering_of_the_inputs_gives_a_true_end() {
    let heard = [
        started(),
        StartFailed(StartError::Cancelled),
        CommandEvent::Output { omitted: 0, bytes: b"x".into() },
        WriteFailed(WriteError::Failed("EIO".into())),
        TerminateFailed("stuck".into()),
        host_wanted(7),
        denied(Evidence::Certain),
        Exited(CODE),
        Drained,
        Lost("cut".into()),
        Gone,
    ];
    let asked = [Input::Terminate("enough".into()), Input::Release, Input::Overdue];
    let policies = [
        (Hosts::Offline, Admission::Refuse),
        (Hosts::Listed, Admission::ForThread),
        (Hosts::Ask, Admission::Refuse),
        (Hosts::Ask, Admission::ForCommand),
    ];
    for (hosts, admission) in policies {
        let inputs =
            heard.clone().map(Input::Heard).into_iter().chain(asked.clone()).chain([Input::Judge(7, admission)]);
        let mut explorer = Explorer { hosts, inputs: inputs.collect(), known: HashMap::new() };
        let orderings = explorer.explore(&Machine::new(true, hosts), &History::default(), 0);
        assert!(orderings > 10_000_000, "only {orderings} orderings");
    }
}
