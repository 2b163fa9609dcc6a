//! Spreads a row op's scenes over its dtypes, destinations, instruction sets and devices, which are too many to cross.

use super::Subject;
use super::row_scene::RowScene;
use super::sample::Sampler;
use super::scene::Scene;
use super::trial::Trial;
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
    for (turn, scene) in (start..).zip(RowScene::dealt(start + hand, hands)) {
        let trial = Trial::new(evaluator, types, sampler, Scene::Rows(scene));
        let destination = |turn: usize| S::DESTINATIONS[turn % S::DESTINATIONS.len()];
        let calls = match trial.count() {
            ..=SMALL => isas.len().max(S::DESTINATIONS.len()),
            _ => 1,
        };
        for call in 0..calls {
            let isa = isas[(turn + hand + call) % isas.len()];
            let destination = destination(turn + turn / isas.len() + call);
            with_isa(isa, || trial.check(&Cpu, isa.name(), destination, S::call));
        }
    }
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
    (
        place.expect("it is its own kin"),
        if first.is_float() { 4 } else { 8 },
    )
}
