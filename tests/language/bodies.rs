//! Each construct of a body. The examples hold the scalar functions to known values, and the
//! generated tests hold every device to the scalar functions.

use crate::common::vector;
use opsmith::prelude::*;
use std::f64::consts;

const STEPS: usize = 3;
const SQUARES: [i16; 4] = [0, 1, 4, 9];
const SERIES: &[f64] = &[1.0, 0.5, 0.25];

mod far {
    pub const OFFSET: u32 = 7;
    pub static WEIGHTS: [f32; 2] = [0.25, 0.75];
}

#[op]
#[example(2.0 => (6.283185307179586, 3.000000, 6.283185307179586, 2.500000))]
fn constants<T: Float>(x: T) -> (T, T, T, T) {
    use std::f32::consts::PI as SINGLE_PI;
    const HALF: f32 = 0.5;
    let tau = (consts::PI * 2.0) as T;
    let is_single = (consts::PI as f32 == SINGLE_PI) as u8;
    (
        x * consts::PI,
        polynomial!(x, SERIES),
        tau,
        x + HALF as T * is_single as T,
    )
}

#[op]
#[example(2 => (4, 0.75, 9))]
#[example(-5 => (0, 0.25, 2))]
#[example(100 => (9, 0.75, 107))]
fn tables(i: i32) -> (i16, f32, u32) {
    (SQUARES[i], far::WEIGHTS[i], i as u32 + far::OFFSET)
}

#[op]
#[example(1 => (1012, 13210, 14, 5))]
fn counted_loops(x: u64) -> (u64, u64, i16, u32) {
    let (mut up, mut down, mut squares, mut triangle) = (x, x, 0, 0);
    for i in 0..STEPS {
        up = up * 10 + i as u64;
    }
    for i in (0..=STEPS).rev() {
        down = down * 10 + i as u64;
    }
    for i in 0..SQUARES.len() {
        squares += SQUARES[i];
    }
    for i in 1..4 {
        for _ in 1..i {
            triangle += 1;
        }
        triangle += (i > 1) as u32;
    }
    (up, down, squares, triangle)
}

#[op]
#[example(9 => 3)]
#[example(7 => 0)]
#[example(200 => -1)]
#[example(-4 => -2)]
fn early_returns(n: i32) -> i32 {
    let limit = if n > 100 { return -1 } else { n };
    if limit < 2 {
        if limit < 0 {
            return -2;
        }
    } else {
        let mut divisor = 2;
        while divisor * divisor <= limit {
            if limit % divisor == 0 {
                return divisor;
            }
            divisor += 1;
        }
    }
    0
}

#[op]
#[example(0, 5.0 => (5.0, 5.0))]
#[example(9, 5.0 => (5.0, 3.0))]
#[example(-1, 5.0 => (5.0, 5.0))]
#[example(1, 5.0 => (5.0, 1.0))]
fn arrays<T: Float>(i: i8, x: T) -> (T, T) {
    let mut items = [1.0, 2.0, 3.0];
    let last = items[2];
    items[i] = x;
    (items[i], if i > 2 { last } else { items[0] })
}

#[op(helper)]
fn order<T: Num>(low: &mut T, high: &mut T) -> bool {
    if *low <= *high {
        return false;
    }
    (*low, *high) = (*high, *low);
    true
}

#[op]
#[example(3, 1, 2 => 2)]
fn median<T: Num>(mut a: T, b: T, mut c: T) -> T {
    let mut middle = (b, false);
    order(&mut a, &mut middle.0);
    middle.1 = order(&mut middle.0, &mut c);
    order(&mut a, &mut middle.0);
    middle.0
}

#[op]
#[example(5, 2 => (true, 2, 5))]
fn sort_pair<T: Num>(low: &mut T, high: &mut T) -> bool {
    order(low, high)
}

#[op]
#[example(1.5, 3 => (12.0, 4))]
fn mixed<T: Float, I: Int>(x: T, n: I) -> (T, I) {
    let pair = (x * T::powi(2.0, n), n + 1);
    let (sine, cosine) = if n > 0 { sincos(x) } else { sincos(-x) };
    (if sine > cosine + 2.0 { 0.0 } else { pair.0 }, pair.1)
}

/// It would never end for 0, which is also what an idle lane might hold.
#[op(helper)]
fn halvings(mut n: u32) -> u32 {
    let mut count = 0;
    while n & 1 == 0 {
        (n, count) = (n >> 1, count + 1);
    }
    count
}

#[op]
#[example(0 => 32)]
#[example(24 => 3)]
fn guarded_loop(n: u32) -> u32 {
    if n != 0 && halvings(n) < 32 {
        halvings(n)
    } else {
        32
    }
}

#[op]
#[domain(n = 1..=4_000_000_000)]
fn unguarded_loop(n: u32) -> u32 {
    halvings(n)
}

#[op]
#[example(1.0, 2 => 3.0)]
#[example(1e9, 2 => -1000000002.0)]
fn nested_rare_branches<T: Float>(x: T, n: u8) -> T {
    let mut y = x + n as T;
    if rare!(x > 3.0) {
        y = if rare!(n > 1) { -y } else { y * x };
    }
    y
}

device_tests! {
    fn no_value_makes_an_integer_op_fail(device) {
        let x = vector(device, &[i32::MIN, -7, 7])?;
        assert_eq!(x.div(-1)?.to_vec()?, [i32::MIN, 7, -7]);
        assert_eq!((x.div(0)?.to_vec()?, x.rem(0)?.to_vec()?), (vec![0; 3], vec![0; 3]));
        assert_eq!((x.floor_divide(0)?.to_vec()?, x.remainder(0)?.to_vec()?), (vec![0; 3], vec![0; 3]));
        assert_eq!(x.sub(1)?.to_vec()?, [i32::MAX, -8, 6]);
        assert_eq!(x.right_shift(-1)?.to_vec()?, [-1, -1, 0]);
        assert_eq!(x.left_shift(32)?.to_vec()?, [0; 3]);
        assert_eq!(vector(device, &[-1_i8, 1, 0, 2])?.pow(-3)?.to_vec()?, [-1, 1, 0, 0]);
    }

    fn only_the_lanes_that_reach_a_loop_enter_it(device) {
        assert_eq!(vector(device, &[8_u32, 0, 3])?.guarded_loop()?.to_vec()?, [3, 32, 0]);
        assert_eq!(vector(device, &[8_u32, 3])?.unguarded_loop()?.to_vec()?, [3, 0]);
    }

    fn an_update_has_the_broadcast_shape(device) {
        let (mut low, mut high) = (vector(device, &[5_i32, 1])?, vector(device, &[2])?);
        let error = low.sort_pair(&mut high).unwrap_err().to_string();
        assert_eq!(error, "sort_pair: an output has shape [1], but its result has shape [2]");
        assert_eq!(low.to_vec()?, [5, 1]);
    }
}

macro_rules! widest_op {
    ($($name:ident)*) => {
        #[op]
        fn thirty_one_inputs(first: f32, $($name: f32),*) -> f32 {
            first $(+ $name)*
        }
    };
}

widest_op!(a b c d e f g h i j k l m n o p q r s t u v w x y z aa bb cc dd);
