//! Templates, in the one form that every template language is read to.
//!
//! A template takes values from its *context*, which the code that renders it supplies. Its own variables
//! are gone: each use is a *path* from the context.
//!
//! ```text
//! {% for line in order.lines %}
//!   {{ line.total|money }}          uses order, lines, an element, total; calls the helper `money`
//!   {% include "tax.html" %}        includes `tax.html`, in which `line` is that element
//! {% endfor %}
//! ```

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::documentation::is_documentation;
use crate::paths;
use crate::rules::Words;

/// Stands in an included name for text that is not known.
pub const ANY_TEXT: char = '\0';

const EXTENSIONS: Words =
    Words("ejs gohtml gotmpl handlebars hbs htm html j2 jinja jinja2 mustache njk tera tmpl tpl");
/// These are templates only in a folder of templates.
const OUTPUTS: Words = Words("atom csv eml ics mjml rss svg text txt vcf xml");
/// A template of one of these is a settings file, which is judged as such.
const SETTINGS: Words = Words("cfg conf config env ini properties service toml yaml yml");
/// What lies in these is input for tests.
const SAMPLES: [&str; 4] = ["__fixtures__", "__snapshots__", "fixtures", "testdata"];

/// By its path alone.
pub fn is_template(path: &str) -> bool {
    let extension = paths::extension(path).to_ascii_lowercase();
    let is_named_so = EXTENSIONS.has(&extension)
        || OUTPUTS.has(&extension) && paths::is_under(path, &["templates"]) && !is_documentation(path);
    is_named_so && !SETTINGS.has(paths::extension(paths::stem(path))) && !paths::is_under(path, &SAMPLES)
}

/// Whether a string ends as the name of a template may.
pub fn ends_like_template(text: &str) -> bool {
    let extension = paths::extension(text);
    extension.len() <= 10 && (EXTENSIONS.has(extension) || OUTPUTS.has(extension))
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Template {
    /// The file itself, and then the templates that it defines by name.
    pub parts: Vec<Part>,
}

impl Template {
    /// Whether it is only text, with no tag that does anything.
    pub fn is_plain(&self) -> bool {
        self.parts.iter().all(|it| it.uses.is_empty() && it.helpers.is_empty() && it.includes.is_empty())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub name: SmolStr,
    pub uses: Vec<Use>,
    /// The filters, tags and functions that it calls, each with its first line.
    pub helpers: Vec<(SmolStr, u32)>,
    pub includes: Vec<Include>,
}

/// With no segments, the context itself.
pub type ValuePath = Vec<Segment>;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Segment {
    Member(SmolStr),
    /// An element of a collection, with the name that the template gives it.
    Element(SmolStr),
    /// Starts the path of a variable of this name, whose value is not known.
    Unknown(SmolStr),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Use {
    pub path: ValuePath,
    /// Whether the value is written out as text.
    pub is_shown: bool,
    pub line: u32,
}

/// Another template that runs with this one: included, imported or extended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Include {
    pub name: SmolStr,
    pub line: u32,
    /// What it has as its context.
    pub context: ValuePath,
    /// What it has besides, by name. A later one hides an earlier.
    pub variables: Vec<(SmolStr, ValuePath)>,
}
