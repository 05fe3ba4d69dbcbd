//! The file format described for editors and for people: a JSON Schema and a reference page.
//!
//! Both derive from the tables' own declarations, so neither can fall behind the reader.

use serde_json::{Value as Json, json};

use crate::formats::trace::TraceOptions;
use crate::input::FromItem;
use crate::input::settings::{Key, Settings};
use crate::path::spec::{LibrarySpec, ProtocolSpec, StorageSpec};
use crate::scenario::spec::{EventSpec, ScenarioSpec};
use crate::study::plan::{PlanSpec, Targets};
use crate::study::sweep::SweepSpec;
use crate::topology::catalogue;
use crate::topology::spec::*;
use crate::workload::spec::ai::{CheckpointSpec, KvCacheSpec, ModelLoadSpec, TrainingSpec};
use crate::workload::spec::{AiSpec, JobSpec, ReplaySpec, SyntheticSpec};

fn named(table: Json) -> Json {
    json!({"type": "object", "additionalProperties": table})
}

fn with_parts(kind: &str, mut table: Json) -> Json {
    table["properties"]["part"]["enum"] = catalogue::parts(kind).keys().map(String::as_str).collect();
    named(table)
}

/// Replaces the schemas of keys that are read in a later step, and keeps their descriptions.
fn refine<const N: usize>(mut table: Json, keys: [(&str, Json); N]) -> Json {
    for (key, mut schema) in keys {
        schema["description"] = table["properties"][key]["description"].take();
        table["properties"][key] = schema;
    }
    table
}

/// The JSON Schema of a scenario.
pub fn schema() -> Json {
    let reference = |name: &str| json!({"$ref": format!("#/definitions/{name}")});
    let name = json!({"type": "string", "examples": catalogue::machines()});
    let cufile = json!({"anyOf": [{"type": "string"}, CufileSpec::schema()]});
    let machine = refine(
        MachineSpec::schema(),
        [
            ("socket", with_parts("socket", SocketSpec::schema())),
            ("switch", with_parts("switch", SwitchSpec::schema())),
            ("gpu", with_parts("gpu", GpuSpec::schema())),
            ("nvme", with_parts("nvme", NvmeSpec::schema())),
            ("nic", with_parts("nic", NicSpec::schema())),
            ("cufile", cufile.clone()),
        ],
    );
    let nodes = refine(NodesSpec::schema(), [("machine", json!({"anyOf": [name, reference("machine")]}))]);
    let cluster = refine(
        ClusterSpec::schema(),
        [
            ("nodes", named(nodes)),
            ("fabric", named(FabricSpec::schema())),
            ("appliance", with_parts("appliance", ApplianceSpec::schema())),
        ],
    );
    let mut scenario = refine(
        ScenarioSpec::schema(),
        [
            ("topology", json!({"anyOf": [name, reference("machine"), reference("cluster")]})),
            ("cufile", cufile),
            ("protocol", named(ProtocolSpec::schema())),
            ("library", named(LibrarySpec::schema())),
            ("sweep", SweepSpec::schema()),
            ("plan", PlanSpec::schema()),
        ],
    );
    scenario["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    scenario["title"] = "gdssim scenario".into();
    scenario["definitions"] = json!({"machine": machine, "cluster": cluster});
    scenario
}

const TABLES: &[(&str, &[Key])] = &[
    ("Scenario", ScenarioSpec::KEYS),
    ("`[job.NAME]`", JobSpec::KEYS),
    ("`[job.NAME]`: threads that read or write", SyntheticSpec::KEYS),
    ("`[job.NAME]`: a trace", ReplaySpec::KEYS),
    ("`[job.NAME]`: an AI workload", AiSpec::KEYS),
    ("`[job.NAME.trace]`", TraceOptions::KEYS),
    ("`[job.NAME.training]`", TrainingSpec::KEYS),
    ("`[job.NAME.checkpoint]`", CheckpointSpec::KEYS),
    ("`[job.NAME.model_load]`", ModelLoadSpec::KEYS),
    ("`[job.NAME.kv_cache]`", KvCacheSpec::KEYS),
    ("`[storage.NAME]`", StorageSpec::KEYS),
    ("`[protocol.NAME]`", ProtocolSpec::KEYS),
    ("`[library.NAME]`", LibrarySpec::KEYS),
    ("`[event.NAME]`", EventSpec::KEYS),
    ("`[plan]`", PlanSpec::KEYS),
    ("Targets, in `[expect]` and `[plan]`", Targets::KEYS),
    ("Machine", MachineSpec::KEYS),
    ("`[socket.NAME]`", SocketSpec::KEYS),
    ("`[switch.NAME]`", SwitchSpec::KEYS),
    ("`[gpu.NAME]`", GpuSpec::KEYS),
    ("`[nvme.NAME]`", NvmeSpec::KEYS),
    ("`[nic.NAME]`", NicSpec::KEYS),
    ("`[nvlink.NAME]`", NvlinkSpec::KEYS),
    ("`[platform]`", PlatformSpec::KEYS),
    ("`[software]`", SoftwareSpec::KEYS),
    ("`[cufile]`", CufileSpec::KEYS),
    ("Cluster", ClusterSpec::KEYS),
    ("`[nodes.NAME]`", NodesSpec::KEYS),
    ("`[appliance.NAME]`", ApplianceSpec::KEYS),
    ("`[fabric.NAME]`", FabricSpec::KEYS),
];

const INTRODUCTION: &str = "# Key reference

Every key of the file format, with its default and where that comes from. [Scenarios](scenarios.md) explains how
they fit together. `gdssim schema --markdown` prints this page.
";

/// The reference page, in Markdown.
pub fn reference() -> String {
    let row = |key: &Key| {
        let kind = (key.schema)()["title"].as_str().unwrap_or_default().to_owned();
        let default = key.default.map_or(String::new(), |default| format!("`{default}`"));
        let basis = key.basis.map_or(String::new(), |basis| format!(" ({basis})"));
        format!("| `{}` | {kind} | {} | {default}{basis} |\n", key.name, key.doc.trim().replace('|', "\\|"))
    };
    let section = |(title, keys): &(&str, &[Key])| {
        format!(
            "\n## {title}\n\n| key | value | meaning | default |\n|---|---|---|---|\n{}",
            keys.iter().map(row).collect::<String>()
        )
    };
    INTRODUCTION.to_owned() + &TABLES.iter().map(section).collect::<String>()
}
