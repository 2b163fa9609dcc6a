//! The lengths, layouts and values that a row op's calls are tried on.

use super::case::{HostTensor, Item};
use super::column::FEW;
use super::sample::{EXTREMES, Sampler};
use super::scene::{Operands, leading_axes, row_major, scrambled};
use opsmith_lang::DType;
use opsmith_lang::ir::Role;
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct RowScene {
    rows: usize,
    /// Or the nearest that the op allows.
    length: usize,
    layout: Layout,
    others: Others,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Each row is one run of memory.
    Along,
    /// The rows at each position are.
    Across,
    /// A row has the first and the last of three axes, as in a batch norm.
    Split,
    /// Likewise, with each tensor transposed, reversed or sliced in a way of its own.
    Strided,
}

/// What every other input is, after the first.
#[derive(Clone, Copy, PartialEq)]
enum Others {
    Whole,
    /// As that, with an extreme value in each row.
    Extreme,
    /// The same for each row.
    Weights,
    /// The same along the last axis.
    Repeated,
    /// Scalars, and one gradient is skipped.
    Scalars,
}

const fn scene(rows: usize, length: usize, layout: Layout, others: Others) -> RowScene {
    RowScene {
        rows,
        length,
        layout,
        others,
    }
}

use {Layout::*, Others::*};

/// Every dtype gets this.
pub(super) const EXTREME_ROWS: RowScene = scene(2 * EXTREMES, 3, Along, Extreme);

/// On a GPU, one dtype gets these too.
#[cfg(any(feature = "cuda", feature = "wgpu"))]
pub(super) const ON_GPUS: [RowScene; 4] = [
    scene(3, 0, Along, Weights),
    scene(5, 9, Strided, Weights),
    scene(17, 2, Across, Scalars),
    scene(3, 65, Along, Weights),
];

/// And these, each of which takes another of the kernels that CUDA has for large calls.
#[cfg(any(feature = "cuda", feature = "wgpu"))]
pub(super) const LARGE_ON_GPUS: [RowScene; 5] = [
    scene(3, 64, Along, Whole),
    scene(3, 257, Across, Whole),
    scene(2, 63, Split, Whole),
    scene(2, 600, Along, Whole),
    scene(5, 33, Across, Whole),
];

/// On the CPU, these are dealt out among the dtypes. Lengths and counts of rows are around the sizes of vectors, warps, blocks, and
/// the CPU's pieces, groups and kept rows.
const DEALT: [RowScene; 32] = [
    scene(3, 0, Along, Weights),
    scene(5, 1, Along, Whole),
    scene(17, 2, Across, Scalars),
    scene(0, 3, Along, Weights),
    scene(9, 7, Along, Weights),
    scene(3, 8, Strided, Repeated),
    scene(5, 9, Split, Weights),
    scene(33, 4, Along, Weights),
    scene(2, 15, Strided, Scalars),
    scene(3, 16, Along, Scalars),
    scene(7, 17, Across, Weights),
    scene(2, 0, Across, Whole),
    scene(2, 31, Along, Repeated),
    scene(4, 32, Across, Whole),
    scene(2, 33, Strided, Weights),
    scene(3, 63, Split, Whole),
    scene(5, 64, Along, Weights),
    scene(3, 65, Along, Whole),
    scene(1, 127, Along, Scalars),
    scene(2, 256, Strided, Whole),
    scene(3, 257, Across, Repeated),
    scene(1, 1023, Strided, Weights),
    scene(1025, 2, Across, Whole),
    scene(2, 1024, Along, Weights),
    scene(1, 2047, Along, Whole),
    scene(2, 2048, Along, Weights),
    scene(1, 2049, Split, Repeated),
    scene(2049, 1, Along, Weights),
    scene(1, 8192, Along, Whole),
    scene(2, 2049, Across, Weights),
    scene(1, 8193, Along, Scalars),
    scene(65, 33, Along, Weights),
];

/// The different rows of a scene, and the values that most elements of a long row have. The plain evaluation is slow,
/// but works out what is alike only once.
const KINDS_OF_ROW: usize = 3;
const COMMON_VALUES: usize = 4;
/// The elements of a long row that have values of their own. So its largest and smallest are seldom near its start.
const RARE_VALUES: usize = 8;

impl RowScene {
    /// Those of one of `hands` choices of types.
    pub fn dealt(hand: usize, hands: usize) -> impl Iterator<Item = Self> {
        DEALT.into_iter().skip(hand % hands).step_by(hands)
    }

    pub fn has_scalars(self) -> bool {
        self.others == Scalars
    }

    /// A tensor of ones for the argument or result that is numbered `item`.
    pub fn lay_out(self, dtype: DType, shape: &[usize], item: usize) -> HostTensor {
        match self.layout {
            Strided => scrambled(dtype, shape, item),
            _ => row_major(dtype, shape),
        }
    }

    pub fn operands(self, sampler: &mut Sampler) -> Operands {
        let signature = sampler.evaluator.signature();
        let is_spanning =
            |arg: usize| signature.varies_along_row(arg) && signature.args[arg].role != Role::Index;
        // It is this that gives the row its length.
        let spanning = (0..signature.args.len()).find(|&arg| is_spanning(arg));
        let point = sampler.point_near(spanning.map_or(1, |_| self.length), false);
        let length = point[signature.row.expect("it is a row op")].bits as usize;
        let mut operands = self.arrange(sampler, length);
        let pattern = self.pattern(sampler, &operands);
        let mut tensors = 0;
        for (arg, port) in sampler.evaluator.ports().inputs().enumerate() {
            let role = sampler.args[arg].0;
            let is_other = role == Role::Input && tensors % 2 == 1 && Some(arg) != spanning;
            let item = match role {
                Role::Index => Item::Absent,
                Role::Param if signature.is_row(arg) => Item::Axes(operands.row.clone()),
                Role::Param => sampler.param(&point, arg),
                _ if is_other && self.has_scalars() => Item::Scalar(point[arg]),
                _ => {
                    let mut shape = operands.shape_of(port);
                    if is_other {
                        self.broadcast(&mut shape, &operands.row);
                    }
                    let mut tensor = self.lay_out(sampler.args[arg].1, &shape, arg);
                    self.fill(&mut tensor, sampler, (arg, tensors), &operands, &pattern);
                    Item::Tensor(tensor)
                }
            };
            tensors += usize::from(matches!(role, Role::Input | Role::Updated));
            operands.args.push(item);
        }
        operands
    }

    /// With no arguments yet.
    fn arrange(self, sampler: &Sampler, length: usize) -> Operands {
        let factor = (2..length)
            .find(|&factor| length.is_multiple_of(factor))
            .unwrap_or(1);
        let (shape, row) = match self.layout {
            Along => (vec![self.rows, length], vec![1]),
            Across => (vec![length, self.rows], vec![0]),
            Split | Strided => (vec![factor, self.rows, length / factor], vec![0, 2]),
        };
        let leading = leading_axes(sampler, shape.len(), false);
        Operands {
            row: row.iter().map(|axis| axis + leading.len()).collect(),
            shape: [leading, shape].concat(),
            args: Vec::new(),
        }
    }

    fn broadcast(self, shape: &mut Vec<usize>, row: &[usize]) {
        let last = shape.len() - 1;
        match (self.others, self.layout) {
            (Weights, Along) => drop(shape.remove(0)),
            (Weights, _) => (0..=last)
                .filter(|axis| !row.contains(axis))
                .for_each(|axis| shape[axis] = 1),
            (Repeated, _) => shape[last] = 1,
            _ => {}
        }
    }

    fn pattern(self, sampler: &mut Sampler, operands: &Operands) -> Pattern {
        let (rows, length, random) = (operands.rows(), operands.length(), &mut sampler.random);
        let kind = |row| match row < KINDS_OF_ROW || self.others == Extreme {
            true => row,
            false => random.usize(..KINDS_OF_ROW),
        };
        let rows = (0..rows).map(kind).collect();
        let mut positions: Vec<_> = (0..length).collect();
        if length > FEW / 2 {
            positions.fill_with(|| random.usize(..COMMON_VALUES));
            for rare in 0..RARE_VALUES {
                let position = if rare < 2 {
                    length - 1 - rare
                } else {
                    random.usize(..length)
                };
                positions[position] = COMMON_VALUES + rare;
            }
        }
        Pattern { rows, positions }
    }

    /// The argument `arg`, which is the `nth` input.
    fn fill(
        self,
        tensor: &mut HostTensor,
        sampler: &mut Sampler,
        (arg, nth): (usize, usize),
        operands: &Operands,
        pattern: &Pattern,
    ) {
        // Even an empty call may have elements in a tensor that broadcasts.
        if operands.shape.contains(&0) {
            return tensor.buffer.fill_with(|| sampler.ordinary(arg));
        }
        let length = pattern.positions.len();
        let mut drawn = HashMap::new();
        let places = tensor.places_in(&operands.shape, &operands.row);
        for (places, &row) in places.chunks(length).zip(&pattern.rows) {
            let values = drawn.entry(row).or_insert_with(|| {
                // The first input has one extreme in a row, and then whole rows of it. The others take turns.
                let draw = |kind: usize| match (self.others, nth) {
                    (Extreme, 0) if row >= EXTREMES || kind == row % length => {
                        sampler.extreme(arg, row)
                    }
                    (Extreme, 1..) if kind == 0 && row % 4 == nth % 4 => {
                        sampler.extreme(arg, row / 2 + nth)
                    }
                    _ => sampler.ordinary(arg),
                };
                Vec::from_iter((0..length.min(FEW / 2)).map(draw))
            });
            for (&place, &kind) in places.iter().zip(&pattern.positions) {
                tensor.buffer[place] = values[kind];
            }
        }
    }
}

/// The kind of each row, and of each position. An input has one value for each pair of kinds.
struct Pattern {
    rows: Vec<usize>,
    positions: Vec<usize>,
}
