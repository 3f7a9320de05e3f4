//! A review's report: read from the model, and written out for people.

use protocol::{CodeLocation, Defect, LineRange, Report};

const LOWEST_PRIORITY: u8 = 3;

/// The gravest findings come first, and each title begins with its priority.
pub(super) fn read(json: &str) -> Result<Report, String> {
    let mut report: Report = serde_json::from_str(json).map_err(|error| format!("it is not the report: {error}"))?;
    for finding in &mut report.findings {
        let tagged = (0..=LOWEST_PRIORITY).find_map(|it| Some((it, finding.title.strip_prefix(&format!("[P{it}]"))?)));
        let title = tagged.map_or(finding.title.as_str(), |(_, title)| title).trim();
        finding.priority = finding.priority.or(tagged.map(|(priority, _)| priority));
        finding.title = match finding.priority {
            Some(priority @ 0..=LOWEST_PRIORITY) => format!("[P{priority}] {title}"),
            Some(priority) => return Err(format!("a priority is {priority}, and must be from 0 to {LOWEST_PRIORITY}")),
            None => title.into(),
        };
    }
    report.findings.sort_by_key(|finding| finding.priority);
    Ok(report)
}

/// Laid out as Codex does it, for the scripts that read this.
pub(super) fn render(report: &Report) -> String {
    let heading = match report.findings.len() {
        0 if report.overall_explanation.trim().is_empty() => "No findings.",
        0 => "",
        1 => "Review comment:",
        _ => "Full review comments:",
    };
    let opening = [report.overall_explanation.trim(), heading].map(String::from);
    let paragraphs = opening.into_iter().filter(|it| !it.is_empty()).chain(report.findings.iter().map(entry));
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

fn entry(Defect { title, body, code_location, .. }: &Defect) -> String {
    let CodeLocation { absolute_file_path: path, line_range: LineRange { start, end } } = code_location;
    let heading = format!("- {title} — {}:{start}-{end}", path.display()).replace(['\n', '\r'], " ");
    body.trim().lines().fold(heading, |entry, line| format!("{entry}\n  {line}"))
}
