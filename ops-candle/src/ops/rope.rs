//! Rotary position embedding. Its op writes the two halves of one tensor, which `call!` can't ask for.

use crate::memory::{Lent, Memory, Stored, borrowed};
use crate::operand::{Operand, Output};
use crate::signature::{Input, Signature};
use crate::{__dispatch, run};
use candle_core::{D, Error, Result, Tensor, bail};
use opsmith::{Float, op};
use std::borrow::Cow;

#[op]
fn rotate<T: Float>(a: T, b: T, cos: T, sin: T) -> (T, T) {
    (a * cos - b * sin, a * sin + b * cos)
}

/// Rotates each pair of an element in the first half of a head and its like in the second, as
/// [`candle_nn::rotary_emb::rope`].
///
/// `xs` is `[batch, heads, positions, width]`. `cos` and `sin` are `[positions, width / 2]`, or have
/// the batch before that, and may have more positions than are needed.
#[inline]
pub fn rope(xs: &Tensor, cos: &Tensor, sin: &Tensor) -> Result<Tensor> {
    const fn input(name: &'static str) -> Input {
        Input {
            name,
            dtype: None,
            is_updated: false,
            is_table: false,
        }
    }
    const SIGNATURE: Signature = Signature {
        op: "rope",
        inputs: &[input("xs"), input("cos"), input("sin")],
    };
    let [result] = run::call(
        &SIGNATURE,
        &[xs, &*table(xs, "cos", cos)?, &*table(xs, "sin", sin)?],
        |context, operands| {
            __dispatch!(context, [], |memory| { forward::<T, _>(memory, operands) })
        },
        |context, operands| {
            __dispatch!(context, [], |memory| { backward::<T, _>(memory, operands) })
        },
    )?;
    Ok(result)
}

/// The rows that `xs` needs, in a shape that broadcasts to its halves.
fn table<'t>(xs: &Tensor, name: &str, table: &'t Tensor) -> Result<Cow<'t, Tensor>> {
    let (batch, _, positions, width) = xs.dims4()?;
    let fits = |rows: usize, half: usize| rows >= positions && 2 * half == width;
    let rows = || table.narrow(D::Minus2, 0, positions);
    match *table.dims() {
        [length, half] if length == positions && fits(length, half) => Ok(Cow::Borrowed(table)),
        [length, half] if fits(length, half) => rows().map(Cow::Owned),
        [count, length, half] if count == batch && fits(length, half) => {
            rows()?.unsqueeze(1).map(Cow::Owned)
        }
        _ => bail!(
            "rope: `{name}` has the shape {:?}, but `xs` of {:?} needs half its width, for each of its positions",
            table.shape(),
            xs.shape()
        ),
    }
}

fn forward<T: Float + Stored, M: Memory>(memory: &M, operands: &[Operand]) -> Result<[Output; 1]> {
    let lend = |position: usize| operands[position].lend::<T, M>(memory);
    let (x, cos, sin) = (lend(0)?, lend(1)?, lend(2)?);
    let mut x = x.view();
    let mut cos = cos.view();
    let mut sin = sin.view();
    let (x, cos, sin) = (
        &*borrowed(&mut x)?,
        &*borrowed(&mut cos)?,
        &*borrowed(&mut sin)?,
    );
    let mut y = opsmith::Tensor::zeros_on(memory.device(), x.shape()).map_err(Error::wrap)?;
    let half = x.shape()[3] / 2;
    let mut inputs = x.split_at(3, half);
    let mut outputs = y.view_mut().split_at(3, half);
    let ((a, b), (first, second)) = (&*borrowed(&mut inputs)?, borrowed(&mut outputs)?);
    a.rotate_into(b, cos, sin, first, second)
        .map_err(Error::wrap)?;
    drop(outputs);
    Ok([Output::new(memory, y)?])
}

fn backward<T: Float + Stored, M: Memory>(memory: &M, operands: &[Operand]) -> Result<Vec<Output>> {
    let lend = |position: usize| operands[position].lend::<T, M>(memory);
    let (x, cos, sin, dy) = (lend(0)?, lend(1)?, lend(2)?, lend(3)?);
    let gradient = |position: usize| operands[position].gradient::<T, M>(memory);
    let (mut dx, mut dcos, mut dsin) = (gradient(0)?, gradient(1)?, gradient(2)?);
    let mut fill = || {
        let x = x.view()?;
        let half = x.shape()[3] / 2;
        let ((a, b), (dfirst, dsecond)) = (x.split_at(3, half)?, dy.view()?.split_at(3, half)?);
        let halves = dx.as_mut().map(|dx| dx.view_mut().split_at(3, half));
        let (da, db) = halves.transpose()?.unzip();
        let [to_cos, to_sin] =
            [&mut dcos, &mut dsin].map(|to| to.as_mut().map(opsmith::Tensor::view_mut));
        a.rotate_backward_into(
            b,
            cos.view()?,
            sin.view()?,
            dfirst,
            dsecond,
            da,
            db,
            to_cos,
            to_sin,
        )
    };
    fill().map_err(Error::wrap)?;
    let gradients = [dx, dcos, dsin].into_iter().flatten();
    gradients
        .map(|buffer| Output::new(memory, buffer))
        .collect()
}
