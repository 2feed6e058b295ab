//! Broken and hostile source: the resolver must answer, and answer the same way every time.

use blastline_model::graph::{CodeGraph, Outcome};
use blastline_source::files;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::fixtures::{self, CODE, load_all};

type Sources = Vec<(String, String)>;
/// A file, where a piece of it starts, where a copy goes, its length, and whether it is copied or cut.
type Edit = (Index, Index, Index, usize, bool);

fn graph_of(sources: &Sources) -> CodeGraph {
    let resolve = || {
        let mut facts: Vec<_> =
            sources.iter().map(|(path, text)| files::extract(path, text.as_bytes())).collect();
        facts.sort_by(|left, right| left.path.cmp(&right.path));
        let failed = facts.iter().flat_map(|it| &it.problems).find(|it| it.reason.contains("parser failed"));
        assert_eq!(failed, None, "{sources:?}");
        fixtures::resolve(&facts)
    };
    // The engine gives its workers large stacks too.
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, resolve).unwrap().join().unwrap()
    })
}

#[test]
fn damaged_source_resolves_the_same_way_twice() {
    let repositories = load_all(CODE);
    let config = Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let edit = (any::<Index>(), any::<Index>(), any::<Index>(), 0..40usize, any::<bool>());
    let check = |(repository, edits): (Index, Vec<Edit>)| {
        let mut sources = repository.get(&repositories).files.clone();
        for (file, from, to, length, copies) in edits {
            let text = &mut file.get_mut(&mut sources).1;
            let boundary = |place: usize| text.floor_char_boundary(place);
            let start = boundary(from.index(text.len() + 1));
            let (cut, target) = (start..boundary(start + length), boundary(to.index(text.len() + 1)));
            if copies {
                text.insert_str(target, &format!("é{}", &text[cut]))
            } else {
                text.replace_range(cut, "")
            }
        }
        prop_assert!(graph_of(&sources) == graph_of(&sources));
        Ok(())
    };
    TestRunner::new(config).run(&(any::<Index>(), prop::collection::vec(edit, 1..12)), check).unwrap();
}

#[test]
fn cycles_and_explosions_leave_the_rest_of_a_file_readable() {
    let doubling: String = (0..60).map(|it| format!("type T{} = [T{it}, T{it}];\n", it + 1)).collect();
    let chain: String = (0..3000).map(|it| format!("def f{}(): return f{it}()\n", it + 1)).collect();
    let sources = [
        ("a.ts", "export * from './b'; export { x } from './b'; class A extends B {} class B extends A {}\ntype L<T> = L<L<T>>; declare const l: L<A>; l.no(); new A().no();\n".to_owned()),
        ("b.ts", format!("export * from './a'; import {{ x, y }} from './a'; export {{ x }}; x(); y();\ntype T0 = {{}};\n{doubling}declare const t: T60; t[0].no();\n")),
        ("c.py", format!("from c import z\nclass S(S): pass\nz(); S().no()\ndef f0(): return f3000()\n{chain}f3000().no()\n")),
        ("d.go", "package d\ntype A struct{ B }\ntype B struct{ *A }\ntype C C\nfunc f(a A, c C) { a.No(); c.No(); c() }\n".to_owned()),
        ("e.js", format!("const deep = {}1{};\n", "[\n".repeat(5000), "]\n".repeat(5000))),
        ("src/lib.rs", "use self::a as b; use self::b as a; struct D; impl D { fn deref(&self) -> D { D } } fn f(d: D) { a(); d.no(); }\n".to_owned()),
    ];
    let ending = |path: &str| match path.rsplit('.').next() {
        Some("py") => "def last(): last()\n",
        Some("go") => "func last() { last() }\n",
        Some("rs") => "fn last() { last() }\n",
        _ => "function last() { last() }\n",
    };
    let sources: Sources =
        sources.into_iter().map(|(path, text)| (path.to_owned(), text + ending(path))).collect();
    let graph = graph_of(&sources);
    let resolved = |name: &str| {
        graph.sites.iter().filter(|it| it.name == name && matches!(it.outcome, Outcome::Resolved(_))).count()
    };
    assert_eq!((resolved("last"), resolved("no"), resolved("No")), (sources.len(), 0, 0));
    assert!(
        graph
            .gaps
            .iter()
            .any(|gap| graph.file(gap.file).path == "e.js" && gap.reason.contains("nested too deeply"))
    );
}

#[test]
fn parts_that_are_shared_along_many_paths_are_read_once() {
    let spreads: String =
        (0..60).map(|it| format!("const r{} = {{ ...r{it}, ...r{it} }};\n", it + 1)).collect();
    let server = format!(
        "const grpc = require('@grpc/grpc-js');\nconst {{ CartService }} = require('./cart_grpc_pb');\nconst r0 = {{ get(call, reply) {{}} }};\n{spreads}new grpc.Server().addService(CartService, r60);\n"
    );
    let layer =
        |level: u32, argument: &str| Vec::from_iter((0..12).map(|it| format!("L{level}x{it}<{argument}>")));
    let mut lattice = "interface Base<T> { void on(T it); }\nclass Paid {}\n".to_owned();
    for level in 0..7 {
        let bases = if level == 0 { "Base<T>".to_owned() } else { layer(level - 1, "T").join(", ") };
        lattice.extend(layer(level, "T").iter().map(|it| format!("interface {it} extends {bases} {{}}\n")));
    }
    lattice += &format!(
        "class Ship implements {} {{ public void on(Paid it) {{}} }}\n",
        layer(6, "Paid").join(", ")
    );
    lattice += "class Shop { void pay(Base<Paid> next) { next.on(new Paid()); } }\n";
    let graph = graph_of(&vec![("Shop.java".to_owned(), lattice), ("server.js".to_owned(), server)]);
    assert!(graph.sites.iter().any(|it| it.name == "on" && matches!(it.outcome, Outcome::Resolved(_))));
    assert_eq!(graph.nodes.iter().filter(|it| it.kind == blastline_model::NodeKind::Rpc).count(), 1);
}
