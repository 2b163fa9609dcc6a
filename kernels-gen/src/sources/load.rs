//! Reads the items of a source file that an op can name.

use super::Sources;
use super::constant::Constant;
use super::scope::{Binding, Glob, Item, Meaning, Nature, ScopeId, Scopes, Words};
use crate::error::{Result, Text, cannot, offset};
use opsmith_lang::front::{Unlinked, check_file};
use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use std::path::{Path, PathBuf};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, UseTree, Visibility};

/// How many times as deep as an op the rest of a file may nest.
const STACKS: usize = 16;

/// The stack that reading a file needs. An op needs the 8 MiB that rustc gives a macro, and as much
/// again is for the items that wait on it.
pub const STACK_BYTES: usize = 2 * STACKS * (8 << 20);

/// A file, and its canonical path.
pub fn open(path: &Path) -> Result<(Text, PathBuf)> {
    let text = Text::read(path)?;
    Ok((text, path.canonicalize().map_err(cannot("read", path))?))
}

impl Sources {
    pub(super) fn add_file(&mut self, text: Text, real: &Path) -> Result<()> {
        if self
            .files
            .iter()
            .any(|file| file.path.canonicalize().is_ok_and(|known| known == real))
        {
            return Ok(());
        }
        let tokens: TokenStream =
            text.content
                .parse()
                .map_err(|error: proc_macro2::LexError| {
                    text.error(
                        offset(error.span()),
                        "this isn't Rust: look for an unmatched bracket or quote",
                    )
                })?;
        let file: syn::File = check_file(tokens.clone(), STACKS)
            .and_then(|()| syn::parse2(tokens))
            .map_err(|error| text.rust_error(&error, text.content.trim_end().len()))?;
        let module = self.scopes.add_file(real, self.files.len());
        self.files.push(text);
        file.items
            .iter()
            .try_for_each(|item| self.add_item(module, item))
    }

    /// The scope of a block's items, with its globs resolved.
    pub(super) fn add_block(&mut self, outer: ScopeId, block: &syn::Block) -> Result<ScopeId> {
        let mut items = block.stmts.iter().filter_map(|stmt| match stmt {
            syn::Stmt::Item(item) => Some(item),
            _ => None,
        });
        let scope = self.scopes.add(outer, "", Nature::Block);
        items.try_for_each(|item| self.add_item(scope, item))?;
        self.resolve_globs(scope);
        Ok(scope)
    }

    fn add_item(&mut self, scope: ScopeId, item: &syn::Item) -> Result<()> {
        match item {
            syn::Item::Fn(function) if !is_for_tests(&function.attrs) => {
                self.add_function(scope, function)?
            }
            syn::Item::Const(syn::ItemConst {
                attrs,
                vis,
                ident,
                ty,
                expr,
                ..
            })
            | syn::Item::Static(syn::ItemStatic {
                attrs,
                vis,
                ident,
                ty,
                expr,
                ..
            }) if !is_for_tests(attrs) => {
                self.constants
                    .push(Constant::written(scope, ident, ty, expr));
                self.declare(
                    scope,
                    ident,
                    vis,
                    Meaning::Item(Item::Constant(self.constants.len() - 1)),
                );
            }
            syn::Item::Use(import) if !is_for_tests(&import.attrs) => {
                let path = Words {
                    is_global: import.leading_colon.is_some(),
                    words: Vec::new(),
                };
                self.add_import(scope, &import.vis, path, &import.tree);
            }
            syn::Item::ExternCrate(syn::ItemExternCrate {
                ident,
                rename: Some((_, rename)),
                ..
            }) if ident == "opsmith" => {
                self.add_alias(rename);
            }
            syn::Item::Mod(syn::ItemMod {
                attrs,
                vis,
                ident,
                content: Some((_, items)),
                ..
            }) if !is_for_tests(attrs) => {
                let module = self
                    .scopes
                    .add(scope, &ident.unraw().to_string(), Nature::Inline);
                self.declare(scope, ident, vis, Meaning::Item(Item::Module(module)));
                items
                    .iter()
                    .try_for_each(|item| self.add_item(module, item))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn add_function(&mut self, scope: ScopeId, function: &syn::ItemFn) -> Result<()> {
        let is_op = |attribute: &Attribute| {
            attribute
                .path()
                .segments
                .last()
                .is_some_and(|last| last.ident == "op")
        };
        let Some(position) = function.attrs.iter().position(is_op) else {
            return Ok(());
        };
        let mut function = function.clone();
        let options = match function.attrs.remove(position).meta {
            syn::Meta::Path(_) => TokenStream::new(),
            syn::Meta::List(list) => list.tokens,
            syn::Meta::NameValue(pair) => {
                return Err(self.error(scope, pair.span(), "write `#[op]` or `#[op(helper)]`"));
            }
        };
        let name = &function.sig.ident;
        let unlinked = Unlinked::new(self.arena, options, function.to_token_stream())
            .map_err(|error| self.file(scope).rust_error(&error, offset(name.span())))?;
        if let Some(alias) = unlinked.krate().segments.last() {
            self.add_alias(&alias.ident);
        }
        let op = self.add_op(scope, unlinked);
        self.declare(scope, name, &function.vis, Meaning::Item(Item::Op(op)));
        Ok(())
    }

    /// Takes a name as another of the crate `opsmith`.
    fn add_alias(&mut self, alias: &Ident) {
        let externs = &mut self.scopes[Scopes::EXTERNS].bindings;
        let opsmith = externs["opsmith"].clone();
        externs.entry(alias.to_string()).or_insert(opsmith);
    }

    fn add_import(
        &mut self,
        scope: ScopeId,
        visibility: &Visibility,
        mut path: Words,
        tree: &UseTree,
    ) {
        let (last, rename) = match tree {
            UseTree::Path(step) => {
                path.words.push(step.ident.clone());
                return self.add_import(scope, visibility, path, &step.tree);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|tree| self.add_import(scope, visibility, path.clone(), tree));
            }
            UseTree::Glob(_) => {
                let glob = Glob {
                    path,
                    is_public: is_public(visibility),
                    module: None,
                };
                return self.scopes[scope].globs.push(glob);
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(renamed) => (&renamed.ident, Some(&renamed.rename)),
        };
        if last != "self" || path.words.is_empty() {
            path.words.push(last.clone());
        }
        let name = rename.or(path.words.last()).unwrap_or(last).clone();
        self.declare(scope, &name, visibility, Meaning::Import(path));
    }

    fn declare(&mut self, scope: ScopeId, name: &Ident, visibility: &Visibility, meaning: Meaning) {
        let binding = Binding {
            meaning,
            is_public: is_public(visibility),
            span: name.span(),
        };
        self.scopes.bind(scope, name.unraw().to_string(), binding);
    }
}

fn is_public(visibility: &Visibility) -> bool {
    !matches!(visibility, Visibility::Inherited)
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        attribute.path().is_ident("cfg")
            && attribute
                .parse_args::<Ident>()
                .is_ok_and(|word| word == "test")
    })
}
