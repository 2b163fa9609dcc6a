//! Indices and arguments that have effects.

use crate::common::vector;
use opsmith::prelude::*;

const TABLE: [f32; 4] = [1.0, 2.0, 4.0, 8.0];
const LENGTH: usize = 4;

#[op(helper)]
fn next(cursor: &mut u32) -> u32 {
    *cursor += 1;
    *cursor
}

#[op(helper)]
fn set(slot: &mut u32, value: u32) {
    *slot = value;
}

#[op]
fn effects(x: u32) -> (u32, u32, u32) {
    let (mut n, mut a) = (0, [0, 0, 0]);
    a[next(&mut n)] += x;
    let once = 10 * a[1] + n;
    set(&mut a[n], next(&mut n));
    let early = 10 * a[1] + a[2];
    (
        once,
        early,
        a[{
            a[1] = x;
            1
        }],
    )
}

device_tests! {
    fn a_place_is_evaluated_once_and_in_order(device) {
        let (once, early, late) = vector(device, &[7_u32])?.effects()?;
        assert_eq!([once.to_vec()?, early.to_vec()?, late.to_vec()?], [[71], [20], [7]]);
    }
}

#[test]
fn an_index_that_a_guard_keeps_in_range_is_accepted() {
    #[op(helper)]
    fn guarded(count: u64) -> f32 {
        let mut sum = 0.0;
        for i in 0..=LENGTH {
            if i > 0 {
                sum += TABLE[i - 1];
            }
            if count > 0 && i < TABLE.len() {
                sum += TABLE[i];
            }
            if i < count {
                sum += TABLE[i];
            }
            if i % 4 == 1 {
                sum += TABLE[i + 2];
            }
            sum += TABLE[i.wrapping_sub(1) & 3];
        }
        if LENGTH > 4 {
            sum += TABLE[4];
        }
        if LENGTH % 2 == 1 && count > 0 {
            sum += TABLE[LENGTH];
        }
        for i in 0..100 {
            if i == LENGTH {
                return sum;
            }
            sum += TABLE[i];
        }
        0.0
    }
    assert_eq!(guarded(2), 15.0 + 15.0 + 3.0 + 8.0 + 23.0 + 15.0);
}
