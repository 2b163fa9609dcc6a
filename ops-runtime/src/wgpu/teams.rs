//! How a stage's rows are shared among invocations, and its passes among dispatches.

use crate::call::row_plan::RowJob;
use crate::gpu::rows::launches;
use opsmith_lang::back::Meaning;
use opsmith_lang::back::wgsl::{LONGEST_ROW_RUN, WORKGROUP_SIZE};
use opsmith_lang::middle::rows::Operation;

/// The elements that an invocation takes before a row gets more of them: 16 bytes of f32s.
const SHORT_RUN: usize = 4;

/// The rows across memory that a workgroup takes, if there are so many: a cache line of f32s.
const NEIGHBOURS: usize = 32;

/// One dispatch. Each part of each row has a team of `lanes` invocations, which take a `run` of terms each.
#[derive(Clone, Copy)]
pub(super) struct Teams {
    rows: usize,
    length: usize,
    is_across: bool,
    lanes: usize,
    run: usize,
    parts: usize,
    only_pass: usize,
    terms: usize,
    results: usize,
}

impl Teams {
    /// A job's dispatches in order, and the number of partial results that they need room for.
    pub fn plan(job: &RowJob) -> (Vec<Self>, usize) {
        let rows = job.rows();
        let elements = Self::new(rows, job.length(), job.is_across_memory());
        let (program, passes) = (&job.stage.program, &job.stage.schedule(false).passes);
        if elements.parts == 1 {
            return (vec![elements], 0);
        }
        let is_reduction =
            |&&step: &&usize| matches!(program.steps[step].operation, Operation::Reduce(_));
        let widths: Vec<_> = passes
            .iter()
            .map(|pass| pass.steps.iter().filter(is_reduction).count())
            .collect();
        // The results of whole rows come first. The room after them serves each pass in turn.
        let whole = rows * widths.iter().sum::<usize>();
        let (mut dispatches, mut room, mut results) = (Vec::new(), whole, 0);
        for (pass, parts) in launches(job, elements.parts) {
            let (only_pass, width) = (pass + 1, widths.get(pass).map_or(0, |&width| width));
            let level = if parts == 1 {
                Self::new(rows, 1, true)
            } else {
                elements
            };
            let (mut level, mut free) = (Self { only_pass, ..level }, whole);
            while level.parts > 1 && width > 0 {
                dispatches.push(Self {
                    results: free,
                    ..level
                });
                let terms = free;
                free += level.parts * rows * width;
                level = Self {
                    only_pass,
                    terms,
                    ..Self::new(rows, level.parts, true)
                };
            }
            dispatches.push(Self { results, ..level });
            results += rows * width;
            room = room.max(free);
        }
        (dispatches, room)
    }

    fn new(rows: usize, length: usize, is_across: bool) -> Self {
        let neighbours = match is_across {
            true => rows.next_power_of_two().min(NEIGHBOURS),
            false => 1,
        };
        let lanes = length.div_ceil(SHORT_RUN).next_power_of_two();
        let lanes = lanes.min(WORKGROUP_SIZE as usize / neighbours);
        let run = length.div_ceil(lanes).next_power_of_two();
        let run = run.min(LONGEST_ROW_RUN as usize);
        Self {
            rows,
            length,
            is_across,
            lanes,
            run,
            parts: length.div_ceil(lanes * run).max(1),
            only_pass: 0,
            terms: 0,
            results: 0,
        }
    }

    pub fn threads(&self) -> u64 {
        (self.rows * self.parts) as u64 * self.lanes as u64
    }

    /// The field of the arguments, if it is one that this decides.
    pub fn argument(&self, meaning: Meaning) -> Option<usize> {
        Some(match meaning {
            Meaning::Length => self.length,
            Meaning::IsAcross => self.is_across.into(),
            Meaning::Lanes => self.lanes,
            Meaning::Run => self.run,
            Meaning::Parts => self.parts,
            Meaning::OnlyPass => self.only_pass,
            Meaning::Terms => self.terms,
            Meaning::Results => self.results,
            _ => return None,
        })
    }
}
