//! Other work on a machine, which competes with I/O for cores and memory bandwidth; and threads that poll.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::Exp1;

use crate::engine::{Hop, Label, LinkId, PoolId, Route};
use crate::input::Result;
use crate::path::Spinner;
use crate::sim::usage::OtherWork;
use crate::topology::{ResourceKind, Topology};
use crate::units::{Bytes, Rate, Time};

/// The most background threads on a group of nodes.
const MAX_THREADS: f64 = 262_144.0;
/// Beyond this share of the memory's bandwidth, the bursts' own queue would never settle.
const MOST_MEMORY: f64 = 0.95;

#[derive(Clone, Copy)]
enum Load {
    /// A thread that wants a core for `duty` of the time, a slice at once.
    Thread {
        cores: PoolId,
        slice: Time,
        duty: f64,
    },
    /// It has taken its own token, which it holds whenever it is off a core.
    Spinner(Spinner, bool),
    Memory {
        link: LinkId,
        burst: Bytes,
        gap: Time,
    },
}

/// The background loads of all nodes, and what they used in the measured window, which is not I/O's doing.
pub struct Background {
    /// Each with whether its node has GPUs.
    loads: Vec<(Load, bool)>,
    rng: Xoshiro256PlusPlus,
    pub used: OtherWork,
}

fn loads(topology: &Topology) -> Result<Vec<(Load, bool)>> {
    let mut loads = Vec::new();
    for host in topology.hosts() {
        let (machine, (links, pools)) = (topology.machine(host), topology.bases(host));
        let platform = &machine.platform;
        let mut add = |load| loads.push((load, !machine.gpus.is_empty()));
        if platform.background_cores * f64::from(topology.group(host).count) > MAX_THREADS {
            return Err(platform
                .origin
                .error(format!("a group of nodes may have at most {MAX_THREADS} `background_cores` in all")));
        }
        for thread in 0..platform.background_cores.ceil() as u32 {
            let cores = PoolId(pools.0 + machine.wiring.pool(None, ResourceKind::Cores).0);
            add(Load::Thread {
                cores,
                slice: platform.time_slice,
                duty: (platform.background_cores - f64::from(thread)).min(1.0),
            });
        }
        let Some(each) = platform.background_memory.map(|rate| rate * (1.0 / machine.sockets.len() as f64)) else {
            continue;
        };
        for &socket in &machine.sockets {
            if each > machine.socket(socket).memory * MOST_MEMORY {
                let most = machine.socket(socket).memory * (MOST_MEMORY * machine.sockets.len() as f64);
                return Err(platform
                    .origin
                    .error("`background_memory` is more than the memory can carry")
                    .help(format!("give at most {most}")));
            }
            add(Load::Memory {
                link: LinkId(links.0 + machine.wiring.link(socket, ResourceKind::Memory).0),
                burst: platform.background_burst,
                gap: each.time_for(platform.background_burst),
            });
        }
    }
    Ok(loads)
}

impl Background {
    pub fn new(topology: &Topology, spinners: impl Iterator<Item = Spinner>, rng: Xoshiro256PlusPlus) -> Result<Self> {
        let spinners = spinners.map(|spinner| (Load::Spinner(spinner, false), true));
        Ok(Self { loads: loads(topology)?.into_iter().chain(spinners).collect(), rng, used: OtherWork::default() })
    }

    pub fn holds_token(&self, index: u32) -> bool {
        matches!(self.loads[index as usize].0, Load::Spinner(_, true))
    }

    pub fn count(&self) -> u32 {
        self.loads.len() as u32
    }

    /// Writes a load's next piece of work into `route`. Gives the delay until the one after, or `None` to follow on
    /// its end.
    pub fn next(
        &mut self,
        index: u32,
        route: &mut Route,
        measured: bool,
        is_running: impl Fn(usize) -> bool,
    ) -> Option<Time> {
        let (draw, (load, with_gpus)): (f64, _) = (self.rng.sample(Exp1), self.loads[index as usize]);
        let counted = f64::from(measured);
        match load {
            Load::Thread { cores, slice, duty } => {
                // Slices vary by half either way, so that the threads do not move in step.
                let time = slice * (0.5 + (-draw).exp());
                self.used.core_seconds[usize::from(with_gpus)] += counted * time.as_secs();
                route.occupy(Label::default(), cores, time);
                route.wait(Label::default(), time * (1.0 / duty - 1.0), 0.0);
                None
            }
            Load::Spinner(spinner @ Spinner { job, thread, cores, slice }, has_token) => {
                let label = Label::default();
                self.loads[index as usize].0 = Load::Spinner(spinner, is_running(job));
                match (has_token, is_running(job)) {
                    (false, true) => route.take(label, thread, 1),
                    (true, false) => route.give(thread, 1),
                    _ => {}
                }
                if is_running(job) {
                    route.take(label, cores, 1);
                    route.give(thread, 1);
                }
                route.wait(label, slice * (0.5 + (-draw).exp()), 0.0);
                if is_running(job) {
                    route.take(label, thread, 1);
                    route.give(cores, 1);
                }
                None
            }
            Load::Memory { link, burst, gap } => {
                self.used.bytes[usize::from(with_gpus)] += counted * burst.as_f64();
                route.hops.push(Hop { link, port: 0, weight: 1.0 });
                route.transfer(Label::default(), burst, Rate::UNLIMITED);
                Some(gap * draw)
            }
        }
    }
}
