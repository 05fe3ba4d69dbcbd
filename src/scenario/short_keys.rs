//! Finding the whole key that a bare one stands for, as `threads` does for `job.load.threads`.

use super::spec::ScenarioSpec;
use crate::input::settings::{Key, Settings};
use crate::input::{Item, Result, join_key};
use crate::path::spec::StorageSpec;
use crate::topology::spec::{CufileSpec, PlatformSpec, SoftwareSpec};
use crate::workload::spec::ai::{CheckpointSpec, KvCacheSpec, ModelLoadSpec, TrainingSpec};
use crate::workload::spec::{JobSpec, SyntheticSpec};

/// The whole key for `name` in the resolved scenario `whole`, if it is not one itself and some table has it.
pub fn whole_key(whole: &Item, name: &str, value: &Item) -> Result<Option<String>> {
    // `library` and `storage` are tables of the scenario, and names in a job.
    let is_a_jobs = ["library", "storage"].contains(&name) && value.as_text().is_some();
    let declares = |keys: &[Key]| keys.iter().any(|key| key.name == name);
    let names = |place: &[&str]| -> Vec<&str> {
        whole.at(place).and_then(|it| it.entries().ok()).into_iter().flatten().map(|(name, _)| name.as_str()).collect()
    };
    let clients = names(&["topology", "nodes"]).into_iter().map(|group| vec!["topology", "nodes", group, "machine"]);
    let mut machines: Vec<Vec<&str>> = clients.chain([vec!["topology"]]).collect();
    machines.retain(|machine| whole.at(machine).is_some_and(|machine| machine.get("gpu").is_some()));
    let mut places: Vec<Vec<&str>> = Vec::new();
    for (table, is_there) in
        [("job", declares(JobSpec::KEYS) || declares(SyntheticSpec::KEYS)), ("storage", declares(StorageSpec::KEYS))]
    {
        places.extend(names(&[table]).into_iter().filter(|_| is_there).map(|entry| vec![table, entry]));
    }
    for (table, keys) in [
        ("training", TrainingSpec::KEYS),
        ("checkpoint", CheckpointSpec::KEYS),
        ("model_load", ModelLoadSpec::KEYS),
        ("kv_cache", KvCacheSpec::KEYS),
    ] {
        let own = names(&["job"]).into_iter().map(|job| vec!["job", job, table]);
        places.extend(own.filter(|place| declares(keys) && whole.at(place).is_some()));
    }
    for (table, keys) in [("platform", PlatformSpec::KEYS), ("software", SoftwareSpec::KEYS)] {
        places.extend(machines.iter().filter(|_| declares(keys)).map(|machine| [machine, &[table][..]].concat()));
    }
    places.extend(declares(CufileSpec::KEYS).then(|| vec!["cufile"]));
    let keys: Vec<String> = places.iter().map(|place| join_key(&[place, &[name][..]].concat())).collect();
    match &keys[..] {
        _ if declares(ScenarioSpec::KEYS) && !is_a_jobs => Ok(None),
        [] => Ok(None),
        [only] => Ok(Some(only.clone())),
        several => Err(value
            .origin
            .error(format!("`{name}` could stand for several keys"))
            .help(format!("use one of: {}", several.join(", ")))),
    }
}
