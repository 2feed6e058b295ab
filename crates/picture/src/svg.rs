//! Writes a scene as SVG: a heading, the drawing, a legend and notes.
//!
//! The page depends on these marks. The root's `data-drawing` is the box of the drawing alone. What
//! can be opened has `data-service`, `data-group` or `data-node`. Cards and rows have a `data-port`,
//! by which `data-from` and `data-to` of wires and threads, and a row's `data-parent`, name them.

use std::fmt::Write;

use blastline_graph::words::printable;

use crate::icons::Icon;
use crate::layout::{Frame, Layout, MAX_LABEL_WIDTH, Point, Route, lay_out};
use crate::scene::{
    Caption, Card, Evidence, ICON_ROOM, LABEL_LINE, PADDING, Port, Sample, Scene, Subject, Tone, Wire,
};
use crate::style;
use crate::text::{Font, escape};

const MARGIN: f64 = 24.0;
const HEADING_HEIGHT: f64 = 40.0;
const LEAST_WIDTH: f64 = 640.0;
const TIP_LENGTH: f64 = 7.0;
const SAMPLE_WIDTH: f64 = 34.0;

/// Writing to a string cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)+) => { _ = writeln!($out, $($format)+) };
}

pub fn draw(scene: &Scene) -> String {
    let layout = lay_out(scene);
    let notes = scene.notes.iter().map(|note| Font::Small.width(note));
    let inner = notes.fold(Font::Heading.width(&scene.title), f64::max).clamp(LEAST_WIDTH, 1200.0);
    let inner = inner.max(layout.width).ceil();

    let mut body = String::new();
    let heading = escape(&Font::Heading.fit(&scene.title, inner));
    put!(body, r#"<text class="heading" y="{}">{heading}</text>"#, 14.0 - HEADING_HEIGHT);
    drawing(&mut body, scene, &layout);
    let mut bottom = legend(&mut body, scene, layout.height + 34.0, inner);
    let notes = scene.notes.iter().map(|note| ("small note", note));
    for (class, note) in notes.chain(scene.caveat.iter().map(|caveat| ("small", caveat))) {
        bottom += 19.0;
        put!(
            body,
            r#"<text class="{class}" y="{bottom:.0}">{}</text>"#,
            escape(&Font::Small.fit(note, inner))
        );
    }

    let (x, y) = (-MARGIN, -MARGIN - HEADING_HEIGHT);
    let (width, height) = (inner + 2.0 * MARGIN, (bottom + MARGIN - y).ceil());
    let drawing = format!("-10 -10 {:.0} {:.0}", layout.width + 20.0, layout.height + 20.0);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="picture" width="{width}" height="{height}" viewBox="{x} {y} {width} {height}" data-drawing="{drawing}">
<title>{}</title>
<style>
{}
</style>
<rect class="backdrop" x="{x}" y="{y}" width="{width}" height="{height}"/>
{body}</svg>
"#,
        shown(&scene.title),
        style::standalone(),
    )
}

fn shown(text: &str) -> String {
    escape(&printable(text))
}

fn drawing(out: &mut String, scene: &Scene, layout: &Layout) {
    put!(out, r#"<g class="drawing">"#);
    scene.wires.iter().zip(&layout.routes).for_each(|(it, route)| wire(out, it, route));
    if let Some(y) = layout.shelf {
        put!(out, r#"<text class="small" y="{y:.0}">{}</text>"#, scene.shelf);
    }
    for (at, (it, &frame)) in scene.cards.iter().zip(&layout.frames).enumerate() {
        card(out, at, it, frame);
    }
    put!(out, "</g>");
}

fn port(port: Port) -> String {
    port.row.map_or_else(|| port.card.to_string(), |row| format!("{}.{row}", port.card))
}

fn wire(out: &mut String, wire: &Wire, route: &Route) {
    let marks = [(wire.is_failing, " failing"), (wire.is_old, " old")];
    let marks: String = marks.into_iter().filter_map(|(holds, class)| holds.then_some(class)).collect();
    let (from, to, class) = (port(wire.from), port(wire.to), evidence(wire.evidence));
    put!(out, r#"<g class="wire {class}{marks}" data-from="{from}" data-to="{to}">"#);
    put!(out, "<title>{}</title>", shown(&wire.tooltip));
    arrow(out, &route.points, 1.3 + 1.7 * wire.weight, wire.is_message);
    if let Some(Point { x, y }) = route.label {
        let above = (wire.label.len() - 1).max(1);
        put!(out, r#"<g class="label">"#);
        for (at, line) in wire.label.iter().enumerate() {
            let (class, y) = match at < above {
                true if wire.label.len() == 1 => ("small", y - 5.0),
                true => ("small first", y - 5.0 - (above - 1 - at) as f64 * (LABEL_LINE - 1.0)),
                false => (if line.starts_with('▲') { "alarm" } else { "small" }, y + 13.0),
            };
            let line = escape(&Font::Alarm.fit(line, MAX_LABEL_WIDTH));
            put!(out, r#"<text class="{class}" x="{x:.1}" y="{y:.1}">{line}</text>"#);
        }
        put!(out, "</g>");
    }
    put!(out, "</g>");
}

fn evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Solid => "solid",
        Evidence::Traces => "traces",
        Evidence::CodeOnly => "code-only",
    }
}

/// A message has two tips.
fn arrow(out: &mut String, points: &[Point], width: f64, is_message: bool) {
    let [first, .., last] = *points else { return };
    let back = TIP_LENGTH * (first.x - last.x).signum();
    let tips = if is_message { 2 } else { 1 };
    let end = Point { x: last.x + back * f64::from(tips), ..last };
    let (mut path, mut at) = (format!("M{:.1} {:.1}", first.x, first.y), first);
    for &next in points[1..points.len() - 1].iter().chain([&end]) {
        let middle = (at.x + next.x) / 2.0;
        _ = match (next.y - at.y).abs() < 0.05 {
            true => write!(path, "H{:.1}", next.x),
            false => write!(path, "C{middle:.1} {:.1} {middle:.1} {2:.1} {:.1} {2:.1}", at.y, next.x, next.y),
        };
        at = next;
    }
    put!(out, r#"<path class="line" stroke-width="{width:.1}" d="{path}"/>"#);
    for tip in 0..tips {
        let x = last.x + back * (0.15 + f64::from(tip));
        put!(out, r#"<path class="tip" d="M{x:.1} {:.1}l{:.1} -3.2v6.4z"/>"#, last.y, back * 0.85);
    }
}

fn card(out: &mut String, at: usize, card: &Card, Frame { x, y, width, height }: Frame) {
    let tone = match card.tone {
        Tone::Plain | Tone::Stack => "",
        Tone::Origin => " origin",
        Tone::Faint => " faint",
    };
    put!(out, r#"<g class="card{tone}" data-port="{at}" transform="translate({x:.1} {y:.1})">"#);
    let size = format!(r#"width="{width:.1}" height="{height}" rx="7""#);
    if card.tone == Tone::Stack {
        put!(out, r#"<rect class="frame" x="4" y="4" {size}/>"#);
    }
    put!(out, r#"<rect class="frame" {size}/>"#);
    if height > card.head_height() {
        let (across, down) = (width - 14.0, card.head_height() - 7.0);
        put!(out, r#"<path class="band" d="M1 7a6 6 0 0 1 6-6h{across:.1}a6 6 0 0 1 6 6v{down}H1z"/>"#);
    }
    caption(out, r#"class="head""#, &card.head, Font::Title, (PADDING, 3.0), width);
    for (place, row) in card.rows.iter().enumerate() {
        let own = port(Port::row(at, place));
        let parent = row.parent.map(|it| format!(r#" data-parent="{}""#, port(it))).unwrap_or_default();
        let attributes = format!(r#"class="row" data-port="{own}"{parent}"#);
        caption(out, &attributes, &row.caption, Font::Name, (row.left(), card.row_top(place)), width);
    }
    threads(out, at, card);
    if !card.footer.is_empty() {
        let footer = escape(&Font::Small.fit(&card.footer, width - 2.0 * PADDING));
        put!(out, r#"<text class="small" x="{PADDING}" y="{}">{footer}</text>"#, height - 9.0);
    }
    put!(out, "</g>");
}

/// Joins each row to its parent in the same card: straight down, or by an elbow where the path forks.
fn threads(out: &mut String, at: usize, card: &Card) {
    for (place, row) in card.rows.iter().enumerate() {
        let Some(above) = row.parent.filter(|it| it.card == at).and_then(|it| it.row) else { continue };
        let (x, top, y) =
            (card.rows[above].left() + 7.0, card.row_top(above) + 21.0, card.row_top(place) + 13.0);
        let end = match row.indent > card.rows[above].indent {
            true => format!("V{}q0 5 5 5H{}", y - 5.0, row.left()),
            false => format!("V{}", y - 8.0),
        };
        let (from, to) = (port(Port::row(at, above)), port(Port::row(at, place)));
        let class = if row.is_assumed { "thread assumed" } else { "thread" };
        put!(out, r#"<path class="{class}" data-from="{from}" data-to="{to}" d="M{x} {top}{end}"/>"#);
    }
}

fn caption(out: &mut String, attributes: &str, it: &Caption, font: Font, (x, y): (f64, f64), width: f64) {
    let subject = match &it.subject {
        Some(Subject::Service(name)) => format!(r#" data-service="{}""#, escape(name)),
        Some(Subject::Group(name)) => format!(r#" data-group="{}""#, escape(name)),
        Some(Subject::Node(id)) => format!(r#" data-node="{}""#, escape(id)),
        None => String::new(),
    };
    let parts = [if it.tooltip.is_empty() { &it.name } else { &it.tooltip }, &it.detail, &it.alarm];
    let tooltip: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).map(|part| shown(part)).collect();
    put!(out, "<g {attributes}{subject}><title>{}</title>", tooltip.join(", "));
    put!(
        out,
        r#"<rect class="spot" x="3" y="{y}" width="{:.1}" height="{}" rx="5"/>"#,
        width - 6.0,
        it.height()
    );
    icon(out, it.icon, x + 7.0, y + 13.0);
    let (x, room) = (x + ICON_ROOM, width - x - ICON_ROOM - PADDING);
    let class = if it.icon == Icon::More { "small" } else { "name" };
    put!(
        out,
        r#"<text class="{class}" x="{x}" y="{}">{}</text>"#,
        y + 17.5,
        escape(&font.fit(&it.name, room))
    );
    if it.has_second_line() {
        let detail = escape(&Font::Small.fit(&it.detail, room - Font::Alarm.width(&it.alarm) - 7.0));
        let alarm = match (it.alarm.as_str(), detail.is_empty()) {
            ("", _) => String::new(),
            (alarm, is_alone) => {
                format!(
                    r#"<tspan class="alarm" dx="{}">{}</tspan>"#,
                    if is_alone { 0 } else { 7 },
                    shown(alarm)
                )
            }
        };
        put!(out, r#"<text class="small" x="{x}" y="{}">{detail}{alarm}</text>"#, y + 32.5);
    }
    put!(out, "</g>");
}

fn icon(out: &mut String, icon: Icon, x: f64, y: f64) {
    let (class, path) = icon.shape();
    put!(out, r#"<path class="icon {class}" transform="translate({x} {y})" d="{path}"/>"#);
}

/// Returns the baseline of its last line. Each sample is a picture of its own, which the page lifts out.
fn legend(out: &mut String, scene: &Scene, mut y: f64, width: f64) -> f64 {
    let mut x = 0.0;
    for &(sample, meaning) in &scene.legend {
        let room = if matches!(sample, Sample::Icon(_)) { 16.0 } else { SAMPLE_WIDTH };
        let needed = room + 6.0 + Font::Small.width(meaning);
        if x + needed > width {
            (x, y) = (0.0, y + 20.0);
        }
        put!(out, r#"<g class="key" transform="translate({x:.0} {:.0})">"#, y - 12.0);
        put!(out, r#"<svg width="{room}" height="16">"#);
        match sample {
            Sample::Icon(it) => icon(out, it, 8.0, 8.0),
            Sample::Label => put!(out, r#"<path class="icon" d="M1 8H33M10 3H24M7 13H15M20 13H27"/>"#),
            Sample::Line(_) | Sample::Message => {
                let class = if let Sample::Line(it) = sample { evidence(it) } else { "solid" };
                put!(out, r#"<g class="{class}">"#);
                let ends = [1.0, room].map(|x| Point { x, y: 8.0 });
                arrow(out, &ends, 1.5, matches!(sample, Sample::Message));
                put!(out, "</g>");
            }
        }
        put!(out, r#"</svg><text class="small" x="{}" y="12">{meaning}</text></g>"#, room + 6.0);
        x += needed + 18.0;
    }
    y
}
