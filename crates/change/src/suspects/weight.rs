//! How well a change explains what the traces show. `docs/guides/suspects.md` lists these factors.
//!
//! Invariant: whatever the evidence adds or takes away is also said in words.

use blastline_graph::words::{count, list};
use blastline_model::NodeKind;
use blastline_model::observed::Exception;
use blastline_model::report::Change;
use smol_str::SmolStr;

use super::evidence::{Evidence, Sign};
use super::{ChosenBy, Hit, Inquiry, Lead, SymptomKind, Touch, frames};
use crate::edits::Manner;

/// What code counts for when the trouble begins somewhere else. It may still have sent or returned bad data.
const ELSEWHERE: f64 = 0.25;
/// What the other side of a refused call, or the sender of a message, counts for.
const NEIGHBOUR: f64 = 0.6;
/// What a manifest, an image or a setting of a needed service counts for.
const OTHER_FILE: f64 = 0.2;
const UNDONE: f64 = 0.1;
/// For new code of the sort that causes the symptom.
const TELLING_WORD: f64 = 1.5;
/// The confidence in a definition that only a stack trace ties to the endpoint.
const SEEN_IN_A_STACK: f64 = 0.5;

/// In lower case. A word that starts with one of the waits is one too.
const WAITS: [&str; 7] = ["sleep", "settimeout", "delay", "wait", "lock", "retry", "backoff"];
const LOOPS: [&str; 4] = ["for", "foreach", "while", "loop"];
const THROWS: [&str; 7] = ["throw", "raise", "panic", "assert", "reject", "errorf", "abort"];

#[derive(Debug, Clone)]
pub(super) struct Weighed {
    pub weight: f64,
    /// The most telling first.
    pub reasons: Vec<String>,
}

impl Weighed {
    fn new(weight: f64, reason: String) -> Self {
        Self { weight, reasons: vec![reason] }
    }

    fn times(&mut self, factor: f64, reason: String) {
        self.weight *= factor;
        self.reasons.push(reason);
    }

    fn and(mut self, other: Self) -> Self {
        self.reasons.extend(other.reasons);
        Self { weight: self.weight * other.weight, ..self }
    }
}

/// `None` if neither the graph nor a stack trace ties the lead to the endpoint.
pub(super) fn of_touch(inquiry: &Inquiry<'_>, touch: &Touch) -> Option<(Hit, Weighed)> {
    let (lead, evidence) = (&inquiry.leads[touch.lead], inquiry.evidence);
    if !lead.is_run(inquiry.runs) {
        return None;
    }
    let lines_hold = inquiry.range.chosen_by == ChosenBy::Deployments;
    let stacked = |sign: &Sign| in_stack(sign, lead, touch, lines_hold);
    let hit = match &lead.way {
        Some(way) => Hit::new(lead.node.clone(), way.depth, way.confidence, way.path.clone()),
        None => {
            evidence.signs.iter().find_map(stacked)?;
            Hit::new(lead.node.clone(), 0, SEEN_IN_A_STACK, Vec::new())
        }
    };
    let run_by = lead.way.as_ref().map_or(&[][..], |way| &way.run_by);
    let verb = if lead.way.as_ref().is_some_and(|way| way.is_set_up) { "sets up" } else { "runs in" };
    let fits = evidence.signs.iter().map(|sign| {
        let stack = stacked(sign);
        let mut fit = match run_by {
            _ if run_by.contains(&sign.operation) => {
                Weighed::new(1.0, format!("it {verb} {}", sign.origin()))
            }
            _ if stack.is_some() => Weighed { weight: 1.0, reasons: Vec::new() },
            _ if run_by.iter().any(|it| sign.neighbours.contains(it)) => {
                Weighed::new(NEIGHBOUR, format!("it runs one step from {}", sign.origin()))
            }
            // Code that a service runs as it starts is run by no operation.
            [] if sign.is_in(&lead.node.services) => Weighed::new(NEIGHBOUR, sign.service_reason()),
            _ => return (elsewhere(sign), None),
        };
        let line = stack.as_ref().and_then(|(_, line)| *line);
        if let Some((stack, _)) = stack {
            fit = stack.and(fit);
        }
        weigh_words(&mut fit, sign, touch);
        if run_by.contains(&sign.operation) {
            weigh_company(&mut fit, evidence, sign, lead);
        }
        (by_strength(fit, sign), line)
    });
    let (fit, line) =
        fits.reduce(|best, next| if next.0.weight > best.0.weight { next } else { best }).unzip();

    let (change, manner) = touch.edit.unzip();
    let manner = manner.map(|it| if lead.is_cosmetic { Manner::Cosmetic } else { it });
    let own_lines = lead.after.as_ref().map(|it| it.first_line..=it.last_line);
    let first_line =
        touch.lines.iter().copied().find(|line| own_lines.as_ref().is_some_and(|it| it.contains(line)));
    let hit = Hit { change, manner, changed_line: line.flatten().or(first_line), ..hit };
    let mut weighed = of_edit(&hit);
    if touch.is_undone {
        weighed.times(UNDONE, "another commit of the range cancels it out".to_owned());
    }
    if lead.way.is_none() {
        weighed.reasons.push("the graph shows no path to it, but a stack trace does".to_owned());
    }
    Some((hit, fit.into_iter().fold(weighed, Weighed::and)))
}

/// For what is needed and may have changed, which is placed only by its service.
pub(super) fn of_needed(inquiry: &Inquiry<'_>, hit: Hit) -> (Hit, Weighed) {
    let fit = by_service(inquiry.evidence, &hit.node.services);
    let weighed = fit.into_iter().fold(of_edit(&hit), Weighed::and);
    (hit, weighed)
}

/// Each file comes with its service.
pub(super) fn of_other_files(evidence: &Evidence, files: &[(String, SmolStr)]) -> Option<Weighed> {
    let (_, service) = files.first()?;
    let names = list(files.iter().map(|(path, _)| format!("`{path}`")), 2);
    let weighed =
        Weighed::new(OTHER_FILE, format!("it changes {names}, which can change how {service} runs"));
    let services: Vec<_> = files.iter().map(|(_, service)| service.clone()).collect();
    Some(by_service(evidence, &services).into_iter().fold(weighed, Weighed::and))
}

/// What is known without traces: the sort of edit, and how near it is.
fn of_edit(hit: &Hit) -> Weighed {
    let (kind, file) = (hit.node.kind, hit.node.file.as_deref().unwrap_or_default());
    let name = match kind {
        NodeKind::File => format!("the top level of `{file}`"),
        _ => format!("`{}`", hit.node.name),
    };
    let (by_edit, what) = match (hit.change, hit.manner) {
        (None, _) => (0.5, format!("changes the file of {name}")),
        (_, Some(Manner::Cosmetic)) => (0.03, format!("only renames locals or rewords logs in {name}")),
        (_, Some(Manner::Wording)) => (0.05, format!("only rewords text in {name}")),
        (Some(Change::Renamed), Some(Manner::Renaming)) => (0.1, format!("only gives {name} its name")),
        (_, Some(Manner::Renaming)) => (0.1, format!("only follows a renaming in {name}")),
        (_, Some(Manner::Logging)) => (0.2, format!("only changes logging in {name}")),
        (_, Some(Manner::Values)) => (0.8, format!("changes a value in {name}")),
        (Some(Change::Added), _) => (0.8, format!("adds {name}")),
        (Some(Change::Removed), _) => (0.8, format!("removes {name}")),
        (Some(Change::Renamed), _) => (0.8, format!("renames and edits {name}")),
        (Some(Change::Signature), _) => (1.0, format!("changes the signature of {name}")),
        (Some(Change::Body), _) => (1.0, format!("changes the logic of {name}")),
    };
    let is_type_only = hit.path.iter().any(|edge| edge.flags.iter().any(|it| it == "type_only"));
    let by_kind = match kind {
        _ if is_type_only => 0.4,
        _ if kind.is_callable() || kind.is_operation() => 1.0,
        _ => 0.8,
    };
    let distance = if hit.depth > 0 {
        format!(", {} from the endpoint", count(hit.depth, "step"))
    } else {
        String::new()
    };
    let weight = by_edit * by_kind * hit.confidence.sqrt() / (1.0 + 0.1 * f64::from(hit.depth));
    Weighed::new(weight, format!("it {what}{distance}"))
}

fn elsewhere(sign: &Sign) -> Weighed {
    Weighed::new(ELSEWHERE, format!("but it does not run in {}", sign.origin()))
}

/// A faint sign says little, however well a change fits it.
fn by_strength(fit: Weighed, sign: &Sign) -> Weighed {
    Weighed { weight: ELSEWHERE + (fit.weight - ELSEWHERE) * sign.strength.powi(2), ..fit }
}

fn by_service(evidence: &Evidence, services: &[SmolStr]) -> Option<Weighed> {
    // A library may be in any service.
    let found = evidence.signs.iter().find(|sign| services.is_empty() || sign.is_in(services));
    match found {
        Some(sign) => Some(by_strength(Weighed::new(1.0, sign.service_reason()), sign)),
        None => evidence.signs.first().map(elsewhere),
    }
}

/// Comes with the frame's line, if the commit wrote that.
fn in_stack(sign: &Sign, lead: &Lead, touch: &Touch, lines_hold: bool) -> Option<(Weighed, Option<u32>)> {
    let exception = sign.symptom.exception.as_ref()?;
    if !lead.node.services.is_empty() && !sign.is_in(&lead.node.services) {
        return None;
    }
    let (thrown, name) = (named(exception), &lead.node.name);
    if let Some(node) = &lead.after
        && let Some(frames::Sighted { depth, line }) = frames::find(exception, node, lines_hold)
    {
        let (weight, verb) =
            (1.25 + 1.75 / (1 + depth) as f64, if depth == 0 { "is thrown at" } else { "passes through" });
        if let Some(line) = line.filter(|line| touch.lines.contains(line)) {
            let file = node.file.as_deref().unwrap_or_default();
            return Some((
                Weighed::new(2.0 * weight, format!("{thrown} {verb} `{file}:{line}`, which it wrote")),
                Some(line),
            ));
        }
        if node.kind.is_callable() {
            let verb = if depth == 0 { "is thrown in" } else { verb };
            return Some((Weighed::new(weight, format!("{thrown} {verb} `{name}`")), None));
        }
    }
    // A bad value is often thrown on by whoever asked for it.
    let way = lead.way.as_ref()?;
    let user = way.user.as_ref().filter(|it| it.kind.is_callable())?;
    let sighted = frames::find(exception, user, lines_hold).filter(|it| it.depth == 0)?;
    let is_on_line = way.path.last()?.sites.iter().any(|site| Some(site.line) == sighted.line);
    let (weight, place) = if is_on_line { (3.0, "on the line of") } else { (1.5, "in") };
    Some((
        Weighed::new(weight, format!("{thrown} is thrown {place} `{}` that uses `{name}`", user.name)),
        None,
    ))
}

fn named(exception: &Exception) -> String {
    exception.kind.as_ref().map_or("the exception".to_owned(), |kind| format!("`{kind}`"))
}

/// New code that waits explains time, and new code that throws explains errors.
fn weigh_words(fit: &mut Weighed, sign: &Sign, touch: &Touch) {
    let has =
        |test: &dyn Fn(&str) -> bool| touch.new_words.iter().any(|word| test(&word.to_ascii_lowercase()));
    let kind =
        sign.symptom.exception.as_ref().and_then(|it| it.kind.as_deref()?.rsplit(['.', ':', '\\']).next());
    let what = match sign.symptom.kind {
        SymptomKind::Slowness if has(&|word| WAITS.iter().any(|it| word.starts_with(it))) => {
            "a wait".to_owned()
        }
        SymptomKind::Slowness if has(&|word| LOOPS.contains(&word)) => "a loop".to_owned(),
        SymptomKind::Slowness => return,
        _ if let Some(kind) = kind.filter(|&it| touch.new_words.contains(it)) => format!("a use of `{kind}`"),
        _ if has(&|word| THROWS.contains(&word)) => "a way to fail".to_owned(),
        _ => return,
    };
    fit.times(TELLING_WORD, format!("it adds {what}"));
}

/// Code that is to blame is run by all of a service's operations that suffer alike, and by few that are well.
fn weigh_company(fit: &mut Weighed, evidence: &Evidence, sign: &Sign, lead: &Lead) {
    let run_by = lead.way.as_ref().map_or(&[][..], |way| &way.run_by);
    let names = |all: Vec<&SmolStr>| list(all.into_iter().map(|name| format!("`{name}`")), 2);
    let (shared, missed): (Vec<_>, Vec<_>) = sign.alike.iter().partition(|(id, _)| run_by.contains(id));
    if !missed.is_empty() {
        let share = (1 + shared.len()) as f64 / (1 + sign.alike.len()) as f64;
        let missed = names(missed.iter().map(|(_, name)| name).collect());
        fit.times(0.4 + 0.6 * share, format!("but it would not explain the same in {missed}"));
    } else if !shared.is_empty() {
        fit.reasons.push(format!(
            "it would explain the same in {}",
            names(shared.iter().map(|(_, name)| name).collect())
        ));
    }
    let well: Vec<_> = run_by.iter().filter_map(|id| evidence.healthy.get(id)).collect();
    if !well.is_empty() {
        let share = (1 + shared.len()) as f64 / (1 + shared.len() + well.len()) as f64;
        fit.times(0.7 + 0.3 * share, format!("but it also serves {}, where nothing got worse", names(well)));
    }
}
