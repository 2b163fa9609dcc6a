//! One stage of a call that reduces, as a device runs it.

use super::plan::{Planned, Source};
use super::table::PlannedTable;
use crate::kernel::description::Description;
use crate::kernel::stage::Stage;
use crate::layout::{Axes, AxisSet, MAX_AXES};
use opsmith_lang::middle::rows::{Operand, Store};
use opsmith_lang::{DType, Number};
use std::any::Any;

/// The stages of a call, in order, each as safe to run as a [`Plan`](super::plan::Plan) is. Each output has distinct elements for all that it
/// [stores](Store), and no other operand has those, except an input at the same positions.
pub(crate) struct RowPlan<'p, D> {
    #[cfg_attr(not(any(feature = "cuda", feature = "wgpu")), allow(dead_code))]
    pub(super) device: &'p D,
    pub(super) jobs: &'p [RowJob],
    pub(super) kept: &'p mut Option<Box<dyn Any>>,
}

impl<'p, D> RowPlan<'p, D> {
    #[cfg(any(feature = "cuda", feature = "wgpu"))]
    pub fn into_parts(self) -> (&'p D, &'p [RowJob]) {
        (self.device, self.jobs)
    }

    /// The jobs, and what the device kept from earlier ones that differed only in addresses, offsets, scalars and tables.
    pub fn with_kept<Kept: Any + Default>(self) -> (&'p [RowJob], &'p mut Kept) {
        let kept = self.kept.get_or_insert_with(|| Box::new(Kept::default()));
        (
            self.jobs,
            kept.downcast_mut().expect("a device keeps one type"),
        )
    }
}

pub(crate) struct RowJob {
    pub description: &'static Description,
    pub stage: &'static Stage,
    /// The op's parameters, which are among the operands too.
    pub params: Vec<Number>,
    pub tables: Vec<PlannedTable>,
    /// The row's axes, and then those that rows lie along, each from the innermost. Either may have none. No size is 1,
    /// and only the row's may be 0.
    pub sizes: Axes<usize>,
    /// How many of the axes are the row's.
    pub row_rank: usize,
    /// The program's inputs, and then its outputs. None is discarded.
    pub operands: Vec<Planned>,
}

impl RowJob {
    /// The elements in a row.
    pub fn length(&self) -> usize {
        self.sizes[..self.row_rank].iter().product()
    }

    pub fn rows(&self) -> usize {
        self.sizes[self.row_rank..].iter().product()
    }

    /// What each operand is to the program.
    pub fn names(&self) -> impl Iterator<Item = Operand> + use<> {
        let program = &self.stage.program;
        let outputs = program.outputs.iter().map(|output| output.operand);
        program.inputs.iter().copied().chain(outputs)
    }

    /// Each tensor, with its dtype.
    pub fn tensors(&self) -> impl Iterator<Item = (&Planned, DType)> {
        self.operands
            .iter()
            .filter_map(|operand| match operand.source {
                Source::Memory(_, dtype) => Some((operand, dtype)),
                _ => None,
            })
    }

    /// Whether neighbouring rows lie closer in memory than a row's own elements, in the first tensor that has both.
    pub fn is_across_memory(&self) -> bool {
        let (inner, outer) = (0, self.row_rank);
        if outer == self.sizes.len() || outer == inner {
            return outer < self.sizes.len();
        }
        let mut steps = self
            .tensors()
            .map(|(tensor, _)| [inner, outer].map(|axis| tensor.strides[axis].unsigned_abs()));
        steps
            .find(|steps| !steps.contains(&0))
            .is_some_and(|[along, across]| across < along)
    }

    /// Given operands whose strides go by the axes of `shape` from the innermost, puts the `row` first and merges
    /// what it can. The order of a sum follows that of the axes, so only the others are sorted, by memory.
    pub(super) fn arrange(&mut self, shape: &[usize], row: AxisSet) {
        let size = |axis: usize| shape[shape.len() - 1 - axis];
        let spanned = (0..shape.len()).filter(|&axis| size(axis) != 1);
        let (mut inner, mut outer): (Axes<_>, Axes<_>) =
            spanned.partition(|&axis| row.contains(axis));
        let outputs = &self.stage.program.outputs;
        let stores = |store| outputs.iter().any(|output| output.store == store);
        if let Some(&empty) = inner.iter().find(|&&axis| size(axis) == 0) {
            // With one axis, nothing divides by its size to find a position.
            inner.retain(|axis| *axis == empty);
            // Empty rows are all alike. Unless each has a result, one is enough to make the op's checks.
            if !stores(Store::Row) {
                outer.retain(|axis| size(*axis) == 0);
            }
        }
        if !stores(Store::ColumnSum) {
            let mut tensors = self.tensors().map(|tensor| tensor.0);
            if let Some(leading) =
                tensors.find(|tensor| outer.iter().all(|&axis| tensor.strides[axis] != 0))
            {
                outer.sort_by_key(|&axis| leading.strides[axis].unsigned_abs());
            }
        }
        let mut kept = Axes::<usize>::new();
        for group in [inner, outer] {
            self.row_rank = kept.len();
            for axis in group {
                let follows = |(&last, &so_far): (&usize, &usize)| {
                    let next =
                        |operand: &Planned| operand.strides[last].checked_mul(so_far as isize);
                    self.operands
                        .iter()
                        .all(|operand| next(operand) == Some(operand.strides[axis]))
                };
                if kept.len() > self.row_rank
                    && kept.last().zip(self.sizes.last()).is_some_and(follows)
                {
                    self.sizes[kept.len() - 1] *= size(axis);
                } else {
                    kept.push(axis);
                    self.sizes.push(size(axis));
                }
            }
        }
        for operand in &mut self.operands {
            let given = std::mem::replace(&mut operand.strides, [0; MAX_AXES]);
            (operand.strides.iter_mut().zip(&kept))
                .for_each(|(stride, &axis)| *stride = given[axis]);
        }
    }
}
