//! One machine out of what several tools saw of it.

mod cards;
mod combine;
mod distances;
mod keys;
mod locality;
mod nvlink;
mod spare;
mod tables;

use std::sync::Arc;

use serde_json::{Value as Json, json};
use tables::Tables;

use super::base::Base;
use super::imported::Imported;
use super::page::Page;
use crate::formats::cufile_json;
use crate::formats::machine::counters::Evidence;
use crate::formats::machine::nvidia_smi::{DISTANCES, Matrix};
use crate::formats::machine::{Device, Kind, Shape, Survey};
use crate::input::{Error, FromItem, Item, Result, Source};
use crate::topology::Machine;
use crate::topology::spec::CufileSpec;

/// As many as a machine may have, with room for its sockets.
const MAX_DEVICES: usize = 500;

/// What the files say of the machine.
#[derive(Default)]
pub struct Found {
    surveys: Vec<Survey>,
    pub matrix: Matrix,
    /// From `cufile.json`, which wins over what gdscheck printed.
    cufile: Option<Item>,
    unmodelled: Vec<String>,
    /// What runs left behind, which wins over what tools say should work.
    evidence: Evidence,
}

impl Found {
    pub fn is_empty(&self) -> bool {
        self.surveys.is_empty()
            && self.matrix.members.is_empty()
            && self.cufile.is_none()
            && self.evidence.facts.is_empty()
            && self.evidence.findings.is_empty()
    }

    pub fn add(&mut self, file: &str, mut survey: Survey) {
        survey.warnings.iter_mut().for_each(|warning| *warning = format!("{file}: {warning}"));
        self.surveys.push(survey);
    }

    pub fn add_evidence(&mut self, file: &str, evidence: Evidence) {
        self.evidence.facts.extend(evidence.facts);
        self.evidence.findings.extend(evidence.findings.iter().map(|finding| format!("{file}: {finding}")));
        self.evidence.results.extend(evidence.results);
    }

    pub fn add_cufile(&mut self, source: &Arc<Source>) -> Result<()> {
        let read = cufile_json::read(source)?;
        self.cufile.get_or_insert_default().merge(read.settings);
        self.unmodelled.extend(read.unmodelled);
        Ok(())
    }

    pub(super) fn write(mut self, base: &Base, page: &mut Page, imported: &mut Imported) -> Result<()> {
        self.surveys.extend((!self.matrix.members.is_empty()).then(|| distances::survey(&self.matrix)));
        let mut survey = combine::all(self.surveys);
        weigh(self.evidence, &mut survey, imported);
        let functions = survey.devices.iter().filter(|device| device.kind == Kind::Nic).count();
        cards::fold(&mut survey);
        if survey.devices.len() > MAX_DEVICES {
            return Err(Error::new(format!("the files show more devices than the limit of {MAX_DEVICES}"))
                .help("import one machine at a time"));
        }
        if let Some(settings) = self.cufile {
            survey.cufile.get_or_insert_default().merge(settings);
        }
        survey.cufile.iter().try_for_each(|settings| CufileSpec::from_item(settings)?.check())?;
        let misplaced = self.unmodelled.iter().filter(|key| key.ends_with(')'));
        survey.warnings.extend(misplaced.map(|key| format!("cuFile ignores {key}")));
        let in_scenario = !page.within.is_empty();
        if survey.devices.is_empty() && survey.shape == Shape::List {
            survey.warnings.push(
                "the files show no GPU, drive or NIC, so their settings are laid over another machine".to_owned(),
            );
            tables::write_over(base, &survey, page)?;
            imported.record(counts(&survey.devices, 0, functions));
        } else {
            let places = locality::settle(&mut survey);
            let tables = Tables::new(&survey, &places, in_scenario);
            tables.write(page);
            imported.record(counts(&survey.devices, places.sockets, functions));
            imported.warnings.extend(tables.warnings());
            check(&tables, &self.matrix, imported)?;
        }
        if !self.unmodelled.is_empty() {
            page.comment(&format!("Keys of cufile.json that are not modelled: {}", self.unmodelled.join(", ")));
        }
        imported.record(state(&survey, &self.unmodelled));
        imported.warnings.extend(survey.warnings);
        Ok(())
    }
}

/// A sign of a fall-back wins, since GDS can work on a machine and still not be used.
fn weigh(evidence: Evidence, survey: &mut Survey, imported: &mut Imported) {
    let (fallbacks, others): (Vec<_>, Vec<_>) = evidence.facts.into_iter().partition(|fact| fact.doubt.is_some());
    survey.facts.extend(others);
    for fact in fallbacks {
        if survey.facts.iter().any(|other| other.key == fact.key && other.value == true) {
            let sign = fact.doubt.unwrap_or_default();
            survey.warnings.push(format!("the files disagree on {}, which is turned off: {sign}", fact.key));
        }
        survey.facts.insert(0, fact);
    }
    survey.warnings.extend(evidence.findings);
    if !evidence.results.is_empty() {
        imported.record(json!({"results": evidence.results}));
    }
}

fn counts(devices: &[Device], sockets: usize, nic_functions: usize) -> Json {
    let of = |kind| devices.iter().filter(move |device| device.kind == kind);
    json!({
        "sockets": sockets, "gpus": of(Kind::Gpu).count(), "nics": nic_functions,
        "nvme": of(Kind::Nvme).count(), "switches": of(Kind::Switch).count(),
    })
}

fn state(survey: &Survey, unmodelled: &[String]) -> Json {
    let facts = survey.facts.iter().rev().map(|fact| (fact.key.to_owned(), fact.value.clone()));
    let cufile = survey
        .cufile
        .iter()
        .flat_map(Item::entries)
        .flatten()
        .map(|(key, node)| (format!("cufile.{key}"), node.to_json()));
    json!({"settings": facts.chain(cufile).collect::<Json>(), "unmodelled": unmodelled})
}

/// Builds the machine from its text, so that what is printed is known to open and to give nvidia-smi's distances.
fn check(tables: &Tables, matrix: &Matrix, imported: &mut Imported) -> Result<()> {
    let mut alone = Page::default();
    tables.write(&mut alone);
    let machine =
        Item::parse(&Source::inline("the imported machine", alone.text)).and_then(|node| Machine::from_item(&node));
    let machine = machine.map_err(|cause| {
        Error::new(format!("the files describe a machine that cannot be simulated: {}", cause.message()))
    })?;
    let id = |name: &str| machine.find(name).first().copied();
    let devices = tables.named().filter(|(_, device)| device.kind != Kind::Switch).map(|(name, device)| {
        let distances = machine.gpus.iter().filter_map(|gpu| Some(machine.distance(*gpu, id(name)?).word()));
        json!({
            "name": name, "address": device.address.map(|address| address.to_string()), "label": device.label, "model": device.model,
            "link": id(name).and_then(|id| machine[id].kind.link()).map(|link| link.to_string()), "to_gpus": distances.collect::<Json>(),
        })
    });
    imported.record(json!({"devices": devices.collect::<Json>()}));
    let member = |index: usize| {
        let (column, member) = matrix.members.get_index(index)?;
        let labelled =
            tables.named().find(|(_, device)| device.label.as_ref() == member.label.as_ref().or(Some(column)));
        labelled.map_or_else(|| id(&column.to_lowercase()).filter(|_| member.kind == Kind::Gpu), |(name, _)| id(name))
    };
    let members: Vec<_> = (0..matrix.members.len()).map(member).collect();
    let differs = |((a, b), distance): &(&(usize, usize), &usize)| {
        members[*a].zip(members[*b]).is_some_and(|(a, b)| machine.distance(a, b).word() != DISTANCES[**distance])
    };
    if let count @ 1.. = matrix.distances.iter().filter(differs).count() {
        imported
            .warnings
            .push(format!("{count} of nvidia-smi's distances do not fit the machine's tree; compare with gdssim topo"));
    }
    Ok(())
}
