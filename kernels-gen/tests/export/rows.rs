//! Exported row ops, launched from their manifest, against tensor calls on the CPU.

use crate::kernels::{assert_same, ordinary};
use crate::launch::{Data, Launch, decode, dtype, encode, runner};
use crate::project::{Project, with_copies};
use opsmith::__private::{DType, Number, from_number, to_number};
use opsmith::prelude::*;
use opsmith::{Result, Target};
use serde_json::{Value, json};

/// The axes that aren't the row's.
const BATCH: [i64; 2] = [2, 2];
const ROWS: usize = 4;

const HARD_ROWS: [[f32; 3]; ROWS] = [
    [0.0, -0.0, 0.0],
    [-0.0, 0.0, -0.0],
    [1.0, f32::NAN, 2.0],
    [2.0, 1.0, 3.0],
];

/// The numbers of each operand, row by row.
struct Given(Vec<Vec<Number>>);

impl Given {
    fn tensor<T: Element>(&self, operand: usize) -> Result<Tensor<T>> {
        let numbers = &self.0[operand];
        let elements = numbers.iter().copied().map(from_number).collect();
        Tensor::from_vec(elements, [ROWS, numbers.len() / ROWS])
    }

    fn param(&self, operand: usize) -> f32 {
        from_number(self.0[operand][0])
    }
}

/// What a kernel must write, in the order of its operands.
// Within a function, the ops' generated tests aren't run.
#[allow(unnameable_test_items, dead_code)]
fn on_the_cpu(op: &str, given: &Given) -> Result<Vec<Vec<Number>>> {
    #[path = "sources/rows.rs"]
    mod rows;
    use rows::{advance, extremes, track};
    macro_rules! numbers {
        ($($tensor:expr),*) => { vec![$($tensor.to_vec()?.into_iter().map(to_number).collect()),*] };
    }
    let floats = |operand| given.tensor::<f32>(operand);
    Ok(match op {
        "softmax" => numbers![floats(0)?.softmax(1)?],
        "sum" => numbers![floats(0)?.sum(1)?],
        "argmax" => numbers![given.tensor::<i8>(0)?.argmax(1)?],
        // The weights are copied for each row, so that their gradients are left as terms.
        "layer_norm_backward" => {
            let (weight, bias, eps) = (floats(1)?, floats(2)?, given.param(5));
            let (a, b, c) = floats(0)?.layer_norm_backward(&weight, &bias, 1, eps, &floats(6)?)?;
            numbers![a, b, c]
        }
        "cross_entropy_backward" => {
            let classes = given.tensor::<i32>(1)?;
            numbers![floats(0)?.cross_entropy_backward(&classes, 1, &floats(4)?)?]
        }
        "track" => {
            let (mut x, mut running) = (floats(0)?, floats(1)?);
            let sums = x.track(&mut running, 1, given.param(4))?;
            numbers![x, running, sums]
        }
        "advance" => {
            let mut start = floats(1)?;
            let y = floats(0)?.advance(&mut start, 1)?;
            numbers![start, y]
        }
        "extremes" => {
            let (most, least) = floats(0)?.extremes(1)?;
            numbers![most, least]
        }
        _ => panic!("{op} has no reference"),
    })
}

/// The strides that go through these axes in this order, and are 0 along the others.
fn dense(sizes: &[i64], order: impl Iterator<Item = usize>) -> Vec<i64> {
    let (mut strides, mut stride) = (vec![0; sizes.len()], 1);
    for axis in order {
        (strides[axis], stride) = (stride, stride * sizes[axis].max(1));
    }
    strides
}

/// How the tensors of a launch lie.
#[derive(Clone, Copy, PartialEq)]
enum Lie {
    /// In turn with gaps and backwards, as one row for all, and with the row outermost.
    Awkwardly,
    Densely,
    /// Each row is a run, but the other axes are swapped.
    InRuns,
}

/// An operand, and the positions of its elements, row by row.
fn lay_out(
    operand: &Value,
    position: usize,
    sizes: &[i64],
    row_rank: usize,
    lie: Lie,
) -> (Data, Vec<i64>) {
    let start = if operand["per_row"] == true {
        row_rank
    } else {
        0
    };
    let (axes, count) = (start..sizes.len(), sizes[start..].iter().product::<i64>());
    let (first, strides) = match (operand["role"].as_str().unwrap(), position % 3) {
        ("index", _) => (0, dense(sizes, axes.clone())),
        ("position", _) => (0, dense(sizes, 0..row_rank)),
        _ if lie == Lie::Densely => (0, dense(sizes, axes.clone())),
        _ if lie == Lie::InRuns => (
            0,
            dense(
                sizes,
                (start..row_rank).chain((row_rank..sizes.len()).rev()),
            ),
        ),
        (_, 0) => {
            let strides = dense(sizes, axes.clone());
            (
                2 * count + 1,
                strides.iter().map(|stride| -2 * stride).collect(),
            )
        }
        ("input", 1) if start == 0 => (1, dense(sizes, 0..row_rank)),
        _ => (3, dense(sizes, axes.clone().rev())),
    };
    let place = |mut rest: i64| {
        axes.clone().fold(first, |place, axis| {
            let coordinate = rest % sizes[axis];
            rest /= sizes[axis];
            place + coordinate * strides[axis]
        })
    };
    let places = (0..count).map(place).collect();
    let data = Data {
        first,
        strides,
        element_bytes: dtype(operand).size(),
        ..Data::default()
    };
    (data, places)
}

/// The row's axes are innermost first.
fn check(run: fn(Launch), source: &str, kernel: &Value, op: &str, row: &[i64], lie: Lie) {
    let (sizes, length) = ([row, &BATCH].concat(), row.iter().product::<i64>());
    let described = kernel["operands"].as_array().unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    let (mut operands, mut given, mut written) = (Vec::new(), Vec::new(), Vec::new());
    for (position, operand) in described.iter().enumerate() {
        let (dtype, role) = (dtype(operand), operand["role"].as_str().unwrap());
        let (mut data, places) = lay_out(operand, position, &sizes, row.len(), lie);
        match role {
            "param" => data.value = Some(Number::from_float(dtype, 0.1, 0.1)),
            "length" => data.value = Some(Number::from_int(DType::U64, length.into())),
            "index" | "position" => {}
            _ => {
                let elements = (2 * places.len() + 4).next_multiple_of(4);
                let draw = |_| encode(dtype, ordinary(dtype, &mut random));
                data.bytes = (0..elements).flat_map(draw).collect();
            }
        }
        if (op, position) == ("extremes", 0) {
            for (&place, value) in places.iter().zip(HARD_ROWS.as_flattened()) {
                data.bytes[4 * place as usize..][..4].copy_from_slice(&value.to_le_bytes());
            }
        }
        let read = |&place: &i64| decode(dtype, &data.bytes[place as usize * dtype.size()..]);
        given.push(match role {
            "input" | "updated" => places.iter().map(read).collect(),
            _ => Vec::from_iter(data.value),
        });
        written.extend(
            ["updated", "output"]
                .contains(&role)
                .then_some((position, places)),
        );
        operands.push(data);
    }

    let (mut expected, results) = (operands.clone(), on_the_cpu(op, &Given(given)).unwrap());
    assert_eq!(written.len(), results.len());
    for ((position, places), numbers) in written.into_iter().zip(results) {
        assert_eq!(places.len(), numbers.len());
        let dtype = dtype(&described[position]);
        for (place, number) in places.into_iter().zip(numbers) {
            expected[position].bytes[place as usize * dtype.size()..][..dtype.size()]
                .copy_from_slice(&encode(dtype, number));
        }
    }
    let entry = &kernel["entry_points"][0];
    run(Launch {
        source,
        entry,
        sizes: &sizes,
        row_rank: row.len(),
        operands: &mut operands,
    });
    assert_same(kernel, entry, &operands, &expected);
}

/// An op, its dtypes, and the rows to try: an empty one, short ones, and those of many steps for each thread.
const CASES: [(&str, &str, &[&[i64]]); 8] = [
    ("softmax", "f16", &[&[300]]),
    ("sum", "f32", &[&[0], &[61, 75]]),
    ("argmax", "i8", &[&[7, 5]]),
    ("layer_norm_backward", "f32", &[&[13, 3]]),
    ("cross_entropy_backward", "f32 i32", &[&[70]]),
    ("track", "f32", &[&[67]]),
    ("advance", "f32", &[&[67]]),
    ("extremes", "f32", &[&[3]]),
];

/// An op's entry in the manifest, and its source.
fn export(op: &str, dtypes: &str, target: Target) -> (Value, String) {
    let dtypes: Vec<_> = dtypes.split(' ').collect();
    let config = format!("ops = ['{op}']\ndtypes = {dtypes:?}\ntargets = ['{target}']");
    let project = match op {
        "track" | "advance" | "extremes" => {
            with_copies(&["kernels-gen/tests/export/sources/rows.rs"], &config)
        }
        _ => Project::new(&config),
    };
    project.run("");
    let kernel = project.manifest()["row_kernels"][0].take();
    let source = project.read(&format!("kernels/{}", kernel["file"].as_str().unwrap()));
    (kernel, source)
}

fn export_and_check(target: Target) {
    let Some(run) = runner(target) else { return };
    for (op, dtypes, rows) in CASES {
        let (kernel, source) = export(op, dtypes, target);
        for row in rows {
            check(run, &source, &kernel, op, row, Lie::Awkwardly);
        }
    }
}

/// A trap in the source rules out the ways that come after it.
#[test]
fn cuda_kernels_keep_a_dense_row_and_move_any_aligned_run_in_vectors() {
    let Some(run) = runner(Target::Cuda) else {
        return;
    };
    let trapping = |source: &str, before: &str, trap: &str| {
        assert_eq!(source.matches(before).count(), 1);
        source.replace(before, &format!("{trap} {before}"))
    };
    // `track` has one pass, so it has no reason to keep its row.
    for (op, dtypes, kept) in [
        ("softmax", "f16", &[8, 520, 8192][..]),
        ("track", "f32", &[]),
    ] {
        let (kernel, source) = export(op, dtypes, Target::Cuda);
        let keeping = trapping(&source, "u64 row_length = 1;", "__trap();");
        for &length in kept {
            check(run, &keeping, &kernel, op, &[length], Lie::Densely);
        }
        let in_vectors = trapping(&source, "if (has_vectors) {", "if (!has_vectors) __trap();");
        check(run, &in_vectors, &kernel, op, &[8200], Lie::Densely);
        check(run, &in_vectors, &kernel, op, &[72], Lie::InRuns);
        check(run, &source, &kernel, op, &[70], Lie::Densely);
    }
}

#[test]
fn cuda_kernels_give_the_bits_of_the_cpu() {
    export_and_check(Target::Cuda);
}

#[test]
fn shaders_keep_their_tolerance() {
    export_and_check(Target::Wgsl);
}

#[test]
fn metal_kernels_give_the_bits_of_the_cpu() {
    export_and_check(Target::Msl);
}

#[test]
fn metal_without_its_barriers_is_caught() {
    let Some(run) = runner(Target::Msl) else {
        return;
    };
    let (kernel, source) = export("sum", "f32", Target::Msl);
    let source = source.replace("metal::threadgroup_barrier", "(void)");
    let failure =
        std::panic::catch_unwind(|| check(run, &source, &kernel, "sum", &[9], Lie::Awkwardly));
    let message = failure.unwrap_err().downcast::<String>().unwrap();
    assert!(message.contains(", expected "), "{message}");
}

#[test]
fn a_reader_that_knows_no_rows_meets_none() {
    let (alone, mixed) = (
        Project::new("ops = ['exp']"),
        Project::new("ops = ['exp', 'sum']"),
    );
    alone.run("");
    mixed.run("");
    let mut manifest = mixed.manifest();
    let rows = manifest.as_object_mut().unwrap().remove("row_kernels");
    assert_eq!(rows.unwrap().as_array().unwrap().len(), 3);
    assert_eq!(manifest, alone.manifest());
}

#[test]
fn every_standard_op_includes_those_over_rows() {
    let project = Project::new("dtypes = ['f32', 'i64']");
    project.run("");
    let manifest = project.manifest();
    let kernels = manifest["row_kernels"].as_array().unwrap();
    // Sixteen ops take f32, and five take i64.
    assert_eq!(kernels.len(), 3 * (16 + 5));
    let argmax = kernels
        .iter()
        .find(|kernel| kernel["op"] == "argmax")
        .unwrap();
    assert_eq!(
        argmax["operands"],
        json!([
            {"name": "x", "role": "input", "dtype": "f32"},
            {"name": "row.len()", "role": "length", "dtype": "u64"},
            {"name": "row.position()", "role": "position", "dtype": "u64"},
            {"name": "out", "role": "output", "dtype": "i64", "per_row": true},
        ])
    );
    assert_eq!(
        argmax["requirements"],
        json!([{"condition": "row.len() > 0"}])
    );
    let listed = "(x, PerRow target, row: Row) -> PerRow out, from the standard ops";
    assert!(project.run("list").0.contains(listed));
    assert_eq!(
        project.fail("show softmax_grad --target cuda"),
        "the row op `softmax` has no `_grad`: ask for `softmax_backward`"
    );
}

#[test]
fn a_callees_requirement_names_the_length() {
    let project = Project::new("sources = ['ops.rs']\ntargets = ['msl']");
    let source = "#[op] fn best(x: f32, line: Row) -> PerRow<i64> { argmax(x, line) }";
    project.write("ops.rs", source).run("");
    assert_eq!(
        project.manifest()["row_kernels"][0]["requirements"],
        json!([{"callee": "argmax", "condition": "row.len() > 0", "params": {"row.len()": "line.len()"}}])
    );
}

/// Files from before there were row ops must keep their meaning.
#[test]
fn a_standard_row_op_takes_no_name_from_the_crate() {
    let project = Project::new("sources = ['ops.rs']\nops = ['mean']\ntargets = ['msl']");
    let source = "fn outer() { #[op] fn mean(a: f32, b: f32) -> f32 { (a + b) / 2.0 } }";
    project.write("ops.rs", source).run("");
    assert_eq!(project.kernels()[0]["operands"][1]["name"], "b");
}

#[test]
fn a_row_op_is_no_function_to_paste() {
    for &target in Target::ALL {
        let error = softmax::device_function::<f32>(target, "f").unwrap_err();
        assert!(
            error.to_string().contains("`softmax`: a row op needs"),
            "{error}"
        );
    }
    assert!(softmax::cuda_source::<f32>().contains(" op_softmax_rows("));
}
