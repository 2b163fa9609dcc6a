//! Prints linked functions in any [`Dialect`].

use super::dialect::{Dialect, Typed, names};
use super::identifier;
use super::speculation::Speculation;
use super::tables::Tables;
use crate::ir::{Block, Call, Expr, Loop, Primitive, Range, Stmt, Value};
use crate::middle::link::Instance;
use crate::{DType, Number};
use std::collections::BTreeMap;
use std::mem::{replace, take};

/// The most operations in a function that is inlined wherever it is called.
const ALWAYS_INLINED: usize = 8;

/// The most operations, callees counted, in a function that inlines the others too. Beyond that the compiler's time
/// would grow with every call, for little gain.
const LARGEST_INLINING: usize = 2000;

/// The most statements in a rare branch that stays where it is, and so is compiled again for each lane of a vector.
const LONGEST_RARE_BRANCH: usize = 16;

/// The most parameters that WGSL allows a function. C++ promises only one more.
pub(super) const MOST_PARAMETERS: usize = 255;

/// The name of an instance's function, which its number keeps apart from any other.
pub(super) fn function_name(prefix: &str, instances: &[Instance], index: usize) -> String {
    let Instance { op, moving, .. } = instances[index];
    let suffix = if moving == 0 { "" } else { "_tangents" };
    format!("{prefix}op{index}_{}{suffix}", identifier(op.name))
}

/// The constant tables and the functions, callees first. The name of each starts with `prefix`.
pub(super) fn functions(
    dialect: &dyn Dialect,
    prefix: &str,
    instances: &[Instance],
    given: &Tables,
) -> String {
    let mut printer = Printer {
        tables_parameter: given.parameter(dialect),
        tables_argument: given.argument(dialect),
        dialect,
        prefix,
        instances,
        current: 0,
        tables: Vec::new(),
        text: String::new(),
        depth: 0,
        is_rare: false,
        outlined: BTreeMap::new(),
        rare_branches: String::new(),
        speculation: Speculation::new(instances),
    };
    let mut texts = Vec::new();
    for index in 0..instances.len() {
        printer.current = index;
        printer.function();
        texts.push(take(&mut printer.rare_branches) + &take(&mut printer.text));
    }
    for (&(index, _), wrapper) in &printer.outlined {
        texts[index] += wrapper;
    }
    let tables = printer.tables.iter().enumerate().map(|(index, items)| {
        let dtype = stored(items[0].dtype);
        let literal = |&item| dialect.literal(Number { dtype, ..item });
        let items: Vec<_> = items.iter().map(literal).collect();
        let name = format!("{prefix}table{index}");
        format!("\n{}\n", dialect.table(&name, dtype, &items))
    });
    tables.chain(texts).collect()
}

/// A function's inputs and its outputs.
pub(super) fn signature(instance: &Instance) -> (Vec<Typed>, Vec<Typed>) {
    let results = instance.function.block.results.iter().enumerate();
    let outputs = results.map(|(at, &result)| (format!("out{at}"), instance.dtype(result)));
    (typed(instance, instance.function.params), outputs.collect())
}

/// What a table holds. Floats are given by their bits, since an initialiser can't name an infinity.
fn stored(dtype: DType) -> DType {
    if dtype.is_float() {
        dtype.float_bits()
    } else {
        dtype
    }
}

fn typed(instance: &Instance, values: &[Value]) -> Vec<Typed> {
    let typed = |&value: &Value| (format!("v{value}"), instance.dtype(value));
    values.iter().map(typed).collect()
}

fn list(values: &[Value]) -> Vec<String> {
    values.iter().map(|value| format!("v{value}")).collect()
}

struct Printer<'p> {
    dialect: &'p dyn Dialect,
    prefix: &'p str,
    /// What parameters and arguments start with, to hand on the tables that are given at run time.
    tables_parameter: &'p str,
    tables_argument: &'p str,
    instances: &'p [Instance<'p>],
    current: usize,
    tables: Vec<Vec<Number>>,
    text: String,
    depth: usize,
    /// Whether a rare branch is being printed.
    is_rare: bool,
    /// Wrappers of the functions that rare branches and large functions call. Inlining those would only slow the compiler.
    outlined: BTreeMap<(usize, bool), String>,
    /// Those of the current function that have become functions of their own.
    rare_branches: String,
    speculation: Speculation,
}

impl<'p> Printer<'p> {
    fn instance(&self) -> &'p Instance<'p> {
        &self.instances[self.current]
    }

    fn dtype(&self, value: Value) -> DType {
        self.instance().dtype(value)
    }

    fn typed(&self, values: &[Value]) -> Vec<Typed> {
        typed(self.instance(), values)
    }

    fn line(&mut self, line: &str) {
        self.depth -= usize::from(line.starts_with('}'));
        self.text += &format!("{}{line}\n", "    ".repeat(self.depth));
        self.depth += usize::from(line.ends_with('{'));
    }

    fn function(&mut self) {
        let name = function_name(self.prefix, self.instances, self.current);
        let (inputs, outputs) = signature(self.instance());
        let target = |(name, _): &Typed| self.dialect.output(name);
        let targets: Vec<_> = outputs.iter().map(target).collect();
        self.line("");
        self.line(
            &(self
                .dialect
                .header(&name, self.tables_parameter, &inputs, &outputs)
                + " {"),
        );
        self.block(&self.instance().function.block, &targets);
        self.line("}");
    }

    /// Prints a block, and assigns its results to `targets`.
    fn block(&mut self, block: &Block<'p>, targets: &[String]) {
        block.stmts.iter().for_each(|stmt| self.stmt(stmt));
        for (target, result) in targets.iter().zip(block.results) {
            self.line(&format!("{target} = v{result};"));
        }
    }

    fn define(&mut self, value: Value, expression: &str) {
        let name = format!("v{value}");
        let declared = self.dialect.constant(&name, self.dtype(value));
        self.line(&format!("{declared} = {expression};"));
    }

    fn declare(&mut self, values: &[Value]) {
        for (name, dtype) in self.typed(values) {
            self.line(&(self.dialect.variable(&name, dtype) + ";"));
        }
    }

    fn stmt(&mut self, stmt: &Stmt<'p>) {
        let out = stmt.outs[0];
        let dialect = self.dialect;
        let dtype = self.dtype(out);
        match stmt.expr {
            Expr::Literal(written) => self.define(out, &dialect.literal(written.at(dtype))),
            Expr::Constant {
                constant,
                index,
                leaf,
            } => {
                let (_, items) = self.instance().op.constants[constant].read(leaf);
                let read = self.constant(items, index, dtype);
                self.define(out, &read);
            }
            Expr::Primitive(Primitive::LookUp, operands) => {
                let (prefix, tables) = (self.prefix, self.tables_argument);
                let operands = list(operands).join(", ");
                self.define(out, &format!("{prefix}look_up_{dtype}({tables}{operands})"));
            }
            Expr::Primitive(primitive, operands) => {
                let applied = dialect.primitive(primitive, &self.typed(operands), dtype);
                self.define(out, &applied);
            }
            Expr::Call(call) => self.call(stmt.outs, &call),
            Expr::If {
                condition,
                rare,
                then,
                otherwise,
            } => self.branch(stmt.outs, condition, rare, [then, otherwise]),
            Expr::Compound(..) | Expr::Match { .. } => unreachable!("linking leaves none"),
            Expr::For {
                range,
                counter,
                carried,
            } => self.for_loop(stmt.outs, range, counter, &carried),
            Expr::While { condition, carried } => {
                self.enter_loop(stmt.outs, &carried, "while (true) {");
                self.block(&condition, &[]);
                self.line(&format!("if (!v{}) {{ break; }}", condition.results[0]));
                self.block(&carried.body, &list(stmt.outs));
                self.line("}");
            }
        }
    }

    fn branch(&mut self, outs: &[Value], condition: Value, is_rare: bool, sides: [Block<'p>; 2]) {
        let (dialect, condition) = (self.dialect, format!("v{condition}"));
        let [then, otherwise] = &sides;
        let choices = list(then.results).into_iter().zip(list(otherwise.results));
        let choices =
            choices.map(|(then, otherwise)| dialect.select(&condition, &then, &otherwise));
        if !is_rare
            && self.speculation.suits(self.instance(), &sides)
            && let Some(choices) = choices.collect::<Option<Vec<_>>>()
        {
            sides.iter().for_each(|side| self.block(side, &[]));
            return outs
                .iter()
                .zip(choices)
                .for_each(|(&out, choice)| self.define(out, &choice));
        }
        self.declare(outs);
        let floats = outs.iter().any(|&out| self.dtype(out).is_float());
        self.line(&format!(
            "if ({}) {{",
            dialect.condition(condition, floats, is_rare)
        ));
        let was_rare = self.is_rare;
        self.is_rare |= is_rare;
        if !is_rare || self.outline_rare_branch(then, outs).is_none() {
            self.block(then, &list(outs));
        }
        self.is_rare = was_rare;
        self.line("} else {");
        self.block(otherwise, &list(outs));
        self.line("}");
    }

    /// Makes a function of a rare branch and calls it, if that is possible and worth while.
    fn outline_rare_branch(&mut self, block: &Block<'p>, outs: &[Value]) -> Option<()> {
        let mut length = 0;
        block.walk(&mut |stmt| length += usize::from(!self.instance().is_free(stmt)));
        let inputs = self.typed(&block.free_values());
        // They aren't the branch's own results, which would then be in memory on its other side too.
        let outputs = outs
            .iter()
            .map(|&out| (format!("v{out}_rare"), self.dtype(out)));
        let outputs: Vec<_> = outputs.collect();
        if length <= LONGEST_RARE_BRANCH || inputs.len() + outputs.len() > MOST_PARAMETERS {
            return None;
        }
        let owner = function_name(self.prefix, self.instances, self.current);
        let name = format!("{owner}_rare{}", outs[0]);
        let header =
            self.dialect
                .outlined_header(&name, self.tables_parameter, &inputs, &outputs)?;
        let targets: Vec<_> = outputs.iter().map(|output| output.0.clone()).collect();

        let (caller, depth) = (take(&mut self.text), take(&mut self.depth));
        self.line("");
        self.line(&(header + " {"));
        self.block(block, &targets);
        self.line("}");
        self.rare_branches += &replace(&mut self.text, caller);
        self.depth = depth;

        for (target, dtype) in &outputs {
            self.line(&(self.dialect.variable(target, *dtype) + ";"));
        }
        let (tables, passed) = (self.tables_argument, names(&[inputs, outputs].concat()));
        self.line(&format!("{name}({tables}{passed});"));
        for (out, target) in outs.iter().zip(targets) {
            self.line(&format!("v{out} = {target};"));
        }
        Some(())
    }

    fn constant(&mut self, items: Vec<Number>, index: Option<Value>, dtype: DType) -> String {
        let adapt = |item: Number| {
            if item.dtype == dtype {
                item
            } else {
                Number::from_float(dtype, item.to_f64() as f32, item.to_f64())
            }
        };
        let items: Vec<_> = items.into_iter().map(adapt).collect();
        let Some(index) = index.filter(|_| items.len() > 1) else {
            let only = items.first().copied().unwrap_or(Number::from_int(dtype, 0));
            return self.dialect.literal(only);
        };
        let last = items.len() - 1;
        let known = self.tables.iter().position(|known| *known == items);
        let table = known.unwrap_or_else(|| {
            self.tables.push(items);
            self.tables.len() - 1
        });
        let index = self.dialect.clamp_index(&self.typed(&[index])[0], last);
        let item = self
            .dialect
            .item(&format!("{}table{table}", self.prefix), &index);
        if dtype.is_float() {
            let bits = [(item, stored(dtype))];
            self.dialect.primitive(Primitive::FromBits, &bits, dtype)
        } else {
            item
        }
    }

    fn call(&mut self, outs: &[Value], call: &Call) {
        let (index, tables) = (call.instance(), self.tables_argument);
        let mut args = list(call.args);
        let callee = &self.instances[index];
        let (inputs, outputs) = signature(callee);
        self.declare(outs);
        args.extend(list(outs).iter().map(|out| self.dialect.reference(out)));
        let mut name = function_name(self.prefix, self.instances, index);
        let outlined = format!("{name}_{}", if self.is_rare { "rare" } else { "outlined" });
        if (self.is_rare || self.instance().size > LARGEST_INLINING)
            && callee.size > ALWAYS_INLINED
            && let Some(header) =
                self.dialect
                    .outlined_header(&outlined, self.tables_parameter, &inputs, &outputs)
        {
            let passed = names(&[inputs, outputs].concat());
            let wrapper = format!("{header} {{ {name}({tables}{passed}); }}\n");
            self.outlined.insert((index, self.is_rare), wrapper);
            name = outlined;
        }
        self.line(&format!("{name}({tables}{});", args.join(", ")));
    }

    /// Counts the steps in a u32, so that a range may end at its type's greatest value.
    fn for_loop(&mut self, outs: &[Value], range: Range, counter: Value, carried: &Loop<'p>) {
        let dialect = self.dialect;
        let dtype = self.dtype(counter);
        let cast = |value: &[Typed], to| dialect.primitive(Primitive::Cast, value, to);
        let bounds = self.typed(&[range.start, range.end]);
        let steps = format!("steps{counter}");
        let step = format!("step{counter}");
        self.line(&format!(
            "{} = {} - {} + {}u;",
            dialect.constant(&steps, DType::U32),
            cast(&bounds[1..], DType::U32),
            cast(&bounds[..1], DType::U32),
            u8::from(range.inclusive)
        ));
        let header = format!(
            "for ({} = 0u; {} && {step} < {steps}; {step}++) {{",
            dialect.variable(&step, DType::U32),
            dialect.primitive(Primitive::Le, &bounds, DType::Bool)
        );
        self.enter_loop(outs, carried, &header);
        let offset = if range.reversed {
            format!("{steps} - 1u - {step}")
        } else {
            step
        };
        let offset = (cast(&[(offset, DType::U32)], dtype), dtype);
        let sum = dialect.primitive(Primitive::Add, &[bounds[0].clone(), offset], dtype);
        self.define(counter, &sum);
        self.block(&carried.body, &list(outs));
        self.line("}");
    }

    /// The loop's own values hold the state, and a step reads copies, so it can assign in any order.
    fn enter_loop(&mut self, outs: &[Value], carried: &Loop, header: &str) {
        for ((name, dtype), init) in self.typed(outs).iter().zip(carried.init) {
            let declared = self.dialect.variable(name, *dtype);
            self.line(&format!("{declared} = v{init};"));
        }
        self.line(header);
        for (&state, out) in carried.state.iter().zip(outs) {
            self.define(state, &format!("v{out}"));
        }
    }
}
