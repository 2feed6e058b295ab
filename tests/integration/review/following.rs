//! `serve --follow`, with a local repository as the remote.

use std::process::Command;

use blastline_review::forge::Kind;
use serde_json::Value;

use super::forge::{MockForge, PULL, TOKEN};
use super::{Project, SMALL, assert_holds, on_both_forges};
use crate::support::{Backend, Sandbox, Server, on_both_stores};
use crate::traces::seen::eventually;

on_both_stores!(the_schedule_follows_a_branch_and_an_older_upload_cannot_undo_it);
on_both_forges!(the_schedule_reviews_each_recent_push_once);

pub const WEBHOOK_SECRET: &str = "secret-of-the-webhook";

/// `serve`, following `project` as `shop`. `keys` are more lines for the forge's table.
pub fn follow(home: &Sandbox, project: &Project, forge: &MockForge, interval: &str, keys: &str) -> Command {
    let (kind, api, url) = (forge.kind.name().to_lowercase(), forge.api(), project.sandbox.root());
    home.write("../token", format!("{TOKEN}\r\n"));
    let settings = format!(
        "interval = '{interval}'\n\
         [[repositories]]\nname = 'shop'\nurl = {url:?}\nforge = 'ours'\nproject = 'acme/shop'\n\
         [forges.ours]\nkind = '{kind}'\napi = '{api}'\ntoken = {{ file = 'token' }}\n{keys}"
    );
    let mut command = home.command(&["serve", "--follow"]);
    command.arg(home.write("../follow.toml", settings)).env("HOOK", WEBHOOK_SECRET);
    command.env("TMPDIR", home.root().parent().unwrap()).env("BLASTLINE_LOG", "blastline=trace");
    command
}

/// Each repository as `NAME COMMIT`.
pub fn published(server: &Server) -> Vec<String> {
    let repos = server.get("/api/v1/status").1["repos"].take();
    let show = |repo: &Value| {
        format!("{} {}", repo["name"].as_str().unwrap(), repo["commit"].as_str().unwrap_or("-"))
    };
    repos.as_array().unwrap().iter().map(show).collect()
}

pub fn logged(server: &Server, text: &str) -> usize {
    server.log().iter().filter(|line| line.contains(text)).count()
}

fn the_schedule_follows_a_branch_and_an_older_upload_cannot_undo_it(backend: Backend) {
    let (home, project) = (Sandbox::new(backend), Project::new(Backend::Sqlite, SMALL));
    let settings =
        format!("interval = '1s'\n[[repositories]]\nname = 'shop'\nurl = {:?}", project.sandbox.root());
    let server = home.serve(&["--follow", home.write("../follow.toml", settings).to_str().unwrap()]);
    eventually(|| published(&server), [format!("shop {}", project.base)]);

    project.edit("tax.py", "total", "sum_up");
    // The remote fails for a while, and its history is rewritten.
    project.git("add -A");
    project.git("commit -q --amend -m rewritten");
    project.git("branch -m main trunk");
    project.git("symbolic-ref HEAD refs/heads/main");
    eventually(|| logged(&server, "cannot follow shop") > 0, true);
    project.git("symbolic-ref HEAD refs/heads/trunk");
    let older = project.git("rev-parse HEAD");
    eventually(|| published(&server), [format!("shop {older}")]);
    assert_eq!(
        ["total", "sum_up"].map(|name| server.get(&format!("/api/v1/impact?target={name}")).0),
        [404, 200]
    );

    project.edit("tax.py", "sum_up", "add_up");
    let newer = project.commit();
    eventually(|| published(&server), [format!("shop {newer}")]);
    assert!(server.stop().success());

    let server = home.serve(&[]);
    project.git(&format!("checkout -q {older}"));
    project.sandbox.ok(&["index", "--repo", "shop", "--server", server.url("API")]);
    assert_eq!(published(&server), [format!("shop {newer}")]);
}

fn the_schedule_reviews_each_recent_push_once(kind: Kind) {
    let (home, project, forge) =
        (Sandbox::new(Backend::Postgres), Project::new(Backend::Sqlite, SMALL), MockForge::start(kind));
    project.edit("tax.py", "return 1", "return 2");
    let first = project.push(&forge);
    project.git("checkout -q main");
    // One is long forgotten, and one has no commits on the remote.
    forge.push(5, &first);
    forge.state().pulls.get_mut(&5).unwrap().updated_at = "2020-01-01T00:00:00Z".to_owned();
    forge.push(6, &first);

    let commands = [(); 2].map(|()| follow(&home, &project, &forge, "1s", ""));
    let replicas = commands.map(Server::start);
    let total = |text| replicas.iter().map(|replica| logged(replica, text)).sum::<usize>();
    eventually(|| total("reviewed pull request"), 1);
    assert_holds(&forge.only_comment(), &["`rate`", "`total`", &format!("/blob/{first}/tax.py#L1")]);

    project.git("worktree add -q ../feature feature");
    project
        .sandbox
        .write("../feature/tax.py", "def rate(year):\n    return 2\n\ndef total():\n    return rate()\n");
    project.git("-C ../feature commit -qam again");
    let second = project.git("rev-parse feature");
    project.git(&format!("update-ref {} {second}", kind.head_reference(PULL)));
    forge.push(PULL, &second);
    eventually(|| forge.only_comment().contains(&second), true);
    let rounds = forge.count("state=open");
    eventually(|| forge.count("state=open") >= rounds + 3, true);
    assert_eq!((total("reviewed pull request"), total("indexed shop"), forge.count("POST")), (2, 1, 1));
    assert!(total("pull request 6") > 0 && total("pull request 5") == 0);
    assert_eq!(published(&replicas[0]), [format!("shop {}", project.base)]);
}

#[cfg(unix)]
#[test]
fn a_followed_repository_cannot_reach_outside_its_checkout_or_run_anything() {
    let (home, forge) = (Sandbox::new(Backend::Sqlite), MockForge::start(Kind::GitHub));
    let outside = home.write("../outside/private.py", "def private_function(): ...\n");
    let folder = outside.parent().unwrap();
    let ran = folder.join("ran");
    let settings = format!("repo = 'another'\n[services]\nstolen = {folder:?}\nclimbed = '../../outside'\n");
    let project = Project::new(Backend::Sqlite, &[SMALL[0], ("blastline.toml", &settings), ("lib/a.py", "")]);
    project.sandbox.write(".gitattributes", "* filter=fetching\n");
    project
        .sandbox
        .write(".gitmodules", format!("[submodule \"s\"]\npath = s\nurl = {}/s.git\n", forge.origin));
    let link = |target: &std::path::Path, name| {
        std::os::unix::fs::symlink(target, project.sandbox.root().join(name)).unwrap()
    };
    link(&outside, "linked.py");
    link(folder, "linked");
    project.git("add -A");
    project.git(&format!("update-index --add --cacheinfo 160000,{},s", project.base));
    project.git("commit -qm links");

    // The server's user has a filter and a hook set up, as installing Git LFS does.
    let script = home.write("../hooks/post-checkout", format!("#!/bin/sh\ntouch {ran:?}\ncat\n"));
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let hooks = script.parent().unwrap();
    let git = format!(
        "[filter \"fetching\"]\nsmudge = {script:?}\n[core]\nhooksPath = {hooks:?}\n[submodule]\nrecurse = true\n"
    );
    let mut command = follow(&home, &project, &forge, "1s", "");
    command.env("GIT_CONFIG_GLOBAL", home.write("../gitconfig", git));
    let server = Server::start(command);
    eventually(|| published(&server), [format!("shop {}", project.git("rev-parse HEAD"))]);

    // A folder and the configuration become links, on the branch and in a pull request.
    project.git("rm -qr lib blastline.toml");
    link(folder, "lib");
    link(&outside, "blastline.toml");
    let tip = project.commit();
    eventually(|| published(&server), [format!("shop {tip}")]);
    project.git("worktree add -q --detach ../pull");
    std::os::unix::fs::symlink(&outside, project.sandbox.root().with_file_name("pull").join("more.py"))
        .unwrap();
    project.git("-C ../pull add -A");
    project.git("-C ../pull commit -qm more");
    project.git(&format!("-C ../pull update-ref {} HEAD", forge.kind.head_reference(PULL)));
    forge.push(PULL, &project.git("-C ../pull rev-parse HEAD"));
    eventually(|| forge.bodies().len(), 1);

    let seen =
        [home.ok(&["export", "--format", "json"]), forge.only_comment(), server.log().concat()].concat();
    assert!(
        seen.contains("rate") && !seen.contains("private_function") && !seen.contains("linked.py"),
        "{seen}"
    );
    assert_eq!((ran.exists(), forge.count("s.git")), (false, 0));
}

#[test]
fn a_fetch_sends_the_token_to_its_own_url_and_follows_no_redirect() {
    let (home, project) = (Sandbox::new(Backend::Sqlite), Project::new(Backend::Sqlite, SMALL));
    let (forge, other) = (MockForge::start(Kind::GitHub), MockForge::start(Kind::GitHub));
    forge.refuse(
        "shop.git",
        302,
        &[("location", &format!("{}/shop.git/info/refs?service=git-upload-pack", other.origin))],
        "",
    );
    let mut command = follow(&home, &project, &forge, "1h", "");
    let path = home.root().with_file_name("follow.toml");
    let settings = std::fs::read_to_string(&path).unwrap();
    std::fs::write(
        &path,
        settings.replace(project.sandbox.root().to_str().unwrap(), &format!("{}/shop.git", forge.origin)),
    )
    .unwrap();
    command.env("no_proxy", "127.0.0.1");
    let server = Server::start(command);
    eventually(|| logged(&server, "cannot follow shop") > 0, true);
    // `x-access-token:` and the token.
    let basic = "Basic eC1hY2Nlc3MtdG9rZW46dG9rZW4tdGhhdC13cml0ZXM=";
    assert_eq!((forge.state().authorization.as_deref(), other.count("")), (Some(basic), 0));
    assert_eq!(logged(&server, TOKEN) + logged(&server, &basic[6..]), 0);
}

#[test]
fn a_file_that_cannot_work_stops_the_server_from_starting() {
    let (home, project) = (Sandbox::new(Backend::Sqlite), Project::new(Backend::Sqlite, SMALL));
    let mut command =
        follow(&home, &project, &MockForge::start(Kind::GitHub), "1m", "webhook_secret = 'hunter2'");
    for port in ["--listen", "--otlp-http", "--otlp-grpc"] {
        command.args([port, "127.0.0.1:0"]);
    }
    let said = crate::support::Outcome::of(&mut command).failure();
    assert!(said.contains("follow.toml:11: a secret is given as") && !said.contains("hunter2"), "{said}");
}

#[test]
fn a_remote_with_sha256_ids_is_followed() {
    let (home, remote) = (Sandbox::new(Backend::Sqlite), Sandbox::with_files(Backend::Sqlite, SMALL));
    remote.git(&["init", "-q", "--object-format=sha256"]);
    let commit = remote.commit("Start");
    let settings = format!("[[repositories]]\nname = 'shop'\nurl = {:?}", remote.root());
    let server = home.serve(&["--follow", home.write("../follow.toml", settings).to_str().unwrap()]);
    eventually(|| published(&server), [format!("shop {commit}")]);
}
