//! Writes seeded random float bodies that have gradients, as ops and as functions of dual numbers.
//!
//! The text is that of the function. An op's differs only in how it writes constants and casts.

use fastrand::Rng;
use std::ops::Range;

const SMOOTH_METHODS: &str =
    "exp exp2 exp_m1 ln ln_1p cbrt sin cos tan atan sinh cosh tanh asinh powi(7) powi(-12)";
const PLAIN_METHODS: &str = "sqrt sqrt abs recip floor fract powi(2) powi(3) powi(-2)";
const FUNCTIONS: &str = "relu sigmoid silu softplus erf";
const LITERALS: &str = "0.0 1.0 2.0 -1.5 0.1 0.75 3.0 -0.3 20.0";

/// A written slope that isn't the derived one, beside a derived one. `dual.rs` has its twin.
const STEPPED: &str = "#[op(helper)]\n#[grad(surrogate, x = 0.5 * y)]\n\
    fn stepped<T: Float>(x: T, y: T) -> T { x.floor() * y }\n";

/// A helper of a tuple and an array. Its twin has the same text.
const TWISTED: &str =
    "fn twisted<T: Float>((a, b): (T, [T; 2])) -> (T, [T; 2]) { (a * b[0], [b[1] - a, b[0]]) }\n";

/// The text of a module with each seed's ops and functions, and a list of the pairs.
pub fn module(seeds: Range<u64>) -> String {
    let (mut ops, mut duals, mut list) = (String::new(), String::new(), String::new());
    for seed in seeds {
        let mut writer = Writer {
            random: Rng::with_seed(seed),
            functions: Vec::new(),
            types: &[],
            variables: Vec::new(),
            returns: Vec::new(),
        };
        for (name, kind) in [
            ("inner", Kind::Callee),
            ("update", Kind::Updater),
            ("body", Kind::Checked),
        ] {
            let function = writer.function(format!("{name}{seed}"), kind);
            ops += &function.as_op();
            duals += &function.on_duals();
            writer.functions.push(function);
        }
        let generic = writer.pick(&["f32", "f64"]);
        list += &writer.functions[2].check(generic);
    }
    let twisted = TWISTED.replace("<T: Float>", "").replace('T', "Dual");
    format!(
        "pub mod ops {{\nuse opsmith::prelude::*;\n{STEPPED}#[op(helper)]\n{TWISTED}{ops}}}\n\
         pub mod duals {{\nuse crate::dual::*;\n{twisted}{duals}}}\n\
         pub fn check_all(tally: &mut crate::Tally) {{\n{list}}}\n"
    )
}

/// `f32`, `f64` or `T`.
type Type = &'static str;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Callee,
    /// Its first argument is a `&mut`.
    Updater,
    /// Its last argument is a `#[param]`.
    Checked,
}

#[derive(Clone)]
struct Function {
    name: String,
    kind: Kind,
    /// If any is `T`, the first is.
    args: Vec<Type>,
    returns: Vec<Type>,
    body: String,
}

impl Function {
    fn signature(&self, name_of: fn(Type) -> Type, param: &str) -> String {
        let args = self.args.iter().enumerate().map(|(position, ty)| {
            let ty = name_of(ty);
            match self.kind {
                Kind::Updater if position == 0 => format!("v0: &mut {ty}"),
                Kind::Checked if position + 1 == self.args.len() => {
                    format!("{param}v{position}: {ty}")
                }
                _ => format!("mut v{position}: {ty}"),
            }
        });
        let returns = self.returns.iter().map(|ty| name_of(ty).into());
        format!("({}) -> {}", list(args), tuple(returns))
    }

    fn as_op(&self) -> String {
        let options = if self.kind == Kind::Checked {
            ""
        } else {
            "(helper)"
        };
        let generics = if self.args[0] == "T" {
            "<T: Float>"
        } else {
            ""
        };
        let mut body = self.body.replace("Dual::from", "");
        for ty in ["f32", "f64", "bf16", "T"] {
            body = body.replace(&format!(".to({})", ty.to_uppercase()), &format!(" as {ty}"));
        }
        let (name, signature) = (&self.name, self.signature(|ty| ty, "#[param] "));
        format!("#[op{options}]\npub fn {name}{generics}{signature} {{\n{body}}}\n")
    }

    fn on_duals(&self) -> String {
        let (name, signature, body) = (&self.name, self.signature(|_| "Dual", ""), &self.body);
        format!("pub fn {name}{signature} {{\nlet T = v0.format;\n{body}}}\n")
    }

    /// The call of `check!`, with `generic` for `T`.
    fn check(&self, generic: Type) -> String {
        let named =
            |prefix: &str, types: &[Type]| {
                let each = types.iter().enumerate();
                list(each.map(|(position, ty)| {
                    format!("{prefix}{position}: {}", ty.replace('T', generic))
                }))
            };
        let (param, inputs) = self.args.split_last().expect("there are arguments");
        let name = &self.name;
        let grad = match self.returns.len() {
            1 => format!(", {name}_grad"),
            _ => String::new(),
        };
        format!(
            "check!(tally, {name}({}; {}) -> ({}), {name}_backward{grad});\n",
            named("x", inputs),
            param.replace('T', generic),
            named("dy", &self.returns),
        )
    }
}

#[derive(Clone)]
struct Variable {
    place: String,
    ty: Type,
    mutable: bool,
}

struct Writer {
    random: Rng,
    /// What the function that is being written may call.
    functions: Vec<Function>,
    types: &'static [Type],
    variables: Vec<Variable>,
    returns: Vec<Type>,
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&words.split(' ').collect::<Vec<_>>())
    }

    fn any_type(&mut self) -> Type {
        self.pick(self.types)
    }

    fn function(&mut self, name: String, kind: Kind) -> Function {
        self.types = match self.random.u8(..6) {
            0 => &["f32"],
            1 => &["f64"],
            2 => &["f32", "f64"],
            3 => &["T", "T", "f32", "f64"],
            _ => &["T"],
        };
        let is_checked = kind == Kind::Checked;
        let count = self.random.usize(1..=2 + usize::from(is_checked)) + usize::from(is_checked);
        let mut args: Vec<_> = (0..count).map(|_| self.any_type()).collect();
        args[0] = self.types[0];
        self.returns = (0..self.random.usize(2..=6) / 3 + 1)
            .map(|_| self.any_type())
            .collect();
        let variables = args.iter().enumerate().map(|(position, &ty)| Variable {
            place: match (kind, position) {
                (Kind::Updater, 0) => "(*v0)".into(),
                _ => format!("v{position}"),
            },
            ty,
            mutable: !is_checked || position + 1 < count,
        });
        self.variables = variables.collect();

        let mut body = match kind {
            Kind::Updater => format!("*v0 = {};\n", self.expression(args[0], 1)),
            _ => self.statement(1 + usize::from(is_checked)),
        };
        if let Some(callee) = self.functions.last().cloned().filter(|_| is_checked) {
            body += &self.call(&callee);
        }
        body += &self.statement(1);
        body += &self.results();
        Function {
            name,
            kind,
            args,
            returns: self.returns.clone(),
            body: body + "\n",
        }
    }

    /// Outputs, in one of which each variable has a say.
    fn results(&mut self) -> String {
        let returns = self.returns.clone();
        let mut outputs: Vec<_> = returns.iter().map(|ty| self.expression(ty, 1)).collect();
        for variable in self.variables.clone() {
            let output = self.random.usize(..outputs.len());
            let term = cast(&variable.place, variable.ty, returns[output]);
            outputs[output] = format!("({} {} {term})", outputs[output], self.word("+ - *"));
        }
        tuple(outputs)
    }

    fn declare(&mut self, ty: Type) -> String {
        let place = format!("v{}", self.variables.len());
        self.variables.push(Variable {
            place: place.clone(),
            ty,
            mutable: true,
        });
        format!("mut {place}")
    }

    fn target(&mut self) -> Variable {
        let mutable = self.variables.iter().filter(|variable| variable.mutable);
        let target = self.random.choice(mutable.collect::<Vec<_>>());
        target.expect("the first argument is mutable").clone()
    }

    /// Statements whose last one shows outside.
    fn block(&mut self, depth: usize) -> String {
        let (outer, target) = (self.variables.len(), self.target());
        let first = match self.random.bool() {
            true => self.statement(depth),
            false => String::new(),
        };
        let last = self.assignment(&target);
        self.variables.truncate(outer);
        format!("{{\n{first}{last}}}")
    }

    fn assignment(&mut self, target: &Variable) -> String {
        let value = self.expression(target.ty, 2);
        let (place, operator) = (&target.place, self.word("= = += -= *= /="));
        // Rust borrows a struct before it evaluates the right side of `+=`.
        format!("let value = {value};\n{place} {operator} value;\n")
    }

    fn statement(&mut self, depth: usize) -> String {
        let target = self.target();
        let (place, ty) = (&target.place, target.ty);
        match self.random.u8(..if depth == 0 { 6 } else { 16 }) {
            12.. => self.natural(&target, depth - 1),
            0 => {
                let ty = self.any_type();
                let value = self.expression(ty, 2);
                format!("let {} = {value};\n", self.declare(ty))
            }
            1 => {
                let returns = self.returns.clone();
                let outputs = tuple(returns.iter().map(|ty| self.expression(ty, 1)));
                format!("if {} {{ return {outputs}; }}\n", self.branch())
            }
            2 => {
                let [a, b, c] = [(); 3].map(|()| self.expression(ty, 1));
                let [written, read] = [(); 2].map(|()| self.condition());
                format!(
                    "let mut slots = [{a}, {b}];\nslots[{written} as usize] *= {c};\n\
                     {place} = slots[{read} as usize];\n"
                )
            }
            3 | 4 if !self.functions.is_empty() => {
                let callee = self.random.usize(..self.functions.len());
                self.call(&self.functions[callee].clone())
            }
            3..=5 => self.assignment(&target),
            6 => format!("if {} {}\n", self.branch(), self.block(depth - 1)),
            7 | 8 => {
                let (then, otherwise) = (self.block(depth - 1), self.block(depth - 1));
                format!("if {} {then} else {otherwise}\n", self.branch())
            }
            9 => {
                // The tangent takes a step to get from one variable to the other.
                let (first, step) = (self.literal(ty), self.expression(ty, 1));
                let older = format!("v{}", self.variables.len());
                format!(
                    "let {} = {first};\nfor _ in 0..3 {{\n({older}, {place}) = ({place}, {older} * {step});\n}}\n",
                    self.declare(ty)
                )
            }
            _ => {
                let range = self.word("0..3_i32 1..=2_i32 (-1..1_i32).rev()");
                let counter = cast("Dual::from(step)", "i32", ty);
                let body = self.block(depth - 1);
                format!("for step in {range} {{\n{body}\n{place} += {counter};\n}}\n")
            }
        }
    }

    /// A loop whose count varies, a `match`, a closure, or a compound that passes through calls.
    fn natural(&mut self, target: &Variable, depth: usize) -> String {
        let (place, ty) = (&target.place, target.ty);
        let [a, b] = [(); 2].map(|()| self.expression(ty, 1));
        let [first, second] = [(); 2].map(|()| self.condition());
        match self.random.u8(..5) {
            0 => format!(
                "for step in 0..1 + 2 * {first} as u32 {{\nif step == 1 && {second} {{ continue; }}\n{}\n}}\n",
                self.block(depth)
            ),
            1 => format!(
                "let mut steps = 0_u32;\n{place} = loop {{\nsteps += 1;\nif steps > 2 || {first} {{ break {a}; }}\n{}\n}};\n",
                self.block(depth)
            ),
            2 => format!(
                "{place} = match ({first}, {second}.then_some({a})) {{\n(true, Some(found)) => found * {place},\n\
                 (_, Some(found)) => found,\n(_, None) => {b},\n}};\n"
            ),
            3 => format!(
                "{place} = [{a}, {b}].iter().rev().fold({place}, |so_far, &item| so_far * item + {place});\n"
            ),
            _ => format!(
                "let mut state = twisted(twisted(({place}, [{a}, {b}])));\nstate.1[{first} as usize] = {};\n\
                 {place} = state.0 + state.1[{second} as usize];\n",
                self.leaf(ty)
            ),
        }
    }

    /// Declares a variable for each of a callee's outputs, and for what it updates.
    fn call(&mut self, callee: &Function) -> String {
        let generic = self.any_type();
        let at = |ty: &Type| if *ty == "T" { generic } else { *ty };
        let mut args: Vec<_> = callee
            .args
            .iter()
            .map(|ty| self.expression(at(ty), 1))
            .collect();
        let mut text = String::new();
        if callee.kind == Kind::Updater {
            let first = std::mem::replace(&mut args[0], format!("&mut v{}", self.variables.len()));
            text = format!("let {} = {first};\n", self.declare(at(&callee.args[0])));
        }
        let pattern = tuple(callee.returns.iter().map(|ty| self.declare(at(ty))));
        format!("{text}let {pattern} = {}({});\n", callee.name, list(args))
    }

    fn condition(&mut self) -> String {
        let ty = self.any_type();
        let (left, right) = (self.variable(ty), self.leaf(ty));
        format!("({left} {} {right})", self.word("< <= > >= < > == !="))
    }

    fn branch(&mut self) -> String {
        match (self.random.u8(..4), self.condition()) {
            (0, condition) => format!("rare!{condition}"),
            (1, condition) => format!("{condition} {} {}", self.word("&& ||"), self.condition()),
            (_, condition) => condition,
        }
    }

    fn expression(&mut self, ty: Type, depth: usize) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let x = match depth {
            1 => self.variable(ty),
            _ => self.expression(ty, depth - 1),
        };
        let (y, z) = (self.expression(ty, depth - 1), self.leaf(ty));
        let method = |name: &str| match name.ends_with(')') {
            true => format!("{x}.{name}"),
            false => format!("{x}.{name}()"),
        };
        match self.random.u8(..24) {
            0 => format!("(if {} {{ {x} }} else {{ {y} }})", self.condition()),
            1 => {
                let from = if self.random.bool() { "f32" } else { "f64" };
                cast(&self.expression(from, depth - 1), from, ty)
            }
            2 => cast(&cast(&cast(&x, ty, "f32"), "f32", "bf16"), "bf16", ty),
            3 => format!("(-{x})"),
            4..=6 => method(self.word(SMOOTH_METHODS)),
            7..=9 => method(self.word(PLAIN_METHODS)),
            10 | 11 => format!("{}({x})", self.word(FUNCTIONS)),
            12 => format!("{x}.mul_add({y}, {z})"),
            13 | 14 => format!("{x}.{}({y})", self.word("max min max min hypot atan2")),
            15 => format!("{x}.clamp({y}, {z})"),
            16 => format!("{x}.sin_cos().{}", self.random.u8(..2)),
            17 => format!("stepped({x}, {y})"),
            _ => format!("({x} {} {y})", self.word("+ - * * / /")),
        }
    }

    fn leaf(&mut self, ty: Type) -> String {
        match self.random.u8(..4) {
            0 => self.literal(ty),
            _ => self.variable(ty),
        }
    }

    fn literal(&mut self, ty: Type) -> String {
        let written = if ty == "T" { "f32" } else { ty };
        cast(
            &format!("Dual::from({}_{written})", self.word(LITERALS)),
            written,
            ty,
        )
    }

    fn variable(&mut self, ty: Type) -> String {
        let variable = &self.variables[self.random.usize(..self.variables.len())];
        cast(&variable.place, variable.ty, ty)
    }
}

fn cast(value: &str, from: &str, to: &str) -> String {
    match from == to {
        true => value.into(),
        false => format!("({value}.to({}))", to.to_uppercase()),
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// A tuple of several items, or the only one.
fn tuple(items: impl IntoIterator<Item = String>) -> String {
    match &items.into_iter().collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        several => format!("({})", several.join(", ")),
    }
}
