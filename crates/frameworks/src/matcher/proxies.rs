//! The rules of proxies that are set up in code, and the names that an orchestrator gives services.
//!
//! ```text
//! proxy: { "/api": { target: "http://stock", rewrite: path => path.replace(/^\/api/, "") } }
//! app.use("/api", proxy({ target: "http://stock" }))
//! ```

use blastline_model::code::Expr;
use blastline_model::forward::{self, Forward};
use blastline_model::graph::Extent;
use blastline_resolve::frameworks::{NamedUnit, ProxyRule};
use blastline_resolve::program::At;
use blastline_resolve::seats::Seat;

use super::Matcher;
use super::calls::Call;
use crate::flow::{HOLE, Origin, Point, Spelling};
use crate::format::actions::settings::{Proxy, ProxyFiles};
use crate::format::{Arg, Model};

/// How many functions that are handed a builder lie between a rule and its filters.
const MAX_DEPTH: u8 = 3;
/// What stands further below a rule's start is a constant that it uses, and no part of it.
const MAX_LINES: u32 = 12;

impl<'a> Matcher<'_, 'a> {
    pub(super) fn proxy(&mut self, call: &Call, proxy: &'a Proxy) {
        let (program, at) = (self.program, call.point.at);
        let mut paths = self.texts(call, proxy.path.as_ref());
        paths.retain(|it| it.text.starts_with('/'));
        // With no path of its own, it takes that of the call which mounts it.
        let is_mounted = paths.is_empty();
        if let (true, Seat::In(outer)) = (is_mounted, program.seat(at)) {
            let first = Call::at(program, at.to(outer).into()).and_then(|it| it.arguments(program).next());
            paths = self.texts_at(&Vec::from_iter(first), None);
        }
        let targets = self.pick(call, &proxy.target);
        let arguments: Vec<_> = call.arguments(program).collect();
        for path in paths.iter().filter(|it| it.text.starts_with('/') && !it.text.contains(HOLE)) {
            let mut rule = if proxy.is_prefix { Forward::under(&path.text) } else { Forward::at(&path.text) };
            if is_mounted && proxy.drops_mount {
                rule.replace_matched("");
            }
            if let Some(link) =
                proxy.drop_segments.as_ref().and_then(|it| self.link(&arguments, it, MAX_DEPTH))
            {
                let count = link.arguments(program).next().and_then(|it| self.text_of(&it)?.parse().ok());
                rule.drop_segments(count.unwrap_or(1));
            }
            match proxy.rewrite.as_ref().map(|it| (it, self.link(&arguments, it, MAX_DEPTH))) {
                Some((_, Some(link))) => self.replace_by(&mut rule, &link),
                Some((rewrite, None)) => {
                    self.pick(call, rewrite).iter().for_each(|it| self.rewrite_by(&mut rule, it))
                }
                None => {}
            }
            if let Some(path) = self.texts(call, proxy.becomes.as_ref()).first().filter(|it| !it.is_unknown())
            {
                rule.becomes = forward::template(&path.text);
            }
            self.add_proxy(rule, call.callee, &[&arguments[..], &targets[..]].concat(), &targets, false);
        }
    }

    /// The rules in a file that configures a development server.
    pub(super) fn proxy_files(&mut self, file: u32, model: &'a Model) {
        let (program, source) = (self.program, self.program.source(file));
        let Some(files) = model.proxy_files.as_ref().filter(|it| it.pattern.0.is_match(source.path)) else {
            return;
        };
        for (at, expression) in source.expressions(file) {
            let is_path = |key: &&str| key.starts_with('/') || key.starts_with("^/");
            let found = match expression.form {
                Expr::Entry { value, .. } => {
                    program.name_of(at).filter(is_path).map(|key| (vec![key.to_owned()], at.to(value)))
                }
                Expr::Record(_) => {
                    let paths = self.entries(&at.into(), &files.path);
                    let paths = self.texts_at(&paths, None).into_iter().map(|it| it.text);
                    Some((paths.filter(|it| is_path(&it.as_str())).collect(), at))
                }
                _ => None,
            };
            let Some((paths, options)) = found else { continue };
            for path in paths {
                self.note(model, model.line_of("proxy_files"), at);
                self.proxy_entry(files, &path, at, options);
            }
        }
    }

    /// `options` is a record, or else the target itself.
    fn proxy_entry(&mut self, files: &ProxyFiles, path: &str, at: At, options: At) {
        let records = self.tracer.sources(&options.into());
        let mut each = |keys: &[String]| Vec::from_iter(records.iter().flat_map(|it| self.entries(it, keys)));
        let (mut targets, urls, rewrites, bars) =
            (each(&files.target), each(&files.url), each(&files.rewrite), each(&files.unless));
        let is_whole = !urls.is_empty();
        targets.extend(urls);
        let is_record = records.iter().any(|it| matches!(self.program.form(it.at), Expr::Record(_)));
        targets.extend((!is_record).then(|| Point::from(options)));
        let rule = match path.starts_with('^') {
            true => Forward::matching(path),
            false => Some(if is_whole { Forward::at(path) } else { Forward::under(path) }),
        };
        if let Some(mut rule) = rule.filter(|_| bars.is_empty()) {
            rewrites.iter().for_each(|it| self.rewrite_by(&mut rule, it));
            self.add_proxy(rule, at, &[&targets[..], &rewrites[..]].concat(), &targets, is_whole);
        }
    }

    fn entries(&mut self, record: &Point, keys: &[String]) -> Vec<Point> {
        keys.iter().filter_map(|key| self.tracer.entry(record, key)).collect()
    }

    /// With `is_whole` a target's path is all that is asked for, and else its start. `parts` give the rule its lines.
    fn add_proxy(&mut self, rule: Forward, at: At, parts: &[Point], targets: &[Point], is_whole: bool) {
        let line = |at: At| self.program.expression(at).at.line;
        let first_line = line(at).max(1);
        let lines = parts.iter().filter(|it| it.at.file == at.file && line(it.at) < first_line + MAX_LINES);
        let extent = Extent::lines(first_line, lines.map(|it| line(it.at)).fold(first_line, u32::max));
        for target in self.texts_at(targets, None).into_iter().filter(|it| !it.text.starts_with('/')) {
            let mut rule = rule.clone();
            let Spelling { text, hints, .. } = target;
            let text = text.replace(HOLE, "${}");
            match rule.send_to(&text) {
                path if is_whole => rule.becomes = forward::template(path),
                path => rule.replace_prefix("", path),
            }
            rule.to.extend(hints.iter().take(4).map(|&it| it.to_owned()));
            if !self.is_test(at) {
                self.wiring.proxies.push(ProxyRule { file: at.file, extent, rule: rule.without_secrets() });
            }
        }
    }

    /// A record of expressions and their replacements, or a function that replaces one.
    fn rewrite_by(&mut self, rule: &mut Forward, rewrite: &Point) {
        let program = self.program;
        for origin in self.tracer.origins(rewrite) {
            match origin {
                Origin::Def(function) => {
                    let results = program.values(function).filter_map(|it| Call::at(program, it.into()));
                    results.take(1).for_each(|call| self.replace_by(rule, &call));
                }
                Origin::Expr(record) if let Expr::Record(entries) = program.form(record.at) => {
                    for entry in program.items(record.at.file, entries) {
                        if let Some((expression, new)) =
                            program.name_of(entry).zip(self.text_of(&record.to(entry)))
                        {
                            rule.replace_by_pattern(expression, &new);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// A call that is given an expression and its replacement. One that is not known is taken to match the prefix.
    fn replace_by(&mut self, rule: &mut Forward, call: &Call) {
        let arguments: Vec<_> = call.arguments(self.program).collect();
        let [old, new] = &arguments[..] else { return };
        match (self.text_of(old), self.text_of(new)) {
            (Some(old), Some(new)) => {
                let literal =
                    old.strip_prefix("/^").and_then(|it| it.rsplit_once('/')).map(|it| format!("^{}", it.0));
                rule.replace_by_pattern(&literal.unwrap_or(old), &new);
            }
            (None, Some(new)) => rule.replace_matched(&new),
            (_, None) => {}
        }
    }

    /// A replacement's `${name}` is no setting, so a literal is taken as it is written.
    fn text_of(&mut self, point: &Point) -> Option<String> {
        let source = self.tracer.sources(point).into_iter().next()?;
        self.program.literal(source.at).map(str::to_owned)
    }

    /// The call of a builder's method, in the functions among some arguments.
    fn link(&mut self, arguments: &[Point], wanted: &Arg, depth: u8) -> Option<Call> {
        let program = self.program;
        let functions = arguments.iter().filter_map(|it| match program.form(it.at) {
            Expr::Definition(def) if depth > 0 => Some(it.at.def(def)),
            _ => None,
        });
        let results =
            functions.flat_map(|def| program.values(def)).filter_map(|it| Call::at(program, it.into()));
        let links: Vec<_> = results
            .flat_map(|call| call.earlier(program).chain([call.clone()]).collect::<Vec<_>>())
            .collect();
        links.into_iter().find_map(|link| match program.name_of(link.callee) {
            Some(name) if wanted.keys.iter().any(|key| key == name) => Some(link),
            _ => self.link(&Vec::from_iter(link.arguments(program)), wanted, depth - 1),
        })
    }

    pub(super) fn name_service(&mut self, call: &Call, name: &'a Arg, project: &'a Arg) {
        let Some(project) = self.pick(call, project).into_iter().next() else { return };
        let Some(project) =
            self.text_of(&project).or_else(|| self.program.name_of(project.at).map(str::to_owned))
        else {
            return;
        };
        for name in self.texts(call, name).into_iter().filter(|it| !it.text.contains(HOLE)) {
            self.wiring.names.push(NamedUnit {
                file: call.callee.file,
                project: project.clone(),
                host: name.text,
            });
        }
    }
}
