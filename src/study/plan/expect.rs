//! Checking runs against a scenario's `[expect]`.

use super::answer::{Check, Verdict};
use super::goal::Goal;
use super::spec::Targets;
use crate::input::{FromItem, Item, Origin, Result, suggest};
use crate::scenario::Document;
use crate::sim::results::Run;
use crate::study::sweep::{Point, Space};

/// One target, checked on one run.
pub struct Expectation {
    /// The run's place in the results.
    pub run: usize,
    pub check: Check,
}

/// The `[expect]` tables. Reading them before a run refuses most mistakes before any work.
pub fn read_expectations(document: &Document) -> Result<Vec<Targets>> {
    let tables = document.tree.get("expect").map(Vec::<Targets>::from_item).transpose()?.unwrap_or_default();
    Goal::all(&tables)?;
    Ok(tables)
}

/// Every target that the scenario states, for every run that it applies to.
pub fn check_expectations(document: &Document, runs: &[Run]) -> Result<Vec<Expectation>> {
    let mut expectations = Vec::new();
    let space = Space::new(document, Default::default())?;
    for index in 0..space.count() {
        let Point { variant, document, .. } = space.point(index)?;
        if document.tree.get("expect").is_none() {
            continue;
        }
        let tables = read_expectations(&document)?;
        tables.iter().try_for_each(|table| check_filters(table, runs))?;
        for (index, run) in runs.iter().enumerate().filter(|(_, run)| run.variant == variant) {
            let goals = Goal::all(tables.iter().filter(|table| applies(table, run)))?;
            expectations
                .extend(check_run(&document, run, &goals)?.into_iter().map(|check| Expectation { run: index, check }));
        }
    }
    Ok(expectations)
}

fn check_run(variant: &Document, run: &Run, goals: &[Goal]) -> Result<Vec<Check>> {
    if goals.iter().all(|goal| goal.implied) {
        return Ok(Vec::new());
    }
    let mut document = variant.clone();
    for (key, value) in &run.settings {
        document.set_node(key, Item::from_json(value, &Origin::default()))?;
    }
    let scenario = document.check()?;
    let mut checks = Vec::new();
    for goal in goals {
        goal.check(&scenario)?;
        let value = goal.measure(&scenario, run);
        let verdict = if goal.holds(value) { Verdict::Met } else { Verdict::Missed };
        if verdict != Verdict::Met || !goal.implied {
            checks.push(Check::new(goal, value, verdict));
        }
    }
    Ok(checks)
}

fn applies(table: &Targets, run: &Run) -> bool {
    (table.paths.is_empty() || table.paths.iter().any(|path| path.word() == run.path))
        && (table.variants.is_empty() || table.variants.iter().any(|name| run.variant.as_ref() == Some(name)))
}

/// A filter that matches no run would make a check that cannot fail.
fn check_filters(table: &Targets, runs: &[Run]) -> Result<()> {
    if let Some(path) = table.paths.iter().find(|path| runs.iter().all(|run| run.path != path.word())) {
        return Err(path.origin.error(format!("no run takes the path `{}`", path.value)).help("add it to `paths`"));
    }
    let variants: indexmap::IndexSet<_> = runs.iter().filter_map(|run| run.variant.as_ref()).collect();
    match table.variants.iter().find(|name| !variants.contains(&name.value)) {
        Some(name) => {
            Err(name.origin.error(format!("there is no variant `{}`", name.value)).help(suggest(name, variants)))
        }
        None => Ok(()),
    }
}
