use blastline_model::manifest::{Manifest, PathMapping, VersionSource};

use crate::files::extract;

fn manifest(path: &str, text: &str) -> Manifest {
    let facts = extract(path, text.as_bytes());
    assert_eq!(facts.problems, [], "{path}");
    facts.manifest.unwrap()
}

/// Each dependency as `name@line`, with `=path` when it is local.
fn dependencies(manifest: &Manifest) -> String {
    let shown = manifest.dependencies.iter().map(|it| {
        let local = it.local_path.as_ref().map_or(String::new(), |path| format!("={path}"));
        format!("{}@{}{local}", it.name, it.first_line)
    });
    shown.collect::<Vec<_>>().join(" ")
}

fn mappings(mappings: &[PathMapping]) -> Vec<String> {
    mappings.iter().map(|it| format!("{}: {}", it.pattern, it.targets.join(" "))).collect()
}

#[test]
fn each_manifest_gives_its_name_and_its_dependencies_at_their_lines() {
    for (path, text, name, expected) in [
        (
            "go.mod",
            "module \"x.test/shop\" // ours\nrequire (\n\tx.test/a v1.0.0 // indirect\n)\nreplace x.test/a v1.0.0 => ../a\n",
            "x.test/shop",
            "x.test/a@3=../a x.test/a@5=../a",
        ),
        (
            "package.json",
            "{\"name\": \"web\",\n\"dependencies\": {\"ui\": \"file:../ui\",\n\"old\": \"npm:@x/new@2\"}}",
            "web",
            "ui@2=../ui @x/new@3",
        ),
        (
            "Cargo.toml",
            "[package]\nname = \"a\"\n[dependencies]\nb = { package = \"real-b\", path = \"../b\" }\n[target.'cfg(unix)'.dependencies.libc]\nversion = \"1\"\n",
            "a",
            "real-b@4=../b libc@5",
        ),
        (
            "pyproject.toml",
            "[project]\nname = \"api\"\ndependencies = [\n\"PyYAML>=6\",\n\"core\",\n]\n[tool.uv.sources]\ncore = { path = \"../core\" }\n",
            "api",
            "pyyaml@4 core@5=../core",
        ),
        (
            "setup.cfg",
            "[metadata]\nname = api\n[options]\ninstall_requires =\n  flask>=2\n  redis\n",
            "api",
            "flask@5 redis@6",
        ),
        (
            "setup.py",
            "from setuptools import setup\nsetup(name='api',\n  install_requires=['celery[redis]>=5',\n  # 'old',\n  'six'],\n  extras_require={'dev': ['pytest']})\n",
            "api",
            "celery@3 six@5 pytest@6",
        ),
        (
            "requirements/dev.txt",
            "-r base.txt\nFlask==3 \\\n  --hash=sha256:0\n# x\n-e ../core\ngit+https://x.test/r.git#egg=tool\nhttps://x.test/a.whl\n",
            "",
            "flask@2 core@5=../core tool@6",
        ),
        (
            "pom.xml",
            "<project xmlns=\"urn:pom\"><parent><groupId>g</groupId></parent><artifactId>a</artifactId><dependencies>\n<dependency><groupId>${project.groupId}</groupId><artifactId>b</artifactId></dependency></dependencies></project>",
            "g:a",
            "g:b@2",
        ),
        (
            "ad/build.gradle",
            "group = 'g'\ndependencies {\n  implementation \"io.grpc:grpc-stub:$v\"\n  // api 'a:b:1'\n  api group: 'c', name: 'd', version: '1'\n  api(project(\":core\"))\n  api(libs.guava)\n}\n",
            "g:ad",
            "io.grpc:grpc-stub@3 c:d@5 :core@6 libs.guava@7",
        ),
        (
            "Cart.csproj",
            "<Project><ItemGroup>\n<PackageReference Include=\"Npgsql\" Version=\"8\"/>\n<ProjectReference Include=\"..\\Core\\Core.csproj\"/></ItemGroup></Project>",
            "Cart",
            "Npgsql@2 Core@3=../Core",
        ),
        (
            "composer.json",
            "{\"name\": \"x/quote\", \"require\": {\"php\": \"8\",\n\"slim/slim\": \"4\"}}",
            "x/quote",
            "slim/slim@2",
        ),
        (
            "Gemfile",
            "gem 'sinatra', '~> 3'\n# gem 'x'\n  gem \"core\", path: '../core'\n",
            "",
            "sinatra@1 core@3=../core",
        ),
        (
            "Package.swift",
            "let p = Package(\n name: \"App\",\n dependencies: [.package(url: \"https://x.test/vapor.git\", .upToNextMajor(from: \"4\")),\n .package(path: \"../Core\")])",
            "App",
            "vapor@3 Core@4=../Core",
        ),
        (
            "pubspec.yaml",
            "name: app\ndependencies:\n  http: ^1.0.0\n  core:\n    path: ../core\n",
            "app",
            "http@3 core@4=../core",
        ),
    ] {
        let manifest = manifest(path, text);
        assert_eq!(
            (manifest.name.as_deref().unwrap_or(""), dependencies(&manifest).as_str()),
            (name, expected)
        );
        assert!(manifest.marks_unit, "{path}");
    }
}

#[test]
fn workspaces_list_their_members() {
    for (path, text) in [
        ("go.work", "go 1.22\nuse (\n\ta\n\tb/c\n)\n"),
        ("package.json", r#"{"workspaces": {"packages": ["a", "b/c"]}}"#),
        ("pnpm-workspace.yaml", "packages:\n  - a\n  - 'b/c'\n"),
        ("Cargo.toml", "[workspace]\nmembers = ['a', 'b/c']\n"),
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['a', 'b/c']\n"),
        ("pom.xml", "<project><modules><module>a</module><module>b/c</module></modules></project>"),
        ("settings.gradle", "rootProject.name = 'x'\ninclude 'a',\n  ':b:c'\n"),
    ] {
        assert_eq!(manifest(path, text).members, ["a", "b/c"], "{path}");
    }
}

#[test]
fn package_json_exports_every_condition_with_declarations_last() {
    let package = manifest(
        "package.json",
        r##"{"main": "m.js", "bin": {"x": "cli.js"}, "imports": {"#db/*": {"node": "./db/*.js"}},
            "exports": {"./util/*": "./u/*.js", ".": {"types": "./i.d.ts", "import": "./i.mjs"}}}"##,
    );
    assert_eq!(mappings(&package.exports), [".: ./i.mjs m.js ./i.d.ts", "./util/*: ./u/*.js"]);
    assert_eq!(mappings(&package.aliases), ["#db/*: ./db/*.js"]);
    assert_eq!(package.programs, ["cli.js"]);
}

#[test]
fn tsconfig_may_have_comments_and_trailing_commas() {
    let config = manifest(
        "tsconfig.base.json",
        r#"{ // shared
            "extends": "../base", "include": ["src/**/*"], "references": [{"path": "./node"}],
            "compilerOptions": {"baseUrl": ".", "outDir": "dist", "paths": {"@/*": ["src/*",],},},}"#,
    );
    assert_eq!(mappings(&config.aliases), ["@/*: src/*"]);
    assert_eq!(config.output, Some(("dist".into(), "src".into())));
    assert_eq!([config.extends, config.references, config.source_roots].concat(), ["../base", "./node", "."]);
    assert!(!config.marks_unit);
}

#[test]
fn python_projects_name_their_source_roots() {
    for (path, text) in [
        ("pyproject.toml", "[tool.setuptools.packages.find]\nwhere = ['lib']\n"),
        ("pyproject.toml", "[tool.poetry]\npackages = [{include = 'a', from = 'lib'}]\n"),
        ("setup.cfg", "[options]\npackage_dir =\n    =lib\n"),
        ("setup.py", "import setuptools\nsetuptools.setup(package_dir={'': 'lib'})\n"),
    ] {
        assert_eq!(manifest(path, text).source_roots, ["lib"], "{text}");
    }
}

#[test]
fn a_version_set_elsewhere_is_followed_by_name() {
    let catalog =
        manifest("gradle/libs.versions.toml", "[libraries]\na-b = { module = 'g:a', version.ref = 'v' }\n");
    assert_eq!(catalog.dependencies[0].alias.as_deref(), Some("libs.a.b"));
    assert_eq!(catalog.dependencies[0].version_from, Some(VersionSource::Variable("v".into())));
}

#[test]
fn a_broken_manifest_gives_what_comes_before_the_error() {
    let facts =
        extract("package.json", b"{\n\"name\": \"web\",\n\"dependencies\": {\n\"a\": \"1\",\n\"b\": \"2");
    assert_eq!(facts.manifest.unwrap().name.as_deref(), Some("web"));
    assert_eq!(facts.problems.len(), 1);
}
