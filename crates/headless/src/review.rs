//! What a run makes of a review's report.

use protocol::Report;

use crate::Error;

#[derive(Clone, Copy, Default)]
pub struct Reporting {
    /// The answer is the report itself, and not its text.
    pub is_json: bool,
    /// A finding of this priority, or a graver one, fails the run.
    pub fail_on: Option<u8>,
}

impl Reporting {
    pub(crate) fn answer(self, report: &Report) -> Option<String> {
        serde_json::to_string(report).ok().filter(|_| self.is_json)
    }

    /// A finding with no priority may be of any, so it counts.
    pub(crate) fn failure(self, report: &Report) -> Option<Error> {
        let priority = self.fail_on?;
        let count = report.findings.iter().filter(|finding| finding.priority <= Some(priority)).count();
        (count > 0).then_some(Error::Findings { count, priority })
    }
}
