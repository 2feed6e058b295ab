//! Changed settings whose readers the graph does not show.

use super::{NOTHING, Report, shop};
use crate::support::Backend;

#[test]
fn a_changed_settings_file_names_its_service_and_a_tool_s_does_not() {
    let cases: [(&str, &str, &[&str]); 18] = [
        // These three are read, so they reach the endpoints of `stock`, which `orders` calls.
        ("stock/src/main/resources/application.properties", "path=/v1\n", &["orders", "stock"]),
        ("stock/application-prod.yml", "path: /v1\n", &["orders", "stock"]),
        ("stock/appsettings.Production.json", "{\"path\": \"/v1\"}\n", &["orders", "stock"]),
        ("stock/settings.toml", "path = '/v1'\n", &["stock"]),
        ("stock/uwsgi.ini", "[uwsgi]\nmount = /v1\n", &["stock"]),
        ("stock/WEB-INF/web.xml", "<path>/v1</path>\n", &["stock"]),
        ("stock/Web.config", "<path>/v1</path>\n", &["stock"]),
        ("orders/nginx.conf.template", "location /v1 {}\n", &["orders"]),
        ("orders/Procfile", "web: serve /v1\n", &["orders"]),
        ("config/orders-prod.yml", "path: /v1\n", &["orders"]),
        ("config/shared.yml", "path: /v1\n", &["orders", "stock"]),
        ("stock/.eslintrc.json", "{\"path\": \"/v1\"}\n", &NOTHING),
        ("stock/tests/settings.ini", "path = /v1\n", &NOTHING),
        ("stock/mypy.ini", "path = /v1\n", &NOTHING),
        (".github/labels.yml", "path: /v1\n", &NOTHING),
        (".config/scanner.json", "{\"path\": \"/v1\"}\n", &NOTHING),
        ("stock/logback.xml", "<path>/v1</path>\n", &NOTHING),
        ("survey.json", "{\"path\": \"/v1\"}\n", &NOTHING),
    ];
    let repo = shop(Backend::Sqlite, &cases.map(|(path, text, _)| (path, text)));
    let verdict = |report: &Report| (report.rows("services", &["name"]), report.risk().to_owned());
    for (path, _, services) in cases {
        let (named, risk) = verdict(&repo.after(&[(path, "/v1", "/v2")]));
        assert_eq!(named, services, "{path}");
        assert_eq!(risk, if services.is_empty() { "low" } else { "medium" }, "{path}");
    }

    std::fs::remove_file(repo.root().join("stock/uwsgi.ini")).unwrap();
    repo.write("orders/app.properties", "path=/v2\n");
    let text = repo.ok(&["impact"]);
    assert!(
        text.starts_with("medium risk: a change to 2 files alters the settings of orders and stock"),
        "{text}"
    );
    assert!(text.contains("stock/uwsgi.ini changed (settings of stock)"), "{text}");
}
