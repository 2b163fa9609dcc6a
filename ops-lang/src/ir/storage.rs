//! Which type parameters stand for f16, bf16 or an 8-bit float, though they are computed as f32.
//!
//! One compiled loop serves them all, unless it has short bodies, and is given its [`Halves`] as a value. A callee's follow from
//! its caller's, in a way that rustc works out with [`inherit`], since a macro can't see the callee.

use crate::ir::form::Form;
use crate::ir::{Field, Role, Signature, Type};
use crate::{DType, MAX_OPERANDS};

/// What a value would be stored as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Storage {
    /// The type that it is computed in.
    Computed,
    F16,
    BF16,
    F8E4M3,
    F8E5M2,
    /// Whatever a type parameter is.
    Param(usize),
}

impl Storage {
    /// That of a declared type.
    pub const fn of(ty: Type) -> Self {
        match ty {
            Type::Concrete(DType::F16) => Self::F16,
            Type::Concrete(DType::BF16) => Self::BF16,
            Type::Concrete(DType::F8E4M3) => Self::F8E4M3,
            Type::Concrete(DType::F8E5M2) => Self::F8E5M2,
            Type::Param(param) | Type::AsFloat(param) | Type::AsInt(param) => Self::Param(param),
            Type::Concrete(_) | Type::Bits(_) | Type::Variable(_) => Self::Computed,
        }
    }

    /// That of a result of both. A half wins over f32, which has room for its limits, and over an 8-bit float.
    pub const fn meet(self, other: Self) -> Self {
        match (self, other) {
            (_, Self::Computed) => self,
            (Self::Computed | Self::F8E4M3 | Self::F8E5M2, _) => other,
            _ => self,
        }
    }
}

/// What a function is told of halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Halves {
    /// The [`code`] of each type parameter.
    codes: u128,
    /// Whether the call [is short](is_short).
    pub is_short: bool,
}

const CODE_BITS: usize = 4;
/// The bit that the codes of both halves have.
const HALF: u128 = 1;

/// Whether every float that a call gives is a half, and it gives one. Then whatever it does in a half takes the
/// short bodies. Work that is written in f32 doesn't, since that is how a body asks for more digits.
pub const fn is_short(signature: &Signature, form: Form, types: &[DType]) -> bool {
    let (mut has_half, mut position) = (false, 0);
    while position < signature.args.len() + signature.returns.len() {
        let dtype = match output(signature, form, position) {
            Some(Type::Param(param)) => types[param],
            Some(Type::Concrete(dtype)) => dtype,
            _ => DType::Bool,
        };
        if dtype.is_float() && !dtype.is_half() {
            return false;
        }
        has_half |= dtype.is_half();
        position += 1;
    }
    has_half
}

/// The type of an argument, or after those of a returned value, if a call gives something of that type for it.
const fn output(signature: &Signature, form: Form, position: usize) -> Option<Type> {
    let Signature { args, returns, .. } = *signature;
    match (form, position.checked_sub(args.len())) {
        (Form::Value, Some(returned)) => Some(returns[returned]),
        (_, Some(_)) => None,
        (_, None) => match (form, args[position].role) {
            (Form::Value, Role::Updated) | (Form::Grad | Form::Backward, Role::Input) => {
                Some(args[position].ty)
            }
            _ => None,
        },
    }
}

impl Halves {
    /// No type is a half.
    pub const NONE: Self = Self {
        codes: 0,
        is_short: false,
    };

    /// For type parameters that are these dtypes, in a call that isn't short.
    pub const fn of(types: &[DType]) -> Self {
        let (mut codes, mut param) = (0, 0);
        while param < types.len() {
            codes |= code(types[param]) << (CODE_BITS * param);
            param += 1;
        }
        Self {
            codes,
            ..Self::NONE
        }
    }

    /// What is known of any short call of one form of an op, with a half that may be either as f16.
    pub const fn of_any_short_call(signature: &Signature, form: Form) -> Self {
        let (mut codes, mut position) = (0, 0);
        while position < signature.args.len() + signature.returns.len() {
            if let Some(Type::Param(param)) = output(signature, form, position) {
                codes |= HALF << (CODE_BITS * param);
            }
            position += 1;
        }
        Self {
            codes,
            is_short: true,
        }
    }

    /// The same, in a way that lets the optimiser drop the bodies which what is `known` rules out.
    #[inline(always)]
    pub const fn given(self, known: Self) -> Self {
        Self {
            codes: self.codes | known.codes,
            is_short: known.is_short,
        }
    }

    /// Whether a type parameter that is computed in f32 takes the short bodies.
    #[inline(always)]
    pub const fn shortens(self, param: usize) -> bool {
        self.is_short && self.code(param) & HALF != 0
    }

    /// The dtype of a type parameter that is `computed` in the body.
    #[inline(always)]
    pub const fn stored(self, param: usize, computed: DType) -> DType {
        match (computed, self.code(param)) {
            (DType::F32, 1) => DType::F16,
            (DType::F32, 3) => DType::BF16,
            (DType::F32, 4) => DType::F8E4M3,
            (DType::F32, 8) => DType::F8E5M2,
            _ => computed,
        }
    }

    /// [`stored`](Self::stored), for every type parameter.
    pub fn all_stored(self, computed: &[DType]) -> Vec<DType> {
        let params = computed.iter().enumerate();
        params
            .map(|(param, &dtype)| self.stored(param, dtype))
            .collect()
    }

    /// Those of a callee.
    #[inline(always)]
    pub const fn passed(self, arguments: &TypeArguments) -> Self {
        let (mut codes, mut param) = (0, 0);
        while param < arguments.count {
            let passed = match arguments.storage[param] {
                Storage::Computed => 0,
                Storage::F16 => code(DType::F16),
                Storage::BF16 => code(DType::BF16),
                Storage::F8E4M3 => code(DType::F8E4M3),
                Storage::F8E5M2 => code(DType::F8E5M2),
                Storage::Param(own) => self.code(own),
            };
            codes |= passed << (CODE_BITS * param);
            param += 1;
        }
        Self { codes, ..self }
    }

    #[inline(always)]
    const fn code(self, param: usize) -> u128 {
        (self.codes >> (CODE_BITS * param)) & ((1 << CODE_BITS) - 1)
    }
}

#[inline(always)]
const fn code(dtype: DType) -> u128 {
    match dtype {
        DType::F16 => HALF,
        DType::BF16 => HALF | 2,
        DType::F8E4M3 => 4,
        DType::F8E5M2 => 8,
        _ => 0,
    }
}

/// What each of a callee's type parameters is stored as, in its caller's terms.
#[derive(Clone, Copy, Debug)]
pub struct TypeArguments {
    storage: [Storage; MAX_OPERANDS],
    count: usize,
}

/// What the macro knows of the storage of one of a call's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// All of it.
    Known(Storage),
    /// That it is the same as for the other slots with this number.
    Open(usize),
}

/// A call in a body.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Call<'a> {
    pub callee: &'a Signature<'a>,
    /// With `None` for `_`.
    pub explicit: &'a [Option<Storage>],
    pub args: &'a [Slot],
    pub outs: &'a [(Field, Slot)],
}

/// The type arguments of each call, whose slots have so many `OPEN` numbers. Unless that `is_needed`,
/// none is a half.
///
/// A type parameter is what is written for it, or else what its arguments are, or else its results.
pub const fn inherit<const CALLS: usize, const OPEN: usize>(
    is_needed: bool,
    calls: &[Call; CALLS],
) -> [TypeArguments; CALLS] {
    let none = TypeArguments {
        storage: [Storage::Computed; MAX_OPERANDS],
        count: 0,
    };
    let mut inherited = [none; CALLS];
    let mut open = [None; OPEN];
    let mut has_learnt = is_needed;
    while has_learnt {
        has_learnt = false;
        // There and back, so that a chain of calls takes one round in either direction.
        let mut step = 0;
        while step < 2 * CALLS {
            let call = if step < CALLS {
                step
            } else {
                2 * CALLS - 1 - step
            };
            has_learnt |= calls[call].settle(&mut inherited[call], &mut open);
            step += 1;
        }
    }
    inherited
}

impl Call<'_> {
    /// Works out what it can, and tells whether that settled any open slot.
    const fn settle(&self, arguments: &mut TypeArguments, open: &mut [Option<Storage>]) -> bool {
        let mut params = [None; MAX_OPERANDS];
        let mut param = 0;
        while param < self.callee.generics.len() && param < MAX_OPERANDS {
            params[param] = self.argument(param, open);
            if let Some(storage) = params[param] {
                arguments.storage[param] = storage;
            }
            param += 1;
        }
        arguments.count = param;
        let mut has_learnt = false;
        let mut position = 0;
        while position < self.args.len() + self.outs.len() {
            let (field, slot) = self.operand(position);
            if let Slot::Open(number) = slot
                && open[number].is_none()
            {
                open[number] = self.storage_of(field, &params);
                has_learnt |= open[number].is_some();
            }
            position += 1;
        }
        has_learnt
    }

    const fn argument(&self, param: usize, open: &[Option<Storage>]) -> Option<Storage> {
        if param < self.explicit.len() && self.explicit[param].is_some() {
            return self.explicit[param];
        }
        let mut found = None::<Storage>;
        let mut position = 0;
        while position < self.args.len() + self.outs.len() {
            if position == self.args.len() && found.is_some() {
                break;
            }
            let (field, slot) = self.operand(position);
            if self.has_param(field, param) {
                let storage = match slot {
                    Slot::Known(storage) => Some(storage),
                    Slot::Open(number) => open[number],
                };
                found = match (found, storage) {
                    (Some(found), Some(storage)) => Some(found.meet(storage)),
                    (None, only) | (only, None) => only,
                };
            }
            position += 1;
        }
        found
    }

    /// A result, or an argument as if it were updated, and its slot.
    const fn operand(&self, position: usize) -> (Field, Slot) {
        match position.checked_sub(self.args.len()) {
            Some(out) => self.outs[out],
            None => (Field::Updated(position), self.args[position]),
        }
    }

    /// The callee's type for a leaf of an operand. A call that doesn't fit its callee is reported as a type error.
    const fn leaf(&self, field: Field, leaf: usize) -> Option<Type> {
        let Signature { args, returns, .. } = *self.callee;
        let (first, end) = match field {
            Field::Updated(arg) => self.callee.span(arg),
            _ => field.span(self.callee),
        };
        match (field, first + leaf) {
            (_, at) if at >= end => None,
            (Field::Updated(_), at) if at < args.len() => Some(args[at].ty),
            (Field::Whole | Field::Item(_), at) if at < returns.len() => Some(returns[at]),
            _ => None,
        }
    }

    const fn has_param(&self, field: Field, param: usize) -> bool {
        let mut leaf = 0;
        while let Some(ty) = self.leaf(field, leaf) {
            if matches!(ty, Type::Param(own) if own == param) {
                return true;
            }
            leaf += 1;
        }
        false
    }

    /// One storage serves all the leaves of an operand.
    const fn storage_of(&self, field: Field, params: &[Option<Storage>]) -> Option<Storage> {
        let (mut all, mut leaf) = (Storage::Computed, 0);
        while let Some(ty) = self.leaf(field, leaf) {
            all = all.meet(match Storage::of(ty) {
                Storage::Param(param) => match params[param % MAX_OPERANDS] {
                    Some(storage) => storage,
                    None => return None,
                },
                concrete => concrete,
            });
            leaf += 1;
        }
        Some(all)
    }
}
