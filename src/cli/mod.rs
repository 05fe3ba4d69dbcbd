//! The command line: arguments only.

mod calibrate;
mod compare;
mod console;
mod explain;
mod gdsio;
mod import;
mod interrupts;
mod journal;
mod learn;
mod list;
mod manual;
mod merge;
mod new;
mod outputs;
mod plan;
mod plot;
mod run;
mod sweep;
mod topo;
mod validate;
mod whole_files;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::Parser;

/// Simulates the paths that data takes between storage and GPU memory
#[derive(Parser)]
#[command(
    name = "gdssim",
    version,
    after_help = "Examples:
  gdssim run dgx-a100-gds-vs-bounce       compare GDS with the bounce buffer
  gdssim explain dgx-a100-gds-vs-bounce   see why, and what would help
  gdssim import --here > machine.toml     describe this machine
  gdssim learn                            take a short lesson

Exit status: 0 done, 1 a target or check not met, 2 bad input."
)]
enum Command {
    Run(run::Args),
    Explain(explain::Args),
    Plan(plan::Args),
    Gdsio(gdsio::Args),
    Import(import::Args),
    Topo(topo::Args),
    Calibrate(calibrate::Args),
    Validate(validate::Args),
    Plot(plot::Args),
    Compare(compare::Args),
    Merge(merge::Args),
    List(list::Args),
    Learn(learn::Args),
    New(new::Args),
    Schema(manual::SchemaArgs),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

/// How a command ended, if its input was good.
enum Status {
    Done,
    /// A target or a check was not met.
    Missed,
    /// Ctrl-C stopped it.
    Interrupted,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    ExitCode::from(execute(Command::parse()))
}

/// The same for a script, whose process is its interpreter's. `arguments` start with the script. Gives the exit status.
pub fn main_of_script(arguments: Vec<OsString>) -> u8 {
    if let Some(script) = arguments.first() {
        SCRIPT.get_or_init(|| script.into());
    }
    execute(Command::parse_from(arguments))
}

static SCRIPT: OnceLock<PathBuf> = OnceLock::new();

/// The file that starts this command again.
fn program() -> std::io::Result<PathBuf> {
    SCRIPT.get().map_or_else(std::env::current_exe, std::path::absolute)
}

fn execute(command: Command) -> u8 {
    let outcome = match command {
        Command::Run(args) => run::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Gdsio(args) => gdsio::run(&args),
        Command::Import(args) => import::run(&args),
        Command::Topo(args) => topo::run(&args),
        Command::Calibrate(args) => calibrate::run(&args),
        Command::Validate(args) => validate::run(&args),
        Command::Plot(args) => plot::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Merge(args) => merge::run(&args),
        Command::List(args) => list::run(&args),
        Command::Learn(args) => learn::run(&args),
        Command::New(args) => new::run(&args),
        Command::Schema(args) => manual::schema(&args),
        Command::Completions(args) => manual::completions(&args),
        Command::Man(args) => manual::man(&args),
    };
    match outcome {
        Ok(Status::Done) => 0,
        Ok(Status::Missed) => 1,
        Ok(Status::Interrupted) => interrupts::EXIT_STATUS,
        Err(error) => {
            console::error(&error);
            2
        }
    }
}
