//! Decides which calls are inlined, so that the time to build an op grows only with what was written.

/// The most operations that a function has with its calls inlined. Beyond that a call costs little beside the rest.
const LARGEST_INLINING: u64 = 600;

/// About what passing vectors through memory costs. A smaller callee is inlined wherever it is called.
const CALL: u64 = 16;

/// The most operations in a rare branch that is part of its loop, and not a call.
const SHORT_BRANCH: u64 = 48;

/// What LLVM spends on inlining a call, in operations.
const INLINING: u64 = 2;

/// An op's operations, with a loop's counted once.
#[derive(Clone, Copy)]
pub struct CodeSize {
    /// With every call replaced by its callee.
    expanded: u64,
    /// That of its largest callee.
    largest_callee: u64,
    /// What inlining it adds to a caller. Its rare branches are short, or functions of their own.
    inlined: u64,
    pub outlines: bool,
    pub outlines_in_rare_branches: bool,
}

impl CodeSize {
    /// Each count is of what is outside rare branches, and of what is within them.
    pub const fn of(operations: [u64; 2], calls: &[(Self, [u64; 2])]) -> Self {
        let [mut usual, mut rare] = operations;
        let (mut expanded, mut outlined, mut largest_callee) = (usual + rare, usual, 0);
        let mut position = 0;
        while position < calls.len() {
            let (callee, [usual_calls, rare_calls]) = calls[position];
            expanded =
                expanded.saturating_add(callee.expanded.saturating_mul(usual_calls + rare_calls));
            usual += usual_calls * callee.inlined;
            rare += rare_calls * callee.inlined;
            outlined += usual_calls
                * if callee.is_worth_a_call() {
                    CALL
                } else {
                    callee.inlined
                };
            if callee.expanded > largest_callee {
                largest_callee = callee.expanded;
            }
            position += 1;
        }
        let outlines = usual > LARGEST_INLINING;
        Self {
            expanded,
            largest_callee,
            inlined: INLINING + if outlines { outlined } else { usual },
            outlines,
            outlines_in_rare_branches: rare > LARGEST_INLINING,
        }
    }

    pub const fn is_worth_a_call(self) -> bool {
        self.inlined > CALL
    }

    pub const fn is_short_branch(self) -> bool {
        !self.outlines && self.inlined <= SHORT_BRANCH
    }

    /// Whether most of its work is in calls that aren't inlined.
    pub const fn is_mostly_calls(self) -> bool {
        self.outlines && self.inlined < self.expanded / 2
    }

    /// Whether it is too large, and no callee has been refused for that already.
    pub const fn is_first_beyond(self, limit: u64) -> bool {
        self.expanded > limit && self.largest_callee <= limit
    }
}
