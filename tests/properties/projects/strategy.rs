//! Making projects that shrink.
//!
//! proptest makes a list of sketches, one for each symbol, and any such list stands for a valid project. A sketch names
//! another by a key, which means the first fitting symbol whose own key is at least that. So when shrinking takes a
//! symbol away, only its users change.

use super::model::strength;
use super::{Definition, Index, Kind, Name, Project, Role, STATE, Step, Symbol, Unit, Way};
use crate::settings::settings;
use proptest::prelude::*;
use proptest::{collection::vec, sample::select};
use std::collections::{BTreeMap, BTreeSet};
use warpline::Policy;
use warpline::ir::Linkage::{self, External, Internal, LinkOnce, Weak};
use warpline::ir::Space;

const MAX_SYMBOLS: usize = 14;
const MAX_STEPS: usize = 4;
const FIRST: Role = Role::Input(0);

type Key = u8;

#[derive(Clone, Debug)]
struct Sketch {
    key: Key,
    kind: Kind,
    home: Home,
    is_kept: bool,
}

/// Where a symbol is defined.
#[derive(Clone, Debug)]
enum Home {
    /// In these modules, each in its own way.
    Placed(Vec<(Role, Linkage, Body)>),
    /// In each module that uses it, as what a C++ header defines is.
    Copied(Linkage, Body),
    Deferred {
        has_alias: bool,
        body: Body,
    },
}

#[derive(Clone, Debug)]
struct Body {
    is_demanding: bool,
    /// `Use` has a key in the place of a name.
    steps: Vec<Step>,
}

fn key() -> impl Strategy<Value = Key> {
    any::<Key>().no_shrink()
}

fn body(kind: Kind) -> impl Strategy<Value = Body> {
    let ways = select(&[Way::Plain, Way::Write, Way::Hidden, Way::Tail]);
    let using = (key(), ways).prop_map(|(key, way)| Step::Use(key.into(), way));
    let steps = match kind {
        Kind::Variable { .. } => Just(Vec::new()).boxed(),
        Kind::Table(_) | Kind::Pointer(_) => key().prop_map(|key| vec![Step::Use(key.into(), Way::Plain)]).boxed(),
        Kind::Kernel | Kind::Function | Kind::Generator => {
            let index = select(&[Index::LocalId, Index::GroupId, Index::GroupSize, Index::GroupCount]);
            let step =
                prop_oneof![1 => index.prop_map(Step::Index), 1 => (0..STATE.len()).prop_map(Step::State), 8 => using];
            // A kernel with few steps would leave most of its project unused.
            vec(step, 0..=if kind == Kind::Kernel { 2 * MAX_STEPS } else { MAX_STEPS }).boxed()
        }
    };
    (steps, any::<bool>()).prop_map(|(steps, is_demanding)| Body { is_demanding, steps })
}

fn home(kind: Kind) -> BoxedStrategy<Home> {
    let inputs = || (0..3u8).prop_map(Role::Input);
    let placed = |roles: BoxedStrategy<Role>, linkages: &'static [Linkage]| {
        vec((roles, select(linkages), body(kind)), 1..=3).prop_map(Home::Placed)
    };
    let anywhere = || prop_oneof![3 => inputs(), 2 => (0..2u8).prop_map(Role::Library)].boxed();
    let any_linkage = &[External, Weak, LinkOnce, Internal];
    let copied =
        |linkages: &'static [Linkage]| (select(linkages), body(kind)).prop_map(|(to, body)| Home::Copied(to, body));
    let deferred = |aliases: f64| {
        (prop::bool::weighted(aliases), body(kind)).prop_map(|(has_alias, body)| Home::Deferred { has_alias, body })
    };
    match kind {
        Kind::Kernel => {
            let late = body(kind).prop_map(|body| Home::Placed(vec![(Role::Late, External, body)]));
            prop_oneof![3 => placed(inputs().boxed(), &[External, Weak]), 1 => deferred(0.0), 2 => late].boxed()
        }
        Kind::Function | Kind::Generator => {
            prop_oneof![3 => placed(anywhere(), any_linkage), 1 => copied(&[Internal, LinkOnce]), 2 => deferred(0.3)]
                .boxed()
        }
        // The host finds a variable by its name, which an internal one may lose.
        _ if kind.host_writes() => {
            prop_oneof![3 => placed(anywhere(), &any_linkage[..3]), 1 => copied(&[LinkOnce])].boxed()
        }
        _ => prop_oneof![2 => placed(anywhere(), any_linkage), 1 => copied(&[Internal, LinkOnce])].boxed(),
    }
}

fn sketch_of(kind: Kind) -> impl Strategy<Value = Sketch> {
    (home(kind), prop::bool::weighted(0.15), key()).prop_map(move |(home, is_kept, key)| Sketch {
        key,
        kind,
        home,
        is_kept,
    })
}

fn sketch() -> impl Strategy<Value = Sketch> {
    let variable = |space, read_only, host_writes| Kind::Variable { space, read_only, host_writes };
    let kinds = [
        (14, Kind::Function),
        (3, variable(Space::Global, false, false)),
        (1, variable(Space::Global, true, false)),
        (1, variable(Space::Global, false, true)),
        (1, variable(Space::Constant, true, false)),
        (2, variable(Space::Constant, true, true)),
        (1, variable(Space::Shared, false, false)),
        (3, variable(Space::Private, false, false)),
        (3, Kind::Kernel),
        (3, Kind::Generator),
        (2, Kind::Table(Space::Constant)),
        (1, Kind::Table(Space::Private)),
        (1, Kind::Pointer(Space::Global)),
        (1, Kind::Pointer(Space::Private)),
    ];
    prop::strategy::Union::new_weighted(kinds.map(|(weight, kind)| (weight, sketch_of(kind))).into())
}

pub fn projects() -> impl Strategy<Value = Project> {
    let policy = select(&[Policy::External, Policy::Internalize]);
    // A list shrinks by losing items, and then item by item. After that more symbols can go, and these let them.
    let stay = [prop::bool::weighted(1.0); MAX_SYMBOLS];
    let crowded = prop::option::weighted(0.4, select(&[Role::Library(0), Role::Input(1)]));
    let parts = (policy, settings(), crowded, body(Kind::Kernel), vec(sketch(), 0..MAX_SYMBOLS), stay);
    parts.prop_map(|(policy, settings, crowded, main, sketches, stay)| {
        let mut sketches =
            Vec::from_iter(sketches.into_iter().zip(stay).filter_map(|(sketch, stays)| stays.then_some(sketch)));
        sketches.sort_by_key(|sketch| sketch.key);
        // Symbols share internal ones only within a module, so some projects have nearly all in one.
        for sketch in sketches.iter_mut().filter(|sketch| sketch.kind != Kind::Kernel) {
            if let (Home::Placed(places), Some(role)) = (&mut sketch.home, crowded) {
                places.truncate(1);
                places[0].0 = role;
                if matches!(sketch.kind, Kind::Variable { host_writes: false, .. }) {
                    places[0].1 = Internal;
                }
            }
        }
        let home = Home::Placed(vec![(FIRST, External, main)]);
        sketches.insert(0, Sketch { key: 0, kind: Kind::Kernel, home, is_kept: false });
        let plan = Plan::new(sketches);
        let symbols = plan.sketches.iter().map(|sketch| Symbol {
            kind: sketch.kind,
            has_alias: matches!(sketch.home, Home::Deferred { has_alias: true, .. }),
        });
        let project = Project { symbols: symbols.collect(), units: plan.units(), policy, keep: plan.keep(), settings };
        if project.uses_a_generator_late() { project.without_late_code() } else { project }
    })
}

/// A project in which the order of the inputs decides nothing, and the same with its inputs in another order.
pub fn reorderings() -> impl Strategy<Value = [Project; 2]> {
    (projects(), Just(vec![0, 1, 2]).prop_shuffle()).prop_map(|(mut project, order)| {
        let (mut first_of_its_strength, mut tied) = (BTreeMap::new(), BTreeSet::new());
        for unit in project.units.iter_mut().filter(|unit| matches!(unit.role, Role::Input(_))) {
            let is_tied = |&name: &Name, Definition { linkage, tag, .. }: &mut Definition| {
                *linkage != Internal && first_of_its_strength.entry((name, strength(*linkage))).or_insert(*tag) != tag
            };
            tied.extend(unit.definitions.extract_if(.., is_tied).map(|(name, _)| name));
        }
        // The one that went may have been the one to say this.
        for (name, definition) in project.units.iter_mut().flat_map(|unit| &mut unit.definitions) {
            definition.externally_initialized |= tied.contains(name) && project.symbols[*name].kind.host_writes();
        }
        let mut reordered = project.clone();
        reordered.units.sort_by_key(|unit| match unit.role {
            Role::Input(number) => Role::Input(order[usize::from(number)]),
            other => other,
        });
        [project, reordered]
    })
}

/// Sketches that are free of what the linker rightly refuses.
struct Plan {
    sketches: Vec<Sketch>,
}

impl Plan {
    fn new(mut sketches: Vec<Sketch>) -> Self {
        for sketch in &mut sketches {
            let Home::Placed(places) = &mut sketch.home else { continue };
            let (mut roles, mut has_external) = (BTreeSet::new(), false);
            places.retain(|(role, ..)| roles.insert(*role));
            for (role, linkage, _) in places {
                if *linkage == External && matches!(role, Role::Input(_)) && std::mem::replace(&mut has_external, true)
                {
                    *linkage = Weak;
                }
            }
        }
        // A table or a pointer needs something to hold, wherever it is defined.
        let kinds = Vec::from_iter(sketches.iter().filter(|sketch| sketch.means_one_thing()).map(|sketch| sketch.kind));
        sketches.retain(|sketch| {
            !matches!(sketch.kind, Kind::Table(_) | Kind::Pointer(_))
                || kinds.iter().any(|&kind| can_use(sketch.kind, kind))
        });
        Self { sketches }
    }

    /// A name can be kept only if the inputs are sure to have it.
    fn keep(&self) -> BTreeSet<Name> {
        let is_in_an_input = |sketch: &Sketch| {
            sketch.means_one_thing() && sketch.places().iter().any(|(role, ..)| matches!(role, Role::Input(_)))
        };
        (0..self.sketches.len())
            .filter(|&name| self.sketches[name].is_kept && is_in_an_input(&self.sketches[name]))
            .collect()
    }

    fn units(&self) -> Vec<Unit> {
        let mut pending = Vec::new();
        for (name, sketch) in self.sketches.iter().enumerate() {
            match &sketch.home {
                Home::Placed(places) => pending.extend(places.iter().map(|(role, to, body)| (*role, name, *to, body))),
                Home::Deferred { body, .. } => {
                    pending.push((
                        Role::Job(name),
                        name,
                        if sketch.kind == Kind::Kernel { External } else { LinkOnce },
                        body,
                    ));
                }
                Home::Copied(..) => {}
            }
        }
        let mut units = BTreeMap::<Role, BTreeMap<Name, Definition>>::new();
        while let Some((role, name, linkage, body)) = pending.pop() {
            let definition = self.definition(role, name, linkage, body);
            let copies = Vec::from_iter(definition.uses().filter_map(|used| match &self.sketches[used].home {
                Home::Copied(linkage, body) => Some((role, used, *linkage, body)),
                Home::Placed(_) | Home::Deferred { .. } => None,
            }));
            if units.entry(role).or_default().insert(name, definition).is_none() {
                pending.extend(copies);
            }
        }
        units.into_iter().map(|(role, definitions)| Unit { role, definitions }).collect()
    }

    fn definition(&self, role: Role, name: Name, linkage: Linkage, body: &Body) -> Definition {
        let sketch = &self.sketches[name];
        let is_the_same_everywhere = matches!(sketch.home, Home::Copied(LinkOnce, _));
        let is_usable = |other: &Sketch| {
            can_use(sketch.kind, other.kind)
                && if is_the_same_everywhere { other.means_one_thing() } else { other.is_visible_in(role) }
        };
        let steps = body.steps.iter().enumerate().filter_map(|(at, &step)| {
            let Step::Use(key, way) = step else { return Some(step) };
            let usable = (0..self.sketches.len()).filter(|&other| is_usable(&self.sketches[other]));
            let used = usable.min_by_key(|&other| usize::from(self.sketches[other].key) < key)?;
            let is_last = sketch.kind == Kind::Function && at + 1 == body.steps.len();
            let is_possible = match (self.sketches[used].kind, way) {
                (Kind::Function, Way::Tail) => is_last,
                (Kind::Function | Kind::Generator, Way::Hidden) => true,
                (Kind::Variable { read_only, .. }, Way::Write | Way::Hidden) => {
                    return Some(Step::Use(used, if read_only { Way::Plain } else { Way::Write }));
                }
                _ => false,
            };
            Some(Step::Use(used, if is_possible { way } else { Way::Plain }))
        });
        let module = match role {
            _ if is_the_same_everywhere => 0,
            Role::Input(number) => 1 + u32::from(number),
            Role::Library(number) => 5 + u32::from(number),
            Role::Late => 9,
            Role::Job(job) => 10 + job as u32,
        };
        // Shared memory starts as zeros.
        let tag = if sketch.kind.space() == Some(Space::Shared) { 0 } else { 100 * (name as u32 + 1) + module };
        // Among the inputs one is enough to say that the host writes it, even if that one loses.
        let first_input = sketch.places().iter().map(|place| place.0).find(|role| matches!(role, Role::Input(_)));
        let says_so = !matches!(role, Role::Input(_)) || first_input.is_none_or(|first| first == role);
        let externally_initialized = sketch.kind.host_writes() && says_so;
        Definition { linkage, tag, is_demanding: body.is_demanding, externally_initialized, steps: steps.collect() }
    }
}

fn can_use(user: Kind, used: Kind) -> bool {
    match (user, used) {
        (Kind::Table(_), _) => used == Kind::Function,
        // Only a private global can hold the address of another, which differs by thread.
        (Kind::Pointer(home), Kind::Variable { space, .. }) => {
            space != Space::Shared && (space != Space::Private || home == Space::Private)
        }
        (Kind::Pointer(_), _) => false,
        _ => used != Kind::Kernel,
    }
}

impl Sketch {
    fn places(&self) -> &[(Role, Linkage, Body)] {
        if let Home::Placed(places) = &self.home { places } else { &[] }
    }

    /// Whether its name stands for the same definition in every module.
    fn means_one_thing(&self) -> bool {
        !matches!(self.home, Home::Copied(Internal, _)) && self.places().iter().all(|place| place.1 != Internal)
    }

    fn is_visible_in(&self, role: Role) -> bool {
        !matches!(self.home, Home::Placed(_))
            || self.places().iter().any(|place| place.0 == role || place.1 != Internal)
    }
}
