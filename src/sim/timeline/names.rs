//! A state in words.

use indexmap::IndexSet;

use crate::sim::model::{Job, Model};
use crate::workload::calendar::{Activity, State};
use crate::workload::course::Pass;

fn epochs(pass: &Pass) -> String {
    let first = f64::from(pass.first_epoch + 1);
    match pass.epochs {
        1.0 => format!("epoch {first}"),
        f64::INFINITY => format!("from epoch {first}"),
        count => format!("epochs {first} to {}", first + count - 1.0),
    }
}

fn of_job(job: &Job, activity: Activity) -> Option<String> {
    let passes = job.course.passes();
    let pass = activity.pass().filter(|_| passes.len() > 1).map(|pass| epochs(&passes[pass]));
    let doing = match activity {
        Activity::Idle => return None,
        Activity::Running(_) => None,
        Activity::Paused(_) => Some("paused".to_owned()),
        Activity::Stage(stage) => Some(job.course.stages()?.all[stage].name.clone()),
    };
    let details: Vec<String> = pass.into_iter().chain(doing).collect();
    Some(if details.is_empty() { job.name.to_owned() } else { format!("{} ({})", job.name, details.join(", ")) })
}

/// Such as "train (paused), save (writing), during event slow".
pub fn of(model: &Model, state: &State) -> String {
    let jobs = model.jobs.iter().zip(&state.jobs).filter_map(|(job, activity)| of_job(job, *activity));
    let events: IndexSet<_> = state.faults.iter().map(|&fault| &model.scenario.faults[fault].event).collect();
    let idle = state.is_idle().then(|| "idle".to_owned());
    jobs.chain(idle).chain(events.iter().map(|event| format!("during event {event}"))).collect::<Vec<_>>().join(", ")
}
