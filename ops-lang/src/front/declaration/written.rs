//! The types in a signature, as they are written.

use super::{Declaration, type_path, ungrouped, words};
use crate::front::lower::whole_number;
use crate::front::mistake;
use crate::ir::{Kind, Structure, Type};
use crate::{DType, MAX_ARRAY, MAX_OPERANDS};
use bumpalo::Bump;
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{GenericArgument, PathArguments, Result};

/// The type of an argument or of a result. The IR has an argument or a result for each of its leaves.
#[derive(Clone)]
pub(in crate::front) enum Written {
    Number {
        ty: Type,
        /// Whether it is `usize` or `isize`.
        is_sized: bool,
    },
    Compound(Kind, Vec<Written>),
    /// A shared reference, which a body takes as its value.
    Borrowed(Box<Written>),
}

impl Written {
    pub fn number(ty: Type) -> Self {
        Self::Number {
            ty,
            is_sized: false,
        }
    }

    /// With its [leaves](crate::ir::TableLeaf).
    pub fn table(item: Self) -> Self {
        let [handle, length] =
            [DType::U32, DType::U64].map(|dtype| Self::number(Type::Concrete(dtype)));
        Self::Compound(Kind::Table, vec![item, handle, length])
    }

    /// The type of its items, if it is a table.
    pub fn table_item(&self) -> Option<&Self> {
        match self {
            Self::Compound(Kind::Table, leaves) => leaves.first(),
            _ => None,
        }
    }

    pub fn is_table(&self) -> bool {
        self.table_item().is_some()
    }

    /// Its kind and its items, unless it is a number.
    pub fn items(&self) -> Option<(Kind, &[Self])> {
        match self {
            Self::Number { .. } => None,
            Self::Compound(kind, items) => Some((*kind, items)),
            Self::Borrowed(inner) => inner.items(),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Number { .. })
    }

    pub fn has_reference(&self) -> bool {
        match self {
            Self::Number { .. } => false,
            Self::Compound(_, items) => items.iter().any(Self::has_reference),
            Self::Borrowed(_) => true,
        }
    }

    /// Whether it is an `Option` of a number.
    pub fn is_optional_number(&self) -> bool {
        matches!(self, Self::Compound(Kind::Option, items) if items[1].is_number())
    }

    pub fn leaves(&self) -> Vec<Type> {
        match self {
            Self::Number { ty, .. } => vec![*ty],
            Self::Compound(_, items) => items.iter().flat_map(Self::leaves).collect(),
            Self::Borrowed(inner) => inner.leaves(),
        }
    }

    /// A name for each leaf.
    pub fn labels(&self, name: &str) -> Vec<String> {
        match self.items() {
            None => vec![name.into()],
            Some((Kind::Option, items)) => {
                [vec![format!("has_{name}")], items[1].labels(name)].concat()
            }
            Some((Kind::Table, _)) => ["", ".handle", ".len()"]
                .map(|leaf| format!("{name}{leaf}"))
                .into(),
            Some((_, items)) => (items.iter().enumerate())
                .flat_map(|(position, item)| item.labels(&format!("{name}_{position}")))
                .collect(),
        }
    }

    pub fn structure<'a>(&self, arena: &'a Bump) -> Structure<'a> {
        self.items().map_or(Structure::Leaf, |(kind, items)| {
            Structure::Compound(
                kind,
                arena.alloc_slice_fill_iter(items.iter().map(|item| item.structure(arena))),
            )
        })
    }
}

impl Declaration {
    /// As [`written`](Self::written), but it may be a table.
    pub(super) fn written_argument(&mut self, ty: &syn::Type) -> Result<Written> {
        if let syn::Type::Reference(borrowed) = ungrouped(ty)
            && borrowed.mutability.is_none()
            && let syn::Type::Slice(slice) = ungrouped(&borrowed.elem)
            && let item @ Written::Number { .. } = self.written(&slice.elem)?
        {
            return Ok(Written::table(item));
        }
        self.written(ty)
    }

    pub(super) fn written(&mut self, ty: &syn::Type) -> Result<Written> {
        if let Some((_, held)) = generic_argument(ty, "Option") {
            let items = vec![Written::number(Type::BOOL), self.written(held)?];
            return Ok(Written::Compound(Kind::Option, items));
        }
        Ok(match ungrouped(ty) {
            syn::Type::Tuple(tuple) => {
                let items = tuple.elems.iter().map(|item| self.written(item));
                Written::Compound(Kind::Tuple, items.collect::<Result<_>>()?)
            }
            syn::Type::Slice(slice) => return Err(mistake::misplaced_table(slice)),
            syn::Type::Array(array) => {
                let (item, length) = (self.written(&array.elem)?, array_length(&array.len)?);
                if item.leaves().len().max(1) * length > MAX_OPERANDS {
                    return Err(mistake::too_many_operands(array, MAX_OPERANDS));
                }
                Written::Compound(Kind::Array, vec![item; length])
            }
            syn::Type::Reference(borrowed) if borrowed.mutability.is_none() => {
                Written::Borrowed(Box::new(self.written(&borrowed.elem)?))
            }
            _ => {
                let named =
                    type_path(ty).and_then(|path| Some((path, self.type_named(&words(path)?)?)));
                let (path, named) = named.ok_or_else(|| unsupported_type(ty))?;
                if named != named.compute() {
                    self.written_types.push(path.clone());
                }
                let name = path.segments.last().map(|last| &last.ident);
                let is_sized = matches!(named, Type::Concrete(_))
                    && name.is_some_and(|name| name == "usize" || name == "isize");
                Written::Number {
                    ty: named,
                    is_sized,
                }
            }
        })
    }
}

/// Like [`DType::named`], with the pointer-sized integers as 64 bits on every device.
pub(in crate::front) fn dtype_named(name: &str) -> Option<DType> {
    match name {
        "usize" => Some(DType::U64),
        "isize" => Some(DType::I64),
        _ => DType::named(name),
    }
}

pub(in crate::front) fn unsupported_type(ty: &syn::Type) -> syn::Error {
    match type_path(ty).and_then(syn::Path::get_ident) {
        Some(name) if name == "u128" || name == "i128" => {
            let instead = "use two words of 64, as `a.widening_mul(b)` gives";
            mistake::unsupported_expression(ty, "an integer of 128 bits", instead)
        }
        _ => mistake::unsupported_type(ty),
    }
}

/// The path of a type such as `Option<T>`, if it has this name, and the type within it.
pub(in crate::front) fn generic_argument<'t>(
    ty: &'t syn::Type,
    name: &str,
) -> Option<(&'t syn::Path, &'t syn::Type)> {
    let path = type_path(ty)?;
    let last = path.segments.last().filter(|last| last.ident == name)?;
    Some((path, only_type(&last.arguments)?))
}

/// The `T` of `<T>`.
pub(in crate::front) fn only_type(arguments: &PathArguments) -> Option<&syn::Type> {
    match arguments {
        PathArguments::AngleBracketed(list) if list.args.len() == 1 => match &list.args[0] {
            GenericArgument::Type(ty) => Some(ty),
            _ => None,
        },
        _ => None,
    }
}

pub(in crate::front) fn check_array_length(length: usize, span: Span) -> Result<usize> {
    if (1..=MAX_ARRAY).contains(&length) {
        return Ok(length);
    }
    let instead = format!("write a literal length from 1 to {MAX_ARRAY}, or use a `const` table");
    Err(mistake::unsupported_expression(
        span,
        "an array of this length",
        instead,
    ))
}

pub(in crate::front) fn array_length(length: &syn::Expr) -> Result<usize> {
    let whole = whole_number(length).and_then(|length| usize::try_from(length).ok());
    check_array_length(whole.unwrap_or(0), length.span())
}
