//! Gives dtypes to the types that inference left open, once an op's callees and constants can be seen.
//!
//! The front has already given one variable to all the values that must share a type.

use super::flatten::flatten;
use super::structures::Structures;
use crate::DType;
use crate::ir::storage::Halves;
use crate::ir::{Call, Expr, Function, Op, Primitive, Signature, Stmt, Type, Value};
use bumpalo::Bump;
use std::collections::HashMap;

/// An op's types, at one choice of its type parameters.
pub(super) struct Bindings {
    params: Vec<DType>,
    variables: HashMap<usize, DType>,
    pub structures: Structures,
}

impl Bindings {
    /// With no variable bound.
    pub fn of_params(params: &[DType]) -> Self {
        Self {
            params: params.to_vec(),
            variables: HashMap::new(),
            structures: Structures::none(),
        }
    }

    pub fn of<'a>(op: &Op<'a>, params: &[DType]) -> Self {
        let (arena, structures) = (Bump::new(), Structures::of(op));
        let flat = |function: &Function<'a>| flatten(&arena, op, &structures, function);
        let functions: Vec<_> = op.functions().map(flat).collect();
        let mut open = Vec::new();
        for function in &functions {
            function.block.walk(&mut |stmt| {
                let mut values = stmt.outs.iter().copied().chain(stmt.expr.operands());
                if values.any(|value| function.types[value].known().is_none()) {
                    open.push((function, stmt));
                }
            });
        }
        let mut bindings = Self {
            structures,
            ..Self::of_params(params)
        };
        loop {
            let known = bindings.variables.len();
            // There and back, so that a chain of calls takes one round in either direction.
            for (function, stmt) in open.iter().chain(open.iter().rev()) {
                bindings.learn(op, function, stmt);
            }
            if bindings.variables.len() == known {
                return bindings;
            }
        }
    }

    /// What a value of this type is computed in.
    pub fn dtype(&self, ty: Type) -> Option<DType> {
        match self.structures.canonical(ty) {
            Type::Variable(variable) => self.variables.get(&variable).copied(),
            known => Some(known.at(&self.params).compute()),
        }
    }

    /// What each of a callee's type parameters is, in one of the `caller`'s functions, whose values have these `types`.
    ///
    /// # Panics
    /// If one can't be settled.
    pub fn callee_params(
        &self,
        caller: &Op,
        types: &[Type],
        outs: &[Value],
        call: &Call,
    ) -> Vec<DType> {
        let callee = call.callee.map_or(caller, |callee| caller.callee(callee));
        let own = Halves::of(&self.params);
        let halves = match (call.callee, call.number) {
            (None, _) => own,
            (_, Some(number)) => own.passed(&caller.type_arguments[number]),
            (_, None) => Halves::NONE,
        };
        let computed = self.type_arguments(types, outs, call, &callee.signature);
        let computed: Option<Vec<_>> = computed.into_iter().collect();
        let computed = computed.unwrap_or_else(|| {
            panic!(
                "the types of `{}` in `{}` can't be settled",
                callee.name, caller.name
            )
        });
        halves.all_stored(&computed)
    }

    /// What each of them is computed in.
    fn type_arguments(
        &self,
        types: &[Type],
        outs: &[Value],
        call: &Call,
        callee: &Signature,
    ) -> Vec<Option<DType>> {
        let argument = |param: usize| {
            let written = call.types.get(param).copied().flatten();
            let alike =
                operands(outs, call, callee).filter(|operand| operand.1 == Type::Param(param));
            let mut candidates = written
                .into_iter()
                .chain(alike.map(|operand| types[operand.0]));
            candidates.find_map(|ty| self.dtype(ty))
        };
        (0..callee.generics.len()).map(argument).collect()
    }

    fn learn(&mut self, op: &Op, function: &Function, stmt: &Stmt) {
        let types = function.types;
        let outs = stmt.outs;
        match stmt.expr {
            Expr::Primitive(Primitive::ToBits, &[float]) => {
                self.bind(
                    types[outs[0]],
                    self.dtype(types[float]).map(DType::float_bits),
                );
            }
            Expr::Call(call) => {
                let callee = call.callee.map_or(op, |callee| op.callee(callee));
                let arguments = self.type_arguments(types, outs, &call, &callee.signature);
                for (value, ty) in operands(outs, &call, &callee.signature) {
                    let dtype = match ty {
                        Type::Param(param) => arguments[param],
                        Type::Bits(param) => arguments[param].map(DType::float_bits),
                        concrete => Some(concrete.at(&[]).compute()),
                    };
                    self.bind(types[value], dtype);
                }
            }
            _ => {}
        }
    }

    fn bind(&mut self, ty: Type, dtype: Option<DType>) {
        if let (Type::Variable(variable), Some(dtype)) = (ty, dtype) {
            self.variables.entry(variable).or_insert(dtype);
        }
    }
}

/// A call's arguments and results, each with its type in the callee's terms.
fn operands<'o>(
    outs: &'o [Value],
    call: &'o Call,
    callee: &'o Signature,
) -> impl Iterator<Item = (Value, Type)> + 'o {
    let outputs = callee.outputs();
    let args = call
        .args
        .iter()
        .copied()
        .zip(callee.args.iter().map(|arg| arg.ty));
    let fields = call
        .fields
        .iter()
        .map(move |field| outputs[field.position(callee)]);
    args.chain(outs.iter().copied().zip(fields))
}
