//! The sums of a backward pass: its kernel writes every term, and a tree of launches adds them, in
//! an order that depends only on the layout.

use super::operands::address;
use crate::call::memory::Address;
use crate::call::plan::{Job, Planned, Source};
use crate::error::Outcome;
use opsmith_lang::DType;
use opsmith_lang::back::{ArgumentField, Meaning};

/// The most terms that one thread adds.
const TERMS_PER_THREAD: usize = 128;

/// A first element.
#[derive(Clone, Copy)]
pub(crate) struct Start {
    pub address: Address,
    pub dtype: DType,
    /// In elements.
    pub offset: isize,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Axis {
    pub size: usize,
    pub term_stride: isize,
    pub sum_stride: isize,
}

/// One launch. Each of its threads adds every `parts`-th term of one sum, and writes that at the
/// sum's own offset plus `part * sum_count()`.
pub(crate) struct Level {
    pub terms: Start,
    pub sums: Start,
    /// Innermost first. With `summed`, they are at most one more than a job has.
    pub kept: Vec<Axis>,
    /// Innermost first. There is at least one.
    pub summed: Vec<Axis>,
    pub parts: usize,
}

impl Level {
    pub fn sum_count(&self) -> usize {
        count(&self.kept)
    }

    /// The terms of each sum.
    pub fn term_count(&self) -> usize {
        count(&self.summed)
    }

    /// An item of a field of its kernel's arguments.
    pub fn argument_item(&self, field: &ArgumentField, item: usize) -> u64 {
        let mut axes = self.kept.iter().chain(&self.summed).copied();
        let axis = axes.nth(item).unwrap_or_default();
        let (start, stride) = match field.operand {
            Some(0) => (self.terms, axis.term_stride),
            _ => (self.sums, axis.sum_stride),
        };
        match field.meaning {
            Meaning::Zero => 0,
            Meaning::Count => self.sum_count() as u64,
            Meaning::TermCount => self.term_count() as u64,
            Meaning::Parts => self.parts as u64,
            Meaning::PartsAreAdjacent => (self.summed[0].term_stride == 1).into(),
            Meaning::KeptRank => self.kept.len() as u64,
            Meaning::Rank => (self.kept.len() + self.summed.len()) as u64,
            Meaning::Sizes => axis.size as u64,
            Meaning::Strides => stride as u64,
            Meaning::First => start.offset as u64,
            Meaning::Address => address(start.address, start.dtype, start.offset),
            other => unreachable!("no sum has {other:?}"),
        }
    }
}

fn count(axes: &[Axis]) -> usize {
    axes.iter().map(|axis| axis.size).product()
}

/// Redirects each summed output of `job` to a buffer of terms, and gives the launches that follow
/// the job's own, in order. Partial sums are kept as `partial`. `allocate` gives a buffer of so many
/// elements, which must outlast the launches. A job without sums allocates nothing.
pub(crate) fn plan(
    job: &mut Job,
    partial: DType,
    mut allocate: impl FnMut(DType, usize) -> Outcome<Address>,
) -> Outcome<Vec<Level>> {
    let mut buffer = |dtype, count| {
        allocate(dtype, count).map(|address| Start {
            address,
            dtype,
            offset: 0,
        })
    };
    let mut levels = Vec::new();
    for operand in job.outputs() {
        let (true, Source::Memory(address, dtype)) =
            (job.is_summed(operand), job.operands[operand].source)
        else {
            continue;
        };
        let (strides, length) = job.dense_strides(|_| true);
        let terms = buffer(job.compute_dtype(operand), length)?;
        let redirected = Planned {
            source: Source::Memory(terms.address, terms.dtype),
            offset: 0,
            strides,
        };
        let target = std::mem::replace(&mut job.operands[operand], redirected);
        let axes = job.sizes.iter().enumerate().map(|(axis, &size)| Axis {
            size,
            term_stride: strides[axis],
            sum_stride: target.strides[axis],
        });
        let (kept, summed) = axes.partition(|axis| axis.sum_stride != 0);
        let mut last = Level {
            terms,
            sums: Start {
                address,
                dtype,
                offset: target.offset,
            },
            kept,
            summed,
            parts: 1,
        };
        while last.term_count() > TERMS_PER_THREAD {
            let parts = last.term_count().div_ceil(TERMS_PER_THREAD);
            let partials = buffer(partial, parts * last.sum_count())?;
            levels.push(split(&mut last, parts, partials));
        }
        levels.push(last);
    }
    Ok(levels)
}

/// The level that adds the terms of `last` into `partials`, which become its terms.
fn split(last: &mut Level, parts: usize, partials: Start) -> Level {
    let (mut kept, mut stride) = (last.kept.clone(), 1);
    for (written, read) in kept.iter_mut().zip(&mut last.kept) {
        (written.sum_stride, read.term_stride) = (stride, stride);
        stride *= written.size as isize;
    }
    let across_parts = Axis {
        size: parts,
        term_stride: stride,
        sum_stride: 0,
    };
    Level {
        terms: std::mem::replace(&mut last.terms, partials),
        sums: partials,
        kept,
        summed: std::mem::replace(&mut last.summed, vec![across_parts]),
        parts,
    }
}
