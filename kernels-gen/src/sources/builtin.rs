//! The modules of opsmith and of Rust that hold ops and constants.

use super::Sources;
use super::constant::Constant;
use super::link::Definition;
use super::number::{Kind, Scalar};
use super::scope::{Item, Nature, ScopeId, Scopes};
use opsmith::__private::{METHODS, OPS};
use opsmith_lang::DType;

/// The `consts` that the oldest supported Rust lacks.
const NEWER: [(&str, f64); 2] = [
    ("EULER_GAMMA", 0.5772156649015329),
    ("GOLDEN_RATIO", 1.618033988749895),
];

/// The name and the value of each of these constants of a module or a type.
macro_rules! values {
    ($owner:ident: $($name:ident)*) => {
        [$((stringify!($name), Scalar::from($owner::$name))),*]
    };
}

macro_rules! float_constants {
    ($sources:ident, $std:ident: $($float:ident)*) => {$({
        use std::$float::consts;
        let limits = values!($float: MIN MAX MIN_POSITIVE EPSILON INFINITY NEG_INFINITY NAN RADIX DIGITS
            MANTISSA_DIGITS MIN_EXP MAX_EXP MIN_10_EXP MAX_10_EXP);
        let numbers = values!(consts: E PI TAU FRAC_1_PI FRAC_1_SQRT_2 FRAC_2_PI
            FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8 LN_2 LN_10 LOG2_10 LOG2_E
            LOG10_2 LOG10_E SQRT_2);
        let module = $sources.add_type($std, stringify!($float), &limits);
        let consts = $sources.add_module(module, "consts");
        $sources.add_constants(consts, &numbers);
        $sources.add_constants(consts, &NEWER.map(|(name, value)| (name, (value as $float).into())));
    })*};
}

impl Sources {
    pub(super) fn add_builtins(&mut self) {
        let opsmith = self.add_module(Scopes::EXTERNS, "opsmith");
        let (ops, private) = (
            self.add_module(opsmith, "ops"),
            self.add_module(opsmith, "__private"),
        );
        let (prelude, methods) = (
            self.add_module(opsmith, "prelude"),
            self.add_module(private, "methods"),
        );
        for (id, &(name, op, summary)) in OPS.iter().chain(METHODS).enumerate() {
            self.ops.push(Definition::standard(op, summary));
            let is_op = id < OPS.len();
            let homes = [
                (ops, is_op),
                (
                    prelude,
                    is_op
                        && opsmith_lang::front::STANDARD_OPS
                            .split(' ')
                            .any(|each| each == name),
                ),
                (
                    methods,
                    !is_op || METHODS.iter().all(|method| method.0 != name),
                ),
            ];
            for (module, _) in homes.into_iter().filter(|home| home.1) {
                self.scopes.provide(module, name, Item::Op(id));
            }
        }

        let std = self.add_module(Scopes::EXTERNS, "std");
        self.scopes
            .provide(Scopes::EXTERNS, "core", Item::Module(std));
        self.scopes.provide(std, "primitive", Item::Module(std));
        float_constants!(self, std: f32 f64);
        let ints = DType::ALL
            .into_iter()
            .filter(|dtype| dtype.is_int())
            .map(DType::name);
        for name in ints.chain(["usize", "isize", "i128"]) {
            if let Some(kind) = Kind::named(name) {
                let (min, max) = kind.range();
                let limits = [
                    ("MIN", Scalar::Int(kind, min)),
                    ("MAX", Scalar::Int(kind, max)),
                    ("BITS", kind.bits().into()),
                ];
                self.add_type(std, name, &limits);
            }
        }
    }

    fn add_module(&mut self, parent: ScopeId, name: &str) -> ScopeId {
        let module = self.scopes.add(parent, name, Nature::Builtin);
        self.scopes.provide(parent, name, Item::Module(module));
        module
    }

    /// A primitive type, which has the constants of the module of the same name.
    fn add_type(&mut self, std: ScopeId, name: &str, limits: &[(&str, Scalar)]) -> ScopeId {
        let module = self.add_module(std, name);
        self.scopes
            .provide(Scopes::EXTERNS, name, Item::Module(module));
        self.add_constants(module, limits);
        module
    }

    fn add_constants(&mut self, module: ScopeId, constants: &[(&str, Scalar)]) {
        for &(name, value) in constants {
            self.scopes
                .provide(module, name, Item::Constant(self.constants.len()));
            self.constants.push(Constant::known(value));
        }
    }
}
