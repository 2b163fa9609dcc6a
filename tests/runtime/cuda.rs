//! What only a GPU has. Every other test runs on one too, where there is one.

#[cfg(not(feature = "cuda"))]
#[test]
#[ignore = "every check on CUDA is skipped without the feature `cuda`: use tests/run"]
fn checks_on_cuda() {
    unreachable!("this test only reports the skip");
}

#[cfg(feature = "cuda")]
mod with_cuda {
    use crate::common::vector;
    use opsmith::__private::testing::cuda;
    use opsmith::prelude::*;
    use opsmith::{Cuda, Result};

    #[test]
    fn handles_with_one_ordinal_are_one_device() -> Result<()> {
        let Some(device) = cuda() else { return Ok(()) };
        let other = vector(&Cuda::new(0)?, &[2_i32])?;
        assert_eq!(
            vector(&device, &[1])?
                .add(&other)?
                .to_device(&Cpu)?
                .to_vec()?,
            [3]
        );
        assert_eq!(format!("{other:?}"), "[2] (i32 [1] on Cuda(0))");
        Ok(())
    }

    #[test]
    fn tensors_on_different_devices_are_refused() -> Result<()> {
        let Some(first) = cuda() else { return Ok(()) };
        let Ok(second) = Cuda::new(1) else {
            assert!(
                std::env::var_os("CUDA_STAND_IN_NVRTC").is_none(),
                "the stand-in has two devices"
            );
            opsmith::__private::testing::report_skip("a check that needs two GPUs");
            return Ok(());
        };
        let (x, y) = (vector(&first, &[1_i32])?, vector(&second, &[2])?);
        let error = x.add(&y).unwrap_err().to_string();
        assert_eq!(
            error,
            "add: tensors are on different devices, Cuda(0) and Cuda(1): move one with `to_device`"
        );
        assert_eq!(x.to_device(&second)?.add(&y)?.to_vec()?, [3]);
        Ok(())
    }

    #[test]
    fn a_tensor_may_be_too_large() {
        let Some(device) = cuda() else { return };
        let error = Tensor::<f32, _>::zeros_on(&device, [1 << 45]).unwrap_err();
        let cause = "zeros_on: can't allocate 35184372088832 elements of f32 on Cuda(0)";
        assert!(error.to_string().starts_with(cause), "{error}");
    }

    #[test]
    fn a_tensor_can_be_used_and_dropped_on_another_thread() -> Result<()> {
        let Some(device) = cuda() else { return Ok(()) };
        let x = Tensor::<f32, _>::zeros_on(&device, [3])?;
        assert_eq!(
            std::thread::spawn(move || x.exp()?.into_vec())
                .join()
                .unwrap()?,
            [1.0; 3]
        );
        Ok(())
    }

    /// More elements than a grid has threads, so that each thread loops.
    #[test]
    fn a_large_tensor_is_covered() -> Result<()> {
        let Some(device) = cuda() else { return Ok(()) };
        let values: Vec<i32> = (0..300_001).collect();
        let x = vector(&device, &values)?;
        assert!(x.add(x.flip(0)?)?.sub(1)?.to_vec()? == vec![299_999; values.len()]);
        Ok(())
    }
}
