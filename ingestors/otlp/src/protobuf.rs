//! Reads OTLP's protobuf selectively: it borrows what is needed, and steps over the rest unparsed.
//!
//! Invariant: a request that prost decodes gives the same records here as its decoded form would.
//!
//! Checked by `tests::the_selective_decoder_agrees_with_prost`.

#[cfg(test)]
mod tests;

use crate::DecodeError;
use crate::attributes::{Attributes, Value};
use crate::exception::Thrown;
use crate::span::{Builder, Span, Status, kind_from_code};

type Result<T> = std::result::Result<T, &'static str>;

const CUT_SHORT: &str = "a field is cut short";
const WRONG_TYPE: &str = "a field has the wrong wire type";
/// `scope_spans` in releases of OTLP before 0.15.
const INSTRUMENTATION_LIBRARY_SPANS: u64 = 1000;

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    #[inline(always)]
    fn next(&mut self) -> Result<Option<(u64, Field<'a>)>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let tag = self.varint()?;
        let field = match tag & 7 {
            _ if tag < 8 => return Err("a field has the number zero"),
            0 => Field::Number(self.varint()?),
            1 => Field::Number(u64::from_le_bytes(self.fixed()?)),
            2 => {
                let length = self.varint()?.try_into().map_err(|_| CUT_SHORT)?;
                Field::Bytes(self.0.split_off(..length).ok_or(CUT_SHORT)?)
            }
            5 => Field::Number(u32::from_le_bytes(self.fixed()?).into()),
            _ => return Err("a field has an unknown wire type"),
        };
        Ok(Some((tag >> 3, field)))
    }

    #[inline(always)]
    fn varint(&mut self) -> Result<u64> {
        match *self.0 {
            [low @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                Ok(low.into())
            }
            _ => self.long_varint(),
        }
    }

    fn long_varint(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = *self.0.split_off_first().ok_or(CUT_SHORT)?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err("a number is too long")
    }

    #[inline(always)]
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or(CUT_SHORT)?;
        self.0 = rest;
        Ok(*bytes)
    }
}

/// Visits each nested message whose field has one of `numbers`.
#[inline]
fn each<'a>(message: &'a [u8], numbers: &[u64], mut visit: impl FnMut(&'a [u8]) -> Result<()>) -> Result<()> {
    let mut fields = Fields(message);
    while let Some((number, field)) = fields.next()? {
        match field {
            _ if !numbers.contains(&number) => {}
            Field::Bytes(nested) => visit(nested)?,
            Field::Number(_) => return Err(WRONG_TYPE),
        }
    }
    Ok(())
}

pub fn read_request(request: &[u8], builder: &mut Builder<'_>) -> std::result::Result<(), DecodeError> {
    let mut span = Span::default();
    let read = each(request, &[1], |resource_spans| {
        // Fields may come in any order, so the resource is looked for first.
        span.attributes.clear();
        each(resource_spans, &[1], |resource| {
            each(resource, &[1], |attribute| read_attribute(attribute, builder, &mut span.attributes))
        })?;
        builder.resource(&span.attributes);
        each(resource_spans, &[2, INSTRUMENTATION_LIBRARY_SPANS], |scope_spans| {
            each(scope_spans, &[2], |bytes| {
                match read_span(bytes, builder, &mut span) {
                    Ok(()) => builder.span(&span),
                    Err(reason) => builder.reject(reason),
                }
                Ok(())
            })
        })
    });
    read.map_err(DecodeError::Protobuf)
}

fn read_span<'a>(bytes: &'a [u8], builder: &Builder<'_>, span: &mut Span<'a>) -> Result<()> {
    (span.trace, span.id, span.parent) = (None, None, Some(0));
    (span.name, span.trace_state, span.kind, span.status) = Default::default();
    (span.start, span.end, span.flags) = (0, 0, 0);
    span.attributes.clear();
    span.links.clear();
    span.exception = None;
    let mut fields = Fields(bytes);
    while let Some(field) = fields.next()? {
        match field {
            (9, Field::Bytes(attribute)) => read_attribute(attribute, builder, &mut span.attributes)?,
            (1, Field::Bytes(id)) => span.trace = trace_id(id),
            (2, Field::Bytes(id)) => span.id = span_id(id),
            (3, Field::Bytes(state)) => span.trace_state = state,
            (4, Field::Bytes(id)) => span.parent = if id.is_empty() { Some(0) } else { span_id(id) },
            (5, Field::Bytes(name)) => span.name = name,
            (6, Field::Number(kind)) => span.kind = kind_from_code(kind),
            (7, Field::Number(time)) => span.start = time,
            (8, Field::Number(time)) => span.end = time,
            // An event that cannot be read does not cost its span.
            (11, Field::Bytes(event)) => {
                span.exception =
                    read_event(event).ok().and_then(|it| it.exception()).or(span.exception.take());
            }
            (13, Field::Bytes(link)) => span.links.extend(read_link(link)?),
            (15, Field::Bytes(status)) => span.status = read_status(status)?.unwrap_or(span.status),
            (16, Field::Number(flags)) => span.flags = flags as u32,
            (1..=9 | 13 | 15 | 16, _) => return Err(WRONG_TYPE),
            _ => {}
        }
    }
    Ok(())
}

#[inline]
fn read_attribute<'a>(bytes: &'a [u8], builder: &Builder<'_>, attributes: &mut Attributes<'a>) -> Result<()> {
    let (mut key, mut value): (&[u8], &[u8]) = (&[], &[]);
    let mut fields = Fields(bytes);
    while let Some(field) = fields.next()? {
        match field {
            (1, Field::Bytes(bytes)) => key = bytes,
            (2, Field::Bytes(bytes)) => value = bytes,
            _ => {}
        }
    }
    let Some(name) = builder.name(key) else { return Ok(()) };
    let mut fields = Fields(value);
    while let Some(field) = fields.next()? {
        match field {
            (1, Field::Bytes(text)) => attributes.set(name, Value::Text(text)),
            (2 | 3, Field::Number(number)) => attributes.set(name, Value::Integer(number as i64)),
            (4, Field::Number(bits)) => attributes.set(name, Value::Integer(f64::from_bits(bits) as i64)),
            _ => {}
        }
    }
    Ok(())
}

fn read_event(bytes: &[u8]) -> Result<Thrown<'_>> {
    let mut thrown = Thrown::default();
    each(bytes, &[3], |attribute| {
        let mut key: &[u8] = &[];
        each(attribute, &[1], |bytes| {
            key = bytes;
            Ok(())
        })?;
        each(attribute, &[2], |value| {
            each(value, &[1], |text| {
                thrown.set(key, text);
                Ok(())
            })
        })
    })?;
    Ok(thrown)
}

fn read_link(bytes: &[u8]) -> Result<Option<(u128, u64)>> {
    let (mut trace, mut span) = (None, None);
    let mut fields = Fields(bytes);
    while let Some(field) = fields.next()? {
        match field {
            (1, Field::Bytes(id)) => trace = trace_id(id),
            (2, Field::Bytes(id)) => span = span_id(id),
            _ => {}
        }
    }
    Ok(trace.zip(span))
}

fn read_status(bytes: &[u8]) -> Result<Option<Status>> {
    let mut status = None;
    let mut fields = Fields(bytes);
    while let Some(field) = fields.next()? {
        if let (3, Field::Number(code)) = field {
            status = Some(Status::from_code(code));
        }
    }
    Ok(status)
}

fn trace_id(bytes: &[u8]) -> Option<u128> {
    bytes.try_into().ok().map(u128::from_be_bytes)
}

fn span_id(bytes: &[u8]) -> Option<u64> {
    bytes.try_into().ok().map(u64::from_be_bytes)
}
