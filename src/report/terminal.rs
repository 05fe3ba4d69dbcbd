//! Results for the terminal.

use super::summary;
use super::table::{BOLD, paragraph, printable};
use super::verdict::Verdict;
use super::words::Naming;
use crate::sim::results::{Results, Run};

/// The table, the verdict and the remarks.
pub fn report(results: &Results) -> String {
    let runs = &results.runs;
    let title = summary::description(results).map(|title| paragraph("", title) + "\n").unwrap_or_default();
    format!("{title}{}\n{}", summary::table(runs), conclusion(&Verdict::on(runs).to_string(), runs))
}

/// `sentence` in bold, and the remarks on `runs`.
pub fn conclusion(sentence: &str, runs: &[Run]) -> String {
    let (mut remarks, mut before) = (String::new(), "");
    for (lead, text) in summary::remarks(runs) {
        let shown = if std::mem::replace(&mut before, lead) == lead { "" } else { lead };
        remarks += &paragraph(&format!("{shown:0$} ", lead.len()), &text);
    }
    let gap = if remarks.is_empty() { "" } else { "\n" };
    format!("{BOLD}{}{BOLD:#}\n{gap}{remarks}", paragraph("", sentence).trim_end())
}

/// Every percentile and resource of every run, and every assumption.
pub fn details(runs: &[Run]) -> String {
    let naming = Naming::of(runs);
    let resources = runs.iter().map(|run| {
        let noise = summary::noise(run);
let (label, percentiles, resources) = (naming.label(run), summary::percentiles(run), summary::resources(run));
        format!(
            "\n{BOLD}Latency: {0}{BOLD:#}\n{percentiles}\n{BOLD}The run's own noise: {0}{BOLD:#}\n{noise}\n{BOLD}Utilisation: {0}{BOLD:#}\n{resources}",
            printable(&label)
        )
    });
    format!("{}\n{BOLD}Assumptions{BOLD:#}\n{}", resources.collect::<String>(), summary::assumptions(runs))
}
