//! The trait: one short method for each way to call the op on tensors.

use super::{Emitter, one_or_tuple, own};
use crate::front::declaration::Parameter;
use crate::front::names;
use crate::ir::form::{Destination, Form, Port, PortKind};
use crate::ir::{Class, Role, Type};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

impl Emitter<'_> {
    pub(super) fn methods(&self) -> TokenStream {
        let visibility = &self.declaration.visibility;
        let name = &self.declaration.name;
        let lints = quote!(#[allow(dead_code, non_camel_case_types, clippy::too_many_arguments)]);
        if self.declaration.helper {
            return quote!(#[doc(hidden)] #lints #visibility trait #name { type __Op; });
        }
        if !names::listed(names::STANDARD_OPS, self.lowered.op.name) {
            return self.method_trait(quote!(#lints #visibility));
        }
        // Of two globs' traits of one name, rustc may take the prelude's. Unnamed, this one is there too, which
        // makes that an error. Only from a module of its own can it be imported within a function as well.
        let body = self.declaration.body.to_token_stream().to_string();
        let unique = BuildHasherDefault::<DefaultHasher>::new().hash_one(body) as u32;
        let module = format_ident!("__op_{name}_{unique:x}");
        let declaration = &self.declaration.one_module_down();
        let krate = &declaration.krate;
        let rt = quote!(#krate::__private);
        let definition = Emitter {
            declaration,
            rt,
            ..*self
        }
        .method_trait(quote!(#lints pub));
        quote! {
            #[allow(unreachable_pub, unused_imports)]
            mod #module { use super::*; #definition }
            #[allow(unused_imports)]
            #visibility use #module::{#name, #name as _};
        }
    }

    fn method_trait(&self, prefix: TokenStream) -> TokenStream {
        let rt = &self.rt;
        let name = &self.declaration.name;
        let calls = self.forms().iter().flat_map(|&form| {
            self.destinations(form)
                .into_iter()
                .map(move |to| self.method(form, to))
        });
        let docs = self.docs();
        let source = self.sources();
        quote! {
            #docs
            #prefix trait #name: #rt::Receiver {
                #[doc(hidden)]
                type __Op;
                #(#calls)*
                #source
            }
        }
    }

    /// The trait's one `impl`, which goes where `__Op` can be named.
    pub(super) fn implementation(&self) -> TokenStream {
        let rt = &self.rt;
        let name = &self.declaration.name;
        // rustc reports nothing more of a type that has an error in it.
        let op = self
            .refusal
            .map_or(quote!(__Op), |error| quote!([(); #error]));
        if self.declaration.helper {
            quote!(impl #name for #rt::Anchor { type __Op = #op; })
        } else {
            quote!(impl<__R: #rt::Receiver> #name for __R { type __Op = #op; })
        }
    }

    pub(super) fn destinations(&self, form: Form) -> Vec<Destination> {
        if self.declaration.count(Role::Updated) > 0 {
            return vec![Destination::New];
        }
        let results: Vec<_> = form.of(&self.signature).results().collect();
        let receiver = self.signature.args[0];
        let in_place = match (form, &results[..]) {
            (Form::Value, [only]) => {
                (only.ty, only.is_per_row) == (receiver.ty, receiver.is_per_row)
            }
            (Form::Grad, [only]) => only.kind == PortKind::Gradient(0),
            _ => false,
        };
        [Destination::New, Destination::Into]
            .into_iter()
            .chain(in_place.then_some(Destination::Assign))
            .collect()
    }

    pub(super) fn method_name(&self, form: Form, destination: Destination) -> Ident {
        let form_suffix = form.suffix();
        match (form, destination) {
            (Form::Value, Destination::New) => self.declaration.name.clone(),
            _ => format_ident!(
                "{}{form_suffix}{}",
                self.declaration.name,
                destination.suffix()
            ),
        }
    }

    /// The type that tensors of `ty` are stored as, given that of each type parameter.
    pub(super) fn storage(&self, ty: Type, params: &[TokenStream]) -> TokenStream {
        let rt = &self.rt;
        match ty {
            Type::Concrete(dtype) => self.dtype(dtype),
            Type::Variable(_) => unreachable!("a signature has no type variables"),
            Type::Bits(index) => {
                let param = &params[index];
                quote!(<#rt::Compute<#param> as #rt::Scalar>::Bits)
            }
            Type::Param(index) | Type::AsFloat(index) | Type::AsInt(index) => params[index].clone(),
        }
    }

    /// A method's type parameters, its `where` clause, and the storage type of each of the op's.
    fn method_generics(
        &self,
        form: Form,
        writes_receiver: bool,
    ) -> (Vec<TokenStream>, TokenStream, Vec<TokenStream>) {
        let rt = &self.rt;
        let krate = &self.declaration.krate;
        let receiver = self.signature.args[0].ty;
        let mut generics = Vec::new();
        let mut params = self.generic_names();
        let mut clause = if writes_receiver {
            quote!(Self: #rt::Writable,)
        } else {
            quote!()
        };
        if let Type::Concrete(dtype) = receiver {
            let dtype = self.dtype(dtype);
            clause.extend(quote!(Self::Elem: #rt::Exactly<#dtype>,));
        }
        for (index, param) in params.iter_mut().enumerate() {
            let bound = self.bound(self.class(index, form));
            if receiver != Type::Param(index) {
                generics.push(quote!(#param: #bound));
            } else if self.signature.generics[index] == Class::Float && !writes_receiver {
                *param = quote!(<Self::Elem as #krate::Element>::Promoted);
            } else {
                *param = quote!(Self::Elem);
                clause.extend(quote!(Self::Elem: #bound,));
            }
        }
        (generics, clause, params)
    }

    fn method(&self, form: Form, destination: Destination) -> TokenStream {
        let rt = &self.rt;
        let krate = &self.declaration.krate;
        let signature = &self.signature;
        let writes_receiver =
            destination == Destination::Assign || signature.args[0].role == Role::Updated;
        let (generics, clause, types) = self.method_generics(form, writes_receiver);
        let ports = form.of(signature);

        // The runtime takes the results' targets first, and then the updated arguments'.
        let mut targets = Vec::new();
        let mut new = Vec::new();
        let mut result_params = Vec::new();
        for (port, name) in ports.results().zip(self.result_names(form)) {
            let ty = self.storage(port.ty, &types);
            match (destination, form) {
                (Destination::Assign, _) => targets.push(quote!(#rt::Target::receiver(self))),
                (Destination::New, _) => {
                    targets.push(quote!(#name.target()));
                    new.push((name, ty));
                }
                (Destination::Into, Form::Value) => {
                    result_params.push(quote!(mut #name: impl #rt::Output<#ty, Self::Device>));
                    targets.push(quote!(#rt::Target::of(&mut #name)));
                }
                (Destination::Into, _) => {
                    result_params.push(quote!(mut #name: ::core::option::Option<#krate::ViewMut<'_, #ty, Self::Device>>));
                    targets.push(quote!(#rt::Target::optional(&mut #name)));
                }
            }
        }
        let mut params = Vec::new();
        let mut arguments = Vec::new();
        for (position, port) in ports.inputs().enumerate() {
            let mut parameters = self.declaration.parameters.iter();
            let parameter = parameters.find(|each| each.args.contains(&position));
            let name = parameter.map_or_else(
                || own(&ports.name(port)),
                |parameter| parameter.name.clone(),
            );
            let ty = self.storage(port.ty, &types);
            let next_target = targets.len();
            let (param, argument) = match port.role().expect("it is an input") {
                Role::Input if position == 0 && writes_receiver => {
                    (quote!(&mut self), quote!(#rt::Argument::target(0)))
                }
                Role::Input if position == 0 => {
                    (quote!(&self), quote!(#rt::Argument::receiver(self)))
                }
                Role::Input => {
                    let bound = match port.ty {
                        Type::Param(index) if signature.generics[index] == Class::Float => {
                            quote!(#rt::Promotable)
                        }
                        _ => quote!(#krate::Operand),
                    };
                    (
                        quote!(#name: impl #bound<#ty, Self::Device>),
                        quote!(#rt::Argument::of::<#ty>(&#name)),
                    )
                }
                Role::Updated => {
                    targets.push(if position == 0 {
                        quote!(#rt::Target::receiver(self))
                    } else {
                        quote!(#rt::Target::of(&mut #name))
                    });
                    let param = if position == 0 {
                        quote!(&mut self)
                    } else {
                        quote!(mut #name: impl #rt::Output<#ty, Self::Device>)
                    };
                    (param, quote!(#rt::Argument::target(#next_target)))
                }
                Role::Param if signature.row == Some(position) => (
                    quote!(#name: impl #krate::Axes),
                    quote!(#rt::Argument::row(&#name)),
                ),
                Role::Param => {
                    let parameter = parameter.expect("only an argument is a parameter");
                    self.param(parameter, position - parameter.args.start, &types)
                }
                Role::Index => (TokenStream::new(), quote!(#rt::Argument::index())),
            };
            params.extend((!param.is_empty()).then_some(param));
            arguments.push(argument);
        }

        let name = self.method_name(form, destination);
        let doc = self.method_doc(form, destination);
        let op = self.op_type();
        let form_type = self.form_type(form);
        let label = syn::ext::IdentExt::unraw(&name).to_string();
        let type_list = self.type_list(types.iter().cloned());
        let (new_names, new_types): (Vec<_>, Vec<_>) = new.into_iter().unzip();
        let output = one_or_tuple(
            &new_types
                .iter()
                .map(|ty| quote!(#krate::Tensor<#ty, Self::Device>))
                .collect::<Vec<_>>(),
        );
        let finished = one_or_tuple(
            &new_names
                .iter()
                .map(|name| quote!(#name.finish()))
                .collect::<Vec<_>>(),
        );
        quote! {
            #[doc = #doc]
            fn #name<#(#generics),*>(#(#params,)* #(#result_params),*) -> #krate::Result<#output> where #clause {
                #(let mut #new_names = #rt::Fresh::<#new_types, Self::Device>::EMPTY;)*
                #rt::run::<#op, #form_type, #type_list, Self::Device>(#label, &[#(#arguments),*], &mut [#(#targets),*])?;
                ::core::result::Result::Ok(#finished)
            }
        }
    }

    /// How a method takes a `#[param]`, if this is its first leaf, and the argument that it makes of the leaf.
    fn param(
        &self,
        parameter: &Parameter,
        leaf: usize,
        types: &[TokenStream],
    ) -> (TokenStream, TokenStream) {
        let (rt, name, written) = (&self.rt, &parameter.name, &parameter.written);
        let leaves = written.leaves();
        if written.is_table() {
            let item = self.storage(leaves[0], types);
            let param =
                (leaf == 0).then(|| quote!(#name: impl #rt::TableOperand<#item, Self::Device>));
            return (
                quote!(#param),
                quote!(#rt::Argument::table::<#item>(&#name)),
            );
        }
        let held = leaves[leaves.len() - 1];
        let stored = self.storage(held, types);
        let (ty, value) = match held {
            _ if is_plain_param(held) => (written.plain_type(&|ty| self.ty(ty)), quote!(#name)),
            _ if written.is_number() => (quote!(impl #rt::Param<#stored>), quote!(#name)),
            _ => (
                quote!(impl #rt::OptionalParam<#stored>),
                quote!(#rt::OptionalParam::<#stored>::computed(#name)),
            ),
        };
        let (value, stored) = (
            written.take_apart(value).swap_remove(leaf),
            self.storage(leaves[leaf], types),
        );
        let param = (leaf == 0).then(|| quote!(#name: #ty));
        (
            quote!(#param),
            quote!(#rt::Argument::param::<#stored>(#value)),
        )
    }

    /// The results' own names, but in snake case: the gradient by `_x` is `d_x`, numbered if `x` has one too.
    fn result_names(&self, form: Form) -> Vec<Ident> {
        let ports = form.of(&self.signature);
        let name = |port: Port| match port.kind {
            PortKind::Gradient(arg) => {
                format!(
                    "d_{}",
                    self.signature.args[arg].name.trim_start_matches('_')
                )
            }
            _ => ports.name(port),
        };
        let names: Vec<_> = ports.results().map(name).collect();
        let distinct = |(position, name): (usize, &String)| match names
            .iter()
            .filter(|other| *other == name)
            .count()
        {
            1 => own(name),
            _ => own(&format!("{name}_{position}")),
        };
        names.iter().enumerate().map(distinct).collect()
    }

    fn method_doc(&self, form: Form, destination: Destination) -> String {
        let name = self.lowered.op.name;
        let what = match form {
            Form::Value if self.signature.row.is_some() => {
                format!("Applies `{name}` to each row, along the given axes")
            }
            Form::Value => format!("Applies `{name}` to each element"),
            Form::Grad => format!("Gives the partial derivatives of `{name}`, element by element"),
            Form::Backward => format!(
                "Gives `dy` times the derivatives of `{name}`, summed to each input's shape"
            ),
        };
        let place = match (destination, form) {
            (Destination::New, _) => "",
            (Destination::Assign, _) => ", in place",
            (Destination::Into, Form::Value) => ", into existing memory",
            (Destination::Into, _) => ", into existing memory; `None` skips one",
        };
        format!(" {what}{place}.")
    }

    fn sources(&self) -> TokenStream {
        let rt = &self.rt;
        let krate = &self.declaration.krate;
        let op = self.op_type();
        let names = self.generic_names();
        let bounds = self
            .signature
            .generics
            .iter()
            .map(|&class| self.bound(class));
        let generics = quote!(#(#names: #bounds),*);
        let instance = quote!(<#op as #rt::Declared>::OP, &[#(#rt::dtype_of::<#names>()),*]);
        // This leaves one choice of `Self`, so `op::cuda_source::<f32>()` needs none.
        let clause = quote!(where #rt::Anchor: #rt::Exactly<Self>);
        let (target, name) = (own("target"), own("name"));
        quote! {
            /// The CUDA source of the op's kernels, for tensors of these types.
            fn cuda_source<#generics>() -> ::std::string::String #clause {
                #rt::cuda_source(#instance)
            }

            /// The source of the op as a function called `name`, to paste into your own kernel.
            fn device_function<#generics>(#target: #krate::Target, #name: &::core::primitive::str) -> #krate::Result<::std::string::String> #clause {
                #rt::device_function(#instance, &[], #target, #name)
            }
        }
    }
}

/// Whether a method takes a parameter of this type as just that, and not as an f32 too.
pub(super) fn is_plain_param(ty: Type) -> bool {
    matches!(ty, Type::Concrete(_)) && ty == ty.compute()
}
