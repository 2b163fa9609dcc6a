//! Shadow memory: for each byte, its last write and a read that later writes must follow.

use super::clock::Stamp;

const PAGE: usize = 1 << 12;

/// The shadow of an allocation or a shared variable, made a page at a time.
pub struct Shadow {
    size: usize,
    /// For each page, its place in `pages` plus one, or zero.
    table: Vec<u32>,
    pages: Vec<Page>,
    max_pages: usize,
}

/// Bytes share a stamp until an access tells them apart, so 128-bit accesses cost the least.
struct Page {
    size: usize,
    /// The logarithm of the number of bytes for each stamp.
    shift: u32,
    /// Each is empty until the first access of its kind.
    writes: Vec<Stamp>,
    reads: Vec<Stamp>,
}

impl Shadow {
    /// Covers the first `budget` bytes that are touched, and the end, where loops have their tails.
    pub fn new(size: usize, budget: usize) -> Self {
        Self {
            size,
            table: vec![0; size.div_ceil(PAGE)],
            pages: Vec::new(),
            max_pages: budget.div_ceil(PAGE),
        }
    }

    /// The writes and the reads under an aligned access, unless it is beyond the budget. The list
    /// of the other kind than the access may be empty.
    #[inline(always)]
    pub fn stamps<const WRITE: bool>(
        &mut self,
        offset: usize,
        size: usize,
    ) -> Option<(&mut [Stamp], &mut [Stamp])> {
        let (number, shift) = (offset / PAGE, size.trailing_zeros());
        if self.table[number] == 0 {
            if self.pages.len() >= self.max_pages && number + 2 < self.table.len() {
                return None;
            }
            self.add_page(number, shift);
        }
        let page = &mut self.pages[self.table[number] as usize - 1];
        let own = if WRITE { &page.writes } else { &page.reads };
        if shift < page.shift || own.is_empty() {
            page.prepare(shift, WRITE);
        }
        let start = (offset % PAGE) >> page.shift;
        let range = start..start + (size >> page.shift);
        Some((
            page.writes.get_mut(range.clone()).unwrap_or_default(),
            page.reads.get_mut(range).unwrap_or_default(),
        ))
    }

    #[cold]
    fn add_page(&mut self, number: usize, shift: u32) {
        self.pages.push(Page {
            size: PAGE.min(self.size - number * PAGE),
            shift,
            writes: Vec::new(),
            reads: Vec::new(),
        });
        self.table[number] = self.pages.len() as u32;
    }
}

impl Page {
    #[cold]
    fn prepare(&mut self, shift: u32, write: bool) {
        if shift < self.shift {
            let parts = 1 << (self.shift - shift);
            let copies = |stamp: &Stamp| std::iter::repeat_n(*stamp, parts);
            self.writes = self.writes.iter().flat_map(copies).collect();
            self.reads = self.reads.iter().flat_map(copies).collect();
            self.shift = shift;
        }
        let count = self.size.div_ceil(1 << self.shift);
        let own = if write {
            &mut self.writes
        } else {
            &mut self.reads
        };
        own.resize(count, 0);
    }
}
