//! Migrations that take away what code still uses.

use super::{NOTHING, Repo, list};
use crate::support::Backend;

const BREAKS: [&str; 1] = ["high schema_breaks_code"];
const START: &str =
    "CREATE TABLE plots (\n  id int,\n  area int,\n  spare int\n);\nCREATE TABLE tools (area int);\n";

fn farm() -> Repo {
    Repo::new(
        Backend::Sqlite,
        &[
            ("db/V1__start.sql", START),
            ("db/migrate.py", "def fill(db):\n    db.run('UPDATE plots SET spare = 1')\n"),
            ("reports/requirements.txt", "psycopg\n"),
            ("reports/app.py", "def areas(db):\n    return db.run('SELECT p.id, area FROM plots p')\n"),
            ("reports/test_app.py", "def test_spare(db):\n    db.run('SELECT spare FROM plots')\n"),
            ("other/requirements.txt", "psycopg\n"),
            ("other/schema.sql", "CREATE TABLE plots (spare int);\n"),
            ("other/app.py", "def spares(db):\n    return db.run('SELECT spare FROM plots')\n"),
        ],
    )
}

impl Repo {
    /// The schema findings once a file is added.
    #[track_caller]
    fn schema_findings(&self, path: &str, text: &str) -> Vec<String> {
        self.write(path, text);
        let mut findings = self.impact(&[]).findings();
        self.undo();
        findings.retain(|it| it.contains("schema"));
        findings
    }
}

#[test]
fn a_drop_or_rename_of_what_is_in_use_is_high_in_every_dialect() {
    let repo = farm();
    for sql in [
        "ALTER TABLE plots DROP COLUMN IF EXISTS area;",
        "ALTER TABLE `plots` ADD n int, CHANGE `area` `size` int;",
        "ALTER TABLE plots DROP COLUMN spare, area",
        "EXEC sp_rename 'dbo.plots.area', 'size', 'COLUMN';",
        "DO $$ BEGIN IF true THEN ALTER TABLE plots DROP area; END IF; END $$;",
        "DROP TABLE tools, plots;",
        "RENAME TABLE plots TO fields;",
        "CREATE TABLE new_plots (id int);\nDROP TABLE plots;\nALTER TABLE new_plots RENAME TO plots;",
    ] {
        assert_eq!(repo.schema_findings("db/V2__next.sql", sql), BREAKS, "{sql}");
    }
    let in_code = "def upgrade(db):\n    db.run('ALTER TABLE plots DROP COLUMN area')\n";
    assert_eq!(repo.schema_findings("db/next.py", in_code), BREAKS);
    assert_eq!(repo.schema_findings("db/next.py", &in_code.replace("upgrade", "downgrade")), NOTHING);
}

#[test]
fn a_changelog_drops_and_renames_as_sql_does() {
    let repo = farm();
    let drop = r#"<dropColumn tableName="plots" columnName="area"/>"#;
    for (change, findings) in [
        (drop, &BREAKS[..]),
        (r#"<dropColumn tableName="plots"><column name="area"/></dropColumn>"#, &BREAKS),
        (r#"<renameColumn tableName="plots" oldColumnName="area" newColumnName="size"/>"#, &BREAKS),
        (r#"<renameTable oldTableName="plots" newTableName="fields"/>"#, &BREAKS),
        (r#"<dropTable tableName="plots"/>"#, &BREAKS),
        ("<sql><comment>Unused</comment><![CDATA[ALTER TABLE plots DROP area]]></sql>", &BREAKS),
        (r#"<dropColumn tableName="plots" columnName="spare"/>"#, &[]),
        (r#"<dropNotNullConstraint tableName="plots" columnName="area"/>"#, &[]),
        (&format!("<rollback>{drop}</rollback>"), &[]),
    ] {
        let xml = format!("<databaseChangeLog><changeSet>{change}</changeSet></databaseChangeLog>");
        assert_eq!(repo.schema_findings("db/next.xml", &xml), findings, "{change}");
    }
    let yaml = "databaseChangeLog:\n- changeSet:\n    changes:\n    - dropTable: {tableName: plots}\n";
    assert_eq!(repo.schema_findings("db/next.yaml", yaml), BREAKS);
    assert_eq!(repo.schema_findings("db/next.yaml", &yaml.replace("changes", "rollback")), NOTHING);
}

#[test]
fn what_is_unused_undone_or_made_good_is_no_finding() {
    let repo = farm();
    for (path, sql) in [
        ("db/V2__next.sql", "ALTER TABLE plots DROP COLUMN spare;"),
        ("db/V2__next.sql", "ALTER TABLE tools DROP COLUMN area;"),
        ("db/V2__next.sql", "ALTER TABLE plots ALTER area DROP NOT NULL, DROP CONSTRAINT area;"),
        ("db/V2__next.sql", "ALTER TABLE plots DROP area;\nALTER TABLE plots RENAME spare TO area;"),
        ("db/V2__next.sql", "-- +goose Up\nSELECT 1;\n-- +goose Down\nALTER TABLE plots DROP area;"),
        ("db/2_next.down.sql", "DROP TABLE plots;"),
        ("db/U1__start.sql", "DROP TABLE plots;"),
        (
            "db/V2__next.sql",
            "ALTER TABLE plots RENAME TO plots_old;\nCREATE TABLE plots (id int, area text);\nDROP TABLE plots_old;",
        ),
    ] {
        assert_eq!(repo.schema_findings(path, sql), NOTHING, "{sql}");
    }
}

#[test]
fn the_finding_points_at_the_statement_and_at_each_use() {
    let repo = farm();
    repo.write("db/V2__next.sql", "\nALTER TABLE plots RENAME COLUMN area TO size;\n");
    let report = repo.impact(&[]);
    let [finding] = list(&report.0["findings"]) else { panic!("{:?}", report.findings()) };
    assert_eq!(
        finding["message"],
        "The change renames the column `plots.area` to `size`, which code still uses: `areas`"
    );
    assert_eq!((&finding["file"], &finding["line"]), (&"db/V2__next.sql".into(), &2.into()));
    let site = &finding["evidence"][0]["sites"][0];
    assert_eq!((&site["file"], &site["line"]), (&"reports/app.py".into(), &2.into()));

    repo.edit("reports/app.py", "area FROM", "size FROM");
    assert_eq!(repo.impact(&[]).findings(), NOTHING);
}

#[test]
fn a_field_that_goes_with_its_column_breaks_the_code_that_is_left() {
    let removal = "from django.db import migrations\n\
        operations = [migrations.RemoveField(model_name='plot', name='area')]\n";
    let model = "from django.db import models\n\
        class Plot(models.Model):\n    name = models.CharField()\n    area = models.IntegerField()\n";
    let view = "from farm.models import Plot\ndef show():\n    return Plot.objects.first().area\n";
    let repo = Repo::new(
        Backend::Sqlite,
        &[("farm/__init__.py", ""), ("farm/models.py", model), ("farm/views.py", view)],
    );
    let (path, field) = ("farm/migrations/0002_area.py", "    area = models.IntegerField()\n");
    assert_eq!(repo.schema_findings(path, removal), BREAKS);

    for (query, expected) in
        [("first().area", &BREAKS[..]), ("filter(area__gt=1)", &BREAKS), ("first().name", &[])]
    {
        repo.edit("farm/models.py", field, "");
        repo.edit("farm/views.py", "first().area", query);
        assert_eq!(repo.schema_findings(path, removal), expected, "{query}");
    }
}

#[test]
fn a_library_that_takes_every_field_and_hook_is_no_user_left_behind() {
    let (field, hook) = ("    area = models.IntegerField()\n", "    def save(self):\n        pass\n");
    let model = format!("from django.db import models\nclass Plot(models.Model):\n    id = 1\n{field}{hook}");
    let forms = "from django import forms\nfrom farm.models import Plot\n\
        class PlotForm(forms.ModelForm):\n    class Meta:\n        model = Plot\n        fields = '__all__'\n\
        def add():\n    Plot.objects.create()\n";
    let files = [("farm/__init__.py", ""), ("farm/models.py", &model), ("farm/forms.py", forms)];
    let report = Repo::new(Backend::Sqlite, &files)
        .after(&[("farm/models.py", field, ""), ("farm/models.py", hook, "")]);
    assert!(["PlotForm", "add"].iter().all(|name| report.reached().iter().any(|it| it == name)));
    assert_eq!(report.findings(), NOTHING);
}

#[test]
fn a_column_counts_when_it_leaves_its_table_and_not_when_its_step_is_folded_away() {
    let step = "    op.add_column('plots', sa.Column('area'))\n";
    let revision = format!("from alembic import op\ndef upgrade():\n    op.create_table('plots')\n{step}");
    let files = [
        ("alembic/versions/a1.py", revision.as_str()),
        ("alembic/versions/b2.py", "def fill(db):\n    db.run('UPDATE tools SET spare = 1')\n"),
        ("schema.sql", "CREATE TABLE tools (\n  spare int,\n  weight int,\n  id int\n);\n"),
        ("app.py", "def show(db):\n    db.run('SELECT p.area, t.weight FROM plots p, tools t')\n"),
    ];
    let repo = Repo::new(Backend::Sqlite, &files);
    assert_eq!(repo.after(&[("alembic/versions/a1.py", step, "")]).findings(), NOTHING);
    assert_eq!(repo.after(&[("schema.sql", "  spare int,\n", "")]).findings(), NOTHING);
    assert_eq!(repo.after(&[("schema.sql", "  weight int,\n", "")]).findings(), BREAKS);
}

#[test]
fn a_form_that_leaves_a_field_out_does_not_use_it() {
    let field = "    area = models.IntegerField()\n";
    let model = format!("from django.db import models\nclass Plot(models.Model):\n    id = 1\n{field}");
    for (option, expected) in [("exclude", &[][..]), ("fields", &["medium callers_not_updated"])] {
        let forms = format!(
            "from django import forms\nfrom farm.models import Plot\n\
             class PlotForm(forms.ModelForm):\n    class Meta:\n        model = Plot\n        {option} = ['area']\n"
        );
        let files = [("farm/__init__.py", ""), ("farm/models.py", &model), ("farm/forms.py", &forms)];
        let report = Repo::new(Backend::Sqlite, &files).after(&[("farm/models.py", field, "")]);
        assert_eq!(report.findings(), expected, "{option}");
    }
}
