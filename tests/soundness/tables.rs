//! No index reads outside a table, which starts, or ends, at a guard page.

use crate::fenced::{Edge, Fenced, Watch};
use crate::on_each_isa;
use opsmith::Result;
use opsmith::prelude::*;

// Within a function, an op's generated tests aren't run.
#[allow(unnameable_test_items)]
#[test]
fn no_index_reads_outside_a_table() -> Result<()> {
    #[op]
    fn items(
        at: i64,
        #[param] bytes: &[u8],
        #[param] halves: &[f16],
        #[param] words: &[u64],
    ) -> (u8, bool, u64) {
        (bytes[at], halves[at].is_nan(), words[at])
    }
    // Some of these come back into a table once they are cut short, or multiplied by an item's size.
    let far = [i64::MIN, i64::MAX, 1 << 31, 1 << 32, 1 << 61, -(1 << 32)];
    let indices: Vec<i64> = (-70..140).chain(far).collect();
    let at = View::from_slice(&indices, [indices.len()])?;
    let [mut first, mut second, mut third] = [(); 3].map(|_| Fenced::new(1024));
    for edge in [Edge::Start, Edge::End] {
        for length in [0, 1, 3, 16, 67] {
            let bytes = &*first.buffer(length, 7_u8, edge);
            let halves = &*second.buffer(length, f16::ONE, edge);
            let words = &*third.buffer(length, 9_u64, edge);
            let places: Vec<_> = (0..length).collect();
            let _watches = [
                Watch::all_but(bytes, &places),
                Watch::all_but(halves, &places),
                Watch::all_but(words, &places),
            ];
            let expected = |index: i64| match (0..length as i64).contains(&index) {
                true => (7, false, 9),
                false => (0, true, 0),
            };
            on_each_isa(|| {
                let found = at.items(
                    View::from_slice(bytes, [length])?,
                    View::from_slice(halves, [length])?,
                    View::from_slice(words, [length])?,
                )?;
                for (place, &index) in indices.iter().enumerate() {
                    assert_eq!(
                        (found.0[[place]], found.1[[place]], found.2[[place]]),
                        expected(index)
                    );
                }
                Ok(())
            })?;
        }
    }
    Ok(())
}
