//! The passes of a program, for a team of threads that share one row and some memory.
//!
//! Each thread reduces a run of neighbours, whose length is a power of two, and a tree then joins the runs. So a sum
//! has the order of [`Reduction::Sum`]. Nothing is kept between passes, and no barrier is under a guard.
//!
//! The target's entry point declares these first:
//!
//! | name | meaning |
//! | --- | --- |
//! | `row`, `row_length` | The team's row, and the elements in it, as u32s |
//! | `start`, `run` | The thread's first position in the row, and the length of a run, which is the same for all |
//! | `is_live` | Whether the team has a row. One that hasn't only keeps the barriers |
//! | `is_leader` | Whether the thread is its team's first |

use super::dialect::Dialect;
use super::rows::LinkedRows;
use super::spec::Slot;
use crate::ir::{Reduction, Value};
use crate::middle::dependence::Variation;
use crate::middle::rows::{Operation, Pass, Schedule, Step, Store};
use crate::{DType, Number};

/// Whose offsets are meant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// Those of the first element of `row`.
    Row,
    /// Those of the element at `position` in it.
    Element,
}

/// One of a pass's reductions.
#[derive(Clone, Copy)]
pub(super) struct Reduced {
    pub reduction: Reduction,
    pub dtype: DType,
    value: Value,
}

impl Reduced {
    /// The variable for its result.
    pub fn result(&self) -> String {
        name(self.value)
    }

    /// The variable for an element's term.
    pub fn term(&self) -> String {
        format!("term{}", self.value)
    }

    /// Whether the order of its terms matters.
    pub fn is_ordered(&self) -> bool {
        self.reduction == Reduction::Sum && self.dtype.is_float()
    }
}

/// How a target spells what a team does.
pub(super) trait Team {
    /// What the name of each function starts with.
    const PREFIX: &str;

    /// A statement that waits until the team has done its reads of tensors.
    const BARRIER: &str;

    fn dialect(&self) -> &dyn Dialect;

    /// Declares the offsets of these slots.
    fn locate(&self, place: Place, slots: &[&Slot]) -> String;

    /// An input, in the type that it is computed in.
    fn load(&self, slot: &Slot, place: Place) -> String;

    /// The statement that stores an output.
    fn store(&self, slot: &Slot, place: Place, value: &str) -> String;

    /// Declares an array with an item for each bit of the longest `run`.
    fn stack(&self, name: &str, dtype: DType) -> String;

    /// The reduction of two values.
    fn combine(&self, reduced: Reduced, a: &str, b: &str) -> String;

    /// The reduction of each thread's result, in the order of their runs. Every thread calls it, and gets it.
    fn tree(&self, reduced: Reduced) -> String;

    /// What sets the terms of a pass, given the `work` for an element.
    fn terms(&self, _reduced: &[Reduced], work: String) -> String {
        work
    }

    /// What sets the results of the pass with this number, given its `visit` to the row.
    fn results(&self, _number: usize, _reduced: &[Reduced], visit: String) -> String {
        visit
    }
}

/// The reductions of a pass, in order.
pub(super) fn reductions(linked: &LinkedRows, pass: &Pass) -> Vec<Reduced> {
    let steps = pass.steps.iter().map(|&step| &linked.program.steps[step]);
    let reduced = steps.filter_map(|step| match step.operation {
        Operation::Reduce(reduction) => Some(Reduced {
            reduction,
            dtype: linked.program.dtype(step.outs[0]),
            value: step.outs[0],
        }),
        _ => None,
    });
    reduced.collect()
}

/// The rest of the entry point's body. The schedule must keep nothing.
pub(super) fn body(linked: &LinkedRows, schedule: &Schedule, team: &impl Team) -> String {
    indented(&Printer { linked, team }.body(schedule))
}

fn name(value: Value) -> String {
    format!("v{value}")
}

/// The statements, if there are any, under a condition.
fn under(condition: &str, statements: &str) -> String {
    match statements {
        "" => String::new(),
        _ => format!("if ({condition}) {{\n{statements}}}\n"),
    }
}

fn indented(text: &str) -> String {
    let mut depth = 1;
    let indent = |line: &str| {
        let line = line.trim();
        depth -= usize::from(line.starts_with('}'));
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    };
    text.lines().map(indent).collect()
}

struct Printer<'p, T> {
    linked: &'p LinkedRows<'p>,
    team: &'p T,
}

impl<T: Team> Printer<'_, T> {
    fn body(&self, schedule: &Schedule) -> String {
        let LinkedRows { program, slots, .. } = self.linked;
        let shared = |&value: &Value| program.variation(value) < Variation::Element;
        let values = (0..program.values.len()).filter(shared);
        let mut text: String = values.map(|value| self.declare(value)).collect();
        text += &self.team.locate(Place::Row, &Vec::from_iter(slots));
        text += &self.steps(&schedule.setup);

        // These come before any store, since one of them may be updated in place.
        let is_read_for_row = |&step: &usize| {
            let Step {
                operation, outs, ..
            } = &program.steps[step];
            matches!(operation, Operation::Input(_)) && program.variation(outs[0]) == Variation::Row
        };
        let reads: Vec<_> = (0..program.steps.len()).filter(is_read_for_row).collect();
        text += &under("is_live", &self.steps(&reads));
        let for_row = |steps: &[usize]| {
            let rest = steps.iter().copied().filter(|step| !is_read_for_row(step));
            under("is_live", &self.steps(&Vec::from_iter(rest)))
        };

        for (number, pass) in schedule.passes.iter().enumerate() {
            let reduced = reductions(self.linked, pass);
            text += &for_row(&pass.before);
            text += &(self.team).results(number, &reduced, self.visit(pass, &reduced));
        }
        text += &for_row(&schedule.finish);
        let outputs =
            (0..program.outputs.len()).filter(|&at| program.outputs[at].store == Store::Row);
        let stores: String = outputs.map(|at| self.store(at, Place::Row)).collect();
        if !reads.is_empty() && !stores.is_empty() {
            text += &format!("{}\n", T::BARRIER);
        }
        text + &under("is_live && is_leader", &stores)
    }

    fn variable(&self, name: &str, value: Number) -> String {
        let dialect = self.team.dialect();
        let declared = dialect.variable(name, value.dtype);
        format!("{declared} = {};\n", dialect.literal(value))
    }

    fn declare(&self, value: Value) -> String {
        let dtype = self.linked.program.dtype(value);
        self.variable(&name(value), Number::from_int(dtype, 0))
    }

    fn steps(&self, steps: &[usize]) -> String {
        let LinkedRows { program, slots, .. } = self.linked;
        let mut text = String::new();
        for step in steps.iter().map(|&step| &program.steps[step]) {
            let (out, mut place) = (step.outs[0], Place::Row);
            if program.variation(out) == Variation::Element {
                text.extend(step.outs.iter().map(|&out| self.declare(out)));
                place = Place::Element;
            }
            text += &match step.operation {
                Operation::Input(input) => {
                    format!("{} = {};", name(out), self.team.load(&slots[input], place))
                }
                Operation::Reduce(_) => format!("term{out} = {};", name(step.args[0])),
                _ => (self.linked).statement(self.team.dialect(), T::PREFIX, step, &name),
            };
            text.push('\n');
        }
        text
    }

    fn output(&self, output: usize) -> &Slot {
        &self.linked.slots[self.linked.program.inputs.len() + output]
    }

    fn store(&self, output: usize, place: Place) -> String {
        let value = name(self.linked.program.outputs[output].value);
        self.team.store(self.output(output), place, &value) + "\n"
    }

    /// What a pass does for the element at `position`.
    fn work(&self, pass: &Pass) -> String {
        let LinkedRows { program, slots, .. } = self.linked;
        let read = |&step: &usize| match program.steps[step].operation {
            Operation::Input(input) => Some(&slots[input]),
            _ => None,
        };
        let stored = pass.stores.iter().map(|&output| self.output(output));
        let used: Vec<_> = pass.steps.iter().filter_map(read).chain(stored).collect();
        let mut text = self.team.locate(Place::Element, &used) + &self.steps(&pass.steps);
        text.extend((pass.stores.iter()).map(|&output| self.store(output, Place::Element)));
        text
    }

    /// The loop over a thread's run, and then the trees.
    fn visit(&self, pass: &Pass, reduced: &[Reduced]) -> String {
        let (team, dialect) = (self.team, self.team.dialect());
        let [mut before, mut terms, mut carries, mut updates, mut after] =
            [""; 5].map(String::from);
        for &one in reduced {
            let (result, term) = (one.result(), one.term());
            let identity = one.reduction.identity(one.dtype);
            terms += &self.variable(&term, identity);
            after += &format!("{result} = {};\n", team.tree(one));
            if !one.is_ordered() {
                before += &format!("{result} = {};\n", dialect.literal(identity));
                updates += &format!("{result} = {};\n", team.combine(one, &result, &term));
                continue;
            }
            // As in counting, a term carries through the sums of the shorter runs that it completes.
            let stack = format!("stack{}", one.value);
            let waiting = format!("{stack}[level]");
            before += &format!("{};\n", team.stack(&stack, one.dtype));
            carries += &format!("{term} = {};\n", team.combine(one, &waiting, &term));
            updates += &format!("{waiting} = {term};\n{result} = {term};\n");
            let nothing = dialect.literal(one.reduction.of_nothing(one.dtype));
            after += &format!("if (row_length == 0u) {{ {result} = {nothing}; }}\n");
        }
        if !carries.is_empty() {
            let level = dialect.variable("level", DType::U32);
            carries = format!(
                "{level} = 0u;\nfor (; ((turn >> level) & 1u) != 0u; level++) {{\n{carries}}}\n"
            );
        }
        let guard = (pass.guard).map_or_else(String::new, |guard| format!(" && {}", name(guard)));
        format!(
            "{before}for ({} = 0u; turn < run; turn++) {{\n{} = start + turn;\n{terms}{}{carries}{updates}}}\n{after}",
            dialect.variable("turn", DType::U32),
            dialect.constant("position", DType::U32),
            under(
                &format!("is_live{guard} && position < row_length"),
                &team.terms(reduced, self.work(pass))
            ),
        )
    }
}
