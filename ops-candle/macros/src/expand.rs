//! Writes a call as two closures, one for each pass, that call the op's methods on views.

use crate::parse::{Argument, Call, Dtype, Tensor};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};

/// A variable that the caller's expressions can't see.
fn local(name: &str, position: usize) -> Ident {
    format_ident!("{name}{position}", span = Span::mixed_site())
}

fn locals(name: &str, count: usize) -> Vec<Ident> {
    (0..count).map(|position| local(name, position)).collect()
}

impl Call {
    pub fn expand(&self) -> TokenStream {
        let rt = self.runtime();
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for (position, argument) in self.arguments.iter().enumerate() {
            if let Argument::Value(value) | Argument::Exact(value) = argument {
                names.push(local("argument", position));
                values.push(value);
            }
        }
        let tensors = self.tensors().map(|tensor| &tensor.value);
        let results = locals("result", self.results.len());
        let (signature, forward, backward) = (self.signature(), self.forward(), self.backward());
        // Each closure owns a copy of the values, as the second outlives the call.
        quote! {
            match (#(#values,)*) {
                (#(#names,)*) => #rt::call(
                    &#signature,
                    &[#(&#tensors),*],
                    { #(let #names = ::core::clone::Clone::clone(&#names);)* #forward },
                    #backward,
                )
                .map(|[#(#results),*]| (#(#results),*)),
            }
        }
    }

    fn runtime(&self) -> TokenStream {
        let krate = &self.krate;
        quote!(#krate::__private)
    }

    fn name(&self) -> String {
        let last = self.op.segments.last().expect("a path has a segment");
        syn::ext::IdentExt::unraw(&last.ident).to_string()
    }

    /// The element type as the op has it.
    fn element(&self, dtype: &Dtype) -> TokenStream {
        let (rt, name) = (self.runtime(), &dtype.0);
        match name.to_string().as_str() {
            "T" => quote!(T),
            "F8E4M3" | "f16" | "bf16" => quote!(#rt::#name),
            _ => quote!(::core::primitive::#name),
        }
    }

    /// The element type as candle has it.
    fn stored(&self, dtype: &Dtype) -> TokenStream {
        match dtype.is_bool() {
            true => quote!(::core::primitive::u8),
            false => self.element(dtype),
        }
    }

    fn signature(&self) -> TokenStream {
        let (rt, op) = (self.runtime(), self.name());
        let input = |tensor: &Tensor| {
            let (name, is_updated) = (tensor.value.to_token_stream(), tensor.is_updated);
            let is_table = tensor.is_table;
            let fixed = match tensor.dtype.is_generic() {
                true => self.only.as_ref(),
                false => Some(&tensor.dtype),
            };
            let dtype = match fixed.map(|dtype| self.stored(dtype)) {
                Some(ty) => quote!(::core::option::Option::Some(<#ty as #rt::WithDType>::DTYPE)),
                None => quote!(::core::option::Option::None),
            };
            quote!(#rt::Input { name: ::core::stringify!(#name), dtype: #dtype, is_updated: #is_updated, is_table: #is_table })
        };
        let inputs = self.tensors().map(input);
        quote!(#rt::Signature { op: #op, inputs: &[#(#inputs),*] })
    }

    /// A closure that views the inputs, and so many `dy`s, and runs `body` at the call's device and dtype.
    fn closure(&self, dys: &[&Dtype], body: TokenStream) -> TokenStream {
        let (krate, rt) = (&self.krate, self.runtime());
        let [context, locked, memory, lent] =
            ["context", "locked", "memory", "lent"].map(|name| local(name, 0));
        let mut operands = Vec::new();
        let mut view = |name: Ident, dtype: &Dtype, is_updated: bool| {
            let (operand, stored) = (local("operand", operands.len()), self.stored(dtype));
            operands.push(operand.clone());
            if is_updated {
                return quote! {
                    let mut #lent = #operand.lend_mut::<#stored, _>(#memory)?;
                    let mut #name = #rt::LentMut::view_mut(&mut #lent);
                    let #name = #rt::borrowed(&mut #name)?;
                };
            }
            let to_mask = dtype.is_bool().then(|| {
                quote! {
                    let mut #name = #name.cast::<::core::primitive::bool>();
                    let #name = &*#rt::borrowed(&mut #name)?;
                }
            });
            quote! {
                let #lent = #operand.lend::<#stored, _>(#memory)?;
                let mut #name = #rt::Lent::view(&#lent);
                let #name = &*#rt::borrowed(&mut #name)?;
                #to_mask
            }
        };
        let mut views = Vec::new();
        for (position, argument) in self.arguments.iter().enumerate() {
            if let Argument::Tensor(tensor) = argument {
                let name = local("argument", position);
                views.push(view(name, &tensor.dtype, tensor.is_updated));
            }
        }
        for (position, dtype) in dys.iter().enumerate() {
            views.push(view(local("dy", position), dtype, false));
        }
        let only = match &self.only {
            Some(dtype) => Some(self.element(dtype)),
            None if self.tensors().any(|tensor| tensor.dtype.is_generic()) => None,
            None => Some(quote!(::core::primitive::f32)),
        };
        quote! {
            move |#context, #locked| {
                let [#(#operands),*] = #locked else { ::core::unreachable!() };
                #krate::__dispatch!(#context, [#only], |#memory| { #(#views)* #body })
            }
        }
    }

    /// The arguments of the op's methods.
    fn passed(&self) -> Vec<TokenStream> {
        let rt = self.runtime();
        let pass = |(position, argument): (usize, &Argument)| {
            let name = local("argument", position);
            match argument {
                Argument::Tensor(_) => quote!(#name),
                Argument::Exact(_) => quote!(::core::clone::Clone::clone(&#name)),
                Argument::Value(_) => quote!({
                    #[allow(unused_imports)]
                    use #rt::AsItIs as _;
                    #rt::Value(::core::clone::Clone::clone(&#name)).__pass::<T>()
                }),
            }
        };
        self.arguments.iter().enumerate().map(pass).collect()
    }

    fn forward(&self) -> TokenStream {
        let (rt, memory) = (self.runtime(), local("memory", 0));
        let (op, method, passed) = (&self.op, &self.method, self.passed());
        let results = locals("result", self.results.len());
        let types = self.results.iter().map(|dtype| self.element(dtype));
        let outputs = self.results.iter().zip(&results).map(|(dtype, result)| {
            let to_bytes = dtype
                .is_bool()
                .then(|| quote!(.cast::<::core::primitive::u8>().map_err(#rt::Error::wrap)?));
            quote!(#rt::Output::new(#memory, #result #to_bytes)?)
        });
        let body = quote! {
            #[allow(unused_parens)]
            let (#(#results),*): (#(#rt::Tensor<#types, _>),*) =
                #op::#method(#(#passed),*).map_err(#rt::Error::wrap)?;
            ::core::result::Result::Ok([#(#outputs),*])
        };
        self.closure(&[], body)
    }

    fn backward(&self) -> TokenStream {
        let (rt, memory, name) = (self.runtime(), local("memory", 0), self.name());
        let refusal =
            quote!(::core::result::Result::Err(#rt::Error::BackwardNotSupported { op: #name }));
        let dtypes: Vec<_> = self.results.iter().filter(|ty| ty.is_float()).collect();
        let (mut gradients, mut buffers) = (Vec::new(), Vec::new());
        for (position, tensor) in self.tensors().enumerate() {
            if tensor.has_gradient() {
                let (operand, ty) = (local("operand", position), self.element(&tensor.dtype));
                gradients.push(local("gradient", position));
                buffers.push(quote!(#operand.gradient::<#ty, _>(#memory)?));
            }
        }
        if self.updates() || dtypes.is_empty() || gradients.is_empty() {
            return quote!(|_, _| #refusal);
        }

        let (op, passed, dys) = (&self.op, self.passed(), locals("dy", dtypes.len()));
        let (receiver, rest) = passed.split_first().expect("the first is a tensor");
        let method = format_ident!("{name}_backward_into", span = self.method.span());
        let ignored =
            vec![quote!(_: impl ::core::marker::Sized); rest.len() + dys.len() + gradients.len()];
        let body = quote! {
            #(let mut #gradients = #buffers;)*
            (#receiver)
                .#method(#(#rest,)* #(#dys,)* #(#gradients.as_mut().map(#rt::Tensor::view_mut)),*)
                .map_err(#rt::Error::wrap)?;
            [#(#gradients.map(|buffer| #rt::Output::new(#memory, buffer))),*].into_iter().flatten().collect()
        };
        let closure = self.closure(&dtypes, body);
        // A method needs its trait in scope, as an op with a bare name is already.
        let import =
            (op.segments.len() > 1).then(|| quote!(#[allow(unused_imports)] use #op as _;));
        // The op's own method wins, as it needs one `&` fewer. An op with no gradient has none.
        quote!({
            #import
            #[allow(dead_code, clippy::too_many_arguments)]
            trait __NoGradient {
                fn #method(&self, #(#ignored),*) -> ::core::result::Result<(), #rt::Error> { #refusal }
            }
            impl<R> __NoGradient for &R {}
            #closure
        })
    }
}
