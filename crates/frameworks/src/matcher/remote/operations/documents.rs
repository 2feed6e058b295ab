//! GraphQL documents, reduced to what joins a query to its resolvers.

use apollo_parser::Parser;
use apollo_parser::cst::{self, CstNode};

use crate::flow::HOLE;

pub(super) const ROOTS: [&str; 3] = ["Query", "Mutation", "Subscription"];
const FIRST_WORDS: &[&str] = &["query", "mutation", "subscription", "fragment", "type", "extend", "schema"];
/// What else a schema may start with.
const SCHEMA_WORDS: &[&str] = &["scalar", "enum", "input", "interface", "union", "directive"];
const MAX_NESTING: usize = 100;

#[derive(Default)]
pub(super) struct Document {
    /// Each field of an object type: that type, the field, and the type of its result.
    pub fields: Vec<(String, String, String)>,
    /// The types that stand for [`ROOTS`] under other names.
    pub roots: Vec<(String, &'static str)>,
    pub queries: Vec<Query>,
}

/// An operation or a fragment.
pub(super) struct Query {
    pub name: String,
    pub is_fragment: bool,
    /// The type that it selects from.
    pub on: String,
    pub selections: Vec<Selection>,
}

pub(super) enum Selection {
    Field(String, Vec<Selection>),
    /// With the type that they are for, if they are not for all.
    Inline(Option<String>, Vec<Selection>),
    Fragment(String),
}

/// The first name in a piece of syntax.
fn name_in(node: Option<impl CstNode>) -> Option<String> {
    Some(node?.syntax().descendants().find_map(cst::Name::cast)?.ident_token()?.text().to_owned())
}

fn root_of(operation: Option<cst::OperationType>) -> &'static str {
    match operation {
        Some(it) if it.mutation_token().is_some() => ROOTS[1],
        Some(it) if it.subscription_token().is_some() => ROOTS[2],
        _ => ROOTS[0],
    }
}

fn selections(set: Option<cst::SelectionSet>) -> Vec<Selection> {
    let read = |selection| match selection {
        cst::Selection::Field(it) => {
            Some(Selection::Field(name_in(it.name())?, selections(it.selection_set())))
        }
        cst::Selection::FragmentSpread(it) => name_in(it.fragment_name()).map(Selection::Fragment),
        cst::Selection::InlineFragment(it) => {
            Some(Selection::Inline(name_in(it.type_condition()), selections(it.selection_set())))
        }
    };
    set.iter().flat_map(cst::SelectionSet::selections).filter_map(read).collect()
}

/// A cheap test that most strings fail. `is_tagged` says that it was handed to something that takes documents.
pub(super) fn may_start_document(text: &str, is_tagged: bool) -> bool {
    let mut lines = text.lines().map(|it| it.trim_start_matches(|it: char| it.is_whitespace() || it == HOLE));
    let Some(first) = lines.find(|it| !it.is_empty() && !it.starts_with('#')) else { return false };
    let word = first.split(|it: char| !it.is_alphanumeric()).next().unwrap_or_default();
    is_tagged || FIRST_WORDS.contains(&word) || SCHEMA_WORDS.contains(&word) && text.contains("type ")
}

impl Document {
    /// Reads what it can, and says whether that was all.
    pub fn read(text: &str) -> (Self, bool) {
        let text = text.replace(HOLE, " ");
        let tree = Parser::new(&text).recursion_limit(MAX_NESTING).parse();
        let mut document = Self::default();
        tree.document().definitions().for_each(|it| document.add(it));
        (document, tree.errors().next().is_none())
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.queries.iter().all(|it| it.selections.is_empty())
    }

    fn add(&mut self, definition: cst::Definition) {
        match definition {
            cst::Definition::OperationDefinition(it) => self.queries.push(Query {
                name: name_in(it.name()).unwrap_or_default(),
                is_fragment: false,
                on: root_of(it.operation_type()).to_owned(),
                selections: selections(it.selection_set()),
            }),
            cst::Definition::FragmentDefinition(it) => self.queries.push(Query {
                name: name_in(it.fragment_name()).unwrap_or_default(),
                is_fragment: true,
                on: name_in(it.type_condition()).unwrap_or_default(),
                selections: selections(it.selection_set()),
            }),
            cst::Definition::ObjectTypeDefinition(it) => self.add_fields(it.name(), it.fields_definition()),
            cst::Definition::ObjectTypeExtension(it) => self.add_fields(it.name(), it.fields_definition()),
            cst::Definition::SchemaDefinition(it) => {
                let roots = it.root_operation_type_definitions();
                self.roots.extend(
                    roots.filter_map(|it| Some((name_in(it.named_type())?, root_of(it.operation_type())))),
                );
            }
            _ => {}
        }
    }

    fn add_fields(&mut self, owner: Option<cst::Name>, fields: Option<cst::FieldsDefinition>) {
        let Some((owner, fields)) = name_in(owner).zip(fields) else { return };
        let read = |it: cst::FieldDefinition| Some((owner.clone(), name_in(it.name())?, name_in(it.ty())?));
        self.fields.extend(fields.field_definitions().filter_map(read));
    }
}
