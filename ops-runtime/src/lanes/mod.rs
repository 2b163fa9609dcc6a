//! Values that hold several elements, so that one body serves every instruction set.
//!
//! Bodies use explicit lanes because the auto-vectoriser gives up silently: on aliasing, tables,
//! cold calls and inner loops. All types have the same number of lanes, so they mix freely.

pub mod callable;
pub mod cast;
mod code_size;
pub mod compound;
pub mod constant;
pub mod control;
pub mod directions;
#[allow(unsafe_code)]
pub(crate) mod host_tables;
mod lane_type;
#[allow(unsafe_code)]
mod lockstep;
pub mod lookup;
pub(crate) mod mask;
#[allow(unsafe_code)]
mod memory;
pub mod names;
mod native;
mod pair;
pub(crate) mod pairwise;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod pairwise_x86;
#[allow(unsafe_code)]
mod permute;
pub mod primitives;
pub mod round;
#[allow(unsafe_code)]
mod same_type;
mod single;
pub mod table;
pub mod tangents;
mod type_list;

use crate::element::Scalar;
use crate::register::operation::{self, Arithmetic, Comparison};
use opsmith_lang::ir::Class;
use opsmith_lang::ir::storage::{Halves, TypeArguments};

pub use crate::register::Lanes;
pub(crate) use crate::register::{Item, MAX_LANES, RareFlag, Register};
pub use code_size::CodeSize;
pub use lane_type::LaneType;
pub(crate) use memory::{Stream, Streamed, finish_bypassing, prefetch};
pub(crate) use native::Native;
pub(crate) use pair::Pair;
pub(crate) use single::{One, Watched};
pub use type_list::{OneType, TypeList};

type RegisterOf<T, L> = <<T as Scalar>::Item as Item>::Register<L>;

/// A `T` in each lane.
#[derive(Clone, Copy)]
pub struct Lanewise<T: LaneType, L: Lanes> {
    lanes: L,
    register: T::Registers<L>,
}

impl<T: LaneType, L: Lanes> Lanewise<T, L> {
    #[inline(always)]
    fn holding<U: LaneType>(self, register: U::Registers<L>) -> Lanewise<U, L> {
        Lanewise {
            lanes: self.lanes,
            register,
        }
    }

    /// What one lane holds, in each of the `lanes`.
    #[inline(always)]
    fn splat_lane<To: Lanes>(&self, lane: usize, lanes: To) -> Lanewise<T, To> {
        Lanewise {
            lanes,
            register: T::splat_lane::<L, To>(&self.register, lane, lanes),
        }
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, value: Lanewise<T, L::Single>) {
        T::set_lane::<L>(&mut self.register, lane, value);
    }
}

impl<T: Scalar> Lanewise<T, One> {
    #[inline(always)]
    pub fn one(value: T) -> Self {
        Self::splat(One {}, value)
    }

    #[inline(always)]
    pub fn get(self) -> T {
        self.lane(0)
    }
}

impl<T: Scalar, L: Lanes> Lanewise<T, L> {
    #[inline(always)]
    pub(crate) fn splat(lanes: L, value: T) -> Self {
        Self {
            lanes,
            register: Register::splat(lanes, value.into_item()),
        }
    }

    #[inline(always)]
    pub(crate) fn lane(&self, lane: usize) -> T {
        T::from_item(self.register.get(lane))
    }

    /// Computes each lane on its own, for what has no vector instruction.
    #[inline(always)]
    fn build(lanes: L, value: impl Fn(usize) -> T) -> Self {
        Self {
            lanes,
            register: Register::build(lanes, 0, &|lane| value(lane).into_item()),
        }
    }

    /// A whole number, in the same lanes.
    #[inline(always)]
    fn whole<U: Scalar>(self, value: i128) -> Lanewise<U, L> {
        Lanewise::splat(self.lanes, U::from_int(value))
    }

    #[inline(always)]
    fn apply<P: Arithmetic>(self, b: Self, c: Self) -> Self {
        self.holding(Register::apply::<P>(self.register, b.register, c.register))
    }

    #[inline(always)]
    fn compare<P: Comparison>(self, other: Self) -> Lanewise<bool, L> {
        self.holding(Register::compare::<P>(self.register, other.register))
    }

    /// Brings a narrow integer, which was computed in 32 bits, back into its range.
    #[inline(always)]
    fn wrap(self) -> Self {
        if const { T::DTYPE.is_int() && T::DTYPE.size() < 4 } {
            let spare = self.whole((32 - T::DTYPE.bits()).into());
            self.apply::<operation::Shl>(spare, spare).shift_down(spare)
        } else {
            self
        }
    }

    #[inline(always)]
    fn shift_down(self, count: Self) -> Self {
        if const { T::DTYPE.is_signed() } {
            self.apply::<operation::SignedShr>(count, count)
        } else {
            self.apply::<operation::Shr>(count, count)
        }
    }
}

impl<L: Lanes> Lanewise<bool, L> {
    #[inline(always)]
    fn choose<T: Scalar>(self, then: Lanewise<T, L>, otherwise: Lanewise<T, L>) -> Lanewise<T, L> {
        self.holding(Register::select(
            self.register,
            then.register,
            otherwise.register,
        ))
    }
}

/// The lanes that a block of code runs on, and which of them have reached it.
#[derive(Clone, Copy)]
pub struct Context<L: Lanes> {
    active: Lanewise<bool, L>,
    flag: L::RareFlag,
    /// Those of the op that is running.
    halves: Halves,
    /// Whether tangents are multiplied plainly, so that a zero doesn't win.
    is_plain: bool,
}

impl Context<One> {
    pub const ONE: Self = Self {
        active: Lanewise {
            lanes: One {},
            register: true,
        },
        flag: (),
        halves: Halves::NONE,
        is_plain: false,
    };
}

impl<L: Lanes<RareFlag = ()>> Context<L> {
    #[inline(always)]
    pub(crate) fn all(lanes: L) -> Self {
        Self::with_flag(lanes, ())
    }
}

impl<L: Lanes> Context<L> {
    #[inline(always)]
    pub(crate) fn with_flag(lanes: L, flag: L::RareFlag) -> Self {
        Self {
            active: Lanewise::splat(lanes, true),
            flag,
            halves: Halves::NONE,
            is_plain: false,
        }
    }

    #[inline(always)]
    pub fn with_halves(self, halves: Halves) -> Self {
        Self { halves, ..self }
    }

    #[inline(always)]
    pub fn in_plain_arithmetic(self) -> Self {
        Self {
            is_plain: true,
            ..self
        }
    }

    /// That of one active lane.
    #[inline(always)]
    pub fn single(self) -> Context<L::Single> {
        Context {
            halves: self.halves,
            is_plain: self.is_plain,
            ..Context::all(self.lanes().single())
        }
    }

    /// The context of a callee that has these type arguments.
    #[inline(always)]
    pub fn calling(self, arguments: &TypeArguments) -> Self {
        self.with_halves(self.halves.passed(arguments))
    }

    /// Whether a type parameter, which is computed as `T`, is stored as a dtype of the class.
    #[inline(always)]
    pub fn stores<T: Scalar>(self, param: usize, class: Class) -> bool {
        class.contains(self.halves.stored(param, T::DTYPE))
    }

    /// Whether a type parameter, which is computed as f32, takes the short bodies.
    #[inline(always)]
    pub fn shortens(self, param: usize) -> bool {
        self.halves.shortens(param)
    }

    #[inline(always)]
    pub(crate) fn lanes(self) -> L {
        self.active.lanes
    }

    #[inline(always)]
    pub fn when(self, condition: Lanewise<bool, L>) -> Self {
        Self {
            active: self.active.apply::<operation::And>(condition, condition),
            ..self
        }
    }

    #[inline(always)]
    pub fn unless(self, condition: Lanewise<bool, L>) -> Self {
        self.when(condition.apply::<operation::Invert>(condition, condition))
    }

    #[inline(always)]
    pub fn active(self) -> Lanewise<bool, L> {
        self.active
    }

    /// Whether a `while` goes on. Once the flag is raised, its values may be wrong, and might never end it.
    #[inline(always)]
    pub fn any(self) -> bool {
        L::any(self.active.register) && !self.flag.is_raised()
    }
}
