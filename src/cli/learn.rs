//! `gdssim learn`.

use super::outputs::FileArgs;
use super::{Status, console};
use crate::api::Scenario;
use crate::input::{Error, Result, Source};
use crate::report::lesson::{LESSONS, Lesson};
use crate::report::measured::Overlay;
use crate::report::table::Table;
use crate::report::terminal;
use crate::scenario::Document;
use crate::study::sweep::{Options, all_cores};

/// Short lessons on the data paths, each answered by a run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gdssim learn                                  List the lessons
  gdssim learn 1 --html lesson.html             Read one, and watch its data move
  gdssim learn gds --set topology.nvme.ssd.count=4
  gdssim learn placement --scenario > mine.toml")]
pub struct Args {
    /// A lesson's number or name. Without it, the lessons are listed
    lesson: Option<String>,
    /// Change a value, and see the results in place of the lesson's text
    #[arg(long, value_name = "KEY=VALUE", requires = "lesson")]
    set: Vec<String>,
    /// Print the lesson's scenario, and run nothing
    #[arg(long, requires = "lesson", conflicts_with_all = ["set", "json", "csv", "plot", "html"])]
    scenario: bool,
    /// Print the results as JSON
    #[arg(long, requires = "lesson")]
    json: bool,
    #[command(flatten)]
    files: FileArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    match args.lesson.as_deref().map(Lesson::find).transpose()? {
        None if args.files.targets().next().is_some() => {
            return Err(Error::new("no lesson is named").help("give its number, as in `gdssim learn 1`"));
        }
        None => console::print(&contents())?,
        Some(lesson) if args.scenario => console::print(lesson.scenario)?,
        Some(lesson) => teach(lesson, args)?,
    }
    Ok(Status::Done)
}

fn contents() -> String {
    let mut table = Table::new(["", "lesson", "question"]);
    (1..).zip(LESSONS).for_each(|(number, it): (u32, _)| table.row([&number.to_string(), it.name, it.question()]));
    format!("{table}\nStart with: gdssim learn 1\n")
}

fn teach(lesson: &Lesson, args: &Args) -> Result<()> {
    let mut document = Document::parse(&Source::inline(format!("the lesson {}", lesson.name), lesson.scenario))?;
    args.set.iter().try_for_each(|assignment| document.set(assignment).map(drop))?;
    // After a change, the lesson's own words may no longer be true.
    let as_written = args.set.is_empty();
    if !as_written {
        let description = format!("The lesson {}, with {}", lesson.name, args.set.join(" and "));
        document.set_node("description", description.as_str().into())?;
    }
    document.warnings.iter().for_each(console::warn);
    let scenario = Scenario::new(document);
    let sweep = scenario.sweep(all_cores())?;
    args.files.check(&sweep.inputs)?;
    let results = console::watched(&scenario).simulate(&sweep, Options::default())?.0;
    match (args.json, as_written) {
        (true, _) => console::print_json(&results)?,
        (false, true) => console::print(&lesson.told(&results.runs)?)?,
        (false, false) => console::print(&terminal::report(&results))?,
    }
    let story = if as_written { lesson.story(&results.runs)? } else { Vec::new() };
    args.files.save_with(&results, &Overlay::default(), lesson.picture, &story, &sweep.inputs)
}
