//! Groups values that must share a type.

/// Disjoint sets of variables, each with the type of its members once that is known.
pub(in crate::front) struct Unifier<T> {
    parents: Vec<usize>,
    types: Vec<Option<T>>,
}

impl<T: Copy + PartialEq> Unifier<T> {
    pub fn new() -> Self {
        Self {
            parents: Vec::new(),
            types: Vec::new(),
        }
    }

    /// The same sets.
    pub fn without_types(&self) -> Unifier<()> {
        Unifier {
            parents: self.parents.clone(),
            types: vec![None; self.len()],
        }
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn add(&mut self, ty: Option<T>) -> usize {
        self.parents.push(self.len());
        self.types.push(ty);
        self.len() - 1
    }

    /// The variable that stands for the whole set.
    pub fn root(&mut self, mut variable: usize) -> usize {
        while self.parents[variable] != variable {
            self.parents[variable] = self.parents[self.parents[variable]];
            variable = self.parents[variable];
        }
        variable
    }

    pub fn get(&mut self, variable: usize) -> Option<T> {
        let root = self.root(variable);
        self.types[root]
    }

    /// Fails with the type that the variable already has.
    pub fn set(&mut self, variable: usize, ty: T) -> Result<(), T> {
        let root = self.root(variable);
        match self.types[root].replace(ty) {
            Some(other) if other != ty => Err(other),
            _ => Ok(()),
        }
    }

    /// Fails with the two types that differ.
    pub fn join(&mut self, first: usize, second: usize) -> Result<(), (T, T)> {
        let (first, second) = (self.root(first), self.root(second));
        self.types[first] = match (self.types[first], self.types[second]) {
            (Some(a), Some(b)) if a != b => return Err((a, b)),
            (a, b) => a.or(b),
        };
        self.parents[second] = first;
        Ok(())
    }
}
