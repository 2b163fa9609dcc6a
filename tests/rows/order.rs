//! Every sum is pairwise over its terms in row-major order, whatever the layout, the batch, the threads and the device.

use crate::common::{assert_same, noise, pairwise, tensor};
use opsmith::Result;
use opsmith::prelude::*;

/// Of a row-major tensor, reduced along `axes`.
fn reduced(
    elements: &[f32],
    shape: &[usize],
    axes: &[usize],
    reduce: fn(&[f32]) -> f32,
) -> Vec<f32> {
    let kept = || (0..shape.len()).filter(|axis| !axes.contains(axis));
    let mut rows = vec![Vec::new(); kept().map(|axis| shape[axis]).product()];
    for (place, &element) in elements.iter().enumerate() {
        let index = |axis: usize| place / shape[axis + 1..].iter().product::<usize>() % shape[axis];
        rows[kept().fold(0, |row, axis| row * shape[axis] + index(axis))].push(element);
    }
    rows.iter().map(|row| reduce(row)).collect()
}

fn with_threads<R: Send>(threads: usize, run: impl FnOnce() -> R + Send) -> R {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.unwrap().install(run)
}

#[test]
fn any_axes_of_any_layout() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(15);
    crate::common::on_each_isa(|| {
        for _ in 0..150 {
            let mut shape: Vec<_> = (0..random.usize(0..=3))
                .map(|_| random.usize(1..6))
                .collect();
            shape.insert(
                random.usize(..=shape.len()),
                random.choice([0, 1, 7, 9, 64, 65, 300]).unwrap(),
            );
            let x = Tensor::from_vec(noise(&mut random, &shape), &shape[..])?;
            let mut order: Vec<_> = (0..shape.len()).collect();
            random.shuffle(&mut order);
            let step = random.choice([1, 1, -1, 2]).unwrap();
            let view =
                x.view()
                    .permute(&order[..])?
                    .slice_axis(random.usize(..shape.len()), .., step)?;
            order.retain(|_| random.bool());
            let expected = |reduce| Ok(reduced(&view.to_vec()?, view.shape(), &order, reduce));
            assert_same(&view.sum(&order)?.to_vec()?, &expected(pairwise)?);
            let largest = |row: &[f32]| row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            assert_same(&view.amax(&order)?.to_vec()?, &expected(largest)?);
        }
        Ok(())
    })
}

#[test]
fn threads_share_rows_and_parts_of_rows() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(16);
    for (shape, axis) in [
        ([1, 700_001], 1),
        ([3, 200_003], 1),
        ([130_001, 5], 0),
        ([523, 1301], 0),
        ([20_011, 33], 1),
    ] {
        let elements = noise(&mut random, &shape);
        let x = Tensor::from_vec(elements.clone(), shape)?;
        let expected = reduced(&elements, &shape, &[axis], pairwise);
        for threads in [1, 5] {
            assert_same(&with_threads(threads, || x.sum(axis))?.to_vec()?, &expected);
        }
    }
    Ok(())
}

#[test]
fn a_row_with_gaps_is_taken_a_run_at_a_time() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(20);
    for shape in [[3, 5, 1536], [7, 2, 512], [5, 3, 4096]] {
        let elements = noise(&mut random, &shape);
        let x = Tensor::from_vec(elements.clone(), shape)?;
        let expected = reduced(&elements, &shape, &[0, 2], pairwise);
        let without_gaps = x.permute([1, 0, 2])?.cast::<f32>()?.softmax([1, 2])?;
        for threads in [1, 3] {
            let (sums, shares) = with_threads(threads, || (x.sum([0, 2]), x.softmax([0, 2])));
            assert_same(&sums?.to_vec()?, &expected);
            assert_same(
                &shares?.permute([1, 0, 2])?.to_vec()?,
                &without_gaps.to_vec()?,
            );
        }
    }
    Ok(())
}

#[test]
fn several_passes_share_one_long_row() -> Result<()> {
    let elements = noise(&mut fastrand::Rng::with_seed(17), &[60_001]);
    let largest = elements.iter().copied().fold(f32::MIN, f32::max);
    let exponentials: Vec<_> = elements.iter().map(|x| exp(x - largest)).collect();
    let share = 1.0 / pairwise(&exponentials);
    let mut x = Tensor::from_vec(elements, [60_001])?;
    with_threads(3, || x.softmax_assign(0))?;
    assert!(
        x.to_vec()?
            .into_iter()
            .eq(exponentials.iter().map(|e| e * share))
    );
    Ok(())
}

#[test]
fn threads_share_the_sum_for_a_weight() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(18);
    for shape in [[3001, 33], [41, 2500]] {
        let [x, dy] = [(); 2].map(|()| noise(&mut random, &shape));
        let expected = reduced(&dy, &shape, &[0], pairwise);
        let (x, dy) = (Tensor::from_vec(x, shape)?, Tensor::from_vec(dy, shape)?);
        let mut dbias = Tensor::zeros([shape[1]])?;
        let bias = dbias.clone();
        with_threads(3, || {
            x.layer_norm_backward_into(
                1.0,
                &bias,
                -1,
                1e-5,
                &dy,
                None,
                None,
                Some(dbias.view_mut()),
            )
        })?;
        assert_same(&dbias.to_vec()?, &expected);
    }
    Ok(())
}

fn check_gradient_sums<D: Device>(device: &D) -> Result<()> {
    let (mut random, shape) = (fastrand::Rng::with_seed(19), [5, 3, 67]);
    let [x, terms] = [(); 2].map(|()| noise(&mut random, &shape));
    let (x, dy) = (tensor(device, &x, &shape)?, tensor(device, &terms, &shape)?);
    for summed in [&[0, 1][..], &[2], &[0, 2], &[1], &[0, 1, 2]] {
        let kept = [0, 1, 2].map(|axis| {
            if summed.contains(&axis) {
                1
            } else {
                shape[axis]
            }
        });
        let bias = Tensor::<f32, D>::zeros_on(device, kept)?;
        let expected = reduced(&terms, &shape, summed, pairwise);
        assert_same(&x.add_backward(&bias, &dy)?.1.to_vec()?, &expected);
        assert_same(
            &x.layer_norm_backward(&x, &bias, -1, 1e-5, &dy)?
                .2
                .to_vec()?,
            &expected,
        );
    }
    Ok(())
}

#[test]
fn gradients_are_summed_in_the_same_order() -> Result<()> {
    on_every_device!(check_gradient_sums);
    Ok(())
}

device_tests! {
    fn an_empty_row_has_the_identities(device) {
        let x = tensor::<f32, _>(device, &[], &[2, 0])?;
        assert_same(&x.sum(1)?.to_vec()?, &[0.0; 2]);
        assert_same(&x.mean(1)?.to_vec()?, &[f32::NAN; 2]);
        assert_same(&x.amax(1)?.to_vec()?, &[f32::NEG_INFINITY; 2]);
        assert_eq!(tensor::<i8, _>(device, &[], &[0, 2])?.amin(0)?.to_vec()?, [i8::MAX; 2]);
        assert_eq!(x.sum(0)?.shape(), [1, 0]);
    }

    fn extremes_keep_a_nan_and_order_zeros(device) {
        let x = tensor(device, &[1.0, -f32::NAN, f32::NAN, f32::INFINITY, -0.0, 0.0, 0.0, -0.0], &[4, 2])?;
        assert_same(&x.amax(1)?.to_vec()?, &[f32::NAN, f32::NAN, 0.0, 0.0]);
        assert_same(&x.amin(1)?.to_vec()?, &[f32::NAN, f32::NAN, -0.0, -0.0]);
    }

    fn integers_wrap_and_halves_round_once(device) {
        assert_eq!(tensor(device, &[100_i8, 100, 100], &[3])?.sum(0)?.to_vec()?, [44]);
        assert_eq!(tensor(device, &[bf16::ONE; 1000], &[1000])?.sum(0)?.to_vec()?, [bf16::from_f32(1000.0)]);
    }
}
