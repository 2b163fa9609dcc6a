//! The shapes, layouts and values that each call is tried on.

use super::case::{HostTensor, Item};
use super::row_scene::RowScene;
use super::sample::{EXTREMES, Sampler};
use opsmith_lang::ir::Role;
use opsmith_lang::ir::form::Port;
use opsmith_lang::{DType, Number};

/// The layouts and values of a call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scene {
    /// One run of elements, with every pair of extreme values.
    Extremes {
        extreme_params: bool,
    },
    /// Ordinary values in transposed, reversed, sliced and broadcast layouts.
    Strided,
    /// As that, with scalars for inputs and one gradient skipped. Each is a new kernel on a GPU.
    Scalars,
    NoAxes,
    Empty,
    Rows(RowScene),
}

/// What a call is given.
pub(super) struct Operands {
    /// What they broadcast to.
    pub shape: Vec<usize>,
    /// The row's axes, in order. An elementwise op has none.
    pub row: Vec<usize>,
    /// The op's arguments, and then any `dy`.
    pub args: Vec<Item>,
}

impl Operands {
    /// The shape that a port has a value for each element of.
    pub fn shape_of(&self, port: Port) -> Vec<usize> {
        match port.is_per_row {
            true => self.without(&self.row),
            false => self.shape.clone(),
        }
    }

    /// The shape, with 1 along these axes.
    pub fn without(&self, axes: &[usize]) -> Vec<usize> {
        let mut shape = self.shape.clone();
        axes.iter().for_each(|&axis| shape[axis] = 1);
        shape
    }

    pub fn rows(&self) -> usize {
        self.without(&self.row).iter().product()
    }

    pub fn length(&self) -> usize {
        self.row.iter().map(|&axis| self.shape[axis]).product()
    }
}

/// Those of an elementwise op.
pub(super) const SCENES: [Scene; 6] = [
    Scene::Extremes {
        extreme_params: false,
    },
    Scene::Extremes {
        extreme_params: true,
    },
    Scene::Strided,
    Scene::Scalars,
    Scene::NoAxes,
    Scene::Empty,
];

const EXTREME_PAIRS: usize = EXTREMES * EXTREMES;
/// The ordinary values after those, which leave a tail for any width of vector.
const ORDINARY: usize = 63;

impl Scene {
    /// What the operands broadcast to.
    fn shape(self, sampler: &Sampler) -> Vec<usize> {
        let own = match self {
            Self::Extremes { .. } => vec![EXTREME_PAIRS + ORDINARY],
            Self::Strided | Self::Scalars => vec![3, 5, 7],
            Self::NoAxes => vec![],
            Self::Empty => vec![0, 2],
            Self::Rows(_) => unreachable!("it depends on the lengths that the op allows"),
        };
        [leading_axes(sampler, own.len(), own.len() > 2), own].concat()
    }

    /// Whether some inputs are scalars, and a gradient is skipped.
    pub fn has_scalars(self) -> bool {
        match self {
            Self::Rows(scene) => scene.has_scalars(),
            _ => self == Self::Scalars,
        }
    }

    pub fn operands(self, sampler: &mut Sampler) -> Operands {
        if let Self::Rows(scene) = self {
            return scene.operands(sampler);
        }
        let point = sampler.point(matches!(
            self,
            Self::Extremes {
                extreme_params: true
            }
        ));
        let (mut args, mut tensors) = (Vec::new(), 0);
        for (arg, (role, _)) in sampler.args.clone().into_iter().enumerate() {
            args.push(match role {
                Role::Index => Item::Absent,
                Role::Param => sampler.param(&point, arg),
                Role::Input if self == Self::Scalars && arg % 2 == 1 => Item::Scalar(point[arg]),
                Role::Input | Role::Updated => {
                    tensors += 1;
                    Item::Tensor(self.tensor(sampler, arg, tensors - 1))
                }
            });
        }
        Operands {
            shape: self.shape(sampler),
            row: Vec::new(),
            args,
        }
    }

    /// The argument `arg`, which is the `nth` tensor. Every other one broadcasts, if it may.
    fn tensor(self, sampler: &mut Sampler, arg: usize, nth: usize) -> HostTensor {
        let (role, dtype) = sampler.args[arg];
        let broadcasts = role == Role::Input && nth % 2 == 1;
        let whole = self.shape(sampler);
        let shape = match self {
            Self::Strided | Self::Scalars if broadcasts => vec![whole[whole.len() - 2], 1],
            Self::Empty if broadcasts => vec![1, 1],
            _ => whole,
        };
        let mut tensor = self.lay_out(dtype, &shape, arg);
        for (position, place) in tensor.places().into_iter().enumerate() {
            tensor.buffer[place] = match self {
                Self::Extremes { .. } if position < EXTREME_PAIRS => {
                    sampler.extreme(arg, which_extreme(nth, position))
                }
                _ => sampler.ordinary(arg),
            };
        }
        tensor
    }

    /// A tensor of ones for the argument or result that is numbered `item`.
    pub fn lay_out(self, dtype: DType, shape: &[usize], item: usize) -> HostTensor {
        match self {
            Self::Strided | Self::Scalars => scrambled(dtype, shape, item),
            Self::Rows(scene) => scene.lay_out(dtype, shape, item),
            _ => row_major(dtype, shape),
        }
    }
}

/// The sizes to put before a shape of this `rank`, so that it has the axis of each index. If it `may_grow`, a few are 2.
pub(super) fn leading_axes(sampler: &Sampler, rank: usize, may_grow: bool) -> Vec<usize> {
    let missing = sampler.evaluator.least_rank().saturating_sub(rank);
    (0..missing)
        .map(|axis| 1 + usize::from(may_grow && axis < 2))
        .collect()
}

/// The first two tensors count through every pair, as two digits do. Later ones are shifted against them.
fn which_extreme(nth: usize, position: usize) -> usize {
    let (fast, slow) = (position, position / EXTREMES);
    [fast, slow][nth % 2] + slow * (nth / 2)
}

pub(super) fn row_major_strides(shape: &[usize]) -> Vec<isize> {
    let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>() as isize;
    (0..shape.len()).map(stride).collect()
}

pub(super) fn row_major(dtype: DType, shape: &[usize]) -> HostTensor {
    HostTensor {
        dtype,
        shape: shape.to_vec(),
        strides: row_major_strides(shape),
        offset: 0,
        buffer: vec![Number::from_int(dtype, 1); shape.iter().product()],
    }
}

/// `variety` picks the order of the axes, which are reversed, and whether elements have gaps between them.
pub(super) fn scrambled(dtype: DType, shape: &[usize], variety: usize) -> HostTensor {
    /// Spare elements at each end, which show a write out of bounds.
    const MARGIN: usize = 1;
    let rank = shape.len();
    let (mut strides, mut offset) = (vec![0; rank], MARGIN);
    let mut span = if variety % 3 == 1 { 2 } else { 1 };
    for axis in (0..rank).rev().map(|turn| (turn + variety + 1) % rank) {
        strides[axis] = span as isize;
        if (variety + axis) % 3 == 2 {
            strides[axis] *= -1;
            offset += (shape[axis] - 1) * span;
        }
        span *= shape[axis];
    }
    HostTensor {
        dtype,
        shape: shape.to_vec(),
        strides,
        offset,
        buffer: vec![Number::from_int(dtype, 1); span + 2 * MARGIN],
    }
}
