//! Everyday changes that reach far, each beside its like that deserves a look.

use super::Repo;
use crate::support::Backend;

fn service(more: &[(&str, &str)]) -> Repo {
    let route = |at| format!("@app.get('/items/{at}')\ndef item_{at}():\n    return load()\n");
    let routes: String = (0..6).map(route).collect();
    let app = format!(
        "import psycopg\nfrom fastapi import FastAPI\napp = FastAPI()\n\
         def load():\n    return psycopg.connect().execute('SELECT area FROM plots')\n{routes}"
    );
    let files = [
        ("app.py", app.as_str()),
        ("requirements.txt", "fastapi==0.110.0\npsycopg==3.1.0\n"),
        ("db/V1__start.sql", "CREATE TABLE plots (area int);\n"),
    ];
    Repo::indexed(Backend::Sqlite, &[&files, more].concat())
}

impl Repo {
    fn risk_of_adding(&self, path: &str, text: &str) -> String {
        self.write(path, text);
        let report = self.impact(&[]);
        self.undo();
        report.risk().to_owned()
    }
}

#[test]
fn only_a_major_update_of_a_dependency_is_medium() {
    let repo = service(&[]);
    let minor = repo.after(&[("requirements.txt", "3.1.0", "3.2.0")]);
    assert_eq!(minor.risk(), "low");
    assert!(minor.reached().contains(&"GET /items/0".to_owned()));
    assert_eq!(repo.after(&[("requirements.txt", "3.1.0", "4.0.0")]).risk(), "medium");
}

#[test]
fn a_migration_is_low_if_the_running_code_survives_it() {
    let repo = service(&[]);
    for (step, risk) in [
        ("ADD COLUMN note text", "low"),
        ("ADD COLUMN note text NOT NULL DEFAULT ''", "low"),
        ("ADD COLUMN note text NOT NULL", "medium"),
        ("ADD CONSTRAINT one UNIQUE (area)", "medium"),
        ("ADD note text, ALTER COLUMN area TYPE text", "medium"),
    ] {
        let sql = format!("ALTER TABLE plots {step};");
        assert_eq!(repo.risk_of_adding("db/V2__next.sql", &sql), risk, "{step}");
        let code = format!("def upgrade(db):\n    db.run(\"\"\"\n{sql}\n\"\"\")\n");
        assert_eq!(repo.risk_of_adding("db/next.py", &code), risk, "in code: {step}");
    }
}

#[test]
fn unread_source_is_medium_only_if_a_service_may_run_it() {
    let repo = service(&[]);
    for (path, risk) in [
        ("scripts/push.sh", "low"),
        ("theme/site.scss", "low"),
        ("scripts/entrypoint.sh", "medium"),
        ("wait.sh", "medium"),
        ("scripts/hook.lua", "medium"),
    ] {
        assert_eq!(repo.risk_of_adding(path, "a\n"), risk, "{path}");
    }
}

#[test]
fn a_log_level_is_no_setting_of_every_endpoint() {
    let repo = service(&[("application.yml", "logging:\n  level: INFO\nthreads: 8\n")]);
    assert_eq!(repo.after(&[("application.yml", "INFO", "DEBUG")]).risk(), "low");
    assert_eq!(repo.after(&[("application.yml", "8", "1")]).risk(), "medium");
}

#[test]
fn no_endpoint_runs_what_it_hands_to_a_browser() {
    let script = "import bus from 'bus';\nfunction close() { return 1; }\nbus.on('key', close);\n";
    let repo = service(&[("static/keys.js", script), ("hooks/keys.js", script)]);
    assert_eq!(repo.after(&[("static/keys.js", "1", "2")]).risk(), "low");
    assert_eq!(repo.after(&[("hooks/keys.js", "1", "2")]).risk(), "medium");
}

#[test]
fn one_services_override_does_not_run_in_another() {
    let library = "public interface ISeed { int Seed(); }\n\
        public static class Seeding { public static int Run(ISeed it) { return it.Seed() + 7; } }\n";
    let project = "<Project Sdk=\"Microsoft.NET.Sdk.Web\"><ItemGroup>\
        <ProjectReference Include=\"../Common/Common.csproj\" /></ItemGroup></Project>";
    let program = |name: &str| {
        format!(
            "var app = WebApplication.Create();\n\
             app.MapGet(\"/{name}\", (ISeed seed) => Seeding.Run(seed));\n\
             class {name}Seed : ISeed {{ public int Seed() {{ return 1; }} }}\n"
        )
    };
    let (orders, stock) = (program("Orders"), program("Stock"));
    let files = [
        ("Common/Common.csproj", "<Project Sdk=\"Microsoft.NET.Sdk\"></Project>"),
        ("Common/Seeding.cs", library),
        ("Orders/Orders.csproj", project),
        ("Orders/Program.cs", &orders),
        ("Stock/Stock.csproj", project),
        ("Stock/Program.cs", &stock),
    ];
    let repo = Repo::indexed(Backend::Sqlite, &files);
    assert_eq!(repo.after(&[("Orders/Program.cs", "return 1", "return 2")]).risk(), "low");
    assert_eq!(repo.after(&[("Common/Seeding.cs", "7", "8")]).risk(), "medium");
}
