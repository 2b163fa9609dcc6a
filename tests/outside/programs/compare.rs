//! Compares each op of `bodies` with the plain function of the same text.
#![allow(warnings)]

use opsmith::__private::testing::{Isa, with_isa};
use opsmith::{Element, Tensor};
use std::ops::BitXor;
use std::sync::atomic::{AtomicUsize, Ordering};

pub const STEPS: i32 = 2;
pub const TABLE: [f64; 4] = [0.1, -2.0, 1e-310, 7.5];
pub const GRID: [[u8; 3]; 2] = [[3, 0, 200], [8, 1, 77]];
const SHORTS: [i16; 6] = [-300, 0, 7, i16::MAX, -1, 44];
const ROWS: usize = 101;

static COMPARED: AtomicUsize = AtomicUsize::new(0);

macro_rules! rare {
    ($condition:expr) => {
        $condition
    };
}

macro_rules! high_word {
    ($a:ident, $b:ident) => {
        crate::Narrow::high_word($a, $b)
    };
}

macro_rules! compare {
    ($seed:literal, $name:ident $(, $option:expr)?) => {
        (|| {
            use ops::$name;
            let (a, b, c) = (crate::column($seed, 0), crate::column($seed, 1), crate::column($seed, 2));
            let rows = || (0..crate::ROWS).map(|row| (row, a[row], b[row], c[row]));
            let expected: Vec<_> = rows().map(|(row, a, b, c)| plain::$name(a, b, c $(, row, &crate::SHORTS, $option)?)).collect();
            let check = |place: &str, found: Vec<_>| crate::check($seed, place, &found, &expected, &|row| format!("{:?}", (a[row], b[row], c[row])));
            check("numbers", rows().map(|(row, a, b, c)| $name(a, b, c $(, row, &crate::SHORTS, $option)?)).collect());
            let (a, b, c) = (crate::tensor(&a), crate::tensor(&b), crate::tensor(&c));
            let table = opsmith::Tensor::from_vec(crate::SHORTS.to_vec(), [2, 3]).unwrap();
            for isa in crate::Isa::supported() {
                check(isa.name(), crate::with_isa(isa, || a.$name(&b, &c $(, &table, $option)?)).unwrap().to_vec().unwrap());
            }
            #[cfg(feature = "cuda")]
            if let Some(cuda) = opsmith::__private::testing::cuda() {
                let (a, b, c) = (a.to_device(&cuda).unwrap(), b.to_device(&cuda).unwrap(), c.to_device(&cuda).unwrap());
                let table = table.to_device(&cuda).unwrap();
                check("CUDA", a.$name(b, c $(, &table, $option)?).unwrap().to_vec().unwrap());
            }
            crate::COMPARED.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        })()
    };
}

/// The op takes any integer type, and the plain function is on i128. Tensors are tried at one type.
macro_rules! compare_at_each_integer {
    ($seed:literal, $name:ident, $on_tensors:ty) => {{
        fn check<T: crate::Narrow>(op: fn(T, T) -> T) -> (Vec<T>, Vec<T>, Vec<T>) {
            let (a, b) = (crate::column::<T>($seed, 0), crate::column::<T>($seed, 1));
            let rows = || a.iter().copied().zip(b.iter().copied());
            let expected: Vec<_> = rows().map(|(a, b)| T::narrow(plain::$name::<T>(a.into(), b.into()))).collect();
            let found: Vec<_> = rows().map(|(a, b)| op(a, b)).collect();
            crate::check($seed, std::any::type_name::<T>(), &found, &expected, &|row| format!("{:?}", (a[row], b[row])));
            (a, b, expected)
        }
        use ops::$name;
        (check::<i8>($name), check::<i16>($name), check::<i32>($name), check::<i64>($name));
        (check::<u8>($name), check::<u16>($name), check::<u32>($name), check::<u64>($name));
        let (a, b, expected) = check::<$on_tensors>($name);
        let (a, b) = (crate::tensor(&a), crate::tensor(&b));
        assert_eq!(a.$name(&b).unwrap().to_vec().unwrap(), expected, "body{} on tensors", $seed);
        #[cfg(feature = "cuda")]
        if let Some(cuda) = opsmith::__private::testing::cuda() {
            let found = a.to_device(&cuda).unwrap().$name(b.to_device(&cuda).unwrap());
            assert_eq!(found.unwrap().to_vec().unwrap(), expected, "body{} on CUDA", $seed);
        }
        crate::COMPARED.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    }};
}

mod bodies;

trait Narrow: Drawn + Into<i128> {
    const RANGE: (i128, i128);
    fn narrow(whole: i128) -> Self;

    fn high_word(a: Self, b: Self) -> Self {
        Self::narrow(i128::wrapping_mul(a.into(), b.into()) >> (8 * size_of::<Self>()))
    }

    fn wrap(whole: i128) -> i128 {
        Self::narrow(whole).into()
    }

    fn saturate(whole: i128) -> i128 {
        whole.clamp(Self::RANGE.0, Self::RANGE.1)
    }
}

trait Drawn: Element {
    fn from_noise(noise: u64) -> Self;
}

macro_rules! drawn {
    ($($float:ident)*; $($integer:ident)*) => {
        $(impl Drawn for $float {
            fn from_noise(noise: u64) -> Self {
                let special = [0.0, -0.0, 0.5, -2.5, $float::INFINITY, $float::NAN, $float::MAX, $float::MIN_POSITIVE / 3.0];
                match noise % 8 {
                    0 => special[(noise >> 8) as usize % 8],
                    1 => $float::from_bits(noise.swap_bytes() as _),
                    2 => (noise as i64 >> (noise >> 8) % 64) as $float,
                    _ => (noise as i64 >> 32) as $float / 1e7,
                }
            }
        })*
        $(impl Drawn for $integer {
            fn from_noise(noise: u64) -> Self {
                [Self::MIN, Self::MAX, 0, !0].get((noise >> 8) as usize % 32).copied().unwrap_or((noise as i64 >> noise % 64) as Self)
            }
        }
        impl Narrow for $integer {
            const RANGE: (i128, i128) = (Self::MIN as i128, Self::MAX as i128);
            fn narrow(whole: i128) -> Self {
                whole as Self
            }
        })*
    };
}

drawn!(f32 f64; i8 i16 i32 i64 u8 u16 u32 u64);

impl Drawn for bool {
    fn from_noise(noise: u64) -> Self {
        noise % 2 == 0
    }
}

fn column<T: Drawn>(seed: u64, argument: u64) -> Vec<T> {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    (0..ROWS).map(|row| T::from_noise(BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, argument, row)))).collect()
}

fn tensor<T: Element>(elements: &[T]) -> Tensor<T> {
    Tensor::from_vec(elements.to_vec(), [ROWS]).unwrap()
}

fn check<T: Element>(seed: u64, place: &str, found: &[T], expected: &[T], arguments: &dyn Fn(usize) -> String) {
    for row in 0..ROWS {
        // `Debug` is exact, and shows the sign of a zero but not of a NaN.
        let (found, expected) = (format!("{:?}", found[row]), format!("{:?}", expected[row]));
        assert_eq!(found, expected, "body{seed}{} on {place}", arguments(row));
    }
}

fn main() {
    bodies::compare_all();
    println!("{} bodies agree", COMPARED.load(Ordering::Relaxed));
}
