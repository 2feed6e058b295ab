//! The way to a forge: certificates and proxies.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use blastline_review::forge::Kind;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};

use super::forge::MockForge;
use super::{Project, SMALL, assert_holds};
use crate::support::{Backend, Outcome, Sandbox, Server};

/// What the bot says once TLS has let it through to Blastline's own server, which stands in for a forge.
const CONNECTED: &str = "GitHub answered 40";

fn authority(host: &str) -> CertificateParams {
    let mut params = CertificateParams::new([host.to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Company");
    params
}

fn serve(home: &Sandbox, certificate: &str, key: &KeyPair) -> Server {
    home.write("cert.pem", certificate);
    home.write("key.pem", key.serialize_pem());
    home.serve(&["--tls-cert", "cert.pem", "--tls-key", "key.pem"])
}

/// The error of a job that has only to ask the forge for its pull request.
fn ask(home: &Sandbox, api: &str, variables: &[(&str, &str)]) -> String {
    let mut job = home.command(&["review", "--pull-request", "7"]);
    super::leave_ci(&mut job);
    job.envs([("GITHUB_API_URL", api), ("GITHUB_REPOSITORY", "acme/shop"), ("GITHUB_TOKEN", "x")]);
    Outcome::of(job.envs(variables.iter().copied())).failure()
}

#[test]
fn the_systems_store_is_trusted_and_an_unknown_authority_is_not_tried_again() {
    let (home, key) = (Sandbox::new(Backend::Sqlite), KeyPair::generate().unwrap());
    let company =
        CertifiedIssuer::self_signed(authority("company.test"), KeyPair::generate().unwrap()).unwrap();
    let issued = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &company).unwrap();
    let server = serve(&home, &issued.pem(), &key);
    home.write("store/company.pem", company.pem());

    let refusal = ask(&home, server.url("API"), &[]);
    assert_holds(&refusal, &["UnknownIssuer", "BLASTLINE_FORGE_CA_CERT"]);
    assert!(!refusal.contains("trying again"), "{refusal}");
    for store in [("SSL_CERT_FILE", "store/company.pem"), ("SSL_CERT_DIR", "store")] {
        assert_holds(&ask(&home, server.url("API"), &[store]), &[CONNECTED]);
        Outcome::of(home.command(&["status", "--server", server.url("API")]).envs([store])).success();
    }
}

#[test]
fn a_self_signed_authority_may_serve_if_it_is_trusted_current_and_for_that_host() {
    let mut expired = authority("127.0.0.1");
    expired.not_after = date_time_ymd(2001, 1, 1);
    let other = authority("127.0.0.1").self_signed(&KeyPair::generate().unwrap()).unwrap();
    for (params, trusted, expected) in [
        (authority("127.0.0.1"), "cert.pem", CONNECTED),
        (authority("127.0.0.1"), "other.pem", "UnknownIssuer"),
        (authority("elsewhere.test"), "cert.pem", "not valid for name"),
        (expired, "cert.pem", "expired"),
    ] {
        let (home, key) = (Sandbox::new(Backend::Sqlite), KeyPair::generate().unwrap());
        let server = serve(&home, &params.self_signed(&key).unwrap().pem(), &key);
        home.write("other.pem", other.pem());
        assert_holds(&ask(&home, server.url("API"), &[("BLASTLINE_FORGE_CA_CERT", trusted)]), &[expected]);
    }
}

/// A proxy that leads every tunnel to one server, and tells what each asked for.
fn proxy(server: &str) -> (String, Receiver<String>) {
    let (listener, (tell, told)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let (url, server) = (format!("http://{}", listener.local_addr().unwrap()), server.to_owned());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head = BufReader::new(&client).lines().map_while(Result::ok).take_while(|it| !it.is_empty());
            _ = tell.send(Vec::from_iter(head).join("\n"));
            let server = TcpStream::connect(server.split_once("://").unwrap().1).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (url, told)
}

#[test]
fn each_scheme_goes_through_its_own_proxy() {
    let (project, forge) = (Project::new(Backend::Sqlite, SMALL), MockForge::start(Kind::GitHub));
    let (home, key) = (Sandbox::new(Backend::Sqlite), KeyPair::generate().unwrap());
    let server = serve(&home, &authority("forge.invalid").self_signed(&key).unwrap().pem(), &key);
    let ((plain, told_plain), (secure, told_secure)) = (proxy(&forge.origin), proxy(server.url("API")));
    let proxies =
        [("http_proxy", plain.as_str()), ("https_proxy", secure.as_str()), ("no_proxy", "other.invalid")];

    let mut job = project.job(&forge, &project.push(&forge), &[]);
    Outcome::of(job.envs(proxies).env("GITHUB_API_URL", "http://forge.invalid/api/v3")).success();
    assert_holds(&forge.only_comment(), &["Blastline"]);
    assert_holds(&told_plain.try_recv().unwrap(), &["CONNECT forge.invalid:80"]);

    let variables = [&proxies[..], &[("BLASTLINE_FORGE_CA_CERT", "cert.pem")]].concat();
    assert_holds(&ask(&home, "https://forge.invalid", &variables), &[CONNECTED]);
    assert_holds(&told_secure.try_recv().unwrap(), &["CONNECT forge.invalid:443"]);
}

#[test]
fn the_proxy_variables_mean_what_they_do_to_curl() {
    let chosen = |url: &str, variables: &[(&str, &str)]| {
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        blastline_tls::proxy_for(&url.parse().unwrap(), variable).map(|it| it.map(|it| it.host().to_owned()))
    };
    for (host, exceptions, is_direct) in [
        ("git.corp.example", "corp.example", true),
        ("git.corp.example", "a, GIT.corp.example.", true),
        ("corp.example", ".corp.example", true),
        ("git.corp.example", "*", true),
        ("10.1.2.3", "a,10.0.0.0/8", true),
        ("[fd00::1]", "fd00::/8", true),
        ("localhost", "", true),
        ("notcorp.example", "corp.example,", false),
        ("11.1.2.3", "10.0.0.0/8,2.3", false),
    ] {
        let proxy = chosen(&format!("https://{host}"), &[("HTTPS_PROXY", "p:1"), ("NO_PROXY", exceptions)]);
        assert_eq!(proxy.unwrap().is_none(), is_direct, "{host} with {exceptions}");
    }
    let url = "https://git.example";
    assert_eq!(chosen(url, &[("http_proxy", "p:1"), ("HTTP_PROXY", "p:1")]), Ok(None));
    assert_eq!(chosen(url, &[("ALL_PROXY", "all:1"), ("HTTPS_PROXY", "own:1")]), Ok(Some("own".to_owned())));
    assert_eq!(chosen(url, &[("ALL_PROXY", "all:1"), ("https_proxy", "")]), Ok(Some("all".to_owned())));
    assert_eq!(
        chosen(url, &[("https_proxy", "a b:secret")]),
        Err("https_proxy is not the URL of a proxy".into())
    );
}
