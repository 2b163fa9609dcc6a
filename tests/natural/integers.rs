//! The methods of integers, and a few of floats, against Rust's own.
#![allow(clippy::unnecessary_cast, reason = "one expression serves every type")]

use opsmith::prelude::*;

/// Declares helpers that call methods, and checks them at the edges of some types.
macro_rules! check_methods {
    ([$($T:ident)*] $tests:tt) => { $(check_methods!(@of $T $tests);)* };
    (@of $T:ident [$($name:ident |$a:ident, $b:ident| $(if $is_defined:expr)? => $call:expr;)*]) => {
        let edges = [0, 1, 2, 3, 7, 11, 63, 64, $T::MAX / 2, $T::MAX / 2 + 1, $T::MAX.isqrt(), $T::MAX.isqrt() + 1, $T::MAX];
        let edges = edges.map(|edge| [edge, edge.wrapping_neg(), !edge]).concat();
        for &a in &edges {
            for &b in &edges {$(
                let ($a, $b) = (a, b);
                if true $(&& $is_defined)? {
                    let (found, expected) = (format!("{:?}", $name(a, b)), format!("{:?}", $call));
                    assert_eq!(found, expected, "{}({a}, {b}) in {}", stringify!($name), stringify!($T));
                }
            )*}
        }
    };
}

/// Declares a helper for each expression, and a test that it gives what Rust does, wherever Rust doesn't panic.
macro_rules! methods {
    ($test:ident $types:tt $($name:ident -> $Output:ty: |$a:ident, $b:ident| $(if $is_defined:expr)? => $call:expr;)*) => {
        $(
            #[op(helper)]
            fn $name<T: Int>($a: T, $b: T) -> $Output {
                $call
            }
        )*

        #[test]
        fn $test() {
            check_methods!($types [$($name |$a, $b| $(if $is_defined)? => $call;)*]);
        }
    };
}

methods! {
    methods_of_every_integer [i8 i16 i32 i64 u8 u16 u32 u64]
    checked -> [Option<T>; 8]: |a, b| => [
        a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_rem(b),
        a.checked_div_euclid(b), a.checked_rem_euclid(b), a.checked_neg(),
    ];
    by_counts -> ([Option<T>; 3], T, (T, bool)): |a, b| => (
        [a.checked_pow(b as u32), a.checked_shl(b as u32), a.checked_shr(b as u32)],
        a.saturating_pow(b as u32),
        a.overflowing_shl(b as u32),
    );
    saturating -> ([T; 3], u64): |a, b| => ([a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b)], a.abs_diff(b) as u64);
    quotient -> T: |a, b| if b != 0 => a.saturating_div(b);
    euclidean -> (T, T): |a, b| if a.checked_div(b).is_some() => (a.div_euclid(b), a.rem_euclid(b));
}

methods! {
    methods_of_signed_integers [i8 i16 i32 i64]
    signed -> (Option<T>, T, T, u64): |a, b| => (a.checked_abs(), a.saturating_abs(), b.saturating_neg(), b.unsigned_abs() as u64);
}

methods! {
    methods_of_unsigned_integers [u8 u16 u32 u64]
    ceiling -> T: |a, b| if b != 0 => a.div_ceil(b);
}

#[op(helper)]
fn wide<T: Int>(a: T, b: T) -> (T, T) {
    a.widening_mul(b)
}

#[test]
fn a_widening_product_keeps_every_bit() {
    macro_rules! check {
        ($($T:ident $Wide:ident)*) => {$(
            check_methods!([$T] [wide |a, b| => (a.wrapping_mul(b), ((a as $Wide * b as $Wide) >> $T::BITS) as $T);]);
        )*};
    }
    check!(i8 i128 i16 i128 i32 i128 i64 i128 u8 u128 u16 u128 u32 u128 u64 u128);
}

/// Its generated tests take these to every device, in every width.
#[op]
fn mixed<T: Int>(a: T, b: T) -> (T, T, u64) {
    let sum = a.checked_add(b).unwrap_or(a.saturating_mul(b));
    (sum, a.widening_mul(b).1 ^ a.rem_euclid(b), a.abs_diff(b))
}

#[op(helper)]
fn distance(a: i8, b: i8) -> u8 {
    a.abs_diff(b)
}

#[op(helper)]
fn of_floats<T: Float>(a: T, b: T) -> [T; 4] {
    [
        a.rem_euclid(b),
        a.div_euclid(b),
        a.to_degrees(),
        b.to_radians(),
    ]
}

#[test]
fn methods_of_floats() {
    assert_eq!(distance(-128, 127), 255);
    macro_rules! check {
        ($($T:ident)*) => {$(
            let values: [$T; 9] = [-7.5, -1e-20, -0.0, 0.0, 0.1, 3.0, 123.456, 1e30, $T::INFINITY];
            for (a, b) in values.map(|a| values.map(|b| [(a, b), (a, -b)])).concat().concat() {
                let expected = [a.rem_euclid(b), a.div_euclid(b), a.to_degrees(), b.to_radians()];
                assert_eq!(format!("{:?}", of_floats(a, b)), format!("{expected:?}"), "{a}, {b}");
            }
        )*};
    }
    check!(f32 f64);
}
