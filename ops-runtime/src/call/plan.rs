//! The one planner: broadcasts a call's operands, and reduces them to as few axes as it can.

use crate::call::memory::{Address, Place};
use crate::call::table::{MAX_TABLES, PlannedTable};
use crate::kernel::description::Description;
use crate::layout::{Axes, MAX_AXES};
use arrayvec::ArrayVec;
use opsmith_lang::ir::{Arg, Role};
use opsmith_lang::{DType, MAX_OPERANDS, Number};

/// The most inputs and outputs of a kernel: a gradient or an update can double each operand.
pub(crate) const MAX_STREAMS: usize = 2 * MAX_OPERANDS;

/// What an operand is.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    Memory(Address, DType),
    Scalar(Number),
    /// The row-major position among some of the axes, which is its own offset.
    Index,
    /// An output that nobody wants.
    Discard,
}

#[derive(Clone, Copy, Debug)]
pub struct Planned {
    pub source: Source,
    /// Of the first element, in elements.
    pub offset: isize,
    /// For each of the job's axes, and 0 beyond.
    pub strides: [isize; MAX_AXES],
}

impl Planned {
    #[inline]
    fn unstrided(source: Source) -> Self {
        Self {
            source,
            offset: 0,
            strides: [0; MAX_AXES],
        }
    }
}

/// A job that is safe to run. Only `call/` can make one, which it does from borrowed operands that
/// it has checked.
///
/// Every element of the inputs is valid for reads on the device, and every element of the outputs
/// for writes. An output's element is no other operand's, except an input's at the same position.
pub(crate) struct Plan<'p, D> {
    pub(super) device: &'p D,
    pub(super) job: &'p mut Job,
}

impl<'p, D> Plan<'p, D> {
    pub fn into_parts(self) -> (&'p D, &'p mut Job) {
        (self.device, self.job)
    }
}

/// A call, as a device runs it.
pub struct Job {
    pub description: &'static Description,
    pub params: ArrayVec<Number, MAX_OPERANDS>,
    /// By their handles.
    pub tables: ArrayVec<PlannedTable, MAX_TABLES>,
    /// Innermost first. Once simplified there is at least one, and none is 0.
    pub sizes: Axes<usize>,
    /// The kernel's inputs and then its outputs. Only in a call that reduces may an output have a stride of 0.
    pub operands: ArrayVec<Planned, MAX_STREAMS>,
}

impl Job {
    #[inline]
    pub fn new(description: &'static Description) -> Self {
        Self {
            description,
            params: ArrayVec::new(),
            tables: ArrayVec::new(),
            sizes: Axes::new(),
            operands: ArrayVec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.sizes.iter().product()
    }

    #[inline]
    pub fn push(&mut self, source: Source) {
        self.operands.push(Planned::unstrided(source));
    }

    /// Adds a tensor that broadcasts to the job's shape. Its axes of size 1 already have stride 0.
    #[inline]
    pub fn push_tensor<D>(&mut self, place: Place<'_, D>) {
        self.push(Source::Memory(place.address, place.dtype));
        let planned = self.operands.last_mut().expect("it was pushed");
        planned.offset = place.layout.offset();
        for (planned, &stride) in planned
            .strides
            .iter_mut()
            .zip(place.layout.strides().iter().rev())
        {
            *planned = stride;
        }
    }

    /// Adds the row-major position among the `counted` axes.
    pub fn push_index(&mut self, counted: impl Fn(usize) -> bool) {
        self.operands.push(Planned {
            source: Source::Index,
            offset: 0,
            strides: self.dense_strides(counted).0,
        });
    }

    /// One of the [`ports`](Self::ports).
    #[inline]
    pub fn port(&self, position: usize) -> Planned {
        match self.param_at(position) {
            Ok(param) => Planned::unstrided(Source::Scalar(self.params[param])),
            Err(earlier) => self.operands[position - earlier],
        }
    }

    /// Which parameter a port is, or else how many come before it.
    #[inline]
    pub fn param_at(&self, port: usize) -> Result<usize, usize> {
        let args = self.description.op.signature.args;
        let is_param = |arg: &&Arg| arg.role == Role::Param;
        let earlier = args.iter().take(port).filter(is_param).count();
        args.get(port)
            .filter(is_param)
            .map(|_| earlier)
            .ok_or(earlier)
    }

    /// The inputs and the outputs of the job's form, in order, with each parameter as a scalar.
    #[cfg(any(feature = "cuda", feature = "wgpu"))]
    pub fn ports(&self) -> impl Iterator<Item = Planned> + Clone {
        (0..self.params.len() + self.operands.len()).map(|position| self.port(position))
    }

    /// The strides and the length of a buffer that has only the `kept` axes, in the job's order.
    pub fn dense_strides(&self, kept: impl Fn(usize) -> bool) -> ([isize; MAX_AXES], usize) {
        let mut strides = [0; MAX_AXES];
        let mut length = 1;
        for axis in (0..self.sizes.len()).filter(|&axis| kept(axis)) {
            strides[axis] = length as isize;
            length *= self.sizes[axis];
        }
        (strides, length)
    }

    /// The positions of the outputs among the operands.
    pub fn outputs(&self) -> std::ops::Range<usize> {
        self.description.inputs.len()..self.operands.len()
    }

    /// The type that the kernel has an operand in.
    pub fn compute_dtype(&self, operand: usize) -> DType {
        let inputs = self.description.inputs;
        inputs
            .get(operand)
            .copied()
            .unwrap_or_else(|| self.description.outputs[operand - inputs.len()])
    }

    /// Orders the axes as the outputs lie in memory, and merges those that every operand runs through.
    pub fn simplify(&mut self) {
        for axis in (0..self.sizes.len()).rev() {
            if self.sizes[axis] == 1 {
                self.remove_axis(axis);
            } else if self
                .leading()
                .map(|strides| strides[axis])
                .find(|&stride| stride != 0)
                .is_some_and(isize::is_negative)
            {
                self.reverse_axis(axis);
            }
        }
        for unsorted in 1..self.sizes.len() {
            for axis in (1..=unsorted).rev() {
                if !self.belongs_inside(axis, axis - 1) {
                    break;
                }
                self.swap_axes(axis, axis - 1);
            }
        }
        for outer in (1..self.sizes.len()).rev() {
            let size = self.sizes[outer - 1] as isize;
            if self.operands.iter().all(|operand| {
                operand.strides[outer - 1].checked_mul(size) == Some(operand.strides[outer])
            }) {
                self.sizes[outer - 1] *= self.sizes[outer];
                self.remove_axis(outer);
            }
        }
        if self.sizes.is_empty() {
            self.sizes.push(1);
            let is_tensor = |operand: &&mut Planned| {
                matches!(operand.source, Source::Memory(..) | Source::Index)
            };
            self.operands
                .iter_mut()
                .filter(is_tensor)
                .for_each(|operand| operand.strides[0] = 1);
        }
    }

    /// The strides of the tensors, in the order that they get a say: scattered writes cost most.
    fn leading(&self) -> impl Iterator<Item = &[isize; MAX_AXES]> {
        let (inputs, outputs) = self.operands.split_at(self.description.inputs.len());
        let tensors = outputs
            .iter()
            .chain(inputs)
            .filter(|operand| matches!(operand.source, Source::Memory(..)));
        tensors.map(|operand| &operand.strides)
    }

    fn belongs_inside(&self, axis: usize, other: usize) -> bool {
        let mut steps = self
            .leading()
            .map(|strides| (strides[axis].unsigned_abs(), strides[other].unsigned_abs()));
        steps
            .find(|&(step, other)| step != 0 && other != 0 && step != other)
            .is_some_and(|(step, other)| step < other)
    }

    pub fn swap_axes(&mut self, axis: usize, other: usize) {
        self.sizes.swap(axis, other);
        self.operands
            .iter_mut()
            .for_each(|operand| operand.strides.swap(axis, other));
    }

    fn reverse_axis(&mut self, axis: usize) {
        for operand in &mut self.operands {
            operand.offset += (self.sizes[axis] as isize - 1) * operand.strides[axis];
            operand.strides[axis] *= -1;
        }
    }

    pub fn remove_axis(&mut self, axis: usize) {
        self.sizes.remove(axis);
        for operand in &mut self.operands {
            for inner in axis..self.sizes.len() {
                operand.strides[inner] = operand.strides[inner + 1];
            }
            operand.strides[self.sizes.len()] = 0;
        }
    }
}
