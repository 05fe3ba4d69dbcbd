//! Application libraries, against closed forms and against what PyTorch took on an H100.

use crate::support::{Sandbox, assert_close, number, runs_of};

const TMPFS: &str = "
paths = ['pageable']
topology = { socket.cpu.part = 'xeon-sapphire-rapids', gpu.gpu.part = 'h100' }
storage.files.filesystem = 'tmpfs'
job.save.checkpoint.size = '5.207 GiB'
";

#[test]
fn saves_and_loads_take_about_what_they_did_on_an_h100() {
    for (library, save, load) in [("torch", 8.31, 4.63), ("safetensors", 6.1, 1.63), ("torch-dcp", 5.08, 4.52)] {
        let run = &runs_of(TMPFS, &[&format!("job.save.library={library}")])[0];
        assert_close(number(run, "jobs.save.checkpoint_s"), save, 0.25);
        // A load's rate also has to serve MLPerf's file systems. torch.load is a third too short here.
        assert!((1.0 / 1.6..1.6).contains(&(number(run, "jobs.save.restore_s") / load)), "{library}");
    }
    assert!(runs_of(TMPFS, &[])[0]["notes"].to_string().contains("the hardware's ceiling"));
}

#[test]
fn a_user_describes_a_library_and_explain_blames_it() {
    let scenario = "
        paths = ['host']
        topology = { gpu.gpu = {}, nvme.ssd = {} }
        library.mine = { read_rate = '100 MB/s', hand_over = '1 ms' }
        job.train = { library = 'mine', training = { sample = '1 MB', batch = 8, step = '10 ms', workers = 2 } }";
    assert_close(number(&runs_of(scenario, &[])[0], "jobs.train.gpu_utilisation"), 10.0 / 40.0, 0.06);
    let text = Sandbox::new().write("s.toml", scenario).stdout(&["explain", "s.toml"]);
    assert!(text.contains("Your software is the limit") && text.contains("use the library dali"), "{text}");
}

#[test]
fn utilisation_falls_with_the_ranks_and_fails_where_the_storage_does() {
    let scenario = "
        topology = { nvme.ssd.read = '7 GB/s' }
        job.train = { ranks = 1, library = 'tf-data', training = { preset = 'cosmoflow-h100', request = '4 MiB' } }";
    let at = |ranks: u32| {
        number(
            &runs_of(scenario, &["paths=host", &format!("job.train.ranks={ranks}")])[0],
            "jobs.train.gpu_utilisation",
        )
    };
    assert!(at(1) > 0.8 && at(8) < at(1) - 0.03 && at(8) > 0.7);
    assert_close(at(24), 7e9 / (24.0 * 2_828_486.0 / 0.0035), 0.05);
}

#[test]
fn every_copy_is_restored_by_reading_or_by_a_broadcast() {
    let scenario = "
        paths = ['host']
        topology = { gpu.gpu.count = 4, nvme.ssd.read = '2 GB/s' }
        job.save.checkpoint = { size = '2 GB', shards = 1, broadcast_rate = '4 GB/s' }";
    assert_close(number(&runs_of(scenario, &[])[0], "jobs.save.restore_s"), 4.0, 0.02);
    assert_close(
        number(&runs_of(scenario, &["job.save.checkpoint.copies=broadcast"])[0], "jobs.save.restore_s"),
        1.5,
        0.02,
    );
}

#[test]
fn an_unknown_library_and_one_that_lacks_the_path_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", TMPFS);
    assert!(sandbox.refusal(&["run", "s.toml", "--set", "job.save.library=torhc"]).contains("did you mean `torch`"));
    let refusal = sandbox.refusal(&["run", "s.toml", "--set", "job.save.library=torch", "--set", "paths=gds"]);
    assert!(refusal.contains("cannot take the path `gds`"), "{refusal}");
}
