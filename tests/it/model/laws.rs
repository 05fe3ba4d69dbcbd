//! Laws that every system obeys, on systems drawn at random. `PROPTEST_CASES` tries more of them.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::random_system::{Load, Place, System, finite_job, load, run_of, system};
use super::*;

fn config(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Config::default() }
}

/// A run that is long enough for so many I/Os, by a first look at its rate.
fn duration(system: &System, load: &Load, ios: f64) -> String {
    let first_look = system.run(&format!("duration = '20 ms'\njob.a = {{ {} }}", load.keys()));
    // A buffered reader's cycle is its window of read-ahead, which is up to 15 MiB.
    let windows = f64::from(system.clients * system.gpus * load.threads) * 16.0 * 15_360.0 / f64::from(load.kib);
    let ios = if system.is_buffered() && load.op == "read" { ios.max(windows.min(2e5)) } else { ios };
    format!("duration = '{} ms'", (ios / number(job(&first_look), "iops") * 1e3).clamp(1.0, 20e3).ceil())
}

fn steady(system: &System, load: &Load) -> Value {
    system.run(&format!("{}\njob.a = {{ {} }}", duration(system, load, 4000.0), load.keys()))
}

/// The throughput of all jobs, and the width of its interval either way.
fn total(run: &Value) -> (f64, f64) {
    let jobs = run["jobs"].as_object().unwrap().values();
    let margin = |job: &Value| {
        job["intervals"]["gib_s"][0].as_f64().map_or(0.1 * number(job, "gib_s"), |low| number(job, "gib_s") - low)
    };
    jobs.fold((0.0, 0.0), |sum, job| (sum.0 + number(job, "gib_s"), sum.1 + margin(job)))
}

/// By what share `b` exceeds `a` beyond their noise; negative where it falls short.
fn excess((a, a_noise): (f64, f64), (b, b_noise): (f64, f64)) -> f64 {
    ((b - a).abs() - a_noise - b_noise).max(0.0).copysign(b - a) / a
}

fn assert_within_capacity(system: &System, run: &Value) -> Result<(), TestCaseError> {
    let network =
        if system.place == Place::Local { f64::INFINITY } else { f64::from(system.clients * system.nic_gb) / 4.0 };
    // Reads and writes each have a direction of the network to themselves.
    let directions = ["reads", "writes"].iter().filter(|op| number(job(run), op) > 0.0).count().max(1) as f64;
    let limit = from_gb_s(system.storage_gb_s().min(network * directions)) * 1.0001;
    let series = job(run)["gib_s_over_time"].as_array().unwrap().iter().filter_map(Value::as_f64);
    let highest = series.chain(job(run)["intervals"]["gib_s"][1].as_f64()).fold(gib_s(run), f64::max);
    prop_assert!(highest <= limit, "{highest} is over {limit}");
    Ok(())
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn no_rate_exceeds_the_hardware_in_any_window(system in system(), load in load(), job in finite_job(), rate in 100..20_000) {
        prop_assume!(!system.is_buffered());
        let (keys, brief) = (load.keys(), duration(&system, &load, 200.0));
        let open = format!("op = '{}', size = '{} KiB', rate = {rate}", load.op, load.kib.min(1024));
        for more in [format!("{brief}\njob.a = {{ {keys} }}"), format!("duration = '30 ms'\njob.a = {{ {open} }}"), format!("job.a = {{ {job} }}")] {
            assert_within_capacity(&system, &system.run(&more))?;
        }
    }

    #[test]
    fn requests_in_flight_are_their_rate_times_their_latency(system in system(), load in load()) {
        let run = system.run(&format!("{}\njob.a = {{ {}, refill = true }}", duration(&system, &load, 4000.0), load.keys()));
        let in_flight = number(job(&run), "iops") * number(job(&run), "latency_us.mean") / 1e6;
        prop_assert!((in_flight / f64::from(system.clients * system.gpus * load.threads) - 1.0).abs() < 0.03, "{in_flight}");
    }

    #[test]
    fn more_or_faster_hardware_never_hurts(system in system(), load in load(), which in 0..4) {
        let mut better = system.clone();
        *[&mut better.cores, &mut better.nic_gb, &mut better.store_gb_s, &mut better.stores][which as usize] *= 2;
        let (before, after) = (total(&steady(&system, &load)), total(&steady(&better, &load)));
        prop_assert!(excess(before, after) > -0.02, "{before:?} became {after:?}");
    }

    #[test]
    fn doubling_everything_doubles_throughput(system in system(), load in load()) {
        // A few requests that pick their drives by chance leave more of them idle, the more there are.
        let load = Load { threads: if system.place == Place::Local { load.threads } else { 64 }, kib: load.kib.min(1024), ..load };
        let stores = system.stores * if system.place == Place::Local { 1 } else { 2 };
        let ((rate, noise), after) = (total(&steady(&system, &load)), total(&steady(&System { clients: 2 * system.clients, stores, ..system.clone() }, &load)));
        prop_assert!(excess((2.0 * rate, 2.0 * noise), after).abs() < 0.1, "{rate} became {after:?}");
    }

    #[test]
    fn names_and_the_order_of_tables_do_not_matter(system in system(), loads in [load(), load()]) {
        let mut tables = system.tables();
        tables.extend([duration(&system, &loads[0], 4000.0), format!("job.a = {{ {} }}\n", loads[0].keys()), format!("job.b = {{ {} }}\n", loads[1].keys())]);
        let before = run_of(&tables.join("\n"));
        tables.reverse();
        let after = run_of(&tables.join("\n").replace("store", "array").replace("nodes.client", "nodes.z").replace("ssd", "disk"));
        prop_assert!(excess(total(&before), total(&after)).abs() < 0.02, "{:?} became {:?}", total(&before), total(&after));
    }

    #[test]
    fn a_job_split_in_two_changes_nothing(system in system(), load in load()) {
        // Two batches are not one, so those are split by GPU.
        let system = System { gpus: 2, ..system };
        let half = Load { threads: load.threads / 2, ..load }.keys();
        let jobs = match system.path {
            "gds-batch" => format!("job.a = {{ {0}, gpus = 'client.gpu0' }}\njob.b = {{ {0}, gpus = 'client.gpu1' }}", load.keys()),
            _ => format!("job.a = {{ {half} }}\njob.b = {{ {half} }}"),
        };
        let (whole, split) = (total(&steady(&system, &load)), total(&system.run(&format!("{}\n{jobs}", duration(&system, &load, 4000.0)))));
        prop_assert!(excess(whole, split).abs() < 0.02, "{whole:?} became {split:?}");
    }

    #[test]
    fn an_open_loop_is_flagged_if_and_only_if_it_is_overloaded(system in system(), load in load(), depth in 1..=8_u32) {
        let load = Load { threads: load.threads * depth, kib: load.kib.min(1024), ..load };
        let length = duration(&system, &load, 4000.0);
        let capacity = system.run(&format!("{length}\njob.a = {{ {}, refill = true }}", load.keys()));
        for (share, flagged) in [(0.5, false), (1.2, true)] {
            let rate = share * number(job(&capacity), "iops") / f64::from(system.clients * system.gpus);
            let run = system.run(&format!("{length}\njob.a = {{ {}, rate = {rate:.1} }}", load.keys()));
            // Read-ahead can serve more to threads that take turns than to threads that never pause, and so keep up.
            let reads_ahead = system.is_buffered() && load.op == "read" && number(job(&run), "iops") > 1.17 * number(job(&capacity), "iops");
            prop_assume!(job(&run)["unsteady"] == false || flagged);
            prop_assert_eq!(&job(&run)["backlog_growing"], flagged && !reads_ahead, "at {} of its capacity", share);
        }
    }
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn an_automatic_stop_agrees_with_a_long_run_of_another_seed(system in system(), load in load()) {
        let job = format!("job.a = {{ {} }}", load.keys());
        let automatic = system.run(&job);
        let long = system.run(&format!("{job}\nseed = 7\nduration = '{} s'", 3.0 * number(&automatic, "simulated_s")));
        let allowed = if automatic["stopped"] == "converged" { 0.01 } else { total(&automatic).1 / gib_s(&automatic) };
        prop_assert!((gib_s(&long) / gib_s(&automatic) - 1.0).abs() <= allowed + total(&long).1 / gib_s(&long) / 2.0, "{:?} and {:?}", total(&automatic), total(&long));
    }
}
