//! Checks every call form, on every instruction set and device, against the scalar function or a row's plain evaluation.

use super::case::Case;
use super::sample::Sampler;
use super::scene::SCENES;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
use super::scene::Scene;
use super::trial::Trial;
use super::{Destination, Domain, Evaluator};
use crate::cpu::isa::{Isa, with_isa};
use crate::kernel::form;
use crate::lanes::TypeList;
use crate::layout::MAX_AXES;
use crate::{Cpu, Device, Result};
#[cfg(any(feature = "cuda", feature = "wgpu"))]
use opsmith_lang::DType;

/// The public methods of one form of an op, for tensors of these types.
pub trait Subject<F, Types> {
    const DESTINATIONS: &'static [Destination];
    fn call<D: Device>(case: &mut Case<'_, D>) -> Result<()>;
}

#[track_caller]
pub fn check_calls<S: Subject<F, Types>, F: form::Marker, Types: TypeList>(
    evaluator: Evaluator,
    domains: &[Domain],
) {
    let types = Types::DTYPES.as_slice();
    if let Err(cause) = evaluator.description.check_constants() {
        let (name, suffix) = (evaluator.name(), F::FORM.suffix());
        return super::report_skip(format_args!("`{name}{suffix}` is refused, because {cause}"));
    }
    if evaluator.least_rank() > MAX_AXES {
        let name = evaluator.name();
        return super::report_skip(format_args!(
            "the calls of `{name}`, since no shape has the axis of its index"
        ));
    }
    let mut sampler = Sampler::new(&evaluator, types, domains);
    if evaluator.signature().row.is_some() {
        return super::row_calls::check::<S, F, Types>(&mut sampler);
    }
    for scene in SCENES {
        let trial = Trial::new(&evaluator, types, &mut sampler, scene);
        for &destination in S::DESTINATIONS {
            for isa in Isa::supported() {
                with_isa(isa, || trial.check(&Cpu, isa.name(), destination, S::call));
            }
            #[cfg(feature = "cuda")]
            if let Some(cuda) = super::cuda().filter(|_| {
                scene != Scene::Scalars || types.first().is_none_or(|&dtype| dtype == DType::F32)
            }) {
                trial.check(&cuda, "CUDA", destination, S::call);
            }
            #[cfg(feature = "wgpu")]
            if let Some(wgpu) = super::wgpu()
                && is_for_wgpu(types, scene, destination)
                && (F::FORM == opsmith_lang::ir::form::Form::Value
                    || super::devices::affords_gradient(&wgpu, types))
            {
                trial.check(&wgpu, "wgpu", destination, S::call);
            }
        }
    }
}

/// One shader serves every layout, so the dtypes other than f32 get only the calls that they bear on.
#[cfg(feature = "wgpu")]
fn is_for_wgpu(types: &[DType], scene: Scene, destination: Destination) -> bool {
    types.first().is_none_or(|&dtype| dtype == DType::F32)
        || match scene {
            Scene::Extremes { .. } => destination == Destination::New,
            Scene::Strided => destination == Destination::Assign,
            Scene::Scalars => destination == Destination::Into,
            Scene::NoAxes | Scene::Empty | Scene::Rows(_) => false,
        }
}
