//! The entry point of a shader over rows, whose workgroups are divided into teams.
//!
//! A flexible shader may cut its rows into parts, with a team for each. Then a dispatch does one pass, and writes each
//! team's results to `partials`. Further dispatches of that pass reduce those, until a row has only one.

use super::arguments::{BoundSlot, locate};
use super::function::Wgsl;
use super::{WORKGROUP_SIZE, access, type_name};
use crate::DType;
use crate::back::dialect::Dialect;
use crate::back::spec::Slot;
use crate::back::team::{Place, Reduced, Team};
use crate::ir::Reduction;

/// The most elements of a row that an invocation of a flexible shader takes.
pub const LONGEST_ROW_RUN: u32 = 32;

/// The same where a workgroup takes a whole row.
const LONGEST_UNCUT_RUN: u32 = (1 << 31) / WORKGROUP_SIZE;

pub(super) struct Teams<'t> {
    pub slots: &'t [BoundSlot<'t>],
    pub is_flexible: bool,
    /// The reductions of each pass.
    pub passes: &'t [Vec<Reduced>],
}

impl Teams<'_> {
    /// The workgroup's memory, and a function for each kind of tree.
    pub fn trees(&self) -> String {
        let mut trees = Vec::new();
        for &reduced in self.passes.iter().flatten() {
            let (dtype, ty) = (reduced.dtype, type_name(reduced.dtype));
            let other = format!("$from_pair_{dtype}(exchange[team.local + width * team.step])");
            let tree = format!(
                "
fn {}(own: {ty}, team: Team, lanes: u32) -> {ty} {{
    var value = own;
    // The team's first invocation takes the last turn alone, and so leaves the result.
    for (var width = 1u; width <= lanes; width *= 2u) {{
        if (team.lane & (2u * width - 1u)) == (width & (lanes - 1u)) {{ exchange[team.local] = $to_pair_{dtype}(value); }}
        workgroupBarrier();
        if (team.lane & (2u * width - 1u)) == 0u && width < lanes {{ value = {}; }}
    }}
    value = $from_pair_{dtype}(exchange[team.local - team.lane * team.step]);
    workgroupBarrier();
    return value;
}}
",
                tree_name(reduced),
                self.combine(reduced, "value", &other)
            );
            if !trees.contains(&tree) {
                trees.push(tree);
            }
        }
        format!(
            "
// An invocation's place in its workgroup and in its team, and the distance to the team's next. The team's size is
// passed apart, since a barrier may depend only on what is uniform.
struct Team {{ local: u32, lane: u32, step: u32 }}

var<workgroup> exchange: array<vec2<u32>, {WORKGROUP_SIZE}>;
{}",
            trees.concat()
        )
    }

    /// The entry point, around a `body`. Its zero seems to vary, as that of an elementwise shader does.
    pub fn entry_point(&self, name: &str, body: &str) -> String {
        let place = match self.is_flexible {
            true => format!(
                "    let lanes = args.lanes;
    let teams = {WORKGROUP_SIZE}u / lanes;
    let is_across = args.is_across != 0u;
    let team = Team(local, select(local % lanes, local / teams, is_across), select(1u, teams, is_across));
    let job = group * teams + select(local / lanes, local % teams, is_across);
    let part = job / args.count;
    let row = job - part * args.count;
    let run = args.run;
    let start = (part * lanes + team.lane) * run;
    var is_live = part < args.parts;"
            ),
            false => format!(
                "    let lanes = {WORKGROUP_SIZE}u;
    let team = Team(local, local, 1u);
    let row = group;
    let run = 1u << (32u - countLeadingZeros((max(row_length, 1u) - 1u) / lanes));
    let start = local * run;
    let is_live = row < args.count;"
            ),
        };
        format!(
            "
@compute @workgroup_size({WORKGROUP_SIZE})
fn {name}(
    @builtin(local_invocation_index) local: u32,
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {{
    $zero = args.zero & local;
    let group = id.y * groups.x + id.x;
    let row_length = args.length;
{place}
    let is_leader = team.lane == 0u;
{body}}}
"
        )
    }
}

fn tree_name(reduced: Reduced) -> String {
    format!("team_{:?}_{}", reduced.reduction, reduced.dtype).to_lowercase()
}

fn offset(slot: &Slot, place: Place) -> String {
    match place {
        Place::Row => format!("{}_row", slot.name),
        Place::Element => format!("{}_at", slot.name),
    }
}

/// A statement for each reduction, given its partial. Those of one `job` are adjacent, and the jobs start at `first`.
fn for_partials(
    reduced: &[Reduced],
    [first, job]: [&str; 2],
    statement: impl Fn(&Reduced, String) -> String,
) -> String {
    let width = reduced.len();
    let partial = |at| format!("partials[{first} + {job} * {width}u + {at}u]");
    let statements = reduced.iter().enumerate();
    statements
        .map(|(at, one)| statement(one, partial(at)) + "\n")
        .collect()
}

impl Team for Teams<'_> {
    const PREFIX: &'static str = "$";
    const BARRIER: &'static str = "storageBarrier();";

    fn dialect(&self) -> &dyn Dialect {
        &Wgsl
    }

    fn locate(&self, place: Place, slots: &[&Slot]) -> String {
        let bound = slots.iter().map(|slot| &self.slots[slot.position]);
        let variables = bound.filter(|bound| bound.has_offset()).map(|bound| {
            let base = match place {
                Place::Row => "0u".into(),
                Place::Element => offset(bound.slot, Place::Row),
            };
            (bound.slot, offset(bound.slot, place), base)
        });
        match place {
            Place::Row => locate("row", ["args.row_rank", "args.rank"], variables),
            Place::Element => locate("position", ["0u", "args.row_rank"], variables),
        }
    }

    fn load(&self, slot: &Slot, place: Place) -> String {
        access::input(&self.slots[slot.position], &offset(slot, place))
    }

    fn store(&self, slot: &Slot, place: Place, value: &str) -> String {
        let (name, at) = (&slot.name, offset(slot, place));
        format!("store_{name}(args.{name}_first + {at}, {value}, true);")
    }

    fn stack(&self, name: &str, dtype: DType) -> String {
        let longest = match self.is_flexible {
            true => LONGEST_ROW_RUN,
            false => LONGEST_UNCUT_RUN,
        };
        format!("var {name}: array<{dtype}, {}>", longest.ilog2() + 1)
    }

    fn combine(&self, reduced: Reduced, a: &str, b: &str) -> String {
        let function = match reduced.reduction {
            Reduction::Sum => "add",
            Reduction::Max => "greater_of",
            Reduction::Min => "lesser_of",
        };
        format!("${function}_{}({a}, {b})", reduced.dtype)
    }

    fn tree(&self, reduced: Reduced) -> String {
        format!("{}({}, team, lanes)", tree_name(reduced), reduced.result())
    }

    fn terms(&self, reduced: &[Reduced], work: String) -> String {
        if !self.is_flexible || reduced.is_empty() {
            return work;
        }
        let place = ["args.terms", "(position * args.count + row)"];
        let reads = for_partials(reduced, place, |one, partial| {
            format!("{} = $from_pair_{}({partial});", one.term(), one.dtype)
        });
        format!("if args.terms != 0u {{\n{reads}}} else {{\n{work}}}\n")
    }

    fn results(&self, number: usize, reduced: &[Reduced], visit: String) -> String {
        if !self.is_flexible {
            return visit;
        }
        let writes = for_partials(reduced, ["args.results", "job"], |one, partial| {
            format!("{partial} = $to_pair_{}({});", one.dtype, one.result())
        });
        let earlier: usize = self.passes[..number].iter().map(Vec::len).sum();
        let first = format!("{earlier}u * args.count");
        let reads = for_partials(reduced, [&first, "row"], |one, partial| {
            format!("{} = $from_pair_{}({partial});", one.result(), one.dtype)
        });
        format!(
            "if args.only_pass == 0u || args.only_pass == {}u {{
                {visit}if args.only_pass != 0u {{
                    if is_live && is_leader {{
                        {writes}}}
                    is_live = false;
                }}
            }} else if is_live {{
                {reads}}}\n",
            number + 1
        )
    }
}
