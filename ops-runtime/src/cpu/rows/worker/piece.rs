//! Runs a pass on one piece.

use super::{Worker, zeros};
use crate::cpu::copy::Rectangle;
use crate::cpu::rows::scratch::padded;
use crate::cpu::rows::tiling::Piece;
use crate::cpu::rows::transfer::has_step;
use crate::lanes::{MAX_LANES, Stream};
use opsmith_lang::ir::{Reduction, Value};
use opsmith_lang::middle::rows::{Operation, Pass, Store};

impl Worker<'_> {
    /// The piece comes `offset` elements into its group, and after so many `earlier` ones of its rows.
    #[inline]
    pub(super) unsafe fn piece(
        &mut self,
        pass: &Pass,
        piece: &Piece,
        offset: usize,
        earlier: usize,
    ) {
        let (program, work) = (self.program, self.work);
        let mut temporary = self.at(work.scratch.temporaries);
        // SAFETY: each value has room for the piece, and is worked out before it is read.
        unsafe {
            for &(value, guard) in &pass.recalled {
                self.states[value].stream = if self.is_reached(guard) {
                    self.kept(value, offset)
                } else {
                    zeros()
                };
            }
            for (position, step) in pass
                .steps
                .iter()
                .map(|&step| &program.steps[step])
                .enumerate()
            {
                self.prefetcher.advance();
                match step.operation {
                    Operation::Input(input)
                        if pass.only_reduces && self.leave_lying(input, step.outs[0], piece) => {}
                    Operation::Input(input) => {
                        self.states[step.outs[0]].pitch = None;
                        self.states[step.outs[0]].stream =
                            self.load(input, step.outs[0], piece, offset)
                    }
                    Operation::Apply(routine) if self.is_reached(step.guard) => {
                        let guard = self.strict_guard(routine, step);
                        let by_rows = guard.is_none() && self.is_quicker_by_rows(step, piece);
                        // Row by row, a value of each row needs only a vector for each.
                        let spread = Piece {
                            positions: if by_rows { MAX_LANES } else { piece.positions },
                            ..*piece
                        };
                        self.streams.clear();
                        for &arg in &step.args {
                            let stream = self.elements(arg, &spread);
                            self.streams.push(stream);
                        }
                        // An input that is updated must stay as it is until nothing more reads it.
                        let may_store = !work.is_in_place || position + 1 == pass.steps.len();
                        let stores = if may_store { &pass.stores[..] } else { &[] };
                        for &out in &step.outs {
                            let stream = match self.destination(stores, out, piece) {
                                Some(stored) => stored,
                                None if work.schedule.is_kept[out] => self.kept(out, offset),
                                None => {
                                    let next = temporary
                                        .add(padded(work.tiling.piece(), self.states[out].size));
                                    Stream::new(std::mem::replace(&mut temporary, next), true)
                                }
                            };
                            self.states[out].stream = stream;
                            self.streams.push(stream);
                        }
                        if by_rows {
                            self.apply_by_rows(routine, step, piece);
                        } else {
                            let guard = guard.map(|guard| self.elements(guard, piece));
                            self.apply(routine, step, guard, piece.count());
                        }
                    }
                    Operation::Apply(_) => step
                        .outs
                        .iter()
                        .for_each(|&out| self.states[out].stream = zeros()),
                    Operation::Reduce(reduction) => {
                        self.reduce(reduction, step.args[0], step.outs[0], piece, earlier)
                    }
                    Operation::Literal(_) => unreachable!("a literal is part of the setup"),
                }
            }
            pass.stores
                .iter()
                .for_each(|&output| self.store(output, piece));
        }
    }

    /// Takes a piece of an input where it lies, with gaps between its lines, if a reduction across memory can.
    #[inline]
    fn leave_lying(&mut self, input: usize, value: Value, piece: &Piece) -> bool {
        let (source, state) = (&self.work.operands[input], &mut self.states[value]);
        let is_readable = |lying: &Rectangle| {
            piece.is_across && source.is_full() && lying.dtype == state.dtype && lying.steps[0] == 1
        };
        let lying = source.whole(piece).filter(is_readable);
        lying
            .inspect(|lying| {
                (state.stream, state.pitch) =
                    (Stream::new(lying.pointer, true), Some(lying.steps[1]))
            })
            .is_some()
    }

    #[inline]
    fn kept(&self, value: Value, offset: usize) -> Stream {
        let state = &self.states[value];
        Stream::new(state.own.wrapping_add(offset * state.size), true)
    }

    /// The piece of an output, if one of the `stores` puts this value there and a loop can write it.
    #[inline]
    fn destination(&self, stores: &[usize], value: Value, piece: &Piece) -> Option<Stream> {
        let is_its = |&&position: &&usize| {
            let output = &self.program.outputs[position];
            output.value == value && output.store == Store::Element
        };
        let target = self
            .work
            .output(*stores.iter().find(is_its)?)
            .whole(piece)?;
        (target.dtype == self.states[value].dtype && has_step(&target, piece, 1))
            .then_some(Stream::new(target.pointer, true))
    }

    #[inline]
    unsafe fn reduce(
        &mut self,
        reduction: Reduction,
        term: Value,
        out: Value,
        piece: &Piece,
        earlier: usize,
    ) {
        let (stack, spare) = (self.stack(out, reduction), self.at(self.work.scratch.spare));
        // SAFETY: the terms are the piece's, and what is spare has room for the results and for the work.
        unsafe {
            let terms = self.terms(term, piece);
            if self.work.tiling.has_whole_rows() {
                let state = &self.states[out];
                let results = state.own.add((piece.row - self.group.row) * state.size);
                stack
                    .folder
                    .runs(terms, piece.positions, piece.rows, results, spare);
            } else if piece.is_across {
                let pitch = self.states[term].pitch.unwrap_or(piece.rows as isize);
                stack.push(
                    earlier,
                    stack
                        .folder
                        .lines(terms, pitch, piece.rows, piece.positions, spare),
                    piece.rows,
                );
            } else {
                stack.folder.runs(
                    terms,
                    piece.positions,
                    1,
                    spare,
                    spare.add(size_of::<u64>()),
                );
                stack.push(earlier, spare, 1);
            }
        }
    }

    #[inline]
    unsafe fn store(&mut self, position: usize, piece: &Piece) {
        let (work, output) = (self.work, &self.program.outputs[position]);
        // SAFETY: the value has been worked out, and the piece is in the job.
        unsafe {
            if output.store == Store::ColumnSum {
                let (stack, terms) = (
                    self.column_stack(position, piece.position),
                    self.terms(output.value, piece),
                );
                let sums = stack.folder.lines(
                    terms,
                    piece.positions as isize,
                    piece.positions,
                    piece.rows,
                    self.at(work.scratch.spare),
                );
                return stack.push(self.column_pieces, sums, piece.positions);
            }
            let (stream, target) = (self.elements(output.value, piece), work.output(position));
            if target
                .whole(piece)
                .is_none_or(|target| target.pointer != stream.pointer)
            {
                target.write(work.isa, piece, stream, self.states[output.value].dtype);
            }
        }
    }
}
