//! Runs a routine's loops.

use super::{Work, Worker};
use crate::cpu::rows::bytecode::{Call, Extent};
use crate::cpu::rows::partials::sum_neighbours;
use crate::cpu::rows::scratch::Place;
use crate::cpu::rows::tiling::Piece;
use crate::cpu::runner::Runner;
use crate::kernel::vector_loop::{Ahead, GRANULE};
use crate::lanes::MAX_LANES;
use crate::lanes::pairwise::RADIX;

impl<'w> Worker<'w> {
    #[inline(always)]
    pub(super) unsafe fn apply(&mut self, call: &Call, piece: &Piece) {
        // SAFETY: the caller's promise.
        unsafe {
            match call.extent {
                Extent::Vector => self.apply_to_rows(call, piece, MAX_LANES),
                Extent::Rows => {
                    self.apply_to_rows(call, piece, piece.rows.next_multiple_of(GRANULE))
                }
                Extent::Elements | Extent::Lines => self.apply_to_piece(call, piece),
            }
        }
    }

    #[inline(never)]
    unsafe fn apply_to_rows(&mut self, call: &Call, piece: &Piece, count: usize) {
        let runner = self.runner(call, piece);
        let streams = &mut self.streams[..call.places.len()];
        // SAFETY: linking has checked the streams' types, and each has so many or doesn't step.
        unsafe {
            match call.strict_guard {
                Some(guard) => runner.run_where(self.places[guard], streams, count, false),
                None => runner.run_in_full(streams, count),
            }
        }
    }

    #[inline(never)]
    unsafe fn apply_to_piece(&mut self, call: &Call, piece: &Piece) {
        let mut ahead: Ahead = [(std::ptr::from_ref(piece).cast(), 0); 2];
        let mut runner = self.runner(call, piece);
        if !call.prefetched.is_empty() {
            let inputs = self.work.code.setting.inputs.len();
            for (run, &operand) in ahead.iter_mut().zip(&call.prefetched) {
                let (tensor, row) = (
                    &self.work.operands[operand],
                    piece.row + if operand < inputs { piece.rows } else { 0 },
                );
                if let Some(first) = tensor
                    .run_of(tensor.dtype, &Piece { row, ..*piece })
                    .filter(|_| row < self.work.tiling().rows)
                {
                    *run = (first, tensor.dtype.size());
                }
            }
            runner.ahead = Some(&ahead);
        }
        let streams = &mut self.streams[..call.places.len()];
        // SAFETY: linking has checked the streams' types, and compiling which of them step.
        unsafe {
            match call.strict_guard {
                Some(guard) => runner.run_where(self.places[guard], streams, piece.count(), true),
                None => runner.run(streams, piece.count()),
            }
        }
    }

    #[inline(never)]
    pub(super) unsafe fn apply_summing(
        &mut self,
        call: &Call,
        buffers: &[(usize, Place)],
        piece: &Piece,
    ) {
        let (runner, count) = (self.runner(call, piece), piece.count());
        // SAFETY: as for any call. No output is where an input is, and each buffer has room for the piece.
        unsafe {
            let summed = runner.run_summing(&self.streams[..call.places.len()], count);
            if summed == count {
                return;
            }
            buffers
                .iter()
                .for_each(|&(stream, buffer)| self.streams[stream] = self.places[buffer]);
            runner.run_from(&self.streams[..call.places.len()], summed, count);
            for &(stream, buffer) in buffers {
                let [terms, sums] =
                    [buffer, call.places[stream]].map(|place| self.at(place).cast::<f32>());
                sum_neighbours(
                    self.level,
                    terms.add(summed),
                    count - summed,
                    sums.add(summed / RADIX),
                );
            }
        }
    }

    /// Gathers a call's streams too.
    #[inline(always)]
    fn runner(&mut self, call: &Call, piece: &Piece) -> Runner<'w> {
        let Work { isa, job, .. } = *self.work;
        for (stream, &place) in self.streams.iter_mut().zip(&call.places) {
            *stream = self.places[place];
        }
        let routine = &job.stage.routines[call.routine];
        let mut runner = Runner::of_routine(isa, routine.compiled, routine.halves, &job.params);
        if call.extent == Extent::Lines {
            runner.line = piece.width_and_lines()[0];
        }
        runner
    }
}
