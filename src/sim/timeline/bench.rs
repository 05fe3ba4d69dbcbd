//! A simulation on which states are measured.

use super::book::Book;
use super::goal::Goal;
use super::pace::{Pace, Parts};
use crate::input::Result;
use crate::sim::forecast::Forecast;
use crate::sim::model::Model;
use crate::sim::recorder::Window;
use crate::sim::runner::{Ledger, Runner, Stretch};
use crate::units::Time;
use crate::workload::Report;
use crate::workload::calendar::Calendar;

/// A goal is looked at about so many times on the way.
const LOOKS: f64 = 32.0;
/// One measurement may take this many times the stages that were forecast, and so many more. A job that a fault has
/// nearly stopped could otherwise keep its neighbours running for ever.
const MOST_STAGES: (f64, f64) = (40.0, 2e7);

/// Whose time a stretch of simulation is.
#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    /// The horizon's: the calendar follows it, and it is booked as it is.
    Horizon,
    /// Nobody's. It only shows a pace.
    Stopped,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Met,
    /// The calendar has moved on to another state.
    Overtaken,
    TooCostly,
}

pub struct Bench<'a, 's> {
    pub runner: Runner<'a, 's>,
    pub calendar: Calendar,
    pub book: Book,
}

impl<'a, 's> Bench<'a, 's> {
    pub fn new(model: &'a mut Model<'s>, forecast: &'a Forecast) -> Result<Self> {
        let (calendar, ledger) = (model.calendar(), Ledger::new(model.jobs.len()));
        let mut runner = Runner::new(model, forecast, Window { from: Time::ZERO, to: Time::NEVER, step: Time::NEVER })?;
        runner.ledger = Some(ledger);
        Ok(Self { book: Book::new(calendar.span), runner, calendar })
    }

    pub fn stretches(&self) -> &[Stretch] {
        self.runner.ledger.as_ref().map_or(&[], |ledger| &ledger.stretches)
    }

    pub fn pace_of(&self, parts: Parts) -> Pace {
        Pace::of(parts, self.stretches())
    }

    /// Runs until `is_met`, which sees each report. That is expected to take about so long. Gives the stretch.
    pub fn run(
        &mut self,
        clock: Clock,
        expected: Time,
        mut is_met: impl FnMut(&mut Runner, &[(usize, Report)]) -> Result<bool>,
    ) -> Result<(usize, Ending)> {
        let (start, turn, state) = (self.runner.now(), self.calendar.turn, self.calendar.state_number());
        let most_stages = self.runner.stages + (self.runner.forecast.stages * MOST_STAGES.0 + MOST_STAGES.1) as u64;
        let ending = loop {
            let now = self.runner.now();
            let next_look = now + (expected.max(now - start) * (1.0 / LOOKS)).max(Time::micros(1));
            let heard = match clock {
                Clock::Horizon => self.runner.follow(&mut self.calendar, next_look)?,
                Clock::Stopped => self.runner.run_until(next_look)?,
            };
            if clock == Clock::Horizon && (self.calendar.turn != turn || self.calendar.is_over()) {
                break Ending::Overtaken;
            } else if is_met(&mut self.runner, &heard)? {
                break Ending::Met;
            } else if self.runner.stages > most_stages {
                break Ending::TooCostly;
            }
        };
        let stretch = self.runner.cut();
        if clock == Clock::Horizon {
            let pace = self.book.add_pace(self.pace_of(vec![(stretch, 1.0)]));
            self.book.enter(state, pace, (self.runner.now() - start).as_secs());
        }
        Ok((stretch, ending))
    }

    pub fn run_to(&mut self, clock: Clock, goal: &Goal) -> Result<(usize, Ending)> {
        self.run(clock, goal.expected, |runner, heard| Ok(goal.is_met_in_step(runner, heard)))
    }

    /// Lets so much time pass with the clock stopped. Gives the stretch.
    pub fn idle_for(&mut self, time: Time) -> Result<usize> {
        let until = self.runner.now() + time;
        while self.runner.now() < until {
            self.runner.run_until(until)?;
        }
        Ok(self.runner.cut())
    }
}
