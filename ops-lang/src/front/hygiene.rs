//! Tells apart variables of one spelling that different macros wrote.
//!
//! Stable Rust shows a name's macro only in its span's `Debug` text, and shows more of them than
//! count. So this is a reading, which rustc confirms wherever it could be wrong.

use proc_macro2::Ident;
use syn::ext::IdentExt;

/// The number of the expansion that wrote a name, from a text like `#5 bytes(10..11)`.
fn context(name: &Ident) -> Option<u32> {
    let text = format!("{:?}", name.span());
    text.strip_prefix('#')?.split_once(' ')?.0.parse().ok()
}

/// A variable's name.
#[derive(Clone)]
pub(super) struct Name {
    pub written: Ident,
    spelling: String,
    context: Option<u32>,
}

/// A use of a variable, for rustc to confirm.
pub(super) struct Reading {
    pub used: Ident,
    /// The variable that it was taken for.
    pub meant: Ident,
    /// Those of the same spelling that were declared after that one.
    pub passed_over: Vec<Ident>,
}

impl Name {
    pub fn new(written: &Ident) -> Self {
        Self {
            written: written.clone(),
            spelling: written.unraw().to_string(),
            context: context(written),
        }
    }

    pub fn is_spelt(&self, word: &Ident) -> bool {
        word.unraw() == self.spelling
    }

    pub fn is_spelt_as(&self, other: &Self) -> bool {
        self.spelling == other.spelling
    }

    pub fn is(&self, other: &Self) -> bool {
        self.is_spelt_as(other) && self.context == other.context
    }

    /// The key of the variable that it means, of those `declared` from the latest on.
    ///
    /// With none from its own macro, it is a constant if it is in capitals. Otherwise it is the latest
    /// of its spelling, as it is under a procedural macro's `quote!`.
    pub fn resolve<'n, K>(
        &self,
        declared: impl Iterator<Item = (K, &'n Name)>,
    ) -> Option<(K, Option<Reading>)> {
        let mut others = Vec::<(K, &Name)>::new();
        let mut namesakes = declared.filter(|(_, name)| name.is_spelt_as(self));
        let (key, meant) = loop {
            match namesakes.next() {
                Some((key, name)) if name.is(self) => break (key, name),
                Some((_, name)) if others.iter().any(|other| other.1.is(name)) => {}
                Some(other) => others.push(other),
                None if !self.spelling.contains(char::is_lowercase) => return None,
                None => break std::mem::take(&mut others).into_iter().next()?,
            }
        };
        let is_certain = others.is_empty() && self.context.is_some() && meant.is(self);
        let reading = (!is_certain).then(|| Reading {
            used: self.written.clone(),
            meant: meant.written.clone(),
            passed_over: others.iter().map(|other| other.1.written.clone()).collect(),
        });
        Some((key, reading))
    }
}
