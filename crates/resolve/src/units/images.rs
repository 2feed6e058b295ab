//! What a container image's name tells.

/// Images of well-known servers, which run nobody's own code whatever their workload is called.
const STOCK: &str = "adminer alpine busybox caddy cassandra clickhouse-server consul cp-kafka cp-zookeeper elasticsearch \
    envoy etcd grafana haproxy httpd influxdb jaeger kafka keycloak kibana localstack loki mailhog mariadb memcached minio \
    mongo mongodb mysql nats nginx opensearch opentelemetry-collector opentelemetry-collector-contrib pgbouncer postgis \
    postgres postgresql prometheus rabbitmq redis tempo traefik valkey vault zipkin zookeeper";

/// `cart` for `registry.example.com:5000/shop/cart:1.2@sha256:...`.
pub(crate) fn name(image: &str) -> &str {
    name_and_tag(image).0
}

/// The names that an image may bear after its service. One repository may hold many, as `demo:1.2-cart`.
pub(crate) fn service_names(image: &str) -> impl Iterator<Item = &str> {
    let (name, tag) = name_and_tag(image);
    [name].into_iter().chain(tag.match_indices('-').map(|(at, _)| &tag[at + 1..]))
}

pub(crate) fn is_stock(image: &str) -> bool {
    STOCK.split(' ').any(|stock| stock == name(image))
}

fn name_and_tag(image: &str) -> (&str, &str) {
    let last = image.split('@').next().and_then(|rest| rest.rsplit('/').next()).unwrap_or(image);
    last.split_once(':').unwrap_or((last, ""))
}
