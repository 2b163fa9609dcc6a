//! Prints a digest of the bits of each of many calls, to compare between machines.

#[cfg(feature = "registry")]
mod every_op;
mod inputs;
#[cfg(not(feature = "registry"))]
mod sample;

use inputs::Bits;
use opsmith::{Cpu, Result, Tensor};

#[derive(Default)]
struct Digests {
    results: usize,
    elements: usize,
}

impl Digests {
    fn print<T: Bits>(&mut self, label: &str, result: &Tensor<T>) -> Result<()> {
        let elements = result.to_vec()?;
        // Each step is one to one, so a single element that differs always shows.
        let mix = |digest, element: &T| inputs::mix(digest ^ element.canonical());
        println!(
            "{label} {:?}: {:016x}",
            result.shape(),
            elements.iter().fold(0, mix)
        );
        (self.results, self.elements) = (self.results + 1, self.elements + elements.len());
        Ok(())
    }
}

fn main() -> Result<()> {
    println!("{} {}", std::env::consts::ARCH, Cpu::instruction_set()?);
    let mut digests = Digests::default();
    #[cfg(feature = "registry")]
    every_op::run(&mut digests)?;
    #[cfg(not(feature = "registry"))]
    sample::run(&mut digests)?;
    assert!(digests.elements > 0);
    println!(
        "{} results of {} elements",
        digests.results, digests.elements
    );
    Ok(())
}
