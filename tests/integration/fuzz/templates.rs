//! Templates, in each of their syntaxes.

use blastline_source::files::extract;

use super::fuzz;
use crate::fixtures::{load_all, resolve};

#[test]
fn templates() {
    let (mut repositories, mut places, mut seeds) = (Vec::new(), Vec::new(), Vec::new());
    for fixture in load_all(&["tests/fixtures/code/callbacks"]) {
        let facts = fixture.facts(|text| text.into());
        for (file, (_, text)) in
            fixture.files.into_iter().enumerate().filter(|it| facts[it.0].template.is_some())
        {
            places.push((repositories.len(), file));
            seeds.push(text);
        }
        repositories.push(facts);
    }
    fuzz("templates", 600, &seeds, |seed, bytes| {
        let (repository, file) = places[seed];
        let mut facts = repositories[repository].clone();
        facts[file] = extract(&facts[file].path, bytes);
        assert!(facts[file].problems.iter().all(|it| !it.reason.contains("parser failed")));
        resolve(&facts);
        facts[file].template.iter().flat_map(|it| &it.parts).any(|part| !part.uses.is_empty())
    });
}
