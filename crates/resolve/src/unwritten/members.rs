//! Members that are reached by a detour: through a method, a descriptor, a subclass or a computed name.
//!
//! ```text
//! proxy.colour                        calls Proxy.__getattr__
//! page.title                          calls Cached.__get__, where `title = Cached()`
//! self.prepare()                      in a mixin: calls the `prepare` that a subclass supplies
//! getattr(self, f"on_{event}")        uses each method whose name starts with `on_`
//! ```

use blastline_model::code::Role;
use blastline_model::graph::EdgeFlags;
use blastline_model::{EdgeKind, NodeKind};

use super::{Edges, Unwritten, hook, is_own};
use crate::evaluate::{Evaluator, Meaning, Want};
use crate::program::{At, Def, Scope};
use crate::value::{Object, Precision, Value};

/// A class with more descendants than this is not searched for what they supply.
const MAX_HEIRS: usize = 32;

pub(super) fn detour<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    at: At,
    object: At,
    name: &'a str,
    edges: &mut Edges<'a>,
) {
    let (program, rules) = (evaluator.program, evaluator.program.rules(at.file));
    if rules.builtins.deref.is_empty() && !rules.dynamic_types {
        return;
    }
    let receiver = evaluator.value(object);
    let Value::Object(own) = &receiver else { return };
    if !is_own(program, own.class) {
        return;
    }
    let meanings = evaluator.meanings(at);
    let member = meanings.first().and_then(Meaning::def);
    if !rules.dynamic_types {
        if program.named(Scope::Owner(own.class), name).is_empty() {
            let base = member.and_then(|def| program.owner(def));
            let is_base = |it: &Value<'a>| matches!(it, Value::Object(it) if Some(it.class) == base);
            match base.filter(|_| evaluator.lineage(own.class).iter().any(is_base)) {
                Some(base) if is_own(program, base) => {}
                Some(_) => hook(evaluator, at, &receiver, rules.hooks.advance, edges),
                None => hook(evaluator, at, &receiver, rules.builtins.deref, edges),
            }
        }
    } else if let Some(member) = member {
        let is_written = program.expression(at).role == Role::Written;
        let names = if is_written { rules.hooks.field_written } else { rules.hooks.field_read };
        if !names.is_empty() && program.def(member).kind == NodeKind::Field {
            let held = evaluator.definition(member);
            hook(evaluator, at, &held, names, edges);
        }
    } else if meanings.is_empty() {
        hook(evaluator, at, &receiver, rules.hooks.missing_member, edges);
        from_heirs(evaluator, at, own, name, edges);
    }
}

/// Where heirs differ, the walk ends here: going on would tie each one's member to the users of all.
fn from_heirs<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    at: At,
    own: &Object<'a>,
    name: &'a str,
    edges: &mut Edges<'a>,
) {
    let (program, mut supplied) = (evaluator.program, Vec::<Def>::new());
    let heirs = program.hierarchy.subtypes(own.class);
    if own.precision != Precision::Receiver || heirs.len() > MAX_HEIRS {
        return;
    }
    for &heir in heirs.iter().filter(|&&it| !program.is_test(it) || program.is_test(own.class)) {
        let members = evaluator.member(&Value::object(heir, Vec::new()), name, Want::Value);
        supplied.extend(members.iter().filter_map(Meaning::def).filter(|&it| is_own(program, it)));
    }
    supplied.sort_unstable();
    supplied.dedup();
    let flags = if supplied.len() > 1 { EdgeFlags::LAST_STEP } else { EdgeFlags::empty() };
    let is_called = matches!(program.expression(at).role, Role::Callee(_));
    // To call a field is to call the method that its class stores there.
    for field in
        supplied.clone().into_iter().filter(|&it| is_called && program.def(it).kind == NodeKind::Field)
    {
        for held in evaluator.definition(field).choices() {
            supplied.extend(if let Value::Function(def, _) = held { Some(*def) } else { None });
        }
    }
    let kind = if is_called { EdgeKind::Calls } else { EdgeKind::Accesses };
    edges.extend(supplied.into_iter().map(|it| Unwritten {
        kind,
        flags,
        ..Unwritten::call(at, it, "subclass")
    }));
}

/// The methods that a name may stand for, of which only the start is known.
pub(super) fn by_prefix<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    at: At,
    object: At,
    prefix: &str,
    edges: &mut Edges<'a>,
) {
    let (program, receiver) = (evaluator.program, evaluator.value(object));
    let own = if let Value::Type(instance) = &receiver { &**instance } else { &receiver };
    let Value::Object(own) = own else { return };
    let bases = evaluator.ancestors(own).filter_map(|it| it.class());
    let heirs = program.hierarchy.subtypes(own.class).iter().copied().take(MAX_HEIRS);
    let classes: Vec<Def> = bases.chain(heirs.filter(|_| own.precision != Precision::Exact)).collect();
    let members = classes.into_iter().flat_map(|class| program.hierarchy.own_members(class));
    let is_meant = |&it: &Def| {
        is_own(program, it) && program.def(it).kind.is_callable() && program.def(it).name.starts_with(prefix)
    };
    let uses = members.filter(is_meant).map(|it| Unwritten::call(at, it, "computed name"));
    edges.extend(uses.map(|it| Unwritten { kind: EdgeKind::References, ..it }));
}
