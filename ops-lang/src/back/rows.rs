//! What every target prints a kernel over rows from.

use super::dialect::Dialect;
use super::linked::uses_f64;
use super::spec::Slot;
use super::tables::{self, Table, Tables};
use super::{OperandKind, print};
use crate::DType;
use crate::ir::Value;
use crate::middle::link::Instance;
use crate::middle::rows::{Operand, Operation, Program, Step};
use bumpalo::Bump;

/// Everything that decides such a kernel's source, apart from its program and how it goes over the rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RowSpec {
    /// Where each of the program's inputs comes from.
    pub inputs: Vec<OperandKind>,
    /// What each of its outputs is stored as.
    pub outputs: Vec<DType>,
    /// The op's tables. The `inputs` have their leaves as scalars.
    pub tables: Vec<Table>,
}

/// The functions of a program, and the operands of its kernel.
pub(super) struct LinkedRows<'a> {
    pub program: &'a Program<'a>,
    /// The inputs, and then the outputs.
    pub slots: Vec<Slot>,
    pub tables: Tables,
    pub instances: Vec<Instance<'a>>,
    /// The position of each routine among the instances.
    pub routines: Vec<usize>,
}

impl<'a> LinkedRows<'a> {
    pub fn new(arena: &'a Bump, program: &'a Program<'a>, spec: &RowSpec) -> Self {
        let kind = |input: usize| match program.inputs[input] {
            Operand::Port(port) => {
                tables::kind_of(&spec.tables, port).unwrap_or(spec.inputs[input])
            }
            Operand::Statistic(_) => spec.inputs[input],
        };
        let inputs = program
            .steps
            .iter()
            .filter_map(|step| match step.operation {
                Operation::Input(input) => Some((format!("in{input}"), kind(input), step.outs[0])),
                _ => None,
            });
        let outputs = program.outputs.iter().zip(&spec.outputs).enumerate();
        let outputs = outputs.map(|(at, (output, &dtype))| {
            (format!("out{at}"), OperandKind::Tensor(dtype), output.value)
        });
        let slot = |(position, (name, kind, value))| Slot {
            position,
            operand: position,
            name,
            is_output: position >= spec.inputs.len(),
            is_param: false,
            kind: Some(kind),
            compute: program.dtype(value),
        };
        let (instances, routines) = program.instances(arena);
        Self {
            program,
            slots: inputs.chain(outputs).enumerate().map(slot).collect(),
            tables: Tables::new(&spec.tables, &instances),
            instances,
            routines,
        }
    }

    /// The operations in a step.
    pub fn size(&self, step: &Step) -> usize {
        match step.operation {
            Operation::Apply(routine) => self.instances[self.routines[routine]].size,
            _ => 1,
        }
    }

    /// Whether any of its values or functions has an f64.
    pub fn uses_f64(&self) -> bool {
        let mut values = self.program.values.iter();
        values.any(|value| value.dtype == DType::F64) || uses_f64(&self.instances)
    }

    /// The statement for a literal or a routine's step, given the variable that holds each value. The variables that
    /// it assigns must have been given some value, which they keep if its guard doesn't hold.
    pub fn statement(
        &self,
        dialect: &dyn Dialect,
        prefix: &str,
        step: &Step,
        name: &dyn Fn(Value) -> String,
    ) -> String {
        let routine = match step.operation {
            Operation::Literal(number) => {
                return format!("{} = {};", name(step.outs[0]), dialect.literal(number));
            }
            Operation::Apply(routine) => routine,
            Operation::Input(_) | Operation::Reduce(_) => {
                unreachable!("each target does these in its own way")
            }
        };
        let function = print::function_name(prefix, &self.instances, self.routines[routine]);
        let outs = step.outs.iter().map(|&out| dialect.reference(&name(out)));
        let operands: Vec<_> = step.args.iter().map(|&arg| name(arg)).chain(outs).collect();
        let tables = self.tables.argument(dialect);
        let call = format!("{function}({tables}{});", operands.join(", "));
        step.guard.map_or(call.clone(), |guard| {
            format!("if ({}) {{ {call} }}", name(guard))
        })
    }
}
