//! Zustand's stores. Read as an ordinary call, a store would tie each action to the users of all.
//!
//! ```text
//! const useCart = create((set, get) => ({ add() {}, clear() {} }))     a $Store of that record
//! const add = useCart((state) => state.add)                            depends on `add` alone
//! ```

use blastline_lang::{Lowering, Node};
use blastline_model::code::{DefId, Expr, ExprId, Role, Traits};

/// How many middlewares may stand around the function that makes the state.
const MAX_WRAPPERS: usize = 8;

/// The value of `call`, as a store if it makes one.
pub(super) fn typed<'t>(cx: &mut Lowering<'t>, call: ExprId, node: Node<'t>) -> ExprId {
    let is_held = node.is_in("variable_declarator export_statement") && node.file_has("zustand");
    let Some((maker, state)) = is_held.then(|| state(cx, call)).flatten() else { return call };
    show_actions(cx, state);
    cx.in_role(Role::Plumbing, |cx| {
        let class = cx.push(Expr::TypeOf(state), node);
        for (parameter, name) in
            cx.def(maker).parameters.clone().into_iter().zip(["$SetState", "$GetState", "$Store"])
        {
            cx.code.bindings[parameter.get()].declared = Some(cx.builtin(name, &[class], node));
        }
        let store = cx.builtin("$Store", &[class], node);
        cx.cast(call, store, node)
    })
}

/// Makes each action a node, so that its code does not count as the store's.
fn show_actions(cx: &mut Lowering<'_>, part: ExprId) {
    match cx.form_of(part) {
        Expr::Record(entries) => {
            cx.code.list(entries).to_vec().into_iter().for_each(|it| show_actions(cx, it))
        }
        Expr::Entry { value, .. } => show_actions(cx, value),
        Expr::Definition(action) => cx.def(action).traits -= Traits::HIDDEN,
        _ => {}
    }
}

/// The function that makes a store's state, and the record that it returns.
fn state(cx: &Lowering<'_>, call: ExprId) -> Option<(DefId, ExprId)> {
    let code = &cx.code;
    let called = |&it: &ExprId| match cx.form_of(it) {
        Expr::Call { callee: inner, .. } | Expr::Apply { generic: inner, .. } => Some(inner),
        _ => None,
    };
    let Expr::Name(name) = cx.form_of(std::iter::successors(Some(call), called).last()?) else { return None };
    let Expr::Member { object, .. } = cx.form_of(code.aliases.iter().find(|it| it.name == name)?.value)
    else {
        return None;
    };
    let Expr::Import(import) = cx.form_of(object) else { return None };
    if !matches!(
        code.imports[import.get()].specifier.as_str(),
        "zustand" | "zustand/vanilla" | "zustand/traditional"
    ) {
        return None;
    }
    let first = |&it: &ExprId| match cx.form_of(it) {
        Expr::Call { arguments, .. } => code.list(arguments).first().copied(),
        _ => None,
    };
    let innermost = std::iter::successors(Some(call), first).take(MAX_WRAPPERS).last()?;
    let Expr::Definition(maker) = cx.form_of(innermost) else { return None };
    let (&[state], definition) = (&code.definition(maker).values[..], code.definition(maker)) else {
        return None;
    };
    let Expr::Record(entries) = cx.form_of(state) else { return None };
    // A slice from elsewhere calls other actions through parameters of which nothing is known.
    let is_slice = |&it: &ExprId| matches!(cx.form_of(it), Expr::Spread(inner) if called(&inner).is_some());
    let is_plain = definition.parameters.iter().all(|&it| code.binding(it).declared.is_none());
    (is_plain && !code.list(entries).iter().any(is_slice)).then_some((maker, state))
}
