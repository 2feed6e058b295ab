//! What the user can say about spans that the spans do not say themselves.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Matched as the whole path, or as what follows a prefix such as `/api`.
const PROBE_PATHS: [&str; 9] = [
    "health",
    "healthz",
    "healthcheck",
    "health-check",
    "_health",
    "readyz",
    "livez",
    "readiness",
    "liveness",
];
/// Matched only as the whole path, since `/orders/{id}/ready` is real work.
const PROBE_ROOTS: [&str; 7] =
    ["/ping", "/ready", "/live", "/metrics", "/-/healthy", "/-/ready", "/actuator/prometheus"];
const PROBE_PREFIXES: [&str; 5] = ["", "/api", "/actuator", "/q", "/_ah"];
const PROBE_AGENTS: [&str; 13] = [
    "kube-probe/",
    "ELB-HealthChecker/",
    "Amazon-Route53-Health-Check",
    "GoogleHC/",
    "GoogleStackdriverMonitoring-UptimeChecks",
    "Consul Health Check",
    "Envoy/HC",
    "Prometheus/",
    "Blackbox Exporter/",
    "Blackbox-Exporter/",
    "Datadog/Synthetics",
    "Pingdom.com_bot",
    "Mozilla/5.0+(compatible; UptimeRobot/",
];
const PROBE_RPC_SERVICE: &str = "grpc.health.v1.Health";

#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub synthetic: Synthetic,
    /// The share of traces that is kept, where spans carry no `th`.
    pub sampling: Option<f64>,
    /// The same, by service.
    pub sampling_by_service: BTreeMap<String, f64>,
    /// For spans that name none.
    pub environment: Option<String>,
}

/// Which requests are health checks or synthetic callers.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Synthetic {
    /// Whether the built-in rules apply too.
    pub defaults: bool,
    /// Routes, or `package.Service/Method`. A last `*` matches any rest.
    pub paths: Vec<String>,
    /// Text within the user agent.
    pub user_agents: Vec<String>,
    /// Services whose every call is synthetic.
    pub services: Vec<String>,
    /// Span attributes that mark a request when they are set and not false.
    pub attributes: Vec<String>,
}

impl Default for Synthetic {
    fn default() -> Self {
        let (paths, user_agents, services, attributes) = Default::default();
        Self { defaults: true, paths, user_agents, services, attributes }
    }
}

impl Synthetic {
    pub(crate) fn has_path(&self, path: &str) -> bool {
        // The actuator lies under the application's context path, whatever that is.
        let own = path.find("/actuator/").map_or(path, |at| &path[at..]);
        let is_probe = |prefix: &&str| {
            let first = own.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('/')?.split('/').next());
            // `/health/records/{id}` is no probe, though `/health/ready` is.
            first.is_some_and(|first| PROBE_PATHS.contains(&first)) && !path.contains('{')
        };
        (self.defaults && (PROBE_ROOTS.contains(&own) || PROBE_PREFIXES.iter().any(is_probe)))
            || self.lists(path)
    }

    pub(crate) fn has_rpc(&self, service: &str, method: &str) -> bool {
        (self.defaults && service.eq_ignore_ascii_case(PROBE_RPC_SERVICE))
            || (!self.paths.is_empty() && self.lists(&format!("{service}/{method}")))
    }

    pub(crate) fn has_agent(&self, agent: &[u8]) -> bool {
        (self.defaults && PROBE_AGENTS.iter().any(|probe| agent.starts_with(probe.as_bytes())))
            || self.user_agents.iter().any(|part| memchr::memmem::find(agent, part.as_bytes()).is_some())
    }

    fn lists(&self, name: &str) -> bool {
        self.paths
            .iter()
            .any(|path| path.strip_suffix('*').map_or(path == name, |start| name.starts_with(start)))
    }
}
