//! Launches a kernel knowing only its source and its entry point in a manifest.

#[cfg(feature = "cuda")]
mod cuda;
mod metal;
#[cfg(feature = "wgpu")]
mod shader;

use opsmith::__private::{DType, Number, to_number};
use opsmith::{Target, bf16, f16};
use serde_json::Value;

/// What is given for one operand.
#[derive(Clone, Default)]
pub struct Data {
    /// A tensor's whole buffer. It is read back after the launch.
    pub bytes: Vec<u8>,
    pub element_bytes: usize,
    /// The position of a tensor's first element, or the first index.
    pub first: i64,
    pub strides: Vec<i64>,
    pub value: Option<Number>,
    /// The length of a table.
    pub items: i64,
}

pub struct Launch<'a> {
    pub source: &'a str,
    pub entry: &'a Value,
    /// Innermost first.
    pub sizes: &'a [i64],
    /// How many of them, from the first, are a row's.
    pub row_rank: usize,
    pub operands: &'a mut [Data],
}

/// What runs a target's kernels, or `None`, after saying that those tests are skipped.
pub fn runner(target: Target) -> Option<fn(Launch)> {
    match target {
        Target::Msl => metal::is_available().then_some(metal::run),
        #[cfg(feature = "cuda")]
        Target::Cuda => opsmith::__private::testing::cuda().map(|_| cuda::run as _),
        #[cfg(feature = "wgpu")]
        Target::Wgsl => opsmith::__private::testing::wgpu().map(|_| shader::run as _),
        _ => {
            opsmith::__private::testing::report_skip(format_args!(
                "running {target}, without the features `cuda` and `wgpu`"
            ));
            None
        }
    }
}

/// Whether shaders can have f64 here. If not, it says that those tests are skipped.
pub fn shaders_have_f64() -> bool {
    #[cfg(feature = "wgpu")]
    if opsmith::__private::testing::wgpu()
        .is_some_and(|gpu| opsmith::Tensor::<f64, _>::zeros_on(&gpu, [1]).is_ok())
    {
        return true;
    }
    opsmith::__private::testing::report_skip(
        "running wgsl with f64, without an adapter that has it",
    );
    false
}

pub fn whole(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

pub fn dtype(of: &Value) -> DType {
    DType::named(of["dtype"].as_str().unwrap()).unwrap()
}

/// A number of the type that `dtype` is computed in, as `dtype` stores it.
pub fn encode(dtype: DType, number: Number) -> Vec<u8> {
    let bits = match dtype {
        DType::F16 => f16::from_f32(number.to_f64() as f32).to_bits().into(),
        DType::BF16 => bf16::from_f32(number.to_f64() as f32).to_bits().into(),
        DType::F8E4M3 => opsmith::F8E4M3::from_f64(number.to_f64()).to_bits().into(),
        DType::F8E5M2 => opsmith::F8E5M2::from_f64(number.to_f64()).to_bits().into(),
        DType::F32 | DType::F64 => number.bits,
        _ => number.to_int() as u64,
    };
    bits.to_le_bytes()[..dtype.size()].into()
}

pub fn decode(dtype: DType, bytes: &[u8]) -> Number {
    let bits = bytes[..dtype.size()]
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match dtype {
        DType::F16 => Number::from_float(dtype, f16::from_bits(bits as u16).into(), 0.0),
        DType::BF16 => Number::from_float(dtype, bf16::from_bits(bits as u16).into(), 0.0),
        DType::F8E4M3 => to_number(opsmith::F8E4M3::from_bits(bits as u8).to_f32()),
        DType::F8E5M2 => to_number(opsmith::F8E5M2::from_bits(bits as u8).to_f32()),
        _ => Number { dtype, bits },
    }
}

impl Launch<'_> {
    fn name(&self) -> &str {
        self.entry["name"].as_str().unwrap()
    }

    fn is_over_rows(&self) -> bool {
        self.entry["traversal"] == "rows"
    }

    fn rows(&self) -> i64 {
        self.sizes[self.row_rank..].iter().product()
    }

    /// The block of arguments, given the address of each operand's buffer where that is needed.
    fn arguments(&self, addresses: &[u64]) -> Vec<u8> {
        let mut block = vec![0; whole(&self.entry["arguments"]["bytes"])];
        for field in self.entry["arguments"]["fields"].as_array().unwrap() {
            let (dtype, operand) = (dtype(field), || whole(&field["operand"]));
            let data = || &self.operands[operand()];
            let integers = |items: &[i64]| -> Vec<_> {
                items
                    .iter()
                    .map(|&item| Number::from_int(dtype, item.into()))
                    .collect()
            };
            let items = match field["holds"].as_str().unwrap() {
                "count" => integers(&[self.sizes.iter().product()]),
                "rows" => integers(&[self.rows()]),
                "length" => integers(&[self.sizes[..self.row_rank].iter().product()]),
                "row_rank" => integers(&[self.row_rank as i64]),
                "rank" => integers(&[self.sizes.len() as i64]),
                "sizes" => integers(self.sizes),
                "address" => integers(&[
                    addresses[operand()] as i64 + data().first * data().element_bytes as i64
                ]),
                "first" => integers(&[data().first]),
                "strides" => integers(&data().strides),
                "items" => integers(&[data().items]),
                "value" => vec![data().value.unwrap()],
                "zero" => integers(&[0]),
                other => panic!("a field holds `{other}`"),
            };
            assert!(items.len() <= whole(&field["length"]));
            let bytes: Vec<_> = items
                .into_iter()
                .flat_map(|item| encode(dtype, item))
                .collect();
            block[whole(&field["offset"])..][..bytes.len()].copy_from_slice(&bytes);
        }
        block
    }

    /// The number of blocks or workgroups. Where any number will do, each thread is made to loop.
    fn groups(&self) -> u32 {
        if self.is_over_rows() {
            return (self.rows() as u32).div_ceil(2);
        }
        let count = self.sizes.iter().product::<i64>() as u64;
        let per_group = |each: u64| each * whole(&self.entry["group_size"]) as u64;
        self.entry["elements_per_thread"]
            .as_u64()
            .map_or(1, |each| count.div_ceil(per_group(each)) as u32)
    }

    /// Each binding's number, with its operand unless it is the block of arguments.
    fn bindings(&self) -> Vec<(usize, Option<usize>)> {
        let buffers = self.entry["buffers"].as_array().unwrap().iter();
        let buffers =
            buffers.map(|buffer| (whole(&buffer["binding"]), Some(whole(&buffer["operand"]))));
        let mut bindings: Vec<_> = buffers
            .chain([(whole(&self.entry["arguments"]["binding"]), None)])
            .collect();
        bindings.sort_unstable();
        bindings
    }
}
