//! The values that a model's keys take, each checked as it is read.

use std::borrow::Cow;
use std::ops::Deref;

use blastline_model::ANY_METHOD;
use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::matcher::paths::VERBS;

/// A list, or its one item.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Strings", bound = "T: TryFrom<String, Error: ToString>")]
pub(crate) struct OneOrMore<T>(Vec<T>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
enum Strings {
    One(String),
    Many(Vec<String>),
}

impl<T: TryFrom<String, Error: ToString>> TryFrom<Strings> for OneOrMore<T> {
    type Error = String;

    fn try_from(written: Strings) -> Result<Self, String> {
        let all = match written {
            Strings::One(one) => vec![one],
            Strings::Many(all) => all,
        };
        if all.is_empty() || all.iter().any(|it| it.trim().is_empty()) {
            return Err("expected a name, found nothing".to_owned());
        }
        let read = all.into_iter().map(|it| T::try_from(it).map_err(|cause| cause.to_string()));
        read.collect::<Result<_, _>>().map(Self)
    }
}

impl<T> JsonSchema for OneOrMore<T> {
    fn schema_name() -> Cow<'static, str> {
        "OneOrMore".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "array"], "items": { "type": "string" }, "minItems": 1 })
    }
}

impl<T> Default for OneOrMore<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for OneOrMore<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl OneOrMore<String> {
    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|it| it == name)
    }
}

/// A name in a selector: bare, as `add`, or qualified, as `shop.web.Router.add`.
#[derive(Debug)]
pub(crate) struct Name {
    pub qualifier: Vec<String>,
    pub last: String,
}

impl Name {
    /// The parts of a name, an import or a path, however its language separates them.
    pub fn parts(text: &str) -> impl Iterator<Item = &str> {
        text.split(['.', '/', ':']).filter(|it| !it.is_empty())
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut qualifier: Vec<_> = Self::parts(&text).map(str::to_owned).collect();
        let is_plain = !text.contains(|it: char| it.is_whitespace() || "|,*()[]<>#".contains(it));
        match qualifier.pop().filter(|last| is_plain && !last.starts_with('@')) {
            Some(last) => Ok(Self { qualifier, last }),
            None => Err(format!("`{text}` is not a name such as `add` or `shop.web.Router.add`")),
        }
    }
}

/// Where a call holds something: names, and at most one of "arg N", "args from N", "last arg",
/// "chain start" and "type args". A name comes first. It is sought as a keyword, as a key of a record or struct among the
/// arguments, and as a builder's method.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "OneOrMore<String>")]
#[schemars(with = "OneOrMore<String>")]
pub(crate) struct Arg {
    pub place: Option<Place>,
    pub keys: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Place {
    At(usize),
    /// This one and all after it.
    From(usize),
    Last,
    /// The type arguments, and then all the others.
    Types,
    /// The value that the call's chain starts from.
    ChainStart,
}

impl TryFrom<OneOrMore<String>> for Arg {
    type Error = String;

    fn try_from(written: OneOrMore<String>) -> Result<Self, String> {
        let mut arg = Self { place: None, keys: Vec::new() };
        for text in written.iter() {
            let is_name = |key: &str| {
                key.chars().all(|it| it.is_alphanumeric() || "_$".contains(it))
                    && !key.trim_start_matches("arg").starts_with(char::is_numeric)
            };
            let place = match text.split_whitespace().collect::<Vec<_>>()[..] {
                [key] if is_name(key) => {
                    arg.keys.push(key.to_owned());
                    continue;
                }
                ["arg", place] => place.parse().ok().map(Place::At),
                ["args", "from", place] => place.parse().ok().map(Place::From),
                ["last", "arg"] => Some(Place::Last),
                ["chain", "start"] => Some(Place::ChainStart),
                ["type", "args"] => Some(Place::Types),
                _ => None,
            };
            let forms = r#""arg N", "args from N", "last arg", "type args", "chain start" or a name"#;
            let place = place.ok_or_else(|| format!("expected {forms}, found `{text}`"))?;
            if arg.place.replace(place).is_some() {
                return Err(format!("`{text}` is a second position; a list holds one, beside any names"));
            }
        }
        Ok(arg)
    }
}

/// An HTTP method, or "ANY".
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct HttpMethod {
    pub name: MethodName,
}

/// An alias, since serde would borrow a `&str` from the file.
type MethodName = &'static str;

impl TryFrom<String> for HttpMethod {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let known = VERBS.iter().chain([&ANY_METHOD]).find(|it| it.eq_ignore_ascii_case(&text));
        let unknown = || format!("expected {} or {ANY_METHOD}, found `{text}`", VERBS.join(", "));
        known.map(|&name| Self { name }).ok_or_else(unknown)
    }
}

/// How a call says which HTTP method it means: a method or "ANY"; "called name", as in `get` or `MapPut`;
/// "call chain", as in `get().uri(..)`; or the argument that holds it, with GET as the default.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenVerb")]
#[schemars(with = "WrittenVerb")]
pub(crate) enum Verb {
    /// Where the name holds none, any.
    #[default]
    InName,
    /// Another call in the chain holds it, in its name or as `method(..)`. Else `GET`.
    InChain,
    /// With the method that stands in when the argument is absent.
    In(Arg, HttpMethod),
    Is(HttpMethod),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a string, a list, or `{ from, default }`")]
enum WrittenVerb {
    Plain(Strings),
    WithDefault { from: Strings, default: String },
}

impl TryFrom<WrittenVerb> for Verb {
    type Error = String;

    fn try_from(written: WrittenVerb) -> Result<Self, String> {
        let is_method = |text: &str| HttpMethod::try_from(text.to_owned()).is_ok();
        let (from, default) = match written {
            WrittenVerb::Plain(Strings::One(text)) if text == "called name" => return Ok(Self::InName),
            WrittenVerb::Plain(Strings::One(text)) if text == "call chain" => return Ok(Self::InChain),
            // A word in capitals is a misspelt method sooner than an argument's name.
            WrittenVerb::Plain(Strings::One(text)) if is_method(&text) || text == text.to_uppercase() => {
                return text.try_into().map(Self::Is);
            }
            WrittenVerb::Plain(from) => (from, "GET".to_owned()),
            WrittenVerb::WithDefault { from, default } => (from, default),
        };
        let from = OneOrMore::<String>::try_from(from)?;
        match from.iter().find(|it| is_method(it)) {
            Some(method) => Err(format!("`{method}` is in a list of arguments; give one method as a string")),
            None => Ok(Self::In(from.try_into()?, default.try_into()?)),
        }
    }
}

impl Verb {
    /// The argument that holds the method, if one does.
    pub fn arg(&self) -> Option<&Arg> {
        if let Self::In(arg, _) = self { Some(arg) } else { None }
    }
}

/// A regular expression.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Regex::new(&text).map(Self).map_err(|error| {
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{text}` is not a regular expression: {cause}")
        })
    }
}
