//! A kernel's loads and stores, and the checks on each.

use std::sync::Arc;

use super::races::{Races, Site};
use super::shadow::Shadow;
use crate::cells::{self, Cell};
use crate::memory::{self, Allocation, out_of_bounds};
use crate::program::{
    Access, DYNAMIC_SHARED_REGION, FIRST_PRIVATE_REGION, Program, VARIABLE_REGION, Variable,
    total_size, variable_address,
};
use crate::ptx::Space;
use crate::{Code, Error, Launch, Module, Result};

/// The memory that the threads of a block have in common.
pub struct Spaces<'a> {
    pub races: Races<'a>,
    map: AddressMap<'a>,
}

struct AddressMap<'a> {
    program: &'a Program,
    device: usize,
    race_bytes: usize,
    /// Those that the launch has touched, kept here so that it rarely takes the heap's lock.
    allocations: Vec<(Arc<Allocation>, Shadow)>,
    shared: Box<[Cell]>,
    /// By region, from the dynamic array's.
    shared_shadows: Vec<Shadow>,
    dynamic: Variable,
}

impl<'a> Spaces<'a> {
    pub fn new(module: &'a Module, launch: &'a Launch) -> Self {
        let program = &module.program;
        let start = total_size(&program.shared);
        let dynamic = Variable {
            name: "dynamic shared memory".into(),
            space: Space::Shared,
            alignment: 16,
            cells: start..start + launch.dynamic_shared_bytes as usize,
        };
        let variables = std::iter::once(&dynamic).chain(&program.shared);
        let shadows = variables.map(|each| Shadow::new(each.cells.len(), usize::MAX));
        Self {
            races: Races::new(module, launch),
            map: AddressMap {
                program,
                device: module.globals.device,
                race_bytes: launch.race_bytes,
                allocations: Vec::new(),
                shared: Cell::unwritten(dynamic.cells.end),
                shared_shadows: shadows.collect(),
                dynamic,
            },
        }
    }

    pub fn start_block(&mut self) {
        self.map.shared.iter().for_each(Cell::forget);
        self.races.clock.start_block();
    }

    #[inline(never)]
    pub fn load(&mut self, access: &Access, registers: &mut [u64], private: &[Cell]) -> Result {
        let address = address(access, registers);
        let (space, cells, site) = self.map.resolve(access, address, private)?;
        let race = site.map_or(Ok(()), |site| {
            // In a grid-stride loop the cells and their shadow both miss the cache. This overlaps
            // the two waits.
            std::hint::black_box(cells[0].value());
            self.races.read(access, site)
        });
        let complete = match access.width {
            1 => read::<1>(access, cells, registers),
            2 => read::<2>(access, cells, registers),
            4 => read::<4>(access, cells, registers),
            _ => read::<8>(access, cells, registers),
        };
        let allowed = complete
            || match space {
                Space::Global | Space::Const => false,
                // Only the compiler lays these out, and it passes padding and unused arguments.
                Space::Param => true,
                // The compiler also widens loads over padding and over an array's unused end.
                Space::Shared | Space::Local => {
                    !access.inspected || cells.iter().any(Cell::is_written)
                }
            };
        if allowed {
            return race;
        }
        Err(Code::IllegalAddress.because(format!(
            "read of unwritten bytes in {space:?} space at {address:#x}"
        )))
    }

    #[inline(never)]
    pub fn store(&mut self, access: &Access, registers: &[u64], private: &[Cell]) -> Result {
        let address = address(access, registers);
        let (_, cells, site) = self.map.resolve(access, address, private)?;
        if let Some(site) = site {
            self.races.write(access, site)?;
        }
        match access.width {
            1 => write::<1>(access, cells, registers),
            2 => write::<2>(access, cells, registers),
            4 => write::<4>(access, cells, registers),
            _ => write::<8>(access, cells, registers),
        }
        Ok(())
    }
}

impl AddressMap<'_> {
    /// There is a site only where other threads can reach.
    #[inline(always)]
    fn resolve<'s>(
        &'s mut self,
        access: &Access,
        address: u64,
        private: &'s [Cell],
    ) -> Result<(Space, &'s [Cell], Option<Site<'s>>)> {
        let size = access.size;
        if address & (size as u64 - 1) != 0 {
            return Err(Code::MisalignedAddress
                .because(format!("misaligned: {size} bytes at {address:#x}")));
        }
        if address >= memory::FIRST_ADDRESS {
            return match access.space {
                None | Some(Space::Global | Space::Const) => {
                    let (allocation, shadow) = self.allocation(address)?;
                    let (offset, cells) = allocation.cells(address, size)?;
                    let space = Space::Global;
                    Ok((
                        space,
                        cells,
                        Some(Site {
                            space,
                            address,
                            shadow,
                            offset,
                        }),
                    ))
                }
                Some(named) => Err(wrong_space(named, Space::Global)),
            };
        }

        let region = (address / VARIABLE_REGION) as usize;
        let (variable, cells) = match region {
            0 => (None, private),
            DYNAMIC_SHARED_REGION => (Some(&self.dynamic), &self.shared[..]),
            FIRST_PRIVATE_REGION.. => (
                self.program.private.get(region - FIRST_PRIVATE_REGION),
                private,
            ),
            _ => (
                self.program.shared.get(region - DYNAMIC_SHARED_REGION - 1),
                &self.shared[..],
            ),
        };
        let Some(Variable {
            name,
            space,
            alignment,
            cells: place,
        }) = variable
        else {
            return Err(
                Code::IllegalAddress.because(format!("address {address:#x} was never allocated"))
            );
        };
        match (access.space, *space) {
            // Taking the address of a function's parameter moves it to local space.
            (Some(Space::Local), Space::Param) => {}
            (Some(named), actual) if named != actual => return Err(wrong_space(named, actual)),
            _ => {}
        }
        if size > *alignment && *space != Space::Param {
            let cause =
                format!("misaligned: {size} bytes of {name}, which is aligned to {alignment}");
            return Err(Code::MisalignedAddress.because(cause));
        }
        let offset = address.wrapping_sub(variable_address(region)) as usize;
        let Some(cells) = cells[place.clone()].get(offset..offset.wrapping_add(size)) else {
            return Err(out_of_bounds(size, offset, name, place.len()));
        };
        let site = (*space == Space::Shared).then(|| Site {
            space: Space::Shared,
            address,
            shadow: &mut self.shared_shadows[region - DYNAMIC_SHARED_REGION],
            offset,
        });
        Ok((*space, cells, site))
    }

    #[inline(always)]
    fn allocation(&mut self, address: u64) -> Result<&mut (Arc<Allocation>, Shadow)> {
        let known = self
            .allocations
            .iter()
            .position(|(each, _)| each.is_near(address));
        let index = known.unwrap_or(self.allocations.len());
        if known.is_none() {
            self.add_allocation(address)?;
        }
        Ok(&mut self.allocations[index])
    }

    #[cold]
    fn add_allocation(&mut self, address: u64) -> Result {
        let allocation = Allocation::near(self.device, address)?;
        let shadow = Shadow::new(allocation.size(), self.race_bytes);
        self.allocations.push((allocation, shadow));
        Ok(())
    }
}

fn address(access: &Access, registers: &[u64]) -> u64 {
    let address = registers[access.base as usize].wrapping_add(access.offset);
    // A shared address may be computed in a 32-bit register.
    if access.space == Some(Space::Shared) {
        u64::from(address as u32)
    } else {
        address
    }
}

/// Returns whether every byte had been written.
fn read<const WIDTH: usize>(access: &Access, cells: &[Cell], registers: &mut [u64]) -> bool {
    let mut complete = true;
    for (element, &register) in cells.as_chunks::<WIDTH>().0.iter().zip(&access.registers) {
        let (value, written) = cells::read(element, access.signed);
        registers[register as usize] = value;
        complete &= written;
    }
    complete
}

fn write<const WIDTH: usize>(access: &Access, cells: &[Cell], registers: &[u64]) {
    for (element, &register) in cells.as_chunks::<WIDTH>().0.iter().zip(&access.registers) {
        cells::write(element, &registers[register as usize].to_le_bytes());
    }
}

#[cold]
fn wrong_space(named: Space, actual: Space) -> Error {
    Code::InvalidAddressSpace.because(format!(
        "an access to {named:?} space has an address in {actual:?} space"
    ))
}
