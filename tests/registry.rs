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

    // Within a function, an op's generated tests aren't run.
    #[allow(unnameable_test_items)]
    #[test]
    fn a_call_gives_a_tensor_for_a_table_and_nothing_for_a_position() -> Result<()> {
        use opsmith::__private::{Anchor, table};
        use opsmith::prelude::*;
        #[op]
        fn weigh<T: Float>(
            x: T,
            #[index(-1)] column: usize,
            #[param] weights: &[T],
            #[param] bias: T,
        ) -> T {
            x * weights[column] + bias
        }
        static OP: opsmith::registry::StandardOp =
            table::entry::<<Anchor as weigh>::__Op, table::Float, table::Never, table::Never>();
        assert_eq!(
            (OP.inputs(), OP.tables(), OP.params()),
            (vec!["x"], vec!["weights"], vec!["bias"])
        );
        assert_eq!(
            OP.to_string(),
            "weigh<T: Float>(x: T, #[param] weights: &[T], #[param] bias: T) -> T"
        );
        let x = Tensor::from_vec(vec![1.0_f32, 2.0, 3.0, 4.0], [2, 2])?;
        let weights = Tensor::from_vec(vec![10.0_f32, 100.0], [2])?;
        let results = OP.call(&[(&x).into(), (&weights).into(), 1.into()])?;
        assert_eq!(
            results[0].downcast_ref::<f32>()?.to_vec()?,
            [11.0, 201.0, 31.0, 401.0]
        );
        let error = OP
            .call(&[(&x).into(), 2.into(), 1.into()])
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("`weights` must be a tensor of f32"),
            "{error}"
        );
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
        let (norm, loss) = (find("rms_norm").unwrap(), find("cross_entropy").unwrap());
        assert_eq!(
            norm.to_string(),
            "rms_norm<T: Float>(x: T, weight: T, row: Row, #[param] eps: T) -> T"
        );
        assert_eq!(
            (norm.inputs(), norm.params()),
            (vec!["x", "weight"], vec!["eps"])
        );
        assert_eq!(
            loss.to_string(),
            "cross_entropy<T: Float, I: Int>(x: T, target: PerRow<I>, row: Row) -> PerRow<T>"
        );
        assert_eq!([clip, norm].map(|op| op.is_row_op()), [false, true]);
        assert_eq!(
            [0, 1, 9].map(|at| loss.is_per_row_input(at)),
            [false, true, false]
        );
        assert_eq!(
            [norm, loss].map(|op| op.is_per_row_output(0)),
            [false, true]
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
                !signature.contains("T: Int"),
                true,
                signature.contains("T: Float") || signature.contains("Element>"),
            ];
            for (sample, allowed) in samples.iter().zip(allowed) {
                let inputs = op.inputs().into_iter().map(|name| match name {
                    "condition" => AnyOperand::from(&samples[2]),
                    "target" => 0.into(),
                    _ => sample.into(),
                });
                let inputs = inputs.chain(op.is_row_op().then(|| AnyOperand::axes(..)));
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
                !signature.contains("T: Int")
                    && !signature.ends_with("bool")
                    && !signature.ends_with("<i64>"),
                "{op}"
            );
        }
        Ok(())
    }

    /// Many GPUs have no 64-bit types. A row's length and position have 64 bits, and so its ops are left out.
    #[test]
    fn f32_bodies_keep_to_32_bits() {
        for op in all()
            .iter()
            .filter(|op| !op.is_row_op() && !op.to_string().contains("Int>"))
        {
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

        fn eight_bit_floats_are_compared_selected_and_promoted_by_name(device) {
            let x = vector(device, &[1.5, -448.0, 448.0].map(opsmith::F8E4M3::from_f32))?;
            let mask = find("greater").unwrap().call(&[(&x).into(), (-1000).into()])?.remove(0);
            assert_eq!(mask.downcast_ref::<bool>()?.to_vec()?, [true; 3]);
            let y = find("select").unwrap().call(&[(&mask).into(), (&x).into(), 0.into()])?.remove(0);
            let z = find("copysign").unwrap().call(&[(&y).into(), 1.into()])?.remove(0);
            assert_eq!((y.dtype(), z.downcast_ref::<f32>()?.to_vec()?), ("f8e4m3", vec![1.5, 448.0, 448.0]));
            let refusal = find("add").unwrap().call(&[(&x).into(), 1.into()]).unwrap_err();
            assert_eq!(refusal.kind(), opsmith::ErrorKind::Argument);
        }

        fn row_ops_run_by_name(device) {
            let x = Tensor::from_vec(vec![3.0_f32, 4.0, 12.0, 5.0], [2, 2])?.to_device(device)?;
            let norms = find("l2_norm").unwrap().call(&[(&x).into(), (-1).into()])?.remove(0);
            assert_eq!((norms.shape(), norms.downcast_ref::<f32>()?.to_vec()?), (&[2, 1][..], vec![5.0, 13.0]));
            let mut place = Tensor::<i64, _>::zeros_on(device, [1, 1])?;
            find("argmax").unwrap().call_into(&[(&x).into(), AnyOperand::axes([1, 0])], &mut [(&mut place).into()])?;
            assert_eq!(place.to_vec()?, [2]);
            let dy = vector(device, &[7.0_f32, 9.0])?;
            let gradients = find("amax").unwrap().backward(&[(&x).into(), AnyOperand::axes(0)], &[(&dy).into()])?;
            assert_eq!(gradients[0].downcast_ref::<f32>()?.to_vec()?, [0.0, 0.0, 7.0, 9.0]);
        }
    }

    #[test]
    fn a_row_comes_between_the_inputs_and_the_parameters() -> Result<()> {
        let x = Tensor::from_vec(vec![1.0, 7.0, -7.0, 1.0], [2, 2])?;
        let weight = Tensor::from_vec(vec![6.0, 12.0], [2])?;
        let args = [(&x).into(), (&weight).into(), 1.into(), 39.into()];
        let rms_norm = find("rms_norm").unwrap();
        let y = rms_norm.call(&args)?.remove(0);
        assert_eq!(y.downcast_ref::<f64>()?.to_vec()?, [0.75, 10.5, -5.25, 1.5]);
        let d_weight = rms_norm.backward(&args, &[8.into()])?.remove(1);
        assert_eq!(d_weight.downcast_ref::<f64>()?.to_vec()?, [-6.0, 8.0]);
        Ok(())
    }

    #[test]
    fn classes_have_a_type_of_their_own() -> Result<()> {
        let (x, cross_entropy) = (
            Tensor::<f32>::zeros([1, 2])?,
            find("cross_entropy").unwrap(),
        );
        let classes: [AnyTensor; 3] = [
            Tensor::scalar(1_i32).into(),
            Tensor::scalar(1_i64).into(),
            Tensor::scalar(1_u32).into(),
        ];
        for class in classes.iter().map(AnyOperand::from).chain([1_u8.into()]) {
            let args = [(&x).into(), class, (-1).into()];
            let loss = cross_entropy.call(&args)?.remove(0);
            assert_eq!(
                loss.downcast_ref::<f32>()?.to_vec()?,
                [std::f32::consts::LN_2]
            );
            let gradients = cross_entropy.backward(&args, &[1.into()])?;
            assert_eq!(gradients.len(), 1);
            assert_eq!(gradients[0].downcast_ref::<f32>()?.to_vec()?, [0.5, -0.5]);
        }
        Ok(())
    }

    #[test]
    fn a_bad_call_of_a_row_op_says_why() -> Result<()> {
        let x = Tensor::<f32>::zeros([2, 3])?;
        let (bytes, flat) = (Tensor::<u8>::zeros([2, 1])?, Tensor::<i64>::zeros([2])?);
        let cases: [(&str, Vec<AnyOperand>, &str); 8] = [
            (
                "sum",
                vec![],
                "takes 2 arguments and 0 `dy`, but was given 1 and 0",
            ),
            (
                "sum",
                vec![0.5.into()],
                "`row` must be an integer or `AnyOperand::axes`, but is 0.5 (f64)",
            ),
            ("sum", vec![(&flat).into()], "but is (i64 [2] on Cpu)"),
            (
                "add",
                vec![AnyOperand::axes([0, 1])],
                "`b` must be a value, but is axes [0, 1]",
            ),
            ("sum", vec![u64::MAX.into()], "axis 18446744073709551615"),
            (
                "cross_entropy",
                vec![(&bytes).into(), 1.into()],
                "can't take u8 as `I`: `cast` it to one of i32, i64, u32",
            ),
            (
                "cross_entropy",
                vec![0.5.into(), 1.into()],
                "`target` must fit in i64, but is 0.5",
            ),
            ("cross_entropy", vec![(&flat).into(), 1.into()], "[2, 1]"),
        ];
        for (name, mut args, expected) in cases {
            args.insert(0, (&x).into());
            let error = find(name).unwrap().call(&args).unwrap_err().to_string();
            assert!(
                error.starts_with(name) && error.contains(expected),
                "{error}"
            );
        }
        let error = find("sum").unwrap().grad(&[(&x).into(), 0.into()]);
        assert!(error.unwrap_err().to_string().ends_with("has no `grad`"));
        Ok(())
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
