//! What is left of an ended command while its background jobs live. Nothing here can end it a second time.

use executor::CommandEvent;

use crate::machine::{Awaited, Effect, Input, Stop};
use crate::refusals::Refusals;

#[derive(Clone, Debug)]
pub(crate) struct Remnant {
    refusals: Refusals,
    stop: Option<Stop>,
    is_gone: bool,
}

impl Remnant {
    pub(crate) fn new(refusals: Refusals, stop: Option<Stop>, is_gone: bool) -> Self {
        Self { refusals, stop, is_gone }
    }

    pub(crate) fn awaited(&self) -> Option<Awaited> {
        self.stop.map(|_| Awaited::Stop)
    }

    pub(crate) fn is_gone(&self) -> bool {
        self.is_gone
    }

    pub(crate) fn step(&mut self, input: Input, effects: &mut Vec<Effect>) {
        let refused = match input {
            Input::Heard(CommandEvent::HostWanted(request)) => self.refusals.hold(request, effects),
            Input::Judge(ticket, admission) => self.refusals.judge(ticket, admission, effects),
            Input::Heard(CommandEvent::Denied(denial)) => return self.refusals.report(denial, effects),
            Input::Heard(CommandEvent::Gone | CommandEvent::Lost(_) | CommandEvent::StartFailed(_))
            | Input::Overdue => {
                return self.is_gone = true;
            }
            Input::Terminate(_) => return self.stop(Stop::Terminate, effects),
            Input::Release => return self.stop(Stop::Release, effects),
            Input::Heard(_) => None,
        };
        refused.iter().for_each(|request| self.refusals.refuse(request, effects));
    }

    fn stop(&mut self, stop: Stop, effects: &mut Vec<Effect>) {
        if self.stop.is_none() {
            self.stop = Some(stop);
            effects.push(Effect::Order(stop.order()));
        }
    }
}
