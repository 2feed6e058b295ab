//! What a new version of an OpenAPI document breaks for the clients of the old.
//!
//! A client breaks when something that it may use is gone or has another type, when a request must hold more
//! than it did, or when a response may hold less.

use super::{Place, Problems};
use crate::files::document::Value;

const METHODS: &[&str] = &["get", "put", "post", "delete", "options", "head", "patch", "trace"];
/// How many schemas are compared for one operation, which also ends a cycle of references.
const MAX_SCHEMAS: usize = 2000;
const MAX_DEPTH: u8 = 24;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Request,
    Response,
}

struct Comparison<'a, 'p> {
    roots: [&'a Value; 2],
    problems: &'p mut Problems,
    operation: String,
    /// The schemas that were compared for this operation.
    seen: Vec<(&'a Value, Direction)>,
}

pub(super) fn compare(before: &Value, after: &Value, problems: &mut Problems) {
    let mut comparison =
        Comparison { roots: [before, after], problems, operation: String::new(), seen: Vec::new() };
    // Without the names of its parameters. `/users/{id}:stats` is not `/users/{id}`.
    let shape = |path: &str| Vec::from_iter(path.split(['{', '}']).step_by(2)).join("{}");
    let paths: std::collections::BTreeMap<_, _> =
        after["paths"].entries().map(|(path, item)| (shape(path), item)).collect();
    for (path, old_item) in before["paths"].entries() {
        for (method, old) in old_item.entries().filter(|it| METHODS.contains(&it.0)) {
            (comparison.operation, comparison.seen) =
                (format!("{} {path}", method.to_ascii_uppercase()), Vec::new());
            match Some(&after["paths"][path]).filter(|it| it.exists()).or(paths.get(&shape(path)).copied()) {
                // It is in another file, which is not read here.
                Some(item) if item["$ref"].exists() => {}
                Some(item) if item[method].exists() => {
                    comparison.operation([old_item, old], [item, &item[method]])
                }
                _ => comparison.add("is removed".to_owned(), Place::Base(old.first_line)),
            }
        }
    }
}

/// What a `$ref` within the document leads to, or else the value itself.
fn resolved<'a>(root: &'a Value, value: &'a Value) -> &'a Value {
    let next = |value: &&'a Value| {
        Some(value["$ref"].text()?.strip_prefix("#/")?.split('/').fold(root, |it, key| &it[key]))
    };
    std::iter::successors(Some(value), next).take(MAX_DEPTH.into()).last().unwrap_or(value)
}

fn is_required(value: &Value) -> bool {
    value["required"].text() == Some("true")
}

/// A schema, and those that it is made of.
fn parts<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    let (mut parts, mut next) = (vec![resolved(root, schema)], 0);
    while let Some(&part) = parts.get(next).filter(|_| next < usize::from(MAX_DEPTH)) {
        parts.extend(part["allOf"].items().iter().map(|it| resolved(root, it)));
        next += 1;
    }
    parts
}

impl<'a> Comparison<'a, '_> {
    fn add(&mut self, reason: String, place: Place) {
        self.problems.push((self.operation.clone(), reason, place));
    }

    /// Each side is the path's item and the operation in it.
    fn operation(&mut self, old: [&'a Value; 2], new: [&'a Value; 2]) {
        let [was, is] = self.roots;
        let parameters = |root, holders: [&'a Value; 2]| {
            let all =
                holders.into_iter().flat_map(|it| it["parameters"].items()).map(|it| resolved(root, it));
            Vec::from_iter(all.filter(|it| it["in"].text() != Some("path")))
        };
        let is_same = |left: &Value, right: &Value| {
            ["name", "in"].iter().all(|&key| left[key].text() == right[key].text())
        };
        let (before, after) = (parameters(was, old), parameters(is, new));
        for &parameter in &after {
            let (name, earlier) = (
                parameter["name"].text().unwrap_or_default(),
                before.iter().find(|it| is_same(it, parameter)),
            );
            if is_required(parameter) && !earlier.is_some_and(|it| is_required(it)) {
                self.add(format!("now requires the parameter `{name}`"), Place::Head(parameter.first_line));
            }
            if let Some(&earlier) = earlier {
                self.schema(
                    earlier["schema"].or(earlier),
                    parameter["schema"].or(parameter),
                    name,
                    Direction::Request,
                    MAX_DEPTH,
                );
            }
        }
        for gone in before.iter().filter(|it| !after.iter().any(|other| is_same(it, other))) {
            let name = gone["name"].text().unwrap_or_default();
            self.add(format!("no longer takes the parameter `{name}`"), Place::Base(gone.first_line));
        }

        let (old_body, new_body) =
            (resolved(was, &old[1]["requestBody"]), resolved(is, &new[1]["requestBody"]));
        if is_required(new_body) && !is_required(old_body) {
            self.add("now requires a body".to_owned(), Place::Head(new_body.first_line));
        }
        self.content(old_body, new_body, Direction::Request);
        for (status, response) in old[1]["responses"].entries().filter(|it| it.0.starts_with('2')) {
            match &new[1]["responses"][status] {
                now if now.exists() => {
                    self.content(resolved(was, response), resolved(is, now), Direction::Response)
                }
                _ => self.add(format!("no longer answers with {status}"), Place::Base(response.first_line)),
            }
        }
    }

    fn content(&mut self, old: &'a Value, new: &'a Value, direction: Direction) {
        self.schema(&old["schema"], &new["schema"], "", direction, MAX_DEPTH);
        for (media, body) in old["content"].entries().filter(|_| !new["$ref"].exists()) {
            match &new["content"][media] {
                now if now.exists() => self.schema(&body["schema"], &now["schema"], "", direction, MAX_DEPTH),
                _ => self.add(
                    format!("no longer has `{media}` in its {}", direction.name()),
                    Place::Base(body.first_line),
                ),
            }
        }
    }

    /// `path` names the schema within its request or response, as `pets.name` does.
    fn schema(&mut self, old: &'a Value, new: &'a Value, path: &str, direction: Direction, depth: u8) {
        let (before, after) = (parts(self.roots[0], old), parts(self.roots[1], new));
        let is_seen = self.seen.iter().any(|it| std::ptr::eq(it.0, before[0]) && it.1 == direction);
        let is_opaque = |part: &&Value| {
            !part.exists() || ["$ref", "oneOf", "anyOf"].iter().any(|&key| part[key].exists())
        };
        if depth == 0 || self.seen.len() >= MAX_SCHEMAS || before.iter().chain(&after).any(is_opaque) {
            return;
        }
        let (whole, here) = (direction.name(), Place::Head(after[0].first_line));
        let subject =
            if path.is_empty() { format!("its {whole}") } else { format!("`{path}` in its {whole}") };
        let listed =
            |parts: &[&'a Value], key: &str| Vec::from_iter(parts.iter().flat_map(|&it| it[key].texts()));
        // What the sender may give, the receiver must take.
        let (given, taken) =
            if direction == Direction::Request { (&before, &after) } else { (&after, &before) };
        let (given_types, taken_types) = (listed(given, "type"), listed(taken, "type"));
        let is_taken =
            |it: &&str| taken_types.contains(it) || *it == "integer" && taken_types.contains(&"number");
        if !taken_types.is_empty() && !given_types.iter().all(is_taken) {
            let [was, is] = [&before, &after].map(|it| listed(it, "type").join(" or "));
            return self.add(format!("changes {subject} from `{was}` to `{is}`"), here);
        }
        if is_seen {
            return;
        }
        self.seen.push((before[0], direction));
        let is_nullable = |parts: &[&Value]| parts.iter().any(|it| it["nullable"].text() == Some("true"));
        if is_nullable(given) && !is_nullable(taken) && !taken_types.contains(&"null") {
            self.add(format!("changes whether {subject} may be null"), here);
        }
        let values = listed(&after, "enum");
        if let Some(gone) =
            listed(&before, "enum").iter().find(|it| !values.is_empty() && !values.contains(it))
        {
            self.add(format!("no longer has the value `{gone}` for {subject}"), here);
        }

        let within = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        let property = |name: &str| after.iter().map(|&it| &it["properties"][name]).find(|it| it.exists());
        let promised = listed(given, "required");
        for name in listed(taken, "required").into_iter().filter(|it| !promised.contains(it)) {
            let reason = match direction {
                Direction::Request => format!("now requires `{}` in its request", within(name)),
                Direction::Response => format!("may now leave `{}` out of its response", within(name)),
            };
            if let Some(property) = property(name).filter(|it| it["readOnly"].text() != Some("true")) {
                self.add(reason, Place::Head(property.first_line));
            }
        }
        for (name, old) in before.iter().flat_map(|&it| it["properties"].entries()) {
            match property(name) {
                Some(new) => self.schema(old, new, &within(name), direction, depth - 1),
                None => self.add(
                    format!("no longer has `{}` in its {whole}", within(name)),
                    Place::Base(old.first_line),
                ),
            }
        }
        self.schema(&before[0]["items"], &after[0]["items"], path, direction, depth - 1);
    }
}

impl Direction {
    fn name(self) -> &'static str {
        if self == Self::Request { "request" } else { "response" }
    }
}
