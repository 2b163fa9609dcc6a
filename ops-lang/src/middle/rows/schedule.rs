//! Orders a program's steps into passes over the row.

use super::program::{Operation, Program, Store};
use crate::ir::{Reduction, Value};
use crate::middle::dependence::Variation;
use std::collections::BTreeMap;

/// The order of the work on one row. Each list of steps has their positions, in the program's order.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// The steps that are the same for every row.
    pub setup: Vec<usize>,
    /// In order.
    pub passes: Vec<Pass>,
    /// The steps for each row that follow the last pass. The outputs for each row are stored after them.
    pub finish: Vec<usize>,
    /// For each value, whether a pass [recalls](Pass::recalled) it.
    pub is_kept: Vec<bool>,
}

/// One visit to every element of the row.
#[derive(Clone, Debug, Default)]
pub struct Pass {
    /// The steps for each row that come before it, whatever its guard.
    pub before: Vec<usize>,
    /// That of its reductions. Where it is false, the visit isn't needed.
    pub guard: Option<Value>,
    /// The values for each element that it reads from earlier passes, each with its step's guard. An input is read again instead.
    pub recalled: Vec<(Value, Option<Value>)>,
    /// The steps for each element, and the reductions.
    pub steps: Vec<usize>,
    /// The result of each of those reductions.
    pub reductions: Vec<(Value, Reduction)>,
    /// Whether it does nothing but read inputs and reduce them.
    pub only_reduces: bool,
    /// The positions of the outputs that it stores. Only the last pass stores any, so an input may be updated in place.
    pub stores: Vec<usize>,
}

impl Program<'_> {
    /// If the whole row is at hand, a pass `keeps` what later ones need. Otherwise they work it out again.
    pub fn schedule(&self, keeps: bool) -> Schedule {
        let mut is_done = vec![false; self.steps.len()];
        let mut schedule = Schedule {
            setup: self.take(
                &mut is_done,
                Variation::Call,
                &vec![true; self.values.len()],
            ),
            passes: self.passes(),
            finish: Vec::new(),
            is_kept: vec![false; self.values.len()],
        };
        // The guard of the pass that worked each value out, if it can be kept.
        let mut kept_under = vec![None; self.values.len()];
        for pass in &mut schedule.passes {
            let reduced = pass.reductions.iter().map(|reduction| reduction.0);
            let is_reduced = |value| reduced.clone().any(|out| out == value);
            let is_at_hand = |value: Value| {
                kept_under[value]
                    .is_some_and(|guard: Option<Value>| guard.is_none() || guard == pass.guard)
            };
            let is_done_before =
                |value: Value| self.variation(value) < Variation::Element && !is_reduced(value);
            let wanted = reduced
                .clone()
                .chain(pass.stores.iter().map(|&output| self.outputs[output].value));
            let is_read = self.needed(wanted, |value| is_at_hand(value) || is_done_before(value));

            let read = || (0..self.values.len()).filter(|&value| is_read[value]);
            let is_needed = self.needed(read().filter(|&value| is_done_before(value)), |_| false);
            pass.before = self.take(&mut is_done, Variation::Row, &is_needed);
            let defined = self
                .steps
                .iter()
                .flat_map(|step| step.outs.iter().map(|&out| (out, step.guard)));
            pass.recalled = defined
                .filter(|&(out, _)| is_read[out] && is_at_hand(out))
                .collect();
            let is_worked_out =
                |&out: &Value| is_read[out] && !is_at_hand(out) && !is_done_before(out);
            pass.steps = (0..self.steps.len())
                .filter(|&step| self.steps[step].outs.iter().any(is_worked_out))
                .collect();

            pass.recalled
                .iter()
                .for_each(|&(value, _)| schedule.is_kept[value] = true);
            let applies = |&step: &usize| matches!(self.steps[step].operation, Operation::Apply(_));
            pass.only_reduces = pass.stores.is_empty() && !pass.steps.iter().any(applies);
            for step in pass.steps.iter().map(|&step| &self.steps[step]) {
                if keeps && matches!(step.operation, Operation::Apply(_)) {
                    step.outs
                        .iter()
                        .for_each(|&out| kept_under[out] = Some(pass.guard));
                }
            }
        }
        schedule.finish = self.take(&mut is_done, Variation::Row, &vec![true; self.values.len()]);
        schedule
    }

    /// The passes, with only their reductions and their stores. Each reduction comes as soon as it can.
    fn passes(&self) -> Vec<Pass> {
        let mut depths = vec![0; self.values.len()];
        // At each depth the unguarded pass comes last, so that it can be the one that stores.
        let mut passes = BTreeMap::<_, Pass>::new();
        for step in &self.steps {
            let mut depth = step.reads().map(|read| depths[read]).max().unwrap_or(0);
            if let Operation::Reduce(reduction) = step.operation {
                let pass = passes
                    .entry((depth, step.guard.is_none(), step.guard))
                    .or_default();
                pass.guard = step.guard;
                pass.reductions.push((step.outs[0], reduction));
                depth += 1;
            }
            step.outs.iter().for_each(|&out| depths[out] = depth);
        }
        let stores: Vec<_> = (0..self.outputs.len())
            .filter(|&output| self.outputs[output].store != Store::Row)
            .collect();
        if let Some(depth) = stores
            .iter()
            .map(|&output| depths[self.outputs[output].value])
            .max()
        {
            let last = passes.keys().fold(depth, |last, pass| last.max(pass.0));
            passes.entry((last, true, None)).or_default().stores = stores;
        }
        passes.into_values().collect()
    }

    /// The steps of one variation, reductions aside, that are needed and not yet done.
    fn take(&self, is_done: &mut [bool], variation: Variation, is_needed: &[bool]) -> Vec<usize> {
        let is_due = |&position: &usize| {
            let step = &self.steps[position];
            self.variation(step.outs[0]) == variation
                && !matches!(step.operation, Operation::Reduce(_))
                && step.outs.iter().any(|&out| is_needed[out])
                && !std::mem::replace(&mut is_done[position], true)
        };
        (0..self.steps.len()).filter(is_due).collect()
    }
}
