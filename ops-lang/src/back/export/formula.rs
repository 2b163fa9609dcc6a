//! Values as expressions in an op's parameters, spelt as in Rust.

use crate::ir::Primitive::{self, *};
use crate::{DType, Number};
use std::fmt::{self, Display};

/// The most bytes in a formula. One that uses a value twice can double in length at each step.
const LONGEST: usize = 1000;

const ELIDED: &str = "...";

/// An expression that can be an operand as it stands. If it starts with a parenthesis, that closes at its end.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Formula(String);

impl Formula {
    pub fn new(text: impl Display) -> Self {
        let text = text.to_string();
        if text.len() > LONGEST {
            Self::elided()
        } else {
            Self(text)
        }
    }

    /// For what can't be written out.
    pub fn elided() -> Self {
        Self(ELIDED.into())
    }

    /// Without its outer parentheses.
    pub fn bare(&self) -> &str {
        let inner = self
            .0
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'));
        inner.unwrap_or(&self.0)
    }

    /// Its value, if it is `true` or `false`.
    pub fn truth(&self) -> Option<bool> {
        self.0.parse().ok()
    }

    fn not(&self) -> Self {
        match (self.truth(), self.0.strip_prefix('!')) {
            (Some(truth), _) => Self::new(!truth),
            (_, Some(inner)) => Self::new(inner),
            _ => Self::new(format_args!("!{self}")),
        }
    }

    fn and(self, other: Self) -> Self {
        self.join("&&", other, false)
    }

    fn or(self, other: Self) -> Self {
        self.join("||", other, true)
    }

    /// Either operand settles the result if it is `deciding`.
    fn join(self, operator: &str, other: Self, deciding: bool) -> Self {
        match (self.truth(), other.truth()) {
            (Some(truth), _) if truth != deciding => other,
            (_, Some(truth)) if truth != deciding => self,
            // Two elided values needn't be the same one.
            (None, None) if self != other.not() || self.0.contains(ELIDED) => {
                Self::new(format_args!("({self} {operator} {other})"))
            }
            _ => Self::new(deciding),
        }
    }
}

impl Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What the parameters say of a value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Symbolic {
    Fixed(Formula),
    /// It depends on the inputs. A bool can be false only if the first holds, and true only if the second does.
    Varying([Formula; 2]),
}

impl Symbolic {
    pub fn unknown() -> Self {
        Self::Varying([Formula::new(true), Formula::new(true)])
    }

    pub fn fixed(&self) -> Option<&Formula> {
        match self {
            Self::Fixed(formula) => Some(formula),
            Self::Varying(_) => None,
        }
    }

    /// The condition on the parameters, without which a bool is never `truth`.
    pub fn may_be(&self, truth: bool) -> Formula {
        match self {
            Self::Fixed(formula) if truth => formula.clone(),
            Self::Fixed(formula) => formula.not(),
            Self::Varying(conditions) => conditions[usize::from(truth)].clone(),
        }
    }

    /// A constant, or a table's item.
    pub fn item(items: &[Number], index: Option<&Self>) -> Self {
        let items: Vec<_> = items.iter().map(Number::to_string).collect();
        let items = items.join(", ");
        Self::Fixed(match index {
            None => Formula::new(items),
            Some(Self::Fixed(index)) => Formula::new(format_args!("[{items}][{}]", index.bare())),
            Some(Self::Varying(_)) => return Self::unknown(),
        })
    }

    /// `name(args)`, if they are all fixed.
    pub fn call(name: &str, args: &[Self]) -> Option<Self> {
        let args: Option<Vec<_>> = args.iter().map(|arg| Some(arg.fixed()?.bare())).collect();
        Some(Self::Fixed(Formula::new(format_args!(
            "{name}({})",
            args?.join(", ")
        ))))
    }

    /// A primitive whose first operand has the type `from`, and whose result has the type `to`.
    pub fn apply(primitive: Primitive, operands: &[Self], from: DType, to: DType) -> Self {
        let (first, last) = (&operands[0], &operands[operands.len() - 1]);
        let constant = |truth: bool| Self::Fixed(Formula::new(truth));
        match (primitive, from) {
            (Cast, _) if from == to => return first.clone(),
            (And, DType::Bool) => return first.select(last, &constant(false), to),
            (Or, DType::Bool) => return first.select(&constant(true), last, to),
            (Not, DType::Bool) => return first.select(&constant(false), &constant(true), to),
            _ => {}
        }
        let (Self::Fixed(a), Self::Fixed(b)) = (first, last) else {
            return Self::unknown();
        };
        Self::Fixed(Formula::new(match (primitive, operator(primitive)) {
            (_, Some(operator)) => format!("({a} {operator} {b})"),
            (Neg, _) => format!("(-{a})"),
            (Not, _) => format!("!{a}"),
            (Cast, _) => format!("({a} as {to})"),
            _ => return Self::call(primitive.name(), operands).unwrap_or_else(Self::unknown),
        }))
    }

    /// `if self { then } else { otherwise }`, of that type.
    pub fn select(&self, then: &Self, otherwise: &Self, dtype: DType) -> Self {
        let may_be = |truth| {
            let if_true = self.may_be(true).and(then.may_be(truth));
            if_true.or(self.may_be(false).and(otherwise.may_be(truth)))
        };
        match (self, then, otherwise) {
            _ if then == otherwise && then.fixed() != Some(&Formula::elided()) => then.clone(),
            (Self::Fixed(_), Self::Fixed(_), Self::Fixed(_)) if dtype == DType::Bool => {
                Self::Fixed(may_be(true))
            }
            (Self::Fixed(condition), Self::Fixed(then), Self::Fixed(otherwise)) => {
                let [condition, then, otherwise] = [condition, then, otherwise].map(Formula::bare);
                Self::Fixed(Formula::new(format_args!(
                    "(if {condition} {{ {then} }} else {{ {otherwise} }})"
                )))
            }
            _ if dtype == DType::Bool => Self::Varying([false, true].map(may_be)),
            _ => Self::unknown(),
        }
    }
}

fn operator(primitive: Primitive) -> Option<&'static str> {
    Some(match primitive {
        Add => "+",
        Sub => "-",
        Mul => "*",
        Div => "/",
        And => "&",
        Or => "|",
        Xor => "^",
        Shl => "<<",
        Shr => ">>",
        Eq => "==",
        Ne => "!=",
        Lt => "<",
        Le => "<=",
        _ => return None,
    })
}
