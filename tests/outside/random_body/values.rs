//! Closures, iterators, tuples and arrays through calls, and the methods that saturate, check or widen.

use super::{FLOATS, Writer, cast};

impl Writer {
    /// Statements that end up in `target`.
    pub(super) fn compound_statement(&mut self, target: &str, ty: &'static str) -> String {
        let [x, y, z] = [(); 3].map(|()| self.leaf(ty));
        let (inner, flag) = (self.expression(ty, 1), self.leaf("bool"));
        let (combined, count) = (combine(ty, "given", &inner), cast("calls", "u8", ty));
        let statements = match self.random.u8(..4) {
            0 => format!(
                "let mut calls = 0_u8;\nlet mut counted = |given: {ty}| {{ if {flag} {{ return given; }} calls += 1; {combined} }};\n\
                 let both = {};\nlet result = {};",
                combine(ty, &format!("counted({x})"), &format!("counted({y})")),
                combine(ty, "both", &count)
            ),
            1 => format!(
                "let copied = move |given: {ty}| {combined};\n{target} = {x};\nlet result = copied({y});"
            ),
            2 => format!(
                "let mut state = turn(turn(({x}, [{y}, {z}]), {flag}), true);\nreverse(&mut state.1);\n\
                 state.1[{flag} as usize] = {inner};\nif {} {{ state = turn(state, true); }}\nlet result = {};",
                self.leaf("bool"),
                combine(ty, "state.0", "state.1[0]")
            ),
            _ => format!(
                "let mut grid = [[{x}, {y}], [{z}, {inner}]];\nreverse(&mut grid[{flag} as usize]);\n\
                 let result = grid[{} as usize][0];",
                self.leaf("bool")
            ),
        };
        format!("{{\n{statements}\n{target} = result;\n}}\n")
    }

    pub(super) fn of_compounds(&mut self, ty: &'static str, [x, y, z]: [&str; 3]) -> String {
        let step = combine(ty, "so_far", "item");
        match self.random.u8(..5) {
            0 => format!("other(&[{x}, {y}], {z}).unwrap_or({z})"),
            1 => format!("[{x}, {y}].iter().rev().fold({z}, |so_far, &item| {step})"),
            2 => format!(
                "turn(({x}, [{y}, {z}]), {}).1.map(|item| {{ let so_far = {z}; {step} }})[1]",
                self.leaf("bool")
            ),
            3 if FLOATS.contains(&ty) => {
                format!(
                    "[{x}, {y}].iter().zip(TABLE).map(|(item, weight)| item * weight as {ty}).sum::<{ty}>()"
                )
            }
            _ => {
                let item = format!(
                    "GRID[({} % 2) as usize][({} % 3) as usize]",
                    self.leaf("u8"),
                    self.leaf("u8")
                );
                combine(ty, x, &cast(&item, "u8", ty))
            }
        }
    }

    /// A value that reads the position, the table or the `Option`.
    pub(super) fn of_parameters(&mut self, ty: &'static str) -> String {
        let (value, from) = match self.random.u8(..4) {
            0 => ("table[(place + b as u8 as usize) % table.len()]", "i16"),
            1 => ("table.get(b as usize % 9).copied().unwrap_or(-1)", "i16"),
            2 => (
                "table.iter().fold(place as i16, |hash, &item| hash.rotate_left(3) ^ item)",
                "i16",
            ),
            _ => ("option.unwrap_or(place as i32)", "i32"),
        };
        cast(value, from, ty)
    }

    pub(super) fn method(&mut self, ty: &'static str, x: &str, y: &str) -> String {
        if FLOATS.contains(&ty) {
            return match self.pick(&["to_degrees", "to_radians", "rem_euclid", "div_euclid"]) {
                name if name.starts_with("to") => format!("{x}.{name}()"),
                name => format!("{x}.{name}({y})"),
            };
        }
        let divisor = format!("{y} & 63 | 1");
        match self.random.u8(..7) {
            0 => format!("{x}.saturating_{}({y})", self.pick(&["add", "sub", "mul"])),
            1 => format!("{x}.saturating_pow(({y} & 7) as u32)"),
            2 => format!(
                "{x}.checked_{}({y}).unwrap_or(7)",
                self.pick(&["add", "mul", "div_euclid", "rem_euclid"])
            ),
            3 => format!("({x}.abs_diff({y}) as {ty})"),
            4 => format!(
                "{x}.{}({divisor})",
                self.pick(&["div_euclid", "rem_euclid"])
            ),
            5 => format!("(({x} as u32).div_ceil(({divisor}) as u32) as {ty})"),
            _ => format!("({{ let (first, second): ({ty}, {ty}) = ({x}, {y}); {HIGH_WORD} }})"),
        }
    }
}

/// Rust's own method isn't stable, so a plain function has a macro in its place.
pub(super) const HIGH_WORD: &str = "first.widening_mul(second).1";

/// An operation of two values that never fails.
fn combine(ty: &str, x: &str, y: &str) -> String {
    format!("({x} {} {y})", if FLOATS.contains(&ty) { "-" } else { "^" })
}
