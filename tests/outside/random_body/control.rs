//! `match`, `if let`, loops whose count varies, and their exits.

use super::{FLOATS, INTEGERS, Writer, cast};

impl Writer {
    /// A statement with blocks of this `depth`.
    pub(super) fn control(&mut self, target: &str, ty: &'static str, depth: usize) -> String {
        let integer = self.pick(&INTEGERS);
        let (x, y) = (self.leaf(integer), self.leaf(integer));
        let checked = format!(
            "{x}.checked_{}({y})",
            self.pick(&["add", "sub", "mul", "div", "rem"])
        );
        self.names += 1;
        let left = format!("left{}", self.names);
        match self.random.u8(..9) {
            0 => {
                let (subject, patterns) = self.patterns();
                let arms =
                    patterns.map(|pattern| format!("{pattern} => {{\n{}}}\n", self.block(depth)));
                format!("match {subject} {{\n{}}}\n", arms.concat())
            }
            1 => {
                let (name, then) = self.with_variable(integer, |this| this.block(depth));
                format!(
                    "if let Some({name}) = {checked} {{\n{then}}} else {{\n{}}}\n",
                    self.block(depth)
                )
            }
            2 => {
                let value = self.leaf(self.result);
                format!(
                    "let Some({}) = {checked} else {{ return {value}; }};\n",
                    self.declare(integer, false)
                )
            }
            3 => {
                let start = self.leaf("u8");
                let (label, body) = self.loop_body(None, depth);
                format!(
                    "let mut {left} = {start} & 7;\n{label}: while let Some(less) = {left}.checked_sub(2) {{\n{left} = less;\n{body}}}\n"
                )
            }
            4 | 5 => {
                let (start, last) = (self.leaf("u8"), self.leaf(ty));
                let (label, body) = self.loop_body(Some(ty), depth);
                format!(
                    "let mut {left} = {start} & 3;\n{target} = {label}: loop {{\n\
                     if {left} == 0 {{ break {last}; }}\n{left} -= 1;\n{body}}};\n"
                )
            }
            6 | 7 => {
                let (start, end) = (format!("({x} % 3)"), format!("({y} % 6)"));
                let range = match self.random.u8(..5) {
                    0 => format!("{start}..{end}"),
                    1 => format!("({start}..={end}).rev()"),
                    2 => format!("({start}..{end}).step_by(2)"),
                    3 => format!(
                        "({start}..={end}).rev().step_by(({} % 2 + 1) as usize)",
                        self.leaf("u8")
                    ),
                    _ => format!("{integer}::MAX - ({x} & 3)..={integer}::MAX"),
                };
                let (name, (label, body)) =
                    self.with_variable(integer, |this| this.loop_body(None, depth));
                format!("{label}: for {name} in {range} {{\n{body}}}\n")
            }
            _ => {
                let items = [(); 2].map(|()| self.leaf(ty)).join(", ");
                let (name, (label, body)) =
                    self.with_variable(ty, |this| this.loop_body(None, depth));
                let head = match self.random.u8(..3) {
                    0 => format!("(at, &{name}) in [{items}].iter().enumerate().rev()"),
                    1 => format!("({name}, [_, at, _]) in [{items}].into_iter().zip(GRID)"),
                    _ => "[at, ..] in GRID".into(),
                };
                let named = if head.starts_with('[') {
                    format!("let {name} = [{items}][at as usize % 2];\n")
                } else {
                    String::new()
                };
                let operator = if FLOATS.contains(&ty) { "+" } else { "^" };
                let step = format!("{left} = {left} * 3 + at as u32;\n");
                let count = cast(&left, "u32", ty);
                format!(
                    "let mut {left} = 0_u32;\n{label}: for {head} {{\n{named}{step}{body}}}\n{target} {operator}= {count};\n"
                )
            }
        }
    }

    fn with_variable<T>(
        &mut self,
        ty: &'static str,
        write: impl FnOnce(&mut Self) -> T,
    ) -> (String, T) {
        let name = self.declare(ty, false);
        let written = write(self);
        self.variables.pop();
        (name, written)
    }

    /// The label and the statements of a loop, which has a value of this type if any.
    pub(super) fn loop_body(
        &mut self,
        value: Option<&'static str>,
        depth: usize,
    ) -> (String, String) {
        self.names += 1;
        let label = format!("'l{}", self.names);
        self.loops.push((label.clone(), value));
        let body = format!("{{\n{}}}\n{}", self.block(depth), self.block(0));
        self.loops.pop();
        (label, body)
    }

    /// A `break` or a `continue` of one of the loops.
    pub(super) fn exit(&mut self) -> String {
        let position = self.random.usize(..self.loops.len());
        let (label, ty) = self.loops[position].clone();
        let is_innermost = position + 1 == self.loops.len();
        let label = if is_innermost && self.random.bool() {
            String::new()
        } else {
            format!(" {label}")
        };
        let exit = match (self.random.bool(), ty) {
            (true, _) => format!("continue{label}"),
            (false, Some(ty)) => format!("break{label} {}", self.leaf(ty)),
            (false, None) => format!("break{label}"),
        };
        format!("if {} {{ {exit}; }}\n", self.rare_condition())
    }

    /// What to match, and three patterns that cover it.
    fn patterns(&mut self) -> (String, [String; 3]) {
        let integer = self.pick(&INTEGERS);
        let (number, guard) = (self.leaf(integer), self.leaf("bool"));
        let [first, second] =
            [(); 2].map(|()| self.pick(&["0", "1 | 3", "..4", "2..=100", "64..", "0 | 5..9"]));
        match self.random.u8(..3) {
            0 => (
                number,
                [first.into(), format!("{second} if {guard}"), "_".into()],
            ),
            1 => (
                format!("({number}, {guard})"),
                [
                    format!("({first}, true)"),
                    "(_, false)".into(),
                    "(_, true)".into(),
                ],
            ),
            _ => (
                format!("({number}, {})", self.leaf(integer)),
                [
                    format!("({first}, found) | (found, _) if found % 2 == 1"),
                    format!("(_, {second})"),
                    "_".into(),
                ],
            ),
        }
    }

    /// One of the values, by a `match`.
    pub(super) fn choice(&mut self, ty: &'static str, [x, y, z]: [&str; 3]) -> String {
        let (subject, [first, second, third]) = self.patterns();
        match ty {
            "bool" if self.random.bool() => format!("(matches!({subject}, {first}) ^ {x})"),
            _ => format!("(match {subject} {{ {first} => {x}, {second} => {y}, {third} => {z} }})"),
        }
    }
}
