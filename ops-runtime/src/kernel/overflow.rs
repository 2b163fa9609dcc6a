//! Refuses an op at a type that can't hold one of its constants, where that would change the answer.

use crate::error::{Cause, Outcome};
use crate::kernel::Described;
use crate::lanes::TypeList;
use opsmith_lang::ir::Op;
use opsmith_lang::ir::form::Form;
use opsmith_lang::ir::uses::Uses;
use opsmith_lang::middle::{link::link, overflow};
use opsmith_lang::{Bump, DType};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// One form of an op at one choice of types, which must be linked to be checked.
pub struct ConstantCheck {
    op: &'static Op<'static>,
    form: Form,
    types: &'static [DType],
}

/// The addresses of checks that have passed. One that finds no room is just made again.
static PASSED: [AtomicUsize; 1021] = [const { AtomicUsize::new(0) }; _];
const PROBES: usize = 16;

impl ConstantCheck {
    /// `None` for the many ops that hand on no such constant.
    pub const fn of<K: Described, Types: TypeList>(form: Form) -> Option<Self> {
        let (op, types) = (K::OP, Types::DTYPES.as_slice());
        let uses = if matches!(form, Form::Value) {
            K::VALUE_USES
        } else {
            K::USES
        };
        match uses.has(Uses::WIDE_CONSTANTS) {
            true => Some(Self { op, form, types }),
            false => None,
        }
    }

    #[inline]
    pub(crate) fn run(&'static self) -> Outcome<()> {
        let address = std::ptr::from_ref(self).addr();
        let mut slots = (0..PROBES).map(|probe| &PASSED[(address + probe) % PASSED.len()]);
        if !slots.clone().any(|slot| slot.load(Relaxed) == address) {
            self.link_and_check()?;
            slots.any(|slot| slot.compare_exchange(0, address, Relaxed, Relaxed).is_ok());
        }
        Ok(())
    }

    #[cold]
    fn link_and_check(&self) -> Outcome<()> {
        let arena = Bump::new();
        overflow::check(&link(&arena, self.op, self.form, self.types)).map_err(Cause::Constant)
    }
}

/// For the function on plain numbers, which has no other way to fail.
#[inline(always)]
pub fn insist_on_constants<K: Described, Types: TypeList>() {
    if let Some(check) = const { &ConstantCheck::of::<K, Types>(Form::Value) }
        && let Err(cause) = check.run()
    {
        panic!("{}", cause.during(K::OP.name));
    }
}
