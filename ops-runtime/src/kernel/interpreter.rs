//! Interprets a linked op, some of whose arguments may be unknown.
//!
//! Where a condition is unknown it takes both ways, and knows only what they agree on.

use super::numbers::{self, Rounding};
use crate::element::round_to;
use opsmith_lang::ir::{Block, Expr, Loop, Op, Primitive, Range, Role, Stmt, Value};
use opsmith_lang::middle::link::Instance;
use opsmith_lang::{DType, Number};

/// The statements after which loops are no longer followed step by step, since a `while` might never end.
const FUEL: usize = 1_000_000;

/// A value, if it is known.
pub(crate) type Known = Option<Number>;

/// A call that breaks a `#[require]` of its callee.
pub(crate) struct Unmet<'i> {
    pub op: &'i Op<'i>,
    pub requirement: usize,
    pub params: Vec<Known>,
}

type Results<'i> = Result<Vec<Known>, Unmet<'i>>;

pub(crate) struct Interpreter<'i, R> {
    instances: &'i [Instance<'i>],
    pub rounding: R,
    /// Whether it has read the bits of a NaN, in which devices may differ.
    pub read_nan: bool,
    fuel: usize,
}

/// A function's values.
struct Frame<'i> {
    instance: &'i Instance<'i>,
    values: Vec<Known>,
}

impl<'i> Frame<'i> {
    fn new(instance: &'i Instance<'i>) -> Self {
        let values = vec![None; instance.function.types.len()];
        Self { instance, values }
    }

    fn get(&self, values: &[Value]) -> Vec<Known> {
        values.iter().map(|&value| self.values[value]).collect()
    }

    fn set(&mut self, values: &[Value], numbers: &[Known]) {
        for (&value, &number) in values.iter().zip(numbers) {
            self.values[value] = number;
        }
    }
}

impl<'i, R: Rounding> Interpreter<'i, R> {
    pub fn new(instances: &'i [Instance<'i>], rounding: R) -> Self {
        Self {
            instances,
            rounding,
            read_nan: false,
            fuel: FUEL,
        }
    }

    /// The results of the last instance.
    pub fn run(instances: &'i [Instance<'i>], rounding: R, args: &[Known]) -> Results<'i> {
        Self::new(instances, rounding).function(instances.len() - 1, args)
    }

    /// The results of a block of an instance, given the `values` that it `reads`.
    pub fn run_block(
        &mut self,
        instance: &'i Instance<'i>,
        block: &Block<'i>,
        reads: &[Value],
        values: &[Known],
    ) -> Results<'i> {
        self.fuel = FUEL;
        let mut frame = Frame::new(instance);
        frame.set(reads, values);
        self.block(&mut frame, block)
    }

    fn function(&mut self, instance: usize, args: &[Known]) -> Results<'i> {
        let instance = &self.instances[instance];
        let mut frame = Frame::new(instance);
        frame.set(instance.function.params, args);
        self.block(&mut frame, &instance.function.block)
    }

    fn block(&mut self, frame: &mut Frame<'i>, block: &Block<'i>) -> Results<'i> {
        self.fuel = self.fuel.saturating_sub(1 + block.stmts.len());
        for stmt in block.stmts {
            // The tests run most statements in a debug build, so the common kinds allocate nothing.
            let out = stmt.outs[0];
            let dtype = frame.instance.dtype(out);
            match stmt.expr {
                Expr::Literal(literal) => frame.values[out] = Some(literal.at(dtype)),
                Expr::Primitive(primitive, operands) => {
                    frame.values[out] = self.primitive(frame, primitive, operands, dtype)
                }
                _ => {
                    let results = self.stmt(frame, stmt)?;
                    frame.set(stmt.outs, &results);
                }
            }
        }
        Ok(frame.get(block.results))
    }

    fn stmt(&mut self, frame: &mut Frame<'i>, stmt: &Stmt<'i>) -> Results<'i> {
        let instance = frame.instance;
        let operands = frame.get(&stmt.expr.operands());
        let dtype = instance.dtype(stmt.outs[0]);
        match stmt.expr {
            Expr::Literal(_) | Expr::Primitive(..) => unreachable!("its block runs it"),
            Expr::Constant { constant, leaf, .. } => {
                let (_, items) = instance.op.constants[constant].read(leaf);
                let item = |index: i128| match items
                    .get(index.min(items.len() as i128 - 1).max(0) as usize)
                {
                    Some(&item) => round_to(dtype, item),
                    None => Number::from_int(dtype, 0),
                };
                Ok(vec![
                    operands
                        .first()
                        .map_or(Some(0), |index| index.map(Number::to_int))
                        .map(item),
                ])
            }
            Expr::Call(call) => {
                self.check_requirements(call.instance(), &operands)?;
                self.function(call.instance(), &operands)
            }
            Expr::If {
                then, otherwise, ..
            } => match truth(operands[0]) {
                Some(true) => self.block(frame, &then),
                Some(false) => self.block(frame, &otherwise),
                None => Ok(agreed(
                    &self.block(frame, &then)?,
                    &self.block(frame, &otherwise)?,
                )),
            },
            Expr::Compound(..) | Expr::Match { .. } => unreachable!("linking leaves none"),
            Expr::For {
                range,
                counter,
                carried,
            } => {
                let mut counts = counts(range, operands[0], operands[1]);
                self.repeat(frame, &carried, |this, frame| {
                    let count = counts
                        .as_mut()
                        .filter(|_| this.fuel > 0)
                        .map(Iterator::next);
                    frame.values[counter] = count.flatten();
                    Ok(count.map(|count| count.is_some()))
                })
            }
            Expr::While { condition, carried } => self.repeat(frame, &carried, |this, frame| {
                let goes_on = truth(this.block(frame, &condition)?[0]);
                Ok(goes_on.filter(|&goes_on| !goes_on || this.fuel > 0))
            }),
        }
    }

    fn primitive(
        &mut self,
        frame: &Frame,
        primitive: Primitive,
        operands: &[Value],
        dtype: DType,
    ) -> Known {
        let count = operands.len();
        let known = |at: usize| frame.values[operands[if at < count { at } else { 0 }]];
        // One element doesn't tell what a reduction gives.
        if let (Some(a), Some(b), Some(c), None) =
            (known(0), known(1), known(2), primitive.reduction())
        {
            self.read_nan |= matches!(primitive, Primitive::ToBits) && a.to_f64().is_nan();
            return Some(numbers::apply(
                primitive,
                &[a, b, c],
                dtype,
                &mut self.rounding,
            ));
        }
        let deciding = match (primitive, dtype) {
            (Primitive::And, DType::Bool) => false,
            (Primitive::Or, DType::Bool) => true,
            _ => return None,
        };
        (0..count)
            .map(known)
            .find(|&operand| truth(operand) == Some(deciding))?
    }

    /// Once it isn't known whether a loop `goes_on`, whatever a step changes is unknown too.
    fn repeat(
        &mut self,
        frame: &mut Frame<'i>,
        carried: &Loop<'i>,
        mut goes_on: impl FnMut(&mut Self, &mut Frame<'i>) -> Result<Option<bool>, Unmet<'i>>,
    ) -> Results<'i> {
        let mut state = frame.get(carried.init);
        loop {
            frame.set(carried.state, &state);
            state = match goes_on(self, frame)? {
                Some(false) => return Ok(state),
                Some(true) => self.block(frame, &carried.body)?,
                None => match agreed(&state, &self.block(frame, &carried.body)?) {
                    next if next == state => return Ok(state),
                    next => next,
                },
            };
        }
    }

    fn check_requirements(&mut self, callee: usize, args: &[Known]) -> Result<(), Unmet<'i>> {
        let Instance {
            op,
            requirements: Some(requirements),
            ..
        } = self.instances[callee]
        else {
            return Ok(());
        };
        let params: Vec<_> = op
            .signature
            .with_role(Role::Param)
            .map(|arg| args[arg])
            .collect();
        let holds = self.function(requirements, &params)?;
        match holds
            .into_iter()
            .position(|holds| truth(holds) == Some(false))
        {
            Some(requirement) => Err(Unmet {
                op,
                requirement,
                params,
            }),
            None => Ok(()),
        }
    }
}

pub(crate) fn truth(value: Known) -> Option<bool> {
    value.map(|value| value.bits != 0)
}

fn agreed(left: &[Known], right: &[Known]) -> Vec<Known> {
    left.iter()
        .zip(right)
        .map(|(&left, &right)| left.filter(|_| left == right))
        .collect()
}

/// The values of a `for`'s counter, if its bounds are known.
pub(crate) fn counts(
    range: Range,
    start: Known,
    end: Known,
) -> Option<impl Iterator<Item = Number>> {
    let (dtype, first) = (start?.dtype, start?.to_int());
    let last = end?.to_int() - i128::from(!range.inclusive);
    let count = move |step| {
        if range.reversed {
            last + first - step
        } else {
            step
        }
    };
    Some((first..=last).map(move |step| Number::from_int(dtype, count(step))))
}
