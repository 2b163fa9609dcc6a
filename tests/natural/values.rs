//! Tuples, arrays and `Option`s, through calls and from constants.

use constants::*;
use opsmith::prelude::*;

mod constants {
    pub const MATRIX: [[f32; 3]; 3] = [[1.0, 2.0, -1.0], [0.5, 0.0, 3.0], [-2.0, 1.5, 0.25]];
    pub const LUMA: [f32; 3] = [0.25, 0.5, 0.125];
    pub const CUBE: [[[u8; 2]; 3]; 2] = [[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]];
    pub const KNOTS: [(u32, f32); 3] = [(1, 0.5), (4, -2.0), (9, 3.0)];
    pub const ORIGIN: (i32, i32) = (3, -4);
    pub const FLOOR: Option<i32> = Some(-2);

    pub struct Settings {
        pub offset: i32,
    }

    pub const SETTINGS: Settings = Settings { offset: 11 };
}

twice! {
    #[op(helper)]
    #[example((1.0, 2.0), (3.0, 4.0) => (-5.0, 10.0))]
    fn times((a, b): (f32, f32), other: (f32, f32)) -> (f32, f32) {
        (a * other.0 - b * other.1, a * other.1 + b * other.0)
    }

    #[op(helper)]
    #[example(&[1.0, 2.0, 3.0], [1.0, 0.0, 2.0] => 7.0)]
    fn dot(a: &[f32; 3], b: [f32; 3]) -> f32 {
        a.iter().zip(b).map(|(a, b)| a * b).sum()
    }

    #[op(helper)]
    fn transformed(v: [f32; 3]) -> [f32; 3] {
        let mut out = [0.0; 3];
        for (i, row) in MATRIX.into_iter().enumerate() {
            out[i] = dot(&v, row);
        }
        out
    }

    #[op(helper)]
    fn rotate(v: &mut [f32; 3], state: &mut (u32, f32)) {
        [v[0], v[1], v[2]] = [v[1], v[2], v[0]];
        *state = (state.0 + 1, state.1 * v[0]);
    }

    #[op(helper)]
    #[example(4.0 => (1, [Some(2.0), None]))]
    fn roots(x: f32) -> (u8, [Option<f32>; 2]) {
        let root = |v: f32| (v > 1.0).then(|| v.sqrt());
        (1, [root(x), root(-x)])
    }

    #[op]
    fn through_calls(x: f32, y: f32) -> (f32, f32) {
        let mut z = times(times((x, y), (1.0, 0.5)), (y, 2.0));
        for _ in 0..2 {
            if z.0 < 1.0 {
                z = times(z, (0.5, x));
            }
        }
        z.1 += 1.0;
        let v = transformed(transformed([x, y, 1.0]));
        let [first, ..] = v;
        let mut halves = v.map(|item| item * 0.5);
        let mut state = (0, y);
        rotate(&mut halves, &mut state);
        halves[(x > 0.0) as usize] = first;
        let chosen = v[if y > 1.0 { 2 } else { state.0 as usize }];
        (z.0 + dot(&halves, LUMA) + chosen, z.1 + state.1 + v.len() as f32)
    }

    #[op]
    fn options(x: f32, y: f32) -> f32 {
        let (count, [above, below]) = roots(x);
        let mut best = None;
        for (position, root) in roots(y).1.into_iter().enumerate() {
            if let Some(root) = root {
                best = Some((position, root));
            }
        }
        let found = match best {
            Some((0, root)) => root,
            Some((_, root)) => -root,
            None => 0.25,
        };
        let either = above.or(below).filter(|&root| root < 2.0).map_or(7.0, |root| root * y);
        let flags = above.is_some() as u8 + 2 * (below == None) as u8 + 4 * best.is_some_and(|best| best.0 == 1) as u8;
        found + either + above.map(|root| root + 1.0).unwrap_or(y) + (count + flags) as f32
    }

    #[op]
    fn nested_constants(a: i32, b: i32) -> (u8, f32, i32) {
        let (i, j) = (a.rem_euclid(2) as usize, b.rem_euclid(3) as usize);
        let mut grid = [[0_u8; 2]; 3];
        grid[j][i] = CUBE[i][j][1] + CUBE[1][j][i];
        for [low, high] in CUBE[i] {
            grid[0][1] += high - low;
        }
        let mut knot = KNOTS[j].1 + MATRIX[j][i] * MATRIX[1].len() as f32;
        for &(at, value) in &KNOTS {
            if a > at as i32 {
                knot += value;
            }
        }
        let offset = match (a, b) {
            ORIGIN => SETTINGS.offset,
            other if other == (0, 1) => ORIGIN.1,
            _ => FLOOR.map_or(a, |floor| a.max(floor)),
        };
        (grid[j][1] * 3 + grid[0][i], knot, offset)
    }
}

#[test]
fn bodies_mean_what_they_do_in_rust() {
    let floats = [-9.0, -1.5, 0.0, 0.75, 2.25, 4.25];
    assert_agree!(floats, floats => through_calls options);
    assert_agree!(-5..=10, -5..=5 => nested_constants);
}

const PRECISE: [[f64; 2]; 2] = [[0.1, 0.2], [0.3, 0.4]];

#[op(helper)]
fn weigh<T: Float>(weights: [T; 2], x: T) -> [T; 2] {
    weights.map(|weight| (weight * x).min(T::MAX))
}

#[op(helper)]
fn largest<T: Float>(_: T) -> T {
    T::MAX
}

/// A table of f64 takes the type that it needs, item by item or row by row.
#[op]
fn adapted<T: Float>(x: T) -> (T, bool) {
    let mut sum = x;
    for [a, b] in PRECISE {
        sum = sum * a + b;
    }
    let [low, high] = weigh(PRECISE[1], x);
    (sum + low, largest(high) < 1e5)
}

#[test]
fn constants_adapt_and_halves_keep_their_limits() -> opsmith::Result<()> {
    assert_eq!(
        adapted(2.0_f64),
        ((2.0 * 0.1 + 0.2) * 0.3 + 0.4 + 0.3 * 2.0, false)
    );
    assert_eq!(
        adapted(2.0_f32),
        ((2.0 * 0.1 + 0.2) * 0.3 + 0.4 + 0.3 * 2.0, false)
    );
    assert_eq!(Tensor::scalar(f16::ONE).adapted()?.1.to_vec()?, [true]);
    Ok(())
}

#[op(helper)]
fn beyond(i: i32, j: i32) -> (u8, f32) {
    (CUBE[i][j][0], transformed([1.0, 0.0, 0.0])[j])
}

#[test]
fn each_index_is_clamped() {
    assert_eq!(beyond(0, 9), (5, -2.0));
    assert_eq!(beyond(7, -1), (7, 1.0));
}
