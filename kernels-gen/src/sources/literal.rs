//! Gives the literals of a constant expression the types that rustc would.

use super::number::{Kind, Outcome, Scalar};
use opsmith_lang::DType;
use syn::{BinOp, Expr, Lit, Stmt};

/// The type of a number, as it is written.
pub fn kind_of(ty: &syn::Type) -> Option<Kind> {
    match ty {
        syn::Type::Path(path) => Kind::named(&path.path.segments.last()?.ident.to_string()),
        _ => None,
    }
}

/// Whether only its surroundings can give an expression a type.
pub fn is_bare(expr: &Expr) -> bool {
    let block = |block: &syn::Block| matches!(block.stmts.last(), Some(Stmt::Expr(last, None)) if is_bare(last));
    match expr {
        Expr::Lit(literal) => {
            !matches!(literal.lit, Lit::Bool(_)) && literal.lit.suffix().is_empty()
        }
        Expr::Paren(paren) => is_bare(&paren.expr),
        Expr::Unary(unary) => is_bare(&unary.expr),
        Expr::Binary(binary) if is_shift(binary.op) => is_bare(&binary.left),
        Expr::Binary(binary) => {
            !is_comparison(binary.op) && is_bare(&binary.right) && is_bare(&binary.left)
        }
        Expr::Block(inner) => block(&inner.block),
        Expr::If(branch) => {
            block(&branch.then_branch)
                && branch
                    .else_branch
                    .as_ref()
                    .is_some_and(|other| is_bare(&other.1))
        }
        _ => false,
    }
}

/// Whether the type of a cast is that of its operand, as it is for `1 as u64` but not `(1 + 1) as u64`.
pub fn is_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Paren(paren) => is_literal(&paren.expr),
        Expr::Unary(unary) => is_literal(&unary.expr),
        other => matches!(other, Expr::Lit(_)),
    }
}

pub fn is_shift(operator: BinOp) -> bool {
    matches!(operator, BinOp::Shl(_) | BinOp::Shr(_))
}

pub fn is_comparison(operator: BinOp) -> bool {
    use BinOp::*;
    matches!(operator, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}

pub fn literal(literal: &Lit, is_negative: bool, hint: Option<Kind>) -> Outcome<Scalar> {
    let (digits, default) = match literal {
        Lit::Bool(truth) if !is_negative => return Ok(Scalar::Bool(truth.value)),
        Lit::Int(whole) => (whole.base10_digits(), Kind::Of(DType::I32)),
        Lit::Float(decimal) => (decimal.base10_digits(), Kind::Of(DType::F64)),
        _ => return Err("expected a number or a `bool`".into()),
    };
    let fits = |kind: &Kind| {
        if default.is_float() {
            kind.is_float()
        } else {
            kind.is_int()
        }
    };
    let kind = match literal.suffix() {
        "" => hint.filter(fits).unwrap_or(default),
        suffix => {
            Kind::named(suffix).ok_or_else(|| format!("kernels-gen can't evaluate a `{suffix}`"))?
        }
    };
    let digits = format!("{}{digits}", if is_negative { "-" } else { "" });
    let float = match kind {
        Kind::Of(DType::F32) => digits
            .parse()
            .ok()
            .filter(|x: &f32| x.is_finite())
            .map(Scalar::F32),
        Kind::Of(DType::F64) => digits
            .parse()
            .ok()
            .filter(|x: &f64| x.is_finite())
            .map(Scalar::F64),
        _ => kind
            .checked(digits.parse().ok())
            .ok()
            .filter(|_| kind.is_int()),
    };
    float.ok_or_else(|| format!("this literal doesn't fit in `{kind}`"))
}
