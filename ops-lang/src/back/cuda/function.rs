//! Prints linked functions as device functions.

use super::identifier;
use crate::back::link::{Instance, live_blocks};
use crate::ir::{Block, Call, Expr, Loop, Range, Stmt, Typing, Value};
use crate::{DType, Number};
use std::collections::BTreeSet;

/// The most operations in a function that a rare branch inlines.
const LARGEST_INLINED: usize = 8;

/// The name of an instance's device function, which its number keeps apart from any other.
pub(super) fn function_name(instances: &[Instance], index: usize) -> String {
    let instance = &instances[index];
    let along = instance
        .along
        .map(|arg| format!("_by_{}", identifier(instance.op.signature.args[arg].name)));
    format!(
        "op{index}_{}{}",
        identifier(instance.op.name),
        along.unwrap_or_default()
    )
}

/// The tables and the functions. Each function gives its results through references.
pub(super) fn functions(instances: &[Instance]) -> String {
    let mut printer = Printer {
        instances,
        current: 0,
        tables: Vec::new(),
        text: String::new(),
        depth: 0,
        is_rare: false,
        outlined: BTreeSet::new(),
    };
    let mut texts = Vec::new();
    for index in 0..instances.len() {
        printer.current = index;
        printer.function();
        texts.push(std::mem::take(&mut printer.text));
    }
    for &index in &printer.outlined {
        let (name, (params, args)) = (
            function_name(instances, index),
            parameters(&instances[index]),
        );
        texts[index] += &format!(
            "static __device__ __noinline__ void {name}_rare({params}) {{ {name}({args}); }}\n"
        );
    }
    let tables = printer.tables.iter().enumerate().map(|(index, items)| {
        // Floats are given by their bits, since an initialiser can't name an infinity.
        let dtype = items[0].dtype;
        let stored = if dtype.is_float() {
            dtype.float_bits()
        } else {
            dtype
        };
        let items: Vec<_> = items
            .iter()
            .map(|&item| {
                literal(Number {
                    dtype: stored,
                    ..item
                })
            })
            .collect();
        format!(
            "\nstatic __device__ const {stored} table{index}[] = {{{}}};\n",
            items.join(", ")
        )
    });
    tables.chain(texts).collect()
}

fn literal(number: Number) -> String {
    let (dtype, value) = (number.dtype, number.to_f64());
    let smallest_normal = if dtype == DType::F32 {
        f32::MIN_POSITIVE.into()
    } else {
        f64::MIN_POSITIVE
    };
    let is_ordinary = value.is_finite() && (value == 0.0 || value.abs() >= smallest_normal);
    match dtype {
        DType::F32 if is_ordinary => format!("{number}f"),
        DType::F64 if is_ordinary => number.to_string(),
        DType::F32 | DType::F64 => format!(
            "primitive::from_bits(({}){:#x}u)",
            dtype.float_bits(),
            number.bits
        ),
        DType::Bool => number.to_string(),
        DType::I32 if number.to_int() > i32::MIN.into() => number.to_string(),
        _ => format!("({dtype}){:#x}u", number.bits),
    }
}

fn list(values: &[Value]) -> Vec<String> {
    values.iter().map(|value| format!("v{value}")).collect()
}

fn results(block: &Block) -> Vec<String> {
    (0..block.results.len())
        .map(|position| format!("out{position}"))
        .collect()
}

/// A function's parameters as they are declared, and as they are passed on.
fn parameters(instance: &Instance) -> (String, String) {
    let (function, dtypes) = (instance.function, &instance.dtypes);
    let names = [list(function.params), results(&function.block)].concat();
    let inputs = function
        .params
        .iter()
        .map(|&param| dtypes[param].to_string());
    let outputs = function
        .block
        .results
        .iter()
        .map(|&result| format!("{}&", dtypes[result]));
    let declared: Vec<_> = inputs
        .chain(outputs)
        .zip(&names)
        .map(|(ty, name)| format!("{ty} {name}"))
        .collect();
    (declared.join(", "), names.join(", "))
}

struct Printer<'p> {
    instances: &'p [Instance<'p>],
    current: usize,
    tables: Vec<Vec<Number>>,
    text: String,
    depth: usize,
    /// Whether a rare branch is being printed.
    is_rare: bool,
    /// The functions that rare branches call. Inlining those would only slow the compiler.
    outlined: BTreeSet<usize>,
}

impl<'p> Printer<'p> {
    fn instance(&self) -> &'p Instance<'p> {
        &self.instances[self.current]
    }

    fn dtype(&self, value: Value) -> DType {
        self.instance().dtypes[value]
    }

    fn line(&mut self, line: &str) {
        self.depth -= usize::from(line.starts_with('}'));
        self.text += &format!("{}{line}\n", "    ".repeat(self.depth));
        self.depth += usize::from(line.ends_with('{'));
    }

    fn function(&mut self) {
        let (name, block) = (
            function_name(self.instances, self.current),
            self.instance().function.block,
        );
        self.line("");
        self.line(&format!(
            "DEVICE void {name}({}) {{",
            parameters(self.instance()).0
        ));
        self.block(&block, &results(&block));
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
        self.line(&format!(
            "const {} v{value} = {expression};",
            self.dtype(value)
        ));
    }

    fn declare(&mut self, values: &[Value]) {
        values
            .iter()
            .for_each(|&value| self.line(&format!("{} v{value};", self.dtype(value))));
    }

    fn stmt(&mut self, stmt: &Stmt<'p>) {
        // Nothing has an effect but to define values.
        let Some(&out) = stmt.outs.first() else {
            return;
        };
        let targets = list(stmt.outs);
        match stmt.expr {
            Expr::Literal(written) => self.define(out, &literal(written.at(self.dtype(out)))),
            Expr::Constant { constant, index } => {
                let read = self.constant(constant, index, self.dtype(out));
                self.define(out, &read);
            }
            Expr::Primitive(primitive, operands) => {
                let target = if primitive.typing() == Typing::Conversion {
                    format!("<{}>", self.dtype(out))
                } else {
                    String::new()
                };
                self.define(
                    out,
                    &format!(
                        "primitive::{}{target}({})",
                        primitive.name(),
                        list(operands).join(", ")
                    ),
                );
            }
            Expr::Call(call) => self.call(stmt.outs, &call),
            Expr::If {
                condition,
                rare,
                then,
                otherwise,
            } => {
                self.declare(stmt.outs);
                let mut condition = format!("v{condition}");
                if stmt.outs.iter().any(|&out| self.dtype(out).is_float()) {
                    condition = format!("primitive::opaque({condition})");
                }
                if rare {
                    condition = format!("__builtin_expect({condition}, 0)");
                }
                self.line(&format!("if ({condition}) {{"));
                let was_rare = self.is_rare;
                self.is_rare |= rare;
                self.block(&then, &targets);
                self.is_rare = was_rare;
                self.line("} else {");
                self.block(&otherwise, &targets);
                self.line("}");
            }
            Expr::Match { .. } => {
                self.declare(stmt.outs);
                live_blocks(stmt, &self.instance().params)
                    .iter()
                    .for_each(|arm| self.block(arm, &targets));
            }
            Expr::For {
                range,
                counter,
                carried,
            } => self.for_loop(stmt.outs, range, counter, &carried),
            Expr::While { condition, carried } => {
                self.enter_loop(stmt.outs, &carried, "while (true) {");
                self.block(&condition, &[]);
                self.line(&format!("if (!v{}) break;", condition.results[0]));
                self.block(&carried.body, &targets);
                self.line("}");
            }
        }
    }

    fn constant(&mut self, constant: usize, index: Option<Value>, dtype: DType) -> String {
        let adapt = |item: Number| {
            if item.dtype == dtype {
                item
            } else {
                Number::from_float(dtype, item.to_f64() as f32, item.to_f64())
            }
        };
        let items: Vec<_> = self.instance().op.constants[constant]
            .read()
            .1
            .into_iter()
            .map(adapt)
            .collect();
        let Some(index) = index.filter(|_| items.len() > 1) else {
            return literal(items.first().copied().unwrap_or(Number::from_int(dtype, 0)));
        };
        let last = items.len() - 1;
        let table = self
            .tables
            .iter()
            .position(|known| *known == items)
            .unwrap_or_else(|| {
                self.tables.push(items);
                self.tables.len() - 1
            });
        let item = format!("table{table}[primitive::clamp_index(v{index}, {last})]");
        if dtype.is_float() {
            format!("primitive::from_bits({item})")
        } else {
            item
        }
    }

    fn call(&mut self, outs: &[Value], call: &Call) {
        let index = self.instance().callees[&outs[0]];
        let callee = &self.instances[index];
        let mut args = list(&Expr::Call(*call).operands());
        self.declare(outs);
        for (position, &result) in callee.function.block.results.iter().enumerate() {
            match call
                .fields
                .iter()
                .position(|field| field.position(&callee.op.signature) == position)
            {
                Some(wanted) => args.push(format!("v{}", outs[wanted])),
                None => {
                    let unused = format!("unused{}_{position}", outs[0]);
                    self.line(&format!("{} {unused};", callee.dtypes[result]));
                    args.push(unused);
                }
            }
        }
        let mut name = function_name(self.instances, index);
        if self.is_rare && callee.size > LARGEST_INLINED {
            self.outlined.insert(index);
            name += "_rare";
        }
        self.line(&format!("{name}({});", args.join(", ")));
    }

    fn for_loop(&mut self, outs: &[Value], range: Range, counter: Value, carried: &Loop<'p>) {
        let Range { start, end, .. } = range;
        let (steps, step) = (format!("steps{counter}"), format!("step{counter}"));
        let inclusive = u8::from(range.inclusive);
        self.line(&format!(
            "const u32 {steps} = v{start} > v{end} ? 0 : (u32)v{end} - (u32)v{start} + {inclusive};"
        ));
        self.enter_loop(
            outs,
            carried,
            &format!("for (u32 {step} = 0; {step} < {steps}; ++{step}) {{"),
        );
        let offset = if range.reversed {
            format!("({steps} - 1 - {step})")
        } else {
            step
        };
        self.define(
            counter,
            &format!(
                "primitive::add(v{start}, ({}){offset})",
                self.dtype(counter)
            ),
        );
        self.block(&carried.body, &list(outs));
        self.line("}");
    }

    /// The loop's own values hold the state, and a step reads copies, so it can assign in any order.
    fn enter_loop(&mut self, outs: &[Value], carried: &Loop, header: &str) {
        for (&out, init) in outs.iter().zip(carried.init) {
            self.line(&format!("{} v{out} = v{init};", self.dtype(out)));
        }
        self.line(header);
        carried
            .state
            .iter()
            .zip(outs)
            .for_each(|(&state, out)| self.define(state, &format!("v{out}")));
    }
}
