//! Gives names their values: declarations, assignments and destructuring.

use blastline_model::NodeKind;
use blastline_model::code::{Binding, BindingId, BindingKind, DefId, Expr, ExprId, List, NamedValue, Role};

use super::scopes::Version;
use crate::{Lowering, Node, Pattern};

/// What to do with each name in a pattern. Offsets are in bytes.
#[derive(Clone, Copy)]
pub enum Bind {
    /// Declare a local that is seen from this offset on.
    Local { from: u32, declared: Option<ExprId> },
    /// Assign to whatever it already names.
    Assign { from: u32 },
    /// Assign to a local of this function, declaring it if it is new.
    AssignLocal { from: u32 },
    /// Make it another name for the value, as an import does.
    Alias,
    /// Give the value to `def` if the name is the one at this offset.
    Definition { def: DefId, name: u32, declared: Option<ExprId> },
}

impl<'t> Lowering<'t> {
    pub fn bind(&mut self, pattern: Node<'t>, mut value: ExprId, mut how: Bind) {
        if let Bind::Local { declared, .. } | Bind::Definition { declared, .. } = &mut how
            && !pattern.is_name()
            && let Some(class) = declared.take()
        {
            value = self.cast(value, class, pattern);
        }
        match pattern.pattern() {
            _ if pattern.is_name() => self.bind_name(pattern, value, how),
            Some(Pattern::Tuple) => {
                let is_bare = pattern.children().count() == 1 && !pattern.has(",") && !pattern.has("[");
                let mut any = None;
                for child in pattern.children() {
                    // Places are not known from a rest on: it is a list of any, and those after it are any.
                    if let Some(Pattern::Opaque) = child.pattern() {
                        let element = *any.insert(self.in_role(Role::Plumbing, |this| this.element(value)));
                        let rest = self.group(Expr::List, &[element], child);
                        child.children().for_each(|inner| self.bind(inner, rest, how));
                        continue;
                    }
                    let before = pattern.tokens().take_while(|&token| token != child);
                    let place = before.filter(|token| token.is(",")).count() as u32;
                    let part = if is_bare { value } else { any.unwrap_or_else(|| self.nth(value, place)) };
                    self.bind(child, part, how);
                }
            }
            Some(Pattern::Inner(part)) => pattern.parts(*part).for_each(|inner| self.bind(inner, value, how)),
            Some(Pattern::Opaque) => {
                pattern.children().for_each(|inner| self.bind(inner, ExprId::UNKNOWN, how))
            }
            Some(Pattern::Default { pattern: inner, default }) => {
                let default = self.lower_optional(pattern.part(*default));
                let value =
                    if matches!(how, Bind::Alias) { value } else { self.either(&[value, default], pattern) };
                pattern.parts(*inner).for_each(|inner| self.bind(inner, value, how));
            }
            Some(Pattern::Hook(hook)) => hook(self, pattern, value, how),
            None | Some(Pattern::Name | Pattern::NameUnlessCapitalised) => {
                let target = self.lower(pattern);
                if matches!(how, Bind::Assign { .. } | Bind::AssignLocal { .. }) {
                    self.write(target, value);
                }
            }
        }
    }

    /// One place of a tuple.
    pub fn nth(&mut self, tuple: ExprId, place: u32) -> ExprId {
        match self.form_of(tuple) {
            Expr::Unknown => tuple,
            Expr::Tuple(items) if place < items.len => self.code.list(items)[place as usize],
            _ => self.push_at(Expr::Nth { tuple, place }, self.code.expression(tuple).at),
        }
    }

    /// Records an assignment to something other than a local.
    pub fn write(&mut self, target: ExprId, value: ExprId) {
        self.set_role(target, Role::Written);
        if let (Some(target), Some(value)) = (target.known(), value.known()) {
            self.code.assignments.push((target, value));
        }
    }

    pub fn bind_name(&mut self, name: Node<'t>, value: ExprId, how: Bind) {
        match how {
            _ if name.text() == "_" && !matches!(how, Bind::Alias | Bind::Definition { .. }) => {}
            Bind::Local { from, declared } => {
                self.local(name.text(), BindingKind::Variable, declared, value.known(), from);
            }
            Bind::Alias => self.alias(name.text(), value),
            Bind::Definition { def, name: wanted, declared } if name.start() == wanted => {
                self.def(def).declared = declared;
                self.def(def).values.extend(value.known());
            }
            Bind::Definition { .. } => {}
            Bind::Assign { from } | Bind::AssignLocal { from } => {
                let text = self.intern(name.text());
                let any_scope = matches!(how, Bind::Assign { .. });
                match self
                    .scopes
                    .declared(text)
                    .filter(|&(scope, _)| any_scope || scope == self.scopes.current)
                {
                    Some((_, earlier))
                        if self.code.binding(earlier).kind == BindingKind::Alias && !any_scope =>
                    {
                        self.widen_variable(name.text(), value);
                        self.local(name.text(), BindingKind::Variable, None, value.known(), from);
                    }
                    Some((scope, earlier)) => {
                        let binding = self.update(earlier, None, value.known());
                        self.scopes.add(
                            scope,
                            text,
                            Version { binding, from, certain_until: self.branch_end, until: u32::MAX },
                        );
                    }
                    None if any_scope => {
                        let target = self.name(name);
                        self.write(target, value);
                        self.widen_variable(name.text(), value);
                    }
                    None => _ = self.local(name.text(), BindingKind::Variable, None, value.known(), from),
                }
            }
        }
    }

    /// A module's untyped variable may hold whatever a function assigns to it, as a test's set-up does.
    fn widen_variable(&mut self, name: &str, value: ExprId) {
        let variable =
            self.defined(None, name).filter(|_| self.within.is_some() && self.language.rules.dynamic_types);
        if let Some(variable) = variable.filter(|&def| self.code.definition(def).kind == NodeKind::Variable) {
            self.def(variable).values.extend(value.known());
        }
    }

    /// Makes `name` another name for `value`: in the whole module at its top, else in this scope.
    pub fn alias(&mut self, name: &str, value: ExprId) {
        if self.among_members() {
            let alias = NamedValue { scope: self.module(), name: self.intern(name), value };
            self.code.aliases.push(alias);
        } else {
            self.local(name, BindingKind::Alias, None, Some(value), 0);
        }
    }

    /// Declares a local in the current scope, seen from the offset `from` on.
    pub fn local(
        &mut self,
        name: &str,
        kind: BindingKind,
        declared: Option<ExprId>,
        value: Option<ExprId>,
        from: u32,
    ) -> BindingId {
        let name = self.intern(name);
        self.code.bindings.push(Binding { name, kind, declared, value, decorators: List::default() });
        let binding = BindingId::new(self.code.bindings.len() - 1);
        let version = Version { binding, from, certain_until: self.branch_end, until: u32::MAX };
        self.scopes.add(self.scopes.current, name, version);
        binding
    }

    /// Takes the local `name` to be of type `class` between two offsets, as a type test proves.
    pub fn narrow(&mut self, name: Node<'t>, class: ExprId, from: u32, until: u32) {
        let name = self.intern(name.text());
        if let Some((scope, earlier)) = self.scopes.declared(name) {
            let binding = self.update(earlier, Some(class), None);
            self.scopes.add(scope, name, Version { binding, from, certain_until: until, until });
        }
    }

    /// Whether `name` is a local that stands for `this`, as Python's `self` does.
    pub fn is_receiver(&mut self, name: Node<'t>) -> bool {
        let name = self.intern(name.text());
        let value = self.scopes.declared(name).and_then(|(_, binding)| self.code.binding(binding).value);
        value.is_some_and(|value| self.form_of(value) == Expr::This)
    }

    /// Whether `name` is a local that holds a value.
    pub fn is_variable(&mut self, name: Node<'t>) -> bool {
        let name = self.intern(name.text());
        self.scopes.declared(name).is_some_and(|(_, it)| self.code.binding(it).kind != BindingKind::Alias)
    }

    /// A loop that binds `pattern` to each element of `collection`.
    pub fn for_each(
        &mut self,
        node: Node<'t>,
        pattern: Option<Node<'t>>,
        class: Option<Node<'t>>,
        collection: Option<Node<'t>>,
        body: Option<Node<'t>>,
    ) -> ExprId {
        let collection = self.lower_optional(collection);
        self.hook(collection, self.language.rules.hooks.iterate);
        let (element, declared) =
            (self.element(collection), class.and_then(|class| self.lower_type(class).known()));
        self.in_block(node, |this| {
            pattern
                .into_iter()
                .for_each(|pattern| this.bind(pattern, element, Bind::Local { from: 0, declared }));
            this.visit(body)
        })
    }

    /// Adds a bound to the type parameter `name`, as a `where` clause does.
    pub fn add_bound(&mut self, name: Node<'t>, bound: ExprId) {
        let text = self.intern(name.text());
        let value = self.scopes.declared(text).and_then(|(_, binding)| self.code.binding(binding).value);
        if let Some(Expr::Definition(parameter)) = value.map(|value| self.form_of(value)) {
            let bounds: Vec<_> = self.def(parameter).declared.into_iter().chain([bound]).collect();
            self.def(parameter).declared = Some(self.either(&bounds, name));
        }
    }

    /// Where the innermost block ends.
    pub fn block_end(&self) -> u32 {
        self.branch_end
    }

    fn update(&mut self, earlier: BindingId, declared: Option<ExprId>, value: Option<ExprId>) -> BindingId {
        let Binding { name, kind, .. } = *self.code.binding(earlier);
        let first = if let BindingKind::Update(first) = kind { first } else { earlier };
        self.code.bindings.push(Binding {
            name,
            kind: BindingKind::Update(first),
            declared,
            value,
            decorators: List::default(),
        });
        BindingId::new(self.code.bindings.len() - 1)
    }

    /// The names that a pattern binds.
    pub(super) fn names_in(&self, pattern: Node<'t>) -> Vec<Node<'t>> {
        match pattern.pattern() {
            _ if pattern.is_name() => vec![pattern],
            Some(Pattern::Inner(part) | Pattern::Default { pattern: part, .. }) => {
                pattern.parts(*part).flat_map(|inner| self.names_in(inner)).collect()
            }
            Some(_) => pattern.children().flat_map(|inner| self.names_in(inner)).collect(),
            None => Vec::new(),
        }
    }
}
