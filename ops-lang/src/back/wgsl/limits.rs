//! What a linked op asks of a driver, against the limits in docs/wgpu.md.

use super::WORKGROUP_SIZE;
use super::team::LONGEST_ROW_RUN;
use crate::back::AXES;
use crate::back::rows::LinkedRows;
use crate::ir::{Block, Expr, Primitive, Stmt};
use crate::middle::link::Instance;
use crate::middle::rows::{Operation, Schedule};
use crate::{DType, Number};

/// lavapipe ends an invocation's loops after 65,535 steps in all. The rest is a margin.
const SAFE_STEPS: u64 = 60_000;

/// The steps that find an element.
const LOCATING: u64 = loop_steps(AXES as u64, 0);

/// The most operations in a shader. lavapipe takes nearly a minute over these, and its time grows faster than they do.
const MOST_OPERATIONS: u64 = 65_536;

/// The sums that take lavapipe as long to compile as a `mul_add` that isn't fused.
const EMULATED_MUL_ADD: u64 = 32;

/// The same for a float's quotient or root, beside the `mul_add` that corrects it.
const CORRECTION: u64 = 16;

/// Why a shader is too large to compile, if it is. Compilers inline every call, so a short source can be.
pub fn check_size(instances: &[Instance], fma_is_fused: bool) -> Result<(), String> {
    check_total(operations(instances, fma_is_fused)[instances.len() - 1])
}

/// The same for a shader over rows, which has a copy of a step for each pass that takes it.
pub(super) fn check_rows_size(
    linked: &LinkedRows,
    schedule: &Schedule,
    fma_is_fused: bool,
) -> Result<(), String> {
    let operations = operations(&linked.instances, fma_is_fused);
    let in_passes = schedule.passes.iter().flat_map(|pass| &pass.steps);
    check_total(total(
        linked,
        &operations,
        1,
        outside_loops(schedule).chain(in_passes),
    ))
}

/// The steps that a row takes once.
fn outside_loops(schedule: &Schedule) -> impl Iterator<Item = &usize> {
    let before = schedule.passes.iter().flat_map(|pass| &pass.before);
    schedule.setup.iter().chain(before).chain(&schedule.finish)
}

/// What some of a program's steps cost, given the cost of each instance and of a reduction.
fn total<'s>(
    linked: &LinkedRows,
    costs: &[u64],
    reduction: u64,
    steps: impl Iterator<Item = &'s usize>,
) -> u64 {
    let cost = |&step: &usize| match linked.program.steps[step].operation {
        Operation::Apply(routine) => costs[linked.routines[routine]],
        Operation::Reduce(_) => reduction,
        Operation::Input(_) | Operation::Literal(_) => 0,
    };
    steps.map(cost).fold(0, u64::saturating_add)
}

/// Those of each instance, with its calls inlined.
pub(super) fn operations(instances: &[Instance], fma_is_fused: bool) -> Vec<u64> {
    let mul_add = if fma_is_fused { 1 } else { EMULATED_MUL_ADD };
    let mut totals = Vec::new();
    for instance in instances {
        let mut total = 0_u64;
        instance.walk(&mut |stmt| {
            let dtype = instance.dtype(stmt.outs[0]);
            total = total.saturating_add(match stmt.expr {
                _ if instance.is_free(stmt) => 0,
                Expr::Primitive(Primitive::MulAdd, _) => mul_add,
                Expr::Primitive(Primitive::Div | Primitive::Sqrt, _) if dtype.is_float() => {
                    CORRECTION + mul_add
                }
                Expr::Call(call) => totals[call.instance()],
                _ => 1,
            });
        });
        totals.push(total);
    }
    totals
}

fn check_total(total: u64) -> Result<(), String> {
    match total {
        ..=MOST_OPERATIONS => Ok(()),
        _ => Err(format!(
            "the shader could take minutes to compile: with its calls inlined it has {total} operations, \
             more than {MOST_OPERATIONS}"
        )),
    }
}

/// Whether an invocation with a `run` of elements might take so many steps that a driver which limits them cuts its loops short.
pub fn may_cut_loops(instances: &[Instance], run: usize) -> bool {
    let element = step_bounds(instances)[instances.len() - 1].saturating_add(LOCATING);
    loop_steps(run as u64, element) > SAFE_STEPS
}

/// The same for a flexible shader over rows.
pub(super) fn may_cut_rows_loops(linked: &LinkedRows, schedule: &Schedule) -> bool {
    let bounds = step_bounds(&linked.instances);
    // A tree has more levels than a run, so this covers a reduction's loops in both.
    let levels = loop_steps(u64::from(WORKGROUP_SIZE.ilog2()) + 1, 0);
    let passes = schedule.passes.iter().map(|pass| {
        let element = total(linked, &bounds, levels, pass.steps.iter());
        loop_steps(LONGEST_ROW_RUN.into(), element.saturating_add(LOCATING))
    });
    let once = total(linked, &bounds, 0, outside_loops(schedule));
    passes.fold(once, u64::saturating_add) > SAFE_STEPS
}

/// The most steps that the loops of each instance take.
fn step_bounds(instances: &[Instance]) -> Vec<u64> {
    let mut totals = Vec::new();
    for instance in instances {
        let mut counter = StepCounter {
            instance,
            callees: &totals,
            known: vec![None; instance.function.types.len()],
        };
        totals.push(counter.block(&instance.function.block));
    }
    totals
}

/// The pass that leaves a loop is a step too, and goes through the body with every lane masked.
const fn loop_steps(count: u64, body: u64) -> u64 {
    count
        .saturating_add(1)
        .saturating_mul(body.saturating_add(1))
}

/// Bounds the steps of a function's loops. `u64::MAX` is no bound.
struct StepCounter<'c> {
    instance: &'c Instance<'c>,
    /// The bound of each earlier instance.
    callees: &'c [u64],
    /// The integers that are constants.
    known: Vec<Option<i128>>,
}

impl StepCounter<'_> {
    fn block(&mut self, block: &Block) -> u64 {
        let steps = block.stmts.iter().map(|stmt| self.stmt(stmt));
        steps.fold(0, u64::saturating_add)
    }

    fn stmt(&mut self, stmt: &Stmt) -> u64 {
        let dtype = self.instance.dtype(stmt.outs[0]);
        if dtype.is_int() {
            let wrap = |value| Number::from_int(dtype, value).to_int();
            self.known[stmt.outs[0]] = self.constant(stmt.expr, dtype).map(wrap);
        }
        match stmt.expr {
            Expr::While { .. } => u64::MAX,
            // The library divides these in a loop.
            Expr::Primitive(Primitive::Div, _) if matches!(dtype, DType::I64 | DType::U64) => {
                u64::MAX
            }
            Expr::For { range, carried, .. } => {
                let (Some(start), Some(end)) = (self.known[range.start], self.known[range.end])
                else {
                    return u64::MAX;
                };
                let count = (end - start + i128::from(range.inclusive)).max(0);
                loop_steps(
                    count.try_into().unwrap_or(u64::MAX),
                    self.block(&carried.body),
                )
            }
            Expr::Call(call) => self.callees[call.instance()],
            // Neighbouring invocations share the count, and may take both ways.
            Expr::If {
                then, otherwise, ..
            } => self.block(&then).saturating_add(self.block(&otherwise)),
            _ => 0,
        }
    }

    fn constant(&self, expr: Expr, dtype: DType) -> Option<i128> {
        match expr {
            Expr::Literal(literal) => Some(literal.at(dtype).to_int()),
            Expr::Constant {
                constant,
                index: None,
                leaf,
            } => Some(
                self.instance.op.constants[constant]
                    .read(leaf)
                    .1
                    .first()?
                    .to_int(),
            ),
            Expr::Primitive(primitive, operands) => {
                let (a, b) = (self.known[operands[0]]?, self.known[*operands.last()?]?);
                match primitive {
                    Primitive::Cast => Some(a),
                    Primitive::Neg => Some(-a),
                    Primitive::Add => Some(a + b),
                    Primitive::Sub => Some(a - b),
                    Primitive::Mul => Some(a.wrapping_mul(b)),
                    Primitive::Div => a.checked_div(b),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
