//! Choosing among values that have no slope, such as a chunk size or ACS, by the rows that a fit sees.

use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::fit::Problem;
use super::system::MeasuredSystem;
use super::values::{ParameterKey, Values};
use crate::formats::points::Point;
use crate::input::Result;
use crate::units::Bytes;

/// A choice must take this share off the loss.
const WORTHWHILE: f64 = 0.03;

pub struct Choices<'a> {
    subject: &'a MeasuredSystem,
    points: &'a [&'a Point],
    open: Vec<(ParameterKey, Vec<Json>)>,
    /// By the places in `open` of the values that they have. Setting one up is the same for every fold.
    problems: IndexMap<Vec<(usize, usize)>, Rc<Problem>>,
}

impl<'a> Choices<'a> {
    pub fn new(subject: &'a MeasuredSystem, points: &'a [&'a Point]) -> Result<Self> {
        let mut choices = Self { subject, points, open: subject.choices.clone(), problems: IndexMap::new() };
        let reads_far =
            |point: &&Point| point.depth.is_some() && point.op == "randread" && point.size > Some(Bytes::kib(8));
        let written = choices.problem(&[])?.drive_key("written").filter(|_| points.iter().any(reads_far));
        choices.open.extend(written.map(|key| (key, vec!["randomly".into()])));
        Ok(choices)
    }

    fn problem(&mut self, picks: &[(usize, usize)]) -> Result<Rc<Problem>> {
        if !self.problems.contains_key(picks) {
            let picked = picks.iter().map(|&(key, value)| (self.open[key].0.clone(), self.open[key].1[value].clone()));
            let chosen = Values(self.subject.chosen.0.iter().cloned().chain(picked).collect());
            self.problems.insert(picks.to_vec(), Rc::new(Problem::new(self.subject, chosen, self.points)?));
        }
        Ok(Rc::clone(&self.problems[picks]))
    }

    /// Takes each key in turn, and keeps the value with which the rows that `sees` picks fit best.
    pub fn best(&mut self, sees: &dyn Fn(usize) -> bool) -> Result<Rc<Problem>> {
        let mut picks = Vec::new();
        let mut least = if self.open.is_empty() { 0.0 } else { self.problem(&picks)?.first_loss(sees) };
        for key in 0..self.open.len() {
            let before = picks.clone();
            for value in 0..self.open[key].1.len() {
                let tried = [&before[..], &[(key, value)]].concat();
                let loss = self.problem(&tried)?.first_loss(sees);
                if loss < least * (1.0 - WORTHWHILE) {
                    (picks, least) = (tried, loss);
                }
            }
        }
        self.problem(&picks)
    }
}
