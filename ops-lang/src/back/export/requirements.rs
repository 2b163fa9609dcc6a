//! The `#[require]`s that a launcher must check, in terms of the exported op's parameters.
//!
//! This runs the op on formulas as a tensor call's check runs it on numbers, with the inputs unknown.

use super::formula::{Formula, Symbolic};
use crate::DType;
use crate::ir::{Block, Expr, Loop, Op, Role, Stmt, Value};
use crate::middle::link::{Instance, link_requirements};
use bumpalo::Bump;
use std::collections::{BTreeSet, HashMap};

/// A `#[require]` of an op, or of one that it calls.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Requirement {
    /// The op that has it, unless that is the exported one.
    pub callee: Option<String>,
    /// As it was written.
    pub condition: String,
    /// The name of each of the callee's parameters, and the expression that it gets.
    pub params: Vec<(String, String)>,
    /// The conditions that the call is under, outermost first.
    pub when: Vec<String>,
}

/// The op's own, and then those of its callees.
pub(super) fn requirements(op: &Op, types: &[DType]) -> Vec<Requirement> {
    let own = op.requirements.iter().map(|&condition| Requirement {
        callee: None,
        condition: condition.into(),
        params: Vec::new(),
        when: Vec::new(),
    });
    let arena = Bump::new();
    let instances = link_requirements(&arena, op, types);
    let callees = &instances[..instances.len() - 1];
    if callees.iter().all(|callee| callee.requirements.is_none()) {
        return own.collect();
    }
    let args = op
        .signature
        .args
        .iter()
        .map(|arg| match arg.is_known_param() {
            true => Symbolic::Fixed(Formula::new(arg.name)),
            false => Symbolic::unknown(),
        });
    let mut evaluator = Evaluator {
        instances: &instances,
        outcomes: HashMap::new(),
    };
    let (_, found) = evaluator.function(callees.len(), args.collect());
    own.chain(found).collect()
}

/// The results of some code, and what its calls require.
type Outcome = (Vec<Symbolic>, BTreeSet<Requirement>);

struct Evaluator<'e> {
    instances: &'e [Instance<'e>],
    /// By instance and arguments, since the paths through calls can be exponentially many.
    outcomes: HashMap<(usize, Vec<Symbolic>), Outcome>,
}

/// A function's values.
struct Frame<'e> {
    instance: &'e Instance<'e>,
    values: Vec<Symbolic>,
}

impl Frame<'_> {
    fn get(&self, values: &[Value]) -> Vec<Symbolic> {
        values.iter().map(|&at| self.values[at].clone()).collect()
    }

    fn set(&mut self, values: &[Value], to: &[Symbolic]) {
        for (&value, to) in values.iter().zip(to) {
            self.values[value] = to.clone();
        }
    }
}

impl Evaluator<'_> {
    fn function(&mut self, instance: usize, args: Vec<Symbolic>) -> Outcome {
        let key = (instance, args);
        if let Some(known) = self.outcomes.get(&key) {
            return known.clone();
        }
        let instance = &self.instances[instance];
        let values = vec![Symbolic::unknown(); instance.function.types.len()];
        let mut frame = Frame { instance, values };
        frame.set(instance.function.params, &key.1);
        let outcome = self.block(&mut frame, &instance.function.block);
        self.outcomes.insert(key, outcome.clone());
        outcome
    }

    fn block(&mut self, frame: &mut Frame, block: &Block) -> Outcome {
        let mut all = BTreeSet::new();
        for stmt in block.stmts {
            let (results, found) = self.stmt(frame, stmt);
            frame.set(stmt.outs, &results);
            all.extend(found);
        }
        (frame.get(block.results), all)
    }

    fn stmt(&mut self, frame: &mut Frame, stmt: &Stmt) -> Outcome {
        let (instance, operands) = (frame.instance, frame.get(&stmt.expr.operands()));
        let dtype = instance.dtype(stmt.outs[0]);
        let result = match stmt.expr {
            Expr::Literal(literal) => Symbolic::Fixed(Formula::new(literal.at(dtype))),
            Expr::Constant { constant, leaf, .. } => Symbolic::item(
                &instance.op.constants[constant].read(leaf).1,
                operands.first(),
            ),
            Expr::Primitive(primitive, values) => {
                Symbolic::apply(primitive, &operands, instance.dtype(values[0]), dtype)
            }
            Expr::Call(call) => return self.call(call.instance(), operands),
            Expr::If {
                then, otherwise, ..
            } => {
                let (then, if_true) = self.block(frame, &then);
                let (otherwise, if_false) = self.block(frame, &otherwise);
                let select = |((&out, then), otherwise)| {
                    operands[0].select(then, otherwise, instance.dtype(out))
                };
                let results = stmt.outs.iter().zip(&then).zip(&otherwise).map(select);
                let mut found = under(&operands[0].may_be(true), if_true);
                found.extend(under(&operands[0].may_be(false), if_false));
                return (results.collect(), found);
            }
            Expr::Compound(..) | Expr::Match { .. } => unreachable!("linking leaves none"),
            Expr::For {
                range,
                counter,
                carried,
            } => {
                let name = Formula::new(format_args!("${counter}"));
                let dots = if range.inclusive { "..=" } else { ".." };
                let steps = match &operands[..2] {
                    [Symbolic::Fixed(start), Symbolic::Fixed(end)] => {
                        frame.values[counter] = Symbolic::Fixed(name.clone());
                        Formula::new(format_args!("{name} in {start}{dots}{end}"))
                    }
                    _ => Formula::new(true),
                };
                let (results, found) = self.repeat(frame, &carried, None);
                return (results, under(&steps, found));
            }
            Expr::While { condition, carried } => {
                return self.repeat(frame, &carried, Some(&condition));
            }
        };
        (vec![result], BTreeSet::new())
    }

    /// One step stands for all, so what a step changes has no formula.
    fn repeat(&mut self, frame: &mut Frame, carried: &Loop, condition: Option<&Block>) -> Outcome {
        let mut state = frame.get(carried.init);
        loop {
            frame.set(carried.state, &state);
            let (goes_on, mut found) = match condition {
                Some(condition) => self.block(frame, condition),
                None => (vec![Symbolic::Fixed(Formula::new(true))], BTreeSet::new()),
            };
            let (next, in_body) = self.block(frame, &carried.body);
            let widen = |(old, new): (&Symbolic, &Symbolic)| match (old, new, &goes_on[0]) {
                _ if old == new => old.clone(),
                (Symbolic::Fixed(_), Symbolic::Fixed(_), Symbolic::Fixed(_)) => {
                    Symbolic::Fixed(Formula::elided())
                }
                _ => Symbolic::unknown(),
            };
            let next: Vec<_> = state.iter().zip(&next).map(widen).collect();
            if next == state {
                found.extend(under(&goes_on[0].may_be(true), in_body));
                return (state, found);
            }
            state = next;
        }
    }

    fn call(&mut self, callee: usize, args: Vec<Symbolic>) -> Outcome {
        let Instance {
            op, requirements, ..
        } = self.instances[callee];
        let (mut results, mut found) = self.function(callee, args.clone());
        if let ([_], Some(named)) = (&op.signature.outputs()[..], Symbolic::call(op.name, &args)) {
            results = vec![named];
        }
        let Some(requirements) = requirements else {
            return (results, found);
        };
        let positions = || op.signature.with_role(Role::Param);
        let given = |arg: usize| {
            Some((
                op.signature.args[arg].name.into(),
                args[arg].fixed()?.bare().into(),
            ))
        };
        let (holds, _) = self.function(
            requirements,
            positions().map(|arg| args[arg].clone()).collect(),
        );
        for (holds, &condition) in holds.iter().zip(op.requirements) {
            if holds.may_be(true) != Formula::new(true) {
                found.insert(Requirement {
                    callee: Some(op.name.into()),
                    condition: condition.into(),
                    params: positions().filter_map(given).collect(),
                    when: Vec::new(),
                });
            }
        }
        (results, found)
    }
}

/// The same requirements, of calls that are made only if `condition` holds.
fn under(condition: &Formula, found: BTreeSet<Requirement>) -> BTreeSet<Requirement> {
    let restrict = |mut requirement: Requirement| {
        requirement.when.insert(0, condition.bare().into());
        requirement
    };
    match condition.truth() {
        Some(true) => found,
        Some(false) => BTreeSet::new(),
        None => found.into_iter().map(restrict).collect(),
    }
}
