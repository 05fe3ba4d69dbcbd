//! The closed form against the engine, from one thread to saturation.

use super::*;

const LATENCY: Time = Time::micros(80);
const CORES: PoolId = PoolId(0);
const LOCK: PoolId = PoolId(1);
const SLOTS: PoolId = PoolId(2);

/// Four drives, then two faster links.
fn resources() -> Resources {
    Resources { links: [1.0, 1.0, 1.0, 1.0, 3.0, 3.0].map(|speed| GB_S * speed).into(), pools: vec![8, 1, 4] }
}

fn read(route: &mut Route, drive: u32, bytes: u64) {
    route.wait(ANY, LATENCY, 0.3);
    send(route, bytes, &[(drive, 0), (4, 0), (5, 0)]);
}

fn striped(route: &mut Route, pieces: u32, window: u32) {
    let fork = route.fork(window);
    for piece in 0..pieces {
        let branch = route.branch();
        read(route, piece % 4, 30_000);
        route.end(branch);
    }
    route.end(fork);
}

fn holding(route: &mut Route, pool: PoolId, tokens: u32, inside: impl FnOnce(&mut Route)) {
    route.take(ANY, pool, tokens);
    inside(route);
    route.give(pool, tokens);
}

/// Checks the estimate at several thread counts, for routes drawn at random from `routes`.
#[track_caller]
fn assert_follows_engine(routes: &[Route], tolerance: f64) {
    let errors = [1, 2, 4, 8, 16, 64].map(|threads| {
        let class = CustomerClass { routes, population: threads as f64, think: Time::ZERO, batch: 1 };
        let estimate = estimate(&resources(), &[class])[0];
        assert_near(estimate.per_second * estimate.latency.as_secs(), threads as f64, 1e-6);
        let mut random = Random::seed_from_u64(3);
        let duration = Time::from_secs(10_000.0 / estimate.per_second);
        let fill = |_, route: &mut Route| route.clone_from(&routes[random.random_range(0..routes.len())]);
        let simulated: f64 = closed_loop(&mut Engine::new(&resources(), 1), threads, duration, fill).iter().sum();
        estimate.per_second / simulated - 1.0
    });
    assert!(errors.iter().all(|error| error.abs() < tolerance), "{errors:.3?}");
}

#[test]
fn it_follows_one_drive_into_saturation() {
    assert_follows_engine(&[route(|route| read(route, 0, 20_000))], 0.03);
}

#[test]
fn it_follows_reads_spread_over_drives() {
    assert_follows_engine(&[0, 1, 2, 3].map(|drive| route(|route| read(route, drive, 100_000))), 0.1);
}

#[test]
fn it_follows_a_lock() {
    let locked = route(|route| {
        route.occupy(ANY, LOCK, Time::micros(15));
        read(route, 0, 4_000);
    });
    assert_follows_engine(&[locked], 0.1);
}

#[test]
fn it_follows_a_pool_of_cores() {
    let computed = route(|route| {
        route.occupy(ANY, CORES, Time::micros(100));
        read(route, 0, 4_000);
    });
    assert_follows_engine(&[computed], 0.07);
}

#[test]
fn it_follows_tokens_held_across_a_transfer() {
    for (pool, tokens) in [(LOCK, 1), (SLOTS, 1), (SLOTS, 2)] {
        assert_follows_engine(&[route(|route| holding(route, pool, tokens, |route| read(route, 0, 30_000)))], 0.07);
    }
}

#[test]
fn it_follows_nested_pools() {
    let nested = route(|route| {
        holding(route, CORES, 1, |route| {
            holding(route, SLOTS, 1, |route| read(route, 0, 10_000));
            route.occupy(ANY, LOCK, Time::micros(20));
        });
    });
    assert_follows_engine(&[nested], 0.1);
}

#[test]
fn it_follows_forks() {
    for (pieces, window) in [(4, 4), (16, 16), (8, 2), (8, 1)] {
        assert_follows_engine(&[route(|route| striped(route, pieces, window))], 0.1);
    }
}

#[test]
fn a_batch_runs_like_a_fork() {
    let reads = [0, 1, 2, 3].map(|drive| route(|route| read(route, drive, 30_000)));
    let batch = CustomerClass { routes: &reads, population: 1.0, think: Time::ZERO, batch: 16 };
    let batches = closed_loop(&mut Engine::new(&resources(), 1), 1, Time::millis(200), |_, r| striped(r, 16, 16));
    assert_near(estimate(&resources(), &[batch])[0].per_second, batches[0] * 16.0, 0.1);
}

#[test]
fn classes_share_a_link_by_their_threads() {
    let routes = [50_000, 200_000].map(|bytes| [route(|route| read(route, 0, bytes))]);
    let class = |routes, population| CustomerClass { routes, population, think: Time::ZERO, batch: 1 };
    let estimates = estimate(&resources(), &[class(&routes[0], 4.0), class(&routes[1], 8.0)]);
    let fill = |thread, route: &mut Route| route.clone_from(&routes[usize::from(thread >= 4)][0]);
    let rates = closed_loop(&mut Engine::new(&resources(), 1), 12, Time::secs(1), fill);
    assert_near(estimates[0].per_second, rates[..4].iter().sum(), 0.03);
    assert_near(estimates[1].per_second, rates[4..].iter().sum(), 0.03);
}

#[test]
fn demands_count_weighted_bytes_and_all_that_happens_under_a_token() {
    let held = route(|route| {
        holding(route, SLOTS, 2, |route| {
            route.wait(ANY, LATENCY, 0.3);
            send(route, 20_000, &[(0, 0), (4, 0), (0, 0)]);
        });
    });
    let mut seen = Vec::new();
    demands(&resources(), &held, |demand| seen.push(demand));
    // 80 us, then 20 kB twice over a link of 1 GB/s.
    assert_eq!(unloaded_latency(&resources(), &held), Time::micros(120));
    assert_eq!(seen[1..], [Demand::Link(LinkId(0), 40_000.0), Demand::Link(LinkId(4), 20_000.0)]);
    assert!(matches!(seen[0], Demand::Pool(SLOTS, seconds) if (seconds - 240e-6).abs() < 1e-12));
}
