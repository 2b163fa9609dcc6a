//! The pasted function's parameters, and its call of the op's own.

use crate::back::linked::Linked;
use crate::back::spec::Slot;
use crate::back::tables::fixed_leaf;
use crate::back::{OperandKind, identifier};
use crate::ir::{Role, TableLeaf};
use crate::{DType, Number};

/// How the pasted function gets or gives one of the op's operands.
pub(super) enum Passing {
    Value,
    Fixed(Number),
    Reference,
    Returned,
    /// A pointer to the items of the table that has this handle.
    Table(usize),
}

pub(super) struct Parameter {
    pub name: String,
    pub dtype: DType,
    pub passing: Passing,
}

pub(super) struct Wrapper<'w> {
    pub name: &'w str,
    pub linked: &'w Linked<'w>,
    /// One for each of the op's operands.
    pub parameters: Vec<Parameter>,
}

impl<'w> Wrapper<'w> {
    pub fn new(linked: &'w Linked<'w>, params: &[Number], name: &'w str) -> Self {
        let signature = linked.signature;
        let mut params = params.iter();
        let mut parameters = Vec::<Parameter>::new();
        for (port, slot) in signature.operands().zip(&linked.slots) {
            // No language reserves a word that ends so.
            let mut name = format!("{}_", identifier(&signature.name(port)));
            while name.starts_with(|first: char| first.is_ascii_digit())
                || parameters.iter().any(|other| other.name == name)
            {
                name.insert_str(0, "the_");
            }
            let passing = match (slot.kind, port.role()) {
                (Some(OperandKind::OfTable(handle, TableLeaf::Missing)), _) => {
                    Passing::Table(handle)
                }
                (Some(OperandKind::OfTable(handle, leaf)), _) => {
                    fixed_leaf(handle, leaf, slot.compute).map_or(Passing::Value, Passing::Fixed)
                }
                (_, Some(Role::Param)) => params
                    .next()
                    .map_or(Passing::Value, |&fixed| Passing::Fixed(fixed)),
                (_, Some(Role::Input | Role::Index)) => Passing::Value,
                (_, None) if signature.results().count() == 1 => Passing::Returned,
                (_, Some(Role::Updated) | None) => Passing::Reference,
            };
            parameters.push(Parameter {
                name,
                dtype: slot.compute,
                passing,
            });
        }
        Self {
            name,
            linked,
            parameters,
        }
    }

    pub fn returned(&self) -> Option<&Parameter> {
        self.parameters
            .iter()
            .find(|parameter| matches!(parameter.passing, Passing::Returned))
    }

    /// The list of parameters, where `declare` is told whether one is a reference.
    pub fn declarations(&self, declare: impl Fn(&Parameter, bool) -> String) -> String {
        let declared = self
            .parameters
            .iter()
            .filter_map(|parameter| match parameter.passing {
                Passing::Value | Passing::Table(_) => Some(declare(parameter, false)),
                Passing::Reference => Some(declare(parameter, true)),
                Passing::Fixed(_) | Passing::Returned => None,
            });
        declared.collect::<Vec<_>>().join(", ")
    }

    /// Calls the op's own function, with any `tables` first. `pass` is told whether a parameter is an output.
    pub fn call(
        &self,
        prefix: &str,
        tables: &str,
        pass: impl Fn(&Parameter, bool) -> String,
    ) -> String {
        let pass = |slot: &Slot| pass(&self.parameters[slot.operand], slot.is_output);
        let args: Vec<_> = self.linked.slots.iter().map(pass).collect();
        let callee = self.linked.function_name(prefix);
        format!("    {callee}({tables}{});\n", args.join(", "))
    }
}
