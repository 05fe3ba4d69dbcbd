//! Why a real machine differs from its model, in words.

use super::flags;
use crate::report::table::{BOLD, Table, paragraph};
use crate::report::words::{figure, percent};
use crate::study::explain::{Cause, Diagnosis, Finding};

/// The most causes that are listed.
const MOST_CAUSES: usize = 4;

pub fn diagnosis(diagnosis: &Diagnosis) -> String {
    let best = diagnosis.causes.first().filter(|cause| cause.explains && diagnosis.finding != Finding::AsPredicted);
    let mut table =
        Table::new(["Run", "measured GiB/s", "predicted"].into_iter().chain(best.map(|_| "with the likeliest cause")));
    for (index, run) in diagnosis.runs.iter().enumerate() {
        let figures =
            [run.measured_gib_s, run.predicted_gib_s].into_iter().chain(best.map(|cause| cause.predicted_gib_s[index]));
        table.row(std::iter::once(run.run.clone()).chain(figures.map(figure)));
    }
    let worst =
        diagnosis.runs.iter().map(|run| (run.measured_gib_s / run.predicted_gib_s).ln().abs()).fold(0.0, f64::max);
    let off = format!(
        "The measurements are typically {} away from the prediction, and at worst by a factor of {:.1}",
        percent(diagnosis.mismatch),
        worst.exp()
    );
    let (lead, verdict) = match diagnosis.finding {
        Finding::AsPredicted => ("As predicted: ", format!("{off}. That is within the model's own error.")),
        Finding::Explained => {
            ("Explained: ", format!("{off}. These causes would account for that. Confirm one before you act on it."))
        }
        Finding::CannotTellYet => {
            ("Cannot tell yet: ", format!("{off}. These runs are too few, or fit several causes."))
        }
        Finding::Unexplained => (
            "Unexplained: ",
            format!(
                "{off}. No fault that gdssim knows, nor two together, accounts for every run. The description may be wrong: `gdssim calibrate` fits it to the runs."
            ),
        ),
    };
    let causes = diagnosis.causes.iter().filter(|_| diagnosis.finding != Finding::AsPredicted).take(MOST_CAUSES);
    let mut text = format!(
        "{table}\n{}{}",
        paragraph(lead, &verdict),
        causes.zip(1..).map(|(cause, rank)| ranked(cause, rank)).collect::<String>()
    );
    if diagnosis.finding == Finding::AsPredicted && !diagnosis.unseen.is_empty() {
        text += &paragraph(
            "Not ruled out: ",
            &format!("these runs would look the same if {}.", diagnosis.unseen.join(", or if ")),
        );
    }
    if !diagnosis.next_tests.is_empty() {
        text += &format!(
            "\n{BOLD}Run next{BOLD:#}, and give the output beside these measurements:\n  {}\n",
            diagnosis.next_tests.join("\n  ")
        );
    }
    text
}

fn ranked(cause: &Cause, rank: usize) -> String {
    let partly = if cause.explains { "" } else { " It does not account for every run." };
    let title = paragraph(
        &format!("{rank}. "),
        &format!("{}: {} likely.{partly}", cause.cause, percent(cause.probability.min(0.99))),
    );
    let simulate = if cause.set.is_empty() { String::new() } else { format!("   simulate: {}\n", flags(&cause.set)) };
    format!("\n{BOLD}{}{BOLD:#}\n   confirm:  {}\n{simulate}", title.trim_end(), cause.confirm)
}
