//! Kubernetes objects, and the images that Skaffold builds for them.

use blastline_model::declared::{
    Address, Clue, Declarations, Reference, Resource, ResourceIndex, Role, Scope, Target,
};
use blastline_model::{EdgeKind, NodeKind};

use super::proxies::ingress;
use super::{beside, settings};
use crate::files::document::Value;

pub(super) const DEFAULT_NAMESPACE: &str = "default";

pub(super) fn read(path: &str, documents: &[Value], out: &mut Declarations) {
    for root in documents {
        if root["apiVersion"].text().is_some_and(|version| version.starts_with("skaffold/")) {
            let built = root["build"]["artifacts"].items().iter().filter_map(|artifact| {
                // Jib builds one module of the project in the context.
                let context = artifact["context"].text().unwrap_or(".");
                let module = artifact["jib"]["project"]
                    .text()
                    .unwrap_or(".")
                    .trim_start_matches(':')
                    .replace(':', "/");
                Some((artifact["image"].string()?, beside(path, &format!("{context}/{module}"))?))
            });
            out.images.extend(built);
        } else if root["kind"].text().is_some_and(|kind| kind.ends_with("List")) && root["items"].exists() {
            root["items"].items().iter().for_each(|item| _ = add_object(path, item, out));
        } else if let Some(object) = add_object(path, root, out) {
            ingress::read(root, documents, object, out);
        }
    }
}

pub(super) fn add_object(path: &str, value: &Value, out: &mut Declarations) -> Option<ResourceIndex> {
    let metadata = &value["metadata"];
    let (kind, name) = (value["kind"].text()?, metadata["name"].or(&metadata["generateName"]).text()?);
    let namespace = metadata["namespace"].text().filter(|it| !it.is_empty()).unwrap_or(DEFAULT_NAMESPACE);
    let spec = &value["spec"];
    // These have a controller make a Secret.
    let (family, known_as) = match kind {
        "SealedSecret" | "ExternalSecret" => ("Secret", spec["target"]["name"].text().unwrap_or(name)),
        "Certificate" => ("Secret", spec["secretName"].text().unwrap_or(name)),
        _ => (kind, name),
    };
    let template = match kind {
        "Pod" => value,
        _ => spec["jobTemplate"]["spec"]["template"].or(&spec["template"]),
    };
    let is_workload = template["spec"]["containers"].exists()
        || matches!(kind, "Deployment" | "StatefulSet" | "DaemonSet" | "Job" | "CronJob");
    let node_kind = match family {
        "ConfigMap" | "Secret" => NodeKind::Config,
        _ if is_workload => NodeKind::Workload,
        _ => NodeKind::Resource,
    };
    let index = out.add(Resource {
        qualifier: metadata["namespace"].string(),
        is_batch: matches!(kind, "Job" | "CronJob"),
        hosts: if kind == "Service" && !name.contains('$') { vec![name.to_owned()] } else { Vec::new() },
        ..Resource::new(node_kind, format!("{kind}/{name}"), value.extent())
            .at(address(family, namespace, known_as))
    });
    let mut object = Object { path, namespace, index, out };
    match node_kind {
        NodeKind::Config => object.keys(value, kind == "ConfigMap"),
        NodeKind::Workload => object.workload(name, template, &spec["selector"]["matchLabels"]),
        _ => object.links(kind, value),
    }
    Some(index)
}

pub(super) fn address(kind: &str, namespace: &str, name: &str) -> Address {
    Address::new(kind, Scope::Namespace(namespace.to_owned()), name)
}

fn labels(value: &Value) -> Vec<(String, String)> {
    value.entries().filter_map(|(key, value)| Some((key.to_owned(), value.string()?))).collect()
}

struct Object<'a> {
    path: &'a str,
    namespace: &'a str,
    index: ResourceIndex,
    out: &'a mut Declarations,
}

impl Object<'_> {
    /// Refers to the object of `kind` that `name` names, in this namespace.
    fn refer(&mut self, edge: EdgeKind, kind: &str, name: &Value) -> Option<&mut Reference> {
        Some(self.out.refer(self.index, edge, address(kind, self.namespace, name.text()?), name.first_line))
    }

    fn configured_by(&mut self, kind: &str, name: &Value, role: Role) {
        if let Some(reference) = self.refer(EdgeKind::Configures, kind, name) {
            reference.role = role;
        }
    }

    /// Follows a `{kind, name, namespace}` reference.
    fn follow(&mut self, edge: EdgeKind, usual_kind: &str, to: &Value) {
        let (kind, namespace) = (to["kind"].text().unwrap_or(usual_kind), to["namespace"].text());
        if let Some(name) = to["name"].text() {
            self.out.refer(
                self.index,
                edge,
                address(kind, namespace.unwrap_or(self.namespace), name),
                to.first_line,
            );
        }
    }

    fn select(&mut self, edge: EdgeKind, selector: &Value) {
        let (scope, labels) = (Scope::Namespace(self.namespace.to_owned()), labels(selector));
        if !labels.is_empty() {
            self.out.refer(self.index, edge, Target::Selected { scope, labels }, selector.first_line);
        }
    }

    fn keys(&mut self, object: &Value, is_public: bool) {
        let sections =
            [&object["data"], &object["stringData"], &object["binaryData"], &object["spec"]["encryptedData"]];
        for (name, value) in sections.into_iter().flat_map(Value::entries) {
            settings::add_key(
                self.out,
                Some(self.index),
                name,
                value.text().filter(|_| is_public),
                value.extent(),
            );
        }
    }

    fn workload(&mut self, name: &str, template: &Value, selector: &Value) {
        let (pod, pod_labels) = (&template["spec"], template["metadata"]["labels"].or(selector));
        let clues = |container: &Value| {
            let image = container["image"].string().map(Clue::Image);
            image.into_iter().chain([Clue::Name(name.to_owned())]).collect()
        };
        let resource = self.out.resource(self.index);
        resource.has_ports = pod["containers"].items().iter().any(|container| container["ports"].exists());
        (resource.labels, resource.runs) =
            (labels(pod_labels), pod["containers"].items().iter().map(clues).collect());

        for container in pod["containers"].items().iter().chain(pod["initContainers"].items()) {
            container["env"].items().iter().for_each(|variable| self.variable(variable, pod_labels));
            for source in container["envFrom"].items() {
                let role = Role::Environment { prefix: source["prefix"].string().unwrap_or_default() };
                self.configured_by("ConfigMap", &source["configMapRef"]["name"], role.clone());
                self.configured_by("Secret", &source["secretRef"]["name"], role);
            }
        }
        let volumes = pod["volumes"].items();
        for volume in volumes.iter().chain(volumes.iter().flat_map(|it| it["projected"]["sources"].items())) {
            let secret = &volume["secret"];
            self.configured_by("ConfigMap", &volume["configMap"]["name"], Role::Files);
            self.configured_by("Secret", secret["secretName"].or(&secret["name"]), Role::Files);
            self.refer(
                EdgeKind::DependsOn,
                "PersistentVolumeClaim",
                &volume["persistentVolumeClaim"]["claimName"],
            );
        }
        for secret in pod["imagePullSecrets"].items() {
            self.configured_by("Secret", &secret["name"], Role::Files);
        }
        self.refer(EdgeKind::DependsOn, "ServiceAccount", &pod["serviceAccountName"]);
    }

    fn variable(&mut self, variable: &Value, pod_labels: &Value) {
        let Some(name) = variable["name"].text() else { return };
        let source = &variable["valueFrom"];
        let label =
            source["fieldRef"]["fieldPath"].text().and_then(|field| field.strip_prefix("metadata.labels["));
        let value = label
            .map_or(&variable["value"], |label| &pod_labels[label.trim_matches(['\'', '"', ']'])])
            .text();
        let key = settings::add_key(self.out, Some(self.index), name, value, variable.extent());

        // `$(NAME)` is another variable of the same workload.
        let scope = Scope::Path(format!("{}#{}", self.path, self.index.0));
        let sibling = |name: &str| Address::new("variable", scope.clone(), name);
        self.out.resource(key).address = Some(sibling(name));
        if let Some(text) = value.filter(|text| text.contains("$(")) {
            settings::refer_to_variables(self.out, key, (text, variable.first_line), sibling);
        }
        for (kind, from) in [("ConfigMap", &source["configMapKeyRef"]), ("Secret", &source["secretKeyRef"])] {
            if let Some(config) = from["name"].text() {
                let target =
                    Target::Member { of: address(kind, self.namespace, config), name: from["key"].string() };
                self.out.refer(key, EdgeKind::DependsOn, target, from.first_line).role = Role::Value;
                self.configured_by(kind, &from["name"], Role::Reversed);
            }
        }
    }

    /// What objects that are neither workloads nor configuration refer to.
    fn links(&mut self, kind: &str, object: &Value) {
        let spec = &object["spec"];
        match kind {
            "Service" => self.select(EdgeKind::Deploys, &spec["selector"]),
            "PodDisruptionBudget" => self.select(EdgeKind::DependsOn, &spec["selector"]["matchLabels"]),
            "NetworkPolicy" => self.select(EdgeKind::Configures, &spec["podSelector"]["matchLabels"]),
            "Route" => self.follow(EdgeKind::Exposes, "Service", &spec["to"]),
            "RoleBinding" => {
                self.follow(EdgeKind::DependsOn, "Role", &object["roleRef"]);
                object["subjects"]
                    .items()
                    .iter()
                    .for_each(|it| self.follow(EdgeKind::Configures, "ServiceAccount", it));
            }
            _ => {}
        }
        for (key, value) in spec.descendants() {
            match (kind, key) {
                ("Ingress", "backend" | "defaultBackend") => {
                    self.refer(
                        EdgeKind::Exposes,
                        "Service",
                        value["service"]["name"].or(&value["serviceName"]),
                    );
                }
                ("Ingress", "secretName") => self.configured_by("Secret", value, Role::Files),
                ("VirtualService", "destination") if let Some(host) = value["host"].text() => {
                    let mut parts = host.split('.');
                    let (name, namespace) =
                        (parts.next().unwrap_or(host), parts.next().unwrap_or(self.namespace));
                    self.out.refer(
                        self.index,
                        EdgeKind::Exposes,
                        address("Service", namespace, name),
                        value.first_line,
                    );
                }
                (_, "backendRefs" | "backendRef") => self.follow(EdgeKind::Exposes, "Service", value),
                (_, "parentRefs") => self.follow(EdgeKind::DependsOn, "Gateway", value),
                (_, "certificateRefs") => self.follow(EdgeKind::DependsOn, "Secret", value),
                (_, "scaleTargetRef") => self.follow(EdgeKind::DependsOn, "Deployment", value),
                _ => {}
            }
        }
    }
}
