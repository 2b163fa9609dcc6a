//! What few ops do, so that the rest needn't pay for it.

/// A set of such things.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uses(pub u8);

impl Uses {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// Telling f16 or bf16 from f32.
    pub const HALVES: Self = Self(1);
    /// Handing on a whole number that some type can't hold. See [`crate::middle::overflow`].
    pub const WIDE_CONSTANTS: Self = Self(2);

    /// A `#[require]` of its own.
    pub const REQUIREMENTS: Self = Self(4);
    /// Calling an op that has one, or that calls such an op.
    pub const CALLEE_REQUIREMENTS: Self = Self(8);
    /// Having a `#[short_body]`, which is one way of telling halves from f32.
    pub const SHORT_BODIES: Self = Self(16);

    /// What an op does by calling one that does these.
    pub const fn through_call(self) -> Self {
        match self.has(Self::REQUIREMENTS) {
            true => self.and(Self::CALLEE_REQUIREMENTS),
            false => self,
        }
    }

    /// The union.
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Adds `other` to it.
    pub fn insert(&mut self, other: Self) {
        *self = self.and(other);
    }

    /// Whether it has any of `other`.
    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
