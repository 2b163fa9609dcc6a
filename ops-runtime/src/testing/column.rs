//! One value of an op at every element of a row. Elements that are alike share it, so that a long row is cheap.

use crate::kernel::interpreter::Known;
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

/// Up to this many groups aren't worth merging.
pub(super) const FEW: usize = 32;

/// The positions of a row, in groups.
pub(super) struct Groups {
    /// The group of each position.
    of: Vec<usize>,
    /// The first position of each group.
    firsts: Vec<usize>,
}

impl Groups {
    /// A group for each position.
    pub fn apart(length: usize) -> Rc<Self> {
        let of: Vec<_> = (0..length).collect();
        let firsts = of.clone();
        Rc::new(Self { of, firsts })
    }

    /// A group for each key.
    pub fn by<K: Hash + Eq>(length: usize, key: impl Fn(usize) -> K) -> Rc<Self> {
        let (mut known, mut firsts) = (HashMap::new(), Vec::new());
        let group = |position| {
            *known.entry(key(position)).or_insert_with(|| {
                firsts.push(position);
                firsts.len() - 1
            })
        };
        let of = (0..length).map(group).collect();
        Rc::new(Self { of, firsts })
    }

    /// The largest groups that are each within one of both.
    fn common(self: Rc<Self>, other: Rc<Self>) -> Rc<Self> {
        let length = self.of.len();
        match () {
            _ if Rc::ptr_eq(&self, &other) || self.firsts.len() == length => self,
            _ if other.firsts.len() == length => other,
            _ => Self::by(length, |at| self.of[at] * length + other.of[at]),
        }
    }
}

#[derive(Clone)]
pub(super) enum Column {
    Uniform(Known),
    /// With a value for each group.
    Varying(Rc<Groups>, Rc<[Known]>),
}

impl Column {
    /// The elements of each group must have one value.
    pub fn new(groups: &Rc<Groups>, at: impl Fn(usize) -> Known) -> Self {
        Self::Varying(
            groups.clone(),
            groups.firsts.iter().copied().map(at).collect(),
        )
    }

    pub fn at(&self, position: usize) -> Known {
        match self {
            Self::Uniform(value) => *value,
            Self::Varying(groups, values) => values[groups.of[position]],
        }
    }

    /// The results of an elementwise `function`.
    pub fn map(args: &[Self], mut function: impl FnMut(&[Known]) -> Vec<Known>) -> Vec<Self> {
        let mut at = |position| function(&Vec::from_iter(args.iter().map(|arg| arg.at(position))));
        let groups = args.iter().filter_map(|arg| match arg {
            Self::Uniform(_) => None,
            Self::Varying(groups, _) => Some(groups.clone()),
        });
        let Some(groups) = groups.reduce(Groups::common) else {
            return at(0).into_iter().map(Self::Uniform).collect();
        };
        let results: Vec<_> = groups.firsts.iter().copied().map(at).collect();
        let column = |out: usize| {
            let values = results.iter().map(|results| results[out]);
            Self::Varying(groups.clone(), values.collect())
        };
        (0..results[0].len()).map(column).collect()
    }

    /// The same, with one group for each value. Without this, all that depends on the position would stay apart.
    pub fn merged(self) -> Self {
        match &self {
            Self::Varying(groups, values) if values.len() > FEW => {
                let bits = |position| self.at(position).map(|number| number.bits);
                Self::new(&Groups::by(groups.of.len(), bits), |position| {
                    self.at(position)
                })
            }
            _ => self,
        }
    }
}
