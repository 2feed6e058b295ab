//! Finds a definition in a stack trace.
//!
//! A frame names a file as the process saw it, which may be in an image, or be compiled from the source:
//!
//! | Frame | Is in `cart/src/tax/rates.ts` |
//! |---|---|
//! | `/app/src/tax/rates.ts:12`, or just `rates.ts:12` | At that line |
//! | `/app/dist/tax/rates.js:31` | Somewhere, so only the function's name tells |

use blastline_lang::tokens::is_word_letter;
use blastline_model::observed::{Exception, Frame};
use blastline_model::paths;
use blastline_model::stored::StoredNode;

/// Where a definition stands in a stack trace.
pub(super) struct Sighted {
    /// How many frames of the application's own lie within it.
    pub depth: usize,
    /// `None` where the frame's line is not the source's.
    pub line: Option<u32>,
}

#[derive(PartialEq)]
enum Likeness {
    Same,
    Compiled,
}

/// The innermost frame in the definition. `lines_hold` says that the node is of the revision that threw.
pub(super) fn find(exception: &Exception, node: &StoredNode, lines_hold: bool) -> Option<Sighted> {
    exception.frames.iter().enumerate().find_map(|(at, frame)| {
        let likeness = likeness(frame, node)?;
        let line = frame
            .line
            .filter(|line| likeness == Likeness::Same && (node.first_line..=node.last_line).contains(line));
        let is_named = match &frame.function {
            Some(function) => function.split(|it| !is_word_letter(it)).any(|word| word == node.name),
            // An inline handler is named after its route.
            None => !node.name.chars().all(is_word_letter),
        };
        let is_in = match frame.line {
            Some(_) if lines_hold && likeness == Likeness::Same => line.is_some(),
            _ => is_named && node.kind.is_callable(),
        };
        is_in.then(|| Sighted { depth: exception.frames[..at].iter().filter(|it| !it.library).count(), line })
    })
}

fn likeness(frame: &Frame, node: &StoredNode) -> Option<Likeness> {
    let file = node.file.as_deref()?;
    if paths::stem(file) != paths::stem(&frame.file) {
        return None;
    }
    let in_unit = node.unit.as_deref().and_then(|unit| paths::inside(unit, file)).unwrap_or(file);
    let [own, seen] = [in_unit, frame.file.as_str()].map(|path| {
        Vec::from_iter(paths::folder(path).split('/').rev().filter(|it| !matches!(*it, "" | ".")))
    });
    let shared = own.iter().zip(&seen).take_while(|(own, seen)| own == seen).count();
    // The outermost folder, such as `src`, often has another name where the code runs.
    let fits = shared + 1 >= own.len() || shared == seen.len();
    if !fits || frame.library && shared == 0 {
        return None;
    }
    Some(if paths::extension(file) == paths::extension(&frame.file) {
        Likeness::Same
    } else {
        Likeness::Compiled
    })
}
