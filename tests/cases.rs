//! Inputs on which other libraries have gone wrong, with the right answers, on every device.

#[path = "../tools/accuracy/src/bound.rs"]
#[allow(dead_code, reason = "the tool and the other test use the rest")]
mod bound;
mod common;

use std::fmt::Debug;
use std::str::FromStr;

use bound::{Bound, Dtype};
use opsmith::__private::testing::{Isa, keeps_bits, with_isa};
use opsmith::registry::AnyOperand;
use opsmith::{Cpu, Device, Element, Result, Tensor, bf16, f16};

/// A lone element, and enough for whole vectors of any width with a tail.
const LENGTHS: [usize; 2] = [1, 131];

/// A row of `data/cases.tsv`.
struct Case {
    /// An op, its derivative along an input (`powf:d1`), or a conversion (`cast_f16`).
    name: &'static str,
    dtype: &'static str,
    arguments: &'static str,
    expected: &'static str,
}

fn parse<W: FromStr<Err: Debug>>(text: &str) -> W {
    text.parse().expect("a number")
}

impl Case {
    fn parse(line: &'static str) -> Self {
        let [_kind, name, dtype, arguments, expected] = line.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("not five columns: {line}");
        };
        Self {
            name,
            dtype,
            arguments,
            expected,
        }
    }

    /// The results, computed as `T` and returned as `W`, a type that holds every number of the row.
    fn run<T, W, D>(&self, length: usize, device: &D) -> Result<Vec<W>>
    where
        T: Element,
        W: Element + FromStr<Err: Debug>,
        D: Device,
    {
        let numbers: Vec<W> = self.arguments.split(',').map(parse).collect();
        let filled = |number: W| Tensor::from_vec(vec![number; length], [length]);
        let read = |result: &Tensor<T, D>| result.to_device(&Cpu)?.cast::<W>()?.into_vec();
        if self.name.starts_with("cast_") {
            return read(&filled(numbers[0])?.to_device(device)?.cast()?);
        }

        let derivative = self.name.split_once(":d");
        let op = opsmith::find(derivative.map_or(self.name, |split| split.0)).expect("an op");
        let (inputs, params) = numbers.split_at(op.inputs().len());
        let tensors = inputs
            .iter()
            .map(|&input| filled(input)?.cast::<T>()?.to_device(device));
        let tensors = tensors.collect::<Result<Vec<_>>>()?;
        let mut operands: Vec<AnyOperand<D>> = tensors.iter().map(Into::into).collect();
        operands.extend(params.iter().map(|&param| AnyOperand::from(param)));
        match derivative {
            Some((_, input)) => read(op.grad(&operands)?[parse::<usize>(input)].downcast_ref()?),
            None => read(op.call(&operands)?[0].downcast_ref()?),
        }
    }

    fn check_float<T: Element, D: Device>(
        &self,
        dtype: Dtype,
        length: usize,
        device: &D,
    ) -> Result<Option<String>> {
        let arguments: Vec<f64> = self.arguments.split(',').map(parse).collect();
        let (bound, expected) = (Bound::of(self.name, dtype), parse::<f64>(self.expected));
        let is_wrong = |&result: &f64| {
            !bound.allows(bound.error(&arguments, result, expected.into()))
                && (keeps_bits::<D>() || !common::is_within_tolerance(result, expected))
        };
        let results = self.run::<T, f64, D>(length, device)?;
        assert_eq!(results.len(), length);
        Ok(results
            .into_iter()
            .find(is_wrong)
            .map(|wrong| format!("{wrong:?}")))
    }

    fn check_integer<T: Element, D: Device>(
        &self,
        length: usize,
        device: &D,
    ) -> Result<Option<String>> {
        let results = self.run::<T, i64, D>(length, device)?;
        assert_eq!(results.len(), length);
        let wrong = results
            .into_iter()
            .find(|&result| result != parse::<i64>(self.expected));
        Ok(wrong.map(|wrong| wrong.to_string()))
    }

    /// The first wrong result, if there is one.
    fn check<D: Device>(&self, length: usize, device: &D) -> Result<Option<String>> {
        match self.name.strip_prefix("cast_").unwrap_or(self.dtype) {
            "f16" => self.check_float::<f16, D>(Dtype::F16, length, device),
            "bf16" => self.check_float::<bf16, D>(Dtype::Bf16, length, device),
            "f32" => self.check_float::<f32, D>(Dtype::F32, length, device),
            "f64" => self.check_float::<f64, D>(Dtype::F64, length, device),
            "u8" => self.check_integer::<u8, D>(length, device),
            "i8" => self.check_integer::<i8, D>(length, device),
            "i32" => self.check_integer::<i32, D>(length, device),
            "i64" => self.check_integer::<i64, D>(length, device),
            other => panic!("this test has no arm for the dtype {other}"),
        }
    }
}

fn check_every_case<D: Device>(device: &D, place: &str) {
    let mut failures = Vec::new();
    for case in include_str!("data/cases.tsv")
        .lines()
        .skip(1)
        .map(Case::parse)
    {
        let Case {
            name,
            dtype,
            arguments,
            expected,
        } = case;
        for length in LENGTHS {
            let outcome = case.check(length, device);
            #[cfg(feature = "wgpu")]
            let outcome = outcome.or_else(|error| {
                opsmith::__private::testing::unless_refused(Err(error)).map(|()| None)
            });
            if let Some(wrong) = outcome.unwrap_or_else(|error| Some(format!("`{error}`"))) {
                failures.push(format!(
                    "{name}({arguments}) in {dtype}, at length {length}, is {wrong}, not {expected}"
                ));
            }
        }
    }
    assert!(failures.is_empty(), "on {place}:\n{}", failures.join("\n"));
}

#[test]
fn on_every_instruction_set() {
    for isa in Isa::supported() {
        with_isa(isa, || check_every_case(&Cpu, isa.name()));
    }
}

#[cfg(feature = "cuda")]
#[test]
fn on_cuda() {
    if let Some(device) = opsmith::__private::testing::cuda() {
        check_every_case(&device, "CUDA");
    }
}

#[cfg(feature = "wgpu")]
#[test]
fn on_wgpu() {
    if let Some(device) = opsmith::__private::testing::wgpu() {
        check_every_case(&device, "wgpu");
    }
}
