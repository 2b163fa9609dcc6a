//! Chooses the kernel that suits a job over rows, and packs the arguments of its launches.

use super::Cuda;
use super::driver::Memory;
use super::kernels::Loaded;
use super::launch::reciprocal;
use super::team::{Limits, Team};
use super::traversal::indices;
use crate::call::plan::{Planned, Source};
use crate::call::row_plan::RowJob;
use crate::error::Outcome;
use crate::gpu::address;
use crate::gpu::rows::{RowSignature, launches, row_argument_item};
use opsmith_lang::DType;
use opsmith_lang::back::Meaning;
use opsmith_lang::back::cuda::{self, Access, Course, RowTraversal, VECTOR_BYTES};
use opsmith_lang::middle::rows::Operation;

/// With more blocks than this for each multiprocessor, a block takes several sets of rows in turn.
const MOST_BLOCKS: usize = 256;

/// A job's kernel, and all that its launches need.
pub(super) struct RowLaunches<'j> {
    job: &'j RowJob,
    pub kernel: Loaded,
    team: Team,
    blocks: usize,
    /// If a row has several parts, a word for each of them, in each row and each reduction.
    partials: Memory,
}

impl<'j> RowLaunches<'j> {
    /// The device is current.
    pub fn prepare(device: &Cuda, job: &'j RowJob) -> Outcome<Self> {
        let (context, program) = (&device.context, &job.stage.program);
        let signature = RowSignature::of(job);
        let (traversal, team) = choose(device, job, &signature)?;
        let key = (signature, traversal);
        let kernel = context.kernels.rows.get(&key, || {
            let kernel = cuda::row_kernel(job.description.op.name, program, &key.0.spec, traversal);
            device.load(&kernel.source, &kernel.entry_point, kernel.arguments)
        })?;
        let steps = program.steps.iter();
        let reductions = steps.filter(|step| matches!(step.operation, Operation::Reduce(_)));
        let partials = match team.parts {
            1 => 0,
            parts => reductions.count() * parts * job.rows(),
        };
        Ok(Self {
            job,
            kernel,
            team,
            blocks: (job.rows().div_ceil(team.rows_in_block()))
                .min(context.multiprocessors * MOST_BLOCKS),
            partials: Memory::allocate(&device.stream, DType::U64, partials, false)?,
        })
    }

    pub fn threads(&self) -> u32 {
        self.team.threads_in_block() as u32
    }

    /// The arguments and the grid of each launch, in order.
    pub fn launches(&self) -> impl Iterator<Item = (Vec<u64>, (u32, u32))> {
        launches(self.job, self.team.parts)
            .map(|(pass, parts)| (self.words(pass), (self.blocks as u32, parts as u32)))
    }

    fn words(&self, pass: usize) -> Vec<u64> {
        let Self { job, team, .. } = self;
        let reciprocal =
            |axis: usize| reciprocal(job.sizes.get(axis).map_or(1, |&size| size.max(1) as u64));
        let items = self.kernel.arguments.items();
        let words = items.map(|(field, axis)| match field.meaning {
            Meaning::Multipliers => reciprocal(axis).0,
            Meaning::Shifts => reciprocal(axis).1,
            Meaning::Lanes => team.lanes as u64,
            Meaning::Warps => team.warps as u64,
            Meaning::Span => team.span as u64,
            Meaning::Parts => team.parts as u64,
            Meaning::Pass => pass as u64,
            Meaning::Partials => address(self.partials.address(), DType::U64, 0),
            _ => row_argument_item(field, axis, job),
        });
        words.collect()
    }
}

fn choose(device: &Cuda, job: &RowJob, signature: &RowSignature) -> Outcome<(RowTraversal, Team)> {
    let limits = Limits::new(device.context.multiprocessors);
    let (axes, wide) = indices(&job.sizes, &job.operands);
    let access = if job.length() * job.rows() < limits.few_elements {
        Access::Single
    } else {
        vectors(job).unwrap_or(Access::Scalars)
    };
    let traversal = |course, has_whole_warps| RowTraversal {
        access,
        course,
        has_whole_warps,
        axes,
        wide,
    };
    let share = |course| {
        let key = (signature.clone(), traversal(course, false));
        let make = || Ok(cuda::row_share(&job.stage.program, &signature.spec, key.1));
        device.context.kernels.shares.get(&key, make)
    };
    let is_flat = access != Access::Single && job.row_rank <= 1;
    // One pass has nothing to keep, so one kernel serves its rows of every length.
    if is_flat
        && job.stage.schedule(true).passes.len() > 1
        && let Some(team) = Team::keeping(job, share(Course::Kept)?, limits)
    {
        return Ok((traversal(Course::Kept, team.has_whole_warps()), team));
    }
    let course = if is_flat {
        Course::Looped
    } else {
        Course::Nested
    };
    let team = Team::looping(job, share(course)?, limits, access != Access::Single);
    Ok((traversal(course, is_flat && team.has_whole_warps()), team))
}

/// Vectors, if the row's first axis is a whole number of them, and along it each tensor is an aligned run or repeats.
fn vectors(job: &RowJob) -> Option<Access> {
    let (mut runs, mut repeated) = (Vec::new(), 0);
    for position in job.stage.program.element_operands() {
        let Planned {
            source,
            offset,
            strides,
        } = &job.operands[position];
        match (*source, strides[0]) {
            (Source::Memory(..), 0) => repeated |= 1_u64.checked_shl(position as u32)?,
            (Source::Memory(buffer, dtype), 1) => {
                runs.push((address(buffer, dtype, *offset), dtype.size(), &strides[1..]))
            }
            (Source::Memory(..), _) => return None,
            _ => {}
        }
    }
    let width = VECTOR_BYTES / runs.iter().map(|&(_, size, _)| size).max()?;
    let is_aligned = |&(address, size, strides): &(u64, usize, &[isize])| {
        address.is_multiple_of((size * width) as u64)
            && strides.iter().all(|stride| stride % width as isize == 0)
    };
    (job.row_rank > 0 && job.sizes[0].is_multiple_of(width) && runs.iter().all(is_aligned))
        .then_some(Access::Vectors { repeated })
}
