//! What a picture holds, before anything has a place.

use crate::icons::Icon;
use crate::text::Font;

pub const PADDING: f64 = 11.0;
/// From an icon's left edge to its text.
pub const ICON_ROOM: f64 = 21.0;
pub const INDENT: f64 = 16.0;
pub const FOOTER_HEIGHT: f64 = 24.0;
/// Of one line of a wire's label.
pub const LABEL_LINE: f64 = 14.0;
const CARD_WIDTHS: (f64, f64) = (112.0, 264.0);
/// A picture of so few cards, such as a monolith's, has room for cards this wide.
const FEW_CARDS: usize = 2;
const ROOMY_WIDTH: f64 = 420.0;

#[derive(Default)]
pub struct Scene {
    pub title: String,
    pub cards: Vec<Card>,
    pub wires: Vec<Wire>,
    /// The heading over the cards that no wire touches.
    pub shelf: &'static str,
    pub legend: Vec<(Sample, &'static str)>,
    /// What was left out, and the like.
    pub notes: Vec<String>,
    /// What the report itself lacks. The page says this in its own way.
    pub caveat: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Sample {
    Line(Evidence),
    Message,
    Icon(Icon),
    /// A wire's label, in small.
    Label,
}

/// What a reader opens by choosing a card or a row.
#[derive(Clone)]
pub enum Subject {
    Service(String),
    Group(String),
    Node(String),
}

/// An icon and a name, with a smaller line beneath.
#[derive(Clone, Default)]
pub struct Caption {
    pub icon: Icon,
    pub name: String,
    pub detail: String,
    /// Follows `detail`, and stands out.
    pub alarm: String,
    pub tooltip: String,
    pub subject: Option<Subject>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    /// Where the question starts.
    Origin,
    /// Known only from one side: a service without traces, or an outside host.
    Faint,
    /// Stands for several services.
    Stack,
}

#[derive(Default)]
pub struct Card {
    pub head: Caption,
    pub tone: Tone,
    pub rows: Vec<Row>,
    pub footer: String,
    pub is_roomy: bool,
}

#[derive(Default)]
pub struct Row {
    pub caption: Caption,
    pub indent: u8,
    /// The row before this one on its path. One in the same card is joined to it by a thread.
    pub parent: Option<Port>,
    /// Whether the hop from that row is only assumed.
    pub is_assumed: bool,
}

/// A card, or one row of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Port {
    pub card: usize,
    pub row: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    Solid,
    Traces,
    CodeOnly,
}

#[derive(Clone)]
pub struct Wire {
    pub from: Port,
    pub to: Port,
    pub evidence: Evidence,
    pub is_message: bool,
    pub is_failing: bool,
    /// Not seen lately.
    pub is_old: bool,
    /// From 0 to 1.
    pub weight: f64,
    /// The wire runs above the last line. Wires with one label between two cards share it.
    pub label: Vec<String>,
    pub tooltip: String,
}

impl Scene {
    /// Lets the cards of a small scene grow, so that fewer names are cut.
    pub fn spread(mut self) -> Self {
        let is_roomy = self.cards.len() <= FEW_CARDS;
        self.cards.iter_mut().for_each(|card| card.is_roomy = is_roomy);
        self
    }
}

impl Port {
    pub fn card(card: usize) -> Self {
        Self { card, row: None }
    }

    pub fn row(card: usize, row: usize) -> Self {
        Self { card, row: Some(row) }
    }
}

impl Caption {
    pub fn new(icon: Icon, name: impl Into<String>) -> Self {
        Self { icon, name: name.into(), ..Self::default() }
    }

    pub fn has_second_line(&self) -> bool {
        !self.detail.is_empty() || !self.alarm.is_empty()
    }

    pub fn height(&self) -> f64 {
        if self.has_second_line() { 40.0 } else { 26.0 }
    }

    fn width(&self, font: Font) -> f64 {
        let second = Font::Small.width(&self.detail) + Font::Alarm.width(&self.alarm) + 8.0;
        ICON_ROOM + font.width(&self.name).max(second)
    }
}

impl Row {
    pub fn new(caption: Caption) -> Self {
        Self { caption, ..Self::default() }
    }

    pub fn left(&self) -> f64 {
        PADDING + f64::from(self.indent) * INDENT
    }
}

impl Card {
    pub fn new(head: Caption, tone: Tone) -> Self {
        Self { head, tone, ..Self::default() }
    }

    pub fn head_height(&self) -> f64 {
        self.head.height() + 6.0
    }

    /// From the card's top. The row after the last is the footer.
    pub fn row_top(&self, row: usize) -> f64 {
        self.head_height() + 4.0 + self.rows[..row].iter().map(|it| it.caption.height()).sum::<f64>()
    }

    pub fn height(&self) -> f64 {
        match (self.rows.len(), self.footer.is_empty()) {
            (0, true) => self.head_height(),
            (rows, true) => self.row_top(rows) + 4.0,
            (rows, false) => self.row_top(rows) + FOOTER_HEIGHT,
        }
    }

    pub fn width(&self) -> f64 {
        let rows = self.rows.iter().map(|row| row.left() + row.caption.width(Font::Name));
        let rest = [self.head.width(Font::Title), Font::Small.width(&self.footer)].map(|it| PADDING + it);
        let widest = if self.is_roomy { ROOMY_WIDTH } else { CARD_WIDTHS.1 };
        (rows.chain(rest).fold(0.0, f64::max) + PADDING + 1.0).ceil().clamp(CARD_WIDTHS.0, widest)
    }
}

impl Wire {
    pub fn new(from: Port, to: Port, evidence: Evidence) -> Self {
        Self {
            from,
            to,
            evidence,
            is_message: false,
            is_failing: false,
            is_old: false,
            weight: 0.0,
            label: Vec::new(),
            tooltip: String::new(),
        }
    }
}
