//! Spreads a row op's scenes over its dtypes, destinations, instruction sets and devices, which are too many to cross.

use super::row_scene::{EXTREME_ROWS, RowScene};
use super::sample::Sampler;
use super::scene::Scene;
use super::trial::Trial;
use super::{Destination, Subject};
use crate::Cpu;
use crate::cpu::isa::{Isa, with_isa};
use crate::kernel::form;
use crate::lanes::TypeList;
use opsmith_lang::DType;

/// A call of up to this many elements is tried with every destination, and with every instruction set.
const SMALL: usize = 200;

#[track_caller]
pub(super) fn check<S: Subject<F, Types>, F: form::Marker, Types: TypeList>(sampler: &mut Sampler) {
    let (evaluator, types) = (sampler.evaluator, Types::DTYPES.as_slice());
    let isas: Vec<_> = Isa::supported().collect();
    // Each op and form starts the deal elsewhere, so that together they cover more.
    let start = evaluator.name().bytes().map(usize::from).sum::<usize>() + F::FORM as usize;
    let (hand, hands) = hand(types);
    let scenes = [EXTREME_ROWS]
        .into_iter()
        .chain(RowScene::dealt(start + hand, hands));
    for (turn, scene) in (start + hand..).zip(scenes) {
        let trial = Trial::new(evaluator, types, sampler, Scene::Rows(scene));
        let calls = match trial.count() {
            ..=SMALL => isas.len().max(S::DESTINATIONS.len()),
            _ => 1,
        };
        for call in turn..turn + calls {
            let isa = isas[call % isas.len()];
            let destination = in_turn(S::DESTINATIONS, call + turn / isas.len());
            with_isa(isa, || trial.check(&Cpu, isa.name(), destination, S::call));
        }
        #[cfg(any(feature = "cuda", feature = "wgpu"))]
        if scene == EXTREME_ROWS {
            gpus::check::<S, F, Types>(sampler, trial, turn);
        }
    }
}

fn in_turn(destinations: &[Destination], turn: usize) -> Destination {
    destinations[turn % destinations.len()]
}

/// The place of the first type among the floats or the integers, and how many those are.
fn hand(types: &[DType]) -> (usize, usize) {
    let Some(&first) = types.first() else {
        return (0, 1);
    };
    let kin = DType::ALL
        .into_iter()
        .filter(|dtype| dtype.is_float() == first.is_float());
    let place = kin.clone().position(|dtype| dtype == first);
    let count = kin.filter(|&dtype| dtype != DType::Bool).count();
    (place.expect("it is its own kin"), count)
}

#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod gpus {
    use super::*;
    use crate::testing::row_scene::{LARGE_ON_GPUS, ON_GPUS};

    /// The kernels for large calls that one form compiles.
    #[cfg(feature = "cuda")]
    const LARGE_KERNELS: usize = 1;

    #[track_caller]
    pub fn check<S: Subject<F, Types>, F: form::Marker, Types: TypeList>(
        sampler: &mut Sampler,
        extremes: Trial,
        start: usize,
    ) {
        let (evaluator, types) = (sampler.evaluator, Types::DTYPES.as_slice());
        let is_main = match (types.first(), evaluator.signature().generics.first()) {
            (Some(&first), Some(class)) if class.contains(DType::F32) => first == DType::F32,
            (first, _) => first.is_none_or(|&first| first == DType::I32),
        };
        let scenes = ON_GPUS.into_iter().chain(LARGE_ON_GPUS).filter(|_| is_main);
        let others: Vec<_> = scenes
            .map(|scene| Trial::new(evaluator, types, sampler, Scene::Rows(scene)))
            .collect();
        for (nth, trial) in [&extremes].into_iter().chain(&others).enumerate() {
            // Only an `_into` can skip a gradient.
            let destination = match trial.skips_last {
                true => Destination::Into,
                false => in_turn(S::DESTINATIONS, start + nth),
            };
            #[cfg(feature = "cuda")]
            if let Some(cuda) = crate::testing::cuda() {
                let check = || trial.check(&cuda, "CUDA", destination, S::call);
                match nth.checked_sub(1 + ON_GPUS.len()) {
                    None => check(),
                    Some(large) if (start + large) % LARGE_ON_GPUS.len() < LARGE_KERNELS => {
                        crate::cuda::testing::with_fast_row_kernels(check)
                    }
                    Some(_) => {}
                }
            }
            #[cfg(feature = "wgpu")]
            if let Some(wgpu) = crate::testing::wgpu()
                && (F::FORM == opsmith_lang::ir::form::Form::Value
                    || crate::testing::devices::affords_gradient(&wgpu, types))
            {
                trial.check(&wgpu, "wgpu", destination, S::call);
            }
        }
    }
}
