//! Stores and archives that other releases wrote. `tests/stores/record` makes those of a new format.

use std::fs;
use std::path::{Path, PathBuf};

use blastline_store::Part;
use serde_json::Value;

use super::sql::Sql;
use super::{assert_whole, stored};
use crate::support::{Backend, Sandbox, on_both_stores, project_root};

pub const NOW: [&str; 2] = ["--now", "2026-01-02T00:00:00Z"];
const QUESTIONS: [(&str, &[&str]); 3] =
    [("export", &["export"]), ("services", &["services"]), ("impact", &["impact", "reserve"])];

pub fn testdata() -> PathBuf {
    project_root().join("tests/stores/testdata")
}

/// One folder for each format, named after its number.
fn recordings() -> Vec<PathBuf> {
    let folders = fs::read_dir(testdata()).unwrap().map(|entry| entry.unwrap().path());
    folders.filter(|folder| folder.join("graph.db.zst").exists()).collect()
}

fn unpack(file: &Path) -> Vec<u8> {
    zstd::decode_all(fs::File::open(file).unwrap()).unwrap()
}

pub fn restore(recording: &Path, backend: Backend) -> Sandbox {
    let sandbox = Sandbox::new(backend);
    match &sandbox.database {
        Some(database) => database
            .execute(&String::from_utf8(unpack(&recording.join("postgres.sql.zst"))).unwrap())
            .unwrap(),
        None => {
            let files = Part::ALL.map(|part| (part.file(), recording.join(format!("{}.zst", part.file()))));
            for (name, packed) in files.iter().filter(|(_, packed)| packed.exists()) {
                sandbox.write(&format!("../db/{name}"), unpack(packed));
            }
        }
    }
    sandbox
}

/// Fields may have been added since, and each store has its own time of indexing and sample of traces.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (_, Value::Object(fields)) => fields
            .iter()
            .filter(|(name, _)| !["indexed_at", "trace_ids", "failed_trace_ids"].contains(&name.as_str()))
            .for_each(|(name, then)| assert_keeps(&now[name], then, &format!("{place}.{name}"))),
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_keeps(now, then, place))
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[track_caller]
fn assert_answers_as_recorded(sandbox: &Sandbox, recording: &Path) {
    for (name, question) in QUESTIONS {
        let file = recording.join(format!("{name}.json.zst"));
        let then = serde_json::from_slice(&unpack(&file)).unwrap();
        assert_keeps(&stored(sandbox, &[question, &NOW].concat()), &then, &file.display().to_string());
    }
    assert_whole(sandbox);
}

fn a_store_of_each_format_answers_as_it_did_and_can_be_updated(backend: Backend) {
    assert!(recordings().iter().any(|recording| recording.ends_with("1")));
    for recording in recordings() {
        let sandbox = restore(&recording, backend);
        assert_answers_as_recorded(&sandbox, &recording);

        sandbox.write("a.py", "def f(): ...\ndef g():\n    f()\n");
        assert_eq!(sandbox.json(&["index", "--repo", "store"])["generation"], 2);
        assert_eq!(stored(&sandbox, &["impact", "f"])["impacted"][0]["name"], "g");
        assert_whole(&sandbox);
    }
}

fn an_archive_of_each_format_is_imported(backend: Backend) {
    for recording in recordings().iter().filter(|recording| !recording.ends_with("1")) {
        let sandbox = Sandbox::new(backend);
        sandbox.ok(&["import", recording.join("archive.zst").to_str().unwrap()]);
        sandbox
            .ok(&[&["ingest", "traces", testdata().join("traces.jsonl").to_str().unwrap()], &NOW[..]]
                .concat());
        assert_answers_as_recorded(&sandbox, recording);
    }
}

fn a_store_with_either_half_newer_is_refused_untouched(backend: Backend) {
    for (file, table) in [("graph.db", "graph_migrations"), ("observations.db", "observations_migrations")] {
        // The other half is of the first format, and would be upgraded.
        let sandbox = restore(&testdata().join("1"), backend);
        sandbox.write("a.py", "");
        Sql::open(&sandbox, file).run(&format!("UPDATE {table} SET version = 1000"));
        let state = || {
            let halves = [("graph.db", "graph_migrations"), ("observations.db", "observations_migrations")];
            halves.map(|(file, table)| {
                (Sql::open(&sandbox, file).count(table), fs::read(Path::new(&sandbox.db()).join(file)).ok())
            })
        };
        let before = state();
        for command in ["index", "status", "gc"] {
            assert!(sandbox.fails(&[command]).contains("written by a newer Blastline (schema 1000"));
        }
        assert!(state() == before, "{file}");
    }
}

on_both_stores!(
    a_store_of_each_format_answers_as_it_did_and_can_be_updated,
    an_archive_of_each_format_is_imported,
    a_store_with_either_half_newer_is_refused_untouched,
);
