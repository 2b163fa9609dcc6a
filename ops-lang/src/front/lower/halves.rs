//! Where a half or an 8-bit float differs from the f32 that it is computed in: its limits, its rounding and its bits.
//!
//! Callees need those too, so values carry what they are stored as. See [`crate::ir::storage`].

use super::Lowerer;
use super::call::SpannedValue;
use super::infer::is_half_word;
use super::unifier::Unifier;
use crate::DType;
use crate::front::declaration::{type_path, words};
use crate::front::mistake;
use crate::ir::storage::{Slot, Storage};
use crate::ir::uses::Uses;
use crate::ir::{Class, Expr, Field, Literal, Subject, Type, Value};
use proc_macro2::{Ident, Span};
use std::collections::HashMap;
use syn::Result;

/// What a call's types and values are stored as, so far as that shows without its callee.
#[derive(Default, PartialEq, Eq, Hash)]
pub(in crate::front) struct CallStorage {
    pub callee: usize,
    pub explicit: Vec<Option<Storage>>,
    pub args: Vec<Slot>,
    pub outs: Vec<(Field, Slot)>,
}

/// A limit of f16 and of bf16, if it isn't that of f32.
fn limit_of_halves(name: &Ident) -> Option<[f32; 2]> {
    let largest = [65504.0, f32::from_bits(0x7f7f_0000)];
    Some(match name.to_string().as_str() {
        "MAX" => largest,
        "MIN" => largest.map(|largest| -largest),
        "EPSILON" => [1.0 / 1024.0, 1.0 / 128.0],
        "MIN_POSITIVE" => [1.0 / 16384.0, f32::MIN_POSITIVE],
        "MANTISSA_DIGITS" => [11.0, 8.0],
        _ => return None,
    })
}

/// A limit of an 8-bit format. The constants of the crate `float8` aren't these: its `MAX` is a step short.
fn limit_of_float8(name: &Ident, storage: Storage) -> Option<f32> {
    let format = match storage {
        Storage::F8E4M3 => DType::F8E4M3.float8()?,
        Storage::F8E5M2 => DType::F8E5M2.float8()?,
        _ => return None,
    };
    Some(match name.to_string().as_str() {
        "MAX" => format.largest,
        "MIN" => -format.largest,
        "EPSILON" => format.epsilon(),
        "MIN_POSITIVE" => format.least_normal,
        "MANTISSA_DIGITS" => (format.fraction_bits + 1) as f32,
        _ => return None,
    })
}

impl Lowerer<'_, '_> {
    pub fn storage_named(&self, path: &[&Ident]) -> Storage {
        let declared = self.declaration.type_named(path);
        declared.map_or(Storage::Computed, Storage::of)
    }

    pub fn written_storage(&self, written: &syn::Type) -> Storage {
        let path = type_path(written).and_then(words);
        self.storage_named(&path.unwrap_or_default())
    }

    pub fn stored_as(&mut self, value: Value, storage: Storage) -> Value {
        self.storage.insert(value, storage);
        value
    }

    /// What a value was declared as, or has from its operands.
    fn storage_of(&self, value: Value) -> Option<Storage> {
        let declared = self.storage.get(&value).copied();
        declared.or(self.builder.types[value].known().map(Storage::of))
    }

    pub fn inherit_storage(&mut self, out: Value, operands: &[SpannedValue]) {
        let root = self.unifier().root(out);
        let mut alike = operands.to_vec();
        alike.retain(|operand| self.unifier().root(operand.0) == root);
        let known = alike
            .iter()
            .filter_map(|operand| self.storage_of(operand.0));
        if let Some(storage) = known.reduce(Storage::meet) {
            self.stored_as(out, storage);
        }
    }

    /// `T::MAX` or its kin, which is `computed` unless `T` is stored as a narrower float.
    pub fn limit_of_storage(
        &mut self,
        name: &Ident,
        computed: Literal,
        ty: Type,
        storage: Storage,
    ) -> Value {
        let span = name.span();
        let exactly = |limit: f32| Literal::Float(limit, limit.into());
        let computed = limit_of_float8(name, storage).map_or(computed, exactly);
        let value = match limit_of_halves(name) {
            Some(halves) => self.by_storage(ty, storage, span, |this, half| {
                let limit = half.map(|half| halves[usize::from(half == DType::BF16)]);
                this.fixed(limit.map_or(computed, exactly), Some(ty), span)
            }),
            None => self.fixed(computed, Some(ty), span),
        };
        self.constant.insert(value);
        self.stored_as(value, storage)
    }

    /// `T::nearest(x)`.
    pub fn nearest(
        &mut self,
        (x, place): SpannedValue,
        ty: Type,
        storage: Storage,
        span: Span,
    ) -> Result<Value> {
        self.inference.defaults.push((x, DType::F64));
        let classes = &mut self.inference.classes;
        classes.push((x, Class::Num, "`nearest`".into(), place));
        let value = self.by_storage(ty, storage, span, |this, half| {
            let rounded = half.map_or(x, |half| this.cast(x, Type::Concrete(half), span));
            this.cast(rounded, ty, span)
        });
        Ok(self.stored_as(value, storage))
    }

    /// A value of type `ty`, which `define` gives for each narrow float that it may be stored as, and for none.
    fn by_storage(
        &mut self,
        ty: Type,
        storage: Storage,
        span: Span,
        define: impl Fn(&mut Self, Option<DType>) -> Value,
    ) -> Value {
        let may_be_half = ty.class(self.signature.generics).contains(DType::F32);
        let (Storage::Param(param), true) = (storage, may_be_half) else {
            return define(self, None);
        };
        // A parameter that is known here to be a `Float` has only the halves.
        let class = match ty {
            Type::Param(_) => self.signature.generics[param],
            _ => Class::Float,
        };
        let narrow = class.members().filter(|dtype| dtype.is_narrow_float());
        let arm = |stored: Option<DType>| {
            self.builder.begin();
            let value = define(self, stored);
            (
                stored.map_or(Class::Element, Class::Only),
                self.builder.end_block(&[value]),
            )
        };
        let arms: Vec<_> = narrow.map(Some).chain([None]).map(arm).collect();
        self.tables.uses.insert(Uses::HALVES);
        self.at(span);
        let (subject, arms) = (Subject::Stored(param), self.builder.list(&arms));
        self.builder.define(Some(ty), Expr::Match { subject, arms })
    }

    /// `bf16::to_bits(x)` or `bf16::from_bits(x)`, or the same for f16.
    pub fn half_bits(
        &mut self,
        half: DType,
        name: &Ident,
        (mut x, place): SpannedValue,
    ) -> Result<Value> {
        let (float, bits) = (Type::Concrete(half), Type::Concrete(DType::U16));
        let result = if name == "to_bits" {
            self.inference.defaults.push((x, DType::F64));
            x = self.cast(x, float, name.span());
            bits
        } else {
            self.expect(bits, x, place)?;
            float
        };
        let method = Ident::new(&format!("{half}_{name}"), name.span());
        let out = self.call_method(&method, &[(x, place)], &[Field::Whole])[0];
        self.expect(result, out, name.span())?;
        Ok(self.stored_as(out, Storage::of(result)))
    }

    pub fn note_bits(&mut self, float: Value, bits: Value) {
        self.inference.float_bits.push(bits);
        match self.storage_of(float) {
            Some(Storage::F16 | Storage::BF16) => self.inference.bits_of_halves.insert(bits),
            Some(Storage::F8E4M3 | Storage::F8E5M2) => self.inference.bits_of_float8s.insert(bits),
            _ => false,
        };
    }

    /// Refuses `x.to_bits() as u8` on an 8-bit float, which would keep the lowest bits of an f32.
    pub fn check_cut_from_float8(&self, value: Value, target: Type, span: Span) -> Result<()> {
        let is_byte = matches!(target, Type::Concrete(DType::U8 | DType::I8));
        if is_byte && self.inference.bits_of_float8s.contains(&value) {
            let instead = "a body has f32 in its place, so return the float itself";
            let what = "the bits of an 8-bit float";
            return Err(mistake::unsupported_expression(span, what, instead));
        }
        Ok(())
    }

    /// Refuses `F8E4M3::from_bits(x)` and its kin, which would be taken for f32's.
    pub fn check_function_of_float8(ty: Type, span: Span) -> Result<()> {
        if matches!(ty, Type::Concrete(dtype) if dtype.is_float8()) {
            let instead = "a body has f32 in its place, and `as F8E4M3` or `as F8E5M2` rounds";
            let what = "a function of an 8-bit float type";
            return Err(mistake::unsupported_expression(span, what, instead));
        }
        Ok(())
    }

    /// Whether this is `half.to_bits() as u16`, which would keep the bits that a half doesn't have.
    pub fn is_cut_from_half(&self, value: Value, target: Type) -> bool {
        is_half_word(target) && self.inference.bits_of_halves.contains(&value)
    }

    pub fn number_call(&mut self, explicit: Vec<Option<Storage>>) -> usize {
        self.tables.calls.push(CallStorage {
            explicit,
            ..CallStorage::default()
        });
        self.tables.calls.len() - 1
    }

    /// The values that share a type, and with a compound those of its items that may be halves.
    fn storage_groups(&mut self) -> Unifier<()> {
        let mut groups = self.unifier().without_types();
        for member in self.inference.members.clone() {
            let class = self
                .type_of(member.item)
                .map(|ty| ty.class(self.signature.generics));
            if class.is_none_or(|class| class.contains(DType::F32)) {
                groups
                    .join(member.whole, member.item)
                    .expect("they have no types to differ");
            }
        }
        groups
    }

    /// Completes the [`CallStorage`] of each call, once the types are settled. A value that has no
    /// storage of its own takes that of the values that share its type.
    pub fn describe_calls(&mut self) {
        let mut shared = HashMap::<usize, Slot>::new();
        let mut groups = self.storage_groups();
        for value in 0..self.builder.types.len() {
            if let Some(storage) = self.storage_of(value) {
                let slot = shared.entry(groups.root(value));
                if let Slot::Known(known) = slot.or_insert(Slot::Known(storage)) {
                    *known = known.meet(storage);
                }
            }
        }
        let body = self.builder.block(&self.builder.open[0], &[]);
        body.walk(&mut |stmt| {
            let Expr::Call(call) = stmt.expr else { return };
            let (Some(callee), Some(number)) = (call.callee, call.number) else {
                return;
            };
            let mut slot = |&value: &Value| match self.storage_of(value) {
                Some(storage) => Slot::Known(storage),
                None => *shared.entry(groups.root(value)).or_insert_with(|| {
                    self.tables.open_types += 1;
                    Slot::Open(self.tables.open_types - 1)
                }),
            };
            let args = call.args.iter().map(&mut slot).collect();
            let outs = call
                .fields
                .iter()
                .copied()
                .zip(stmt.outs.iter().map(slot))
                .collect();
            let described = &mut self.tables.calls[number];
            (described.callee, described.args, described.outs) = (callee, args, outs);
        });
    }
}
