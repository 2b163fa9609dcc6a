//! The syntax of PTX, with no meaning attached.

mod lex;
mod parse;

pub use parse::parse;

use crate::{Code, Error};

pub fn refuse(cause: impl Into<String>) -> Error {
    Code::InvalidPtx.because(cause)
}

/// Names and shows a line of PTX, counting from 1.
pub fn quote_line(source: &str, line: usize) -> String {
    let text = source.lines().nth(line - 1).unwrap_or_default();
    let words: Vec<_> = text.split_whitespace().collect();
    format!("at PTX line {line}: {}", words.join(" "))
}

#[derive(Default)]
pub struct Unit<'a> {
    /// The 90 of `.target sm_90`.
    pub architecture: u32,
    pub variables: Vec<Declaration<'a>>,
    pub functions: Vec<Function<'a>>,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub results: Vec<Declaration<'a>>,
    pub parameters: Vec<Declaration<'a>>,
    pub max_threads: Option<u64>,
    pub body: Vec<Statement<'a>>,
    pub line: usize,
}

pub struct Declaration<'a> {
    pub name: &'a str,
    pub space: Space,
    pub element: Type,
    pub alignment: usize,
    /// The number of elements, or `None` for `name[]`.
    pub length: Option<usize>,
    pub initializer: Vec<Operand<'a>>,
    pub line: usize,
}

pub enum Statement<'a> {
    /// One register, or with a count, as in `%r<9>`, a numbered family.
    Registers(&'a str, Option<u32>),
    Variable(Declaration<'a>),
    Label(&'a str),
    BranchTargets(&'a str, Vec<Operand<'a>>),
    Block(Vec<Statement<'a>>),
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    /// A predicate, and the value that it must have.
    pub guard: Option<(&'a str, bool)>,
    /// The name with its modifiers, as in `add.rn.f32`.
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
    pub line: usize,
}

#[derive(Debug)]
pub enum Operand<'a> {
    Name(&'a str),
    Integer(u64),
    Single(u32),
    Double(f64),
    /// `!p`
    Not(&'a str),
    /// `p|q`
    Pair(&'a str, &'a str),
    /// `name+4`
    Offset(&'a str, u64),
    /// `[a]`
    Address(Box<Operand<'a>>),
    /// `{a, b}` or `(a, b)`
    List(Vec<Operand<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Const,
    Shared,
    Local,
    Param,
}

impl Space {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "const" => Self::Const,
            "shared" | "shared::cta" => Self::Shared,
            "local" => Self::Local,
            "param" | "param::entry" | "param::func" => Self::Param,
            _ => return None,
        })
    }
}

/// Untyped bits (`.b32`) behave as unsigned, so they have no variant of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Pred,
    Unsigned(u32),
    Signed(u32),
    F16,
    Bf16,
    F32,
    F64,
}

impl Type {
    pub const U32: Self = Self::Unsigned(32);

    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "pred" => Self::Pred,
            "b8" | "b16" | "b32" | "b64" | "u8" | "u16" | "u32" | "u64" => {
                Self::Unsigned(name[1..].parse().ok()?)
            }
            "s8" | "s16" | "s32" | "s64" => Self::Signed(name[1..].parse().ok()?),
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ => return None,
        })
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Pred => 1,
            Self::Unsigned(bits) | Self::Signed(bits) => bits as usize / 8,
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }
}
