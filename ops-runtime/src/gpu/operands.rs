//! A job as its kernel sees it. Only [`Signature::spec`] allocates.

use crate::call::memory::Address;
use crate::call::plan::{Job, MAX_STREAMS, Planned, Source};
use crate::call::table::{MAX_TABLES, PlannedTable};
use crate::layout::MAX_AXES;
use arrayvec::ArrayVec;
use opsmith_lang::DType;
use opsmith_lang::back::{AXES, ArgumentField, Meaning, OperandKind, Spec};
use opsmith_lang::ir::form::Form;

const _: () = assert!(MAX_AXES <= AXES);

impl Planned {
    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self.source, Source::Scalar(_))
    }

    /// How many elements lie between its lowest and its highest.
    pub(crate) fn span(&self, sizes: &[usize]) -> usize {
        let axes = sizes.iter().zip(self.strides);
        axes.map(|(size, stride)| size.saturating_sub(1) * stride.unsigned_abs())
            .sum()
    }
}

/// An item of a field that every device fills alike, for a job of these sizes, [ports](Job::ports) and tables.
pub(crate) fn argument_item(
    field: &ArgumentField,
    axis: usize,
    sizes: &[usize],
    ports: &[Planned],
    tables: &[PlannedTable],
) -> u64 {
    if let Some(planned) = field.table.map(|handle| tables[handle]) {
        return match field.meaning {
            Meaning::Address => address(planned.address, planned.table.dtype, planned.offset),
            Meaning::First => planned.offset as u64,
            Meaning::Items => planned.length as u64,
            other => unreachable!("a table has no {other:?}"),
        };
    }
    let operand = field.operand.map(|position| &ports[position]);
    match (field.meaning, operand) {
        (Meaning::Zero, _) => 0,
        (Meaning::Count, _) => sizes.iter().product::<usize>() as u64,
        (Meaning::Rank, _) => sizes.len() as u64,
        (Meaning::Sizes, _) => sizes.get(axis).map_or(1, |&size| size as u64),
        (Meaning::First, Some(operand)) => operand.offset as u64,
        (Meaning::Strides, Some(operand)) => operand.strides[axis] as u64,
        (Meaning::Address | Meaning::Value, Some(operand)) => match operand.source {
            Source::Scalar(value) => value.bits,
            Source::Memory(buffer, dtype) if field.meaning == Meaning::Address => {
                address(buffer, dtype, operand.offset)
            }
            // A flexible shader has room for a scalar, whether or not it is given one.
            _ => 0,
        },
        (other, _) => unreachable!("the device fills {other:?} itself"),
    }
}

/// The device's address of the element at `offset`.
pub(crate) fn address(buffer: Address, dtype: DType, offset: isize) -> u64 {
    let bytes = offset * dtype.size() as isize;
    buffer.0.addr().wrapping_add_signed(bytes) as u64
}

/// A job's op and [`Spec`], as a key for a cache.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    /// The address of the op's `static`.
    op: usize,
    form: Form,
    types: &'static [DType],
    /// One for each of the job's operands, so without the parameters.
    kinds: ArrayVec<Option<OperandKind>, MAX_STREAMS>,
    /// What each table is stored as.
    tables: ArrayVec<DType, MAX_TABLES>,
}

impl Signature {
    pub fn of(job: &Job) -> Self {
        let kinds = job.operands.iter().map(|operand| kind(operand.source));
        Self {
            op: std::ptr::from_ref(job.description.op).addr(),
            form: job.description.form,
            types: job.description.types,
            kinds: kinds.collect(),
            tables: job.tables.iter().map(|each| each.table.dtype).collect(),
        }
    }

    /// What the job's kernel is printed from.
    pub fn spec(job: &Job) -> Spec {
        let inputs = job
            .ports()
            .take(job.params.len() + job.description.inputs.len());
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
            tables: job.tables.iter().map(|each| each.table).collect(),
        }
    }
}

pub(super) fn kind(source: Source) -> Option<OperandKind> {
    match source {
        Source::Memory(_, dtype) => Some(OperandKind::Tensor(dtype)),
        Source::Scalar(_) => Some(OperandKind::Scalar),
        Source::Index => Some(OperandKind::Index),
        Source::Discard => None,
    }
}
