//! Lets the harness call each of the op's methods.

use super::methods::is_plain_param;
use super::{Emitter, one_or_tuple, variant};
use crate::front::declaration::Parameter;
use crate::ir::form::{Destination, Form};
use crate::ir::{Role, Type};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

impl Emitter<'_> {
    /// Lets the harness call each public method, with operands that it lays out itself.
    pub(super) fn test_calls(&self) -> TokenStream {
        let forms = self
            .forms()
            .iter()
            .filter(|_| !self.declaration.helper && !self.declaration.attributes.untested);
        forms.map(|&form| self.test_subject(form)).collect()
    }

    fn test_subject(&self, form: Form) -> TokenStream {
        let rt = &self.rt;
        let krate = &self.declaration.krate;
        let names = self.generic_names();
        let form_type = self.form_type(form);
        let bounds = (0..names.len()).map(|param| self.bound(self.class(param, form)));
        let destinations = self.destinations(form);
        let calls = destinations
            .iter()
            .map(|&destination| self.test_call(form, destination));
        let variants: Vec<_> = destinations.iter().map(variant).collect();
        let row = self.type_list(names.clone());
        quote! {
            #[cfg(test)]
            impl<#(#names: #bounds),*> #rt::testing::Subject<#form_type, #row> for __Op {
                const DESTINATIONS: &'static [#rt::testing::Destination] = &[#(#rt::testing::Destination::#variants),*];
                fn call<__D: #krate::Device>(__case: &mut #rt::testing::Case<'_, __D>) -> #krate::Result<()> {
                    #(if __case.destination() == #rt::testing::Destination::#variants { #calls })*
                    ::core::result::Result::Ok(())
                }
            }
        }
    }

    fn test_param(&self, parameter: &Parameter) -> TokenStream {
        let (rt, names) = (&self.rt, self.generic_names());
        let ty = |arg: usize| self.signature.args[arg].ty;
        if parameter.written.is_table() {
            let first = parameter.args.start;
            let item = self.storage(ty(first), &names);
            return quote!(__case.table::<#item>(#first));
        }
        let value = parameter
            .written
            .assemble(&mut parameter.args.clone().map(|arg| {
                let stored = self.storage(ty(arg), &names);
                quote!(__case.param::<#stored>(#arg))
            }));
        match ty(parameter.args.end - 1) {
            held if parameter.written.is_number() || is_plain_param(held) => value,
            held => {
                let stored = self.storage(held, &names);
                quote!(#rt::testing::Unnarrowed::<#stored>(#value))
            }
        }
    }

    fn test_call(&self, form: Form, destination: Destination) -> TokenStream {
        let op = &self.declaration.name;
        let method = self.method_name(form, destination);
        let names = self.generic_names();
        let ports = form.of(&self.signature);
        let mut args = Vec::new();
        for (position, port) in ports.inputs().enumerate() {
            let role = port.role().expect("it is an input");
            let stored = self.storage(port.ty, &names);
            args.extend(match role {
                Role::Index => None,
                _ if self.signature.is_row(position) => Some(quote!(__case.axes(#position))),
                _ if position == 0
                    && (role == Role::Updated || destination == Destination::Assign) =>
                {
                    Some(quote!(&mut __case.updated::<#stored>(0)))
                }
                _ if position == 0 => Some(quote!(&__case.receiver::<#stored>())),
                Role::Updated => Some(quote!(__case.updated::<#stored>(#position))),
                Role::Input => Some(quote!(__case.operand::<#stored>(#position))),
                Role::Param => {
                    let mut parameters = self.declaration.parameters.iter();
                    parameters
                        .find(|each| each.args.start == position)
                        .map(|parameter| self.test_param(parameter))
                }
            });
        }
        let mut results = Vec::new();
        for (position, port) in ports.results().enumerate() {
            let ty = self.storage(port.ty, &names);
            match (destination, form) {
                (Destination::New, _) => results.push(format_ident!("__result{position}")),
                (Destination::Into, Form::Value) => {
                    args.push(quote!(__case.output::<#ty>(#position)))
                }
                (Destination::Into, _) => {
                    args.push(quote!(__case.optional_output::<#ty>(#position)))
                }
                (Destination::Assign, _) => {}
            }
        }
        let receiver = self.signature.args[0].ty;
        let generics = names
            .iter()
            .enumerate()
            .filter(|(param, _)| receiver != Type::Param(*param))
            .map(|(_, name)| name);
        let returned = one_or_tuple(&results);
        quote!(let #returned = #op::#method::<#(#generics),*>(#(#args),*)?; #(__case.keep(#results)?;)*)
    }
}
