//! Lists a file's [gifts](blastline_model::gifts), once its names are bound.

use blastline_model::NodeKind;
use blastline_model::code::{BindingKind, DEFAULT_EXPORT, DefId, Expr, ExprId, List, Role, TextId, Traits};
use blastline_model::gifts::{Gift, Way, module_name};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Lowering;

/// How many other names for a callee are followed, as in `g = f` and `import { f as g }`.
const MAX_RENAMES: u32 = 4;

struct Lister<'l, 't> {
    cx: &'l mut Lowering<'t>,
    /// What imports and the module's variables bind.
    bound: FxHashMap<TextId, ExprId>,
    gifts: Vec<Gift>,
}

pub(super) fn list(cx: &mut Lowering<'_>) -> Vec<Gift> {
    if !cx.language.rules.stores_functions {
        return conversions(cx);
    }
    let at_top = cx.members.iter().filter(|((parent, _), _)| parent.is_none());
    let variables = at_top.filter_map(|(&(_, name), &def)| {
        let definition = cx.code.definition(def);
        Some((name, *definition.values.first().filter(|_| definition.kind == NodeKind::Variable)?))
    });
    let bound = variables.chain(cx.code.aliases.iter().map(|it| (it.name, it.value))).collect();
    // What is added here only carries values, and is no use of anything.
    cx.role = Role::Plumbing;
    let mut lister = Lister { cx, bound, gifts: Vec::new() };
    lister.expressions();
    lister.assignments();
    lister.decorators();
    lister.gifts.sort_unstable();
    lister.gifts.dedup();
    lister.gifts.shrink_to_fit();
    lister.gifts
}

fn conversions(cx: &Lowering<'_>) -> Vec<Gift> {
    let (code, conversions) = (&cx.code, cx.language.rules.hooks.conversions);
    let functions = code.definitions.iter().filter(|it| conversions.iter().any(|rule| it.name == rule.runs));
    let gifts = functions.filter_map(|function| {
        let at = code.binding(*function.parameters.first()?).declared?;
        let class = if let Expr::Apply { generic, .. } = cx.form_of(at) { generic } else { at };
        let (Expr::Name(name) | Expr::Member { name, .. }) = cx.form_of(class) else { return None };
        Some(Gift { key: Way::Conversion.key(code.text(name)), at, value: ExprId::UNKNOWN })
    });
    let mut gifts: Vec<_> = gifts.collect();
    gifts.sort_unstable();
    gifts
}

impl Lister<'_, '_> {
    fn add(&mut self, way: Way, name: TextId, at: ExprId, value: ExprId) {
        self.gifts.push(Gift { key: way.key(self.cx.code.text(name)), at, value });
    }

    /// A new expression that stands where `beside` does.
    fn push(&mut self, form: Expr, beside: ExprId) -> ExprId {
        let beside = *self.cx.code.expression(beside);
        self.cx.within = beside.within;
        self.cx.push_at(form, beside.at)
    }

    fn expressions(&mut self) {
        for id in (0..self.cx.code.expressions.len()).map(ExprId::new) {
            let expression = *self.cx.code.expression(id);
            match (expression.form, expression.role) {
                (Expr::Call { callee, arguments }, Role::Value | Role::Callee(_)) => {
                    self.call(id, callee, arguments);
                    self.addition(callee, arguments);
                }
                (Expr::New { class, arguments }, _) => self.call(id, class, arguments),
                (Expr::Entry { key, value }, Role::FieldOf(_)) if self.matters(value) => {
                    self.add(Way::Assignment, key, id, value)
                }
                _ => {}
            }
        }
    }

    /// Where types are declared only functions are followed, so most values can be left out.
    fn matters(&self, value: ExprId) -> bool {
        let (code, is_dynamic) = (&self.cx.code, self.cx.language.rules.dynamic_types);
        match self.cx.form_of(value) {
            Expr::Unknown | Expr::Nothing | Expr::Text(_) => false,
            Expr::Cast { class, .. } => !matches!(self.cx.form_of(class), Expr::Builtin(_)),
            Expr::New { class, .. } => is_dynamic || matches!(self.cx.form_of(class), Expr::Apply { .. }),
            _ if is_dynamic => true,
            Expr::Name(name) => !matches!(code.text(name), "true" | "false"),
            _ => true,
        }
    }

    fn may_be_function(&self, value: ExprId) -> bool {
        match self.cx.form_of(value) {
            Expr::Definition(_) | Expr::Name(_) | Expr::Member { .. } => true,
            Expr::Local(local) => {
                let binding = self.cx.code.binding(local);
                let is_function = |it: ExprId| matches!(self.cx.form_of(it), Expr::Definition(_));
                let is_named = |it: ExprId| matches!(self.cx.form_of(it), Expr::Name(_)) || is_function(it);
                binding.value.is_some_and(is_named) || binding.declared.is_some_and(is_function)
            }
            _ => false,
        }
    }

    fn call(&mut self, call: ExprId, callee: ExprId, arguments: List) {
        if self.cx.language.rules.dynamic_types
            || self.cx.code.list(arguments).iter().any(|&it| self.may_be_function(it))
        {
            self.under_each_name(callee, Gift { key: 0, at: call, value: ExprId::UNKNOWN }, MAX_RENAMES);
        }
    }

    /// Lists a call under each name by which its function may be defined. A function that another one
    /// returns goes by that one's name.
    fn under_each_name(&mut self, callee: ExprId, gift: Gift, renames: u32) {
        let code = &self.cx.code;
        let (name, next) = match self.cx.form_of(callee) {
            Expr::Name(name) => (Some(code.text(name)), self.bound.get(&name).copied()),
            Expr::Member { object, name } => {
                let is_whole = code.text(name) == DEFAULT_EXPORT || self.cx.form_of(object) == Expr::Super;
                (Some(code.text(name)), Some(object).filter(|_| is_whole))
            }
            Expr::Local(local) => (None, code.binding(local).value),
            Expr::Definition(def) => (Some(code.definition(def).name.as_str()), None),
            Expr::Import(import) => (Some(module_name(&code.imports[import.get()].specifier)), None),
            Expr::Call { callee: inner, .. } | Expr::Apply { generic: inner, .. } => (None, Some(inner)),
            Expr::Super => (None, self.base_constructed_at(callee)),
            _ => (None, None),
        };
        self.gifts.extend(name.map(|name| Gift { key: Way::Argument.key(name), ..gift }));
        if let (Some(next), Some(left)) = (next, renames.checked_sub(1)) {
            self.under_each_name(next, gift, left);
        }
    }

    fn base_constructed_at(&self, at: ExprId) -> Option<ExprId> {
        let code = &self.cx.code;
        let function = code.definition(code.expression(at).within?);
        let class = function.parent.filter(|_| function.is(Traits::CONSTRUCTOR))?;
        code.definition(class).bases.first().copied()
    }

    /// `handlers.append(value)` and its like.
    fn addition(&mut self, callee: ExprId, arguments: List) {
        let (Expr::Member { object, name }, Some(&value)) =
            (self.cx.form_of(callee), self.cx.code.list(arguments).last())
        else {
            return;
        };
        let (rules, name) = (self.cx.language.rules, self.cx.code.text(name));
        if rules.builtins.adds.has(name) {
            self.item(object, value);
        } else if rules.builtins.adds_all.has(name) {
            let name = self.cx.intern(rules.builtins.index);
            let each = self.push(Expr::Implicit { object: value, name }, callee);
            self.item(object, each);
        }
    }

    fn item(&mut self, collection: ExprId, value: ExprId) {
        if !self.matters(value) {
            return;
        }
        let outer = match self.cx.form_of(collection) {
            Expr::Name(name) | Expr::Member { name, .. } => {
                return self.add(Way::Item, name, collection, value);
            }
            Expr::Local(local) => {
                let binding = *self.cx.code.binding(local);
                let way = if binding.kind == BindingKind::Alias { Way::Item } else { Way::LocalItem };
                return self.add(way, binding.name, collection, value);
            }
            Expr::Index { object, .. } => object,
            Expr::Call { callee, .. } => match self.cx.form_of(callee) {
                Expr::Member { object, .. } => object,
                _ => return,
            },
            _ => return,
        };
        // `by_event[name].append(value)` gives `by_event` a list of such values.
        let items = self.cx.list(&[value]);
        let list = self.push(Expr::List(items), collection);
        self.item(outer, list);
    }

    fn assignments(&mut self) {
        let definitions = self.cx.code.definitions.iter().filter(|it| !it.kind.is_callable());
        let known: FxHashSet<_> = definitions.flat_map(|it| it.values.iter().copied()).collect();
        for (target, value) in self.cx.code.assignments.clone() {
            match self.cx.form_of(target) {
                Expr::Index { object, .. } => self.item(object, value),
                Expr::Name(name) | Expr::Member { name, .. }
                    if self.matters(value) && !known.contains(&value) =>
                {
                    self.add(Way::Assignment, name, target, value)
                }
                _ => {}
            }
        }
    }

    /// A decorator is called with the function or class that it stands on.
    fn decorators(&mut self) {
        for def in (0..self.cx.code.definitions.len()).map(DefId::new) {
            let definition = self.cx.code.definition(def);
            if !matches!(definition.kind, NodeKind::Function | NodeKind::Class) {
                continue;
            }
            for decorator in definition.decorators.clone() {
                let value = self.push(Expr::Definition(def), decorator);
                self.under_each_name(decorator, Gift { key: 0, at: decorator, value }, MAX_RENAMES);
            }
        }
    }
}
