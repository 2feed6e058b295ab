//! Docker Compose.

use blastline_model::declared::{
    Address, Clue, Declarations, Reference, Resource, ResourceIndex, Role, Scope, Standing, Target,
};
use blastline_model::graph::EdgeFlags;
use blastline_model::{EdgeKind, NodeKind, paths};

use super::proxies::traefik::Labels;
use super::{beside, dotenv, settings};
use crate::files::document::Value;

/// Top-level sections, the word for one entry, and its kind.
const SECTIONS: [(&str, &str, NodeKind); 4] = [
    ("networks", "network", NodeKind::Resource),
    ("volumes", "volume", NodeKind::Resource),
    ("configs", "config", NodeKind::Config),
    ("secrets", "secret", NodeKind::Config),
];

/// In a file with more services, those on one network are joined only through the network's node.
const MAX_NEIGHBOURS: usize = 100;

pub(super) fn read(path: &str, documents: &[Value], out: &mut Declarations) {
    for root in documents {
        let describes_container =
            |(_, service): (_, &Value)| service["image"].exists() || service["build"].exists();
        if !paths::file_name(path).to_ascii_lowercase().contains("compose")
            && !root["services"].entries().any(describes_container)
        {
            continue;
        }
        for (section, word, kind) in SECTIONS {
            for (name, value) in root[section].entries() {
                let resource = out.add(
                    Resource::new(kind, format!("{word}/{name}"), value.extent()).at(address(word, name)),
                );
                if let Some(file) = value["file"].text().and_then(|file| beside(path, file)) {
                    out.refer(resource, EdgeKind::DependsOn, Target::File(vec![file]), value.first_line);
                }
            }
        }
        let extensions: Vec<_> = root.entries().filter(|(name, _)| name.starts_with("x-")).collect();
        for (name, value) in &extensions {
            out.add(Resource::new(NodeKind::Config, *name, value.extent()).at(extension_address(path, name)));
        }
        let labels = Labels::of(root["services"].entries().map(|(_, it)| it));
        for (name, value) in root["services"].entries() {
            let mut service = Service { path, value, index: out.add(workload(path, name, value)), out };
            service.environment();
            service.connections(root["services"].entries().nth(MAX_NEIGHBOURS).is_none());
            service.mounts();
            labels.add_rules(name, value, service.index, service.out);
            // An alias keeps its anchor's lines, which tells what was taken from where.
            for (name, extension) in &extensions {
                if value.descendants().any(|(_, it)| extension.extent().holds(it.first_line)) {
                    service.refer(EdgeKind::Configures, extension_address(path, name), value).role =
                        Role::Reversed;
                }
            }
        }
    }
}

fn address(word: &str, name: &str) -> Address {
    Address::new(&format!("compose {word}"), Scope::ANYWHERE, name)
}

fn extension_address(path: &str, name: &str) -> Address {
    Address::new("compose extension", Scope::Path(path.to_owned()), name)
}

fn workload(path: &str, name: &str, service: &Value) -> Resource {
    let build = &service["build"];
    let context = build["context"].text().or(build.text()).or(build.exists().then_some("."));
    let dockerfile = build["dockerfile"].text().unwrap_or("Dockerfile");
    let mut clues = Vec::new();
    clues.extend(context.and_then(|it| beside(path, &format!("{it}/{dockerfile}"))).map(Clue::Dockerfile));
    clues.extend(service["image"].string().map(Clue::Image));
    clues.push(Clue::Name(name.to_owned()));
    let mounted = mount_sources(service)
        .map(|(source, _)| source)
        .filter(|it| it.starts_with('.') && context.is_none());
    clues.extend(context.into_iter().chain(mounted).filter_map(|it| beside(path, it)).map(Clue::Folder));

    let aliases = service["networks"].entries().flat_map(|(_, network)| network["aliases"].texts());
    let hosts = [Some(name), service["container_name"].text(), service["hostname"].text()];
    let is_whole = ["image", "build", "extends"].iter().any(|key| service[key].exists());
    Resource {
        standing: if is_whole { Standing::Defines } else { Standing::Amends },
        labels: names(&service["networks"]).map(|(network, _)| membership(path, network)).collect(),
        hosts: hosts
            .into_iter()
            .flatten()
            .chain(aliases)
            .filter(|it| !it.contains('$'))
            .map(str::to_owned)
            .collect(),
        runs: vec![clues],
        has_ports: service["ports"].exists() || service["expose"].exists(),
        ..Resource::new(NodeKind::Workload, name, service.extent()).at(address("service", name))
    }
}

/// The label of the services that share `network` in this project.
fn membership(path: &str, network: &str) -> (String, String) {
    (network.to_owned(), paths::folder(path).to_owned())
}

/// The names in a list, or the keys of a map: Compose allows both nearly everywhere.
fn names(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let listed = value.items().iter().filter_map(|item| Some((item["source"].or(item).text()?, item)));
    listed.chain(value.entries())
}

fn mount_sources(service: &Value) -> impl Iterator<Item = (&str, &Value)> {
    names(&service["volumes"]).filter_map(|(mount, value)| Some((mount.split(':').next()?, value)))
}

struct Service<'a> {
    path: &'a str,
    value: &'a Value,
    index: ResourceIndex,
    out: &'a mut Declarations,
}

impl Service<'_> {
    fn refer(&mut self, kind: EdgeKind, target: impl Into<Target>, at: &Value) -> &mut Reference {
        self.out.refer(self.index, kind, target, at.first_line)
    }

    fn environment(&mut self) {
        let (path, service) = (self.path, self.value);
        let variable = |name: &str| dotenv::address(paths::folder(path), name);
        let listed = service["environment"].items().iter().filter_map(|item| {
            let text = item.text()?;
            Some(text.split_once('=').map_or((text, None, item), |(name, value)| (name, Some(value), item)))
        });
        for (name, value, at) in
            listed.chain(service["environment"].entries().map(|(name, it)| (name, it.text(), it)))
        {
            let key = settings::add_key(self.out, Some(self.index), name, value, at.extent());
            match value {
                Some(text) => settings::refer_to_variables(self.out, key, (text, at.first_line), variable),
                None => {
                    self.out.refer(key, EdgeKind::References, variable(name), at.first_line).role =
                        Role::Value
                }
            }
        }
        let others = service.entries().filter(|(key, _)| *key != "environment");
        for (_, value) in others.flat_map(|(_, value)| value.descendants()) {
            settings::refer_to_variables(
                self.out,
                self.index,
                (value.text().unwrap_or(""), value.first_line),
                variable,
            );
        }

        let everything = || Role::Environment { prefix: String::new() };
        for entry in service["env_file"].items() {
            if let Some(file) = entry["path"].or(entry).text().and_then(|file| beside(path, file)) {
                self.refer(EdgeKind::Configures, Target::File(vec![file]), entry).role = everything();
            }
        }
        let extends = &service["extends"];
        if let Some(base) = extends["service"].or(extends).text() {
            self.refer(EdgeKind::Configures, address("service", base), extends).role = everything();
        }
    }

    fn connections(&mut self, shows_neighbours: bool) {
        let service = self.value;
        let shared_stack = service["network_mode"].text().and_then(|mode| mode.strip_prefix("service:"));
        let others = ["depends_on", "links", "volumes_from"].iter().flat_map(|key| names(&service[key]));
        for (other, at) in others.chain(shared_stack.map(|name| (name, &service["network_mode"]))) {
            self.refer(
                EdgeKind::ConnectsTo,
                address("service", other.split(':').next().unwrap_or(other)),
                at,
            );
        }
        for (network, at) in names(&service["networks"]) {
            self.refer(EdgeKind::DependsOn, address("network", network), at);
            let neighbours =
                Target::Selected { scope: Scope::ANYWHERE, labels: vec![membership(self.path, network)] };
            if shows_neighbours {
                self.refer(EdgeKind::ConnectsTo, neighbours, at).flags = EdgeFlags::INERT;
            }
        }
    }

    fn mounts(&mut self) {
        let service = self.value;
        for (source, at) in mount_sources(service) {
            match beside(self.path, source) {
                Some(file) if source.starts_with('.') => {
                    _ = self.refer(EdgeKind::DependsOn, Target::File(vec![file]), at)
                }
                Some(_) => _ = self.refer(EdgeKind::DependsOn, address("volume", source), at),
                None => {}
            }
        }
        for (section, word) in [("configs", "config"), ("secrets", "secret")] {
            for (name, at) in names(&service[section]) {
                self.refer(EdgeKind::Configures, address(word, name), at).role = Role::Files;
            }
        }
    }
}
