//! A running command wants a host that it may not reach, and its connection waits for the answer.

use executor::{Admission, Grant, HostRequest};
use process::Hosts;
use protocol::{Concern, Network, NetworkContext, NetworkProtocol, ServerRequest};

use super::Ruling;
use crate::thread::{Job, Thread};
use crate::workspace::commands::approval_request;

impl Thread {
    pub(crate) fn hosts_for(&self, grant: Grant) -> Hosts {
        let settings = &self.setup.settings;
        let may_ask = settings.approval_policy.asks_about(Concern::Sandbox);
        match settings.permissions.network {
            Network::Allowlist { .. } if may_ask => Hosts::Ask,
            Network::Allowlist { .. } => Hosts::Listed,
            // An approved `git push` has `.git` and nothing more, so its host is a question of its own.
            _ if may_ask && matches!(grant, Grant::Git { .. }) => Hosts::Ask,
            _ => Hosts::Offline,
        }
    }

    pub(crate) fn ask_for_host(&mut self, process: u64, wanted: HostRequest) {
        // The executor that was told so may have been replaced since.
        if self.grants.hosts.contains(&wanted.host) {
            return self.processes.judge(process, wanted.ticket, Admission::ForThread);
        }
        let (host, is_tunnel) = (wanted.host.clone(), wanted.is_tunnel);
        let approver = self.approver(Concern::Sandbox);
        let Some(command) = self.commands.get_mut(&process) else { return };
        let protocol = if is_tunnel { NetworkProtocol::Https } else { NetworkProtocol::Http };
        let reason = format!("This command wants to connect to {host}.");
        let mut request = approval_request(&command.scope, &command.item_id, &command.spawn, reason);
        request.network_approval_context = Some(NetworkContext { host, protocol });
        command.approvals.push(self.jobs.spawn(async move {
            Job::HostJudged {
                process,
                request: wanted,
                ruling: approver.ask(ServerRequest::CommandApproval(request), None).await,
            }
        }));
    }

    pub(crate) fn on_host_judged(&mut self, process: u64, request: HostRequest, ruling: &Ruling) {
        let admission = match self.heed(ruling) {
            Ok(()) if ruling.is_for_thread() => {
                self.grants.hosts.insert(request.host);
                Admission::ForThread
            }
            Ok(()) => Admission::ForCommand,
            Err(_) => Admission::Refuse,
        };
        self.processes.judge(process, request.ticket, admission);
    }
}
