//! The small values that all three JSON formats hold, read as leniently as their writers vary.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, Visitor};
use serde_json::value::RawValue;

use crate::attributes::Value;

/// A string, borrowed where it has no escapes. Read as bytes, so that half a surrogate pair passes.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes<'a>(Cow<'a, [u8]>);

impl<'de: 'a, 'a> Deserialize<'de> for Bytes<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Text;
        impl<'de> Visitor<'de> for Text {
            type Value = Cow<'de, [u8]>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(bytes.into())
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(bytes.to_vec().into())
            }
        }
        deserializer.deserialize_bytes(Text).map(Self)
    }
}

impl std::ops::Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// An unsigned integer, written as a number or as a string.
#[derive(Debug, Clone, Copy, Default)]
pub struct Number(pub u64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get().trim_matches('"');
        let float =
            || text.parse::<f64>().ok().filter(|number| number.is_finite()).map(|number| number as u64);
        text.parse().ok().or_else(float).map(Self).ok_or_else(|| D::Error::custom("expected an integer"))
    }
}

impl Number {
    pub fn of(number: Option<Self>) -> u64 {
        number.unwrap_or_default().0
    }
}

/// An attribute's value, if it is one that can be used.
pub enum Scalar<'a> {
    Text(Bytes<'a>),
    Integer(i64),
}

impl<'a> Scalar<'a> {
    pub fn parse(raw: &'a RawValue) -> Option<Self> {
        match raw.get() {
            "true" => Some(Self::Integer(1)),
            "false" => Some(Self::Integer(0)),
            text if text.starts_with('"') => serde_json::from_str(text).ok().map(Self::Text),
            text => text.parse::<f64>().ok().map(|number| Self::Integer(number as i64)),
        }
    }

    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(text),
            Self::Integer(number) => Value::Integer(*number),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Text(text) = self { text } else { &[] }
    }
}

/// Hex of a length that `digits` allows. An absent or empty id is zero.
pub fn hex(id: &Option<Bytes<'_>>, digits: std::ops::RangeInclusive<usize>) -> Option<u128> {
    let id = id.as_deref().unwrap_or_default();
    let number = |number: u128, &digit: &u8| Some(number << 4 | u128::from(char::from(digit).to_digit(16)?));
    id.iter().try_fold(0, number).filter(|_| id.is_empty() || digits.contains(&id.len()))
}
