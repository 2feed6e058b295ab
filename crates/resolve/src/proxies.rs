//! Writes what code says of the network around it: the rules of its proxies, and the names of its services.

use blastline_model::graph::{FileIndex, NodeFlags};
use blastline_model::names::squeezed;
use blastline_model::{NodeKind, Port, paths, secrets};

use crate::builder::{GraphBuilder, NewNode};
use crate::frameworks::{NamedUnit, ProxyRule, Wiring};

pub(crate) fn write(wiring: &Wiring, builder: &mut GraphBuilder) {
    for ProxyRule { file, extent, rule } in &wiring.proxies {
        let (file, name) = (FileIndex(*file), rule.to_string());
        let node = builder.add(NewNode {
            file,
            kind: NodeKind::ProxyRule,
            name: &name,
            qualified: &name,
            disambiguator: "",
            extent: *extent,
            owner: None,
            flags: NodeFlags::empty(),
            serves: None,
        });
        builder.graph.nodes[node.get()].port = Some(Box::new(Port::Forwards(Box::new(rule.clone()))));
    }
    for NamedUnit { file, project, host } in &wiring.names {
        let path = paths::join(
            paths::folder(&builder.graph.file(FileIndex(*file)).path),
            &project.replace('\\', "/"),
        );
        let folders = path
            .iter()
            .flat_map(|it| [it.as_str(), paths::folder(it)])
            .filter(|_| project.contains(['/', '\\']));
        let units = &mut builder.graph.units;
        let at_path = folders.filter_map(|folder| units.iter().position(|it| it.folder == folder)).next();
        if let Some(unit) =
            at_path.or_else(|| units.iter().position(|it| squeezed(&it.name) == squeezed(project)))
        {
            units[unit].hosts.push(secrets::host(host).to_ascii_lowercase());
        }
    }
}
