//! Exported kernels, launched from their manifest, against the CPU.

use crate::compiled::{Reference, SOURCES, compiled};
use crate::launch::{Data, Launch, decode, dtype, encode, runner, shaders_have_f64};
use crate::project::with_copies;
use opsmith::__private::{DType, Number};
use opsmith::Target;
use serde_json::Value;

/// Innermost first. There are more elements than a group has threads, and not a multiple of 4.
const SIZES: [i64; 3] = [9, 5, 7];
const COUNT: i64 = 315;
/// The elements of each buffer, of which those that aren't outputs must stay as they were.
const BUFFER: usize = 640;

/// Shaders have a tolerance, so they get only these.
pub fn ordinary(dtype: DType, random: &mut fastrand::Rng) -> Number {
    let value = 0.25 + 3.0 * random.f64();
    if dtype.is_float() {
        Number::from_float(dtype, value as f32, value)
    } else {
        Number::from_int(dtype, random.i128(-9..70))
    }
}

fn extreme(dtype: DType, random: &mut fastrand::Rng) -> Number {
    const FLOATS: [f32; 12] = [
        0.0,
        2.5,
        128.0,
        65520.0,
        65536.0,
        2147483648.0,
        4294967296.0,
        9.223372e18,
        1.8446744e19,
        1e-40,
        f32::INFINITY,
        f32::NAN,
    ];
    let sign = if random.bool() { 1 } else { -1 };
    match random.u8(..3) {
        0 => ordinary(dtype, random),
        1 if dtype.is_float() => {
            let value = random.choice(FLOATS).unwrap() * sign as f32;
            Number::from_float(dtype, value, value.into())
        }
        // Powers of two and their neighbours, and those that are just past a tie of bf16.
        1 => Number::from_int(
            dtype,
            sign * (random.choice([1, 1, 257]).unwrap()
                << random.choice([0, 7, 15, 31, 40, 63]).unwrap())
                + random.i128(-1..=1),
        ),
        _ if dtype == DType::Bool => ordinary(dtype, random),
        _ => decode(dtype, &random.u64(..).to_le_bytes()),
    }
}

/// A first position and strides. Inputs may repeat elements, and everything else may run backwards.
fn layout(position: usize, is_input: bool, is_strided: bool) -> (i64, Vec<i64>) {
    match position % 3 {
        _ if !is_strided => (position as i64 % 2 * 3, vec![1, 9, 45]),
        0 => (629, vec![-2, -18, -90]),
        1 if is_input => (2, vec![0, 1, 0]),
        _ => (29, vec![35, -7, 1]),
    }
}

fn is_close(found: Number, expected: Number, stored: DType) -> bool {
    let relative = match stored {
        DType::F16 => 1e-3,
        DType::BF16 => 8e-3,
        DType::F32 | DType::F64 => 1e-5,
        _ => return false,
    };
    (found.to_f64() - expected.to_f64()).abs() <= 1e-6 + relative * expected.to_f64().abs()
}

fn check(run: fn(Launch), source: &str, kernel: &Value, entry: &Value, reference: Reference) {
    let (is_exact, is_strided) = (kernel["target"] != "wgsl", entry["traversal"] == "strided");
    let (described, mut random) = (
        kernel["operands"].as_array().unwrap(),
        fastrand::Rng::with_seed(7),
    );
    let mut operands = Vec::new();
    for (position, operand) in described.iter().enumerate() {
        let (dtype, (first, strides)) = (
            dtype(operand),
            layout(position, operand["role"] == "input", is_strided),
        );
        let mut data = Data {
            first,
            strides,
            element_bytes: dtype.size(),
            ..Data::default()
        };
        match operand["role"].as_str().unwrap() {
            "param" if dtype.is_float() => {
                data.value = Some(Number::from_float(dtype, 0.1 * position as f32, 0.0))
            }
            "param" => {
                data.value = Some(Number::from_int(dtype, if position == 1 { -3 } else { 20 }))
            }
            "index" => data.first += 1 << 33,
            _ => {
                let draw = if is_exact { extreme } else { ordinary };
                data.bytes = (0..BUFFER)
                    .flat_map(|_| encode(dtype, draw(dtype, &mut random)))
                    .collect();
            }
        }
        operands.push(data);
    }

    let mut expected = operands.clone();
    for i in 0..COUNT {
        let coordinates = [
            i % SIZES[0],
            i / SIZES[0] % SIZES[1],
            i / SIZES[0] / SIZES[1],
        ];
        let at = |data: &Data| {
            data.first
                + data
                    .strides
                    .iter()
                    .zip(coordinates)
                    .map(|(stride, each)| stride * each)
                    .sum::<i64>()
        };
        let read = |(operand, data): (&Value, &Data)| match operand["role"].as_str().unwrap() {
            "output" => None,
            "param" => data.value,
            "index" => Some(Number::from_int(DType::U64, at(data).into())),
            _ => Some(decode(
                dtype(operand),
                &data.bytes[at(data) as usize * data.element_bytes..],
            )),
        };
        let inputs: Vec<_> = described.iter().zip(&operands).filter_map(read).collect();
        let written = described
            .iter()
            .zip(&mut expected)
            .filter(|each| each.0["role"] == "output" || each.0["role"] == "updated");
        for ((operand, data), result) in written.zip(reference(&inputs)) {
            let start = at(data) as usize * data.element_bytes;
            data.bytes[start..][..data.element_bytes]
                .copy_from_slice(&encode(dtype(operand), result));
        }
    }

    let sizes: &[i64] = if is_strided { &SIZES } else { &[COUNT] };
    run(Launch {
        source,
        entry,
        sizes,
        row_rank: 0,
        operands: &mut operands,
    });
    assert_same(kernel, entry, &operands, &expected);
}

/// Compares whole buffers: to the bit, or for a shader within its tolerance.
pub fn assert_same(kernel: &Value, entry: &Value, found: &[Data], expected: &[Data]) {
    let is_exact = kernel["target"] != "wgsl";
    let described = kernel["operands"].as_array().unwrap();
    for ((operand, found), expected) in described.iter().zip(found).zip(expected) {
        let dtype = dtype(operand);
        assert_eq!(found.bytes.len(), expected.bytes.len());
        for (found, expected) in found
            .bytes
            .chunks(dtype.size())
            .zip(expected.bytes.chunks(dtype.size()))
        {
            let (found, expected) = (decode(dtype, found), decode(dtype, expected));
            // The text is exact, and shows the sign of a zero but not of a NaN.
            let is_right = found.to_string() == expected.to_string()
                || !is_exact && is_close(found, expected, dtype);
            assert!(
                is_right,
                "{} of {}: found {found}, expected {expected}",
                operand["name"], entry["name"]
            );
        }
    }
}

/// Exports these ops at these dtypes, and checks each kernel's last few entry points.
fn export_and_check(target: Target, entry_points: usize, cases: &[(&str, &str)]) {
    let Some(run) = runner(target) else { return };
    let references = compiled().references;
    for (ops, dtypes) in cases {
        let [ops, dtypes] = [ops, dtypes].map(|words| words.split(' ').collect::<Vec<_>>());
        let config = format!("ops = {ops:?}\ndtypes = {dtypes:?}\ntargets = ['{target}']");
        let project = with_copies(&SOURCES, &config);
        assert_eq!(project.notes(""), "");
        for kernel in project.kernels() {
            let file = kernel["file"].as_str().unwrap();
            let reference = references
                .iter()
                .find(|each| file.starts_with(&format!("{target}/{}", each.0)))
                .unwrap()
                .1;
            let source = project.read(&format!("kernels/{file}"));
            for entry in kernel["entry_points"]
                .as_array()
                .unwrap()
                .iter()
                .rev()
                .take(entry_points)
            {
                check(run, &source, &kernel, entry, reference);
            }
        }
    }
}

/// Between them they have each role, a gradient, and elements narrower than a word.
const EVERY_LAYOUT: [(&str, &str); 5] = [
    ("snake adamw", "f32"),
    ("dropout", "f16"),
    ("mul_backward", "bf16"),
    ("clip", "i8"),
    ("float8s select", "f8e5m2"),
];

#[test]
fn cuda_kernels_give_the_bits_of_the_cpu() {
    export_and_check(Target::Cuda, 2, &EVERY_LAYOUT);
    export_and_check(Target::Cuda, 1, &[("exp", "f64")]);
}

#[test]
fn shaders_keep_their_tolerance() {
    export_and_check(Target::Wgsl, 2, &EVERY_LAYOUT);
    if shaders_have_f64() {
        export_and_check(Target::Wgsl, 1, &[("exp", "f64")]);
    }
}

#[test]
fn metal_kernels_give_the_bits_of_the_cpu() {
    export_and_check(Target::Msl, 2, &EVERY_LAYOUT);
}

#[test]
fn metals_primitives_give_the_bits_of_the_cpu() {
    export_and_check(
        Target::Msl,
        1,
        &[
            ("floats casts constants mandelbrot", "f32"),
            ("integers", "i8 u16 i32 i64"),
        ],
    );
}
