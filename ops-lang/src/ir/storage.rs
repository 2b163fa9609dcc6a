//! Which type parameters stand for f16 or bf16, though they are computed as f32.
//!
//! One compiled loop serves all three, and is given its [`Halves`] as a value. A callee's follow from
//! its caller's, in a way that rustc works out with [`inherit`], since a macro can't see the callee.

use crate::ir::{Field, Signature, Type};
use crate::{DType, MAX_OPERANDS};

/// What a value would be stored as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Storage {
    /// The type that it is computed in.
    Computed,
    F16,
    BF16,
    /// Whatever a type parameter is.
    Param(usize),
}

impl Storage {
    /// That of a declared type.
    pub const fn of(ty: Type) -> Self {
        match ty {
            Type::Concrete(DType::F16) => Self::F16,
            Type::Concrete(DType::BF16) => Self::BF16,
            Type::Param(param) | Type::AsFloat(param) | Type::AsInt(param) => Self::Param(param),
            Type::Concrete(_) | Type::Bits(_) | Type::Variable(_) => Self::Computed,
        }
    }

    /// That of a result of both. A half wins over f32, which has room for its limits.
    pub const fn meet(self, other: Self) -> Self {
        match self {
            Self::Computed => other,
            _ => self,
        }
    }
}

/// Two bits for each type parameter: 1 for f16, and 2 for bf16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Halves(u64);

impl Halves {
    /// No type is a half.
    pub const NONE: Self = Self(0);

    /// For type parameters that are these dtypes.
    pub const fn of(types: &[DType]) -> Self {
        let (mut bits, mut param) = (0, 0);
        while param < types.len() {
            bits |= code(types[param]) << (2 * param);
            param += 1;
        }
        Self(bits)
    }

    /// The dtype of a type parameter that is `computed` in the body.
    #[inline(always)]
    pub const fn stored(self, param: usize, computed: DType) -> DType {
        match (computed, self.code(param)) {
            (DType::F32, 1) => DType::F16,
            (DType::F32, 2) => DType::BF16,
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
        let (mut bits, mut param) = (0, 0);
        while param < arguments.count {
            let passed = match arguments.storage[param] {
                Storage::Computed => 0,
                Storage::F16 => code(DType::F16),
                Storage::BF16 => code(DType::BF16),
                Storage::Param(own) => self.code(own),
            };
            bits |= passed << (2 * param);
            param += 1;
        }
        Self(bits)
    }

    #[inline(always)]
    const fn code(self, param: usize) -> u64 {
        (self.0 >> (2 * param)) & 3
    }
}

#[inline(always)]
const fn code(dtype: DType) -> u64 {
    match dtype {
        DType::F16 => 1,
        DType::BF16 => 2,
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
            if let Some((ty, Slot::Open(number))) = self.operand(position)
                && open[number].is_none()
            {
                open[number] = match Storage::of(ty) {
                    Storage::Param(param) => params[param % MAX_OPERANDS],
                    concrete => Some(concrete),
                };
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
            if let Some((Type::Param(own), slot)) = self.operand(position)
                && own == param
            {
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

    /// The callee's type for an argument or a result, and its slot. A call that doesn't fit its callee
    /// is reported as a type error.
    const fn operand(&self, position: usize) -> Option<(Type, Slot)> {
        let Signature { args, returns, .. } = *self.callee;
        let (field, slot) = match position.checked_sub(self.args.len()) {
            Some(out) => self.outs[out],
            None => (Field::Updated(position), self.args[position]),
        };
        match field {
            Field::Whole if !returns.is_empty() => Some((returns[0], slot)),
            Field::Item(item) if item < returns.len() => Some((returns[item], slot)),
            Field::Updated(arg) if arg < args.len() => Some((args[arg].ty, slot)),
            _ => None,
        }
    }
}
