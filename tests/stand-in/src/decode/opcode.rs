//! An instruction's name and modifiers. Each modifier must be taken by something that obeys it.

use crate::ptx::{Type, refuse};
use crate::rounding::Rounding;
use crate::{Error, Result};

pub struct Opcode<'a> {
    pub name: &'a str,
    text: &'a str,
    modifiers: Vec<&'a str>,
}

impl<'a> Opcode<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let mut modifiers: Vec<_> = text.split('.').collect();
        let name = modifiers.remove(0);
        let mut opcode = Self {
            name,
            text,
            modifiers,
        };
        match opcode.take_any(&["approx", "ftz", "full"]) {
            Some(_) => Err(refuse(format!(
                "`{text}` is approximate: its result isn't IEEE 754's"
            ))),
            None => Ok(opcode),
        }
    }

    /// Takes the first modifier that `meaning` knows.
    pub fn take_with<T>(&mut self, meaning: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let index = self
            .modifiers
            .iter()
            .position(|each| meaning(each).is_some())?;
        meaning(self.modifiers.remove(index))
    }

    pub fn take_any(&mut self, choices: &[&str]) -> Option<&'a str> {
        self.take_with(|modifier| choices.contains(&modifier).then_some(modifier))
    }

    pub fn take(&mut self, modifier: &str) -> bool {
        self.take_any(&[modifier]).is_some()
    }

    pub fn require(&mut self, choices: &[&str]) -> Result<&'a str> {
        self.take_any(choices).ok_or_else(|| self.unsupported())
    }

    pub fn take_type(&mut self) -> Result<Type> {
        self.take_with(Type::named)
            .ok_or_else(|| self.unsupported())
    }

    pub fn has_float_type(&self) -> bool {
        self.modifiers
            .iter()
            .filter_map(|each| Type::named(each))
            .any(Type::is_float)
    }

    /// Takes `.rn`, `.rz`, `.rm` or `.rp`.
    pub fn take_rounding(&mut self) -> Option<Rounding> {
        self.take_with(rounding)
    }

    /// Takes `.rni`, `.rzi`, `.rmi` or `.rpi`.
    pub fn take_integer_rounding(&mut self) -> Option<Rounding> {
        self.take_with(|modifier| rounding(modifier.strip_suffix('i')?))
    }

    pub fn unsupported(&self) -> Error {
        refuse(format!("unsupported instruction `{}`", self.text))
    }

    pub fn finish(self) -> Result {
        match self.modifiers.first() {
            Some(left) => Err(refuse(format!(
                "unknown modifier `.{left}` in `{}`",
                self.text
            ))),
            None => Ok(()),
        }
    }
}

fn rounding(modifier: &str) -> Option<Rounding> {
    Some(match modifier {
        "rn" => Rounding::Nearest,
        "rz" => Rounding::Zero,
        "rm" => Rounding::Down,
        "rp" => Rounding::Up,
        _ => return None,
    })
}
