//! A network card is counted once, with the ports that are up and the rate that they run at.

use serde_json::{Value, json};

use super::{machine, text_of, warnings};
use crate::support::Sandbox;

/// ibstat's lines for adapters, each with its model, its card, its state and its rate.
fn ibstat(adapters: &[(u32, u32, &str, u32)]) -> String {
    let lines = |(number, (model, card, state, rate)): (usize, &(u32, u32, &str, u32))| {
        format!(
            "CA 'mlx5_{number}'\n\tCA type: MT{model}\n\tSystem image GUID: 0x{card:016x}\n\
             \tPort 1:\n\t\tState: {state}\n\t\tRate: {rate}\n"
        )
    };
    adapters.iter().enumerate().map(lines).collect()
}

/// The count, the ports and the rate of the NICs.
fn nics(texts: &[&str]) -> Value {
    let nic = &machine(texts)["nic"]["nic"];
    json!([nic["count"], nic["ports"], nic["rate"]])
}

#[test]
fn the_live_ports_of_one_card_share_its_link() {
    let (up, down) = ((4129, 7, "Active", 100), (4129, 7, "Down", 40));
    for (adapters, wanted) in [
        (vec![up; 4], json!([1, 4, "100 Gb/s"])),
        (vec![down, up], json!([1, null, "100 Gb/s"])),
        (vec![up, (4129, 7, "Active", 200)], json!([1, 2, "150 Gb/s"])),
        (vec![up, (4126, 7, "Active", 100), (4126, 7, "Active", 100)], json!([1, null, "100 Gb/s"])),
        (vec![up, (4129, 8, "Active", 100), (4129, 9, "Down", 10)], json!([2, null, "100 Gb/s"])),
        (vec![(4129, 0, "Active", 100); 2], json!([2, null, "100 Gb/s"])),
    ] {
        let text = ibstat(&adapters);
        assert_eq!(nics(&[&text]), wanted, "{text}");
        assert_eq!(Sandbox::new().write("a", &text).json(&["import", "a"])["nics"], adapters.len());
    }
    assert_eq!(nics(&[&ibstat(&[up, up]).repeat(2)]), json!([1, 2, "100 Gb/s"]));
    assert_eq!(nics(&["CA 'mlx5_0'\n\t\tRate: 200\n"]), json!([1, null, "200 Gb/s"]));
    assert_eq!(machine(&[&text_of("ibstat.txt")])["nic"]["nic"]["part"], "connectx-7");
    assert!(warnings(&text_of("ibstat.txt")).ends_with("no port is active on mlx5_1; what is down is left out\"]"));
}

#[test]
fn ibstat_tells_which_of_another_tools_ports_are_one_card_and_which_are_up() {
    let matrix = "\tGPU0\tmlx5_0\tmlx5_1\nGPU0\t X \tPHB\tPHB\nmlx5_0\tPHB\t X \tPIX\nmlx5_1\tPHB\tPIX\t X \n";
    let listed = "01:00.0 Infiniband controller: Mellanox Technologies MT2910 Family [ConnectX-7]\n";
    let (listed, up) = (format!("{listed}{}", listed.replace("00.0", "00.1")), (4129, 7, "Active", 100));
    assert!(warnings(matrix).contains("mlx5_0, mlx5_1 may be ports of fewer cards"));
    for other in [matrix, &listed] {
        assert_eq!(nics(&[other, &ibstat(&[up, up])]), json!([1, 2, "100 Gb/s"]));
        assert_eq!(nics(&[&ibstat(&[(4129, 7, "Down", 40), up]), other]), json!([1, null, "100 Gb/s"]));
    }
}

#[test]
fn nccls_functions_of_one_slot_are_one_card_and_its_rate_wins_over_a_name() {
    let port = |function| {
        format!(r#"<pci busid="0000:01:00.{function}"><nic><net name="mlx5_{function}" speed="25000"/></nic></pci>"#)
    };
    let dump = format!(r#"<system><cpu numaid="0">{}{}</cpu></system>"#, port(0), port(1));
    assert_eq!(nics(&[&dump]), json!([1, 2, "25 Gb/s"]));
    let tree = "-[0000:00]---01.0-[01]--+-00.0  Mellanox Technologies 100GbE adapter\n\
        \x20                       \\-00.1  Mellanox Technologies 100GbE adapter\n";
    assert_eq!((nics(&[tree]), nics(&[tree, &dump])), (json!([1, 2, "100 Gb/s"]), json!([1, 2, "25 Gb/s"])));
}

#[test]
fn hwloc_shows_a_port_that_is_down() {
    let port = |function, state| {
        format!(
            r#"<object type="PCIDev" pci_busid="0000:01:00.{function}" pci_type="0207 [15b3:1021] [15b3:0001] 00">
            <object type="OSDev" name="mlx5_{function}"><info name="Port1State" value="{state}"/></object></object>"#
        )
    };
    let file = |second| {
        let start = r#"<topology version="2.0"><object type="Machine"><object type="Package"/>"#;
        format!("{start}{}{}</object></topology>", port(0, 4), port(1, second))
    };
    assert_eq!((&nics(&[&file(4)])[1], &nics(&[&file(1)])[1]), (&json!(2), &Value::Null));
}

#[test]
fn a_models_number_is_no_rate() {
    for (name, wanted) in [
        ("I210 Gigabit Network Connection", "1 Gb/s"),
        ("82576 Gigabit Network Connection", "1 Gb/s"),
        ("82599ES 10-Gigabit SFI/SFP+ Network Connection", "10 Gb/s"),
        ("Example 25 Gigabit Adapter", "25 Gb/s"),
    ] {
        assert_eq!(nics(&[&format!("01:00.0 Ethernet controller: Intel Corporation {name}\n")])[2], wanted);
    }
}
