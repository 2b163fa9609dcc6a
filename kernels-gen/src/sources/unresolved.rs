//! What to say of a name that has no meaning, or two.

use super::Sources;
use super::lookup::{Candidate, Namespace};
use super::scope::{Item, ScopeId, Scopes};
use crate::error::{Error, suggest};
use proc_macro2::Ident;
use syn::ext::IdentExt;

impl Sources {
    pub(super) fn describe(&self, (item, scope, span): Candidate) -> String {
        let scopes = &self.scopes;
        match item {
            Item::Op(op) if self.is_standard(op) => {
                format!("`opsmith::ops::{}`", self.op(op).name)
            }
            Item::Module(module) if scopes[module].file.is_some() => {
                format!("the module in {}", self.file(module).path.display())
            }
            _ if scopes[scope].file.is_some() => {
                format!("the one at {}", self.place(scope, span))
            }
            _ => format!(
                "the one in `{}`",
                scopes.path(scope).join("::").trim_start_matches(':')
            ),
        }
    }

    pub(super) fn unresolved(
        &self,
        scope: ScopeId,
        module: Option<ScopeId>,
        word: &Ident,
        namespace: Namespace,
    ) -> Error {
        let (scopes, name) = (&self.scopes, word.unraw().to_string());
        let what = if namespace == Namespace::Op {
            "op"
        } else {
            "constant"
        };
        let message = if module == Some(Scopes::UNKNOWN) {
            format!(
                "the {what} `{name}` is in no module that kernels-gen has read: add its file to `sources`"
            )
        } else {
            let places = scopes.ids().filter(|&id| match module {
                Some(module) => scopes.is_within(id, module),
                None => {
                    namespace == Namespace::Op && scopes[id].name == "ops"
                        || scopes[id].file.is_some()
                }
            });
            let names =
                places.flat_map(|id| scopes[id].bindings.keys().map(move |name| (id, name)));
            let names =
                names.filter(|&(id, name)| !scopes.declared(id, name, namespace, false).is_empty());
            let advice = match namespace {
                Namespace::Op => {
                    ". An op calls only functions that are marked `#[op]` or `#[op(helper)]`"
                }
                _ => "",
            };
            format!(
                "there is no {what} `{name}` here{}{advice}",
                suggest(&name, names.map(|each| each.1))
            )
        };
        self.error(scope, word.span(), message)
    }
}
