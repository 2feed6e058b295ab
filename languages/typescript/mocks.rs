//! Manual mocks: `jest.mock("./clock")` makes the code under test load `./__mocks__/clock` instead.

use blastline_lang::{Lowering, Node, unquoted};
use blastline_model::code::{DefId, EVERY_DEFINITION, ExprId, ImportStyle, Traits};

/// Starts the specifier of a module's manual mock.
pub(super) const MOCK_OF: &str = "./__mocks__:";

/// A call that gives no factory imports the mock, if there is one.
pub(super) fn call<'t>(cx: &mut Lowering<'t>, node: Node<'t>) {
    let is_mock = matches!(
        node.field("function").map(Node::text),
        Some("jest.mock" | "jest.doMock" | "vi.mock" | "vi.doMock")
    );
    let Some(arguments) = node.field("arguments").filter(|it| is_mock && it.children().count() == 1) else {
        return;
    };
    if let Some(module) = arguments.descendants().find(|it| it.is("string")) {
        cx.import(&format!("{MOCK_OF}{}", unquoted(module.text())), ImportStyle::Static, node);
    }
}

/// Mocks are hoisted, so each test of the file may run each of them.
pub(super) fn file<'t>(cx: &mut Lowering<'t>, node: Node<'t>) -> ExprId {
    cx.visit(node.children());
    let mocks = cx.code.imports.iter().filter(|it| it.specifier.starts_with(MOCK_OF));
    for mock in mocks.map(|it| it.expression).collect::<Vec<_>>() {
        let defs = (0..cx.code.definitions.len()).map(DefId::new);
        let tests: Vec<_> = defs.filter(|&it| cx.code.definition(it).is(Traits::TEST_CASE)).collect();
        for user in tests.iter().copied().map(Some).chain(tests.is_empty().then_some(None)) {
            cx.within = user;
            cx.implicit(mock, EVERY_DEFINITION);
        }
    }
    cx.within = None;
    ExprId::UNKNOWN
}
