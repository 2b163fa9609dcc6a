//! Each form as a kernel, with one step of the CPU's loop if the op is elementwise.

use super::lanes::{Printer, name, values};
use super::{Emitter, inline_when_optimised};
use crate::ir::form::Form;
use crate::ir::{Call, Function, Role};
use crate::middle::forms::{self, Style};
use crate::middle::{hoist, pullback};
use proc_macro2::TokenStream;
use quote::quote;

impl Emitter<'_> {
    /// A helper has them only for its tests.
    pub(super) fn kernels(&self) -> TokenStream {
        let only_for_tests = self.declaration.helper.then(|| quote!(#[cfg(test)]));
        let impls = self.forms().iter().flat_map(|&form| {
            let step = self.signature.row.is_none().then(|| self.step(form));
            [self.kernel(form)].into_iter().chain(step)
        });
        let requirements = self.requirements();
        quote!(#requirements #(#only_for_tests #impls)*)
    }

    fn kernel(&self, form: Form) -> TokenStream {
        let rt = &self.rt;
        let generics = self.compute_generics(form);
        let form_type = self.form_type(form);
        let ports = form.of(&self.signature);
        let (params, inputs) = ports
            .inputs()
            .partition(|port| port.role() == Some(Role::Param));
        let [params, inputs, outputs] = [params, inputs, ports.outputs().collect()]
            .map(|ports: Vec<_>| self.type_list(ports.iter().map(|port| self.ty(port.ty))));
        let types = self.generic_names();
        let type_list = self.type_list(types.clone());
        let unmet = (!self.lowered.op.requirements.is_empty())
            .then(|| quote!(const UNMET: #rt::Requirements = __unmet::<#(#types),*>;));
        let code = match self.signature.row {
            None => quote! {
                const CODE: #rt::Code = #rt::Code::elementwise::<Self, #form_type, #type_list, false>();
                const SHORT_CODE: #rt::Code = #rt::Code::elementwise::<Self, #form_type, #type_list, true>();
            },
            Some(_) => {
                quote!(const CODE: #rt::Code = #rt::Code::segmented::<Self, #form_type, #type_list>();)
            }
        };
        quote! {
            impl<#generics> #rt::Kernel<#form_type, #type_list> for __Op {
                type Params = #params;
                type Inputs = #inputs;
                type Outputs = #outputs;
                #code
                #unmet
            }
        }
    }

    fn step(&self, form: Form) -> TokenStream {
        let rt = &self.rt;
        let inline = inline_when_optimised();
        let generics = self.compute_generics(form);
        let form_type = self.form_type(form);
        let function = forms::function(self.arena, &self.lowered.op, form, Style::default());
        let (params, inputs) = hoist::params_and_inputs(&function, form.of(&self.signature));
        let (params, inputs) = (values(&params), values(&inputs));
        let statements = self.statements(&function);
        let type_list = self.type_list(self.generic_names());
        let prepared = self.prepared(form);
        let outputs = self.outputs(&function, form);
        quote! {
            impl<#generics> #rt::Elementwise<#form_type, #type_list> for __Op {
                #prepared
                #inline
                fn step<__L: #rt::Lanes>(
                    __cx: #rt::Context<__L>,
                    #params: <Self::Params as #rt::TypeList>::Values<__L>,
                    #inputs: <Self::Inputs as #rt::TypeList>::Values<__L>,
                ) -> <Self::Outputs as #rt::TypeList>::Values<__L> {
                    #statements
                    #outputs
                }
            }
        }
    }

    /// `Elementwise::prepared`, if there is anything to gain.
    fn prepared(&self, form: Form) -> Option<TokenStream> {
        self.signature.with_role(Role::Param).next()?;
        let rt = &self.rt;
        let inline = inline_when_optimised();
        let style = Style {
            is_spliced: true,
            is_plain: false,
        };
        let function = forms::function(self.arena, &self.lowered.op, form, style);
        // Only the methods of numbers are known here to end.
        let callees = &self.lowered.tables.callees;
        let is_method = |call: &Call| call.callee.is_some_and(|at| callees[at].method.is_some());
        let hoisted = Some(hoist::split(
            self.arena,
            &function,
            form.of(&self.signature),
            &is_method,
        ))
        .filter(|parts| parts.is_costly)?;
        let (params, inputs) = hoist::params_and_inputs(&function, form.of(&self.signature));
        let mut prepared = hoisted.element.free_values();
        prepared.retain(|value| !inputs.contains(value));
        let each_prepared = prepared.iter().copied().map(name);
        let prepared = values(&prepared);
        let each_param: Vec<_> = params.iter().copied().map(name).collect();
        let params = values(&params);
        let inputs = values(&inputs);
        let outputs = self.outputs(&function, form);
        let printer = Printer::new(self, &function);
        let setup = printer.stmts(hoisted.setup);
        let element = printer.stmts(hoisted.element.stmts);
        Some(quote! {
            #inline
            fn prepared<__L: #rt::Lanes>(
                __cx: #rt::Context<__L>,
                #params: <Self::Params as #rt::TypeList>::Values<__L>,
            ) -> impl ::core::ops::Fn(<Self::Inputs as #rt::TypeList>::Values<__L>) -> <Self::Outputs as #rt::TypeList>::Values<__L> {
                // In one lane, so that a rare branch here doesn't send every vector to the full loop.
                let #prepared = {
                    let __cx = __cx.single();
                    #(let #each_param = #rt::lanes::first_lane(#each_param);)*
                    #setup
                    #prepared
                };
                #(let #each_prepared = #rt::lanes::spread(__cx, #each_prepared);)*
                #inline
                move |#inputs: <Self::Inputs as #rt::TypeList>::Values<__L>| {
                    #element
                    #outputs
                }
            }
        })
    }

    /// A fast loop multiplies tangents plainly, and so must leave a NaN gradient to the full loop. An op that checks
    /// their range does so already, and a slope that is written out isn't multiplied until `dy`.
    fn outputs(&self, function: &Function, form: Form) -> TokenStream {
        let rt = &self.rt;
        let op = &self.lowered.op;
        let results = function.block.results;
        let is_written_out = || {
            op.signature
                .float_inputs()
                .iter()
                .all(|&arg| op.rule(arg).is_some())
        };
        let is_exact = match form {
            Form::Value => true,
            Form::Grad if is_written_out() => true,
            Form::Grad | Form::Backward => pullback::may_leave_range(self.arena, op),
        };
        let watched = results.iter().filter(|_| !is_exact).copied().map(name);
        let results = values(results);
        quote!(#(#rt::lanes::watch_for_nan(__cx, #watched);)* #results)
    }

    /// A function from the parameters to the text of the first `#[require]` that they break.
    fn requirements(&self) -> Option<TokenStream> {
        let rt = &self.rt;
        let generics = self.compute_generics(Form::Value);
        let function = &self.lowered.op.requirements_hold;
        let texts = self.lowered.op.requirements;
        let params = function.params.iter().enumerate().map(|(position, &param)| {
            let name = name(param);
            let ty = self.ty(function.types[param]);
            quote!(let #name = #rt::Lanewise::one(#rt::from_number::<#ty>(__params[#position]));)
        });
        let statements = self.statements(function);
        let holds = function.block.results.iter().copied().map(name);
        (!function.block.results.is_empty()).then(|| {
            quote! {
                fn __unmet<#generics>(__params: &[#rt::Number], __halves: #rt::storage::Halves) -> ::core::option::Option<&'static ::core::primitive::str> {
                    let __cx = #rt::Context::ONE.with_halves(__halves);
                    #(#params)*
                    #statements
                    #(if !#holds.get() { return ::core::option::Option::Some(#texts); })*
                    ::core::option::Option::None
                }
            }
        })
    }
}
