//! Walks through the horizon. It simulates what happens once, and skips through what has a measured pace.

use rustc_hash::FxHashMap;

use super::bench::{Bench, Clock};
use super::borrowing::Lenders;
use super::buffers::Buffers;
use super::pace::{Pace, Parts};
use crate::input::{Error, Result};
use crate::scenario::spec::Method;
use crate::sim::options::Options;
use crate::units::Time;
use crate::workload::Report;
use crate::workload::calendar::{Activity, Done, Span, State};
use crate::workload::course::Course;
use crate::workload::outcome::Outcome;

/// Each distinct state costs a simulation, and each segment a fraction of a microsecond.
const MOST_STATES: usize = 4096;
const MOST_SEGMENTS: u64 = 50_000_000;
const LONGEST_S: f64 = 100.0 * 365.0 * 86_400.0;
/// A save beside other jobs is measured again, at other moments of their steps, until that has cost as much as their
/// steady state and at least so many stages; but at most so many times.
const FEWEST_STAGES: u64 = 200_000;
const MOST_SAVES: u32 = 16;
/// Requests go on arriving while a save is measured with the clock stopped, and may leave a backlog that the horizon never
/// had. So beside arrivals, a save is measured only if so many fit before the next fixed change, and is else simulated.
const WORTH_MEASURING: f64 = 8.0;

/// What is known of a state in which nothing is saved or loaded.
struct Quiet {
    /// By job: its backlog, unless that grows without end.
    backlogs: Vec<Option<u64>>,
    stages: u64,
    /// By job: the pace at which the others get over its save.
    recoveries: FxHashMap<usize, usize>,
}

pub struct Stepper<'a, 's> {
    pub bench: Bench<'a, 's>,
    /// The number of each measured state's pace.
    paces: FxHashMap<State, usize>,
    quiet: FxHashMap<State, Quiet>,
    lenders: Lenders,
    /// The quiet state whose start was simulated last, by its number.
    settled_in: Option<usize>,
    /// The pace at which the jobs are getting over a save, and how long that still takes.
    recovery: Option<(usize, Time)>,
    buffers: Buffers,
    /// By job: the figures of one that ends by itself.
    pub outcomes: Vec<Option<Outcome>>,
}

impl<'a, 's> Stepper<'a, 's> {
    pub fn new(mut bench: Bench<'a, 's>, options: &Options) -> Self {
        bench.runner.keeps_sampled_ios = options.timeline;
        let (outcomes, (paces, quiet, lenders)) = (vec![None; bench.runner.jobs.len()], Default::default());
        Self { buffers: Buffers::new(&bench), bench, paces, quiet, lenders, settled_in: None, recovery: None, outcomes }
    }

    pub fn walk(&mut self, options: &Options) -> Result<()> {
        let (scenario, mut told) = (self.bench.runner.model.scenario, 0);
        for segment in 0.. {
            if self.bench.calendar.is_over() || self.is_stuck_for_good() {
                break;
            }
            self.check_limits(segment)?;
            if scenario.spec.method == Method::Exact || self.is_unrepeatable() || self.fills_buffers() {
                self.simulate_segment()?;
            } else {
                self.leave_transfers()?;
                self.step()?;
            }
            if let Some(tell) = options.progress.filter(|_| told != self.bench.book.paces.len()) {
                told = self.bench.book.paces.len();
                tell(self.bench.calendar.share_done().min(0.99));
            }
        }
        self.take_outcomes(true);
        self.bench.runner.close()
    }

    fn check_limits(&self, segments: u64) -> Result<()> {
        self.bench.runner.model.scenario.cancel.check()?;
        let (fault, fix) = if self.paces.len() > MOST_STATES {
            (format!("more than the limit of {MOST_STATES} distinct states"), "give fewer events or checkpoints")
        } else if segments > MOST_SEGMENTS {
            (format!("more than the limit of {MOST_SEGMENTS} segments"), "save checkpoints less often")
        } else if self.bench.book.elapsed_s > LONGEST_S {
            ("not ended after the limit of 100 years".to_owned(), "give fewer `epochs`")
        } else {
            return Ok(());
        };
        Err(Error::new(format!("the timeline has {fault}")).help(format!("{fix}, or a shorter `horizon`")))
    }

    /// Whether the run would wait for the epochs of a job whose I/Os fail from now on.
    fn is_stuck_for_good(&self) -> bool {
        let (calendar, runner) = (&self.bench.calendar, &self.bench.runner);
        calendar.span == Span::AllWork
            && runner.state.faults == calendar.state().faults
            && runner.state.running().any(|job| runner.jobs[job].loses_ios && runner.model.jobs[job].spec.trains())
            && calendar.until_fixed_change() == Time::NEVER
    }

    /// Whether something is going on that happens once, or that began beside such a thing.
    fn is_unrepeatable(&self) -> bool {
        let (calendar, runner) = (&self.bench.calendar, &self.bench.runner);
        let (state, mut staged) = (calendar.state(), calendar.state().staged().map(|(job, _)| job).peekable());
        state.running().any(|job| matches!(calendar.courses[job], Course::Once))
            || staged.clone().any(|job| calendar.every(job).is_none() && !self.bench.shortens(job))
            || staged.clone().any(|job| self.is_one_of_few_beside_arrivals(job))
            || (staged.peek().is_some()
                && staged.all(|job| runner.jobs[job].transfer == Some(calendar.transfer_left(job).1)))
    }

    fn fills_buffers(&mut self) -> bool {
        let calendar = &self.bench.calendar;
        let saving = calendar.state().staged().map(|(job, _)| job).find(|&job| calendar.every(job).is_some());
        let unmeasured = saving.filter(|_| !self.paces.contains_key(calendar.state()));
        unmeasured.is_some_and(|job| self.buffers.fill_with(&mut self.bench, job))
    }

    fn is_one_of_few_beside_arrivals(&self, job: usize) -> bool {
        let (calendar, jobs) = (&self.bench.calendar, &self.bench.runner.model.jobs);
        calendar.state().running().any(|other| jobs[other].spec.has_arrivals())
            && !self.paces.contains_key(calendar.state())
            && calendar.every(job).is_some_and(|every| calendar.until_fixed_change() < every * WORTH_MEASURING)
    }

    /// Simulates the present state to its end, or for one step of the plot.
    fn simulate_segment(&mut self) -> Result<()> {
        self.buffers.rest(&mut self.bench);
        let step = Time::from_secs(self.bench.book.step_s);
        let until = self.bench.runner.now() + step;
        self.bench.run(Clock::Horizon, step.min(Time::secs(1)), |runner, _| Ok(runner.now() >= until))?;
        (self.settled_in, self.recovery) = (None, None);
        self.take_outcomes(false);
        Ok(())
    }

    /// Keeps the figures of the jobs that have just ended by themselves or, `at_the_end`, of those that have not.
    fn take_outcomes(&mut self, at_the_end: bool) {
        let Bench { runner, calendar, .. } = &mut self.bench;
        for (job, outcome) in self.outcomes.iter_mut().enumerate().filter(|(_, outcome)| outcome.is_none()) {
            if matches!(calendar.courses[job], Course::Once) && (at_the_end || calendar.has_ended(job)) {
                runner.jobs[job].context.now = runner.now();
                *outcome = Some(runner.model.jobs[job].generator.outcome(&runner.jobs[job].context));
            }
        }
    }

    /// Tells the calendar how far the transfers have come that were being simulated, and stops them.
    fn leave_transfers(&mut self) -> Result<()> {
        let Bench { runner, calendar, .. } = &mut self.bench;
        if runner.jobs.iter().all(|job| job.transfer.is_none()) {
            return Ok(());
        }
        let (mut work, mut moving) = (vec![0.0; runner.jobs.len()], Vec::new());
        for (job, running) in runner.jobs.iter_mut().enumerate() {
            let (left, number) = calendar.transfer_left(job);
            if running.transfer.take() == Some(number) && left > 0.0 {
                work[job] = runner.model.jobs[job].generator.progress().min(left * 0.999);
                moving.push(job);
            }
        }
        calendar.follow(Time::ZERO, &Done { work: &work, lost_ios: &vec![false; work.len()] }, &[]);
        self.bench.abandon(&moving)
    }

    /// Goes through one segment at its state's pace. After a change that does not recur, the jobs first settle.
    fn step(&mut self) -> Result<()> {
        let (number, saving) = (self.bench.calendar.state_number(), self.bench.calendar.state().staged().next());
        if saving.is_none() && self.settled_in.replace(number) != Some(number) {
            self.recovery = None;
            return self.settle_in(&self.bench.calendar.state().clone(), Clock::Horizon);
        }
        let (pace, most) = match self.recovery.take().filter(|_| saving.is_none()) {
            Some(recovery) => recovery,
            None => (self.pace_of_present_state()?, Time::NEVER),
        };
        let Bench { calendar, book, runner } = &mut self.bench;
        let writes =
            saving.is_some() || calendar.state().running().any(|job| runner.model.jobs[job].profile.reads() < 1.0);
        let time = calendar.skip(&book.paces[pace].each_second(), most);
        self.buffers.rested = if writes { Time::ZERO } else { (self.buffers.rested + time).min(Time::LIMIT) };
        book.enter(number, pace, time.as_secs());
        self.recovery = match saving {
            Some((job, _)) => {
                let recovery = self.quiet.get(calendar.state()).and_then(|quiet| quiet.recoveries.get(&job));
                recovery.map(|&pace| (pace, Time::from_secs(book.paces[pace].seconds)))
            }
            None => (time < most && most < Time::NEVER).then_some((pace, most - time)),
        };
        Ok(())
    }

    fn pace_of_present_state(&mut self) -> Result<usize> {
        if let Some(&pace) = self.paces.get(self.bench.calendar.state()) {
            return Ok(pace);
        }
        let state = self.bench.calendar.state().clone();
        let (quiet, mut staged) = (state.quiet(), state.staged());
        match (staged.next(), staged.next()) {
            (None, _) => self.settle_in(&state, Clock::Stopped)?,
            _ if self.borrow_pace(&state)? => {}
            (Some((job, stage)), None) if self.bench.calendar.in_stage(&quiet, job, stage) == state => {
                self.measure_save(&quiet, job)?;
            }
            _ => {
                self.return_to(&quiet)?;
                let pace = self.bench.measure_meeting(&state)?;
                self.learn(state.clone(), pace);
            }
        }
        Ok(self.paces[&state])
    }

    /// Takes over the pace of a save that was measured in another pass of a light job, and says whether there is one.
    fn borrow_pace(&mut self, state: &State) -> Result<bool> {
        let quiet = state.quiet();
        if !self.paces.contains_key(&quiet) {
            self.return_to(&quiet)?;
        }
        let Some(lender) = self.lenders.find(state, &self.bench, &self.paces) else { return Ok(false) };
        self.paces.insert(state.clone(), self.paces[lender]);
        let recoveries = self.quiet[&lender.quiet()].recoveries.clone();
        self.quiet.entry(quiet).and_modify(|known| known.recoveries.extend(recoveries));
        Ok(true)
    }

    fn learn(&mut self, state: State, pace: Pace) {
        self.lenders.add(&state, &self.bench);
        self.paces.insert(state, self.bench.book.add_pace(pace));
    }

    fn usual_backlogs(&self, quiet: &State) -> Vec<Option<u64>> {
        self.quiet.get(quiet).map_or(Vec::new(), |known| known.backlogs.clone())
    }

    /// Takes the simulation into a quiet state, and measures that if it is new.
    fn settle_in(&mut self, quiet: &State, clock: Clock) -> Result<()> {
        self.buffers.rest(&mut self.bench);
        self.bench.runner.enter(quiet)?;
        if !self.bench.settle(clock, &self.usual_backlogs(quiet))?.1 || self.paces.contains_key(quiet) {
            return Ok(());
        }
        if let Some(pace) = self.bench.measure_steady(clock)? {
            let backlog =
                |(job, load): (usize, &Option<f64>)| load.is_none().then(|| self.bench.runner.mark(job).backlog);
            let backlogs = pace.overloads.iter().enumerate().map(backlog).collect();
            let stages = pace.parts.iter().map(|&(stretch, _)| self.bench.stretches()[stretch].stages).sum();
            self.quiet.insert(quiet.clone(), Quiet { backlogs, stages, recoveries: FxHashMap::default() });
            self.learn(quiet.clone(), pace);
        }
        Ok(())
    }

    fn return_to(&mut self, quiet: &State) -> Result<()> {
        let is_there = self.bench.runner.state == *quiet && self.paces.contains_key(quiet);
        if is_there { Ok(()) } else { self.settle_in(quiet, Clock::Stopped) }
    }

    /// Measures a save or a load whole, from the quiet state before it until the other jobs have got over it.
    fn measure_save(&mut self, quiet: &State, job: usize) -> Result<()> {
        self.return_to(quiet)?;
        let (round, every) = (self.bench.calendar.round(job), self.bench.calendar.every(job));
        let states: Vec<State> = round.map(|stage| self.bench.calendar.in_stage(quiet, job, stage)).collect();
        let is_alone = states.iter().all(|state| state.running().next().is_none());
        let enough = self.bench.runner.stages + self.quiet[quiet].stages.max(FEWEST_STAGES);
        let (mut stages, mut recovery, mut saves) = (vec![Parts::new(); states.len()], Parts::new(), 0);
        while saves == 0 || (!is_alone && every.is_some() && saves < MOST_SAVES && self.bench.runner.stages < enough) {
            self.await_save(quiet, job, saves)?;
            for (stage, parts) in stages.iter_mut().enumerate() {
                parts.extend(self.bench.run_stage(quiet, job, stage)?);
            }
            self.bench.runner.enter(quiet)?;
            recovery.extend(self.bench.settle(Clock::Stopped, &self.usual_backlogs(quiet))?.0);
            saves += 1;
        }
        let mean = |parts: Parts| parts.into_iter().map(|(at, times)| (at, times / f64::from(saves))).collect();
        for (state, parts) in states.into_iter().zip(stages) {
            let mut pace = self.bench.pace_of(mean(parts));
            pace.work[job] = 1.0 / pace.seconds;
            pace.overloads.clone_from(&self.bench.book.paces[self.paces[quiet]].overloads);
            self.learn(state, pace);
        }
        if let Some(known) = self.quiet.get_mut(quiet).filter(|_| !recovery.is_empty()) {
            let pace = self.bench.pace_of(mean(recovery));
            known.recoveries.insert(job, self.bench.book.add_pace(pace));
        }
        Ok(())
    }

    /// Goes on to a moment at which a save could begin: another one of its neighbours' steps each time, and the end of
    /// a step of its own training. The drives have had the time between two saves to empty their buffers.
    fn await_save(&mut self, quiet: &State, job: usize, nth: u32) -> Result<()> {
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let (jobs, training) = (&self.bench.runner.model.jobs, self.bench.calendar.stalls[job]);
        let neighbours = quiet.running().filter(|&other| Some(other) != training && jobs[other].spec.trains());
        let longest_step = neighbours.map(|other| jobs[other].profile.period).max().unwrap_or_default();
        if nth > 0 {
            self.bench.runner.model.router.rest_drives(self.buffers.gap);
        }
        self.bench.idle_for(longest_step * (f64::from(nth + 1) * GOLDEN).fract())?;
        if let Some(training) = training.filter(|&it| matches!(quiet.jobs[it], Activity::Running(_))) {
            let step = self.bench.runner.model.jobs[training].profile.period;
            self.bench.run(Clock::Stopped, step, |runner, heard| {
                Ok(heard.contains(&(training, Report::Stepped)) || runner.jobs[training].loses_ios)
            })?;
        }
        Ok(())
    }
}
