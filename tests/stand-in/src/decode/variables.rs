//! Gives variables their addresses.

use super::builder::{Builder, Place, Symbol};
use crate::program::{
    DYNAMIC_SHARED_REGION, FIRST_PRIVATE_REGION, Step, VARIABLE_REGION, Variable, total_size,
    variable_address,
};
use crate::ptx::{Declaration, Space, refuse};
use crate::{Result, memory};

/// A module's variables in global and constant space, which last as long as it does.
pub struct Globals {
    pub device: usize,
    allocations: Vec<u64>,
}

impl Globals {
    pub fn new(device: usize) -> Self {
        Self {
            device,
            allocations: Vec::new(),
        }
    }
}

impl Drop for Globals {
    fn drop(&mut self) {
        for &address in &self.allocations {
            // This fails only if the host found the address and freed it already.
            _ = memory::free(self.device, address);
        }
    }
}

pub fn declare_in_module<'a>(
    builder: &mut Builder<'a>,
    declaration: &Declaration<'a>,
    globals: &mut Globals,
) -> Result {
    let &Declaration {
        name,
        space,
        element,
        ref initializer,
        ..
    } = declaration;
    if !matches!(space, Space::Global | Space::Const) {
        return declare(builder, declaration);
    }
    builder.line = declaration.line;
    let size = declaration.length.unwrap_or(initializer.len()) * element.bytes();
    let address = memory::allocate(globals.device, size)?;
    globals.allocations.push(address);
    builder.define(
        name,
        Symbol::Variable(Place {
            space,
            address,
            cells: 0..0,
        }),
    );

    let mut bytes = Vec::new();
    for value in initializer {
        bytes.extend(&builder.literal(value, element)?.to_le_bytes()[..element.bytes()]);
    }
    // An initializer leaves out trailing zeros.
    memory::fill(globals.device, address, size, 0)?;
    memory::write(globals.device, address, &bytes)
}

pub fn declare<'a>(builder: &mut Builder<'a>, declaration: &Declaration<'a>) -> Result {
    let place = place(builder, declaration)?;
    if place.space == Space::Local {
        builder.emit(Step::Forget(place.cells.clone()));
    }
    builder.define(declaration.name, Symbol::Variable(place));
    Ok(())
}

/// Finds room for a variable in shared, local or parameter space.
pub fn place(builder: &mut Builder, declaration: &Declaration) -> Result<Place> {
    let &Declaration {
        name,
        space,
        alignment,
        ..
    } = declaration;
    builder.line = declaration.line;
    let program = &mut builder.program;
    let (variables, regions, length) = match (space, declaration.length) {
        _ if !declaration.initializer.is_empty() => {
            return Err(refuse(format!("`{name}` can't be initialized")));
        }
        (Space::Shared, None) => {
            return Ok(Place {
                space,
                address: variable_address(DYNAMIC_SHARED_REGION),
                cells: 0..0,
            });
        }
        (Space::Shared, Some(length)) => (
            &mut program.shared,
            DYNAMIC_SHARED_REGION + 1..FIRST_PRIVATE_REGION,
            length,
        ),
        (Space::Local | Space::Param, Some(length)) => {
            let end = (memory::FIRST_ADDRESS / VARIABLE_REGION) as usize;
            (&mut program.private, FIRST_PRIVATE_REGION..end, length)
        }
        _ => return Err(refuse(format!("unsupported declaration of `{name}`"))),
    };
    let size = length * declaration.element.bytes();
    let region = regions.start + variables.len();
    if region >= regions.end || size as u64 > VARIABLE_REGION / 2 {
        return Err(refuse(format!("no room for `{name}`")));
    }
    let start = total_size(variables);
    let cells = start..start + size;
    variables.push(Variable {
        name: format!("`{name}`"),
        space,
        alignment,
        cells: cells.clone(),
    });
    Ok(Place {
        space,
        address: variable_address(region),
        cells,
    })
}
