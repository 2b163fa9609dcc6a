//! Chooses the loop that applies a routine, and what it is given.

use super::{Compiler, Reads};
use crate::cpu::rows::bytecode::{Call, Extent, Instruction, Varies};
use crate::cpu::rows::tiling::Tiling;
use crate::kernel::segments::CompiledRoutine;
use crate::lanes::pairwise::RADIX;
use opsmith_lang::DType;
use opsmith_lang::ir::{Reduction, Value};
use opsmith_lang::middle::dependence::Variation;
use opsmith_lang::middle::rows::{Operation, Pass, Step};

impl Compiler<'_> {
    pub(super) fn apply_to_rows(&mut self, routine: usize, step: &Step) -> Instruction {
        let (extent, varies) = match self.program.variation(step.outs[0]) {
            Variation::Row => (Extent::Rows, Varies::ByRow),
            _ => (Extent::Vector, Varies::Never),
        };
        let mut places: Vec<_> = self
            .streamed(routine, step)
            .map(|arg| self.states[arg].place)
            .collect();
        for &out in &step.outs {
            let place = self.define(out, varies);
            self.clear_if_guarded(step, out, place, self.tiling.lanes());
            places.push(self.scratch.alias(place));
        }
        let guard = step.guard.map(|guard| self.states[guard].place);
        let routines = &self.stage.routines;
        let strict_guard = guard.filter(|_| routines[routine].may_not_end);
        let call = Call {
            routine,
            places,
            extent,
            guard,
            strict_guard,
            prefetched: Vec::new(),
        };
        match routines[routine].is_select && extent == Extent::Rows {
            true => Instruction::Select {
                call,
                out: self.states[step.outs[0]].place,
            },
            false => Instruction::Apply(call),
        }
    }

    pub(super) fn apply_to_piece(
        &mut self,
        routine: usize,
        step: &Step,
        pass: &Pass,
        later: Reads,
    ) -> Instruction {
        let mut call = self.call(routine, step, pass.guard);
        let summed = self
            .summed(routine, step, later)
            .filter(|_| call.strict_guard.is_none());
        if summed.is_none() {
            if step.guard.or(pass.guard).is_none()
                && self.stage.routines[routine].compiled.prefetches
            {
                let is_due = |operand: &mut usize| {
                    *operand < self.program.inputs.len() || pass.stores.is_empty()
                };
                call.prefetched
                    .extend(self.unfetched.extract_if(.., is_due).take(2));
            }
            // The loop loads each vector before it stores one, so a result can go where an argument was.
            self.release_dead(&step.args, later);
        }
        // An input that is updated must stay as it is until nothing more reads it.
        let may_store = !self.setting.is_in_place || later.steps.is_empty();
        let stores = if may_store { &pass.stores[..] } else { &[] };
        let mut buffers = Vec::new();
        for (output, &out) in step.outs.iter().enumerate() {
            let mut place = self.result(step, out, stores);
            if summed.is_some_and(|summed| summed >> output & 1 == 1) {
                buffers.push((call.places.len(), place));
                place = self
                    .scratch
                    .buffer(self.tiling.piece().div_ceil(RADIX), DType::F32);
                (self.states[out].place, self.states[out].neighbours) = (place, RADIX);
            }
            call.places.push(place);
        }
        match summed {
            Some(_) => Instruction::ApplySumming { call, buffers },
            None => Instruction::Apply(call),
        }
    }

    /// A step's call on a piece, with only its inputs so far.
    fn call(&mut self, routine: usize, step: &Step, pass_guard: Option<Value>) -> Call {
        let CompiledRoutine { loops, held, .. } = self.stage.routines[routine].compiled;
        let strict_guard = step
            .guard
            .filter(|_| self.stage.routines[routine].may_not_end)
            .map(|guard| self.elements(guard));
        let args = self.streamed(routine, step).enumerate();
        let is_held = |arg: usize| held.is_some_and(|held| held >> arg & 1 == 1);
        let by_lines = strict_guard.is_none()
            && self
                .tiling
                .has_lines_of_whole_vectors(loops[self.setting.isa as usize].lanes)
            && args
                .clone()
                .all(|(arg, value)| !is_held(arg) || self.is_per_line(value));
        let place = |(arg, value): (usize, Value)| {
            let (state, may_stand) = (self.states[value], is_held(arg) || held.is_none());
            if is_held(arg) && by_lines || may_stand && state.varies == Varies::Never {
                state.place
            } else if may_stand && self.tiling.lines() == 1 && self.is_per_line(value) {
                self.vector(value)
            } else {
                self.elements(value)
            }
        };
        let places = args.map(place).collect();
        let is_tested = |&guard: &Value| {
            Some(guard) != pass_guard && self.program.variation(guard) < Variation::Element
        };
        Call {
            routine,
            places,
            extent: if by_lines {
                Extent::Lines
            } else {
                Extent::Elements
            },
            guard: step
                .guard
                .filter(is_tested)
                .map(|guard| self.states[guard].place),
            strict_guard,
            prefetched: Vec::new(),
        }
    }

    /// The outputs that a routine's summing loop sums, if it has one and nothing needs their terms.
    fn summed(&self, routine: usize, step: &Step, later: Reads) -> Option<u64> {
        let CompiledRoutine { loops, summed, .. } = self.stage.routines[routine].compiled;
        let is_sum = |reader: &Step| reader.operation == Operation::Reduce(Reduction::Sum);
        let is_only_summed = |out: Value| {
            !self.schedule.is_kept[out] && !later.stores(out) && later.readers(out).all(is_sum)
        };
        let Tiling {
            is_across,
            group,
            length,
            ..
        } = self.tiling;
        let can_sum = loops[self.setting.isa as usize].summing.is_some()
            && !is_across
            && (group == 1 || length.is_multiple_of(RADIX))
            && (0..)
                .zip(&step.outs)
                .all(|(output, &out)| summed >> output & 1 == 0 || is_only_summed(out));
        can_sum.then_some(summed)
    }

    /// The arguments that a routine's loops take as streams.
    fn streamed<'s>(
        &self,
        routine: usize,
        step: &'s Step,
    ) -> impl Iterator<Item = Value> + Clone + use<'s> {
        let params = self.stage.routines[routine].params;
        let args = step.args.iter().enumerate();
        args.filter(move |arg| params >> arg.0 & 1 == 0)
            .map(|arg| *arg.1)
    }
}
