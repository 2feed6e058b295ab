//! XML as a tree of maps. An element's keys are its attributes and its children, and `""` for its text.

use roxmltree::{Document, Node};

use super::{Data, Lines, Value};

/// A map whose one key is the name of the root element.
pub(in crate::files) fn tree(document: &Document<'_>) -> Value {
    element(document.root(), &Lines::of(document.input_text()))
}

fn element(node: Node<'_, '_>, lines: &Lines) -> Value {
    let (first_line, last_line) = lines.spanning(node.range());
    let attributes = node.attributes().map(|it| {
        (
            it.name().to_owned(),
            Value { first_line, last_line: first_line, data: Data::Text(it.value().to_owned()) },
        )
    });
    let children = node
        .children()
        .filter(Node::is_element)
        .map(|it| (it.tag_name().name().to_owned(), element(it, lines)));
    let mut entries: Vec<_> = attributes.chain(children).collect();
    let text: String = node.children().filter(Node::is_text).filter_map(|it| it.text()).collect();
    if !text.trim().is_empty() {
        entries.push((String::new(), Value { first_line, last_line, data: Data::Text(text) }));
    }
    Value { first_line, last_line, data: Data::Map(entries) }
}
