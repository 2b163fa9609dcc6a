//! All that the CPU settles about a stage before it runs, which the next call like it uses again.

use super::bytecode::{Bytecode, Setting};
use super::compile::compile;
use super::tiling::Tiling;
use super::transfer::Strided;
use crate::call::plan::{Planned, Source};
use crate::call::row_plan::RowJob;
use crate::cpu::isa::Isa;
use crate::cpu::threads::{self, Division};
use opsmith_lang::middle::rows::Store;

/// Enough to balance. Each task sets itself up, and may have partial results to hand on.
const TASKS_PER_THREAD: usize = 4;
/// A task that sums columns has at least this many rows, so that all their sums are small beside the tensor.
const FEWEST_SUMMED_ROWS: usize = 16;

pub(super) struct Prepared {
    work: u64,
    conditions: Conditions,
    pub sharing: Sharing,
    /// The job's.
    pub operands: Vec<Strided>,
    pub code: Bytecode,
}

/// What it depends on that may differ between calls of one plan.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Conditions {
    isa: Isa,
    division: Division,
    is_in_place: bool,
}

/// What each task has.
#[derive(Clone, Copy)]
pub(super) enum Sharing {
    /// Whole groups, in so many even shares.
    Groups { tasks: usize },
    /// A power of two of groups, whose columns it sums.
    Columns { each: usize },
    /// A power of two of the pieces of one group's rows.
    Blocks { each: usize },
}

impl Prepared {
    /// Updates what was `kept` from a job of the same plan, or else replaces it.
    #[inline]
    pub fn update<'p>(kept: &'p mut Option<Self>, job: &RowJob, isa: Isa) -> &'p Self {
        let work = kept.as_ref().map_or_else(|| work(job), |kept| kept.work);
        let conditions = Conditions {
            isa,
            division: Division::of(work),
            is_in_place: is_in_place(job),
        };
        if kept
            .as_ref()
            .is_none_or(|kept| kept.conditions != conditions)
        {
            let code = kept.take().map(|kept| kept.code);
            *kept = Some(Self::new(job, work, conditions, code));
        }
        let prepared = kept.as_mut().expect("it was kept or replaced");
        for (operand, planned) in prepared.operands.iter_mut().zip(&job.operands) {
            operand.move_to(planned);
        }
        prepared
    }

    pub fn threads(&self) -> usize {
        self.conditions.division.threads
    }

    /// The stage's earlier `code` is used if it suits.
    #[inline(never)]
    fn new(job: &RowJob, work: u64, conditions: Conditions, code: Option<Bytecode>) -> Self {
        let tiling = Tiling::choose(job, conditions.division.threads);
        let sharing = Sharing::choose(job, &tiling, conditions.division);
        let operands: Vec<_> = (job.operands.iter())
            .map(|planned| Strided::new(job, planned))
            .collect();
        let inputs = &operands[..job.stage.program.inputs.len()];
        let setting = Setting {
            isa: conditions.isa,
            tiling,
            inputs: inputs.iter().map(|input| input.varies).collect(),
            is_in_place: conditions.is_in_place,
            column_pieces: match sharing {
                Sharing::Columns { each } => each
                    .min(tiling.groups())
                    .max(tiling.groups().div_ceil(each)),
                _ => 0,
            },
        };
        let code = code.filter(|code| code.setting == setting);
        Self {
            work,
            conditions,
            sharing,
            operands,
            code: code.unwrap_or_else(|| compile(job.stage, setting)),
        }
    }
}

impl Sharing {
    fn choose(job: &RowJob, tiling: &Tiling, Division { tasks, threads }: Division) -> Self {
        let tasks = tasks
            .min(TASKS_PER_THREAD * threads)
            .next_multiple_of(threads);
        let (groups, pieces) = (tiling.groups(), tiling.pieces_in_row);
        let mut outputs = job.stage.program.outputs.iter();
        if outputs.any(|output| output.store == Store::ColumnSum) {
            let fewest = FEWEST_SUMMED_ROWS.div_ceil(tiling.group);
            let each = groups.div_ceil(tasks).max(fewest).next_power_of_two();
            Self::Columns { each }
        } else if threads > 1 && groups < tasks && pieces > 1 && !tiling.keeps {
            let each = pieces.div_ceil(tasks.div_ceil(groups)).next_power_of_two();
            Self::Blocks { each }
        } else {
            Self::Groups {
                tasks: tasks.min(groups),
            }
        }
    }
}

fn work(job: &RowJob) -> u64 {
    let passes = job.stage.schedule(true).passes.iter();
    let passes = passes.filter(|pass| pass.guard.is_none()).count();
    threads::work(
        job.description,
        (job.rows() * job.length()).saturating_mul(passes),
    )
}

#[inline]
fn is_in_place(job: &RowJob) -> bool {
    let (inputs, outputs) = job.operands.split_at(job.stage.program.inputs.len());
    let address = |planned: &Planned| match planned.source {
        Source::Memory(address, _) => Some(address.0),
        _ => None,
    };
    let is_input = |output| inputs.iter().any(|input| address(input) == address(output));
    outputs.iter().any(is_input)
}
