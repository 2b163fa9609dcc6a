//! `call!` on ops that update tensors in place.

use crate::oracle::{assert_refused, flat, values};
use candle_core::*;
use opsmith_candle::prelude::*;

fn exchange(a: &Tensor, b: &Tensor, step: &Tensor) -> Result<Tensor> {
    #[op]
    fn exchange<T: Float>(a: &mut T, b: &mut T, step: T) -> T {
        let old = *a;
        *a = *b + step;
        *b = old + step;
        old
    }
    call!(exchange::<f32>(&mut a, &mut b, &step) -> T)
}

fn vector(elements: &[f32]) -> Result<Tensor> {
    Tensor::new(elements, &Device::Cpu)
}

#[test]
fn an_update_writes_only_the_elements_of_its_view() -> Result<()> {
    let matrix = vector(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?.reshape((2, 3))?;
    let column = matrix.narrow(1, 1, 1)?.squeeze(1)?;
    let other = Var::from_tensor(&vector(&[10.0, 20.0])?)?;
    let old = exchange(&column, &other, &vector(&[0.5])?)?;
    assert_eq!(flat(&old)?, [2.0, 5.0]);
    assert_eq!(flat(&matrix)?, [1.0, 10.5, 3.0, 4.0, 20.5, 6.0]);
    assert_eq!(flat(&other)?, [2.5, 5.5]);
    assert_refused(old.backward(), "backward is not supported for exchange");

    call!(neg_assign::<f32>(&mut matrix.get(1)?))?;
    assert_eq!(flat(&matrix)?, [1.0, 10.5, 3.0, -4.0, -20.5, -6.0]);
    Ok(())
}

#[test]
fn an_update_that_would_spoil_another_value_is_refused() -> Result<()> {
    let fresh = || values(&[2], DType::F32);
    let (a, b) = (fresh()?, fresh()?);
    assert_refused(
        exchange(&a, &a.detach(), &b),
        "exchange: `a` is updated, but shares its storage with `b`: use `copy`",
    );
    assert_refused(
        exchange(&a, &b, &b.narrow(0, 1, 1)?),
        "exchange: `b` is updated, but shares its storage with `step`: use `copy`",
    );
    assert_refused(
        exchange(&a, &Var::from_tensor(&b)?.exp()?, &b),
        "exchange: `b` can't be updated, as a backward pass may need it: call an op that returns its result",
    );
    let repeated = vector(&[1.0])?.broadcast_as(2)?;
    assert!(exchange(&a, &repeated, &b).is_err());
    assert!(exchange(&a, &vector(&[1.0])?, &b).is_err());
    assert_eq!(flat(&a)?, flat(&fresh()?)?);
    Ok(())
}

#[test]
fn threads_may_update_the_same_tensors_in_any_order() -> Result<()> {
    let (a, b, one) = (vector(&[0.0])?, vector(&[0.0])?, vector(&[1.0])?);
    let repeat = |work: &dyn Fn() -> Result<Tensor>| (0..2000).try_for_each(|_| work().map(drop));
    std::thread::scope(|scope| {
        let reversed = scope.spawn(|| repeat(&|| exchange(&b, &a, &one)));
        let reader = scope.spawn(|| repeat(&|| &b + &a));
        repeat(&|| exchange(&a, &b, &one))?;
        reversed.join().unwrap().and(reader.join().unwrap())
    })?;
    assert_eq!([flat(&a)?, flat(&b)?], [[4000.0]; 2]);
    Ok(())
}
