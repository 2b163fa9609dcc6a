//! The calls of a row op that the GPUs make. They are few, since most take a kernel of their own.

use super::row_calls::in_turn;
use super::row_scene::{LARGE_ON_GPUS, ON_GPUS};
use super::sample::Sampler;
use super::scene::Scene;
use super::trial::Trial;
use super::{Destination, Subject};
use crate::kernel::form;
use crate::lanes::TypeList;
use opsmith_lang::DType;

/// These types are one of so many `hands`, and each has another `turn`.
#[track_caller]
pub(super) fn check<S: Subject<F, Types>, F: form::Marker, Types: TypeList>(
    sampler: &mut Sampler,
    extremes: Trial,
    turn: usize,
    hands: usize,
) {
    let (evaluator, types) = (sampler.evaluator, Types::DTYPES.as_slice());
    let is_main = match (types.first(), evaluator.signature().generics.first()) {
        (Some(&first), Some(class)) if class.contains(DType::F32) => first == DType::F32,
        (first, _) => first.is_none_or(|&first| first == DType::I32),
    };
    // With a second type parameter, f32 comes round again.
    let is_main =
        is_main && (types.iter().skip(1)).all(|dtype| !dtype.is_int() || dtype.is_signed());
    // Two of the floats, and two of the integers.
    let has_kernels = is_main || turn.is_multiple_of(hands.div_ceil(2));
    let scenes = ON_GPUS.into_iter().chain(LARGE_ON_GPUS).filter(|_| is_main);
    let others: Vec<_> = scenes
        .map(|scene| Trial::new(evaluator, types, sampler, Scene::Rows(scene)))
        .collect();
    for (nth, trial) in [&extremes].into_iter().chain(&others).enumerate() {
        // Only an `_into` can skip a gradient.
        let destination = match trial.skips_last {
            true => Destination::Into,
            false => in_turn(S::DESTINATIONS, turn + nth),
        };
        #[cfg(feature = "cuda")]
        if let Some(cuda) = super::cuda().filter(|_| has_kernels) {
            let check = || trial.check(&cuda, "CUDA", destination, S::call);
            match nth.checked_sub(1 + ON_GPUS.len()) {
                None => check(),
                Some(large) if large == turn % LARGE_ON_GPUS.len() => {
                    crate::cuda::testing::with_fast_row_kernels(check)
                }
                Some(_) => {}
            }
        }
        // The halves share the shaders of f32.
        #[cfg(feature = "wgpu")]
        if let Some(wgpu) = super::wgpu().filter(|_| has_kernels || types[0].is_half())
            && (F::FORM == opsmith_lang::ir::form::Form::Value
                || super::devices::affords_gradient(&wgpu, types))
        {
            trial.check(&wgpu, "wgpu", destination, S::call);
        }
    }
}
