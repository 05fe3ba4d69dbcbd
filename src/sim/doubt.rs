//! How much faster or slower than simulated the real system may be for one job.
//!
//! A run shows how busy each resource was, and where a request's time went. By the operational laws, that is enough
//! to tell the pace of a system whose parts are faster or slower, so a draw needs no further simulation.

use std::sync::LazyLock;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::path::StageKind;
use crate::topology::ResourceKind;

pub const DRAWS: usize = 200;
/// Limits blend as a norm of this order, since queues round the corner where two of them meet.
const SHARPNESS: i32 = 8;

/// The parts of a system, by how well their speed is known beforehand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Links,
    Drives,
    Quote,
    RootComplex,
    Software,
    Library,
    Memory,
}

const PARTS: usize = 7;
/// The draws for what the model lacks, and for the tail of latency, follow those of the parts.
const LACKING: usize = PARTS;
const TAIL: usize = PARTS + 1;

/// How far the logarithm of each part's speed lies from the model's on real systems, and then the same for what the
/// model lacks and for the tail. These proportions were chosen with all validated systems in view, faulty ones too.
/// Validation fits one scale for all of them.
const SPREADS: [f64; PARTS + 2] = [0.02, 0.12, 0.45, 0.6, 0.1, 0.35, 0.2, 0.28, 0.35];
/// The share of what the model lacks that is left where a link binds, and on the fast side.
const LACKING_ON_A_LINK: f64 = 0.25;
const LACKING_IF_FASTER: f64 = 0.6;
/// What a library adds to a training step is doubted by this share of the step, and this share of itself. They are
/// fitted to MLPerf Storage's utilisation, whose published runs are only those that passed.
const OF_A_STEP: f64 = 0.016;
const OF_ITS_COST: f64 = 0.2;
/// The starts of epochs and the real sizes of samples move training's throughput but not its utilisation. This share
/// of what the model lacks stands for them. It is fitted to the same runs.
const LACKING_BETWEEN_EPOCHS: f64 = 0.2;
/// A calibration knows the tail less well than the throughput that gives its scale.
const LEAST_TAIL_SCALE: f64 = 0.7;
/// The spreads of the parts on a machine that has no fault. They are assumed.
const HEALTHY_SPREADS: [f64; PARTS] = [0.05, 0.15, 0.25, 0.35, 0.3, 0.35, 0.2];

impl Part {
    pub const ALL: [Self; PARTS] =
        [Self::Links, Self::Drives, Self::Quote, Self::RootComplex, Self::Software, Self::Library, Self::Memory];

    /// None for a limit on requests in flight, which binds only through their latency.
    pub fn of_resource(kind: ResourceKind, of_appliance: bool) -> Option<Self> {
        use ResourceKind as Kind;
        Some(match kind {
            Kind::LinkUp
            | Kind::LinkDown
            | Kind::PortIn
            | Kind::PortOut
            | Kind::Uplink
            | Kind::Downlink
            | Kind::NvlinkIn
            | Kind::NvlinkOut => Self::Links,
            Kind::Bandwidth | Kind::Opens | Kind::ClientLimit => Self::Quote,
            Kind::Commands if of_appliance => Self::Quote,
            Kind::Flash | Kind::Dies | Kind::Commands => Self::Drives,
            Kind::Memory => Self::Memory,
            Kind::SocketLink | Kind::PeerReads | Kind::PeerWrites | Kind::CrossReads | Kind::CrossWrites => {
                Self::RootComplex
            }
            Kind::MainThread => Self::Library,
            Kind::Submitter => Self::Software,
            kind if kind.depth() >= Kind::Thread.depth() => Self::Software,
            _ => return None,
        })
    }

    pub fn of_stage(stage: Option<StageKind>, on_appliance: bool) -> Self {
        use StageKind as Stage;
        match stage {
            Some(Stage::NicDma | Stage::Server) if on_appliance => Self::Quote,
            Some(Stage::NicDma | Stage::HostCopy | Stage::PeerCopy) => Self::Links,
            Some(Stage::DriveDma) => Self::Drives,
            Some(Stage::Library) => Self::Library,
            _ => Self::Software,
        }
    }
}

/// Each column holds the same quantiles of a distribution with heavy tails, in an order of its own.
static DEVIATES: LazyLock<[Vec<f64>; PARTS + 2]> = LazyLock::new(|| {
    let (shape, mut rng) = (StudentsT::new(0.0, 1.0, 5.0).expect("it is valid"), Xoshiro256PlusPlus::seed_from_u64(0));
    let quantiles: Vec<f64> = (0..DRAWS).map(|rank| shape.inverse_cdf((rank as f64 + 0.5) / DRAWS as f64)).collect();
    std::array::from_fn(|_| {
        let mut column = quantiles.clone();
        column.shuffle(&mut rng);
        column
    })
});

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Doubt {
    /// By `Part`: its busiest resource, and its share of a request's time outside queues.
    pub loads: [f64; PARTS],
    pub shares: [f64; PARTS],
    /// The share of the requests that the job may have in flight which is being served.
    pub threads: f64,
    /// How many times its rate the job would take if it could, unless it takes all that it gets.
    pub appetite: Option<f64>,
    /// The share of a request's time that it spends in queues.
    pub queueing: f64,
    /// How many times as many requests it could have in flight, unless they arrive without limit.
    pub room: Option<f64>,
    /// It trains with a library, which has costs of its own for each step.
    pub has_step_costs: bool,
    /// It moves so little of the run's data that its fair share of any resource is all that it asks for.
    pub is_minor: bool,
    /// Multiplies every spread.
    pub scale: f64,
    /// Its requests are not sequential, so a test of it should not be.
    pub is_random: bool,
    /// Shifts the draws that runs do not share: what the model lacks for a path, and a vendor's quote.
    pub own_draws: [usize; 2],
}

/// What one draw does to a job, as factors.
#[derive(Clone, Copy)]
pub struct Drawn {
    /// On what the system could deliver, on the pace of the job's steps, and on its throughput.
    pub capacity: f64,
    pub pace: f64,
    pub rate: f64,
    pub latency: f64,
    pub tail: f64,
    /// On any time, for what the model lacks.
    pub lacking: f64,
}

fn blend(loads: impl Iterator<Item = f64>) -> f64 {
    loads.map(|load| load.powi(SHARPNESS)).sum::<f64>().powf(1.0 / f64::from(SHARPNESS)).max(1e-9)
}

impl Doubt {
    fn load(&self) -> f64 {
        blend(self.loads.into_iter().chain([self.threads]))
    }

    /// The job under parts that take `costs` times as long, in a system that takes `lacking` times as long again.
    fn under(&self, costs: [f64; PARTS], lacking: f64) -> Drawn {
        /// A queue that grows for ever has no latency. It counts as this many times longer.
        const OVERLOADED: f64 = 20.0;
        let service = self.shares.iter().zip(costs).map(|(share, cost)| share * cost).sum::<f64>();
        let service = if service > 0.0 { service } else { 1.0 };
        let loads = self.loads.iter().zip(costs).map(|(load, cost)| load * cost);
        let (before, after) = (self.load(), blend(loads.chain([self.threads * service])) * lacking);
        // No draw takes a job past a link.
        let most = (1.0 / self.loads[Part::Links as usize]).max(1.0);
        let capacity = (before / after).min(most);
        let has_slack = self.appetite.is_some() && before < 0.9;
        // Where nothing is full, a job loses its time to its library's costs or else to latency.
        let deviate = costs[Part::Library as usize].ln() / SPREADS[Part::Library as usize];
        let loss = |simulated: f64| match self.has_step_costs {
            true => (simulated + deviate * (OF_A_STEP + OF_ITS_COST * simulated)).max(0.0),
            false => simulated * service * lacking,
        };
        let with_data = |appetite: f64| appetite / (1.0 + loss(appetite - 1.0));
        let pace = match self.appetite {
            None => capacity,
            Some(appetite) if self.is_minor => with_data(appetite).min(1.0 / (self.threads * service * lacking)),
            Some(appetite) if has_slack => with_data(appetite).min(1.0 / after),
            Some(appetite) => capacity.min(appetite),
        };
        // Less load takes away no more than the time in queues, and by Little's law more cannot add beyond its `room`.
        let crowding = ((1.0 - before) / (1.0 - after).max(1e-3)).clamp(1.0 - self.queueing, OVERLOADED);
        let latency = match has_slack {
            true => (service * lacking * crowding).min(self.room.map_or(f64::INFINITY, |room| room / pace)),
            false => 1.0 / capacity,
        };
        let rate = if self.has_step_costs { (pace / lacking.powf(LACKING_BETWEEN_EPOCHS)).min(most) } else { pace };
        Drawn { capacity, pace, rate, latency, tail: latency, lacking }
    }

    pub fn draw(&self, number: usize) -> Drawn {
        let deviate = |column: usize, shift: usize| DEVIATES[column][(number + shift) % DRAWS] * SPREADS[column];
        let skewed = |deviate: f64, if_faster: f64| if deviate < 0.0 { deviate * if_faster } else { deviate };
        let cost = |part: Part| match part {
            // A quote is a best case, so systems fall short of it more often than they pass it.
            Part::Quote => (skewed(deviate(part as usize, self.own_draws[1]), 0.5) * self.scale).exp(),
            _ => (deviate(part as usize, 0) * self.scale).exp(),
        };
        let on_a_link = (self.loads[Part::Links as usize] / self.load()).powi(SHARPNESS);
        let lacking = skewed(deviate(LACKING, self.own_draws[0]), LACKING_IF_FASTER)
            * (1.0 - on_a_link * (1.0 - LACKING_ON_A_LINK));
        let drawn = self.under(Part::ALL.map(cost), (lacking * self.scale).exp());
        Drawn { tail: drawn.tail * (deviate(TAIL, 0) * self.scale.max(LEAST_TAIL_SCALE)).exp(), ..drawn }
    }

    /// How far a usual error in each part of a healthy machine moves the logarithm of the job's rate.
    pub fn leverage(&self) -> [f64; PARTS] {
        Part::ALL.map(|part| {
            let cost = |other: Part| if other == part { HEALTHY_SPREADS[other as usize].exp() } else { 1.0 };
            -self.under(Part::ALL.map(cost), 1.0).capacity.ln() * self.scale.min(1.0)
        })
    }

    /// The part whose doubt costs the job the most.
    pub fn widest(&self) -> Part {
        let loss = |part: &Part| {
            let costs = Part::ALL.map(|other| if other == *part { (2.0 * SPREADS[other as usize]).exp() } else { 1.0 });
            self.under(costs, 1.0).capacity
        };
        Part::ALL.into_iter().min_by(|a, b| loss(a).total_cmp(&loss(b))).unwrap_or(Part::Software)
    }

    /// The factors on its rate between which the real system lands nine times in ten.
    pub fn rate_range(&self, scale: f64) -> (f64, f64) {
        let scaled = Self { scale, ..self.clone() };
        nine_in_ten((0..DRAWS).map(|number| scaled.draw(number).rate), 1.0)
    }

    /// The least scale whose range holds a rate that is `factor` times the simulated one.
    pub fn scale_to_hold(&self, factor: f64) -> f64 {
        const WIDEST: f64 = 8.0;
        let halve = |(low, high): (f64, f64), _| {
            let (middle, (least, most)) = (low.midpoint(high), self.rate_range(low.midpoint(high)));
            if (least..=most).contains(&factor) { (low, middle) } else { (middle, high) }
        };
        (0..9).fold((0.0, WIDEST), halve).1
    }
}

/// The 5th and the 95th percentile, widened to hold the `simulated` value.
pub fn nine_in_ten(values: impl Iterator<Item = f64>, simulated: f64) -> (f64, f64) {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    (values[values.len() / 20].min(simulated), values[values.len() - 1 - values.len() / 20].max(simulated))
}

/// The share of its quote that an appliance delivers nine times in ten, if nothing else falls short.
pub fn sure_share_of_quote(scale: f64) -> f64 {
    let mut deviates = DEVIATES[Part::Quote as usize].clone();
    deviates.sort_by(f64::total_cmp);
    (-deviates[DRAWS - 1 - DRAWS / 10] * SPREADS[Part::Quote as usize] * scale).exp()
}
