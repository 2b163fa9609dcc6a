//! Writes parts of the IR as the Rust expressions that make them.

use super::{Emitter, variant};
use crate::DType;
use crate::ir::{
    Access, Block, Class, Expr, Field, Function, Grouping, Key, Literal, Loop, Range, Stmt,
    Structure, Subject, Type,
};
use proc_macro2::TokenStream;
use quote::quote;

pub(super) fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(
        quote!(::core::option::Option::None),
        |value| quote!(::core::option::Option::Some(#value)),
    )
}

fn structures(structures: &[Structure]) -> TokenStream {
    let each = structures.iter().map(|structure| match *structure {
        Structure::Leaf => quote!(__ir::Structure::Leaf),
        Structure::Compound(kind, items) => {
            let (kind, items) = (variant(kind), self::structures(items));
            quote!(__ir::Structure::Compound(__ir::Kind::#kind, #items))
        }
    });
    quote!(&[#(#each),*])
}

fn access(access: Access) -> TokenStream {
    let key = |key| match key {
        Key::Field(field) => quote!(__ir::Key::Field(#field)),
        Key::Item(item) => quote!(__ir::Key::Item(#item)),
        Key::Computed { is_uniform } => quote!(__ir::Key::Computed { is_uniform: #is_uniform }),
    };
    match access {
        Access::Expect(kind, count) => {
            let kind = variant(kind);
            quote!(Expect(__ir::Kind::#kind, #count))
        }
        Access::Get(which) => {
            let key = key(which);
            quote!(Get(#key))
        }
        Access::Set(which) => {
            let key = key(which);
            quote!(Set(#key))
        }
        Access::Length | Access::Zeros | Access::Zeroed | Access::Adapt => {
            quote::ToTokens::into_token_stream(variant(access))
        }
    }
}

impl Emitter<'_> {
    pub(super) fn ir_signature(&self) -> TokenStream {
        let generics = self
            .signature
            .generics
            .iter()
            .map(|&class| self.ir_class(class));
        let args = self.signature.args.iter().map(|arg| {
            let name = arg.name;
            let role = variant(arg.role);
            let ty = self.ir_type(arg.ty);
            let is_per_row = arg.is_per_row;
            let axis = option(arg.axis);
            let of_table = option(arg.of_table.map(variant).map(|leaf| quote!(__ir::TableLeaf::#leaf)));
            quote!(__ir::Arg { name: #name, role: __ir::Role::#role, ty: #ty, is_per_row: #is_per_row, axis: #axis, of_table: #of_table })
        });
        let returns = self.signature.returns.iter().map(|&ty| self.ir_type(ty));
        let per_row_returns = self.signature.per_row_returns;
        let row = option(self.signature.row);
        let grouping = option(self.signature.grouping.map(|Grouping { args, returns }| {
            let (args, returns) = (structures(args), structures(returns));
            quote!(__ir::Grouping { args: #args, returns: #returns })
        }));
        quote!(__ir::Signature { generics: &[#(#generics),*], args: &[#(#args),*], returns: &[#(#returns),*], per_row_returns: #per_row_returns, row: #row, grouping: #grouping })
    }

    fn ir_dtype(&self, dtype: DType) -> TokenStream {
        let rt = &self.rt;
        let name = variant(dtype);
        quote!(#rt::DType::#name)
    }

    pub(super) fn ir_class(&self, class: Class) -> TokenStream {
        if let Class::Only(dtype) = class {
            let dtype = self.ir_dtype(dtype);
            return quote!(__ir::Class::Only(#dtype));
        }
        if let Class::Among(bits) = class {
            return quote!(__ir::Class::Among(#bits));
        }
        let name = variant(class);
        quote!(__ir::Class::#name)
    }

    fn ir_type(&self, ty: Type) -> TokenStream {
        match ty {
            Type::Concrete(dtype) => {
                let dtype = self.ir_dtype(dtype);
                quote!(__ir::Type::Concrete(#dtype))
            }
            Type::Param(index) => quote!(__ir::Type::Param(#index)),
            Type::Bits(index) => quote!(__ir::Type::Bits(#index)),
            Type::AsFloat(index) => quote!(__ir::Type::AsFloat(#index)),
            Type::Variable(number) => quote!(__ir::Type::Variable(#number)),
            Type::AsInt(index) => quote!(__ir::Type::AsInt(#index)),
        }
    }

    fn ir_types(&self, types: &[Option<Type>]) -> TokenStream {
        let types = types.iter().map(|ty| option(ty.map(|ty| self.ir_type(ty))));
        quote!(&[#(#types),*])
    }

    pub(super) fn literal(&self, literal: Literal) -> TokenStream {
        match literal {
            Literal::Int(value) => quote!(__ir::Literal::Int(#value)),
            Literal::Float(single, double) => {
                let single = single.to_bits();
                let double = double.to_bits();
                quote!(__ir::Literal::Float(::core::primitive::f32::from_bits(#single), ::core::primitive::f64::from_bits(#double)))
            }
            Literal::Zero => quote!(__ir::Literal::Zero),
            Literal::Min => quote!(__ir::Literal::Min),
            Literal::Max => quote!(__ir::Literal::Max),
            Literal::Bits => quote!(__ir::Literal::Bits),
        }
    }

    pub(super) fn ir_field(&self, field: Field) -> TokenStream {
        match field {
            Field::Whole => quote!(__ir::Field::Whole),
            Field::Item(item) => quote!(__ir::Field::Item(#item)),
            Field::Updated(arg) => quote!(__ir::Field::Updated(#arg)),
        }
    }

    pub(super) fn ir_function(&self, function: &Function) -> TokenStream {
        let params = function.params;
        let block = self.ir_block(&function.block);
        let types = function.types.iter().map(|&ty| self.ir_type(ty));
        quote!(__ir::Function { params: &[#(#params),*], block: #block, types: &[#(#types),*] })
    }

    fn ir_block(&self, block: &Block) -> TokenStream {
        let stmts = block.stmts.iter().map(|Stmt { outs, expr, site }| {
            let expr = self.ir_expr(expr);
            quote!(__ir::Stmt { outs: &[#(#outs),*], expr: __ir::Expr::#expr, site: #site })
        });
        let results = block.results;
        quote!(__ir::Block { stmts: &[#(#stmts),*], results: &[#(#results),*] })
    }

    fn ir_loop(&self, Loop { init, state, body }: &Loop) -> TokenStream {
        let body = self.ir_block(body);
        quote!(__ir::Loop { init: &[#(#init),*], state: &[#(#state),*], body: #body })
    }

    fn ir_expr(&self, expr: &Expr) -> TokenStream {
        match expr {
            Expr::Literal(literal) => {
                let literal = self.literal(*literal);
                quote!(Literal(#literal))
            }
            Expr::Constant {
                constant,
                index,
                leaf,
            } => {
                let index = option(*index);
                quote!(Constant { constant: #constant, index: #index, leaf: #leaf })
            }
            Expr::Compound(which, operands) => {
                let access = access(*which);
                quote!(Compound(__ir::Access::#access, &[#(#operands),*]))
            }
            Expr::Primitive(primitive, operands) => {
                let primitive = variant(primitive);
                quote!(Primitive(__ir::Primitive::#primitive, &[#(#operands),*]))
            }
            Expr::Call(call) => {
                let callee = option(call.callee);
                let types = self.ir_types(call.types);
                let args = call.args;
                let fields = call.fields.iter().map(|&field| self.ir_field(field));
                let number = option(call.number);
                let row = option(call.row);
                quote!(Call(__ir::Call { callee: #callee, number: #number, types: #types, args: &[#(#args),*], row: #row, directions: &[], is_plain: false, fields: &[#(#fields),*] }))
            }
            Expr::If {
                condition,
                rare,
                then,
                otherwise,
            } => {
                let then = self.ir_block(then);
                let otherwise = self.ir_block(otherwise);
                quote!(If { condition: #condition, rare: #rare, then: #then, otherwise: #otherwise })
            }
            Expr::Match { subject, arms } => {
                let subject = match subject {
                    Subject::Computed(param) => quote!(Computed(#param)),
                    Subject::Stored(param) => quote!(Stored(#param)),
                    Subject::Short(param) => quote!(Short(#param)),
                    Subject::TypeOf(value) => quote!(TypeOf(#value)),
                };
                let classes = arms.iter().map(|arm| self.ir_class(arm.0));
                let blocks = arms.iter().map(|arm| self.ir_block(&arm.1));
                quote!(Match { subject: __ir::Subject::#subject, arms: &[#((#classes, #blocks)),*] })
            }
            Expr::For {
                range:
                    Range {
                        start,
                        end,
                        inclusive,
                        reversed,
                    },
                counter,
                carried,
            } => {
                let range = quote!(__ir::Range { start: #start, end: #end, inclusive: #inclusive, reversed: #reversed });
                let carried = self.ir_loop(carried);
                quote!(For { range: #range, counter: #counter, carried: #carried })
            }
            Expr::While { condition, carried } => {
                let condition = self.ir_block(condition);
                let carried = self.ir_loop(carried);
                quote!(While { condition: #condition, carried: #carried })
            }
        }
    }
}
