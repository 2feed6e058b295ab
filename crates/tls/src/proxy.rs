//! The proxy variables, as curl and git read them.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

/// The HTTP proxy that leads to a URL. This machine is reached without one, and SOCKS is not spoken.
pub fn proxy_for(url: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>, String> {
    let first = |names: &[&'static str]| {
        names.iter().find_map(|&name| Some((name, variable(name).filter(|it| !it.trim().is_empty())?)))
    };
    let host = bare(url.host().unwrap_or_default());
    let exceptions = first(&["no_proxy", "NO_PROXY"]).map(|(_, list)| list).unwrap_or_default();
    if is_loopback(&host) || exceptions.split([',', ' ', '\t']).any(|entry| covers(entry, &host)) {
        return Ok(None);
    }
    // `HTTP_PROXY` is left out, as in curl: a request's `Proxy` header can set it.
    let own = match url.scheme_str() {
        Some("https") => first(&["https_proxy", "HTTPS_PROXY"]),
        _ => first(&["http_proxy"]),
    };
    let Some((name, value)) = own.or_else(|| first(&["all_proxy", "ALL_PROXY"])) else { return Ok(None) };
    // The value may hold a password.
    let proxy = Proxy::new(value.trim()).map_err(|_| format!("{name} is not the URL of a proxy"))?;
    Ok(matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https).then_some(proxy))
}

/// Whether a host, without its port, can only mean this machine.
pub fn is_loopback(host: &str) -> bool {
    let host = bare(host);
    host == "localhost"
        || host.ends_with(".localhost")
        || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

fn bare(host: &str) -> String {
    host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase()
}

/// An entry is `*`, an address, a network, or a domain, which stands for those under it too.
fn covers(entry: &str, host: &str) -> bool {
    let entry = bare(entry);
    let domain = entry.trim_start_matches(['*', '.']);
    match host.parse::<IpAddr>() {
        _ if entry == "*" => true,
        Ok(address) => {
            entry.parse::<IpAddr>() == Ok(address)
                || entry.parse::<IpNet>().is_ok_and(|it| it.contains(&address))
        }
        Err(_) => host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
    }
}
