//! Interprets an op on one whole row, a statement at a time. It knows nothing of passes, tiles or stages.
//!
//! A value comes from the op as it was written. Only a backward pass needs the [`Program`] that devices run too.

use super::column::{Column, FEW, Groups};
use super::evaluator::Evaluated;
use super::linked::Linked;
use super::reduce::reduce;
use crate::kernel::interpreter::{Interpreter, counts, truth};
use crate::kernel::numbers::Rounding;
use opsmith_lang::ir::{Block, Expr, Reduction, Stmt, Value};
use opsmith_lang::middle::link::Instance;
use opsmith_lang::middle::rows::{Operand, Operation, Program};
use opsmith_lang::{DType, Number};

pub(super) struct WholeRow<R> {
    linked: &'static Linked,
    scalar: Interpreter<'static, R>,
    length: usize,
    /// Whether elements that are alike are worked out only once.
    merges: bool,
    has_ties: bool,
}

/// A function's values.
struct Frame(Vec<Column>);

impl Frame {
    fn new(count: usize) -> Self {
        Self(vec![Column::Uniform(None); count])
    }

    fn get(&self, values: &[Value]) -> Vec<Column> {
        values.iter().map(|&value| self.0[value].clone()).collect()
    }

    fn set(&mut self, values: &[Value], columns: Vec<Column>) {
        for (&value, column) in values.iter().zip(columns) {
            self.0[value] = column;
        }
    }
}

impl<R: Rounding> WholeRow<R> {
    pub fn new(linked: &'static Linked, rounding: R, length: usize, may_merge: bool) -> Self {
        Self {
            linked,
            scalar: Interpreter::new(&linked.instances, rounding),
            length,
            merges: may_merge && length > FEW,
            has_ties: false,
        }
    }

    /// Gives so many numbers for each output as the `counts` say, unless a loop went on too long.
    pub fn run(
        mut self,
        args: &[Vec<Number>],
        counts: impl Iterator<Item = usize>,
    ) -> Option<Evaluated> {
        let args = self.columns(args);
        let columns = match &self.linked.program {
            Some((program, routines)) => self.program(program, routines, &args),
            None => self.function(self.linked.instances.len() - 1, args),
        };
        let numbers =
            |(column, count): (&Column, usize)| (0..count).map(|at| column.at(at)).collect();
        Some(Evaluated {
            outputs: columns
                .iter()
                .zip(counts)
                .map(numbers)
                .collect::<Option<_>>()?,
            read_nan: self.scalar.read_nan,
            has_ties: self.has_ties,
        })
    }

    fn columns(&self, args: &[Vec<Number>]) -> Vec<Column> {
        let apart = Groups::apart(self.length);
        // An index would tell every element apart.
        let is_index = |arg: &[Number]| arg.windows(2).all(|pair| pair[0].bits < pair[1].bits);
        let alike = self.merges.then(|| {
            let compared: Vec<_> = args.iter().filter(|arg| !is_index(arg)).collect();
            Groups::by(self.length, |at| {
                Vec::from_iter(compared.iter().map(|arg| arg[at].bits))
            })
        });
        let column = |arg: &Vec<Number>| match (&arg[..], &alike) {
            ([], _) => Column::Uniform(None),
            ([only], _) => Column::Uniform(Some(*only)),
            (_, Some(alike)) if !is_index(arg) => Column::new(alike, |at| Some(arg[at])),
            _ => Column::new(&apart, |at| Some(arg[at])),
        };
        args.iter().map(column).collect()
    }

    fn program(&mut self, program: &Program, routines: &[usize], args: &[Column]) -> Vec<Column> {
        let mut frame = Frame::new(program.values.len());
        for step in &program.steps {
            if step
                .guard
                .is_some_and(|guard| truth(frame.0[guard].at(0)) != Some(true))
            {
                continue;
            }
            let outs = match step.operation {
                Operation::Input(input) => match program.inputs[input] {
                    Operand::Port(port) => vec![args[port].clone()],
                    Operand::Statistic(_) => unreachable!("only stages have those"),
                },
                Operation::Literal(number) => vec![Column::Uniform(Some(number))],
                Operation::Apply(routine) => {
                    self.function(routines[routine], frame.get(&step.args))
                }
                Operation::Reduce(reduction) => {
                    vec![self.reduce(
                        reduction,
                        &frame.0[step.args[0]],
                        program.dtype(step.outs[0]),
                    )]
                }
            };
            frame.set(&step.outs, outs);
        }
        let output = |output: &opsmith_lang::middle::rows::Output| frame.0[output.value].clone();
        program.outputs.iter().map(output).collect()
    }

    fn function(&mut self, position: usize, args: Vec<Column>) -> Vec<Column> {
        let instance = &self.linked.instances[position];
        let function = &instance.function;
        if !self.linked.spans_row[position] && !self.has_many(&args) {
            return self.elementwise(instance, &function.block, function.params, &args);
        }
        let mut frame = Frame::new(function.types.len());
        frame.set(function.params, args);
        self.block(instance, &mut frame, &function.block)
    }

    /// Whether to go a statement at a time, so that the position doesn't keep the elements apart for long.
    fn has_many(&self, args: &[Column]) -> bool {
        let is_many =
            |arg: &Column| matches!(arg, Column::Varying(_, values) if values.len() > FEW);
        self.merges && args.iter().any(is_many)
    }

    fn block(
        &mut self,
        instance: &'static Instance,
        frame: &mut Frame,
        block: &Block<'static>,
    ) -> Vec<Column> {
        for stmt in block.stmts {
            let outs = self.stmt(instance, frame, stmt);
            frame.set(stmt.outs, outs);
        }
        frame.get(block.results)
    }

    /// Whatever guards a reduction is the same for the whole row.
    fn stmt(
        &mut self,
        instance: &'static Instance,
        frame: &mut Frame,
        stmt: &'static Stmt,
    ) -> Vec<Column> {
        let dtype = instance.dtype(stmt.outs[0]);
        let unknown = || vec![Column::Uniform(None); stmt.outs.len()];
        match stmt.expr {
            Expr::Literal(literal) => vec![Column::Uniform(Some(literal.at(dtype)))],
            Expr::Primitive(primitive, operands) => match primitive.reduction() {
                Some(reduction) => vec![self.reduce(reduction, &frame.0[operands[0]], dtype)],
                None => self.alone(instance, frame, stmt, operands),
            },
            Expr::Call(call) => self.function(call.instance(), frame.get(call.args)),
            Expr::If {
                condition,
                then,
                otherwise,
                ..
            } if self.linked.has_reduction(&stmt.alone()) => {
                match truth(frame.0[condition].at(0)) {
                    Some(holds) => {
                        self.block(instance, frame, if holds { &then } else { &otherwise })
                    }
                    None => unknown(),
                }
            }
            Expr::For {
                range,
                counter,
                carried,
            } if self.linked.has_reduction(&stmt.alone()) => {
                let [start, end] = [range.start, range.end].map(|bound| frame.0[bound].at(0));
                let mut state = frame.get(carried.init);
                for count in counts(range, start, end).expect("its bounds are constants") {
                    frame.0[counter] = Column::Uniform(Some(count));
                    frame.set(carried.state, state);
                    state = self.block(instance, frame, &carried.body);
                }
                state
            }
            _ => self.alone(instance, frame, stmt, &stmt.alone().free_values()),
        }
    }

    /// A statement that has no reduction.
    fn alone(
        &mut self,
        instance: &'static Instance,
        frame: &Frame,
        stmt: &'static Stmt,
        reads: &[Value],
    ) -> Vec<Column> {
        let block = Block {
            results: stmt.outs,
            ..stmt.alone()
        };
        self.elementwise(instance, &block, reads, &frame.get(reads))
    }

    fn elementwise(
        &mut self,
        instance: &'static Instance,
        block: &Block<'static>,
        reads: &[Value],
        args: &[Column],
    ) -> Vec<Column> {
        let outs = Column::map(args, |args| {
            let results = self.scalar.run_block(instance, block, reads, args);
            results.ok().expect("no requirement was linked")
        });
        match self.merges {
            true => outs.into_iter().map(Column::merged).collect(),
            false => outs,
        }
    }

    fn reduce(&mut self, reduction: Reduction, column: &Column, dtype: DType) -> Column {
        let terms: Option<Vec<_>> = (0..self.length).map(|at| column.at(at)).collect();
        Column::Uniform(terms.map(|terms| {
            let result = reduce(reduction, &terms, dtype, &mut self.scalar.rounding);
            let mut ties = terms.iter().filter(|term| term.to_f64() == result.to_f64());
            self.has_ties |=
                reduction != Reduction::Sum && dtype.is_float() && ties.nth(1).is_some();
            result
        }))
    }
}
