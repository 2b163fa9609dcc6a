//! Gives each value its place, and brings it into the form that a reader needs.

use super::{Compiler, State};
use crate::cpu::rows::bytecode::{Fetch, Instruction, Varies};
use crate::cpu::rows::scratch::Place;
use crate::lanes::MAX_LANES;
use opsmith_lang::DType;
use opsmith_lang::ir::Value;
use opsmith_lang::middle::rows::{Step, Store};

impl Compiler<'_> {
    /// Gives a buffer to a value that varies less than by element.
    pub(super) fn define(&mut self, value: Value, varies: Varies) -> Place {
        let dtype = self.program.dtype(value);
        let place = match varies {
            Varies::Never => self.scratch.vector(dtype),
            Varies::ByRow => self.scratch.buffer(self.tiling.lanes(), dtype),
            _ => self.scratch.buffer(self.tiling.piece_positions, dtype),
        };
        self.states[value] = State::at(place, varies);
        place
    }

    pub(super) fn input(&mut self, operand: usize, value: Value) {
        let (dtype, tiling, varies) = (
            self.program.dtype(value),
            self.tiling,
            self.setting.inputs[operand],
        );
        let (read, is_one_piece) = (self.states[value].read, tiling.pieces_in_row == 1);
        let is_at_hand = read.is_some_and(|read| self.lasts(read.0));
        let mut fetched = None;
        match varies {
            Varies::Never if read.is_some() => return,
            Varies::Never => {
                let to = self.define(value, varies);
                self.setup.push(Instruction::Scalar { operand, to, dtype });
            }
            Varies::ByRow if is_at_hand => return,
            Varies::ByRow => {
                let to = self.define(value, varies);
                self.pass
                    .prologue
                    .push(Instruction::ReadRows { operand, to, dtype });
            }
            Varies::ByPosition if tiling.is_across => {
                let to = self.define(value, varies);
                self.pass
                    .body
                    .push(Instruction::ReadPositions { operand, to, dtype });
            }
            Varies::ByPosition if is_one_piece && read.is_some() => return,
            Varies::ByElement if is_one_piece && is_at_hand => return,
            Varies::ByPosition | Varies::ByElement => {
                let holds_group = tiling.keeps && varies == Varies::ByElement;
                let first = read.and_then(|read| read.1).unwrap_or_else(|| {
                    let buffer = self.scratch.buffer(
                        if holds_group {
                            tiling.kept()
                        } else {
                            tiling.piece()
                        },
                        dtype,
                    );
                    let is_stored = self
                        .program
                        .outputs
                        .iter()
                        .any(|output| output.value == value);
                    let (place, must_copy) = (
                        self.scratch.alias(buffer),
                        self.setting.is_in_place && is_stored,
                    );
                    Fetch {
                        operand,
                        place,
                        buffer,
                        dtype,
                        holds_group,
                        is_copied: false,
                        must_copy,
                    }
                });
                let is_copied = holds_group && is_at_hand;
                let fetch = Instruction::Fetch(Fetch { is_copied, ..first });
                match is_one_piece && varies == Varies::ByPosition {
                    true => self.setup.push(fetch),
                    false => self.pass.body.push(fetch),
                }
                if is_copied {
                    return;
                }
                (self.states[value], fetched) =
                    (State::at(first.place, Varies::ByElement), Some(first));
            }
        }
        self.states[value].read = Some((self.passes.len(), fetched));
    }

    /// Whether what a pass has made for the group is there whenever the present one runs.
    fn lasts(&self, pass: usize) -> bool {
        let guard = |pass: usize| self.schedule.passes[pass].guard;
        let present = self.passes.len();
        pass == present
            || self.tiling.keeps && guard(pass).is_none_or(|its| guard(present) == Some(its))
    }

    /// Has a kept value's place follow the piece.
    pub(super) fn seek(&mut self, value: Value) {
        let (State { place, buffer, .. }, dtype) = (self.states[value], self.program.dtype(value));
        if let Some(buffer) = buffer.filter(|_| self.tiling.pieces_in_row > 1) {
            self.pass.body.push(Instruction::Seek {
                place,
                buffer,
                dtype,
            });
        }
    }

    /// Where a step writes one of its results: straight to an output, if it is among the `stores`.
    pub(super) fn result(&mut self, step: &Step, out: Value, stores: &[usize]) -> Place {
        let (dtype, is_kept) = (self.program.dtype(out), self.schedule.is_kept[out]);
        let count = if is_kept {
            self.tiling.kept()
        } else {
            self.tiling.piece()
        };
        let is_temporary = !is_kept && (step.guard.is_none() || dtype != DType::Bool);
        let buffer = match is_temporary {
            true => self.scratch.temporary(count, dtype),
            false => self.scratch.buffer(count, dtype),
        };
        self.clear_if_guarded(step, out, buffer, count);
        let place = self.scratch.alias(buffer);
        self.states[out] = State {
            buffer: (is_kept || is_temporary).then_some(buffer),
            ..State::at(place, Varies::ByElement)
        };
        let is_its = |&&output: &&usize| {
            let output = &self.program.outputs[output];
            output.value == out && output.store == Store::Element
        };
        if is_kept {
            self.seek(out);
        } else if let Some(output) = stores.iter().find(is_its) {
            let operand = self.program.inputs.len() + output;
            self.pass.body.push(Instruction::Locate {
                operand,
                place,
                buffer,
                dtype,
            });
        }
        place
    }

    /// A step that is skipped leaves its buffers as they were. Any bits are a number, but not a bool.
    pub(super) fn clear_if_guarded(&mut self, step: &Step, out: Value, place: Place, count: usize) {
        let is_cleared = step.guard.is_some() && self.program.dtype(out) == DType::Bool;
        self.scratch
            .truths
            .extend(is_cleared.then_some((place, count.max(MAX_LANES))));
    }

    pub(super) fn release(&mut self, value: Value) {
        if let Some(buffer) = self.states[value]
            .buffer
            .take_if(|_| !self.schedule.is_kept[value])
        {
            self.scratch.release(buffer, self.program.dtype(value));
        }
    }

    /// Whether a value is the same along each line of a piece.
    pub(super) fn is_per_line(&self, value: Value) -> bool {
        match self.states[value].varies {
            Varies::Never => true,
            Varies::ByRow => !self.tiling.is_across,
            Varies::ByPosition => self.tiling.is_across,
            Varies::ByElement => false,
        }
    }

    /// A vector of a value that is the same throughout a piece.
    pub(super) fn vector(&mut self, value: Value) -> Place {
        let (state, dtype) = (self.states[value], self.program.dtype(value));
        let to = self.scratch.vector(dtype);
        self.whenever(
            state.varies,
            Instruction::Splat {
                from: state.place,
                to,
                dtype,
            },
        );
        to
    }

    /// A value at each element of a piece.
    pub(super) fn elements(&mut self, value: Value) -> Place {
        let (state, dtype) = (self.states[value], self.program.dtype(value));
        let to = match state.broadcast {
            _ if state.varies == Varies::ByElement => return state.place,
            Some((pass, to)) if state.varies == Varies::Never || self.lasts(pass) => return to,
            Some((_, to)) => to,
            None => self.scratch.buffer(self.tiling.piece(), dtype),
        };
        let is_per_line = self.is_per_line(value);
        self.whenever(
            state.varies,
            Instruction::Broadcast {
                from: state.place,
                to,
                dtype,
                is_per_line,
            },
        );
        self.states[value].broadcast = Some((self.passes.len(), to));
        to
    }

    /// Adds an instruction where it runs as often as something changes.
    fn whenever(&mut self, varies: Varies, instruction: Instruction) {
        match varies {
            Varies::Never => self.setup.push(instruction),
            Varies::ByRow => self.pass.prologue.push(instruction),
            _ => self.pass.body.push(instruction),
        }
    }
}
