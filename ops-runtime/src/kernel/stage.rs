//! The linked programs of a call that reduces, which are made once for each kernel and each use of its outputs.

use super::Code;
use super::builtins::builtin;
use super::description::Description;
use super::segments::CompiledRoutine;
use crate::error::{Cause, Outcome};
use crate::host::memo::Memo;
use arrayvec::ArrayVec;
use opsmith_lang::ir::storage::Halves;
use opsmith_lang::ir::{Expr, Role};
use opsmith_lang::middle::dependence::Variation;
use opsmith_lang::middle::rows::{
    Builtin, Operation, Program, Routine, RoutineKind, Schedule, Use,
};
use opsmith_lang::{Bump, MAX_OPERANDS};

pub(crate) type Uses = ArrayVec<Use, MAX_OPERANDS>;

/// By the address of the description.
static STAGES: Memo<(usize, Uses), Result<Vec<Stage>, String>> = Memo::new();

/// A program, ready to run. It lives as long as the process, so its address can be a key.
pub(crate) struct Stage {
    pub program: Program<'static>,
    /// For a row that is too long to keep, and for one that isn't.
    schedules: [Schedule; 2],
    /// For each routine, if the kernel was described for the CPU.
    pub routines: Vec<CpuRoutine>,
    /// About how much cache the CPU needs for each element, from one pass to the next.
    pub bytes_per_element: usize,
}

pub(crate) struct CpuRoutine {
    pub compiled: CompiledRoutine,
    pub halves: Halves,
    /// The arguments that its loops take as parameters and not as streams, as a set of bits.
    pub params: u64,
    /// Whether it has a guard and a `while`, and so must run only where the guard holds.
    pub may_not_end: bool,
    /// Whether it only selects, so that a condition that holds throughout, or nowhere, leaves it nothing to do.
    pub is_select: bool,
}

impl Stage {
    /// In order, given a use for each of the kernel's outputs.
    pub fn all(description: &'static Description, uses: Uses) -> Outcome<&'static [Self]> {
        let key = (std::ptr::from_ref(description).addr(), uses);
        let link = || {
            let program = Program::link(description.op, description.form, description.types)?;
            Ok(program
                .stages(&key.1)
                .into_iter()
                .map(|program| Self::new(description, program))
                .collect())
        };
        STAGES
            .get(&key, link)
            .as_deref()
            .map_err(|reason| Cause::Link(reason.clone()))
    }

    pub fn schedule(&self, keeps: bool) -> &Schedule {
        &self.schedules[usize::from(keeps)]
    }

    fn new(description: &Description, program: Program<'static>) -> Self {
        let for_cpu = |code| {
            (0..program.routines.len())
                .map(|routine| cpu_routine(description, code, &program, routine))
                .collect()
        };
        let schedules = [false, true].map(|keeps| program.schedule(keeps));
        Self {
            bytes_per_element: bytes_per_element(&program, &schedules[1]),
            schedules,
            routines: description.code.map(for_cpu).unwrap_or_default(),
            program,
        }
    }
}

/// Those of its operands and of what it keeps, and of one value that passes from a step to the next.
fn bytes_per_element(program: &Program, schedule: &Schedule) -> usize {
    let inputs = program
        .steps
        .iter()
        .filter(|step| matches!(step.operation, Operation::Input(_)));
    let values = (inputs.map(|step| step.outs[0]))
        .chain(program.outputs.iter().map(|output| output.value))
        .chain((0..program.values.len()).filter(|&value| schedule.is_kept[value]))
        .filter(|&value| program.variation(value) == Variation::Element);
    values
        .map(|value| program.dtype(value).size())
        .sum::<usize>()
        + size_of::<f32>()
}

/// # Panics
/// If rustc and linking disagree on a type, since the loops would then leave their buffers.
fn cpu_routine(
    description: &Description,
    code: Code,
    program: &Program<'static>,
    position: usize,
) -> CpuRoutine {
    let routine @ Routine { op, types, kind } = &program.routines[position];
    let mut params = 0;
    let compiled = match (kind, code) {
        (&RoutineKind::Builtin(kind, dtype), _) => Some(builtin(kind, dtype)),
        (RoutineKind::Segment { part, calls }, Code::Segments(segments)) => {
            segments().find(calls, part.number())
        }
        (RoutineKind::Form(_), Code::Loops(loops)) => {
            params = op
                .signature
                .with_role(Role::Param)
                .map(|arg| 1 << arg)
                .sum();
            Some(CompiledRoutine::whole(loops, description))
        }
        _ => None,
    };
    let compiled = compiled.expect("each routine that linking finds was compiled");
    let steps = program
        .steps
        .iter()
        .filter(|step| step.operation == Operation::Apply(position));
    for step in steps.clone() {
        let streamed = step
            .args
            .iter()
            .enumerate()
            .filter(|arg| params >> arg.0 & 1 == 0);
        let linked = streamed
            .map(|arg| arg.1)
            .chain(&step.outs)
            .map(|&value| program.dtype(value));
        let inferred = compiled.inputs.iter().chain(compiled.outputs).copied();
        let agree = match kind {
            RoutineKind::Builtin(..) => linked
                .map(|dtype| dtype.size())
                .eq(inferred.map(|dtype| dtype.size())),
            _ => linked.eq(inferred) && step.outs.len() == compiled.outputs.len(),
        };
        assert!(
            agree,
            "rustc and linking disagree on the types in `{}`",
            op.name
        );
    }
    let may_not_end =
        steps.clone().any(|step| step.guard.is_some()) && has_while(routine, program.is_short);
    let mut halves = Halves::of(types);
    halves.is_short = program.is_short;
    CpuRoutine {
        compiled,
        halves,
        params,
        may_not_end,
        is_select: matches!(kind, RoutineKind::Builtin(Builtin::Select, _)),
    }
}

fn has_while(routine: &Routine<'static>, is_short: bool) -> bool {
    let alone = Program {
        routines: vec![routine.clone()],
        is_short,
        ..Program::default()
    };
    let mut found = false;
    for instance in alone.instances(&Bump::new()).0 {
        instance.walk(&mut |stmt| found |= matches!(stmt.expr, Expr::While { .. }));
    }
    found
}
