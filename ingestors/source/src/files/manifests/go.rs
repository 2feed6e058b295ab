//! `go.mod` and `go.work`.

use blastline_model::manifest::{Ecosystem, Manifest};
use blastline_model::{Problem, paths};

use super::{code_lines, dependency};

pub(super) fn read(path: &str, text: &str, _: &mut Vec<Problem>) -> Manifest {
    let mut manifest = Manifest::new(Ecosystem::Go);
    manifest.marks_unit = paths::extension(path).eq_ignore_ascii_case("mod");
    let mut block = None;
    for (number, line) in code_lines(text, "//") {
        if let Some(directive) = line.strip_suffix('(') {
            block = Some(directive.trim());
            continue;
        }
        block = block.filter(|_| line != ")");
        let words =
            block.into_iter().chain(line.split_whitespace().map(|word| word.trim_matches(['"', '`'])));
        match words.collect::<Vec<_>>().as_slice() {
            ["module", name] => {
                (manifest.name, manifest.name_lines) = (Some((*name).to_owned()), Some((number, number)))
            }
            ["use", folder] => manifest.members.push((*folder).to_owned()),
            ["require", name, _] => manifest.dependencies.push(dependency(name, (number, number))),
            ["replace", name, rest @ ..] => {
                let target = rest.iter().skip_while(|word| **word != "=>").nth(1);
                let mut replaced = dependency(name, (number, number));
                replaced.local_path = target.filter(|it| it.starts_with('.')).map(|it| it.replace('\\', "/"));
                manifest.dependencies.push(replaced);
            }
            _ => {}
        }
    }
    let replaced: Vec<_> =
        manifest.dependencies.iter().filter(|it| it.local_path.is_some()).cloned().collect();
    for required in &mut manifest.dependencies {
        required.local_path =
            replaced.iter().find(|it| it.name == required.name).and_then(|it| it.local_path.clone());
    }
    manifest
}
