//! Reads and checks everything about an op but its body.

mod operands;
mod row;
mod written;

use super::attributes::Attributes;
use super::{grouping, mistake, names, nesting};
use crate::ir::{Arg, Class, Grouping, Role, Signature, Type};
use bumpalo::Bump;
use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Result, parse_quote};

pub(super) use operands::{Argument, Parameter};
pub(super) use written::*;

#[derive(Clone)]
pub(super) struct Declaration {
    /// The path of the `opsmith` crate.
    pub krate: syn::Path,
    pub helper: bool,
    pub visibility: syn::Visibility,
    pub name: Ident,
    pub generics: Vec<Generic>,
    pub parameters: Vec<Parameter>,
    /// The items of the returned tuple, or else the one returned value.
    pub returned: Vec<Written>,
    /// The leaves of those two.
    pub args: Vec<Argument>,
    pub returns: Vec<Type>,
    /// Whether a mistake has left the signature other than its callers take it to be.
    pub has_guessed_types: bool,
    /// As in [`Signature`].
    pub per_row_returns: u32,
    pub row: Option<usize>,
    /// Type names as the user wrote them, which must go on counting as used.
    pub written_types: Vec<syn::Path>,
    pub attributes: Attributes,
    pub body: syn::Block,
}

#[derive(Clone)]
pub(super) struct Generic {
    pub name: Ident,
    pub class: Class,
    pub bound: syn::Path,
}

impl Declaration {
    /// Goes on after a mistake wherever it can guess what was meant.
    pub fn parse(
        options: TokenStream,
        function: TokenStream,
        mistakes: &mut mistake::First,
    ) -> Option<Self> {
        let function = mistakes
            .keep(nesting::check(function.clone()))
            .map_or_else(|| without_body(&function), |()| Some(function.clone()))?;
        let function = grouping::make_visible(function);
        let item: syn::ItemFn = mistakes
            .keep(syn::parse2(function).map_err(|error| mistake::not_a_function(error.span())))?;
        let mut declaration = Self {
            krate: parse_quote!(::opsmith),
            helper: false,
            visibility: item.vis,
            name: item.sig.ident.clone(),
            generics: Vec::new(),
            parameters: Vec::new(),
            returned: Vec::new(),
            has_guessed_types: false,
            args: Vec::new(),
            returns: Vec::new(),
            per_row_returns: 0,
            row: None,
            written_types: Vec::new(),
            attributes: Attributes::default(),
            body: *item.block,
        };
        mistakes.keep(nesting::check(options.clone()).and_then(|()| declaration.options(options)));
        mistakes.keep(check_qualifiers(&item.sig));
        mistakes.keep(declaration.check_name());
        declaration.generics(&item.sig.generics, mistakes);
        for input in &item.sig.inputs {
            declaration.parameter(input, mistakes);
        }
        declaration.results(&item.sig.output, mistakes);
        mistakes.keep(declaration.check_per_row());
        if let Err(error) = declaration.check_operands(&item.sig) {
            mistakes.add(error);
            // Without a receiver and an output there can be no tensor methods.
            declaration.helper = true;
            declaration.has_guessed_types = true;
            declaration.truncate_operands();
        }
        declaration.attributes = Attributes::parse(item.attrs, &declaration, mistakes);
        Some(declaration)
    }

    /// What is left to emit beside an error.
    pub fn as_stub(&self) -> Self {
        let Attributes { kept, no_grad, .. } = self.attributes.clone();
        let attributes = Attributes {
            kept,
            no_grad,
            untested: true,
            ..Attributes::default()
        };
        Self {
            attributes,
            ..self.clone()
        }
    }

    /// The same, for use in a module within the op's.
    pub fn one_module_down(&self) -> Self {
        let mut moved = self.clone();
        let segments = &mut moved.krate.segments;
        match segments[0].ident.to_string().as_str() {
            "self" => segments[0] = parse_quote!(super),
            "super" => segments.insert(0, parse_quote!(super)),
            _ => {}
        }
        moved
    }

    pub fn signature<'a>(&self, arena: &'a Bump) -> Signature<'a> {
        let arg = |arg: &Argument| Arg {
            name: arena.alloc_str(&arg.label),
            role: arg.role,
            ty: arg.ty,
            is_per_row: arg.is_per_row,
            axis: arg.axis,
            of_table: arg.of_table,
        };
        let parameters = || self.parameters.iter().map(|each| &each.written);
        let has_compounds = parameters()
            .chain(&self.returned)
            .any(|ty| ty.items().is_some());
        let grouping = (has_compounds && self.row.is_none()).then(|| Grouping {
            args: arena.alloc_slice_fill_iter(parameters().map(|ty| ty.structure(arena))),
            returns: arena
                .alloc_slice_fill_iter(self.returned.iter().map(|ty| ty.structure(arena))),
        });
        Signature {
            generics: arena
                .alloc_slice_fill_iter(self.generics.iter().map(|generic| generic.class)),
            args: arena.alloc_slice_fill_iter(self.args.iter().map(arg)),
            returns: arena.alloc_slice_copy(&self.returns),
            per_row_returns: self.per_row_returns,
            row: self.row,
            grouping,
        }
    }

    pub fn count(&self, role: Role) -> usize {
        self.args.iter().filter(|arg| arg.role == role).count()
    }

    pub fn generic(&self, name: &Ident) -> Option<usize> {
        self.generics
            .iter()
            .position(|generic| generic.name == *name)
    }

    /// The type that a path names, if it names one.
    pub fn type_named(&self, path: &[&Ident]) -> Option<Type> {
        match (path, path.first().and_then(|first| self.generic(first))) {
            ([_], Some(index)) => Some(Type::Param(index)),
            ([_, bits], Some(index))
                if *bits == "Bits" && self.generics[index].class != Class::Int =>
            {
                Some(Type::Bits(index))
            }
            ([.., last], None) => dtype_named(&last.to_string()).map(Type::Concrete),
            _ => None,
        }
    }

    fn options(&mut self, options: TokenStream) -> Result<()> {
        let parser = syn::meta::parser(|meta| {
            if meta.path.is_ident("helper") {
                self.helper = true;
            } else if meta.path.is_ident("crate") {
                self.krate = meta.value()?.call(syn::Path::parse_mod_style)?;
            } else {
                return Err(mistake::unknown_option(&meta.path));
            }
            Ok(())
        });
        parser
            .parse2(options)
            .map_err(|error| mistake::unknown_option(error.span()))
    }

    fn check_name(&self) -> Result<()> {
        let name = self.name.unraw().to_string();
        if let Some(suffix) = names::METHOD_SUFFIXES
            .iter()
            .find(|&suffix| name.ends_with(suffix))
        {
            return Err(mistake::reserved_suffix(&self.name, suffix));
        }
        if !self.helper && names::TENSOR_METHODS.contains(&name.as_str()) {
            return Err(mistake::reserved_name(&self.name, name));
        }
        Ok(())
    }

    fn generics(&mut self, generics: &syn::Generics, mistakes: &mut mistake::First) {
        let mut bounds: Vec<(&Ident, Vec<&syn::TypeParamBound>)> = Vec::new();
        for param in &generics.params {
            match param {
                syn::GenericParam::Type(param) if param.default.is_none() => {
                    bounds.push((&param.ident, param.bounds.iter().collect()));
                }
                _ => mistakes.add(mistake::unsupported_generic(param)),
            }
        }
        for predicate in generics
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates)
        {
            if let syn::WherePredicate::Type(bounded) = predicate
                && let Some(name) = type_path(&bounded.bounded_ty).and_then(syn::Path::get_ident)
                && let Some(entry) = bounds.iter_mut().find(|entry| entry.0 == name)
            {
                entry.1.extend(&bounded.bounds);
            } else {
                mistakes.add(mistake::unsupported_generic(predicate));
            }
        }
        for (name, bounds) in bounds {
            let first = bounds.first().and_then(|bound| class_of(bound));
            match (&first, bounds.as_slice()) {
                (Some(_), [_]) => {}
                (_, []) => mistakes.add(mistake::unsupported_bound(name, name)),
                (None, [wrong, ..]) | (Some(_), [_, wrong, ..]) => {
                    mistakes.add(mistake::unsupported_bound(wrong, name))
                }
            }
            let krate = &self.krate;
            let (class, bound) =
                first.unwrap_or_else(|| (Class::Float, parse_quote!(#krate::Float)));
            self.generics.push(Generic {
                name: name.clone(),
                class,
                bound,
            });
        }
    }
}

/// The function with an empty body, if that is safe to parse.
fn without_body(function: &TokenStream) -> Option<TokenStream> {
    let mut tokens: Vec<_> = function.clone().into_iter().collect();
    *tokens.last_mut()? = TokenTree::Group(Group::new(Delimiter::Brace, TokenStream::new()));
    let tokens: TokenStream = tokens.into_iter().collect();
    nesting::check(tokens.clone()).is_ok().then_some(tokens)
}

fn check_qualifiers(signature: &syn::Signature) -> Result<()> {
    let syn::Signature {
        constness,
        asyncness,
        safety,
        abi,
        variadic,
        ..
    } = signature;
    let qualifiers = quote::quote!(#constness #asyncness #safety #abi #variadic);
    match qualifiers.into_token_stream().into_iter().next() {
        Some(word) => Err(mistake::function_qualifier(&word, &word)),
        None => Ok(()),
    }
}

fn class_of(bound: &syn::TypeParamBound) -> Option<(Class, syn::Path)> {
    let syn::TypeParamBound::Trait(bound) = bound else {
        return None;
    };
    let class = class_named(words(&bound.path)?.last()?)?;
    bound.maybe.is_none().then(|| (class, bound.path.clone()))
}

/// The class of one of the public bounds.
pub(super) fn class_named(name: &Ident) -> Option<Class> {
    let classes = [
        ("Float", Class::Float),
        ("Int", Class::Int),
        ("Num", Class::Num),
        ("Element", Class::Element),
    ];
    classes
        .into_iter()
        .find(|class| name == class.0)
        .map(|class| class.1)
}

/// The path that a type is, if it is one.
pub(super) fn type_path(ty: &syn::Type) -> Option<&syn::Path> {
    match ungrouped(ty) {
        syn::Type::Path(path) if path.qself.is_none() => Some(&path.path),
        _ => None,
    }
}

/// The type within any parentheses.
pub(super) fn ungrouped(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Group(group) => ungrouped(&group.elem),
        syn::Type::Paren(paren) => ungrouped(&paren.elem),
        other => other,
    }
}

/// The segments of a path that has no generic arguments.
pub(super) fn words(path: &syn::Path) -> Option<Vec<&Ident>> {
    path.segments
        .iter()
        .map(|segment| segment.arguments.is_none().then_some(&segment.ident))
        .collect()
}
