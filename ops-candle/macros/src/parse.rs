//! Reads a call: which arguments are tensors, and the dtypes of those and of the results.

use proc_macro2::{Ident, Span, TokenTree};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Path, PathArguments, Result, Token, Type, parenthesized, token};

/// What `T` may be.
const FLOATS: [&str; 4] = ["f16", "bf16", "f32", "f64"];
const FLOAT8: &str = "F8E4M3";
const OTHERS: [&str; 7] = [FLOAT8, "u8", "u32", "i16", "i32", "i64", "bool"];

/// An element type as it is written, which may be `T`.
#[derive(Clone)]
pub struct Dtype(pub Ident);

impl Dtype {
    fn generic() -> Self {
        Self(Ident::new("T", Span::call_site()))
    }

    pub fn is_generic(&self) -> bool {
        self.0 == "T"
    }

    /// Whether it has a gradient.
    pub fn is_float(&self) -> bool {
        self.is_generic() || self.0 == FLOAT8 || FLOATS.iter().any(|name| self.0 == name)
    }

    pub fn is_bool(&self) -> bool {
        self.0 == "bool"
    }
}

impl Parse for Dtype {
    fn parse(input: ParseStream) -> Result<Self> {
        let dtype = Self(input.parse()?);
        if dtype.is_float() || OTHERS.iter().any(|name| dtype.0 == name) {
            return Ok(dtype);
        }
        let names = [&FLOATS[..], &OTHERS].concat().join(", ");
        let message = format!("candle has no tensors of this type: write `T` or one of {names}");
        Err(Error::new(dtype.0.span(), message))
    }
}

pub struct Tensor {
    pub value: Expr,
    pub dtype: Dtype,
    pub is_updated: bool,
    pub is_table: bool,
}

impl Tensor {
    pub fn has_gradient(&self) -> bool {
        self.dtype.is_float() && !self.is_table
    }
}

pub enum Argument {
    Tensor(Tensor),
    /// A parameter or a row's axes. An `f64` is narrowed to suit `T`.
    Value(Expr),
    /// A value in braces, which is never narrowed.
    Exact(Expr),
}

impl Argument {
    fn new(argument: Expr) -> Result<Self> {
        let (operand, dtype) = match ungrouped(&argument) {
            Expr::Cast(cast) => (ungrouped(&cast.expr), Some(&cast.ty)),
            other => (other, None),
        };
        let item = dtype.and_then(|ty| item_type(ty));
        Ok(match (operand, dtype) {
            (Expr::Reference(reference), _) => Self::Tensor(Tensor {
                value: (*reference.expr).clone(),
                dtype: match item.or(dtype.map(Box::as_ref)) {
                    Some(dtype) => syn::parse2(dtype.to_token_stream())?,
                    None => Dtype::generic(),
                },
                is_updated: reference.mutability.is_some(),
                is_table: item.is_some(),
            }),
            (Expr::Block(_), None) => Self::Exact(argument),
            _ => Self::Value(argument),
        })
    }
}

/// The `T` of a table's `[T]` or `&[T]`.
fn item_type(ty: &Type) -> Option<&Type> {
    match ty {
        Type::Group(group) => item_type(&group.elem),
        Type::Reference(reference) => item_type(&reference.elem),
        Type::Slice(slice) => Some(&slice.elem),
        _ => None,
    }
}

/// Looks through the invisible brackets that a `macro_rules!` puts around an expression.
fn ungrouped(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(group) => ungrouped(&group.expr),
        other => other,
    }
}

pub struct Call {
    pub krate: TokenTree,
    /// The op's trait.
    pub op: Path,
    /// The op's name, with `_assign` if that was written.
    pub method: Ident,
    /// The one type that `T` may be.
    pub only: Option<Dtype>,
    pub arguments: Vec<Argument>,
    pub results: Vec<Dtype>,
}

impl Call {
    pub fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Tensor(tensor) => Some(tensor),
            _ => None,
        })
    }

    pub fn updates(&self) -> bool {
        self.tensors().any(|tensor| tensor.is_updated)
    }
}

impl Parse for Call {
    fn parse(input: ParseStream) -> Result<Self> {
        let krate = input.parse()?;
        let mut op = input.parse::<syn::ExprPath>()?.path;
        let list;
        parenthesized!(list in input);
        let written = list.parse_terminated(Expr::parse, Token![,])?;

        let last = op.segments.last_mut().expect("a path has a segment");
        let method = last.ident.clone();
        if let Some(name) = method.to_string().strip_suffix("_assign") {
            last.ident = quote::format_ident!("{name}", span = method.span());
        }
        let only = only_type(std::mem::take(&mut last.arguments))?;
        let arguments = written.into_iter().map(Argument::new);
        let mut call = Self {
            krate,
            op,
            method,
            only,
            arguments: arguments.collect::<Result<_>>()?,
            results: Vec::new(),
        };
        if !matches!(call.arguments.first(), Some(Argument::Tensor(_))) {
            let message = "an op's first argument is a tensor: write `&x` or `&mut x`";
            return Err(Error::new(call.method.span(), message));
        }
        let is_updated_mask = |tensor: &&Tensor| tensor.is_updated && tensor.dtype.is_bool();
        if let Some(mask) = call.tensors().find(is_updated_mask) {
            let message = "candle keeps a mask as u8, so a `bool` can't be updated in place";
            return Err(Error::new(mask.dtype.0.span(), message));
        }
        if let Some(table) = call
            .tensors()
            .find(|tensor| tensor.is_updated && tensor.is_table)
        {
            return Err(Error::new_spanned(
                &table.value,
                "a table is only read: write `&`, not `&mut`",
            ));
        }
        if input.parse::<Option<Token![->]>>()?.is_some() {
            call.results = results(input)?;
        } else if !call.updates() {
            call.results.push(Dtype::generic());
        }
        Ok(call)
    }
}

fn only_type(arguments: PathArguments) -> Result<Option<Dtype>> {
    let PathArguments::AngleBracketed(arguments) = arguments else {
        return Ok(None);
    };
    match syn::parse2::<Dtype>(arguments.args.to_token_stream()) {
        Ok(dtype) if FLOATS.iter().any(|name| dtype.0 == name) => Ok(Some(dtype)),
        _ => Err(Error::new_spanned(
            arguments,
            "expected the one float type that `T` may be, as in `::<f32>`",
        )),
    }
}

fn results(input: ParseStream) -> Result<Vec<Dtype>> {
    if !input.peek(token::Paren) {
        return Ok(vec![input.parse()?]);
    }
    let list;
    parenthesized!(list in input);
    let dtypes = list.parse_terminated(Dtype::parse, Token![,])?;
    Ok(dtypes.into_iter().collect())
}
