//! The dispatches of a call that reduces.

use super::device::{Compiled, Wgpu};
use super::launch::{buffers, compile, rehearse};
use super::memory::Memory;
use super::pipeline::Dispatch;
use super::teams::Teams;
use super::wiring::Wired;
use crate::call::row_plan::RowJob;
use crate::error::{Limit, Outcome};
use crate::gpu::rows::{RowSignature, row_argument_item};
use opsmith_lang::DType;
use opsmith_lang::back::{Meaning, wgsl};
use opsmith_lang::middle::rows::Operand;
use std::sync::Arc;

/// Keeps every position within an i32. Only a broadcast can have more elements than a buffer.
const MOST_ELEMENTS: usize = 1 << 31;

/// The bytes of a partial result.
const PARTIAL: usize = 8;

/// Queues those of all the stages. All that can be refused is refused first, so that a refused call writes nothing.
pub(super) fn run(device: &Wgpu, jobs: &[RowJob]) -> Outcome<()> {
    let stages = jobs.iter().map(|job| Prepared::new(device, job));
    let mut stages = stages.collect::<Outcome<Vec<_>>>()?;
    let dispatches = |stages: &[Prepared], stores| -> Vec<_> {
        stages
            .iter()
            .flat_map(|stage| stage.dispatches(stores))
            .collect()
    };
    if stages.iter().any(|stage| stage.compiled.reports_cut_loops) {
        let was_cut = device.0.gpu.storage(4)?;
        for stage in stages
            .iter_mut()
            .filter(|stage| stage.compiled.reports_cut_loops)
        {
            stage.buffers.push(was_cut.clone());
        }
        rehearse(device, &dispatches(&stages, false), &was_cut)?;
    }
    device.0.gpu.run(&dispatches(&stages, true))
}

/// A stage, with its shader and its memory.
struct Prepared<'j> {
    job: &'j RowJob,
    wired: Wired,
    compiled: Arc<Compiled>,
    buffers: Vec<wgpu::Buffer>,
    teams: Vec<Teams>,
    _partials: Memory,
}

impl<'j> Prepared<'j> {
    fn new(device: &Wgpu, job: &'j RowJob) -> Outcome<Self> {
        let shared = &device.0;
        let count = job.rows().saturating_mul(job.length());
        if count > MOST_ELEMENTS {
            let what = format_args!("the call reduces {count} elements, more than {MOST_ELEMENTS}");
            return Err(device.refuse(Limit::Size, what));
        }
        let (teams, partials) = Teams::plan(job);
        if partials > shared.largest / PARTIAL {
            let largest = shared.largest;
            let what = format_args!(
                "{partials} partial results need a buffer of more than {largest} bytes"
            );
            return Err(device.refuse(Limit::Size, what));
        }

        let spare = 1 + usize::from(shared.adapter.cuts_loops);
        let wired = Wired::of_rows(job, shared.bindings.saturating_sub(spare));
        let key = (std::ptr::from_ref(job.stage).addr(), wired.wiring.clone());
        let compiled = shared.stages.get(&key, || {
            let spec = RowSignature::of(job).spec;
            let (name, program) = (job.description.op.name, &job.stage.program);
            let shader = wgsl::flexible_rows(name, program, &spec, &wired.wiring, shared.adapter);
            compile(device, shader, &wired.wiring, 1)
        })?;
        let mut buffers = buffers(device, &wired)?;
        let partials = Memory::allocate(device, DType::U64, partials, false)?;
        buffers.push(partials.buffer());
        Ok(Self {
            job,
            wired,
            compiled,
            buffers,
            teams,
            _partials: partials,
        })
    }

    /// Unless it `stores`, it writes only the statistics, which later stages need.
    fn dispatches(&self, stores: bool) -> impl Iterator<Item = Dispatch> {
        let Self {
            job,
            wired,
            compiled,
            ..
        } = self;
        let is_skipped = move |operand: usize| {
            !stores
                && operand >= wired.inputs
                && matches!(job.names().nth(operand), Some(Operand::Port(_)))
        };
        self.teams.iter().map(move |teams| Dispatch {
            pipeline: compiled.pipeline.clone(),
            arguments: compiled.arguments.pack(|field, axis| {
                match (teams.argument(field.meaning), field.meaning) {
                    (Some(value), _) => value as u64,
                    (_, Meaning::Binding) if field.operand.is_some_and(is_skipped) => 0,
                    _ => wired
                        .argument(field)
                        .unwrap_or_else(|| row_argument_item(field, axis, job)),
                }
            }),
            buffers: self.buffers.clone(),
            threads: teams.threads(),
        })
    }
}
