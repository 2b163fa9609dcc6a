//! Expressions of a given type: operators, methods, literals and variables.

use super::{FLOATS, INTEGERS, Writer, cast};

impl Writer {
    pub(super) fn rare_condition(&mut self) -> String {
        let condition = format!(
            "{} && (b & 3 == {})",
            self.expression("bool", 1),
            self.random.u8(..4)
        );
        if self.random.bool() {
            format!("rare!({condition})")
        } else {
            condition
        }
    }

    pub(super) fn expression(&mut self, ty: &'static str, depth: usize) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let (x, y, z) = (
            self.expression(ty, depth - 1),
            self.expression(ty, depth - 1),
            self.leaf(ty),
        );
        match self.random.u8(..13) {
            10 => self.choice(ty, [&x, &y, &z]),
            11 => self.of_compounds(ty, [&x, &y, &z]),
            12 if ty != "bool" => self.method(ty, &x, &y),
            0 => format!(
                "(if {} {{ {x} }} else {{ {y} }})",
                self.expression("bool", depth - 1)
            ),
            1 | 2 => {
                let from = self.any_type();
                cast(&self.expression(from, depth - 1), from, ty)
            }
            _ if ty == "bool" => self.truth(&x, &y, depth - 1),
            _ if FLOATS.contains(&ty) => self.float(ty, &x, &y, &z),
            _ => self.integer(ty, &x, &y),
        }
    }

    fn truth(&mut self, x: &str, y: &str, depth: usize) -> String {
        let ty = self.any_type();
        let (left, right) = (self.expression(ty, depth), self.expression(ty, depth));
        match self.random.u8(..8) {
            0 => format!("(!{x})"),
            1 | 2 => format!("({x} {} {y})", self.pick(&["&&", "||", "&", "|", "^"])),
            3 if FLOATS.contains(&ty) => format!(
                "{left}.{}()",
                self.pick(&["is_nan", "is_finite", "is_infinite"])
            ),
            _ => format!(
                "({left} {} {right})",
                self.pick(&["<", "<=", ">", ">=", "==", "!="])
            ),
        }
    }

    fn float(&mut self, ty: &'static str, x: &str, y: &str, z: &str) -> String {
        match self.random.u8(..14) {
            0 => format!("(-{x})"),
            1..=3 => format!(
                "{x}.{}()",
                self.pick(&[
                    "abs",
                    "sqrt",
                    "floor",
                    "ceil",
                    "trunc",
                    "round",
                    "round_ties_even",
                    "recip",
                    "signum",
                    "fract"
                ])
            ),
            4 => format!("{x}.mul_add({y}, {z})"),
            5 => format!("{x}.copysign(if {z}.is_nan() {{ 1.0 }} else {{ {z} }})"),
            6 => format!("{x}.clamp(-2.5, 1e3)"),
            7 => format!(
                "{ty}::from_bits({})",
                self.expression(if ty == "f32" { "u32" } else { "u64" }, 1)
            ),
            8 => format!(
                "([{x}, {y}, {z}][({} % 3) as usize] * (TABLE[({} & 3) as usize] as {ty}))",
                self.leaf("u8"),
                self.leaf("i32")
            ),
            _ => format!(
                "({x} {} {y})",
                self.pick(&["+", "-", "*", "/", "+", "*", "%"])
            ),
        }
    }

    fn integer(&mut self, ty: &'static str, x: &str, y: &str) -> String {
        let count_type = self.pick(&INTEGERS);
        let (count, float) = (self.leaf(count_type), self.pick(&FLOATS));
        let (bits, real) = (ty[1..].parse::<u32>().unwrap(), self.leaf(float));
        match self.random.u8(..14) {
            0 => format!("(!{x}.wrapping_neg())"),
            1 | 2 => format!(
                "({x} {} ({count} & {}))",
                self.pick(&["<<", ">>"]),
                bits - 1
            ),
            3 => format!(
                "{x}.{}({y} | 1)",
                self.pick(&["wrapping_div", "wrapping_rem"])
            ),
            4 => format!(
                "({x} {} {})",
                self.pick(&["/", "%"]),
                self.random.u8(1..100)
            ),
            5 => format!(
                "{x}.{}({count} as u32)",
                self.pick(&["rotate_left", "rotate_right", "wrapping_pow"])
            ),
            6 => format!(
                "({x}.{}() as {ty})",
                self.pick(&["count_ones", "leading_zeros", "trailing_zeros"])
            ),
            7 => {
                format!("((if {real}.is_nan() {{ 0 }} else {{ {real}.to_bits() >> 20 }}) as {ty})")
            }
            8 | 9 => format!("({x} {} {y})", self.pick(&["&", "|", "^"])),
            _ => format!(
                "{x}.{}({y})",
                self.pick(&["wrapping_add", "wrapping_sub", "wrapping_mul", "min", "max"])
            ),
        }
    }

    pub(super) fn leaf(&mut self, ty: &'static str) -> String {
        if self.has_parameters && self.random.u8(..5) == 0 {
            return self.of_parameters(ty);
        }
        let exact = self.variable(|variable| variable.ty == ty);
        match (self.random.u8(..8), exact) {
            (0, _) if ty == "bool" => self.random.bool().to_string(),
            (0, _) if FLOATS.contains(&ty) => format!(
                "{ty}::{}",
                self.pick(&["INFINITY", "MAX", "MIN", "EPSILON", "MIN_POSITIVE", "NAN"])
            ),
            (0, _) => format!("{ty}::{}", self.pick(&["MIN", "MAX"])),
            (1, _) if FLOATS.contains(&ty) => format!(
                "({}_{ty})",
                self.pick(&[
                    "0.0",
                    "-0.0",
                    "0.1",
                    "-1.5",
                    "3.0",
                    "1e-40",
                    "16777217.0",
                    "1e30"
                ])
            ),
            (2, _) if FLOATS.contains(&ty) && self.is_stamped => {
                let value = self.pick(&[
                    "1.0 / $sum",
                    "$sum * 3.0",
                    "-$sum",
                    "$negative.recip().abs() as _",
                    "$negative.abs() as _",
                ]);
                format!("({{ const K: {ty} = {value}; K as {ty} }})")
            }
            (1, _) if ty != "bool" => format!("{}_{ty}", self.random.u8(..128)),
            (_, Some((name, _))) => name,
            (_, None) => {
                let (name, from) = self.variable(|_| true).expect("there are arguments");
                cast(&name, from, ty)
            }
        }
    }
}
