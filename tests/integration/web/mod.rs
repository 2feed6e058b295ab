//! The web page in a real browser, and the pictures that it shares with the command line.

mod browser;
mod incident;
mod pictures;
mod running;

use chrono::TimeDelta;

use crate::queries::spans::{CLIENT, SERVER, Spans};
use crate::support::{Backend, Sandbox};

/// Markup, quotes, and a mark that would reverse the text after it.
const HOSTILE: &str = "<img src=x onerror=alert(1)>\"'&amp;]]><\u{202e}";

const LINKS: &str = r#"
[links]
source = "https://git.example/{repo}/blob/{commit}/{path}#L{line}"
trace = "https://traces.example/trace/{trace_id}"
"#;

/// The example shop with its traces, and with link templates.
fn shop(backend: Backend) -> Sandbox {
    let sandbox = Sandbox::new(backend);
    sandbox.ok(&["demo", "--keep", ".", "--db", &sandbox.db()]);
    replace(&sandbox, "blastline.toml", "shop\"\n", &format!("shop\"\n{LINKS}"));
    sandbox
}

#[track_caller]
fn replace(sandbox: &Sandbox, path: &str, old: &str, new: &str) {
    let text = std::fs::read_to_string(sandbox.root().join(path)).unwrap();
    assert!(text.contains(old), "{text}");
    sandbox.write(path, text.replacen(old, new, 1));
}

/// 200 services: ten teams of 19 that call their own, and ten that all teams share. `name` gives
/// each its name from its team and its place there. `3, 7` fails, and `0, 18` was last called 12 days ago, in staging.
fn fleet(name: impl Fn(usize, usize) -> String) -> Sandbox {
    let (sandbox, mut spans) = (Sandbox::new(Backend::Sqlite), Spans::new());
    let now = spans.time;
    for (team, place) in (0..10).flat_map(|team| (1..19).map(move |place| (team, place))) {
        let is_old = (team, place) == (0, 18);
        spans.time = now - TimeDelta::days(if is_old { 12 } else { 0 });
        spans.environment = Some(if is_old { "staging" } else { "production" });
        let (front, middle, own) = (name(team, 0), name(team, (place - 1) / 4), name(team, place));
        let mut parent = spans.request(&front, "GET /home");
        if middle != front {
            parent = spans.call(&front, parent, &middle, "GET /work");
        }
        spans.failing = (team, place) == (3, 7);
        let served = spans.call(&middle, parent, &own, "GET /work");
        spans.failing = false;
        spans.call(&own, served, &name(10, (team + place) % 10), "GET /shared");
        if place == 1 && team > 0 {
            spans.call(&own, served, &name((team - 1) / 3, 0), "GET /partner");
        }
    }
    spans.ingest(&sandbox);
    sandbox
}

fn namespaced(team: usize, place: usize) -> String {
    format!("team{team}/s{team}x{place}")
}

/// [`HOSTILE`] as a service, a route, a topic, a host's path, a file, a test's title and an environment.
fn hostile() -> Sandbox {
    let code = format!(
        "export function total() {{ return 1; }}\ntest({}, () => {{ total(); }});\n",
        serde_json::to_string(HOSTILE).unwrap()
    );
    let files = [
        (&*format!("shop/{HOSTILE}.test.js"), &*code),
        ("blastline.toml", &*LINKS.to_owned()),
        (&*format!("shop/{HOSTILE}.py"), "def broken(:\n"),
    ];
    let (sandbox, mut spans) = (Sandbox::with_files(Backend::Sqlite, &files), Spans::new());
    sandbox.ok(&["index"]);
    (spans.environment, spans.failing) = (Some(HOSTILE), true);
    let (front, route) = (format!("front{HOSTILE}"), format!("/{HOSTILE}"));
    let request =
        spans.span(&front, None, SERVER, "GET", &[("http.request.method", "GET"), ("http.route", &route)]);
    let served = spans.call(&front, request, "back", "GET /stock");
    spans.message("back", served, &format!("topic{HOSTILE}"), "mailer");
    spans.span(
        "back",
        Some(served),
        CLIENT,
        "query",
        &[("db.system.name", "redis"), ("db.namespace", HOSTILE)],
    );
    spans.ingest(&sandbox);
    sandbox
}
