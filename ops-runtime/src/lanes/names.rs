//! What generated code asks rustc about the names in a body.

use crate::lanes::callable::Declared;
use std::any::TypeId;
use std::marker::PhantomData;

/// A callee's path, resolved to its op.
pub trait Resolved {
    type Op: Declared;

    /// Panics if the path's function isn't the op's. An optimised build leaves nothing of it.
    #[inline(always)]
    fn confirm() {}
}

/// What a callee resolves to when it isn't an op. Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "an op can only call other ops, and no op here has this name",
    label = "not an op",
    note = "put `#[op(helper)]` on a plain function, or import an op with `use`"
)]
pub trait NotAnOp {
    type __Op: Declared;
}

/// The same, for the function of that name.
#[allow(non_snake_case)]
pub fn NotAnOp() {}

/// An op with `WANTED` arguments, in a call with `GIVEN`.
#[diagnostic::on_unimplemented(
    message = "this call has the wrong number of arguments",
    label = "expected {WANTED}, found {GIVEN}",
    note = "a `#[param]`, an `#[index]` and a `Row` are passed like any other argument, and only a row op has a `Row` to pass"
)]
pub trait Takes<const WANTED: usize, const GIVEN: usize> {
    type Op: Declared;
}

#[diagnostic::do_not_recommend]
impl<K: Declared, const COUNT: usize> Takes<COUNT, COUNT> for K {
    type Op = K;
}

/// An op whose function on numbers has the signature of `F`.
pub trait HasFunction<F> {
    fn is_its_own(function: F) -> bool;
}

/// A type that an op's type parameter can be.
pub trait Sample<const PARAM: usize> {
    type Type;
}

#[inline(always)]
pub fn is_same_type<A: 'static, B: 'static>(_: A, _: B) -> bool {
    TypeId::of::<A>() == TypeId::of::<B>()
}

#[cold]
pub fn not_an_op(name: &str) -> ! {
    panic!(
        "an op calls `{name}`, but that name is a plain function, which shadows an op: put `#[op(helper)]` on it, or rename it"
    )
}

/// The op that a name resolved to, and the standard op of that name.
pub struct Ops<Resolved, Standard>(PhantomData<(Resolved, Standard)>);

impl<Resolved, Standard> Ops<Resolved, Standard> {
    pub const NEW: Self = Self(PhantomData);
}

// Where the two are one, this hides the method of `OtherOps`.
impl<Standard> Ops<Standard, Standard> {
    #[inline(always)]
    pub fn function<F: IsTheOp<S>, S>(self, standard: S, _: F) -> S {
        standard
    }
}

pub trait OtherOps: Sized {
    #[inline(always)]
    fn function<F, S>(self, _: S, resolved: F) -> F {
        resolved
    }
}

impl<Resolved, Standard> OtherOps for Ops<Resolved, Standard> {}

#[diagnostic::on_unimplemented(
    message = "an op can only call other ops, and here this name is a plain function",
    label = "not the standard op of this name",
    note = "put `#[op(helper)]` on the function, or call the standard op by its path in `opsmith::ops`"
)]
pub trait IsTheOp<Standard> {}

#[diagnostic::do_not_recommend]
impl<Standard> IsTheOp<Standard> for Standard {}

// With only the one above, rustc would infer the type, and report a mismatch in its own words.
#[diagnostic::do_not_recommend]
impl<Standard> IsTheOp<Standard> for PhantomData<Standard> {}

/// The type of the variable that `#[op]` took a name for.
pub struct Meant;

#[diagnostic::on_unimplemented(
    message = "`#[op]` can't tell which macro's variable this is",
    note = "give the variables of this name different names"
)]
pub trait IsMeant {}

#[diagnostic::do_not_recommend]
impl IsMeant for Meant {}

pub fn is_meant(_: impl IsMeant) {}
