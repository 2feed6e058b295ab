//! The members that Lombok writes, other than plain getters and setters, which stand for their fields.
//!
//! ```text
//! @Builder class Parcel { int grams; }
//!
//! static ParcelBuilder builder();
//! class ParcelBuilder {
//!     ParcelBuilder grams(..);          sets Parcel.grams
//!     Parcel build();                   runs Parcel's constructors
//! }
//! ```

use blastline_lang::{Lowering, Node, unquoted};
use blastline_model::NodeKind;
use blastline_model::code::{DefId, Expr, ExprId, Role, Traits};
use blastline_model::names::capitalised;

use crate::jvm::annotations;

const WRITTEN: Traits = Traits::HIDDEN.union(Traits::ABSTRACT).union(Traits::GENERATED);

fn annotation<'t>(declaration: Node<'t>, names: &[&str]) -> Option<Node<'t>> {
    let name = |it: &Node<'t>| it.field("name").map_or("", Node::text).trim_start_matches("lombok.");
    annotations(declaration).find(|it| names.contains(&name(it).trim_start_matches("experimental.")))
}

fn option<'t>(annotation: Node<'t>, key: &str) -> Option<&'t str> {
    let mut pairs = annotation.field("arguments")?.children();
    let pair = pairs.find(|it| it.field("key").is_some_and(|it| it.text() == key))?;
    Some(unquoted(pair.field("value")?.text()))
}

struct Writer<'c, 't> {
    cx: &'c mut Lowering<'t>,
    class: DefId,
    node: Node<'t>,
    fields: Vec<(String, DefId)>,
}

/// Adds to a class that has been lowered.
pub(super) fn add_members<'t>(cx: &mut Lowering<'t>, class: DefId, node: Node<'t>) {
    if !node.file_has("lombok") {
        return;
    }
    let inside = (class.get() + 1..cx.code.definitions.len()).map(DefId::new);
    let members: Vec<_> = inside.filter(|&it| cx.code.definition(it).parent == Some(class)).collect();
    let fields = members.iter().map(|&it| (cx.code.definition(it), it));
    let fields = fields.filter(|(it, _)| it.kind == NodeKind::Field && !it.is(Traits::STATIC));
    let fields = fields.map(|(it, def)| (it.name.to_string(), def)).collect();
    let body = || node.field("body").into_iter().flat_map(Node::children);
    // On a constructor or a static method, a builder collects that one's arguments.
    let on_members = body().filter_map(|it| {
        let (annotation, at) = (annotation(it, &["Builder"])?, it.field("name")?.at());
        Some((annotation, *members.iter().find(|&&def| cx.code.definition(def).extent.name == at)?))
    });
    let on_class = annotation(node, &["Builder", "SuperBuilder"]).map(|it| (it, class));
    let builders: Vec<_> = on_class.into_iter().chain(on_members).collect();
    let has_with =
        std::iter::once(node).chain(body()).any(|it| annotation(it, &["With", "Wither"]).is_some());
    cx.inside(class, node, |cx| {
        cx.in_role(Role::Plumbing, |cx| {
            let mut writer = Writer { cx, class, node, fields };
            builders.into_iter().for_each(|(annotation, maker)| writer.builder(annotation, maker));
            writer.accessors(has_with);
            writer.factories();
        })
    });
}

impl<'t> Writer<'_, 't> {
    fn named(&mut self, def: DefId) -> ExprId {
        self.cx.push(Expr::Definition(def), self.node)
    }

    fn own_type(&mut self) -> ExprId {
        let this = self.cx.push(Expr::This, self.node);
        self.cx.push(Expr::TypeOf(this), self.node)
    }

    /// Adds a method that takes any arguments, unless the type declares its own.
    fn method(&mut self, name: &str, traits: Traits, result: ExprId, uses: Option<DefId>) {
        let (node, owner) = (self.node, self.cx.within);
        if self.cx.defined(owner, name).is_some_and(|it| self.cx.def(it).kind == NodeKind::Method) {
            return;
        }
        let used = uses.map(|it| self.named(it));
        let def = self.cx.define_as(name, node, NodeKind::Method, node, WRITTEN | Traits::VARIADIC | traits);
        self.cx.inside(def, node, |cx| cx.named_parameter("", None, None));
        (self.cx.def(def).declared, self.cx.def(def).values) = (Some(result), used.into_iter().collect());
    }

    fn builder(&mut self, annotation: Node<'t>, maker: DefId) {
        let (node, class) = (self.node, self.class);
        let usual = format!("{}Builder", self.cx.def(class).name);
        let name = option(annotation, "builderClassName").unwrap_or(&usual);
        let declared = self.cx.defined(Some(class), name);
        let builder =
            declared.unwrap_or_else(|| self.cx.define_as(name, node, NodeKind::Class, node, Traits::HIDDEN));
        let (made, builder_type) = (self.named(class), self.named(builder));
        let start = option(annotation, "builderMethodName").unwrap_or("builder");
        self.method(start, Traits::STATIC, builder_type, None);
        self.method("toBuilder", Traits::empty(), builder_type, None);
        let base = self.cx.def(class).bases.first().copied().filter(|_| annotation.text().contains("Super"));
        if let Some(base) = base {
            let (callee, arguments) = (self.cx.member_at(base, "builder", node.at()), self.cx.list(&[]));
            let inherited = self.cx.push(Expr::Call { callee, arguments }, node);
            self.cx.set_role(callee, Role::Plumbing);
            let inherited = self.cx.push(Expr::TypeOf(inherited), node);
            self.cx.def(builder).bases.push(inherited);
        }
        let definition = self.cx.code.definition(maker);
        let parameters =
            definition.parameters.iter().map(|&it| self.cx.code.text(self.cx.code.binding(it).name));
        let names: Vec<_> = match maker == class {
            true => self.fields.iter().map(|it| it.0.clone()).collect(),
            false => parameters.map(str::to_owned).collect(),
        };
        let made = definition.declared.unwrap_or(made);
        self.cx.within = Some(builder);
        let this = self.own_type();
        for name in names {
            let field = self.fields.iter().find(|it| it.0 == name).map(|it| it.1);
            let set = option(annotation, "setterPrefix")
                .map_or(name.clone(), |it| format!("{it}{}", capitalised(&name)));
            self.method(&set, Traits::empty(), this, field);
            if node.file_has("Singular") {
                let one = set.strip_suffix("ies").map(|it| format!("{it}y"));
                let ones = [
                    one,
                    set.strip_suffix("es").map(str::to_owned),
                    set.strip_suffix('s').map(str::to_owned),
                ];
                for name in ones.into_iter().flatten().chain([format!("clear{}", capitalised(&name))]) {
                    self.method(&name, Traits::empty(), this, field);
                }
            }
        }
        self.method(
            option(annotation, "buildMethodName").unwrap_or("build"),
            Traits::empty(),
            made,
            Some(maker),
        );
        self.cx.within = Some(class);
    }

    /// Those that give the object back, so that calls can be chained.
    fn accessors(&mut self, has_with: bool) {
        let is_chained =
            annotation(self.node, &["Accessors"]).and_then(|it| option(it, "chain")) == Some("true");
        let this = self.own_type();
        for prefix in [has_with.then_some("with"), is_chained.then_some("set")].into_iter().flatten() {
            for (name, field) in self.fields.clone() {
                self.method(&format!("{prefix}{}", capitalised(&name)), Traits::empty(), this, Some(field));
            }
        }
    }

    fn factories(&mut self) {
        let options =
            annotations(self.node).flat_map(|it| [option(it, "staticName"), option(it, "staticConstructor")]);
        for name in options.flatten() {
            let made = self.named(self.class);
            self.method(name, Traits::STATIC, made, Some(self.class));
        }
    }
}
