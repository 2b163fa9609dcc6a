//! `match`, loops, exits, iterators and closures.

use constants::*;
use opsmith::prelude::*;

mod constants {
    pub const LIMIT: i32 = 7;
    pub const TAPS: [f32; 5] = [0.5, -1.0, 0.25, 2.0, -0.125];
    pub const STRIDE: usize = 2;
}

twice! {
    #[op]
    fn patterns(a: i32, b: i32) -> (i32, bool) {
        let kind = match (a, b % 3 == 0) {
            (i32::MIN..-5, _) => 0,
            (-5 | -3..=-1, true) => 1,
            (LIMIT, _) => 2,
            (n @ 0..LIMIT, false) if n > b => n * 10,
            (.., true) => 4,
            (_, false) => 5,
        };
        // The guard is tried again for the second alternative.
        let either = match (a, b) {
            (1..=4, n) | (n, 1..=4) if n > 2 => n,
            _ => -1,
        };
        let full = match b as u8 {
            0..=127 => 1,
            b'\x80' | 129..=u8::MAX => 2,
        };
        (kind + 100 * either + 10_000 * full, matches!(a - b, -2..=2 | 9 if b != 0) || (3..6).contains(&a))
    }

    #[op]
    fn conditional_bindings(a: i32, b: i32) -> i32 {
        let Some(quotient) = a.checked_div(b) else { return -77 };
        let mut total = 0;
        if let Some(left) = (a as u8).checked_sub(b as u8) && left < 200 && let 0..=3 = left % 7 {
            total += left as i32;
        } else if let (0, _) | (_, 0) = (quotient, a % 2) {
            total -= 1000;
        }
        let mut left = b as u8 % 16;
        while let Some(next) = left.checked_sub(3) {
            (left, total) = (next, total + 10_000);
        }
        total
    }

    #[op]
    #[domain(a = -12..=12, b = -12..=12)]
    fn labelled(a: i32, b: i32) -> (i32, i32, i32) {
        let (mut sum, mut rounds) = (0, 0);
        'rows: for row in 0..a {
            for column in 0..6 {
                if column == b {
                    continue 'rows;
                }
                if row * column > 20 {
                    break 'rows;
                }
                sum += match (row + column) % 4 {
                    0 => continue,
                    1 if row > 5 => break,
                    rest => rest,
                };
            }
            sum *= 2;
        }
        let (found, at) = 'search: loop {
            rounds += 1;
            let mut inner = rounds;
            while inner < 9 {
                inner += 2;
                if inner == a + b {
                    break 'search (inner, rounds);
                }
                if inner * rounds == b + 8 {
                    return (-1, sum, rounds);
                }
            }
            if rounds == 5 {
                break (0, -1);
            }
        };
        let sign = 'sign: {
            if a < 0 {
                break 'sign -1;
            }
            sum += 1;
            1
        };
        (sum * sign, found, at + 2 * loop { break 3 })
    }

    #[op]
    #[domain(a = -12..=12, b = -12..=12)]
    fn ranges(a: i32, b: i32) -> (i32, u64, u32) {
        let mut hash: i32 = 0;
        for i in (a..=b).rev() {
            hash = hash.wrapping_mul(3).wrapping_add(i);
        }
        for (position, i) in (a..b).step_by(3).enumerate().rev() {
            hash = hash.wrapping_mul(5).wrapping_add(i * position as i32);
        }
        for i in (-4..LIMIT).rev().step_by(STRIDE) {
            hash = hash.wrapping_mul(7).wrapping_add(i ^ a);
        }
        for i in a.. {
            if i >= b {
                break;
            }
            hash ^= i;
        }
        // It ends at its type's greatest value.
        let high = (250 + a.rem_euclid(6) as u8..=u8::MAX).map(|i| i as u64).sum::<u64>();
        let stepped: u32 = (1..20_u32).step_by(b.unsigned_abs() as usize + 1).map(|i| i % 5 + 1).product();
        (hash, high, stepped)
    }

    #[op]
    fn iterators(x: f32, y: f32) -> f32 {
        let powers = [1.0, x, x * x].map(|power| power * y);
        let dot: f32 = TAPS.iter().zip(powers).map(|(&tap, power)| tap * power).sum();
        let horner = TAPS.iter().rev().fold(0.0, |sum, tap| sum * x + *tap);
        let mut weighted = powers.iter().copied().map(f32::abs).fold(0.0, f32::max);
        for (position, power) in powers.iter().enumerate().rev() {
            if *power > 9.0 {
                break;
            }
            weighted += (position + 1) as f32 * power;
        }
        for (tap, power) in TAPS.into_iter().step_by(2).zip(&powers).rev() {
            weighted = weighted * 0.5 + tap * power;
        }
        dot + horner + weighted + TAPS.map(|tap| tap * y).iter().sum::<f32>()
    }

    #[op]
    fn closures(x: f32, y: f32) -> f32 {
        let mut scale = 2.0;
        let scaled = move |v: f32| v * scale;
        scale += y;
        let x_plus = |v| x + v;
        let x = 100.0;
        let mut calls = 0;
        let mut counted = |v: f32| -> f32 {
            if v < 0.0 {
                return -v * v;
            }
            calls += 1;
            scaled(v)
        };
        let sum = counted(x_plus(y)) + counted(y);
        let multiplier = |by: f32| move |v: f32| v * by;
        let triple = multiplier(3.0);
        sum + triple(scale) + x * calls as f32
    }

    #[op]
    #[domain(x = 0.5..=9.0, y = 0.0..=6.0)]
    fn run_time_loops(x: f64, y: f64) -> f64 {
        let mut root = x;
        while (root * root - x).abs() > 1e-12 * x {
            root = 0.5 * (root + x / root);
        }
        let mut power = 1.0;
        for _ in 0..y as u32 {
            power *= x;
        }
        root + power * y
    }
}

#[test]
fn bodies_mean_what_they_do_in_rust() {
    assert_agree!(-12..=12, -12..=12 => patterns conditional_bindings labelled ranges);
    let floats = [-3.5, -0.0, 0.0, 0.75, 2.0, 4.25];
    assert_agree!(floats, floats => iterators closures);
    assert_agree!([0.5, 2.0, 9.0], [0.0, 1.5, 6.0] => run_time_loops);
}

#[op(helper)]
fn repeated(x: f32, #[param] times: u8) -> f32 {
    (0..times).fold(1.0, |product, _| product * x)
}

#[op]
#[domain(x = -1.5..=1.5, times = 0..=9)]
fn counted_by_each_lane(x: f32, times: u8) -> f32 {
    repeated(x, times)
}

#[test]
fn a_count_differs_from_lane_to_lane() -> opsmith::Result<()> {
    let times: Vec<_> = (0..40_u8).map(|lane| lane * 5 % 9).collect();
    let counts = Tensor::from_vec(times.clone(), [40])?;
    let x = Tensor::from_vec(vec![2.0_f32; 40], [40])?;
    let slopes = times
        .iter()
        .map(|&n| f32::from(n) * 2.0_f32.powi(i32::from(n) - 1));
    assert_eq!(
        x.counted_by_each_lane_grad(&counts)?.to_vec()?,
        Vec::from_iter(slopes)
    );
    Ok(())
}

/// An early return for each of some numbers, each of which reads a variable from before the last, and an arm for each.
macro_rules! long_chains {
    ($($n:literal)*) => {
        #[op(helper)]
        fn many_returns(x: u32) -> u32 {
            let mut passed = 0;
            $(
                let next = passed + 1;
                if x == $n { return next; }
                passed = next + 1;
            )*
            passed
        }

        #[op(helper)]
        fn many_arms(x: u32) -> (u32, bool) {
            match x {
                $($n | 999 if x < 500 => (2 * $n, true),)*
                _ => (0, false),
            }
        }
    };
}

long_chains!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24
    25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49
    50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71 72 73 74
    75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98 99
    100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117 118 119 120 121 122 123 124
    125 126 127 128 129 130 131 132 133 134 135 136 137 138 139 140 141 142 143 144 145 146 147 148 149
    150 151 152 153 154 155 156 157 158 159 160 161 162 163 164 165 166 167 168 169 170 171 172 173 174
    175 176 177 178 179 180 181 182 183 184 185 186 187 188 189 190 191 192 193 194 195 196 197 198 199
);

#[op]
#[domain(x = 0..=220)]
fn long_chains_of_both(x: u32) -> u32 {
    many_returns(x) + 1000 * many_arms(x).0
}

#[test]
fn chains_of_exits_and_arms_may_be_long() {
    for x in 0..220 {
        let expected = if x < 200 { 2 * x + 1 + 2000 * x } else { 400 };
        assert_eq!(long_chains_of_both(x), expected);
    }
}
