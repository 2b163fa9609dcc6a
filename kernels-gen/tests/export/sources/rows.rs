//! Row ops with the roles that the standard ones lack.

use opsmith::prelude::*;

/// Both kinds of `&mut`, an index, and a sum of bytes.
#[op]
#[no_grad]
pub fn track(
    x: &mut f32,
    running: &mut PerRow<f32>,
    row: Row,
    #[param] momentum: f32,
    #[index] i: u64,
) -> PerRow<u8> {
    let old = *running;
    *running += momentum * (row.mean(*x) - old);
    *x += old;
    row.sum(i as u8)
}

/// It reduces nothing, so no sum keeps its threads in step.
#[op]
#[no_grad]
pub fn advance(x: f32, start: &mut PerRow<f32>, row: Row) -> f32 {
    let old = *start;
    *start += row.len() as f32;
    x + old + row.position() as f32
}

#[op]
#[no_grad]
pub fn extremes(x: f32, row: Row) -> (PerRow<f32>, PerRow<f32>) {
    (row.max(x), row.min(x))
}
