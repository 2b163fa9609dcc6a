//! Rotary position embedding. Its op writes the two halves of one tensor, which `call!` can't ask for.

use crate::memory::{Memory, Stored};
use crate::operand::{Operand, Output};
use crate::signature::{Input, Signature};
use crate::{__dispatch, run};
use candle_core::{D, Error, Result, Tensor, bail};
use opsmith::{Device, Float, View, ViewMut, op};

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
        &[xs, &table(xs, "cos", cos)?, &table(xs, "sin", sin)?],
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
fn table(xs: &Tensor, name: &str, table: &Tensor) -> Result<Tensor> {
    let (batch, _, positions, width) = xs.dims4()?;
    let fits = |rows: usize, half: usize| rows >= positions && 2 * half == width;
    let rows = || table.narrow(D::Minus2, 0, positions);
    match *table.dims() {
        [length, half] if fits(length, half) => rows(),
        [count, length, half] if count == batch && fits(length, half) => rows()?.unsqueeze(1),
        _ => bail!(
            "rope: `{name}` has the shape {:?}, but `xs` of {:?} needs half its width, for each of its positions",
            table.shape(),
            xs.shape()
        ),
    }
}

fn halves<'a, T: Float, D: Device>(x: &View<'a, T, D>) -> Result<[View<'a, T, D>; 2]> {
    let halves = x.split_at(3, x.shape()[3] / 2);
    Ok(halves.map_err(Error::wrap)?.into())
}

fn halves_mut<T: Float, D: Device>(
    x: &mut opsmith::Tensor<T, D>,
) -> Result<[ViewMut<'_, T, D>; 2]> {
    let half = x.shape()[3] / 2;
    Ok(x.view_mut().split_at(3, half).map_err(Error::wrap)?.into())
}

fn forward<T: Float + Stored, M: Memory>(memory: &M, operands: &[Operand]) -> Result<[Output; 1]> {
    let view = |position: usize| operands[position].view::<T, M>(memory);
    let (x, cos, sin) = (view(0)?, view(1)?, view(2)?);
    let mut y = opsmith::Tensor::zeros_on(memory.device(), x.0.shape()).map_err(Error::wrap)?;
    let ([a, b], [first, second]) = (halves(&x.0)?, halves_mut::<T, _>(&mut y)?);
    a.rotate_into(b, &cos.0, &sin.0, first, second)
        .map_err(Error::wrap)?;
    Ok([Output::new(memory, y)?])
}

fn backward<T: Float + Stored, M: Memory>(memory: &M, operands: &[Operand]) -> Result<Vec<Output>> {
    let view = |position: usize| operands[position].view::<T, M>(memory);
    let (x, cos, sin, dy) = (view(0)?, view(1)?, view(2)?, view(3)?);
    let gradient = |position: usize| operands[position].gradient::<T, M>(memory);
    let (mut dx, mut dcos, mut dsin) = (gradient(0)?, gradient(1)?, gradient(2)?);
    let ([a, b], [dfirst, dsecond]) = (halves(&x.0)?, halves(&dy.0)?);
    let [da, db] = match &mut dx {
        Some(dx) => halves_mut(dx)?.map(Some),
        None => [None, None],
    };
    let [to_cos, to_sin] =
        [&mut dcos, &mut dsin].map(|to| to.as_mut().map(opsmith::Tensor::view_mut));
    a.rotate_backward_into(b, &cos.0, &sin.0, dfirst, dsecond, da, db, to_cos, to_sin)
        .map_err(Error::wrap)?;
    let gradients = [dx, dcos, dsin].into_iter().flatten();
    gradients
        .map(|buffer| Output::new(memory, buffer))
        .collect()
}
