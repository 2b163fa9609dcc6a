//! Exported ops that have tables and positions, launched from their manifest or pasted.

use crate::launch::{Data, Launch, decode, dtype, encode, runner};
use crate::project::Project;
use opsmith::__private::{DType, Number};
use opsmith::Target;
use opsmith::prelude::*;
use serde_json::{Value, json};

const SOURCE: &str = "use opsmith::prelude::*;

#[op]
pub fn embed(token: i32, #[index(-1)] column: usize, #[param] table: &[f16]) -> f32 {
    table[token as i64 * 3 + column as i64] as f32
}

#[op]
pub fn shade(level: i32, #[param] map: &[u8], #[param] gains: &[f32]) -> f32 {
    map[level] as f32 * gains[1]
}

#[op]
pub fn weigh(x: i32, row: Row, #[index(0)] line: u64, #[param] weights: &[i32]) -> i32 {
    row.sum(x * weights[row.position()]) + weights[line]
}
";

/// Innermost first, as a launch has them.
const SIZES: [i64; 2] = [3, 2];
const NAN: f64 = f64::NAN;

fn stored(dtype: DType, values: impl IntoIterator<Item = f64>) -> Vec<u8> {
    let number = |value: f64| match dtype.is_float() {
        true => Number::from_float(dtype, value as f32, value),
        false => Number::from_int(dtype, value as i128),
    };
    let mut bytes: Vec<_> = (values.into_iter())
        .flat_map(|value| encode(dtype, number(value)))
        .collect();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

/// Launches each entry point of an op with one input and one output. Each table is 1, 2 and so on,
/// between two more items that must not be read.
fn assert_gives(project: &Project, op: &str, input: [f64; 6], items: i64, expected: [f64; 6]) {
    let manifest = project.manifest();
    let kernels = ["kernels", "row_kernels"].map(|list| manifest[list].as_array().unwrap());
    let own: Vec<_> = (kernels.into_iter().flatten())
        .filter(|kernel| kernel["op"] == op)
        .collect();
    assert_eq!(own.len(), 3);
    for kernel in own {
        let target = Target::ALL
            .iter()
            .find(|target| kernel["target"] == target.to_string());
        let Some(run) = runner(*target.unwrap()) else {
            continue;
        };
        let source = project.read(&format!("kernels/{}", kernel["file"].as_str().unwrap()));
        let operands = kernel["operands"].as_array().unwrap();
        let data = |operand: &Value| {
            let (first, strides, values) = match operand["role"].as_str().unwrap() {
                "input" => (0, [1, 3], input.into()),
                "output" => (0, [1, 3], vec![-1.0; 6]),
                "table" => (
                    1,
                    [0, 0],
                    (0..items + 2)
                        .map(|item| if item == 0 { 99.0 } else { item as f64 })
                        .collect(),
                ),
                "coordinate" if operand["axis"] == 0 => (0, [0, 1], Vec::new()),
                "coordinate" | "position" => (0, [1, 0], Vec::new()),
                _ => (0, [0, 0], Vec::new()),
            };
            Data {
                bytes: stored(dtype(operand), values),
                element_bytes: dtype(operand).size(),
                first,
                strides: strides.into(),
                value: Some(Number::from_int(DType::U64, SIZES[0].into())),
                items,
            }
        };
        for entry in kernel["entry_points"].as_array().unwrap() {
            let mut given: Vec<_> = operands.iter().map(data).collect();
            run(Launch {
                source: &source,
                entry,
                sizes: &SIZES,
                row_rank: 1,
                operands: &mut given,
            });
            let (dtype, bytes) = (
                dtype(operands.last().unwrap()),
                &given.last().unwrap().bytes,
            );
            let value = |bytes| match dtype.is_float() {
                true => decode(dtype, bytes).to_f64(),
                false => decode(dtype, bytes).to_int() as f64,
            };
            let found: Vec<_> = bytes.chunks(4).map(value).collect();
            assert_eq!(
                format!("{found:?}"),
                format!("{expected:?}"),
                "{} of {}",
                entry["name"],
                kernel["file"]
            );
        }
    }
}

#[test]
fn the_manifest_says_what_to_pass() {
    let project = Project::new(
        "sources = ['own.rs']\nops = ['embed', 'shade', 'weigh']\ntargets = ['cuda', 'wgsl', 'msl']",
    );
    project.write("own.rs", SOURCE).run("");
    assert_eq!(
        project.kernels()[0]["operands"].as_array().unwrap()[1..3],
        [
            json!({"name": "column", "role": "coordinate", "dtype": "u64", "axis": -1}),
            json!({"name": "table", "role": "table", "dtype": "f16"}),
        ]
    );
    let tokens = [1.0, 0.0, 1.0, -1.0, 9.0, 0.0];
    assert_gives(&project, "embed", tokens, 5, [4.0, 2.0, NAN, NAN, NAN, 3.0]);
    assert_gives(&project, "embed", tokens, 0, [NAN; 6]);
    assert_gives(&project, "shade", tokens, 3, [4.0, 2.0, 4.0, 0.0, 0.0, 2.0]);
    assert_gives(
        &project,
        "weigh",
        tokens,
        2,
        [2.0, 2.0, 2.0, 19.0, 19.0, 19.0],
    );
}

const CUDA: &str = r#"
struct Arguments { const float* book; float* out; };
extern "C" __global__ void layer(Arguments a) { a.out[threadIdx.x] = item((int)threadIdx.x - 1, a.book + 1, 2); }
"#;

const MSL: &str = "
struct Arguments { int unused; };
kernel void layer(constant Arguments& a [[buffer(0)]], device const float* book [[buffer(1)]], device float* out [[buffer(2)]],
                  unsigned i [[thread_position_in_grid]], unsigned threads [[threads_per_grid]]) { out[i] = item((int)i - 1, book + 1, 2); }
";

// Within a function, an op's generated tests aren't run.
#[allow(unnameable_test_items)]
#[test]
fn a_pasted_function_takes_a_pointer_and_a_length() -> opsmith::Result<()> {
    #[op]
    fn entry_of(code: i32, #[param] book: &[f32]) -> f32 {
        book[code]
    }
    for (target, kernel) in [(Target::Cuda, CUDA), (Target::Msl, MSL)] {
        let Some(run) = runner(target) else { continue };
        let address = |operand| json!({"holds": "address", "operand": operand, "offset": 8 * operand, "dtype": "u64", "length": 1});
        let fields = if target == Target::Cuda {
            vec![address(0), address(1)]
        } else {
            Vec::new()
        };
        let entry = json!({
            "name": "layer",
            "group_size": 4,
            "arguments": {"binding": 0, "bytes": 16, "fields": fields},
            "buffers": [{"operand": 0, "binding": 1}, {"operand": 1, "binding": 2}],
        });
        let mut operands = [[1.0, 2.0, 3.0, 4.0], [0.0; 4]].map(|values| Data {
            bytes: stored(DType::F32, values),
            ..Data::default()
        });
        let source = entry_of::device_function(target, "item")? + kernel;
        run(Launch {
            source: &source,
            entry: &entry,
            sizes: &[4],
            row_rank: 0,
            operands: &mut operands,
        });
        let found: Vec<_> = (operands[1].bytes.chunks(4))
            .map(|bytes| decode(DType::F32, bytes).to_f64())
            .collect();
        assert_eq!(format!("{found:?}"), "[NaN, 2.0, 3.0, NaN]", "{target}");
    }
    let error = entry_of::device_function(Target::Wgsl, "item")
        .unwrap_err()
        .to_string();
    assert!(error.contains("can't be given a table"), "{error}");
    Ok(())
}
