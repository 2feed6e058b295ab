//! The chart, rendered by Helm, and its pod.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use super::container::{Container, folder};
use super::{get_with, in_project, items, text, yaml};
use crate::support::{Backend, Outcome, Sandbox, Server, on_both_stores};
use crate::traces::seen::{PROTOBUF, post};

const CHART: &str = "deploy/helm/blastline";

fn helm(sandbox: &Sandbox, arguments: &[&str], values: &Value) -> Outcome {
    let values = sandbox.write("values.json", values.to_string());
    Outcome::of(in_project("helm").args(arguments).arg(CHART).arg("--values").arg(values))
}

fn render(sandbox: &Sandbox, values: &Value) -> Vec<Value> {
    helm(sandbox, &["lint", "--strict"], values).success();
    yaml(&helm(sandbox, &["template", "prod"], values).success())
}

#[track_caller]
fn object<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found = objects.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("no {kind} named {name}"))
}

fn secret(objects: &[Value], name: &Value, key: &str) -> String {
    String::from_utf8(
        BASE64_STANDARD.decode(text(&object(objects, "Secret", text(name))["data"][key])).unwrap(),
    )
    .unwrap()
}

fn users_secret(name: &str, key: &str, value: &str) -> Value {
    json!({"kind": "Secret", "metadata": {"name": name}, "data": {key: BASE64_STANDARD.encode(value)}})
}

fn pod(objects: &[Value]) -> &Value {
    &object(objects, "Deployment", "prod-blastline")["spec"]["template"]["spec"]
}

/// With each volume filled as the kubelet would.
fn container(objects: &[Value], sandbox: &Sandbox) -> Container {
    let (described, mut container) = (&pod(objects)["containers"][0], Container::of_image(sandbox));
    // The root is read-only.
    container.mounts.clear();
    container.arguments = items(&described["args"]).map(|it| text(it).to_owned()).collect();
    for variable in items(&described["env"]) {
        let from = &variable["valueFrom"]["secretKeyRef"];
        let value = variable["value"]
            .as_str()
            .map_or_else(|| secret(objects, &from["name"], text(&from["key"])), str::to_owned);
        container.variables.insert(text(&variable["name"]).to_owned(), value);
    }
    for mount in items(&described["volumeMounts"]) {
        let name = text(&mount["name"]);
        container.mounts.insert(text(&mount["mountPath"]).to_owned(), folder(sandbox, name));
        let volume = items(&pod(objects)["volumes"]).find(|it| it["name"] == name).unwrap();
        let keys = |kind, name| object(objects, kind, text(name))["data"].as_object().unwrap();
        if let Some(map) = volume.pointer("/configMap/name") {
            keys("ConfigMap", map)
                .iter()
                .for_each(|(key, value)| _ = sandbox.write(&format!("{name}/{key}"), text(value)));
        } else if let Some(held) = volume.pointer("/secret/secretName") {
            keys("Secret", held)
                .keys()
                .for_each(|key| _ = sandbox.write(&format!("{name}/{key}"), secret(objects, held, key)));
        } else if let Some(claim) = volume.pointer("/persistentVolumeClaim/claimName") {
            object(objects, "PersistentVolumeClaim", text(claim));
        }
    }
    container
}

fn the_pod_passes_its_probes_and_takes_its_tokens_and_configuration(backend: Backend) {
    let sandbox = Sandbox::new(backend);
    let mut values = json!({"config": "[traces]\nmax_request_bytes = 999\n"});
    if backend == Backend::Postgres {
        (values["replicas"], values["postgres"]) = (json!(2), json!({"secretName": "database"}));
    }
    let mut objects = render(&sandbox, &values);
    objects.push(users_secret("database", "url", &sandbox.db()));
    let container = container(&objects, &sandbox);
    let server = container.serve();

    let described = &pod(&objects)["containers"][0];
    let url = |name: &Value| {
        let port = items(&described["ports"]).find(|it| it["name"] == *name).unwrap();
        container.url_of(&server, text(&port["containerPort"]))
    };
    for probe in ["startupProbe", "livenessProbe", "readinessProbe"].map(|it| &described[it]["httpGet"]) {
        let answer =
            Server::client().get(format!("{}{}", url(&probe["port"]), text(&probe["path"]))).call().unwrap();
        assert_eq!(answer.status(), 200, "{probe}");
    }
    let offered = items(&object(&objects, "Service", "prod-blastline")["spec"]["ports"])
        .map(|it| url(&it["targetPort"]));
    assert!(offered.eq(["API", "OTLP/gRPC", "OTLP/HTTP"].map(|it| server.url(it))));
    assert!(
        described["resources"]["requests"]["cpu"].is_string()
            && described["resources"]["limits"]["memory"].is_string()
    );

    let token = |scope| secret(&objects, &json!("prod-blastline-tokens"), scope);
    assert_eq!(
        ["read", "ingest", "write"].map(|it| get_with(&server, "/metrics", &token(it)).0),
        [200, 403, 403]
    );
    let bearer = format!("Bearer {}", token("ingest"));
    let export =
        |body: &[u8]| post(server.url("OTLP/HTTP"), &[PROTOBUF, ("Authorization", &bearer)], body).unwrap().0;
    assert_eq!([export(b""), export(&[0; 1000])], [200, 413]);
    assert_eq!(sandbox.root().join("store/store/graph.db").exists(), backend == Backend::Sqlite);
}

on_both_stores!(the_pod_passes_its_probes_and_takes_its_tokens_and_configuration);

#[test]
fn every_option_names_a_real_variable_and_a_mounted_file() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let values = json!({
        "tokens": {"secretName": "own"},
        "tls": {"secretName": "certificate"},
        "kafka": {"brokers": "a:9092,b:9092", "secretName": "sasl"},
        "follow": "interval = '1m'",
        "serviceMonitor": {"enabled": true},
    });
    let mut objects = render(&sandbox, &values);
    assert!(objects.iter().all(|it| it["kind"] != "Secret"));
    for (name, keys) in
        [("own", "read ingest write"), ("certificate", "tls.crt tls.key"), ("sasl", "kafka.properties")]
    {
        let data: Value = keys.split(' ').map(|key| (key, "")).collect();
        objects.push(json!({"kind": "Secret", "metadata": {"name": name}, "data": data}));
    }
    let container = container(&objects, &sandbox);
    container.check_variables();
    let files =
        container.variables.iter().filter(|(name, value)| value.starts_with('/') && *name != "BLASTLINE_DB");
    assert_eq!(files.filter(|(_, path)| std::fs::exists(container.outside(path)).unwrap()).count(), 7);
    assert_eq!(pod(&objects)["containers"][0]["readinessProbe"]["httpGet"]["scheme"], "HTTPS");
    let scrape = &object(&objects, "ServiceMonitor", "prod-blastline")["spec"]["endpoints"][0];
    assert_eq!(scrape["authorization"]["credentials"], json!({"name": "own", "key": "read"}));
}

#[test]
fn files_of_the_users_own_are_mounted() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let values = json!({
        "volumes": [{"name": "authority", "secret": {"secretName": "company"}}],
        "volumeMounts": [{"name": "authority", "mountPath": "/secrets/company", "readOnly": true}],
    });
    let mut objects = render(&sandbox, &values);
    objects.push(users_secret("company", "ca.pem", "a certificate"));
    let file = container(&objects, &sandbox).outside("/secrets/company/ca.pem");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "a certificate");
}

#[test]
fn replicas_cannot_share_sqlite() {
    let refused = helm(&Sandbox::new(Backend::Sqlite), &["template", "prod"], &json!({"replicas": 2}));
    assert!(refused.code == Some(1) && refused.stderr.contains("needs PostgreSQL"), "{refused:?}");
}
