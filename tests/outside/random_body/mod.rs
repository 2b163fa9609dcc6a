//! Writes seeded random bodies that mean the same as ops and as plain Rust.
//!
//! They use only what Rust defines exactly: no operation can overflow or divide by zero, and
//! nothing reads the sign or payload of a NaN.

mod control;
mod expressions;
mod values;

use fastrand::Rng;
use std::ops::Range;

const FLOATS: [&str; 2] = ["f32", "f64"];
const INTEGERS: [&str; 8] = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"];

/// What the bodies call, as ops and as functions.
const HELPERS: [&str; 5] = [
    "fn turn<T: Element>((a, b): (T, [T; 2]), is_on: bool) -> (T, [T; 2]) { if is_on { (b[1], [a, b[0]]) } else { (a, b) } }",
    "fn reverse<T: Element>(items: &mut [T; 2]) { *items = [items[1], items[0]]; }",
    "fn other<T: Element>(pair: &[T; 2], than: T) -> Option<T> { for &item in pair { if item != than { return Some(item); } } None }",
    "fn next(cursor: &mut u8) -> u8 { *cursor = (*cursor + 1) % 3; *cursor }",
    "fn swap_in<T: Element>(slot: &mut T, value: T) -> T { let old = *slot; *slot = value; old }",
];

const PARAMETERS: &str =
    ", #[index(-1)] place: usize, #[param] table: &[i16], #[param] option: Option<i32>";

/// The names that repeat, and so shadow each other. A macro's caller has variables of these spellings too.
const NAMES: [&str; 3] = ["s", "t", "u"];

/// The text of a module with each body as an op and as a function, and a list of the pairs.
pub fn module(seeds: Range<u64>) -> String {
    let ops = HELPERS.map(|helper| format!("#[opsmith::op(helper)]\n{helper}\n"));
    let (mut ops, mut plain, mut list) = (ops.concat(), HELPERS.join("\n"), String::new());
    for seed in seeds {
        if seed % 8 == 7 {
            let (op, function) = crate::random_constants::body(seed);
            (ops, plain) = (ops + &op, plain + &function);
            let ty = INTEGERS[seed as usize / 8 % 8];
            list += &format!("compare_at_each_integer!({seed}, body{seed}, {ty});\n");
            continue;
        }
        let mut writer = Writer {
            random: Rng::with_seed(seed),
            variables: Vec::new(),
            result: "",
            names: 0,
            loops: Vec::new(),
            has_parameters: seed % 4 == 2,
            is_stamped: seed % 2 == 1,
        };
        let types = [
            writer.pick(&FLOATS),
            writer.pick(&INTEGERS),
            writer.any_type(),
        ];
        writer.result = writer.any_type();
        writer
            .variables
            .extend(
                ["a", "b", "c"]
                    .into_iter()
                    .zip(types)
                    .map(|(name, ty)| Variable {
                        name: name.into(),
                        ty,
                        mutable: true,
                    }),
            );
        let ([a, b, c], result, body) = (types, writer.result, writer.body());
        let (parameters, option) = match writer.has_parameters {
            true => (PARAMETERS, [", None", ", Some(-9)"][seed as usize / 4 % 2]),
            false => ("", ""),
        };
        let function = format!(
            "pub fn body{seed}(mut a: {a}, mut b: {b}, mut c: {c}{parameters}) -> {result} {{\n{body}}}\n"
        );
        let no_grad = if body.contains("to_bits") {
            "#[no_grad]\n"
        } else {
            ""
        };
        ops += &writer.stamp(format!("#[opsmith::op]\n{no_grad}{function}"));
        let function = function
            .replace("#[index(-1)] ", "")
            .replace("#[param] ", "");
        plain += &writer.stamp(function.replace(values::HIGH_WORD, "high_word!(first, second)"));
        list += &format!("compare!({seed}, body{seed}{option});\n");
    }
    format!(
        "pub mod ops {{\nuse crate::*;\n{ops}}}\npub mod plain {{\nuse crate::*;\n{plain}}}\npub fn compare_all() {{\n{list}}}\n"
    )
}

struct Variable {
    name: String,
    ty: &'static str,
    mutable: bool,
}

struct Writer {
    random: Rng,
    variables: Vec<Variable>,
    result: &'static str,
    names: usize,
    /// The label of each loop around the statement, and the type of its value if it has one.
    loops: Vec<(String, Option<&'static str>)>,
    /// Whether a `macro_rules!` declares it, so that it may use what the macro's caller gives.
    is_stamped: bool,
    /// Whether it has the [`PARAMETERS`] too.
    has_parameters: bool,
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn stamp(&self, function: String) -> String {
        if !self.is_stamped {
            return function;
        }
        format!(
            "macro_rules! stamp {{ ($s:ident, $t:ident, $u:ident, $sum:expr, $negative:expr) => {{\n{function}}}; }}\n\
             stamp!(s, t, u, 0.5 + 1.5, -2.0_f64);\n"
        )
    }

    fn any_type(&mut self) -> &'static str {
        match self.random.u8(..12) {
            0 => "bool",
            1..=5 => self.pick(&FLOATS),
            _ => self.pick(&INTEGERS),
        }
    }

    fn declare(&mut self, ty: &'static str, mutable: bool) -> String {
        self.names += 1;
        let name = match (self.pick(&NAMES), self.is_stamped && self.random.bool()) {
            _ if mutable && self.random.bool() => format!("v{}", self.names),
            (name, true) => format!("${name}"),
            (name, false) => name.into(),
        };
        self.variables.push(Variable {
            name: name.clone(),
            ty,
            mutable,
        });
        name
    }

    fn visible(&self) -> Vec<&Variable> {
        let is_shadowed = |position: usize| {
            self.variables[position + 1..]
                .iter()
                .any(|later| later.name == self.variables[position].name)
        };
        self.variables
            .iter()
            .enumerate()
            .filter(|entry| !is_shadowed(entry.0))
            .map(|entry| entry.1)
            .collect()
    }

    fn variable(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<(String, &'static str)> {
        let matching: Vec<_> = self
            .visible()
            .into_iter()
            .filter(|variable| wanted(variable))
            .map(|variable| (variable.name.clone(), variable.ty))
            .collect();
        self.random.choice(matching)
    }

    /// Statements, and a result that every variable has a say in.
    fn body(&mut self) -> String {
        let statements: String = (0..self.random.usize(1..4))
            .map(|_| self.statement(2))
            .collect();
        let (result, mut value) = (self.result, self.expression(self.result, 2));
        for variable in self.visible() {
            let term = cast(&variable.name, variable.ty, result);
            value = match result {
                "f32" | "f64" => {
                    format!("({value} + if {term}.abs() < 1e6 {{ {term} }} else {{ 0.5 }})")
                }
                _ => format!("({value} ^ {term})"),
            };
        }
        format!("{statements}{value}\n")
    }

    fn block(&mut self, depth: usize) -> String {
        let outer = self.variables.len();
        let statements: String = (0..self.random.usize(2..5) / 2)
            .map(|_| self.statement(depth))
            .collect();
        self.variables.truncate(outer);
        statements
    }

    fn statement(&mut self, depth: usize) -> String {
        let (target, ty) = self
            .variable(|variable| variable.mutable)
            .expect("the arguments are mutable");
        match self.random.u8(..16) {
            0 | 1 => return self.places(&target, ty),
            2 | 3 => return self.compound_statement(&target, ty),
            4..=8 if depth > 0 => return self.control(&target, ty, depth - 1),
            9..=13 if !self.loops.is_empty() => return self.exit(),
            _ => {}
        }
        match self.random.u8(..if depth == 0 { 6 } else { 12 }) {
            0 => {
                let (ty, mutable) = (self.any_type(), self.random.bool());
                let value = self.expression(ty, 2);
                format!(
                    "let {}{} = {value};\n",
                    if mutable { "mut " } else { "" },
                    self.declare(ty, mutable)
                )
            }
            1 => {
                let (first, second) = (self.expression(ty, 1), self.expression(ty, 1));
                format!(
                    "let pair = if {} {{ ({first}, {target}) }} else {{ ({target}, {second}) }};\n{target} = pair.{};\n",
                    self.expression("bool", 1),
                    self.random.u8(..2)
                )
            }
            2 => format!(
                "{target} {}= {};\n",
                if FLOATS.contains(&ty) {
                    self.pick(&["+", "-", "*", "/"])
                } else {
                    self.pick(&["^", "|", "&"])
                },
                self.expression(ty, 2)
            ),
            3 => format!(
                "if {} {{ return {}; }}\n",
                self.rare_condition(),
                self.expression(self.result, 1)
            ),
            4 | 5 => format!("{target} = {};\n", self.expression(ty, 2)),
            6 => format!(
                "if {} {{\n{}}}\n",
                self.expression("bool", 2),
                self.block(depth - 1)
            ),
            7 | 8 => format!(
                "if {} {{\n{}}} else {{\n{}}}\n",
                self.rare_condition(),
                self.block(depth - 1),
                self.block(depth - 1)
            ),
            9 | 10 => {
                let range = self.pick(&[
                    "0..3_i32",
                    "1..=2_i32",
                    "(-1..2_i32).rev()",
                    "0..STEPS",
                    "2..2_i32",
                ]);
                let counter = self.declare("i32", false);
                let (label, body) = self.loop_body(None, depth - 1);
                self.variables.pop();
                format!("{label}: for {counter} in {range} {{\n{body}}}\n")
            }
            _ => {
                self.names += 1;
                let (left, start, condition) = (
                    format!("left{}", self.names),
                    self.expression("u8", 1),
                    self.expression("bool", 1),
                );
                let (label, body) = self.loop_body(None, depth - 1);
                format!(
                    "let mut {left} = {start} & 7;\n{label}: while {left} > 0 && ({left} > 3 || {condition}) {{\n{left} -= 1;\n{body}}}\n"
                )
            }
        }
    }

    /// Statements on an array whose indices and arguments have effects, which end up in `target`.
    fn places(&mut self, target: &str, ty: &'static str) -> String {
        let items = [(); 3].map(|()| self.leaf(ty)).join(", ");
        let mut text = format!(
            "{{\nlet mut n = {} % 3;\nlet mut slots = (n, [{items}]);\n",
            self.leaf("u8")
        );
        let operator = if FLOATS.contains(&ty) { "-" } else { "^" };
        for _ in 0..self.random.u8(1..4) {
            let index = self.pick(&[
                "n as usize",
                "next(&mut n) as usize",
                "{ n = 2 - n; slots.0 as usize }",
            ]);
            let moved = cast("next(&mut n)", "u8", ty);
            let value = self.leaf(ty);
            text += &match self.random.u8(..5) {
                0 => format!("slots.1[{index}] {operator}= {moved};\n"),
                1 => format!("slots.1[{index}] = {moved};\n"),
                2 => format!("{target} = swap_in(&mut slots.1[{index}], {moved});\n"),
                3 => format!("{target} = slots.1[{{ slots.1[n as usize] = {value}; {index} }}];\n"),
                _ => format!("(slots.1[{index}], n) = ({target}, next(&mut slots.0));\n"),
            };
        }
        let cursor = cast("n", "u8", ty);
        let total = ["slots.1[0]", "slots.1[1]", "slots.1[2]", &cursor];
        text + &format!(
            "{target} {operator}= {};\n}}\n",
            total.join(&format!(" {operator} "))
        )
    }
}

fn cast(value: &str, from: &str, to: &str) -> String {
    match (from, to) {
        _ if from == to => value.into(),
        (_, "bool") => format!("({value} > (1 as {from}))"),
        ("bool", _) => format!("({value} as u8 as {to})"),
        _ => format!("({value} as {to})"),
    }
}

/// A construct that the writer never reaches is one that nothing checks.
#[test]
fn the_usual_bodies_have_every_construct() {
    let text = module(0..crate::RANDOM_BODIES);
    let constructs = "match |matches!(|if let |while let | else { return|: loop|break 'l|continue 'l|break;|continue;|.step_by(|.rev()|\
        .enumerate()|.zip(|.map(|.fold(|.sum::|move |let mut counted|turn(turn(|reverse(&mut|other(&|GRID[|in GRID|.saturating_|\
        .checked_|.abs_diff(|.div_ceil(|.div_euclid(|.rem_euclid(|.to_degrees(|.to_radians(|.widening_mul(|\
        table[|table.get(|table.iter()|option.unwrap_or(";
    for construct in constructs.split('|') {
        assert!(text.contains(construct), "no body has `{construct}`");
    }
}
