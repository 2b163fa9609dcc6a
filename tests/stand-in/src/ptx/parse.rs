//! Builds the syntax tree by recursive descent.

use super::lex::{Tokens, number};
use super::{
    Declaration, Function, Instruction, Operand, Space, Statement, Type, Unit, quote_line, refuse,
};
use crate::Result;

pub fn parse(source: &str) -> Result<Unit<'_>> {
    let mut tokens = Tokens::new(source);
    unit(&mut tokens).map_err(|error| error.at(quote_line(source, tokens.line)))
}

fn unit<'a>(tokens: &mut Tokens<'a>) -> Result<Unit<'a>> {
    let mut unit = Unit::default();
    while !tokens.peek().is_empty() {
        match tokens.take()? {
            ".version" | ".file" => tokens.skip_line(),
            ".target" => unit.architecture = architecture(tokens.take()?)?,
            ".address_size" => tokens.expect("64")?,
            ".visible" | ".weak" | ".extern" => {}
            // Only debugging information comes in sections.
            ".section" => while tokens.take()? != "}" {},
            ".entry" => unit.functions.extend(function(tokens, true)?),
            ".func" => unit.functions.extend(function(tokens, false)?),
            directive => {
                unit.variables.push(declaration(tokens, directive)?);
                tokens.expect(";")?;
            }
        }
    }
    Ok(unit)
}

fn architecture(target: &str) -> Result<u32> {
    let digits = target
        .trim_start_matches("sm_")
        .trim_end_matches(['a', 'f']);
    digits
        .parse()
        .map_err(|_| refuse(format!("unknown target `{target}`")))
}

/// Returns `None` for a prototype.
fn function<'a>(tokens: &mut Tokens<'a>, is_kernel: bool) -> Result<Option<Function<'a>>> {
    let line = tokens.line;
    let results = parameters(tokens)?;
    let name = tokens.take()?;
    let parameters = parameters(tokens)?;
    let mut max_threads = None;
    loop {
        match tokens.take()? {
            ".maxntid" => {
                let sizes = separated(tokens, Tokens::count)?;
                max_threads = Some(
                    sizes
                        .into_iter()
                        .map(u64::from)
                        .fold(1, u64::saturating_mul),
                );
            }
            ".minnctapersm" | ".maxnreg" => _ = tokens.count()?,
            ".noreturn" => {}
            ";" => return Ok(None),
            "{" => break,
            other => return Err(refuse(format!("unknown directive `{other}`"))),
        }
    }
    let body = block(tokens)?;
    Ok(Some(Function {
        name,
        is_kernel,
        results,
        parameters,
        max_threads,
        body,
        line,
    }))
}

fn parameters<'a>(tokens: &mut Tokens<'a>) -> Result<Vec<Declaration<'a>>> {
    if !tokens.take_if("(") {
        return Ok(Vec::new());
    }
    enclosed(tokens, ")", |tokens| {
        tokens.expect(".param")?;
        declaration(tokens, ".param")
    })
}

fn declaration<'a>(tokens: &mut Tokens<'a>, directive: &str) -> Result<Declaration<'a>> {
    let line = tokens.line;
    let space = directive.strip_prefix('.').and_then(Space::named);
    let space = space.ok_or_else(|| refuse(format!("unknown directive `{directive}`")))?;
    let alignment = tokens
        .take_if(".align")
        .then(|| tokens.count())
        .transpose()?;
    let element = element_type(tokens)?;
    let alignment = alignment.map_or(element.bytes(), |bytes| bytes as usize);
    // What a kernel's pointer parameter points to is only a hint.
    if tokens.take_if(".ptr") {
        tokens.take_if(".global");
        tokens.expect(".align")?;
        tokens.count()?;
    }
    let name = tokens.take()?;
    let mut length = Some(1);
    if tokens.take_if("[") {
        length = enclosed(tokens, "]", Tokens::count)?
            .pop()
            .map(|count| count as usize);
    }
    let initializer = match tokens.take_if("=").then(|| operand(tokens)).transpose()? {
        Some(Operand::List(values)) => values,
        value => value.into_iter().collect(),
    };
    Ok(Declaration {
        name,
        space,
        element,
        alignment,
        length,
        initializer,
        line,
    })
}

fn element_type(tokens: &mut Tokens) -> Result<Type> {
    let name = tokens.take()?;
    let element = name.strip_prefix('.').and_then(Type::named);
    element.ok_or_else(|| refuse(format!("unknown type `{name}`")))
}

/// Parses from after a `{` to its `}`.
fn block<'a>(tokens: &mut Tokens<'a>) -> Result<Vec<Statement<'a>>> {
    let mut statements = Vec::new();
    loop {
        match tokens.take()? {
            "}" => return Ok(statements),
            "{" => statements.push(Statement::Block(block(tokens)?)),
            ";" => {}
            ".loc" => tokens.skip_line(),
            ".pragma" => _ = separated(tokens, Tokens::take)?,
            ".reg" => {
                element_type(tokens)?;
                statements.extend(separated(tokens, registers)?);
            }
            // Inline assembly often leaves out the space, as in `.reg.pred`.
            joined if joined.strip_prefix(".reg.").and_then(Type::named).is_some() => {
                statements.extend(separated(tokens, registers)?);
            }
            directive if directive.starts_with('.') => {
                statements.push(Statement::Variable(declaration(tokens, directive)?));
            }
            name if tokens.take_if(":") => statements.push(if tokens.take_if(".branchtargets") {
                Statement::BranchTargets(name, separated(tokens, operand)?)
            } else {
                Statement::Label(name)
            }),
            first => statements.push(Statement::Instruction(instruction(tokens, first)?)),
        }
    }
}

fn registers<'a>(tokens: &mut Tokens<'a>) -> Result<Statement<'a>> {
    let name = tokens.take()?;
    let mut count = None;
    if tokens.take_if("<") {
        count = Some(tokens.count()?);
        tokens.expect(">")?;
    }
    Ok(Statement::Registers(name, count))
}

fn instruction<'a>(tokens: &mut Tokens<'a>, first: &'a str) -> Result<Instruction<'a>> {
    let line = tokens.line;
    let (guard, opcode) = if first == "@" {
        let value = !tokens.take_if("!");
        (Some((tokens.take()?, value)), tokens.take()?)
    } else {
        (None, first)
    };
    let operands = enclosed(tokens, ";", operand)?;
    Ok(Instruction {
        guard,
        opcode,
        operands,
        line,
    })
}

fn operand<'a>(tokens: &mut Tokens<'a>) -> Result<Operand<'a>> {
    Ok(match tokens.take()? {
        "{" => Operand::List(enclosed(tokens, "}", operand)?),
        "(" => Operand::List(enclosed(tokens, ")", operand)?),
        "[" => {
            let address = operand(tokens)?;
            tokens.expect("]")?;
            Operand::Address(Box::new(address))
        }
        "!" => Operand::Not(tokens.take()?),
        "-" => match operand(tokens)? {
            Operand::Integer(value) => Operand::Integer(value.wrapping_neg()),
            Operand::Double(value) => Operand::Double(-value),
            _ => return Err(refuse("only a number can be negated")),
        },
        digits if digits.starts_with(|first: char| first.is_ascii_digit()) => {
            number(digits).ok_or_else(|| refuse(format!("malformed number `{digits}`")))?
        }
        // A variable has the same address in its own space as in the generic one.
        "generic" if tokens.take_if("(") => {
            let name = tokens.take()?;
            tokens.expect(")")?;
            named_operand(tokens, name)?
        }
        name => named_operand(tokens, name)?,
    })
}

fn named_operand<'a>(tokens: &mut Tokens<'a>, name: &'a str) -> Result<Operand<'a>> {
    if tokens.take_if("|") {
        Ok(Operand::Pair(name, tokens.take()?))
    } else if tokens.take_if("+") || tokens.peek() == "-" {
        match operand(tokens)? {
            Operand::Integer(offset) => Ok(Operand::Offset(name, offset)),
            _ => Err(refuse("an offset must be an integer")),
        }
    } else {
        Ok(Operand::Name(name))
    }
}

/// One or more items with commas between them.
fn separated<'a, T>(
    tokens: &mut Tokens<'a>,
    item: impl Fn(&mut Tokens<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = vec![item(tokens)?];
    while tokens.take_if(",") {
        items.push(item(tokens)?);
    }
    Ok(items)
}

/// Any number of items, and then `close`.
fn enclosed<'a, T>(
    tokens: &mut Tokens<'a>,
    close: &str,
    item: impl Fn(&mut Tokens<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    if tokens.take_if(close) {
        return Ok(Vec::new());
    }
    let items = separated(tokens, item)?;
    tokens.expect(close)?;
    Ok(items)
}
