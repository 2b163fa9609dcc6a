//! Rows on which the textbook formulas overflow, cancel or round a result away.

use crate::common::{assert_close, assert_same, vector};
use opsmith::Result;
use opsmith::prelude::*;

const INFINITY: f32 = f32::INFINITY;
const LN_2: f64 = std::f64::consts::LN_2;
/// `ln(1 + e^-20)`, which is `e^-20` to nine digits.
const TINY_LOSS: f64 = 2.061_153_620_314_381e-9;
/// Two units in the last place of an f32.
const CLOSE: f64 = 2.4e-7;

device_tests! {
    fn softmax_of_masked_rows(device) {
        let masked = [vec![-INFINITY; 4096], vec![0.0; 2]].concat();
        assert_same(&vector(device, &masked)?.softmax(0)?.to_vec()?, &[vec![0.0; 4096], vec![0.5; 2]].concat());
        for row in [[-INFINITY, f32::NAN], [-INFINITY; 2]] {
            assert_same(&vector(device, &row)?.softmax(0)?.to_vec()?, &[f32::NAN; 2]);
        }
        let even = vector(device, &[bf16::ZERO; 512])?.softmax(0)?;
        assert_eq!(even.to_vec()?, [bf16::from_f32(1.0 / 512.0); 512]);
    }

    fn logarithms_keep_small_terms(device) {
        let large = vector(device, &[1e8_f32; 2])?;
        assert_close(&large.log_softmax(0)?.to_vec()?, &[-LN_2; 2], CLOSE);
        assert_eq!(large.logsumexp_backward(0, 1.0)?.to_vec()?, [0.5; 2]);
        assert_close(&vector(device, &[0.0_f32, -20.0])?.logsumexp(0)?.to_vec()?, &[TINY_LOSS], CLOSE);
        assert_eq!(vector(device, &[-INFINITY; 2])?.logsumexp(0)?.to_vec()?, [-INFINITY]);
        assert_eq!(vector(device, &[INFINITY, 0.0])?.logsumexp(0)?.to_vec()?, [INFINITY]);
    }

    fn cross_entropy_of_sure_and_missing_classes(device) {
        let sure = vector(device, &[20.0_f32, 0.0])?;
        assert_close(&sure.cross_entropy(0_i64, 0)?.to_vec()?, &[TINY_LOSS], CLOSE);
        assert_close(&sure.cross_entropy_backward(0_i64, 0, 1.0)?.to_vec()?, &[-TINY_LOSS, TINY_LOSS], CLOSE);
        assert_same(&sure.cross_entropy(2_i64, 0)?.to_vec()?, &[f32::NAN]);
        assert_same(&sure.cross_entropy_backward(2_i64, 0, 1.0)?.to_vec()?, &[f32::NAN; 2]);
        let ignored = vector(device, &[-INFINITY; 2])?;
        assert_same(&ignored.cross_entropy(-100_i64, 0)?.to_vec()?, &[0.0]);
        assert_same(&ignored.cross_entropy_backward(-100_i64, 0, 1.0)?.to_vec()?, &[0.0; 2]);
    }

    fn a_large_mean_leaves_the_spread(device) {
        let shifted = vector(device, &[0.0, 1.0, 2.0, 3.0_f32].map(|x| x + 1e7))?;
        assert_eq!(shifted.var(0, 0.0)?.to_vec()?, [1.25]);
        let standard = [-1.5, -0.5, 0.5, 1.5].map(|x| x / 1.25_f64.sqrt());
        assert_close(&shifted.layer_norm(1.0, 0.0, 0, 0.0)?.to_vec()?, &standard, CLOSE);
        let one_apart = vector(device, &[vec![16_777_215.0_f32; 998], vec![16_777_214.0]].concat())?;
        assert_close(&one_apart.var(0, 0.0)?.to_vec()?, &[998.0 / 999.0 / 999.0], CLOSE);
    }

    fn squares_may_leave_the_range(device) {
        let unit = [0.6, -0.8].map(|x| x * 2_f64.sqrt());
        for scale in [2_f32.powi(63), 2_f32.powi(125), 2_f32.powi(-80), f32::from_bits(1)] {
            let x = vector(device, &[3.0 * scale, -4.0 * scale])?;
            assert_close(&x.rms_norm(1.0, 0, 0.0)?.to_vec()?, &unit, CLOSE);
            assert_close(&x.layer_norm(1.0, 0.0, 0, 0.0)?.to_vec()?, &[1.0, -1.0], CLOSE);
            assert_eq!(x.l2_norm(0)?.to_vec()?, [5.0 * scale]);
            assert_close(&x.l2_norm_backward(0, 1.0)?.to_vec()?, &[0.6, -0.8], CLOSE);
        }
        let (dx, _) = vector(device, &[1e19_f32, 7e19])?.rms_norm_backward(1.0, 0, 0.0, &vector(device, &[1.0, 2.0])?)?;
        assert_close(&dx.to_vec()?, &[1.4e-20, -2e-21], 1e-5);
        assert_eq!(vector(device, &[f16::from_f32(300.0); 2])?.rms_norm(1.0, 0, 0.0)?.to_vec()?, [f16::ONE; 2]);
    }

    fn sums_may_leave_the_range(device) {
        let huge = vector(device, &[3e38_f32; 2])?;
        assert_eq!(huge.mean(0)?.to_vec()?, [3e38]);
        assert_eq!(huge.sum(0)?.to_vec()?, [INFINITY]);
        assert_eq!(huge.var(0, 0.0)?.to_vec()?, [0.0]);
        assert_eq!(huge.layer_norm(1.0, 0.5, 0, 1e-5)?.to_vec()?, [0.5; 2]);
        assert_eq!(vector(device, &[3e38_f32, 3e38, -3e38])?.sum(0)?.to_vec()?, [3e38]);
    }

    fn argmax_takes_the_first(device) {
        assert_eq!(vector(device, &[3.0, f32::NAN, 1.0, 5.0])?.argmax(0)?.to_vec()?, [1]);
        assert_eq!(vector(device, &[-INFINITY; 3])?.argmax(0)?.to_vec()?, [0]);
        assert_eq!(vector(device, &[-0.0_f32, 0.0])?.argmax(0)?.to_vec()?, [0]);
    }
}

#[test]
fn a_million_small_terms_all_count() -> Result<()> {
    const LENGTH: usize = 1 << 20;
    let mut x = vec![-17.0_f32; LENGTH];
    x[0] = 0.0;
    let y = Tensor::from_vec(x, [LENGTH])?.softmax(0)?.into_vec()?;
    assert_close(
        &y[..1],
        &[1.0 / (1.0 + (LENGTH - 1) as f64 * (-17_f64).exp())],
        CLOSE,
    );
    Ok(())
}

#[test]
fn a_rare_row_leaves_its_neighbours_alone() -> Result<()> {
    let ordinary = [0.3_f32, -1.7, 2.9];
    let alone = Tensor::from_vec(ordinary.to_vec(), [3])?
        .layer_norm_backward(
            1.0,
            0.0,
            0,
            1e-5,
            &Tensor::from_vec(vec![1.0, 2.0, 4.0], [3])?,
        )?
        .0;
    let batch = Tensor::from_vec(
        [[3e38, -3e38, 1.0], ordinary, [f32::NAN; 3]].concat(),
        [3, 3],
    )?;
    let together = batch
        .layer_norm_backward(
            1.0,
            0.0,
            1,
            1e-5,
            &Tensor::from_vec(vec![1.0, 2.0, 4.0], [3])?,
        )?
        .0;
    assert_same(&together.to_vec()?[3..6], &alone.to_vec()?);
    Ok(())
}
