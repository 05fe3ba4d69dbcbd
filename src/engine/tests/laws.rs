//! What must hold for any routes at all, checked on random ones.

use super::*;
use crate::engine::prefetch::WORTHWHILE_TASKS;

const LINKS: u32 = 4;
const TOKENS: [u32; 3] = [1, 3, 6];
const THREADS: u64 = 12;

/// Pools are taken from the highest down, so that nothing deadlocks.
fn fill(route: &mut Route, random: &mut Random, pools: u32, depth: u32) {
    for _ in 0..random.random_range(0..5) {
        let (label, time) = (Label(random.random()), Time::nanos(random.random_range(0..20_000)));
        match random.random_range(0..6) {
            0 => route.wait(label, time, 0.4),
            1 if pools > 0 => route.occupy(label, PoolId(random.random_range(0..pools)), time),
            2 if pools > 0 => {
                let pool = random.random_range(0..pools);
                let tokens = random.random_range(1..=TOKENS[pool as usize]);
                route.take(label, PoolId(pool), tokens);
                fill(route, random, pool, depth);
                route.give(PoolId(pool), tokens);
            }
            3 if depth > 0 => {
                let fork = route.fork(random.random_range(1..4));
                for _ in 0..random.random_range(0..4) {
                    let branch = route.branch();
                    fill(route, random, pools, depth - 1);
                    route.end(branch);
                }
                route.end(fork);
            }
            _ => {
                let hops: Vec<_> = (0..depth + 1).map(|port| (random.random_range(0..LINKS), port as u16)).collect();
                send(route, random.random_range(1..30_000), &hops);
            }
        }
    }
}

#[derive(Debug, Default, PartialEq)]
struct Record {
    /// Each route's start and end.
    stays: Vec<(Time, Time)>,
    sent: [f64; LINKS as usize],
    served: Vec<f64>,
}

fn exercise(seed: u64) -> Record {
    exercise_beside(seed, 0)
}

/// Runs 2,000 random routes in a closed loop, beside timers that never ring, checking spans and utilisation on the way.
fn exercise_beside(seed: u64, timers: usize) -> Record {
    let resources = Resources { links: vec![GB_S; LINKS as usize], pools: TOKENS.into() };
    let (mut engine, mut random) = (Engine::new(&resources, seed), Random::seed_from_u64(seed));
    engine.set_chunk(seed.is_multiple_of(2).then_some(Bytes::kib(8)));
    let (mut record, mut next, mut started) = (Record::default(), Route::default(), [Time::ZERO; THREADS as usize]);
    (0..THREADS).for_each(|thread| engine.set_timer(Time::ZERO, thread));
    (0..timers).for_each(|_| engine.set_timer(Time::NEVER, 0));
    let mut before = readings(&mut engine);
    while !engine.is_idle() {
        let (from, until) = (engine.now(), engine.now() + Time::micros(137));
        while let Some(event) = engine.next(until) {
            let (Event::Timer { tag } | Event::Finished { tag }) = event;
            let start = std::mem::replace(&mut started[tag as usize], engine.now());
            if event == (Event::Finished { tag }) {
                assert_tiled(engine.spans(), start, engine.now());
                record.stays.push((start, engine.now()));
            }
            if record.stays.len() < 2000 {
                fill(&mut next, &mut random, TOKENS.len() as u32, 2);
                count_bytes(&next, &mut record.sent);
                engine.start(&mut next, tag, true);
            }
        }
        let after = readings(&mut engine);
        let utilisations = after.iter().zip(&before).map(|(after, before)| (after - before) / (until - from).as_secs());
        utilisations.for_each(|utilisation| assert!((-1e-9..1.0 + 1e-9).contains(&utilisation), "{utilisation}"));
        before = after;
    }
    assert_eq!(engine.waiting(), []);
    Record { served: (0..LINKS).map(|link| engine.link_work(LinkId(link))).collect(), ..record }
}

/// Every measure of use, in seconds at full capacity.
fn readings(engine: &mut Engine) -> Vec<f64> {
    let of_link = |link| [engine.link_work(LinkId(link)) / GB_S.0, engine.link_busy(LinkId(link))];
    let mut readings: Vec<f64> = (0..LINKS).flat_map(of_link).collect();
    readings.extend(TOKENS.iter().zip(0..).map(|(&tokens, pool)| engine.pool_busy(PoolId(pool)) / f64::from(tokens)));
    readings
}

fn count_bytes(route: &Route, sent: &mut [f64]) {
    for stage in &route.stages {
        if let Step::Move { bytes, hops, .. } = &stage.step {
            route.hops_of(hops).iter().for_each(|hop| sent[hop.link.0 as usize] += bytes.as_f64());
        }
    }
}

fn assert_tiled(spans: &[Span], start: Time, end: Time) {
    let reached = spans.iter().fold(start, |reached, span| {
        assert!(span.start == reached && span.service <= span.end - span.start, "{spans:?}");
        span.end
    });
    assert_eq!(reached, end);
}

#[test]
fn bytes_are_conserved_spans_tile_and_nothing_is_more_than_fully_used() {
    for seed in 0..10 {
        let record = exercise(seed);
        assert_eq!(record.served, record.sent);
        assert_eq!(record.stays.len() as u64, 2000 + THREADS - 1);
    }
}

#[test]
fn the_same_seed_gives_the_same_run() {
    assert_eq!(exercise(1), exercise(1));
    assert_ne!(exercise(1).stays, exercise(3).stays);
}

#[test]
fn looking_ahead_in_a_crowded_engine_changes_nothing() {
    assert_eq!(exercise_beside(3, WORTHWHILE_TASKS), exercise(3));
}

#[test]
fn the_tokens_that_a_pool_counts_out_follow_littles_law() {
    let mut engine = Engine::new(&Resources { links: vec![GB_S], pools: vec![u32::MAX] }, 1);
    let visit = route(|route| {
        route.take(ANY, PoolId(0), 1);
        route.wait(ANY, Time::micros(30), 0.5);
        send(route, 8_000, &[(0, 0)]);
        route.give(PoolId(0), 1);
    });
    let arrivals: Vec<_> = (0..10_000).map(|index| (Time::micros(10 * index), visit.clone())).collect();
    let ends = finish_times(&mut engine, &arrivals);
    let mean_stay = ends.iter().zip(&arrivals).map(|(&end, arrival)| (end - arrival.0).as_secs()).sum::<f64>() / 1e4;
    assert_near(engine.pool_busy(PoolId(0)) / engine.now().as_secs(), 1e5 * mean_stay, 0.001);
}
