//! Joins a row op and the row ops that it calls into one program, and records what a reverse sweep needs.

use super::outline::{Node, Outline, Region};
use super::program::Program;
use super::routine::Builtin;
use super::segment::Part;
use super::steps::{Fact, RoutineKey};
use super::sweep::{Record, Taped};
use crate::ir::{Expr, Literal, Op, Primitive, Stmt, Value};
use crate::middle::dependence::Variation;
use crate::middle::type_variables::Bindings;
use crate::{DType, Number};
use bumpalo::Bump;
use std::collections::HashMap;
use std::rc::Rc;

/// The most values in a program, with its loops unrolled and its calls replaced by their callees.
const MOST_VALUES: usize = 10_000;

/// Why an op can't run.
pub(super) type Outcome<T> = Result<T, String>;

/// One call of a row op.
pub(super) struct Frame<'a, 'b> {
    pub op: &'a Op<'a>,
    pub outline: Rc<Outline<'b>>,
    pub types: Vec<DType>,
    bindings: Bindings,
    /// The calls that lead here.
    pub calls: Vec<usize>,
}

/// One of a call's functions, and the program's value for each of its own.
struct Scope<'s, 'a, 'b> {
    frame: &'s Rc<Frame<'a, 'b>>,
    function: usize,
    names: Vec<Value>,
}

impl Scope<'_, '_, '_> {
    fn get(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.names[value]).collect()
    }

    fn set(&mut self, values: &[Value], names: &[Value]) {
        values
            .iter()
            .zip(names)
            .for_each(|(&value, &name)| self.names[value] = name);
    }

    fn dtype(&self, value: Value) -> DType {
        let Frame {
            outline,
            bindings,
            op,
            ..
        } = &**self.frame;
        let dtype = bindings.dtype(outline.functions[self.function].function.types[value]);
        dtype.unwrap_or_else(|| panic!("`{}` has a value whose type can't be settled", op.name))
    }
}

pub(super) struct Inliner<'a, 'b> {
    pub arena: &'b Bump,
    /// The program's own op and its types, to which the builtins belong.
    pub root: (&'a Op<'a>, &'b [DType]),
    pub program: Program<'a>,
    pub facts: Vec<Fact>,
    pub outlines: HashMap<*const Op<'a>, Rc<Outline<'b>>>,
    pub routines: HashMap<RoutineKey<'a>, usize>,
    pub tape: Vec<Taped<'a, 'b>>,
    /// That of the steps that are added.
    pub guard: Option<Value>,
}

impl<'a: 'b, 'b> Inliner<'a, 'b> {
    pub fn frame(
        &mut self,
        op: &'a Op<'a>,
        types: Vec<DType>,
        calls: Vec<usize>,
    ) -> Rc<Frame<'a, 'b>> {
        let outline = self
            .outlines
            .entry(op)
            .or_insert_with(|| Rc::new(Outline::of(self.arena, op)));
        Rc::new(Frame {
            op,
            outline: outline.clone(),
            bindings: Bindings::of(op, &types),
            types,
            calls,
        })
    }

    /// The op's outputs.
    pub fn call(&mut self, frame: &Rc<Frame<'a, 'b>>, args: &[Value]) -> Outcome<Vec<Value>> {
        let op = frame.op;
        let mut derived = args.to_vec();
        for arg in (0..args.len()).filter(|&arg| op.no_grad || op.rule(arg).is_some()) {
            derived[arg] = self.copy(args[arg]);
        }
        let results = self.function(frame, 0, &derived)?;
        if !op
            .rules
            .iter()
            .any(|rule| self.fact(args[rule.arg]).is_active)
        {
            return Ok(results);
        }
        let mut outs = Vec::new();
        for (position, &result) in results.iter().enumerate() {
            let out = self.copy(result);
            self.fact(out).is_active = self.program.dtype(out).is_float();
            // A rule takes a `dy` for each element, unless the output is a `PerRow`.
            if !op.signature.is_per_row_output(position) {
                self.program.values[out].variation = Variation::Element;
            }
            outs.push(out);
        }
        self.record(Record::Rules {
            frame: frame.clone(),
            args: args.to_vec(),
            results,
            outs: outs.clone(),
        });
        Ok(outs)
    }

    /// The results of the body, or of a rule.
    pub fn function(
        &mut self,
        frame: &Rc<Frame<'a, 'b>>,
        function: usize,
        args: &[Value],
    ) -> Outcome<Vec<Value>> {
        let outlined = &frame.outline.functions[function];
        let mut scope = Scope {
            frame,
            function,
            names: vec![Value::MAX; outlined.function.types.len()],
        };
        scope.set(outlined.function.params, args);
        self.region(&mut scope, &outlined.region)
    }

    fn region(
        &mut self,
        scope: &mut Scope<'_, 'a, 'b>,
        region: &Region<'b>,
    ) -> Outcome<Vec<Value>> {
        for node in &region.nodes {
            if self.program.values.len() > MOST_VALUES {
                return Err(format!(
                    "with its loops unrolled and its calls counted, it has over {MOST_VALUES} values between reductions: split it"
                ));
            }
            let (outs, names) = self.node(scope, node)?;
            scope.set(outs, &names);
        }
        Ok(scope.get(region.results))
    }

    /// The values that it defines, and their names in the program.
    fn node(
        &mut self,
        scope: &mut Scope<'_, 'a, 'b>,
        node: &Node<'b>,
    ) -> Outcome<(&'b [Value], Vec<Value>)> {
        let frame = scope.frame;
        Ok(match *node {
            Node::Segment(segment) => self.segment(scope, segment),
            Node::Simple(stmt) => (stmt.outs, vec![self.simple(scope, &stmt)]),
            Node::Call(number) => {
                let stmt = frame.outline.calls[number].1;
                (stmt.outs, self.callee(scope, number, &stmt)?)
            }
            Node::If {
                condition,
                ref sides,
                outs,
            } => (outs, self.branch(scope, scope.names[condition], sides)?),
            Node::Match {
                subject,
                ref arms,
                outs,
            } => {
                let dtype = subject.dtype(&frame.types, self.program.is_short, |value| {
                    scope.dtype(value)
                });
                let arm = arms.iter().find(|arm| arm.0.contains(dtype));
                (
                    outs,
                    self.region(scope, &arm.expect("the arms cover every dtype").1)?,
                )
            }
            Node::For {
                stmt,
                counter,
                is_reversed,
                carried,
                ref body,
            } => {
                let unrolled = frame
                    .op
                    .row_loops
                    .iter()
                    .find(|each| each.site == stmt.site);
                let (first, last) = unrolled.expect("lowering lists each such loop").bounds;
                let mut state = scope.get(carried.init);
                for step in first..=last {
                    let count = if is_reversed {
                        first + last - step
                    } else {
                        step
                    };
                    scope.names[counter] = self
                        .program
                        .literal(Number::from_int(scope.dtype(counter), count));
                    scope.set(carried.state, &state);
                    state = self.region(scope, body)?;
                }
                (stmt.outs, state)
            }
        })
    }

    fn segment(
        &mut self,
        scope: &mut Scope<'_, 'a, 'b>,
        number: usize,
    ) -> (&'b [Value], Vec<Value>) {
        let segment = &scope.frame.outline.segments[number];
        let block = segment.function.block;
        // Such casts take a value into an arm of a `match T`, or into a rule.
        let renamed = |stmt: &Stmt| match stmt.expr {
            Expr::Primitive(Primitive::Cast, &[from])
                if scope.dtype(from) == scope.dtype(stmt.outs[0]) =>
            {
                Some((stmt.outs[0], from))
            }
            _ => None,
        };
        if let Some(renamed) = block.stmts.iter().map(renamed).collect::<Option<Vec<_>>>() {
            renamed
                .into_iter()
                .for_each(|(out, from)| scope.names[out] = scope.names[from]);
            return (block.results, scope.get(block.results));
        }
        let (args, results) = (
            scope.get(segment.function.params),
            segment.function.block.results,
        );
        let dtypes: Vec<_> = results.iter().map(|&result| scope.dtype(result)).collect();
        let outs = self.apply_part(
            scope.frame,
            Part {
                segment: number,
                is_pullback: false,
            },
            &args,
            &dtypes,
        );
        for &(param, result) in &segment.paths {
            self.fact(outs[result]).is_active |=
                self.fact(args[param]).is_active && dtypes[result].is_float();
        }
        if outs.iter().any(|&out| self.fact(out).is_active) {
            self.record(Record::Segment {
                frame: scope.frame.clone(),
                number,
                args,
                outs: outs.clone(),
            });
        }
        (results, outs)
    }

    fn simple(&mut self, scope: &Scope, stmt: &Stmt) -> Value {
        let (primitive, operand) = match stmt.expr {
            Expr::Literal(literal) => {
                return self.program.literal(literal.at(scope.dtype(stmt.outs[0])));
            }
            Expr::Primitive(primitive, operands) => (primitive, scope.names[operands[0]]),
            _ => unreachable!("nothing else is simple"),
        };
        let Some(reduction) = primitive.reduction() else {
            return self.copy(operand);
        };
        let out = self.program.reduce(reduction, operand, self.guard);
        let (guard, is_active) = (self.guard, self.fact(operand).is_active);
        *self.fact(out) = Fact {
            is_active,
            guard,
            ..Fact::default()
        };
        self.record(Record::Reduce {
            reduction,
            term: operand,
            out,
        });
        out
    }

    fn callee(
        &mut self,
        scope: &Scope<'_, 'a, 'b>,
        number: usize,
        stmt: &Stmt,
    ) -> Outcome<Vec<Value>> {
        let Expr::Call(call) = stmt.expr else {
            unreachable!("it is a call")
        };
        let Frame {
            op,
            outline,
            bindings,
            calls,
            ..
        } = &**scope.frame;
        let callee: &'a Op<'a> = op.callee(call.instance());
        let types = bindings.callee_params(
            op,
            outline.functions[scope.function].function.types,
            stmt.outs,
            &call,
        );
        let frame = self.frame(callee, types, [calls, &[number][..]].concat());
        let outputs = self.call(&frame, &scope.get(call.args))?;
        Ok(call
            .fields
            .iter()
            .map(|field| outputs[field.position(&callee.signature)])
            .collect())
    }

    /// Each side runs under a guard of its own, and then the condition selects among their results.
    fn branch(
        &mut self,
        scope: &mut Scope<'_, 'a, 'b>,
        condition: Value,
        sides: &[Region<'b>],
    ) -> Outcome<Vec<Value>> {
        self.insist_on_uniform(scope.frame.op, condition)?;
        let outer = self.guard.take();
        let [never, always] =
            [0, 1].map(|truth| self.program.literal(Literal::Int(truth).at(DType::Bool)));
        let within = |this: &mut Self, holds| {
            outer.map_or(holds, |outer| {
                this.builtin(Builtin::Select, &[outer, holds, never])
            })
        };
        let fails = self.builtin(Builtin::Select, &[condition, never, always]);
        let guards = [condition, fails].map(|holds| within(self, holds));
        let mut results = Vec::new();
        for (side, guard) in sides.iter().zip(guards) {
            self.guard = Some(guard);
            results.push(self.region(scope, side)?);
        }
        self.guard = outer;
        let mut outs = Vec::new();
        for (&then, &otherwise) in results[0].iter().zip(&results[1]) {
            let out = self.builtin(Builtin::Select, &[condition, then, otherwise]);
            self.fact(out).is_active = self.fact(then).is_active || self.fact(otherwise).is_active;
            self.record(Record::Merge {
                sides: [(guards[0], then), (guards[1], otherwise)],
                out,
            });
            outs.push(out);
        }
        Ok(outs)
    }

    /// rustc refuses all such ops, but for one whose `#[backward]` needs more of a parameter than its body does.
    pub fn insist_on_uniform(&self, op: &Op, value: Value) -> Outcome<()> {
        let original = self.facts.get(value).and_then(|fact| fact.copy_of);
        match self.program.variation(original.unwrap_or(value)) {
            Variation::Element => Err(format!(
                "`{}` needs one value for the whole row, but is given a parameter that varies along it",
                op.name
            )),
            _ => Ok(()),
        }
    }

    fn record(&mut self, record: Record<'a, 'b>) {
        self.tape.push((self.guard, record));
    }
}
