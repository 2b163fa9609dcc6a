//! Gives a loop an input, or a value of each row, at the elements of a piece.

use super::Worker;
use crate::call::plan::Source;
use crate::cpu::copy::{Rectangle, splat};
use crate::cpu::rows::tiling::{LONGEST_KEPT_ROW, Piece};
use crate::cpu::rows::transfer::{dense, has_step, mover_between};
use crate::lanes::{MAX_LANES, Stream};
use opsmith_lang::ir::Value;
use opsmith_lang::middle::dependence::Variation;

impl Worker<'_> {
    /// A piece of an input: where it lies if a loop can read it there, and otherwise in a buffer.
    #[inline]
    pub(super) unsafe fn load(
        &mut self,
        input: usize,
        value: Value,
        piece: &Piece,
        offset: usize,
    ) -> Stream {
        let (work, state) = (self.work, &mut self.states[value]);
        let source = &work.operands[input];
        state.repeats_row = source.repeats[1];
        if let Source::Scalar(number) = work.job.operands[input].source {
            if state.spreads.replace(*piece).is_none() {
                // SAFETY: it has a vector.
                unsafe { splat(state.spread, state.dtype, number) };
            }
            return Stream::new(state.spread, false);
        }
        // What is stored as it comes must be copied first, in case another output goes where it is.
        let is_stored = || {
            work.is_in_place
                && self
                    .program
                    .outputs
                    .iter()
                    .any(|output| output.value == value)
        };
        match source.whole(piece) {
            Some(lying)
                if lying.dtype == state.dtype && has_step(&lying, piece, 1) && !is_stored() =>
            {
                return Stream::new(lying.pointer, true);
            }
            Some(lying) if has_step(&lying, piece, 0) => {
                let (from, to) = (
                    Rectangle {
                        steps: [0; 2],
                        ..lying
                    },
                    dense(Stream::new(state.spread, true), state.dtype, piece),
                );
                // SAFETY: it reads one element of the piece, into a vector.
                unsafe { source.mover(work.isa, &from, &to)(&from, &to, 1, MAX_LANES) };
                return Stream::new(state.spread, false);
            }
            _ => {}
        }
        // Where a group is kept, its pieces come in the same order in every pass. A row that repeats needs one copy.
        // Counting costs less than keeping a long row's indices in the cache.
        let keeps =
            work.tiling.keeps && (!source.is_index || work.tiling.length <= LONGEST_KEPT_ROW);
        let (offset, held) = match source.repeats {
            [_, true] if keeps && !piece.is_across => (
                piece.position,
                Piece {
                    row: 0,
                    rows: 0,
                    ..self.group
                },
            ),
            _ if keeps => (offset, self.group),
            [along, across] => (
                0,
                Piece {
                    position: if along { 0 } else { piece.position },
                    row: if across { 0 } else { piece.row },
                    ..*piece
                },
            ),
        };
        let (buffer, end) = (
            state.own.wrapping_add(offset * state.size),
            offset + piece.count(),
        );
        if state
            .holds
            .is_none_or(|(holds, filled)| holds != held || filled < end)
        {
            // SAFETY: the buffer has a group if groups are kept, and otherwise a piece.
            unsafe { source.read(work.isa, piece, buffer, state.dtype) };
            state.holds = Some((held, end));
        }
        Stream::new(buffer, true)
    }

    /// A value at each element of a piece.
    #[inline]
    pub(super) unsafe fn elements(&mut self, value: Value, piece: &Piece) -> Stream {
        let state = &mut self.states[value];
        if state.stream.step() == 0 || state.variation != Variation::Row {
            return state.stream;
        }
        let first = state
            .stream
            .pointer
            .wrapping_add((piece.row - self.group.row) * state.size);
        if piece.positions == 1 {
            return Stream::new(first, true);
        }
        let is_one_row = piece.rows == 1;
        let wanted = Piece {
            position: 0,
            positions: if is_one_row { 0 } else { piece.positions },
            ..*piece
        };
        if state.spreads.replace(wanted) != Some(wanted) {
            let (steps, [width, lines]) = match is_one_row {
                true => ([0, 0], [MAX_LANES, 1]),
                false => (piece.by_width_and_lines(0, 1), piece.width_and_lines()),
            };
            let from = Rectangle {
                pointer: first,
                dtype: state.dtype,
                steps,
            };
            let to = dense(Stream::new(state.spread, true), state.dtype, piece);
            // SAFETY: the value has the piece's rows, and room for a vector, or for a piece if that has several rows.
            unsafe { mover_between(self.work.isa, &from, &to)(&from, &to, lines, width) };
        }
        Stream::new(state.spread, !is_one_row)
    }

    /// The same, with every element written out, if need be in the last third of what is spare.
    #[inline]
    pub(super) unsafe fn terms(&mut self, value: Value, piece: &Piece) -> *const u8 {
        // SAFETY: the caller's promise.
        let stream = unsafe { self.elements(value, piece) };
        if stream.step() == 1 {
            return stream.pointer;
        }
        let dtype = self.states[value].dtype;
        let buffer =
            self.at(self.work.scratch.spare + 2 * self.work.tiling.piece() * size_of::<u64>());
        let (from, to) = (
            dense(stream, dtype, piece),
            dense(Stream::new(buffer, true), dtype, piece),
        );
        // SAFETY: it reads one element, and has room for a piece.
        unsafe { mover_between(self.work.isa, &from, &to)(&from, &to, 1, piece.count()) };
        buffer
    }
}
