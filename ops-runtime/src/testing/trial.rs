//! One scene's operands, and the check of a call on them against the scalar function.

use super::Evaluator;
use super::allowance::Allowance;
use super::calls::Scene;
use super::case::{Case, HostTensor, Item};
use super::sample::{EXTREMES, Sampler};
use super::values::{identical, ulp};
use crate::element::{round_to, to_number};
use crate::{Device, Result};
use opsmith_lang::ir::Role;
use opsmith_lang::ir::form::{Destination, Form, PortKind};
use opsmith_lang::{DType, Number};

pub(super) struct Trial<'t> {
    evaluator: &'t Evaluator,
    types: &'t [DType],
    shape: Vec<usize>,
    args: Vec<Item>,
    /// Somewhere for each result of an `_into` to go.
    results: Vec<HostTensor>,
    skips_last: bool,
    /// At each position: the arguments, and what the scalar function gives.
    expected: Vec<(Vec<Number>, super::evaluator::Evaluated)>,
}

impl<'t> Trial<'t> {
    pub fn new(
        evaluator: &'t Evaluator,
        types: &'t [DType],
        sampler: &mut Sampler,
        scene: Scene,
    ) -> Self {
        let shape = match scene {
            Scene::Extremes { .. } => vec![EXTREMES * EXTREMES + 63],
            Scene::Strided | Scene::Scalars => vec![3, 5, 7],
            Scene::NoAxes => vec![],
            Scene::Empty => vec![0, 2],
        };
        let is_strided = matches!(scene, Scene::Strided | Scene::Scalars);
        let point = sampler.point(
            scene
                == Scene::Extremes {
                    extreme_params: true,
                },
        );
        let (mut args, mut tensors) = (Vec::new(), 0);
        for (arg, (role, dtype)) in sampler.args.clone().into_iter().enumerate() {
            args.push(match role {
                Role::Index => Item::Absent,
                Role::Param => Item::Scalar(point[arg]),
                Role::Input if scene == Scene::Scalars && arg % 2 == 1 => Item::Scalar(point[arg]),
                Role::Input | Role::Updated => {
                    let broadcasts = role == Role::Input && tensors % 2 == 1 && shape.len() > 1;
                    let own = if broadcasts {
                        vec![if scene == Scene::Empty { 1 } else { shape[1] }, 1]
                    } else {
                        shape.clone()
                    };
                    let mut tensor = lay_out(dtype, &own, is_strided.then_some(arg));
                    for position in 0..own.iter().product() {
                        let is_extreme = matches!(scene, Scene::Extremes { .. })
                            && position < EXTREMES * EXTREMES;
                        let which = position / EXTREMES.pow(tensors % 2)
                            + position / EXTREMES * (tensors / 2) as usize;
                        let place = tensor.locate(&own, position);
                        tensor.buffer[place] = if is_extreme {
                            sampler.extreme(arg, which)
                        } else {
                            sampler.ordinary(arg)
                        };
                    }
                    tensors += 1;
                    Item::Tensor(tensor)
                }
            });
        }

        let form = evaluator.description.form;
        let results = evaluator.ports().results().enumerate();
        let results = results.map(|(result, port)| {
            let own = match (form, port.kind) {
                (Form::Backward, PortKind::Gradient(arg)) => match &args[arg] {
                    Item::Tensor(input) => &input.shape,
                    _ => &[][..],
                },
                _ => &shape,
            };
            lay_out(
                port.ty.at(types),
                own,
                is_strided.then_some(args.len() + result),
            )
        });
        let results: Vec<_> = results.collect();
        let at = |position: usize| {
            let value = |arg: &Item| match arg {
                Item::Tensor(tensor) => tensor.buffer[tensor.locate(&shape, position)],
                Item::Scalar(value) => *value,
                Item::Absent => to_number(position as u64),
            };
            let point: Vec<_> = args.iter().map(value).collect();
            let evaluated = evaluator.evaluate(&point);
            (point, evaluated)
        };
        let expected = (0..shape.iter().product()).map(at).collect();
        let skips_last = scene == Scene::Scalars && form != Form::Value && results.len() > 1;
        Self {
            evaluator,
            types,
            shape,
            args,
            results,
            skips_last,
            expected,
        }
    }

    #[track_caller]
    pub fn check<D: Device>(
        &self,
        device: &D,
        device_name: &str,
        destination: Destination,
        call: fn(&mut Case<'_, D>) -> Result<()>,
    ) {
        let form_suffix = self.evaluator.description.form.suffix();
        let method = format!(
            "{}{form_suffix}{}",
            self.evaluator.name(),
            destination.suffix()
        );
        let types: Vec<_> = self.types.iter().map(|dtype| dtype.name()).collect();
        let setting = format!(
            "`{method}` for [{}] on {device_name}, in shape {:?},",
            types.join(", "),
            self.shape
        );
        match self.compare(device, destination, call) {
            Ok(()) => {}
            #[cfg(feature = "wgpu")]
            Err(failure) if failure.contains(crate::wgpu::BEYOND) => {
                super::devices::report_refusal(&failure);
            }
            Err(failure) => panic!("{setting} {failure}"),
        }
    }

    fn compare<D: Device>(
        &self,
        device: &D,
        destination: Destination,
        call: fn(&mut Case<'_, D>) -> Result<()>,
    ) -> Result<(), String> {
        let is_given = |result: usize| {
            destination == Destination::Into
                && !(self.skips_last && result + 1 == self.results.len())
        };
        let results = self.results.iter().enumerate().map(|(result, tensor)| {
            if is_given(result) {
                Item::Tensor(tensor.clone())
            } else {
                Item::Absent
            }
        });
        let items: Vec<_> = self.args.iter().cloned().chain(results).collect();
        let failed = |error: crate::Error| format!("failed: {error}");
        let mut case = Case::new(device, destination, &items, self.args.len()).map_err(failed)?;
        call(&mut case).map_err(failed)?;

        for (output, (shape, buffer)) in case.kept.take().into_iter().enumerate() {
            let expected = &self.results[output];
            if shape != expected.shape {
                return Err(format!(
                    "gave shape {shape:?}, but should give {:?}",
                    expected.shape
                ));
            }
            self.compare_output::<D>(output, &lay_out(expected.dtype, &shape, None), &buffer)?;
        }
        for (item, tensor) in items.iter().enumerate() {
            let Item::Tensor(tensor) = tensor else {
                continue;
            };
            let mut outputs = self.evaluator.ports().outputs();
            let output = match outputs.position(|port| port.kind == PortKind::Updated(item)) {
                Some(output) => Some(output),
                None if item == 0 && destination == Destination::Assign => Some(0),
                None => item.checked_sub(self.args.len()),
            };
            let mut buffer = case.buffer(item).map_err(failed)?;
            if let Some(output) = output {
                self.compare_output::<D>(output, tensor, &buffer)?;
                for place in (0..tensor.shape.iter().product())
                    .map(|position| tensor.locate(&tensor.shape, position))
                {
                    buffer[place] = tensor.buffer[place];
                }
            }
            if !buffer
                .iter()
                .zip(&tensor.buffer)
                .all(|(&now, &before)| identical(now, before))
            {
                return Err("wrote to an input, or to the gaps of an output".into());
            }
        }
        Ok(())
    }

    /// Each element must have the scalar function's bits, or be near the sum of several. On a device
    /// that doesn't promise the bits, it must be within its allowance.
    fn compare_output<D: Device>(
        &self,
        output: usize,
        tensor: &HostTensor,
        buffer: &[Number],
    ) -> Result<(), String> {
        let mut positions = vec![Vec::new(); buffer.len()];
        (0..self.expected.len())
            .for_each(|position| positions[tensor.locate(&self.shape, position)].push(position));
        for place in (0..tensor.shape.iter().product())
            .map(|position| tensor.locate(&tensor.shape, position))
        {
            let (found, sources) = (
                buffer[place],
                positions[place]
                    .iter()
                    .map(|&position| &self.expected[position]),
            );
            let terms: Vec<_> = sources
                .clone()
                .map(|source| source.1.outputs[output])
                .collect();
            let total = terms.iter().fold(0.0, |total, term| total + term.to_f64());
            let expected = round_to(
                tensor.dtype,
                if let [term] = terms[..] {
                    term
                } else {
                    to_number(total)
                },
            );
            let rounding = ulp(tensor.dtype, total)
                + terms.iter().map(|term| term.to_f64().abs()).sum::<f64>()
                    * terms.len() as f64
                    * f64::EPSILON;
            let is_near_sum =
                terms.len() > 1 && (found.to_f64() - expected.to_f64()).abs() <= rounding;
            let admits = |allow: &dyn Fn(&[Number], Number) -> Allowance| {
                let each = sources.clone().zip(&terms);
                let each = each.map(|(source, &term)| allow(&source.0, term));
                let total = each.reduce(Allowance::plus);
                total.is_some_and(|total| total.admits(found, tensor.dtype))
            };
            let is_allowed = || {
                admits(&|_, term| Allowance::stated(term))
                    || admits(&|args, _| Allowance::conditioned(self.evaluator, args, output))
            };
            if !identical(found, expected)
                && !is_near_sum
                && !sources.clone().any(|source| source.1.read_nan)
                && (D::KEEPS_BITS || !is_allowed())
            {
                let args = sources
                    .clone()
                    .next()
                    .map_or("no elements".into(), |source| {
                        self.evaluator.describe(&source.0)
                    });
                let summed = if terms.len() > 1 {
                    format!(" and {} more terms", terms.len() - 1)
                } else {
                    String::new()
                };
                return Err(format!(
                    "gave {found} in output {output} for {args}{summed}, but the scalar function expects {expected}"
                ));
            }
        }
        Ok(())
    }
}

/// A buffer of ones for `shape`: row-major, or else in a layout that `variety` picks.
fn lay_out(dtype: DType, shape: &[usize], variety: Option<usize>) -> HostTensor {
    let (rank, pick) = (shape.len(), variety.unwrap_or(0));
    let (mut strides, mut offset) = (vec![0; rank], usize::from(variety.is_some()));
    let mut length = 1 + usize::from(pick % 3 == 1);
    for turn in (0..rank).rev() {
        let axis = variety.map_or(turn, |variety| (turn + variety + 1) % rank);
        strides[axis] = length as isize;
        if variety.is_some() && (pick + axis) % 3 == 2 {
            (strides[axis], offset) = (-strides[axis], offset + (shape[axis] - 1) * length);
        }
        length *= shape[axis];
    }
    let buffer = vec![Number::from_int(dtype, 1); length + 2 * usize::from(variety.is_some())];
    HostTensor {
        dtype,
        shape: shape.to_vec(),
        strides,
        offset,
        buffer,
    }
}
