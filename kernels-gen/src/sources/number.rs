//! Arithmetic as rustc does it in a constant, where an integer's overflow is an error.

use opsmith_lang::{DType, Number};
use std::cmp::Ordering;
use std::fmt;
use syn::BinOp;

/// What is wrong with a computation, for the caller to place.
pub type Outcome<T> = Result<T, String>;

/// The type of a number. `usize` and `isize` are 64 bits wide, as they are in an op.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Of(DType),
    I128,
}

impl Kind {
    pub const USIZE: Self = Self::Of(DType::U64);

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "usize" => Some(Self::USIZE),
            "isize" => Some(Self::Of(DType::I64)),
            "i128" => Some(Self::I128),
            _ => DType::named(name)
                .filter(|dtype| !dtype.is_half())
                .map(Self::Of),
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Of(dtype) if dtype.is_float())
    }

    pub fn is_int(self) -> bool {
        !self.is_float() && self != Self::Of(DType::Bool)
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Of(dtype) => dtype.bits(),
            Self::I128 => i128::BITS,
        }
    }

    pub fn range(self) -> (i128, i128) {
        match self {
            Self::Of(dtype) => dtype.int_range(),
            Self::I128 => (i128::MIN, i128::MAX),
        }
    }

    /// An integer, unless the computation overflowed or its result is out of range.
    pub fn checked(self, value: Option<i128>) -> Outcome<Scalar> {
        let (min, max) = self.range();
        let fits = value.filter(|value| (min..=max).contains(value));
        fits.map(|value| Scalar::Int(self, value))
            .ok_or_else(|| format!("this overflows `{self}`, or divides by zero"))
    }

    fn wrapped(self, value: i128) -> Scalar {
        match self {
            Self::Of(dtype) => Scalar::Int(self, Number::from_int(dtype, value).to_int()),
            Self::I128 => Scalar::Int(self, value),
        }
    }

    fn saturated(self, value: i128) -> Scalar {
        Scalar::Int(self, value.clamp(self.range().0, self.range().1))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Of(dtype) => dtype.fmt(f),
            Self::I128 => f.write_str("i128"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    Int(Kind, i128),
    F32(f32),
    F64(f64),
    Bool(bool),
}

use Scalar::*;

macro_rules! conversions {
    ($($ty:ty: $value:ident => $scalar:expr;)*) => {$(
        impl From<$ty> for Scalar {
            fn from($value: $ty) -> Self {
                $scalar
            }
        }
    )*};
}

conversions! {
    f32: value => F32(value);
    f64: value => F64(value);
    i32: value => Int(Kind::Of(DType::I32), value.into());
    u32: value => Int(Kind::Of(DType::U32), value.into());
    u64: value => Int(Kind::Of(DType::U64), value.into());
}

/// Evaluates `$result` for a float of either width.
macro_rules! with_float {
    ($scalar:expr, $x:ident => $result:expr) => {
        match $scalar {
            F32($x) => $result,
            F64($x) => $result,
            _ => None,
        }
    };
}

impl Scalar {
    pub fn kind(self) -> Kind {
        match self {
            Int(kind, _) => kind,
            F32(_) => Kind::Of(DType::F32),
            F64(_) => Kind::Of(DType::F64),
            Bool(_) => Kind::Of(DType::Bool),
        }
    }

    /// Its value as one of an op, whose dtype it must have.
    pub fn number(self, dtype: DType) -> Number {
        match self {
            Int(_, value) => Number::from_int(dtype, value),
            Bool(value) => Number::from_int(dtype, value.into()),
            F32(value) => Number::from_float(dtype, value, 0.0),
            F64(value) => Number::from_float(dtype, 0.0, value),
        }
    }

    /// Rust's `as`.
    pub fn cast(self, to: Kind) -> Outcome<Self> {
        Ok(match (self, to) {
            _ if self.kind() == to => self,
            (Int(_, value), Kind::Of(DType::F32)) => F32(value as f32),
            (Int(_, value), Kind::Of(DType::F64)) => F64(value as f64),
            (F32(value), Kind::Of(DType::F64)) => F64(value.into()),
            (F64(value), Kind::Of(DType::F32)) => F32(value as f32),
            (Int(_, value), _) if to.is_int() => to.wrapped(value),
            (Bool(value), _) if to.is_int() => to.wrapped(value.into()),
            (F32(value), _) if to.is_int() => to.saturated(value as i128),
            (F64(value), _) if to.is_int() => to.saturated(value as i128),
            _ => return Err(format!("`{}` can't be cast to `{to}`", self.kind())),
        })
    }

    pub fn negate(self) -> Outcome<Self> {
        match self {
            Int(kind, value) => kind.checked(value.checked_neg()),
            _ => with_float!(self, x => Some((-x).into())).ok_or_else(|| self.lacks("`-`")),
        }
    }

    pub fn invert(self) -> Outcome<Self> {
        match self {
            Int(kind, value) => Ok(kind.wrapped(!value)),
            Bool(value) => Ok(Bool(!value)),
            F32(_) | F64(_) => Err(self.lacks("`!`")),
        }
    }

    pub fn binary(self, operator: BinOp, right: Self) -> Outcome<Self> {
        if let (BinOp::Shl(_) | BinOp::Shr(_), Int(kind, value), Int(_, count)) =
            (operator, self, right)
        {
            return match operator {
                _ if !(0..kind.bits().into()).contains(&count) => kind.checked(None),
                BinOp::Shl(_) => Ok(kind.wrapped(value << count)),
                _ => Ok(Int(kind, value >> count)),
            };
        }
        right.expect(self.kind())?;
        macro_rules! floats {
            ($a:ident, $b:ident) => {
                match operator {
                    BinOp::Add(_) => return Ok(($a + $b).into()),
                    BinOp::Sub(_) => return Ok(($a - $b).into()),
                    BinOp::Mul(_) => return Ok(($a * $b).into()),
                    BinOp::Div(_) => return Ok(($a / $b).into()),
                    BinOp::Rem(_) => return Ok(($a % $b).into()),
                    _ => $a.partial_cmp(&$b),
                }
            };
        }
        let order = match (self, right) {
            (F32(a), F32(b)) => floats!(a, b),
            (F64(a), F64(b)) => floats!(a, b),
            (Int(kind, a), Int(_, b)) => match operator {
                BinOp::Add(_) => return kind.checked(a.checked_add(b)),
                BinOp::Sub(_) => return kind.checked(a.checked_sub(b)),
                BinOp::Mul(_) => return kind.checked(a.checked_mul(b)),
                BinOp::Div(_) => return kind.checked(a.checked_div(b)),
                BinOp::Rem(_) => return kind.checked(a.checked_rem(b)),
                BinOp::BitAnd(_) => return Ok(Int(kind, a & b)),
                BinOp::BitOr(_) => return Ok(Int(kind, a | b)),
                BinOp::BitXor(_) => return Ok(Int(kind, a ^ b)),
                _ => a.partial_cmp(&b),
            },
            (Bool(a), Bool(b)) => match operator {
                BinOp::And(_) | BinOp::BitAnd(_) => return Ok(Bool(a & b)),
                BinOp::Or(_) | BinOp::BitOr(_) => return Ok(Bool(a | b)),
                BinOp::BitXor(_) => return Ok(Bool(a ^ b)),
                _ => a.partial_cmp(&b),
            },
            _ => None,
        };
        Ok(Bool(match operator {
            BinOp::Eq(_) => order.is_some_and(Ordering::is_eq),
            BinOp::Ne(_) => order.is_none_or(Ordering::is_ne),
            BinOp::Lt(_) => order.is_some_and(Ordering::is_lt),
            BinOp::Le(_) => order.is_some_and(Ordering::is_le),
            BinOp::Gt(_) => order.is_some_and(Ordering::is_gt),
            BinOp::Ge(_) => order.is_some_and(Ordering::is_ge),
            _ => return Err(self.lacks("this operator")),
        }))
    }

    /// The type of the argument of a method, or of a function of the type `kind`.
    pub fn argument_kind(kind: Kind, name: &str) -> Kind {
        match (name, kind) {
            ("pow", _) => Kind::Of(DType::U32),
            ("from_bits", Kind::Of(dtype)) => Kind::Of(dtype.float_bits()),
            _ => kind,
        }
    }

    /// `kind::name(args)`, for the `const fn`s of numbers that are known here.
    pub fn call(kind: Kind, name: &str, args: &[Self]) -> Outcome<Self> {
        let is_method = name != "from_bits";
        for (position, arg) in args.iter().enumerate() {
            arg.expect(if is_method && position == 0 {
                kind
            } else {
                Self::argument_kind(kind, name)
            })?;
        }
        let result = match (name, args) {
            ("from_bits", &[Int(_, bits)]) if kind == Kind::Of(DType::F32) => {
                Some(f32::from_bits(bits as u32).into())
            }
            ("from_bits", &[Int(_, bits)]) if kind.is_float() => {
                Some(f64::from_bits(bits as u64).into())
            }
            ("abs", &[Int(_, a)]) => return kind.checked(a.checked_abs()),
            ("pow", &[Int(_, a), Int(_, b)]) => return kind.checked(a.checked_pow(b as u32)),
            (_, &[Int(_, a), Int(_, b)]) => match name {
                "wrapping_add" => Some(kind.wrapped(a.wrapping_add(b))),
                "wrapping_sub" => Some(kind.wrapped(a.wrapping_sub(b))),
                "wrapping_mul" => Some(kind.wrapped(a.wrapping_mul(b))),
                "saturating_add" => Some(kind.saturated(a.saturating_add(b))),
                "saturating_sub" => Some(kind.saturated(a.saturating_sub(b))),
                "saturating_mul" => Some(kind.saturated(a.saturating_mul(b))),
                _ => None,
            },
            (_, &[float]) => with_float!(float, x => match name {
                "abs" => Some(x.abs().into()),
                "recip" => Some(x.recip().into()),
                "to_bits" => Some(x.to_bits().into()),
                "to_degrees" => Some(x.to_degrees().into()),
                "to_radians" => Some(x.to_radians().into()),
                _ => None,
            }),
            _ => None,
        };
        result.ok_or_else(|| {
            format!("kernels-gen can't evaluate this call of `{kind}::{name}`: write its value out")
        })
    }

    pub fn expect(self, kind: Kind) -> Outcome<Self> {
        if self.kind() != kind {
            return Err(format!("expected `{kind}`, found `{}`", self.kind()));
        }
        Ok(self)
    }

    fn lacks(self, what: &str) -> String {
        format!("{what} can't be applied to `{}`", self.kind())
    }
}
