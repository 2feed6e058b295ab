//! Definitions: functions, types, and variables that are not local.

use blastline_model::NodeKind;
use blastline_model::code::{BindingKind, DefId, Definition, Expr, ExprId, Role, Traits};
use blastline_model::graph::Extent;

use super::scopes::ScopeKind;
use crate::{Bind, Form, Lowering, Node, Part};

/// The name that an anonymous function or class takes from what it is assigned to.
#[derive(Clone, Copy)]
pub(super) struct Naming<'t> {
    value: Node<'t>,
    name: &'t str,
    name_node: Node<'t>,
    whole: Node<'t>,
    traits: Traits,
}

impl<'t> Lowering<'t> {
    /// Whether what is declared here is a definition, rather than a local.
    pub fn among_members(&self) -> bool {
        self.scopes.kind(self.scopes.current) == ScopeKind::Members
    }

    /// The type whose body is being lowered, or the block that adds members to one.
    pub fn current_type(&self) -> Option<DefId> {
        self.within.filter(|&def| self.among_members() && self.code.definition(def).kind.is_type())
    }

    pub fn def(&mut self, def: DefId) -> &mut Definition {
        &mut self.code.definitions[def.get()]
    }

    /// The first definition of `name` directly in `parent`.
    pub fn defined(&mut self, parent: Option<DefId>, name: &str) -> Option<DefId> {
        let name = self.intern(name);
        self.members.get(&(parent, name)).copied()
    }

    /// Defines what `name` spells, over the lines of `whole`.
    pub fn define(&mut self, name: Node<'t>, kind: NodeKind, whole: Node<'t>, traits: Traits) -> DefId {
        self.define_as(name.text(), name, kind, whole, traits)
    }

    /// A function in a type becomes a method. One declared among locals is a local name for a node.
    pub fn define_as(
        &mut self,
        name: &str,
        at: Node<'t>,
        kind: NodeKind,
        whole: Node<'t>,
        mut traits: Traits,
    ) -> DefId {
        let kind =
            if kind == NodeKind::Function && self.current_type().is_some() { NodeKind::Method } else { kind };
        let last_line = whole.last_line();
        let extent =
            Extent { first_line: whole.at().line, last_line, signature_line: last_line, name: at.at() };
        let def = DefId::new(self.code.definitions.len());
        let binds = !name.is_empty() && !traits.contains(Traits::UNBOUND);
        let is_local =
            !self.among_members() || traits.contains(Traits::TYPE_PARAMETER) && self.within.is_some();
        traits.set(Traits::UNBOUND, !binds || is_local);
        self.code.definitions.push(Definition { traits, ..Definition::new(name, kind, extent, self.within) });
        self.set_signature(def, whole, whole.part(self.language.function.body));
        self.def(def).about = super::about::of_definition(self.language, kind, at, whole);
        if binds && is_local {
            let value = self.push(Expr::Definition(def), at);
            self.local(name, BindingKind::Alias, None, Some(value), 0);
        } else if binds {
            let name = self.intern(name);
            self.members.entry((self.within, name)).or_insert(def);
        }
        def
    }

    fn set_signature(&mut self, def: DefId, whole: Node<'t>, body: Option<Node<'t>>) {
        let length = body.map_or(whole.end(), Node::start).saturating_sub(whole.start());
        let head = whole.text().get(..length as usize).unwrap_or_default().trim_end();
        let definition = self.def(def);
        definition.signature = xxhash_rust::xxh3::xxh3_64(head.as_bytes()) as u32;
        if body.is_some() {
            let signature_line = whole.at().line + memchr::memchr_iter(b'\n', head.as_bytes()).count() as u32;
            definition.extent.signature_line = signature_line;
        }
    }

    /// Defines a function or type that is written as a value. It is hidden, unless it is being named.
    pub fn define_inline(&mut self, node: Node<'t>, kind: NodeKind, traits: Traits) -> DefId {
        match self.naming.take_if(|naming| naming.value == node) {
            Some(Naming { name, name_node, whole, traits: given, .. }) => {
                let def = self.define_as(name, name_node, kind, whole, traits | given);
                self.set_signature(def, whole, node.part(self.language.function.body));
                def
            }
            None => {
                let def = self.define_as("", node, kind, node, traits | Traits::HIDDEN);
                if let Some(name) = node.field("name") {
                    (self.def(def).name, self.def(def).extent.name) = (name.text().into(), name.at());
                }
                def
            }
        }
    }

    /// The function or class that `value` is, inside any parentheses.
    pub fn inline_definition(&self, value: Node<'t>) -> Option<Node<'t>> {
        match value.form() {
            Form::Lambda(_) | Form::Defines(_) => Some(value),
            Form::Inner(part) if value.children().count() == 1 => self.inline_definition(value.part(*part)?),
            _ => None,
        }
    }

    /// Lowers `value`. If it is a function or class, that takes this name and the lines of `whole`.
    pub fn lower_named(
        &mut self,
        value: Node<'t>,
        name: (&'t str, Node<'t>),
        whole: Node<'t>,
        traits: Traits,
    ) -> ExprId {
        let (name, name_node) = name;
        self.naming =
            self.inline_definition(value).map(|value| Naming { value, name, name_node, whole, traits });
        self.lower(value)
    }

    /// Runs `build` inside a definition, in a scope that ends with `node`.
    pub fn inside<T>(&mut self, def: DefId, node: Node<'t>, build: impl FnOnce(&mut Self) -> T) -> T {
        let Definition { kind, traits, .. } = *self.def(def);
        let holds_members =
            kind == NodeKind::Module || kind.is_type() && !traits.contains(Traits::TYPE_PARAMETER);
        let outer = self.within.replace(def);
        let scope = if holds_members { ScopeKind::Members } else { ScopeKind::Function };
        let built = self.in_role(Role::Value, |this| this.in_scope(scope, node, build));
        self.within = outer;
        built
    }

    /// Lowers the type parameters, parameters, result and body of `def`.
    pub fn function(&mut self, def: DefId, node: Node<'t>) -> ExprId {
        self.function_with(def, node, |_| {})
    }

    /// The same, with `prepare` run first in the function's scope, to bind a receiver or the like.
    pub fn function_with(&mut self, def: DefId, node: Node<'t>, prepare: impl FnOnce(&mut Self)) -> ExprId {
        let parts = &self.language.function;
        let signature = node.parts(parts.parameters).chain(node.parts(parts.result)).map(Node::end);
        self.bodies.push((def, signature.max().unwrap_or(0)));
        self.inside(def, node, |this| {
            this.visit(node.parts(parts.type_parameters));
            prepare(this);
            for parameters in node.parts(parts.parameters) {
                this.parameters(parameters);
            }
            if let Some(result) = this.declared_type(node, parts.result) {
                this.def(def).declared = Some(result);
            }
            match node.part(parts.body) {
                Some(body) => {
                    let value = this.lower(body);
                    this.def(def).values.extend(value.known());
                }
                None => this.def(def).traits |= Traits::ABSTRACT,
            }
        });
        self.bodies.pop();
        if node.has("async") {
            self.def(def).traits |= Traits::ASYNC;
        }
        self.push(Expr::Definition(def), node)
    }

    fn parameters(&mut self, node: Node<'t>) {
        if node.pattern().is_some() {
            return self.parameter(Some(node), None, None);
        }
        let receiver = self.receiver.take();
        for child in node.children().filter(|&child| Some(child) != receiver) {
            match (child.form(), child.pattern()) {
                (Form::Parameter { .. }, _) | (_, None) => _ = self.lower(child),
                (_, Some(_)) => self.parameter(Some(child), None, None),
            }
        }
    }

    /// Leaves a parameter out of the list that is lowered next, because it is the receiver.
    pub fn skip_parameter(&mut self, parameter: Node<'t>) {
        self.receiver = Some(parameter);
    }

    /// Adds a parameter to the function being lowered.
    pub fn parameter(
        &mut self,
        pattern: Option<Node<'t>>,
        declared: Option<ExprId>,
        default: Option<ExprId>,
    ) {
        let name = pattern.filter(|pattern| pattern.is_name());
        let whole = self.named_parameter(name.map_or("", Node::text), declared, default);
        if let (Some(pattern), None, Some(whole)) = (pattern, name, whole) {
            let value = self.push(whole, pattern);
            self.bind(pattern, value, Bind::Local { from: self.parameters_seen_from(), declared: None });
        }
    }

    /// Adds a parameter by name, and returns the form of a use of it.
    pub fn named_parameter(
        &mut self,
        name: &str,
        declared: Option<ExprId>,
        default: Option<ExprId>,
    ) -> Option<Expr> {
        let function = self.within?;
        let place = self.def(function).parameters.len() as u16;
        let binding = self.local(
            name,
            BindingKind::Parameter { function, place },
            declared,
            default,
            self.parameters_seen_from(),
        );
        self.def(function).parameters.push(binding);
        Some(Expr::Local(binding))
    }

    /// Lowers decorators as those of the parameter that was added last.
    pub fn decorate_parameter(&mut self, decorators: impl IntoIterator<Item = Node<'t>>) {
        let decorators: Vec<_> = decorators.into_iter().filter_map(|node| self.lower(node).known()).collect();
        let last = self.within.and_then(|function| self.def(function).parameters.last().copied());
        if let Some(parameter) = last.filter(|_| !decorators.is_empty()) {
            self.code.bindings[parameter.get()].decorators = self.list(&decorators);
        }
    }

    /// A parameter does not hide a type or package of its name in the signature's own types.
    fn parameters_seen_from(&self) -> u32 {
        self.bodies
            .last()
            .filter(|(function, _)| Some(*function) == self.within)
            .map_or(0, |(_, start)| *start)
    }

    /// Marks the function being lowered as taking any number of last arguments.
    pub fn variadic(&mut self) {
        if let Some(function) = self.within {
            self.def(function).traits |= Traits::VARIADIC;
        }
    }

    /// Adds a type parameter to the definition being lowered.
    pub fn type_parameter(&mut self, name: Node<'t>, bounds: impl IntoIterator<Item = Node<'t>>) -> DefId {
        let def = self.define(name, NodeKind::Type, name, Traits::HIDDEN | Traits::TYPE_PARAMETER);
        let bounds = self.in_role(Role::Type, |this| this.lower_all(bounds));
        self.def(def).declared = self.either(&bounds, name).known();
        let parameter = self.push(Expr::Definition(def), name);
        if let Some(owner) = self.within {
            self.def(owner).type_parameters.push(parameter);
        }
        def
    }

    /// Adds a supertype to the type being lowered. `role` is `Extends` or `Implements`.
    pub fn base(&mut self, base: ExprId, role: Role) {
        if let (Some(def), Some(base)) = (self.within, base.known()) {
            self.set_role(base, role);
            self.def(def).bases.push(base);
        }
    }

    /// Lowers decorators as part of `def`, whose lines then start with them.
    pub fn decorate(&mut self, def: DefId, decorators: impl IntoIterator<Item = Node<'t>>) {
        let outer = self.within.replace(def);
        for node in decorators {
            let decorator = self.lower(node);
            let definition = self.def(def);
            definition.decorators.extend(decorator.known());
            definition.extent.first_line = definition.extent.first_line.min(node.at().line);
        }
        self.within = outer;
    }

    /// Declares the names in `pattern`: as fields in a type, as variables in a module, else as locals.
    /// Returns the definitions that it made.
    pub fn declare(
        &mut self,
        whole: Node<'t>,
        pattern: Node<'t>,
        class: Option<Node<'t>>,
        value: Option<Node<'t>>,
    ) -> Vec<DefId> {
        let is_name = pattern.is_name();
        if let Some(value) = value.filter(|&value| is_name && self.inline_definition(value).is_some()) {
            return self.declare_function(whole, pattern, class, value);
        }
        if !self.among_members() {
            let declared = class.and_then(|class| self.lower_type(class).known());
            let value = self.lower_optional(value);
            self.bind(pattern, value, Bind::Local { from: whole.end(), declared });
            return Vec::new();
        }
        // Each name gets the whole initialiser, so that each is hit when something in it changes.
        let names = self.names_in(pattern).into_iter();
        let defs = names.map(|name| {
            let def = self.define_variable(name, whole);
            self.inside(def, whole, |this| {
                let declared = class.and_then(|class| this.lower_type(class).known());
                let value = this.lower_optional(value);
                this.bind(pattern, value, Bind::Definition { def, name: name.start(), declared });
            });
            def
        });
        defs.collect()
    }

    /// Defines a field or a module's variable, with no type or value yet.
    pub fn define_variable(&mut self, name: Node<'t>, whole: Node<'t>) -> DefId {
        let kind = if self.current_type().is_some() { NodeKind::Field } else { NodeKind::Variable };
        self.define(name, kind, whole, Traits::empty())
    }

    fn declare_function(
        &mut self,
        whole: Node<'t>,
        name: Node<'t>,
        class: Option<Node<'t>>,
        value: Node<'t>,
    ) -> Vec<DefId> {
        let traits = if self.among_members() { Traits::empty() } else { Traits::HIDDEN };
        let value = self.lower_named(value, (name.text(), name), whole, traits);
        let Expr::Definition(def) = self.form_of(value) else { return Vec::new() };
        if let Some(class) = class {
            let class = self.inside(def, whole, |this| this.lower_type(class));
            self.cast(value, class, whole);
        }
        vec![def]
    }

    /// Gives a variable that is already defined its type and value.
    pub fn variable(
        &mut self,
        def: DefId,
        whole: Node<'t>,
        class: Option<Node<'t>>,
        value: Option<Node<'t>>,
    ) {
        self.inside(def, whole, |this| {
            this.def(def).declared = class.and_then(|class| this.lower_type(class).known());
            let value = this.lower_optional(value);
            this.def(def).values.extend(value.known());
        });
    }

    /// Tells an overload from the others in its id, by its parameters' types.
    pub fn tell_apart(&mut self, def: DefId, types: impl Iterator<Item = Node<'t>>) {
        let types: Vec<String> = types.map(|class| class.text().split_whitespace().collect()).collect();
        self.def(def).disambiguator = format!("({})", types.join(",")).into();
    }

    /// An instance of a class that is written in place.
    pub fn anonymous_class(&mut self, node: Node<'t>, bases: &[ExprId], body: Node<'t>) -> ExprId {
        let def = self.define_inline(node, NodeKind::Class, Traits::empty());
        self.def(def).bases = bases.to_vec();
        self.inside(def, node, |this| this.visit(body.children()));
        let class = self.push(Expr::Definition(def), node);
        self.cast(ExprId::UNKNOWN, class, node)
    }

    /// Gives the enclosing class the field that an assignment to `self.name` implies.
    pub fn imply_field(&mut self, class: DefId, name: Node<'t>, declared: Option<ExprId>, value: ExprId) {
        let field = self.defined(Some(class), name.text()).unwrap_or_else(|| {
            let line = name.at().line;
            let extent =
                Extent { first_line: line, last_line: line - 1, signature_line: line, name: name.at() };
            self.code.definitions.push(Definition::new(name.text(), NodeKind::Field, extent, Some(class)));
            let (field, name) = (DefId::new(self.code.definitions.len() - 1), self.intern(name.text()));
            self.members.insert((Some(class), name), field);
            field
        });
        let field = self.def(field);
        if field.kind == NodeKind::Field {
            field.declared = field.declared.or(declared);
            field.values.extend(value.known());
        }
    }

    /// Defines a type whose name, type parameters and body are in the usual fields.
    pub fn type_definition(
        &mut self,
        def: DefId,
        node: Node<'t>,
        header: impl FnOnce(&mut Self),
        body: Part,
    ) -> ExprId {
        self.inside(def, node, |this| {
            this.visit(node.parts(this.language.function.type_parameters));
            header(this);
            for body in node.parts(body) {
                this.visit(body.children());
            }
        });
        self.push(Expr::Definition(def), node)
    }
}
