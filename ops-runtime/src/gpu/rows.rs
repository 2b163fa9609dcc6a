//! A job over rows as its kernel sees it.

use super::operands::{argument_item, kind};
use crate::call::plan::Source;
use crate::call::row_plan::RowJob;
use opsmith_lang::back::{ArgumentField, Meaning, RowSpec};
use opsmith_lang::middle::rows::Store;

/// A job's program and the kinds of its operands, as a key for a cache.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct RowSignature {
    /// The address of the stage.
    stage: usize,
    pub spec: RowSpec,
}

impl RowSignature {
    pub fn of(job: &RowJob) -> Self {
        let (inputs, outputs) = job.operands.split_at(job.stage.program.inputs.len());
        let inputs = inputs.iter().filter_map(|input| kind(input.source));
        let outputs = outputs.iter().filter_map(|output| match output.source {
            Source::Memory(_, dtype) => Some(dtype),
            _ => None,
        });
        Self {
            stage: std::ptr::from_ref(job.stage).addr(),
            spec: RowSpec {
                inputs: inputs.collect(),
                outputs: outputs.collect(),
                tables: job.tables.iter().map(|each| each.table).collect(),
            },
        }
    }
}

/// An item of a field that every device fills alike.
pub(crate) fn row_argument_item(field: &ArgumentField, axis: usize, job: &RowJob) -> u64 {
    match field.meaning {
        Meaning::Count => job.rows() as u64,
        Meaning::Length => job.length() as u64,
        Meaning::RowRank => job.row_rank as u64,
        _ => argument_item(field, axis, &job.sizes, &job.operands, &job.tables),
    }
}

/// For rows that are each cut into so many `parts`, each launch's pass and the parts that it runs for.
///
/// One part takes one launch, whose pass is past the last. Several take one for each pass, which reads the earlier
/// ones' partial results. Then one more stores the outputs for each row, once no part can be reading the old values.
pub(crate) fn launches(job: &RowJob, parts: usize) -> impl Iterator<Item = (usize, usize)> {
    let passes = job.stage.schedule(false).passes.len();
    let mut outputs = job.stage.program.outputs.iter();
    let finishes = parts == 1 || outputs.any(|output| output.store == Store::Row);
    let visits = (0..passes).filter(move |_| parts > 1);
    (visits.map(move |pass| (pass, parts))).chain(finishes.then_some((passes, 1)))
}
