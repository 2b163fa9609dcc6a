//! Calls that are large enough to be shared among threads.

use opsmith::Result;
use opsmith::prelude::*;
use rayon::prelude::*;

#[op]
fn plus_position(x: u64, #[index] position: u64) -> u64 {
    x + position
}

#[test]
fn threads_cover_each_element_once() -> Result<()> {
    let (rows, columns) = (1201, 1003);
    let x = Tensor::from_vec(
        (0..rows * columns).map(|i| i as u64).collect(),
        [rows, columns],
    )?;
    let transposed: Vec<_> = (0..rows * columns)
        .map(|i| (i % rows * columns + i / rows + i) as u64)
        .collect();
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(5)
        .build()
        .unwrap();
    assert!(pool.install(|| x.t().plus_position())?.into_vec()? == transposed);
    let mut doubled = x.clone();
    pool.install(|| doubled.add_assign(&x))?;
    assert!(
        doubled
            .into_vec()?
            .into_iter()
            .zip(0..)
            .all(|(found, i)| found == 2 * i)
    );
    Ok(())
}

#[test]
fn calls_from_inside_rayon_may_write_interleaved_views() -> Result<()> {
    let mut x = Tensor::<u64>::zeros([900_000, 2])?;
    let (even, odd) = x.view_mut().split_at(1, 1)?;
    [(even, 1), (odd, 2)]
        .into_par_iter()
        .try_for_each(|(mut column, amount)| column.add_assign(amount))?;
    assert!(x.into_vec()?.chunks(2).all(|row| row == [1, 2]));
    Ok(())
}
