//! JSON lines, under the keys that nginx, Envoy, Caddy, Traefik, ECS, pino and Google Cloud use.
//!
//! Keys are compared without case or punctuation, and nested keys are joined: `http.request.method`,
//! `httpRequestMethod` and `{"http": {"request": {"method"` are one key.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Request, known, parse_time, split_request_line, text};

const TIME: &[&str] = &[
    "starttime",
    "startutc",
    "timestamp",
    "time",
    "ts",
    "timeiso8601",
    "timelocal",
    "msec",
    "datetime",
    "date",
];
const METHOD: &[&str] = &[
    "method",
    "requestmethod",
    "httpmethod",
    "httprequestmethod",
    "reqmethod",
    "httprequestrequestmethod",
    "verb",
];
const TARGET: &[&str] = &[
    "requesturi",
    "path",
    "uri",
    "url",
    "requestpath",
    "urlpath",
    "urloriginal",
    "requrl",
    "requesturl",
    "httppath",
    "httptarget",
    "httpurl",
    "httprequestrequesturl",
];
const STATUS: &[&str] = &[
    "status",
    "statuscode",
    "responsecode",
    "downstreamstatus",
    "httpresponsestatuscode",
    "httpstatuscode",
    "resstatuscode",
    "httprequeststatus",
    "httpstatus",
    "responsestatus",
];
const USER_AGENT: &[&str] = &[
    "useragent",
    "httpuseragent",
    "useragentoriginal",
    "requestheadersuseragent",
    "reqheadersuseragent",
    "requestuseragent",
    "httprequestuseragent",
];
const ROUTE: &[&str] = &["httproute", "route"];
const CALLER: &[&str] = &[
    "caller",
    "callerservice",
    "peerservice",
    "sourceservice",
    "sourceworkload",
    "clientservice",
    "downstreamservice",
    "downstreamcluster",
    "downstreamservicecluster",
    "xenvoydownstreamservicecluster",
];
const SUBJECT: &[&str] = &["downstreampeerurisan"];
/// With the seconds in each one's unit.
const DURATION: [(&str, f64); 8] = [
    ("requesttime", 1.0),
    ("durationseconds", 1.0),
    ("httprequestlatency", 1.0),
    ("durationms", 1e-3),
    ("latencyms", 1e-3),
    ("responsetimems", 1e-3),
    ("responsetime", 1e-3),
    ("eventduration", 1e-9),
];
/// The unit of a plain `duration`, by a key that only Envoy, Traefik or Caddy writes.
const DURATION_UNIT: [(&str, f64); 3] =
    [("responsecode", 1e-3), ("downstreamstatus", 1e-9), ("requestproto", 1.0)];

pub(super) fn parse(line: &str) -> Result<Request, &'static str> {
    let mut fields = BTreeMap::new();
    flatten(String::new(), serde_json::from_str(line).map_err(|_| "it is not valid JSON")?, &mut fields);
    let first = |keys: &[&str]| keys.iter().find_map(|&key| fields.get(key)).cloned();

    let (method, target) = match (first(METHOD), first(TARGET), first(&["request"]), first(&["log"])) {
        (Some(method), Some(target), ..) => (method, target),
        (.., Some(request_line), _) => split_request_line(&request_line)?,
        // Docker wraps each line of a container's output.
        (.., Some(inner)) => {
            return if inner.starts_with('{') { parse(&inner) } else { text::parse(inner.trim()) };
        }
        _ => return Err("it has no method and path under a known key"),
    };
    let scaled =
        |key: &str, unit: f64| Some(fields.get(key)?.trim_end_matches('s').parse::<f64>().ok()? * unit);
    let plain_duration =
        || scaled("duration", DURATION_UNIT.iter().find(|(key, _)| fields.contains_key(*key))?.1);
    // Go's loggers put the logging line's file under `caller`.
    let caller = first(CALLER).filter(|caller| !caller.contains([':', '/']));
    let account = || Some(first(SUBJECT)?.rsplit_once("/sa/")?.1.to_owned());
    Ok(Request {
        time: TIME
            .iter()
            .find_map(|&key| parse_time(fields.get(key)?))
            .ok_or("it has no time under a known key")?,
        method,
        target,
        status: STATUS
            .iter()
            .find_map(|&key| fields.get(key)?.parse::<f64>().ok())
            .map(|status| status as i64),
        seconds: DURATION.iter().find_map(|&(key, unit)| scaled(key, unit)).or_else(plain_duration),
        user_agent: first(USER_AGENT),
        route: first(ROUTE).filter(|route| route.starts_with('/')),
        caller: caller.or_else(account),
        cluster: first(&["upstreamcluster"]),
    })
}

fn flatten(key: String, value: Value, fields: &mut BTreeMap<String, String>) {
    match value {
        Value::Object(object) => {
            for (inner, value) in object {
                let plain =
                    inner.chars().filter(char::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase());
                flatten(key.chars().chain(plain).collect(), value, fields);
            }
        }
        Value::Array(values) => flatten(key, values.into_iter().next().unwrap_or_default(), fields),
        Value::String(text) => fields.extend(known(text.trim()).map(|text| (key, text))),
        Value::Number(number) => drop(fields.insert(key, number.to_string())),
        Value::Null | Value::Bool(_) => {}
    }
}
