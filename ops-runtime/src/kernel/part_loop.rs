//! The loops of one part of a row op. They hold what a row has one of in registers, and can start on a sum there too.

use super::segments::{Operands, Segmented, Visitor};
use super::vector_loop::{Body, Span, repeat};
use crate::lanes::pairwise::RADIX;
use crate::lanes::{Context, Lanes, RareFlag, Stream, Streamed, prefetch};
use opsmith_lang::DType;
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// A summing loop keeps a vector of terms for each output, [`RADIX`] times over.
const MOST_SUMMING_OUTPUTS: usize = 4;
/// Above this cost the sums are a small part of the time, and not worth compiling another loop.
const MOST_SUMMING_COST: u64 = 100;
/// Up to this cost a part waits for its loads and stores more than for its arithmetic.
pub(super) const CHEAP_PART: u64 = 16;
/// The most f32s in a machine vector, and those in a cache line.
const WIDEST: usize = 16;

/// With the expectations that a [`Visitor`] is told of, and these lists of types for its inputs and its outputs.
pub(crate) struct Part<
    K,
    Types,
    const PART: usize,
    const COST: u64,
    const UNIFORM: u64,
    const SUMMED: u64,
    I,
    O,
    R = Storing,
>(PhantomData<(K, Types, I, O, R)>);

impl<
    K: Segmented<Types>,
    Types,
    const PART: usize,
    const COST: u64,
    const UNIFORM: u64,
    const SUMMED: u64,
    I: Streamed,
    O: Streamed,
    R: Repeat,
> Body for Part<K, Types, PART, COST, UNIFORM, SUMMED, I, O, R>
{
    type Inputs = I;
    type Outputs = O;
    type Summing = Part<K, Types, PART, COST, UNIFORM, SUMMED, I, O, Summing>;
    const COST: u64 = COST;
    const HAS_LONG_RUNS: bool = UNIFORM != (1 << I::LENGTH) - 1;
    const HELD: Option<u64> = if Self::HAS_LONG_RUNS {
        Some(UNIFORM)
    } else {
        None
    };
    const PREFETCHES: bool = Self::HAS_LONG_RUNS && COST > CHEAP_PART;
    const SUMMED: u64 = match O::DTYPES.count(&[DType::F32]) {
        singles @ ..=MOST_SUMMING_OUTPUTS if singles == O::LENGTH && COST <= MOST_SUMMING_COST => {
            SUMMED
        }
        _ => 0,
    };

    #[inline(always)]
    unsafe fn run<L: Lanes>(
        lanes: L,
        flag: L::RareFlag,
        span: &Span,
        start: usize,
        end: usize,
    ) -> usize {
        let visitor = PartLoop::<L, Self, R, PART> {
            body: PhantomData,
            lanes,
            flag,
            span,
            position: Cell::new(start),
            end,
        };
        K::visit(&visitor);
        visitor.position.get()
    }
}

/// Runs the one part that it visits. Whoever makes one promises what a [`VectorLoop`](super::vector_loop::VectorLoop) demands.
struct PartLoop<'s, L: Lanes, B, R, const PART: usize> {
    body: PhantomData<(B, R)>,
    lanes: L,
    flag: L::RareFlag,
    span: &'s Span<'s>,
    position: Cell<usize>,
    end: usize,
}

impl<L: Lanes, B: Body, R: Repeat, const OWN: usize> Visitor for PartLoop<'_, L, B, R, OWN> {
    type Lanes = L;
    const PART: Option<usize> = Some(OWN);

    #[inline(always)]
    fn segment<
        const PART: usize,
        const NEED: u8,
        const COST: u64,
        const UNIFORM: u64,
        const SUMMED: u64,
        I: Operands<L>,
        O: Operands<L>,
    >(
        &self,
        step: impl Fn(Context<L>, I) -> O,
    ) {
        let Self {
            lanes,
            flag,
            span,
            end,
            ..
        } = *self;
        let (context, start) = (
            Context::with_flag(lanes, flag).with_halves(span.halves),
            self.position.get(),
        );
        // SAFETY: the promise of whoever made this, for the part that has its number.
        self.position.set(unsafe {
            R::repeat::<B, I::Types, O::Types, L>(
                lanes,
                flag,
                span,
                start,
                end,
                #[inline(always)]
                |inputs| step(context, inputs),
            )
        });
    }
}

/// A kind of loop. It is a type, since rustc would analyse each side of a branch on a constant.
pub(crate) trait Repeat {
    /// As a [`VectorLoop`](super::vector_loop::VectorLoop).
    unsafe fn repeat<B: Body, I: Streamed, O: Streamed, L: Lanes>(
        lanes: L,
        flag: L::RareFlag,
        span: &Span,
        start: usize,
        end: usize,
        step: impl Fn(I::Values<L>) -> O::Values<L>,
    ) -> usize;
}

/// Stores each result.
pub(crate) enum Storing {}

/// Stores a vector of sums for every [`RADIX`] of a summed output. It starts at 0.
pub(crate) enum Summing {}

/// The held inputs at a position, which is in the `line` if there are lines, and the position up to which they last.
#[inline(always)]
unsafe fn hold<I: Streamed, L: Lanes>(
    lanes: L,
    inputs: I::Streams,
    set: u64,
    length: usize,
    line: usize,
    position: usize,
) -> (I::Values<L>, usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match length {
            0 if set != 0 => (I::hold::<L, false>(lanes, inputs, set, position), position),
            _ => (
                I::hold::<L, true>(lanes, inputs, set, line),
                if set == 0 {
                    usize::MAX
                } else {
                    (line + 1) * length - 1
                },
            ),
        }
    }
}

impl Repeat for Storing {
    #[inline(always)]
    unsafe fn repeat<B: Body, I: Streamed, O: Streamed, L: Lanes>(
        lanes: L,
        flag: L::RareFlag,
        span: &Span,
        start: usize,
        end: usize,
        step: impl Fn(I::Values<L>) -> O::Values<L>,
    ) -> usize {
        if const { !matches!(B::HELD, Some(held) if held != 0 || L::RareFlag::IS_FAST_PATH) } {
            // SAFETY: the caller's promise.
            return unsafe { repeat::<I, O, L>(lanes, flag, span, start, end, step) };
        }
        let set = B::HELD.unwrap_or(0);
        let (inputs, outputs) = span.streams[..I::LENGTH + O::LENGTH].split_at(I::LENGTH);
        let (mut inputs, mut outputs) = (I::streams(inputs), O::streams(outputs));
        if const { L::RareFlag::IS_FAST_PATH } {
            // Then one register counts for them all.
            (inputs, outputs) = (I::stepping(inputs, !set), O::stepping(outputs, !0));
        }
        let Some(last) = end.checked_sub(L::COUNT) else {
            return start;
        };
        let (mut position, length) = (start, span.line);
        let mut line = if start < length {
            0
        } else {
            start.checked_div(length).unwrap_or(0)
        };
        let ahead = span
            .ahead
            .copied()
            .unwrap_or([(std::ptr::from_ref(span).cast(), 0); 2]);
        while position <= last {
            // SAFETY: these lanes are before the end, and the caller vouches for the streams.
            unsafe {
                let (held, until) = hold::<I, L>(lanes, inputs, set, length, line, position);
                line += 1;
                loop {
                    if const { B::PREFETCHES && L::RareFlag::IS_FAST_PATH } {
                        for (first, size) in ahead {
                            for lane in 0..L::COUNT.div_ceil(WIDEST) {
                                prefetch(first.wrapping_add((position + lane * WIDEST) * size));
                            }
                        }
                    }
                    let results = step(I::load_beside(held, inputs, set, position));
                    if flag.is_raised() {
                        return position;
                    }
                    O::store(results, outputs, position);
                    position += L::COUNT;
                    if position > until.min(last) {
                        break;
                    }
                }
            }
        }
        position
    }
}

impl Repeat for Summing {
    #[inline(always)]
    unsafe fn repeat<B: Body, I: Streamed, O: Streamed, L: Lanes>(
        lanes: L,
        flag: L::RareFlag,
        span: &Span,
        _: usize,
        end: usize,
        step: impl Fn(I::Values<L>) -> O::Values<L>,
    ) -> usize {
        let (set, width) = (B::HELD.unwrap_or(0), L::VECTOR_BYTES / size_of::<f32>());
        let is_summed = |output: usize| B::SUMMED >> output & 1 == 1;
        let (inputs, outputs) = span.streams[..I::LENGTH + O::LENGTH].split_at(I::LENGTH);
        let inputs = I::stepping(I::streams(inputs), !set);
        let mut firsts = [std::ptr::null_mut::<f32>(); MOST_SUMMING_OUTPUTS];
        for output in 0..O::LENGTH {
            firsts[output] = outputs[output].pointer.cast();
        }
        let (mut start, mut line, length) = (0, 0, span.line);
        if end < RADIX * width {
            return start;
        }
        // SAFETY: these lanes are before the end, and the caller vouches for the streams. The optimiser keeps a short
        // body's terms in registers.
        unsafe {
            let (mut held, mut until) = hold::<I, L>(lanes, inputs, set, length, line, start);
            let mut terms = [MaybeUninit::<[f32; RADIX * WIDEST]>::uninit(); MOST_SUMMING_OUTPUTS];
            while start + RADIX * width <= end {
                let mut streams = [Stream::new(std::ptr::null_mut(), true); MOST_SUMMING_OUTPUTS];
                for output in 0..O::LENGTH {
                    let first = if is_summed(output) {
                        terms[output].as_mut_ptr().cast()
                    } else {
                        firsts[output].add(start)
                    };
                    streams[output] = Stream::new(first.cast(), true);
                }
                for nth in 0..RADIX * width / L::COUNT {
                    let position = start + nth * L::COUNT;
                    if set != 0 && position > until {
                        line += 1;
                        (held, until) = hold::<I, L>(lanes, inputs, set, length, line, position);
                    }
                    let results = step(I::load_beside(held, inputs, set, position));
                    if flag.is_raised() {
                        return start;
                    }
                    O::store(results, O::streams(&streams), nth * L::COUNT);
                }
                for output in 0..O::LENGTH {
                    if is_summed(output) {
                        let sums = from_raw_parts_mut(firsts[output].add(start / RADIX), width);
                        lanes.sum_neighbours(
                            from_raw_parts(terms[output].as_ptr().cast(), RADIX * width),
                            sums,
                        );
                    }
                }
                start += RADIX * width;
            }
        }
        start
    }
}
