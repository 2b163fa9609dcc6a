//! Calling the standard ops by name.

#[cfg(not(feature = "registry"))]
#[test]
#[ignore = "the tests `registry`, `cases` and `accuracy` need the feature `registry`: use tests/run"]
fn tests_of_every_standard_op() {
    unreachable!("this test only reports the skip");
}

#[cfg(feature = "registry")]
#[macro_use]
mod common;

#[cfg(feature = "registry")]
mod with_registry {
    use crate::common::vector;
    use opsmith::registry::{AnyOperand, AnyTensor, all};
    use opsmith::{Result, Tensor, bf16, find};
    use opsmith_lang::{Bump, DType, ir::form::Form, middle::link::link};

    #[test]
    fn it_lists_the_ops_of_the_prelude() {
        let mut listed: Vec<_> = all().iter().map(|op| op.name()).collect();
        let mut standard: Vec<_> = opsmith_lang::front::STANDARD_OPS.split(' ').collect();
        listed.sort_unstable();
        standard.sort_unstable();
        assert_eq!(listed, standard);
        assert!(find("GELU").is_none());
    }

    #[test]
    fn a_comparison_rounds_a_scalar_to_a_half_once() -> Result<()> {
        // By way of f32 this would be a tie, and go down to 1.
        let scalar = 1.0 + 2.0_f64.powi(-8) + 2.0_f64.powi(-40);
        let x = Tensor::scalar(bf16::ONE + bf16::EPSILON);
        let results = find("equal").unwrap().call(&[(&x).into(), scalar.into()])?;
        assert_eq!(results[0].downcast_ref::<bool>()?.to_vec()?, [true]);
        Ok(())
    }

    #[test]
    fn signatures_read_as_declared() {
        let clip = find("clip").unwrap();
        assert_eq!(
            clip.to_string(),
            "clip<T: Num>(x: T, #[param] min: T, #[param] max: T) -> T"
        );
        assert_eq!(
            (clip.inputs(), clip.params(), clip.output_count()),
            (vec!["x"], vec!["min", "max"], 1)
        );
        assert_eq!(
            find("sincos").unwrap().to_string(),
            "sincos<T: Float>(x: T) -> (T, T)"
        );
    }

    /// The registry's own list says which types each op takes, and could fall behind a declaration.
    #[test]
    fn each_op_takes_all_that_its_signature_allows() -> Result<()> {
        let samples: [AnyTensor; 3] = [
            Tensor::scalar(1.0_f64).into(),
            Tensor::scalar(1_u16).into(),
            Tensor::scalar(true).into(),
        ];
        for op in all() {
            let signature = op.to_string();
            let allowed = [
                !signature.contains("Int>"),
                true,
                signature.contains("Float>") || signature.contains("Element>"),
            ];
            for (sample, allowed) in samples.iter().zip(allowed) {
                let inputs = op.inputs().into_iter().map(|name| {
                    AnyOperand::from(if name == "condition" {
                        &samples[2]
                    } else {
                        sample
                    })
                });
                let args: Vec<_> = inputs.chain(op.params().iter().map(|_| 1.into())).collect();
                assert_eq!(
                    op.call(&args).is_ok(),
                    allowed,
                    "{op} on {}",
                    sample.dtype()
                );
            }
            assert_eq!(
                op.is_differentiable(),
                !signature.contains("Int>") && !signature.ends_with("bool"),
                "{op}"
            );
        }
        Ok(())
    }

    /// Many GPUs have no 64-bit types.
    #[test]
    fn f32_bodies_keep_to_32_bits() {
        for op in all().iter().filter(|op| !op.to_string().contains("Int>")) {
            let (arena, definition) = (Bump::new(), opsmith::__private::table::definition(op));
            let form = if op.is_differentiable() {
                &[Form::Value, Form::Backward][..]
            } else {
                &[Form::Value]
            };
            for instance in form
                .iter()
                .flat_map(|&form| link(&arena, definition, form, &[DType::F32]))
            {
                instance.walk(&mut |stmt| {
                    assert!(
                        stmt.outs.iter().all(|&out| instance.dtype(out).size() <= 4),
                        "`{}` in {op}",
                        instance.op.name
                    );
                });
            }
        }
    }

    device_tests! {
        fn a_graph_runs_by_name(device) {
            let x = AnyTensor::from(vector(device, &[-1.0, 2.0, 9.0].map(bf16::from_f32))?);
            let mask = find("greater").unwrap().call(&[(&x).into(), 3.into()])?.remove(0);
            let y = find("select").unwrap().call(&[(&mask).into(), 0.5.into(), (&x).into()])?.remove(0);
            assert_eq!((mask.dtype(), y.dtype(), y.shape()), ("bool", "bf16", &[3][..]));

            let mut out = vector(device, &[bf16::ZERO; 3])?;
            find("relu").unwrap().call_into(&[(&y).into()], &mut [out.view_mut().flip(0)?.into()])?;
            assert_eq!(out.to_vec()?, [0.5, 2.0, 0.0].map(bf16::from_f32));
            let gradients = find("mul").unwrap().backward(&[(&x).into(), 2.into()], &[1.into()])?;
            assert_eq!(gradients[1].downcast_ref::<bf16>()?.to_vec()?, [bf16::from_f32(10.0)]);
        }
    }

    #[test]
    fn operands_and_outputs_print_their_types() -> Result<()> {
        use opsmith::registry::{AnyOperand, AnyOutput};
        let mut x = Tensor::<i8>::zeros([2, 3])?;
        let operands: [AnyOperand; 2] = [(&x).into(), 0.5_f64.into()];
        assert_eq!(format!("{operands:?}"), "[(i8 [2, 3] on Cpu), 0.5 (f64)]");
        drop(operands);
        assert_eq!(
            format!("{:?}", AnyOutput::from(&mut x)),
            "(i8 [2, 3] on Cpu)"
        );
        Ok(())
    }

    #[test]
    fn integers_promote() -> Result<()> {
        let roots = find("sqrt")
            .unwrap()
            .call(&[(&Tensor::scalar(9_i64)).into()])?
            .remove(0);
        let roots = roots.downcast::<f32>().unwrap_err();
        assert_eq!(roots.downcast::<f64>().unwrap().to_vec()?, [3.0]);
        Ok(())
    }

    #[test]
    fn a_bad_call_says_why() {
        let (bytes, floats, mut out) = (
            Tensor::scalar(1_u8),
            Tensor::scalar(1.0_f32),
            Tensor::scalar(0.0_f64),
        );
        let refusal = |name: &str, args: &[AnyOperand]| {
            find(name).unwrap().call(args).unwrap_err().to_string()
        };
        assert_eq!(
            refusal("add", &[(&bytes).into(), (&floats).into()]),
            "add: `b` must be a tensor of u8, not of f32: use `cast`"
        );
        assert_eq!(
            refusal("add", &[(&bytes).into(), 256.into()]),
            "add: `b` must fit in u8, but is 256"
        );
        assert_eq!(
            refusal("add", &[(&bytes).into(), 0.5.into()]),
            "add: `b` must fit in u8, but is 0.5"
        );
        assert_eq!(
            refusal("add", &[1.into(), 2.into()]),
            "add: at least one input must be a tensor"
        );
        assert_eq!(
            refusal("elu", &[(&floats).into(), (&floats).into()]),
            "elu: `alpha` must be a scalar"
        );
        assert_eq!(
            refusal("celu", &[(&floats).into(), 0.into()]),
            "celu: requires `alpha > 0.0`, but was given alpha = 0.0"
        );
        assert_eq!(
            refusal("neg", &[]),
            "neg: `neg<T: Num>(x: T) -> T` takes 1 arguments and 0 `dy`, but was given 0 and 0"
        );
        assert_eq!(
            refusal("bitwise_not", &[(&floats).into()]),
            "bitwise_not: `bitwise_not<T: Int>(x: T) -> T` can't take f32"
        );
        let error = find("neg")
            .unwrap()
            .call_into(&[(&floats).into()], &mut [(&mut out).into()])
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            "neg: the results are [f32], but the outputs are [f64]"
        );
    }
}
