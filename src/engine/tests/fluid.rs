//! The engine against a fluid model, in which every transfer flows at one max-min fair rate from end to end.

use std::collections::BTreeMap;

use super::*;

const LATENCY: Time = Time::micros(80);
const DURATION: Time = Time::millis(200);

struct Reader {
    /// Links, each with the port by which it is entered.
    path: Vec<(u32, u16)>,
    bytes: u64,
}

/// A random tree of full-duplex links, with drives at some of its leaves and readers at others.
fn random_tree(seed: u64) -> (Vec<Rate>, Vec<Reader>) {
    let mut random = Random::seed_from_u64(seed);
    let (switches, drives, gpus) = (random.random_range(1..6), random.random_range(2..7), random.random_range(1..5));
    let nodes = switches + drives + gpus;
    let parents: Vec<u32> = (0..nodes).map(|node| random.random_range(0..node.clamp(1, switches))).collect();
    let mut capacities = Vec::new();
    for node in 0..nodes {
        let is_drive = (switches..switches + drives).contains(&node);
        capacities
            .extend([GB_S * if is_drive { random.random_range(3.0..8.0) } else { random.random_range(6.0..26.0) }; 2]);
    }
    let to_root = |node| -> Vec<u32> {
        std::iter::successors(Some(node), |&node| Some(parents[node as usize]).filter(|&parent| parent > 0)).collect()
    };
    let mut readers = Vec::new();
    for _ in 0..random.random_range(2..7) {
        let up = to_root(switches + random.random_range(0..drives));
        let down = to_root(switches + drives + random.random_range(0..gpus));
        let ups = up.iter().filter(|node| !down.contains(node)).map(|node| 2 * node);
        let downs = down.iter().rev().filter(|node| !up.contains(node)).map(|node| 2 * node + 1);
        let links: Vec<u32> = ups.chain(downs).collect();
        let path: Vec<_> =
            links.iter().zip([&0].into_iter().chain(&links)).map(|(&link, &from)| (link, from as u16)).collect();
        let bytes = 1 << random.random_range(17..21);
        readers.extend((0..random.random_range(1..9)).map(|_| Reader { path: path.clone(), bytes }));
    }
    (capacities, readers)
}

/// The most that each of `wants` can have of `capacity`, if those that want less leave the rest to the others.
fn water_level(capacity: f64, mut wants: Vec<f64>) -> f64 {
    wants.sort_by(f64::total_cmp);
    let mut left = capacity;
    for (index, &want) in wants.iter().enumerate() {
        let level = left / (wants.len() - index) as f64;
        if want >= level {
            return level;
        }
        left -= want;
    }
    unreachable!("one of them wants everything")
}

/// Max-min rates, fair by port. Each link offers each flow its fair share given what other links offer the rest,
/// until the offers settle.
fn fair_rates(capacities: &[Rate], paths: &[&[(u32, u16)]]) -> Vec<f64> {
    let mut offers: Vec<Vec<f64>> = paths.iter().map(|path| vec![f64::INFINITY; path.len()]).collect();
    for _ in 0..50 {
        let before = offers.clone();
        for (flow, path) in paths.iter().enumerate() {
            for (hop, &(link, port)) in path.iter().enumerate() {
                let mut wants = BTreeMap::from([(port, vec![f64::INFINITY])]);
                for (other, path) in paths.iter().enumerate().filter(|other| other.0 != flow) {
                    let Some(at) = path.iter().position(|hop| hop.0 == link) else { continue };
                    let elsewhere = offers[other].iter().enumerate().filter(|offer| offer.0 != at);
                    wants
                        .entry(path[at].1)
                        .or_default()
                        .push(elsewhere.fold(f64::INFINITY, |least, offer| least.min(*offer.1)));
                }
                let of_port =
                    water_level(capacities[link as usize].0, wants.values().map(|port| port.iter().sum()).collect());
                offers[flow][hop] = water_level(of_port, wants.remove(&port).unwrap());
            }
        }
        if offers.iter().flatten().zip(before.iter().flatten()).all(|(new, old)| (new - old).abs() < 1e-6 * new) {
            break;
        }
    }
    offers.iter().map(|offers| offers.iter().copied().fold(f64::INFINITY, f64::min)).collect()
}

/// Bytes a second, by the fluid model. Readers on one path are alike, so rates are kept for each mix of paths.
fn fluid_throughput(capacities: &[Rate], readers: &[Reader], duration: f64) -> f64 {
    let (mut jitter, mut known) = (crate::engine::jitter::Jitter::new(5), BTreeMap::new());
    // Each reader waits until `wakes`, and then has `left` bytes to move.
    let mut wakes: Vec<f64> = readers.iter().map(|_| jitter.draw(LATENCY * 5.0, 1.0).as_secs()).collect();
    let mut left: Vec<f64> = readers.iter().map(|reader| reader.bytes as f64).collect();
    let (mut now, mut moved) = (0.0, 0.0);
    while now < duration {
        let moving: Vec<usize> = (0..readers.len()).filter(|&reader| wakes[reader] <= now).collect();
        let paths: Vec<_> = moving.iter().map(|&reader| &readers[reader].path[..]).collect();
        let rates = known.entry(paths).or_insert_with_key(|paths| fair_rates(capacities, paths));
        let ends = moving.iter().zip(&*rates).map(|(&reader, rate)| now + left[reader] / rate);
        let edges = [0.2 * duration, duration].into_iter().chain(wakes.iter().copied());
        let next = ends.chain(edges.filter(|&at| at > now)).fold(f64::INFINITY, f64::min);
        for (&reader, rate) in moving.iter().zip(&*rates) {
            left[reader] -= rate * (next - now);
            moved += if now >= 0.2 * duration { rate * (next - now) } else { 0.0 };
            if left[reader] < 1e-3 {
                (left[reader], wakes[reader]) =
                    (readers[reader].bytes as f64, next + jitter.draw(LATENCY, 0.2).as_secs());
            }
        }
        now = next;
    }
    moved / (0.8 * duration)
}

fn engine_throughput(capacities: &[Rate], readers: &[Reader], chunk: Option<Bytes>) -> f64 {
    let mut engine = Engine::new(&Resources { links: capacities.to_vec(), pools: Vec::new() }, 1);
    engine.set_chunk(chunk);
    let rates = closed_loop(&mut engine, readers.len(), DURATION, |reader, route| {
        route.wait(ANY, LATENCY, 0.2);
        send(route, readers[reader].bytes, &readers[reader].path);
    });
    rates.iter().zip(readers).map(|(rate, reader)| rate * reader.bytes as f64).sum()
}

#[test]
fn the_fluid_model_shares_by_port_and_passes_on_what_a_slow_flow_leaves() {
    // Link 0 has two ports. The first has one flow, held to 1 by link 1. The second has three.
    let (slow, fast) = (&[(1, 0), (0, 0)][..], &[(0, 1)][..]);
    assert_eq!(fair_rates(&[Rate(10.0), Rate(1.0)], &[slow, fast, fast, fast]), [1.0, 3.0, 3.0, 3.0]);
    assert_eq!(fair_rates(&[Rate(12.0), Rate(9.0)], &[slow, fast, fast, fast]), [6.0, 2.0, 2.0, 2.0]);
}

/// A whole transfer can run ahead on one link while it lags on another, as if buffers between them were deep. Where
/// two links are nearly full at once that is worth up to 5%, on three of these trees, and small chunks take it away.
#[test]
fn throughput_is_within_three_per_cent_of_the_fluid_model_on_all_but_a_few_random_trees() {
    let mut errors = Vec::new();
    for seed in 0..150 {
        let (capacities, readers) = random_tree(seed);
        let fluid = fluid_throughput(&capacities, &readers, DURATION.as_secs());
        let error = (engine_throughput(&capacities, &readers, None) / fluid - 1.0).abs();
        if error > 0.03 {
            assert_near(engine_throughput(&capacities, &readers, Some(Bytes::kib(4))), fluid, 0.03);
        }
        errors.push(error);
    }
    errors.sort_by(f64::total_cmp);
    assert!(errors[75] < 0.001 && errors[146] < 0.03 && errors[149] < 0.055, "{errors:.3?}");
}
