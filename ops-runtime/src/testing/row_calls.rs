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
            super::row_gpus::check::<S, F, Types>(sampler, trial, turn, hands);
        }
    }
}

pub(super) fn in_turn(destinations: &[Destination], turn: usize) -> Destination {
    destinations[turn % destinations.len()]
}

/// The place of the first type among the floats or the integers, and how many those are.
fn hand(types: &[DType]) -> (usize, usize) {
    let Some(&first) = types.first() else {
        return (0, 1);
    };
    // Few ops take the 8-bit floats, so they share the hands of the halves.
    let first = match first {
        DType::F8E4M3 => DType::F16,
        DType::F8E5M2 => DType::BF16,
        other => other,
    };
    let kin = DType::ALL
        .into_iter()
        .filter(|dtype| !dtype.is_float8() && dtype.is_float() == first.is_float());
    let place = kin.clone().position(|dtype| dtype == first);
    let count = kin.filter(|&dtype| dtype != DType::Bool).count();
    (place.expect("it is its own kin"), count)
}
