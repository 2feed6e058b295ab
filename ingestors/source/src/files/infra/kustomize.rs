//! `kustomization.yaml`.
//!
//! The folder's node imports what it includes. Each setting that changes the included objects is a
//! node apart, which configures them; were they one node, every object would reach all the others.

use blastline_model::declared::{
    Address, Bundle, Declarations, Filter, Resource, Role, Scope, Standing, Target,
};
use blastline_model::{EdgeKind, NodeKind, paths};

use super::kubernetes::{self, DEFAULT_NAMESPACE};
use super::{beside, settings};
use crate::files::document::{self, Value};

/// Settings that change every included object.
const TRANSFORMERS: &[&str] =
    &["namespace", "namePrefix", "nameSuffix", "commonLabels", "commonAnnotations", "labels"];

pub(super) fn read(path: &str, documents: &[Value], out: &mut Declarations) {
    let Some(root) = documents.first() else { return };
    let folder = Some(paths::folder(path)).filter(|folder| !folder.is_empty()).unwrap_or(".");
    let whole = out.add(
        Resource::new(NodeKind::Resource, format!("Kustomization/{folder}"), root.extent())
            .at(address(paths::folder(path))),
    );
    out.refer(whole, EdgeKind::Imports, Target::Bundled(Filter::Direct), root.first_line);

    let mut bundle = Bundle { namespace: root["namespace"].string(), ..Bundle::default() };
    for entry in ["resources", "bases", "components"].iter().flat_map(|key| root[key].items()) {
        let local = entry.text().filter(|it| !it.contains("?ref=") && !it.starts_with("github.com/"));
        let Some(included) = local.and_then(|it| beside(path, it)) else { continue };
        out.refer(whole, EdgeKind::DependsOn, address(&included), entry.first_line);
        let inside = ["kustomization.yaml", "kustomization.yml"].map(|name| paths::join(&included, name));
        let places: Vec<_> = inside.into_iter().flatten().chain([included]).collect();
        out.refer(whole, EdgeKind::DependsOn, Target::File(places.clone()), entry.first_line).required = true;
        bundle.includes.push(places);
    }

    let mut configure = |name: String, at: &Value, family: Option<String>, named: &Value, image: &Value| {
        let setting = out.add(Resource::new(NodeKind::ConfigKey, name, at.extent()).owned_by(whole));
        let filter = Filter::Matching { family, name: named.string(), image: image.string() };
        out.refer(setting, EdgeKind::Configures, Target::Bundled(filter), at.first_line);
        if let Some(file) = at["path"].text().and_then(|file| beside(path, file)) {
            out.refer(setting, EdgeKind::DependsOn, Target::File(vec![file]), at.first_line);
        }
    };
    let any = &Value::default();
    for (key, value) in root.entries().filter(|(key, _)| TRANSFORMERS.contains(key)) {
        configure(key.to_owned(), value, None, any, any);
    }
    let label = |section: &str, name: &Value| format!("{section}/{}", name.text().unwrap_or("*"));
    for image in root["images"].items() {
        configure(label("images", &image["name"]), image, None, any, &image["name"]);
    }
    for replicas in root["replicas"].items() {
        configure(
            label("replicas", &replicas["name"]),
            replicas,
            Some("Deployment".to_owned()),
            &replicas["name"],
            any,
        );
    }
    let patches =
        || ["patches", "patchesStrategicMerge", "patchesJson6902"].iter().flat_map(|key| root[key].items());
    for (patch, target) in
        patches().map(|patch| (patch, &patch["target"])).filter(|(_, target)| target.exists())
    {
        configure(label("patches", &target["name"]), patch, target["kind"].string(), &target["name"], any);
    }

    for patch in patches() {
        let written = patch["path"].or(&patch["patch"]).or(patch);
        match written.text() {
            Some(text) if !text.contains('\n') => bundle.patches.extend(beside(path, text)),
            Some(text) if !patch["target"].exists() => add_inline_patch(path, text, written.first_line, out),
            _ => {}
        }
    }
    for (section, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
        root[section].items().iter().for_each(|generator| add_generated(path, kind, generator, out));
    }
    out.bundle = Some(bundle);
}

fn address(folder: &str) -> Address {
    Address::new("Kustomization", Scope::Path(folder.to_owned()), "")
}

/// The patch is a block of text that starts after `line`.
fn add_inline_patch(path: &str, text: &str, line: u32, out: &mut Declarations) {
    for patch in document::yaml(&format!("{}{text}", "\n".repeat(line as usize)), &mut Vec::new()) {
        if let Some(index) = kubernetes::add_object(path, &patch, out) {
            out.resource(index).standing = Standing::Amends;
        }
    }
}

fn add_generated(path: &str, kind: &str, generator: &Value, out: &mut Declarations) {
    let Some(name) = generator["name"].text() else { return };
    let address = kubernetes::address(kind, generator["namespace"].text().unwrap_or(DEFAULT_NAMESPACE), name);
    let amends = matches!(generator["behavior"].text(), Some("merge" | "replace"));
    let config = out.add(Resource {
        standing: if amends { Standing::Amends } else { Standing::Defines },
        ..Resource::new(NodeKind::Config, format!("{kind}/{name}"), generator.extent()).at(address)
    });
    for literal in generator["literals"].items() {
        if let Some((key, value)) = literal.text().and_then(|text| text.split_once('=')) {
            let value = (kind == "ConfigMap").then(|| value.trim_matches(['"', '\'']));
            settings::add_key(out, Some(config), key, value, literal.extent());
        }
    }
    let variables = Role::Environment { prefix: String::new() };
    for (key, role) in [("envs", variables.clone()), ("env", variables), ("files", Role::Files)] {
        for entry in generator[key].items() {
            if let Some(file) = entry.text().and_then(|text| beside(path, text.rsplit('=').next()?)) {
                out.refer(config, EdgeKind::Configures, Target::File(vec![file]), entry.first_line).role =
                    role.clone();
            }
        }
    }
}
