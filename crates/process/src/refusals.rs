//! What the sandbox refuses one command, and the connections that wait to be judged.

use executor::{Admission, Control, Denial, HostRequest};

use crate::Hosts;
use crate::machine::Effect;

/// A command that tries a new host without end must not fill our memory, or the model's context.
const MOST_REPORTED: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Refusals {
    hosts: Hosts,
    held: Vec<HostRequest>,
    reported: Vec<String>,
}

impl Refusals {
    pub(crate) fn new(hosts: Hosts) -> Self {
        Self { hosts, held: Vec::new(), reported: Vec::new() }
    }

    pub(crate) fn are_fatal(&self) -> bool {
        self.hosts != Hosts::Offline
    }

    /// Asks about a request if that can help. Otherwise hands it back, to be refused.
    pub(crate) fn hold(&mut self, request: HostRequest, effects: &mut Vec<Effect>) -> Option<HostRequest> {
        if self.hosts != Hosts::Ask || !request.may_be_allowed {
            return Some(request);
        }
        effects.push(Effect::Ask(request.clone()));
        self.held.push(request);
        None
    }

    /// Lets a held request through, or hands it back, to be refused.
    pub(crate) fn judge(
        &mut self,
        ticket: u64,
        admission: Admission,
        effects: &mut Vec<Effect>,
    ) -> Option<HostRequest> {
        let request = self.held.remove(self.held.iter().position(|request| request.ticket == ticket)?);
        if admission == Admission::Refuse {
            return Some(request);
        }
        effects.push(Effect::Order(Control::Judge { ticket, admission }));
        None
    }

    pub(crate) fn take_held(&mut self) -> Vec<HostRequest> {
        std::mem::take(&mut self.held)
    }

    pub(crate) fn refuse(&mut self, request: &HostRequest, effects: &mut Vec<Effect>) {
        effects.push(Effect::Order(Control::Judge { ticket: request.ticket, admission: Admission::Refuse }));
        self.report(request.denial.clone(), effects);
    }

    pub(crate) fn report(&mut self, denial: Denial, effects: &mut Vec<Effect>) {
        if self.reported.len() < MOST_REPORTED && !self.reported.contains(&denial.message) {
            self.reported.push(denial.message.clone());
            effects.push(Effect::Report(denial));
        }
    }
}
