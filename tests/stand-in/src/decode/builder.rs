//! The program under construction, and the names in scope.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::Result;
use crate::program::{
    Assignment, COORDINATES, Function, Label, Preload, Program, Register, Step, WARP_REGISTERS,
    WARP_SIZE,
};
use crate::ptx::{Operand, Space, Type, refuse};

#[derive(Clone)]
pub struct Place {
    pub space: Space,
    pub address: u64,
    /// Empty in global and constant space, and for the dynamic shared array.
    pub cells: Range<usize>,
}

#[derive(Clone)]
pub struct Signature {
    pub start: Label,
    pub results: Vec<Place>,
    pub parameters: Vec<Place>,
}

pub enum Symbol {
    Register(Register),
    Variable(Place),
    Label(Label),
    Targets(Box<[Label]>),
    Function(Signature),
}

#[derive(Default)]
pub struct Builder<'a> {
    pub program: Program,
    /// The line being decoded.
    pub line: usize,
    /// The flag that `add.cc` sets.
    pub carry: Register,
    /// The shared variables that the current function names.
    pub shared_in_use: HashSet<Range<usize>>,
    /// The cells of the current function's parameters, if it is a kernel.
    pub kernel_parameters: Vec<Range<usize>>,
    pub preloads: Vec<Preload>,
    /// Whether a label stands before the next step.
    after_label: bool,
    scopes: Vec<Scope<'a>>,
    constants: HashMap<u64, Register>,
    inspected: HashSet<Register>,
}

#[derive(Default)]
struct Scope<'a> {
    symbols: HashMap<&'a str, Symbol>,
    /// The registers of `%r<9>` are under `%r`.
    families: HashMap<&'a str, Range<Register>>,
}

impl<'a> Builder<'a> {
    pub fn new() -> Self {
        let mut builder = Self {
            line: 1,
            ..Self::default()
        };
        builder.program.registers = vec![0; 3 * COORDINATES.len() + WARP_REGISTERS.len()];
        builder.carry = builder.new_register();
        builder.open_scope();
        builder.declare_registers("_", None);
        builder
    }

    pub fn finish(mut self) -> Program {
        for step in &mut self.program.steps {
            if let Step::Load(access) = step {
                access.inspected = access
                    .registers
                    .iter()
                    .any(|each| self.inspected.contains(each));
            }
        }
        self.program
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(Scope::default());
    }

    pub fn close_scope(&mut self) {
        self.scopes.pop();
    }

    fn innermost(&mut self) -> &mut Scope<'a> {
        self.scopes
            .last_mut()
            .expect("the module's scope stays open")
    }

    pub fn define(&mut self, name: &'a str, symbol: Symbol) {
        self.innermost().symbols.insert(name, symbol);
    }

    pub fn declare_registers(&mut self, name: &'a str, count: Option<u32>) {
        let first = self.new_register();
        match count {
            None => self.define(name, Symbol::Register(first)),
            Some(count) => {
                (1..count).for_each(|_| _ = self.new_register());
                self.innermost().families.insert(name, first..first + count);
            }
        }
    }

    pub fn new_register(&mut self) -> Register {
        self.program.registers.push(0);
        self.program.registers.len() as Register - 1
    }

    pub fn constant(&mut self, bits: u64) -> Register {
        *self.constants.entry(bits).or_insert_with(|| {
            self.program.registers.push(bits);
            self.program.registers.len() as Register - 1
        })
    }

    pub fn new_label(&mut self) -> Label {
        self.program.labels.push(usize::MAX);
        self.program.labels.len() as Label - 1
    }

    /// Puts `label` before the next step.
    pub fn bind(&mut self, label: Label) {
        self.program.labels[label as usize] = self.program.steps.len();
        self.after_label = true;
    }

    pub fn symbol(&self, operand: &Operand) -> Result<&Symbol> {
        let (Operand::Name(name) | Operand::Offset(name, _)) = operand else {
            return Err(refuse(format!("unexpected operand {operand:?}")));
        };
        let symbol = self
            .scopes
            .iter()
            .rev()
            .find_map(|scope| scope.symbols.get(*name));
        symbol.ok_or_else(|| refuse(format!("`{name}` is not defined")))
    }

    pub fn label(&self, operand: &Operand) -> Result<Label> {
        match self.symbol(operand)? {
            Symbol::Label(label) => Ok(*label),
            _ => Err(refuse("expected a label")),
        }
    }

    fn register(&self, name: &str) -> Option<Register> {
        let (family, digits) =
            name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let declared = self
            .scopes
            .iter()
            .rev()
            .find_map(|scope| match scope.symbols.get(name) {
                Some(Symbol::Register(register)) => Some(*register),
                _ => scope
                    .families
                    .get(family)?
                    .clone()
                    .nth(digits.parse().ok()?),
            });
        declared.or_else(|| {
            if let Some(index) = WARP_REGISTERS.iter().position(|each| *each == name) {
                return Some((3 * COORDINATES.len() + index) as Register);
            }
            let (vector, axis) = name.split_once('.')?;
            let vector = COORDINATES.iter().position(|each| *each == vector)?;
            let axis = ["x", "y", "z"].iter().position(|each| *each == axis)?;
            Some((3 * vector + axis) as Register)
        })
    }

    pub fn target(&self, operand: &Operand) -> Result<Register> {
        match operand {
            Operand::Name(name) => self
                .register(name)
                .ok_or_else(|| refuse(format!("`{name}` is not a register"))),
            _ => Err(refuse(format!("unexpected operand {operand:?}"))),
        }
    }

    /// The bits of a number, or the address of a variable.
    pub fn literal(&mut self, operand: &Operand, ty: Type) -> Result<u64> {
        Ok(match (operand, ty) {
            (&Operand::Integer(value), Type::Pred) => u64::from(value != 0),
            (&Operand::Integer(value), Type::Unsigned(_) | Type::Signed(_)) => value,
            (&Operand::Single(bits), Type::F32 | Type::U32) => bits.into(),
            (&Operand::Single(bits), Type::F64) => f64::from(f32::from_bits(bits)).to_bits(),
            (&Operand::Double(value), Type::F32) => (value as f32).to_bits().into(),
            (&Operand::Double(value), Type::F64 | Type::Unsigned(64)) => value.to_bits(),
            (Operand::Name("WARP_SZ"), _) => WARP_SIZE as u64,
            (&Operand::Offset(name, offset), _) => {
                self.literal(&Operand::Name(name), ty)?.wrapping_add(offset)
            }
            _ => {
                let Symbol::Variable(place) = self.symbol(operand)? else {
                    return Err(refuse("expected a value"));
                };
                let place = place.clone();
                if place.space == Space::Shared {
                    self.shared_in_use.insert(place.cells);
                }
                place.address
            }
        })
    }

    /// The register of an operand that is only copied.
    pub fn copied_source(&mut self, operand: &Operand, ty: Type) -> Result<Register> {
        if let Operand::Name(name) = operand
            && let Some(register) = self.register(name)
        {
            return Ok(register);
        }
        if let Operand::Not(name) = operand {
            let predicate = self.source(&Operand::Name(name), Type::Pred)?;
            return Ok(self.temporary(|p, _, _| !p, &[predicate]));
        }
        let bits = self.literal(operand, ty)?;
        Ok(self.constant(bits))
    }

    /// The register of an operand whose value matters.
    pub fn source(&mut self, operand: &Operand, ty: Type) -> Result<Register> {
        let register = self.copied_source(operand, ty)?;
        self.inspected.insert(register);
        Ok(register)
    }

    pub fn sources(&mut self, operands: &[Operand], types: &[Type]) -> Result<Vec<Register>> {
        if operands.len() != types.len() {
            return Err(refuse(format!("expected {} source operands", types.len())));
        }
        operands
            .iter()
            .zip(types)
            .map(|(operand, &ty)| self.source(operand, ty))
            .collect()
    }

    /// The registers of the usual operands: a target, and then sources of the given types.
    pub fn operands(
        &mut self,
        operands: &[Operand],
        types: &[Type],
    ) -> Result<(Register, Vec<Register>)> {
        let (target, sources) = operands
            .split_first()
            .ok_or_else(|| refuse("expected operands"))?;
        Ok((self.target(target)?, self.sources(sources, types)?))
    }

    pub fn emit(&mut self, step: Step) {
        self.program.steps.push(step);
        self.program.lines.push(self.line);
        self.after_label = false;
    }

    pub fn assign(&mut self, target: Register, function: Function, sources: &[Register]) {
        let mut padded = [0; 3];
        padded[..sources.len()].copy_from_slice(sources);
        let assignment = Assignment {
            function,
            target,
            sources: padded,
        };
        match self.program.steps.last_mut() {
            Some(Step::Compute(run)) if !self.after_label => run.push(assignment),
            _ => self.emit(Step::Compute(vec![assignment])),
        }
    }

    /// Computes part of an instruction that takes several assignments.
    pub fn temporary(&mut self, function: Function, sources: &[Register]) -> Register {
        let target = self.new_register();
        self.assign(target, function, sources);
        target
    }

    /// Decodes an instruction that is one assignment on the usual operands.
    pub fn compute(&mut self, operands: &[Operand], types: &[Type], function: Function) -> Result {
        let (target, sources) = self.operands(operands, types)?;
        self.assign(target, function, &sources);
        Ok(())
    }
}
