//! A decoded module: the few kinds of step that all of PTX comes down to.
//!
//! There is no recursion, so every register and variable of every function has a fixed place.
//! A register holds 64 bits; whatever reads it ignores those beyond its own type.

use std::ops::Range;

use crate::ptx::Space;

/// An index into a thread's registers. Literals have registers too.
pub type Register = u32;

/// An index into [`Program::labels`].
pub type Label = u32;

/// What an arithmetic instruction does to the bits of up to three sources.
pub type Function = fn(u64, u64, u64) -> u64;

/// The registers that a launch sets, in order, each with an `x`, a `y` and a `z`.
pub const COORDINATES: [&str; 4] = ["%tid", "%ntid", "%ctaid", "%nctaid"];

/// The registers that a launch sets after the coordinates.
pub const WARP_REGISTERS: [&str; 2] = ["%laneid", "%warpid"];

pub const WARP_SIZE: usize = 32;

pub struct Assignment {
    pub function: Function,
    pub target: Register,
    pub sources: [Register; 3],
}

pub enum Step {
    /// A run of arithmetic, which can't fault and has no label inside, so it needs no dispatch.
    Compute(Vec<Assignment>),
    Load(Box<Access>),
    Store(Box<Access>),
    Jump(Label),
    JumpIf {
        predicate: Register,
        value: bool,
        label: Label,
    },
    JumpTable {
        index: Register,
        labels: Box<[Label]>,
    },
    Call(Label),
    Return,
    /// Passes an argument or a result: the private cells `from` are copied to those at `to`.
    Pass {
        from: Range<usize>,
        to: usize,
    },
    /// Marks private cells as unwritten, when their variable comes into scope.
    Forget(Range<usize>),
    Collective(Box<Collective>),
    Exit,
    Trap,
}

/// An instruction at which threads wait for each other.
pub struct Collective {
    pub operation: Operation,
    /// The lanes of the warp that take part, or `None` for the whole block.
    pub mask: Option<Register>,
    /// A shuffle's value, lane and bounds, or first a reduction's predicate.
    pub sources: [Register; 3],
    pub target: Option<Register>,
    /// A shuffle's predicate result.
    pub in_range: Option<Register>,
}

impl Collective {
    pub fn new(operation: Operation, mask: Option<Register>) -> Self {
        Self {
            operation,
            mask,
            sources: [0; 3],
            target: None,
            in_range: None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Barrier,
    Shuffle(Shuffle),
    /// A vote in a warp, or `bar.red` in a block.
    Reduce(Reduction),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

pub struct Access {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub base: Register,
    pub offset: u64,
    /// The bytes in each element.
    pub width: usize,
    /// The bytes in all elements.
    pub size: usize,
    pub signed: bool,
    pub line: usize,
    /// One for each element.
    pub registers: Box<[Register]>,
    /// Whether a load feeds anything but a copy to another variable. The compiler copies a
    /// struct's padding along with its fields, and that is no bug.
    pub inspected: bool,
}

/// A variable in shared, local or parameter space.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub space: Space,
    pub alignment: usize,
    /// Its place among a block's shared cells, or a thread's private ones.
    pub cells: Range<usize>,
}

/// Each variable sits in the middle of this much address space, so that overrunning one can't
/// reach the next.
pub const VARIABLE_REGION: u64 = 1 << 21;

/// Shared variables take the regions below this one, because their addresses must fit 32 bits.
pub const FIRST_PRIVATE_REGION: usize = ((1 << 32) / VARIABLE_REGION) as usize;

/// The region of the array whose size the launch chooses. Region 0 holds the null pointer.
pub const DYNAMIC_SHARED_REGION: usize = 1;

pub fn variable_address(region: usize) -> u64 {
    region as u64 * VARIABLE_REGION + VARIABLE_REGION / 2
}

/// A piece of a kernel's parameter that is put in a register before the launch starts.
pub struct Preload {
    pub register: Register,
    pub cells: Range<usize>,
    pub signed: bool,
}

pub struct Entry {
    pub name: String,
    pub start: Label,
    /// The private cells of each parameter.
    pub parameters: Vec<Range<usize>>,
    pub preloads: Vec<Preload>,
    pub static_shared_bytes: usize,
    /// The limit set by `__launch_bounds__`.
    pub max_threads: Option<u64>,
}

#[derive(Default)]
pub struct Program {
    pub steps: Vec<Step>,
    /// The line of PTX that each step came from.
    pub lines: Vec<usize>,
    /// The step that each label stands before.
    pub labels: Vec<usize>,
    /// The registers of a new thread.
    pub registers: Vec<u64>,
    /// Shared variables by region, from the one after the dynamic array's.
    pub shared: Vec<Variable>,
    /// Local variables and parameters by region, from [`FIRST_PRIVATE_REGION`].
    pub private: Vec<Variable>,
    pub entries: Vec<Entry>,
    pub has_warp_collectives: bool,
}

/// How many cells a list of variables takes.
pub fn total_size(variables: &[Variable]) -> usize {
    variables.last().map_or(0, |last| last.cells.end)
}
