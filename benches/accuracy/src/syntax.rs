//! What a plain parse says of the name at a position: whether it is called, and what holds it.

use std::ops::RangeInclusive;

use anyhow::Context as _;
use blastline_model::graph::Position;
use tree_sitter::{Node, Parser, Tree};

use crate::grammar::Grammar;

pub struct SourceFile {
    pub path: String,
    pub grammar: &'static Grammar,
    text: String,
    line_starts: Vec<usize>,
    tree: Tree,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Call,
    /// A call without call syntax: a bare decorator or a JSX tag.
    ImplicitCall,
    Reference,
}

/// One use of a name.
pub struct Use {
    pub usage: Usage,
    /// The syntax around the name, in words, for grouping faults.
    pub shape: String,
    /// Where the enclosing definition starts, in bytes; `None` at the top of the file.
    pub enclosing: Option<usize>,
    /// The lines of the enclosing definition, when that is a named function.
    pub function_lines: Option<RangeInclusive<u32>>,
}

impl SourceFile {
    pub fn parse(path: &str, grammar: &'static Grammar, text: &str) -> anyhow::Result<Self> {
        let text = text.trim_start_matches('\u{feff}').to_owned();
        let mut parser = Parser::new();
        parser.set_language(&(grammar.language)())?;
        let tree = parser.parse(&text, None).with_context(|| format!("cannot parse {path}"))?;
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Ok(Self { path: path.to_owned(), grammar, text, line_starts, tree })
    }

    pub fn line_count(&self) -> usize {
        self.text.lines().count()
    }

    /// The text of a line, counted from 1.
    pub fn line(&self, line: u32) -> Option<&str> {
        let start = *self.line_starts.get((line as usize).checked_sub(1)?)?;
        Some(self.text[start..].lines().next().unwrap_or_default())
    }

    /// Describes the name at `position`. `None` if it is no use of a name: an operator, a comment,
    /// an import or export, or the name that a definition declares.
    pub fn use_at(&self, position: Position) -> Option<Use> {
        let first = self.line(position.line)?.get(position.column as usize..)?.chars().next()?;
        if !(first.is_alphabetic() || "_$#".contains(first)) {
            return None;
        }
        let chain = self.chain(position);
        let (&name, outer) = chain.split_last()?;
        let &parent = outer.last()?;
        if self.is_declared_name(name, parent) || chain.iter().any(|&node| self.is_not_code(node)) {
            return None;
        }
        // What remains of `export default name`, and the second half of a JSX element.
        if parent.kind() == "export_statement"
            || outer.iter().any(|node| node.kind() == "jsx_closing_element")
        {
            return None;
        }
        let (usage, shape) = if parent.kind() == "token_tree" {
            (self.usage_in_macro(name), "inside a macro".to_owned())
        } else {
            self.usage_and_shape(&chain)
        };
        let enclosing = self.enclosing(outer);
        let function = enclosing.filter(|&node| self.is_named_function(node));
        Some(Use {
            usage,
            shape,
            enclosing: enclosing.map(|node| node.start_byte()),
            function_lines: function.map(|node| row(node.start_position())..=row(node.end_position())),
        })
    }

    /// Whether the definition whose name is at `position` lives only inside a function. Named
    /// functions and types, and their members, stand for themselves however they are nested.
    pub fn is_function_local(&self, position: Position) -> bool {
        let chain = self.chain(position);
        let [outer @ .., parent, name] = chain.as_slice() else { return false };
        let is_declared = self.is_declared_name(*name, *parent);
        if is_declared && (self.is_named_function(*parent) || self.is_type(*parent)) {
            return false;
        }
        let in_type = outer.iter().rev().take_while(|&&node| !self.is_type(node));
        let around = in_type.filter(|&&node| self.is_function(node)).count();
        // `self.x = 1` and `constructor(private x)` declare fields from inside a method.
        let declares_field = self.receiver(*name, *parent).is_some() || is_parameter_property(*parent);
        self.is_function(*parent) && !is_declared || around > usize::from(declares_field)
    }

    /// Whether the name at `position` declares a function, a type or a type's member.
    pub fn declares_item(&self, position: Position) -> bool {
        let chain = self.chain(position);
        let [outer @ .., parent, name] = chain.as_slice() else { return false };
        let is_member = self.grammar.defines(parent.kind()) || self.receiver(*name, *parent).is_some();
        self.grammar.functions.contains(&parent.kind())
            || self.is_type(*parent)
            || is_member && outer.iter().any(|&node| self.is_type(node))
    }

    pub fn is_parameter_property(&self, position: Position) -> bool {
        matches!(self.chain(position).as_slice(), [.., parent, _] if is_parameter_property(*parent))
    }

    pub fn is_in_import(&self, position: Position) -> bool {
        self.chain(position).iter().any(|node| self.grammar.imports.contains(&node.kind()))
    }

    /// The nodes from the root down to the token at `position`.
    fn chain(&self, position: Position) -> Vec<Node<'_>> {
        let root = self.tree.root_node();
        let start = (position.line as usize).checked_sub(1).and_then(|line| self.line_starts.get(line));
        let byte = start.map(|start| start + position.column as usize);
        let Some(leaf) = byte.and_then(|byte| root.descendant_for_byte_range(byte, byte + 1)) else {
            return Vec::new();
        };
        let down = |node: &Node<'_>| *node != leaf;
        let mut chain = vec![root];
        while let Some(child) =
            chain.last().copied().filter(down).and_then(|node| node.child_with_descendant(leaf))
        {
            chain.push(child);
        }
        chain
    }

    fn text_of(&self, node: Node<'_>) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn is_function(&self, node: Node<'_>) -> bool {
        node.is_named()
            && (self.grammar.functions.contains(&node.kind()) || self.grammar.closures.contains(&node.kind()))
    }

    /// A method of an object literal is not one: the literal may have no name.
    fn is_named_function(&self, node: Node<'_>) -> bool {
        self.grammar.functions.contains(&node.kind())
            && node.parent().is_none_or(|parent| parent.kind() != "object")
    }

    fn is_type(&self, node: Node<'_>) -> bool {
        self.grammar.types.contains(&node.kind())
    }

    fn is_declared_name(&self, name: Node<'_>, parent: Node<'_>) -> bool {
        self.grammar.defines(parent.kind()) && parent.child_by_field_name("name") == Some(name)
    }

    fn is_not_code(&self, node: Node<'_>) -> bool {
        let kind = node.kind();
        kind.ends_with("comment")
            || self.grammar.imports.contains(&kind)
            || kind.ends_with("assignment") && self.text_of(node).starts_with("__all__")
    }

    fn receiver<'tree>(&self, name: Node<'tree>, parent: Node<'tree>) -> Option<Node<'tree>> {
        let &(_, receiver, field) = self.grammar.members.iter().find(|member| member.0 == parent.kind())?;
        parent.child_by_field_name(receiver).filter(|_| parent.child_by_field_name(field) == Some(name))
    }

    fn is_member(&self, node: Node<'_>) -> bool {
        self.grammar.members.iter().any(|member| member.0 == node.kind())
    }

    fn usage_and_shape(&self, chain: &[Node<'_>]) -> (Usage, String) {
        let mut depth = chain.len() - 1;
        // In C#, `f<T>` is one name, and `a?.f` has its member in a node of its own.
        depth -= usize::from(chain[depth - 1].kind() == "generic_name");
        let receiver = self.receiver(chain[depth], chain[depth - 1]);
        depth -= usize::from(receiver.is_some());
        let is_last_of = |depth: usize, kind| {
            depth > 1 && chain[depth - 1].kind() == kind && chain[depth].next_named_sibling().is_none()
        };
        depth -= usize::from(is_last_of(depth, "conditional_access_expression"));
        depth -= usize::from(is_last_of(depth, "scoped_type_identifier"));
        while depth > 1
            && self.grammar.wrappers.contains(&chain[depth - 1].kind())
            && chain[depth - 1].named_child(0) == Some(chain[depth])
        {
            depth -= 1;
        }
        let (callee, holder) = (chain[depth], chain[depth.saturating_sub(1)]);
        let is = |field| holder.child_by_field_name(field) == Some(callee);
        let usage = match holder.kind() {
            "decorator" | "attribute" | "annotation" | "marker_annotation" if !self.is_member(holder) => {
                Usage::ImplicitCall
            }
            "jsx_opening_element" | "jsx_self_closing_element" if is("name") => {
                // A lower-case tag is an element of the host, not a component.
                let is_component = receiver.is_some() || self.text_of(callee).starts_with(char::is_uppercase);
                if is_component { Usage::ImplicitCall } else { Usage::Reference }
            }
            kind if self.grammar.calls.iter().any(|&(call, field)| call == kind && is(field)) => Usage::Call,
            _ => Usage::Reference,
        };
        let shape = match receiver {
            Some(receiver) => format!("member of {}", self.describe(receiver)),
            None if usage == Usage::Call => "bare name".to_owned(),
            None => format!("bare name in {}", holder.kind()),
        };
        (usage, shape)
    }

    fn describe<'tree>(&self, receiver: Node<'tree>) -> &'tree str {
        let (kind, text) = (receiver.kind(), self.text_of(receiver));
        let is_self = |text: &str| matches!(text, "self" | "this" | "cls" | "Self");
        if is_self(text) {
            "self"
        } else if matches!(text, "super" | "super()") {
            "super"
        } else if kind.ends_with("identifier") && receiver.child_count() == 0 {
            "a name"
        } else if self.grammar.calls.iter().any(|call| call.0 == kind) {
            "a call"
        } else if self.is_member(receiver) {
            if text.split('.').next().is_some_and(is_self) { "a member of self" } else { "a member" }
        } else {
            kind
        }
    }

    /// Macro arguments are only tokens, so what follows the name decides.
    fn usage_in_macro(&self, name: Node<'_>) -> Usage {
        let mut rest = self.text.get(name.end_byte()..).unwrap_or_default().trim_start();
        if let Some(arguments) = rest.strip_prefix("::<") {
            let mut depth = 1;
            let end = arguments.find(|character| {
                depth += i32::from(character == '<') - i32::from(character == '>');
                depth == 0
            });
            rest = end.map_or("", |end| &arguments[end + 1..]);
        }
        if ["(", "!(", "![", "!{", "! {"].iter().any(|start| rest.starts_with(start)) {
            Usage::Call
        } else {
            Usage::Reference
        }
    }

    /// The innermost definition that is not local. Code outside all definitions belongs to the
    /// innermost callback that follows a string, as a test's or a route's does.
    fn enclosing<'tree>(&self, outer: &[Node<'tree>]) -> Option<Node<'tree>> {
        let item = outer.iter().rposition(|&node| self.is_named_function(node) || self.is_type(node));
        let within = &outer[item.unwrap_or(0)..];
        let first_function = within.iter().position(|&node| self.is_function(node));
        let visible = &within[..first_function.map_or(within.len(), |place| place + 1)];
        let definition = visible.iter().rev().find(|node| self.grammar.defines(node.kind()));
        definition.copied().or_else(|| {
            let is_titled = |arguments: Node<'_>| {
                arguments.named_child(0).is_some_and(|title| title.kind().ends_with("string"))
            };
            outer
                .windows(2)
                .rev()
                .find(|pair| self.is_function(pair[1]) && is_titled(pair[0]))
                .map(|pair| pair[1])
        })
    }
}

fn is_parameter_property(parameter: Node<'_>) -> bool {
    parameter.kind().ends_with("_parameter")
        && parameter
            .children(&mut parameter.walk())
            .any(|child| matches!(child.kind(), "accessibility_modifier" | "readonly"))
}

fn row(point: tree_sitter::Point) -> u32 {
    point.row as u32 + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses `marked` and gives the position after its `^`.
    fn marked(path: &str, marked: &str) -> (SourceFile, Position) {
        let (before, after) = marked.split_once('^').unwrap();
        let file = SourceFile::parse(path, Grammar::of(path).unwrap(), &format!("{before}{after}")).unwrap();
        let column = before.rsplit('\n').next().unwrap().len() as u32;
        (file, Position { line: before.matches('\n').count() as u32 + 1, column })
    }

    #[test]
    fn calls_are_told_from_references_and_from_what_is_neither() {
        use Usage::{Call, ImplicitCall, Reference};
        for (path, source, expected) in [
            ("a.go", "package a\nfunc f() { a.b.^c(1) }", Some(Call)),
            ("a.go", "package a\nfunc f() { a.^b.c(1) }", Some(Reference)),
            ("a.go", "package a\nfunc f() { ^g[int](1) }", Some(Call)),
            ("a.go", "package a\nfunc f() { ^table[0](1, 2) }", Some(Reference)),
            ("a.go", "package a\n// ^f() is here\nfunc f() {}", None),
            ("a.cs", "class A { void F() { a?.^G<T>(1); } }", Some(Call)),
            ("a.cs", "class A { void F() { a.G<^T>(1); } }", Some(Reference)),
            ("a.java", "class A { void f() { new a.^B<>(); } }", Some(Call)),
            ("a.java", "class A { void f() { ^a.g(); } }", Some(Reference)),
            ("a.py", "run(^f)", Some(Reference)),
            ("a.py", "print(*^f(1))", Some(Call)),
            ("a.py", "@a.^b\ndef f(): pass", Some(ImplicitCall)),
            ("a.py", "def f(x: \"^Cart\"): pass", Some(Reference)),
            ("a.py", "def ^f(): pass", None),
            ("a.py", "from a import ^f", None),
            ("a.py", "__all__ = [\"^f\"]", None),
            ("a.ts", "new a.^B<T>()", Some(Call)),
            ("a.ts", "a?.^b!(1)", Some(Call)),
            ("a.ts", "async function g() { await ^f<T>(1) }", Some(Call)),
            ("a.ts", "export { ^f }", None),
            ("a.ts", "export default ^f", None),
            ("a.ts", "export const x = ^f()", Some(Call)),
            ("a.tsx", "const x = <^Cart a={1} />", Some(ImplicitCall)),
            ("a.tsx", "const x = <Cart></^Cart>", None),
            ("a.rs", "fn f() { a::^b::<T>(1); }", Some(Call)),
            ("a.rs", "fn f() { assert!(a.^b::<Vec<T>>(1)); }", Some(Call)),
            ("a.rs", "fn f() { assert!(^a != (1)); }", Some(Reference)),
            ("a.rs", "fn f() { a ^+ b; }", None),
        ] {
            let (file, position) = marked(path, source);
            assert_eq!(file.use_at(position).map(|found| found.usage), expected, "{source}");
        }
    }

    #[test]
    fn nested_declarations_and_fields_set_in_a_method_are_not_local() {
        for (path, source, expected) in [
            ("a.py", "def ^f(): pass", false),
            ("a.py", "def f():\n  def ^g(): pass", false),
            ("a.py", "def f():\n  ^g = lambda: 1", true),
            ("a.py", "class A:\n  def f(self):\n    ^x = 1", true),
            ("a.ts", "function f() { return { ^g() {} } }", true),
            ("a.py", "class A:\n  def f(self):\n    self.^x = 1", false),
            ("a.py", "def t():\n  class A:\n    def f(self):\n      self.^x = 1", false),
            ("a.ts", "class A { constructor(private ^x: X) {} }", false),
            ("a.ts", "class A { constructor(^x: X) {} }", true),
            ("a.ts", "const f = ^x => 1", true),
            ("a.go", "package a\nfunc f() { var t struct { ^x int } }", true),
        ] {
            let (file, position) = marked(path, source);
            assert_eq!(file.is_function_local(position), expected, "{source}");
        }
    }

    #[test]
    fn a_closure_belongs_to_its_function_and_a_test_to_itself() {
        let enclosing = |source| {
            let (file, position) = marked("a.ts", source);
            file.use_at(position).unwrap().enclosing
        };
        assert_eq!(enclosing("function f() { on('x', () => ^g()) }"), Some(0));
        assert_eq!(enclosing("describe('a', () => { it('b', () => ^g()) })"), Some(30));
        assert_eq!(enclosing("function f() { function h() { const x = ^g() } }"), Some(15));
        assert_eq!(enclosing("^g()"), None);
    }
}
