//! Works out the types that can be known without rustc, so that most mistakes get our own errors.

use super::Lowerer;
use super::compound::{Adaptation, Member};
use super::coverage::Region;
use super::unifier::Unifier;
use crate::DType;
use crate::front::mistake;
use crate::ir::{Class, Function, Literal, Type, Value};
use proc_macro2::Span;
use std::collections::{HashMap, HashSet};
use syn::Result;

pub(super) const BOOL: Type = Type::Concrete(DType::Bool);

/// What is left to settle when the whole function has been read.
pub(super) struct Inference {
    unifier: Unifier<Type>,
    /// Values whose type only rustc knows.
    pub opaque: Vec<Value>,
    /// Values of constants that may adapt, with their numbers.
    pub adaptable: Vec<(Value, usize)>,
    /// The items of those that are compounds.
    pub adaptations: Vec<Adaptation>,
    pub members: Vec<Member>,
    /// What the arms of each `match` cover, and where its subject is.
    pub matches: Vec<(Vec<Region>, Span)>,
    /// The types that counters, indices and shifts take when nothing else decides.
    pub defaults: Vec<(Value, DType)>,
    /// A float and its bits.
    pub bits: Vec<(Value, Value, Span)>,
    /// What `to_bits` gives and `from_bits` takes.
    pub float_bits: Vec<Value>,
    /// The bits of values that are declared as halves.
    pub bits_of_halves: HashSet<Value>,
    pub bits_of_float8s: HashSet<Value>,
    pub literals: Vec<(Value, Literal, Span)>,
    pub classes: Vec<(Value, Class, String, Span)>,
}

impl Inference {
    pub fn new() -> Self {
        Self {
            unifier: Unifier::new(),
            opaque: Vec::new(),
            adaptable: Vec::new(),
            adaptations: Vec::new(),
            members: Vec::new(),
            matches: Vec::new(),
            defaults: Vec::new(),
            bits: Vec::new(),
            float_bits: Vec::new(),
            bits_of_halves: HashSet::new(),
            bits_of_float8s: HashSet::new(),
            literals: Vec::new(),
            classes: Vec::new(),
        }
    }
}

/// Whether it is an integer as wide as a half.
pub(super) fn is_half_word(ty: Type) -> bool {
    matches!(ty, Type::Concrete(DType::U16 | DType::I16))
}

/// The type of `to_bits`.
pub(super) fn bits_of(float: Type) -> Option<Type> {
    match float {
        Type::Concrete(dtype) if dtype.is_float() => Some(Type::Concrete(dtype.float_bits())),
        Type::Param(index) | Type::AsFloat(index) => Some(Type::Bits(index)),
        _ => None,
    }
}

impl<'a> Lowerer<'a, '_> {
    pub fn unifier(&mut self) -> &mut Unifier<Type> {
        let unifier = &mut self.inference.unifier;
        for &ty in &self.builder.types[unifier.len()..] {
            unifier.add(ty.known());
        }
        unifier
    }

    pub fn type_of(&mut self, value: Value) -> Option<Type> {
        self.unifier().get(value)
    }

    /// Makes `value`, which is written at `span`, have the type `expected`.
    pub fn expect(&mut self, expected: Type, value: Value, span: Span) -> Result<()> {
        let expected = expected.compute();
        self.unifier()
            .set(value, expected)
            .map_err(|found| self.mismatch(expected, found, &[value], span))
    }

    /// Makes `value`, which is written at `span`, have the type of `model`.
    pub fn unify(&mut self, model: Value, value: Value, span: Span) -> Result<()> {
        self.unifier()
            .join(model, value)
            .map_err(|(expected, found)| self.mismatch(expected, found, &[model, value], span))
    }

    fn mismatch(
        &mut self,
        expected: Type,
        found: Type,
        values: &[Value],
        span: Span,
    ) -> syn::Error {
        let bits = self.inference.float_bits.clone();
        let mut root = |&value: &Value| self.unifier().root(value);
        let bits: HashSet<_> = bits.iter().map(&mut root).collect();
        let has_bits = values.iter().any(|value| bits.contains(&root(value)));
        match expected {
            // The usual advice, a cast, would keep the wrong half of the bits.
            _ if has_bits && (is_half_word(expected) || is_half_word(found)) => {
                mistake::bits_of_half(span)
            }
            BOOL => mistake::expected_bool(span, self.type_name(found)),
            _ => mistake::mismatched_types(span, self.type_name(expected), self.type_name(found)),
        }
    }

    pub fn type_name(&self, ty: Type) -> String {
        let generics = &self.declaration.generics;
        match ty {
            Type::Concrete(dtype) => dtype.to_string(),
            Type::Param(index) | Type::AsFloat(index) | Type::AsInt(index) => {
                generics[index].name.to_string()
            }
            Type::Variable(_) => "_".into(),
            Type::Bits(index) => format!("{}::Bits", generics[index].name),
        }
    }

    pub fn is_always(&self, ty: Type, class: Class) -> bool {
        ty.class(self.signature.generics)
            .members()
            .all(|dtype| class.contains(dtype))
    }

    /// Settles and checks the types, and gives the function.
    pub fn finish(mut self, params: &[Value], results: &[Value]) -> Result<Function<'a>> {
        self.type_bits()?;
        self.join_members()?;
        self.adapt_constants()?;
        let opaque = self.opaque_sets();
        self.default_whole_literals();
        for (value, dtype) in std::mem::take(&mut self.inference.defaults) {
            if self.type_of(value).is_none() && !opaque.contains(&self.unifier().root(value)) {
                self.expect(Type::Concrete(dtype), value, Span::call_site())?;
            }
        }
        self.check_classes()?;
        for (regions, span) in std::mem::take(&mut self.inference.matches) {
            self.check_coverage(regions, span)?;
        }
        let literals = std::mem::take(&mut self.inference.literals);
        for &(value, literal, span) in &literals {
            match self.type_of(value) {
                Some(ty) => self.check_literal_kind(literal, ty, span)?,
                None if opaque.contains(&self.unifier().root(value)) => {}
                None => return Err(mistake::untyped_literal(span)),
            }
        }
        self.describe_calls();
        let (first, count) = (self.tables.type_variables, self.builder.types.len());
        self.tables.type_variables += count;
        for value in 0..count {
            let variable = Type::Variable(first + self.unifier().root(value));
            self.builder.types[value] = self.type_of(value).unwrap_or(variable);
        }
        let combined = self.keep_constants(results)?;
        for (value, literal, span) in literals {
            if let Some(ty) = self.builder.types[value]
                .known()
                .filter(|_| !combined.contains(&value))
            {
                self.check_literal_range(literal, ty, span)?;
            }
        }
        self.tables.indices.push(self.indices);
        let (arena, function) = (self.builder.arena, self.builder.finish(params, results));
        Ok(self.tables.merge_repeats(arena, function))
    }

    fn type_bits(&mut self) -> Result<()> {
        for (float, bits, span) in self.inference.bits.clone() {
            match self.type_of(float).and_then(bits_of) {
                Some(ty) => self.expect(ty, bits, span)?,
                None => self.inference.opaque.push(bits),
            }
        }
        Ok(())
    }

    /// Whether a value is known not to be a compound.
    pub fn is_number(&mut self, value: Value) -> bool {
        let root = self.unifier().root(value);
        let Inference {
            unifier,
            literals,
            classes,
            ..
        } = &mut self.inference;
        let mut numbers =
            (literals.iter().map(|each| each.0)).chain(classes.iter().map(|each| each.0));
        unifier.get(value).is_some() || numbers.any(|number| unifier.root(number) == root)
    }

    /// They are i32 if nothing else decides, as in Rust. A decimal isn't f64, which some devices lack.
    fn default_whole_literals(&mut self) {
        self.unifier();
        let Inference {
            unifier,
            literals,
            defaults,
            ..
        } = &mut self.inference;
        let decimals = literals
            .iter()
            .filter(|each| matches!(each.1, Literal::Float(..)));
        let decimals: HashSet<_> = decimals.map(|each| unifier.root(each.0)).collect();
        let wholes = literals
            .iter()
            .filter(|each| !decimals.contains(&unifier.root(each.0)));
        defaults.extend(wholes.map(|each| (each.0, DType::I32)));
    }

    /// Compounds of one type have items of one type.
    fn join_members(&mut self) -> Result<()> {
        let mut has_joined = true;
        while std::mem::take(&mut has_joined) {
            let mut firsts = HashMap::new();
            for Member {
                whole,
                field,
                item,
                span,
            } in self.inference.members.clone()
            {
                let first = *firsts
                    .entry((self.unifier().root(whole), field))
                    .or_insert(item);
                has_joined |= self.unifier().root(first) != self.unifier().root(item);
                self.unify(first, item, span)?;
            }
        }
        Ok(())
    }

    /// A constant that meets nothing else keeps its own type, as it would in Rust. So does an item of one that hasn't.
    fn adapt_constants(&mut self) -> Result<()> {
        let opaque = self.opaque_sets();
        let meets = |this: &mut Self, value| {
            this.type_of(value).is_some() || opaque.contains(&this.unifier().root(value))
        };
        let mut adapted = HashSet::new();
        for (value, constant) in std::mem::take(&mut self.inference.adaptable) {
            if meets(self, value) {
                adapted.insert(self.unifier().root(value));
            } else {
                self.tables.constants[constant].adapts = false;
                self.inference.opaque.push(value);
            }
        }
        let mut kept = Vec::new();
        for Adaptation { whole, from, to } in std::mem::take(&mut self.inference.adaptations) {
            let has_adapted = adapted.contains(&self.unifier().root(whole));
            if has_adapted || meets(self, to) {
                adapted.insert(self.unifier().root(to));
            }
            if has_adapted || !meets(self, to) {
                kept.push((from, to));
            }
        }
        (kept.into_iter())
            .try_for_each(|(from, to)| self.unify(to, from, self.declaration.name.span()))?;
        self.join_members()
    }

    /// Those whose type only rustc knows, and so those of their items.
    fn opaque_sets(&mut self) -> HashSet<usize> {
        self.unifier();
        let Inference {
            unifier,
            opaque,
            members,
            ..
        } = &mut self.inference;
        let mut sets: HashSet<_> = opaque.iter().map(|&value| unifier.root(value)).collect();
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for member in &*members {
                has_grown |= sets.contains(&unifier.root(member.whole))
                    && sets.insert(unifier.root(member.item));
            }
        }
        sets
    }

    fn check_classes(&mut self) -> Result<()> {
        for (value, class, what, span) in self.inference.classes.clone() {
            let Some(ty) = self.type_of(value).filter(|&ty| !self.is_always(ty, class)) else {
                continue;
            };
            let class = match class {
                Class::Float => "a float",
                Class::Int => "an integer",
                Class::Bitwise => "an integer or a bool",
                _ => "a number",
            };
            return Err(mistake::wrong_class(span, what, class, self.type_name(ty)));
        }
        Ok(())
    }

    fn check_literal_kind(&self, literal: Literal, ty: Type, span: Span) -> Result<()> {
        if matches!(literal, Literal::Float(..)) && !self.is_always(ty, Class::Float) {
            return Err(mistake::float_literal(span, self.type_name(ty)));
        }
        if !self.is_always(ty, Class::Num) {
            return Err(mistake::wrong_class(
                span,
                "this literal",
                "a number",
                self.type_name(ty),
            ));
        }
        Ok(())
    }

    fn check_literal_range(&self, literal: Literal, ty: Type, span: Span) -> Result<()> {
        let fits = match (literal, ty) {
            (Literal::Float(single, _), Type::Concrete(DType::F32)) => single.is_finite(),
            (Literal::Float(_, double), _) => double.is_finite(),
            (Literal::Int(value), Type::Concrete(dtype)) => dtype.holds(value),
            _ => true,
        };
        if fits {
            Ok(())
        } else {
            Err(mistake::literal_out_of_range(span, self.type_name(ty)))
        }
    }
}
