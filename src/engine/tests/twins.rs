//! Each clever structure against a slow, obvious one, on random input.

use std::collections::BTreeSet;

use super::*;
use crate::engine::jitter::Jitter;
use crate::engine::timers::Timers;

#[test]
fn the_timers_are_a_sorted_list_that_keeps_ties_in_order() {
    let mut random = Random::seed_from_u64(1);
    let (mut timers, mut sorted, mut now) = (Timers::new(), BTreeSet::new(), 0);
    for order in 0..200_000 {
        // In turn: many timers, few, and many at one time.
        let (period, least_shift) = [(20_000, 24), (200, 24), (2_000, 62)][order / 20_000 % 3];
        let ahead = random.random::<u64>() >> random.random_range(least_shift..64) >> 1;
        if random.random_bool(if order % period < period / 2 { 0.6 } else { 0.3 }) {
            timers.push(Time(now + ahead), order);
            sorted.insert((Time(now + ahead), order));
        } else {
            let until = Time(now + ahead);
            let first = sorted.first().copied().filter(|first| first.0 <= until);
            assert_eq!(timers.pop(until), first);
            first.map(|first| sorted.remove(&first));
            now = first.map_or(until, |first| first.0).0;
        }
    }
    assert_eq!(Vec::from_iter(timers.iter()), Vec::from_iter(sorted));
}

#[test]
fn waits_have_the_mean_spread_and_tail_of_a_log_normal() {
    let mut jitter = Jitter::new(1);
    for spread in [0.1, 0.5, 1.0_f32] {
        let mut draws: Vec<f64> = (0..400_000).map(|_| jitter.draw(Time::secs(1), spread).as_secs()).collect();
        draws.sort_by(f64::total_cmp);
        let mean = draws.iter().sum::<f64>() / 4e5;
        assert_near(mean, 1.0, 0.005);
        assert_near((draws.iter().map(|draw| (draw - mean).powi(2)).sum::<f64>() / 4e5).sqrt(), spread.into(), 0.02);
        let variance = f64::from(spread * spread).ln_1p();
        assert_near(draws[399_600], (3.0902 * variance.sqrt() - variance / 2.0).exp(), 0.04);
    }
}

/// One transfer's work on one link, in the slow model.
struct Piece {
    transfer: usize,
    link: usize,
    port: u16,
    left: f64,
}

/// Processor sharing with every rate worked out anew at every step. `changes` are in order of time.
fn slow_sharing(
    mut capacities: Vec<f64>,
    transfers: &[(Time, Route)],
    mut changes: &[(Time, usize, Rate)],
) -> Vec<f64> {
    let (mut now, mut begun, mut ends) = (0.0, 0, vec![0.0; transfers.len()]);
    let mut pieces: Vec<Piece> = Vec::new();
    while begun < transfers.len() || !pieces.is_empty() {
        let rate = |piece: &Piece| {
            let ports: Vec<_> =
                pieces.iter().filter(|other| other.link == piece.link).map(|other| other.port).collect();
            let sharers = ports.iter().filter(|&&port| port == piece.port).count();
            capacities[piece.link] / (BTreeSet::from_iter(ports).len() * sharers) as f64
        };
        let rates: Vec<f64> = pieces.iter().map(rate).collect();
        let arrival = transfers.get(begun).map_or(f64::INFINITY, |transfer| transfer.0.as_secs());
        let change = changes.first().map_or(f64::INFINITY, |change| change.0.as_secs());
        let departures = pieces.iter().zip(&rates).map(|(piece, rate)| now + piece.left / rate);
        let next = departures.fold(arrival.min(change), f64::min);
        for (piece, rate) in pieces.iter_mut().zip(rates) {
            piece.left -= rate * (next - now);
            ends[piece.transfer] = next;
        }
        pieces.retain(|piece| piece.left > 1e-6);
        now = next;
        if now == change {
            (capacities[changes[0].1], changes) = (changes[0].2.0, &changes[1..]);
        } else if now == arrival {
            let route = &transfers[begun].1;
            let Step::Move { bytes, .. } = route.stages[0].step else { unreachable!() };
            let (transfer, work) = (begun, |hop: &Hop| bytes.as_f64() * f64::from(hop.weight));
            pieces.extend(route.hops.iter().map(|hop| Piece {
                transfer,
                link: hop.link.0 as usize,
                port: hop.port,
                left: work(hop),
            }));
            begun += 1;
        }
    }
    ends
}

fn random_transfer(random: &mut Random) -> Route {
    let mut route = Route::default();
    for _ in 0..random.random_range(1..4) {
        let (link, port) = (LinkId(random.random_range(0..5)), random.random_range(0..3));
        route.hops.push(Hop { link, port, weight: [1.0, 1.25, 0.1][random.random_range(0..3)] });
    }
    route.transfer(
        ANY,
        Bytes([4096, 65_536, random.random_range(1..200_000)][random.random_range(0..3)]),
        Rate::UNLIMITED,
    );
    route
}

#[test]
fn lazy_links_end_each_transfer_when_step_by_step_sharing_does() {
    for seed in 0..40 {
        let mut random = Random::seed_from_u64(seed);
        let gap = Time::micros(10 + 3 * seed);
        let transfers: Vec<_> = (0..200).map(|index| (gap * f64::from(index), random_transfer(&mut random))).collect();
        // Each link in turn stops, crawls or speeds up, and then recovers.
        let change = |index: u32| {
            let factor = if index.is_multiple_of(2) { [0.0, 0.01, 3.0][index as usize % 3] } else { 1.0 };
            (gap * (f64::from(index) * 6.0 + 0.5), index as usize / 2 % 5, GB_S * factor)
        };
        let changes: Vec<_> = (0..30).map(change).collect();
        let mut engine = Engine::new(&Resources { links: vec![GB_S; 5], pools: Vec::new() }, 1);
        changes.iter().zip(1000..).for_each(|(change, tag)| engine.set_timer(change.0, tag));
        let ends = finish_times_with(&mut engine, &transfers, |engine, tag| {
            let (_, link, capacity) = changes[tag as usize - 1000];
            engine.set_capacity(LinkId(link as u32), capacity);
        });
        for (end, slow) in ends.iter().zip(slow_sharing(vec![GB_S.0; 5], &transfers, &changes)) {
            assert_near(end.as_secs(), slow, 1e-5);
        }
    }
}

#[test]
fn lazy_returns_serve_each_route_when_a_plain_queue_does() {
    for seed in 0..40 {
        let mut random = Random::seed_from_u64(seed);
        let servers = 1 + seed as usize % 5;
        // First come, first served: each takes the tokens that are free soonest, and never passes the one before.
        let (mut free_at, mut last_start, mut at) = (vec![Time::ZERO; servers], Time::ZERO, Time::ZERO);
        let (mut routes, mut expected, mut busy) = (Vec::new(), Vec::new(), 0.0);
        for _ in 0..500 {
            at += Time::nanos(random.random_range(1..1_500 + 100 * seed) / servers as u64 + 1);
            let (hold, style) = (Time::nanos(random.random_range(1..2_000)), random.random_range(0..8));
            let tokens = if style == 0 { random.random_range(1..=servers) } else { 1 };
            routes.push((at, route(|route| hold_tokens(route, style, tokens as u32, hold))));
            free_at.sort();
            last_start = last_start.max(at).max(free_at[tokens - 1]);
            free_at[..tokens].fill(last_start + hold);
            expected.push(last_start + hold);
            busy += hold.as_secs() * tokens as f64;
        }
        let mut engine = Engine::new(&Resources { links: Vec::new(), pools: vec![servers as u32] }, 1);
        assert_eq!(finish_times(&mut engine, &routes), expected, "seed {seed}");
        assert_near(engine.pool_busy(PoolId(0)), busy, 1e-9);
    }
}

/// The pool knows in advance when a token will return from a use or a wait, but not from a move.
fn hold_tokens(route: &mut Route, style: u32, tokens: u32, time: Time) {
    if style > 3 {
        return route.occupy(ANY, PoolId(0), time);
    }
    route.take(ANY, PoolId(0), tokens);
    if style == 1 {
        route.transfer(ANY, Bytes(time.0 / 1000), GB_S)
    } else {
        route.wait(ANY, time, 0.0)
    }
    route.give(PoolId(0), tokens);
}

#[test]
fn a_link_that_only_counts_gives_the_times_and_the_load_of_one_that_is_shared() {
    for seed in 0..20 {
        let mut random = Random::seed_from_u64(seed);
        // Link 5 is a tenth faster than link 6, which all its transfers cross too.
        let transfer = |index: u32| {
            let mut route = Route::default();
            send(&mut route, random.random_range(1..100_000), &[(5, 0), (6, 0), (index % 5, 0)]);
            (
                Time::micros(45 + seed) * f64::from(index),
                if index.is_multiple_of(3) { random_transfer(&mut random) } else { route },
            )
        };
        let transfers: Vec<_> = (0..300).map(transfer).collect();
        let [(counted, load), (shared, twin_load)] = [Some(LinkId(5)), None].map(|outpacing| {
            let mut links = vec![GB_S; 7];
            links[5] = GB_S * 1.1;
            let mut engine = Engine::new(&Resources { links, pools: Vec::new() }, 1);
            engine.set_outpacing(outpacing);
            (finish_times(&mut engine, &transfers), [engine.link_work(LinkId(5)), engine.link_busy(LinkId(5))])
        });
        counted.iter().zip(shared).for_each(|(end, twin)| assert_near(end.as_secs(), twin.as_secs(), 1e-6));
        load.into_iter().zip(twin_load).for_each(|(load, twin)| assert_near(load, twin, 1e-6));
    }
}
