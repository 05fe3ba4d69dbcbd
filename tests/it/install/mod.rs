//! What an installed binary offers besides simulations: its lists, its schema and its manual.

mod imports;
mod layers;

use crate::support::{Sandbox, repository_file};

#[test]
fn the_key_reference_is_current() {
    let stored = std::fs::read_to_string(repository_file("docs/keys.md")).unwrap();
    assert!(stored == Sandbox::new().stdout(&["schema", "--markdown"]), "run: gdssim schema --markdown > docs/keys.md");
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let sandbox = Sandbox::new();
    assert!(sandbox.stdout(&["completions", "bash"]).contains("--measured"));
    assert!(sandbox.stdout(&["man"]).contains(".TH gdssim") && sandbox.stdout(&["man", "run"]).contains("KEY=VALUE"));
}

#[test]
fn every_command_has_examples_in_its_help() {
    let sandbox = Sandbox::new();
    let help = sandbox.stdout(&["--help"]);
    let commands = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<_> = commands
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect();
    assert!(names.len() > 10);
    names.iter().for_each(|name| assert!(sandbox.stdout(&[name, "--help"]).contains("Example"), "{name}"));
}

#[test]
fn colour_is_forced_on_and_off_by_the_usual_variables() {
    let coloured = |more: &str| {
        Sandbox::new()
            .command(&["list"])
            .env_remove("NO_COLOR")
            .env("CLICOLOR_FORCE", "1")
            .env(more, "1")
            .output()
            .unwrap()
            .stdout
            .contains(&0x1b)
    };
    assert!(coloured("UNRELATED") && !coloured("NO_COLOR"));
}

#[test]
fn every_built_in_machine_runs_from_an_empty_folder_as_it_is_listed() {
    let sandbox = Sandbox::new();
    let machines = sandbox.json(&["list", "machines"]);
    for name in machines
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["name"].as_str().unwrap())
        .filter(|name| *name != "nvmeof-target")
    {
        let by_name = sandbox.json(&["run", name]);
        sandbox.write("copy.toml", sandbox.stdout(&["list", name]));
        assert_eq!(sandbox.json(&["run", "copy.toml"])["runs"], by_name["runs"], "{name}");
    }
    assert!(sandbox.stdout(&["list", "h100"]).contains("bar1 = \"128 GiB\"  # lspci"));
}
