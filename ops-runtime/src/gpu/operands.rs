//! A job as its kernel sees it. Only [`Signature::spec`] allocates.

use crate::call::plan::{Job, MAX_STREAMS, Source};
use crate::layout::MAX_AXES;
use arrayvec::ArrayVec;
use opsmith_lang::DType;
use opsmith_lang::back::{Operand, Spec};
use opsmith_lang::ir::Role;
use opsmith_lang::ir::form::Form;

/// An input, a parameter or a stored output.
#[derive(Clone, Copy)]
pub(crate) struct KernelOperand<'j> {
    pub source: Source,
    /// Of the first element, in elements.
    pub offset: isize,
    /// For each of the job's axes, and 0 beyond.
    pub strides: &'j [isize; MAX_AXES],
}

impl KernelOperand<'_> {
    pub fn is_scalar(&self) -> bool {
        matches!(self.source, Source::Scalar(_))
    }

    /// How many elements lie between its lowest and its highest.
    pub fn span(&self, sizes: &[usize]) -> usize {
        let axes = sizes.iter().zip(self.strides);
        axes.map(|(size, stride)| (size - 1) * stride.unsigned_abs())
            .sum()
    }
}

/// The operands in a kernel's order: the op's arguments as declared, any `dy`, and the stored outputs.
pub(crate) fn operands(job: &Job) -> impl Iterator<Item = KernelOperand<'_>> + Clone {
    let mut declared = job.description.op.signature.args.iter();
    let (mut params, mut planned) = (job.params.iter(), job.operands.iter());
    let all = std::iter::from_fn(move || {
        if declared.next().is_some_and(|arg| arg.role == Role::Param) {
            params.next().map(|&value| KernelOperand {
                source: Source::Scalar(value),
                offset: 0,
                strides: &[0; MAX_AXES],
            })
        } else {
            planned.next().map(|operand| KernelOperand {
                source: operand.source,
                offset: operand.offset,
                strides: &operand.strides,
            })
        }
    });
    all.filter(|operand| !matches!(operand.source, Source::Discard))
}

/// A job's op and [`Spec`], as a key for a cache.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    /// The address of the op's `static`.
    op: usize,
    form: Form,
    types: &'static [DType],
    /// One for each of the job's operands, so without the parameters.
    kinds: ArrayVec<Option<Operand>, MAX_STREAMS>,
}

impl Signature {
    pub fn of(job: &Job) -> Self {
        let kinds = job.operands.iter().map(|operand| kind(operand.source));
        Self {
            op: std::ptr::from_ref(job.description.op).addr(),
            form: job.description.form,
            types: job.description.types,
            kinds: kinds.collect(),
        }
    }

    /// What the job's kernel is printed from.
    pub fn spec(job: &Job) -> Spec {
        let inputs = operands(job).take(job.params.len() + job.description.inputs.len());
        let outputs = job.operands[job.outputs()].iter();
        let stored = outputs.map(|output| match output.source {
            Source::Memory(_, dtype) => Some(dtype),
            _ => None,
        });
        Spec {
            form: job.description.form,
            types: job.description.types.to_vec(),
            inputs: inputs.filter_map(|input| kind(input.source)).collect(),
            outputs: stored.collect(),
        }
    }
}

fn kind(source: Source) -> Option<Operand> {
    match source {
        Source::Memory(_, dtype) => Some(Operand::Tensor(dtype)),
        Source::Scalar(_) => Some(Operand::Scalar),
        Source::Index => Some(Operand::Index),
        Source::Discard => None,
    }
}
