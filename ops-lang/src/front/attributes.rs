//! Reads the attributes under `#[op]`.

use super::declaration::{Declaration, Parameter};
use super::example::{self, Example};
use super::lower::peel;
use super::mistake;
use crate::ir::{Class, Role};
use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Result, Token};

#[derive(Clone, Default)]
pub(super) struct Attributes {
    /// Those that aren't ours, such as docs.
    pub kept: Vec<Attribute>,
    pub examples: Vec<Example>,
    pub reference: Option<Reference>,
    /// An argument's position, and its range.
    pub domains: Vec<(usize, syn::ExprRange)>,
    /// A condition, and its text.
    pub requirements: Vec<(Expr, String)>,
    pub grads: Vec<Grad>,
    pub short_body: Option<Expr>,
    pub no_grad: bool,
    pub round_scalars: bool,
    /// Set on a stub, which has nothing to test.
    pub untested: bool,
}

#[derive(Clone)]
pub(super) struct Reference {
    pub function: Expr,
    pub ulp: f64,
}

#[derive(Clone)]
pub(super) struct Grad {
    pub name: Ident,
    pub arg: usize,
    pub surrogate: bool,
    pub slope: Expr,
}

impl Attributes {
    pub fn parse(
        attributes: Vec<Attribute>,
        op: &Declaration,
        mistakes: &mut mistake::First,
    ) -> Self {
        let mut parsed = Self::default();
        for attribute in attributes {
            let name = attribute
                .path()
                .get_ident()
                .map(Ident::to_string)
                .unwrap_or_default();
            if op.helper && (name == "require" || name == "round_scalars") {
                mistakes.add(mistake::check_on_helper(attribute.path(), &name));
            }
            mistakes.keep(match name.as_str() {
                "example" => parsed.example(&attribute, op),
                "reference" if op.row.is_some() => Err(mistake::reference_on_row(attribute.path())),
                "reference" => parsed.reference(&attribute),
                "domain" => parsed.domain(&attribute, op),
                "require" => parsed.require(&attribute),
                "grad" | "backward" if name != op.rule_name() => {
                    Err(mistake::wrong_rule(attribute.path(), &name, op.rule_name()))
                }
                "grad" | "backward" => parsed.grad(&attribute, op),
                "short_body" => parsed.short_body(&attribute, op),
                "no_grad" => flag(&mut parsed.no_grad, &attribute, &name),
                "round_scalars" => flag(&mut parsed.round_scalars, &attribute, &name),
                _ => {
                    parsed.kept.push(attribute);
                    Ok(())
                }
            });
        }
        if let (true, Some(grad)) = (parsed.no_grad, parsed.grads.first()) {
            mistakes.add(mistake::grad_and_no_grad(&grad.name));
        }
        parsed
    }

    fn example(&mut self, attribute: &Attribute, op: &Declaration) -> Result<()> {
        let (args, arrow, result) =
            arguments(attribute, "#[example(1.0, 0.5 => 1.4596977)]", |input| {
                let mut args = Vec::new();
                while !input.peek(Token![=>]) {
                    args.push(input.parse::<Expr>()?);
                    if !input.peek(Token![=>]) {
                        input.parse::<Token![,]>()?;
                    }
                }
                Ok((args, input.parse::<Token![=>]>()?, input.parse::<Expr>()?))
            })?;
        let parameters = || op.parameters.iter().filter(|each| !each.is_row);
        if args.len() != parameters().count() {
            return Err(mistake::example_arguments(&arrow, parameters().count()));
        }
        let updated = parameters().filter(|each| each.role == Role::Updated);
        let outputs: Vec<_> = op
            .returned
            .iter()
            .chain(updated.map(|each| &each.written))
            .collect();
        let results = match peel(&result) {
            Expr::Tuple(tuple) if outputs.len() != 1 || outputs[0].is_number() => {
                tuple.elems.iter().cloned().collect()
            }
            single => vec![single.clone()],
        };
        if results.len() != outputs.len() {
            return Err(mistake::example_results(&result, outputs.len()));
        }
        let args = example::leaves(parameters().map(|each| &each.written), &args)?;
        let results = example::leaves(outputs, &results)?;
        let example = Example {
            args,
            results,
            text: text(attribute),
        };
        if op.row.is_some() {
            example.check_arrays(op)?;
        }
        self.examples.push(example);
        Ok(())
    }

    fn reference(&mut self, attribute: &Attribute) -> Result<()> {
        let reference = arguments(attribute, "#[reference(f64::sin, ulp = 1)]", |input| {
            let function = input.parse()?;
            input.parse::<Token![,]>()?;
            let key: Ident = input.parse()?;
            input.parse::<Token![=]>()?;
            let ulp: f64 = match input.parse()? {
                syn::Lit::Int(whole) if key == "ulp" => whole.base10_parse()?,
                syn::Lit::Float(decimal) if key == "ulp" => decimal.base10_parse()?,
                _ => f64::NAN,
            };
            if !(0.0..f64::MAX).contains(&ulp) {
                return Err(syn::Error::new(key.span(), ""));
            }
            Ok(Reference { function, ulp })
        })?;
        match self.reference.replace(reference) {
            Some(_) => Err(mistake::repeated_attribute(
                attribute.path(),
                "the reference",
            )),
            None => Ok(()),
        }
    }

    fn domain(&mut self, attribute: &Attribute, op: &Declaration) -> Result<()> {
        const FORM: &str = "#[domain(x = -1.0..=1.0)]";
        for Named(name, range) in arguments(attribute, FORM, named_list)? {
            let args = parameter(op, &name)?.named_args();
            if self.domains.iter().any(|domain| args.contains(&domain.0)) {
                return Err(mistake::repeated_attribute(
                    &name,
                    format_args!("the domain of `{name}`"),
                ));
            }
            match peel(&range).clone() {
                Expr::Range(range) if range.start.is_some() && range.end.is_some() => {
                    self.domains.extend(args.map(|arg| (arg, range.clone())))
                }
                other => return Err(mistake::malformed_attribute(&other, FORM)),
            }
        }
        Ok(())
    }

    fn require(&mut self, attribute: &Attribute) -> Result<()> {
        let condition = arguments(attribute, "#[require(alpha != 0.0)]", Expr::parse)?;
        self.requirements.push((condition, text(attribute)));
        Ok(())
    }

    fn short_body(&mut self, attribute: &Attribute, op: &Declaration) -> Result<()> {
        let body = arguments(attribute, "#[short_body(x * (1.0 - x))]", Expr::parse)?;
        let is_float = op.generics.first().map(|generic| generic.class) == Some(Class::Float);
        if !is_float || op.row.is_some() {
            return Err(mistake::misplaced_short_body(attribute.path()));
        }
        match self.short_body.replace(body) {
            Some(_) => Err(mistake::repeated_attribute(
                attribute.path(),
                "the short body",
            )),
            None => Ok(()),
        }
    }

    fn grad(&mut self, attribute: &Attribute, op: &Declaration) -> Result<()> {
        let form = match op.row {
            None => "#[grad(x = 1.0 - out)]",
            Some(_) => "#[backward(x = dy - row.mean(dy))]",
        };
        let (surrogate, rules) = arguments(attribute, form, |input| {
            let surrogate = input.peek2(Token![,]) && input.fork().parse::<Ident>()? == "surrogate";
            if surrogate {
                input.parse::<Ident>()?;
                input.parse::<Token![,]>()?;
            }
            Ok((surrogate, named_list(input)?))
        })?;
        for Named(name, slope) in rules {
            let parameter = parameter(op, &name)?;
            if parameter.written.is_table() {
                return Err(mistake::misused_table(&name, "given a gradient"));
            }
            let args = parameter.named_args();
            let (arg, 1) = (args.start, args.len()) else {
                return Err(mistake::grad_of_compound(&name, &name));
            };
            if self.grads.iter().any(|grad| grad.arg == arg) {
                return Err(mistake::repeated_attribute(
                    &name,
                    format_args!("the gradient of `{name}`"),
                ));
            }
            self.grads.push(Grad {
                name,
                arg,
                surrogate,
                slope,
            });
        }
        Ok(())
    }
}

/// Reads an attribute that takes nothing.
fn flag(is_set: &mut bool, attribute: &Attribute, name: &str) -> Result<()> {
    *is_set = true;
    let bare = attribute.meta.require_path_only();
    bare.map(drop)
        .map_err(|_| mistake::malformed_attribute(&attribute.meta, format_args!("#[{name}]")))
}

/// `name = expression`.
struct Named(Ident, Expr);

impl Parse for Named {
    fn parse(input: ParseStream) -> Result<Self> {
        let name = input.parse()?;
        input.parse::<Token![=]>()?;
        Ok(Self(name, input.parse()?))
    }
}

fn named_list(input: ParseStream) -> Result<Punctuated<Named, Token![,]>> {
    if input.is_empty() {
        return Err(syn::Error::new(input.span(), ""));
    }
    Punctuated::parse_terminated(input)
}

/// Parses what is in an attribute's parentheses, and answers any failure with the right `form`.
fn arguments<T>(
    attribute: &Attribute,
    form: &str,
    parser: impl FnOnce(ParseStream) -> Result<T>,
) -> Result<T> {
    let whole = |input: ParseStream| {
        let parsed = parser(input)?;
        input.parse::<Option<Token![,]>>()?;
        Ok(parsed)
    };
    attribute
        .parse_args_with(whole)
        .map_err(|error| mistake::malformed_attribute(error.span(), form))
}

/// What is in an attribute's parentheses, on one line.
fn text(attribute: &Attribute) -> String {
    let Ok(list) = attribute.meta.require_list() else {
        return String::new();
    };
    let printed = list.tokens.to_string();
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    // The source has the author's spacing, but is something else when a macro wrote the attribute.
    let source = list
        .delimiter
        .span()
        .join()
        .source_text()
        .unwrap_or_default();
    let source = source
        .get(1..source.len().saturating_sub(1))
        .filter(|source| bare(source) == bare(&printed));
    source
        .unwrap_or(&printed)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn parameter<'d>(op: &'d Declaration, name: &Ident) -> Result<&'d Parameter> {
    let is_spelt_so = |each: &&Parameter| each.name.unraw() == name.unraw();
    op.parameter_named(name)
        .or_else(|| op.parameters.iter().find(is_spelt_so))
        .ok_or_else(|| mistake::unknown_argument(name, name))
}
