//! Rewrites the Kotlin that the grammar cannot read, in one pass over its words, strings and comments.
//!
//! ```text
//! class A { val x = 1 }        a carriage return before `}`: it ends the member, and starts no line
//! class A ⏎ (val x: Int)       the `(` moves up
//! class A ⏎ @B constructor()   a modifier after the name
//! $$"${port}"                  "\${port}"
//! roles = []                   roles = ""
//! Map<A, B,>                   no last comma
//! is A if ready ->             is A ,  ready ->
//! suspend { f() }              a plain lambda
//! context(log: Log) fun f()    no context
//! ```

use blastline_lang::repairs::blank;

/// Templates that nest deeper than this are copied as they are.
const MAX_NESTING: usize = 32;
const MAX_CONTEXT_BYTES: usize = 300;

pub(super) fn rewrite(text: &str) -> String {
    let mut rewriter = Rewriter { rest: text, done: String::with_capacity(text.len()), nesting: 0 };
    while !rewriter.rest.is_empty() {
        rewriter.code();
    }
    rewriter.done
}

struct Rewriter<'t> {
    rest: &'t str,
    done: String,
    nesting: usize,
}

fn is_in_word(it: char) -> bool {
    it.is_alphanumeric() || it == '_'
}

impl<'t> Rewriter<'t> {
    fn skip(&mut self, bytes: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(self.rest.ceil_char_boundary(bytes));
        self.rest = rest;
        taken
    }

    fn copy(&mut self, bytes: usize) -> &'t str {
        let taken = self.skip(bytes);
        self.done.push_str(taken);
        taken
    }

    fn replace(&mut self, bytes: usize, with: &str) {
        self.skip(bytes);
        self.done.push_str(with);
    }

    /// Copies up to and with the next `end` that lies after `start` bytes.
    fn copy_through(&mut self, start: usize, end: &str) {
        self.copy(start);
        self.copy(self.rest.find(end).map_or(self.rest.len(), |at| at + end.len()));
    }

    /// Reads up to and with a `}` that closes nothing here.
    fn code(&mut self) {
        // Whether each open brace starts a type's body, and the depth of parentheses at which one is due.
        let (mut braces, mut parentheses, mut due) = (Vec::new(), 0u32, None);
        let (mut previous, mut header) = (["", ""], 0);
        while let Some(next) = self.rest.chars().next() {
            let (rest, after) = (self.rest, &self.rest[next.len_utf8()..]);
            match next {
                _ if next.is_whitespace() => {
                    self.copy(rest.len() - rest.trim_start().len());
                    continue;
                }
                '/' if after.starts_with(['/', '*']) => {
                    self.copy_through(2, if after.starts_with('/') { "\n" } else { "*/" });
                    continue;
                }
                '`' => self.copy_through(1, "`"),
                '\'' => self.copy_through(if after.starts_with('\\') { 3 } else { 2 }, "'"),
                '"' | '$' => self.string(),
                '[' if after.starts_with(']') && matches!(previous[1], "=" | "(" | ",") => {
                    self.replace(2, "\"\"")
                }
                ',' if after.trim_start().starts_with('>') => self.replace(1, " "),
                '(' => {
                    parentheses += 1;
                    self.parenthesis(previous[0] == "class" && due.is_some());
                }
                ')' => {
                    parentheses = parentheses.saturating_sub(1);
                    self.copy(1);
                }
                '{' => {
                    let is_entry =
                        braces.last() == Some(&true) && previous[1].starts_with(char::is_uppercase);
                    braces.push(due.take_if(|depth| *depth == parentheses).is_some() || is_entry);
                    self.copy(1);
                }
                '}' => {
                    let is_body = braces.pop();
                    self.close(is_body == Some(true) && !matches!(previous[1], "{" | ";"));
                    if is_body.is_none() {
                        return;
                    }
                }
                _ if is_in_word(next) => match self.word(previous[1]) {
                    "class" | "object" | "interface" if previous[1] != ":" => {
                        (due, header) = (Some(parentheses), self.done.len())
                    }
                    "constructor" if due == Some(parentheses) => {
                        self.join_constructor(std::mem::take(&mut header))
                    }
                    "fun" | "val" | "var" => _ = due.take_if(|depth| *depth == parentheses),
                    _ => {}
                },
                _ => _ = self.copy(1),
            }
            previous = [previous[1], &rest[..rest.len() - self.rest.len()]];
        }
    }

    fn word(&mut self, previous: &str) -> &'t str {
        let word = self.skip(self.rest.find(|it| !is_in_word(it)).unwrap_or(self.rest.len()));
        let starts_line = || self.done.trim_end_matches([' ', '\t']).ends_with('\n');
        match word {
            "if" if !self.rest.trim_start().starts_with('(') => {
                match (previous == "else").then(|| self.done.rfind(previous)).flatten() {
                    Some(at) => {
                        self.done.replace_range(at..at + previous.len(), "    ");
                        self.done.push_str("  ");
                    }
                    _ => self.done.push_str(", "),
                }
            }
            "suspend" if self.rest.trim_start_matches(' ').starts_with('{') => {
                self.done.push_str(&blank(word))
            }
            "context" if self.rest.starts_with('(') && starts_line() => {
                let near = &self.rest[..self.rest.floor_char_boundary(MAX_CONTEXT_BYTES)];
                match near.find(')').filter(|&end| near[..end].contains(": ") && !near[..end].contains('"')) {
                    Some(end) => {
                        let parameters = self.skip(end + 1);
                        self.done.push_str(&(blank(word) + &blank(parameters)));
                    }
                    None => self.done.push_str(word),
                }
            }
            _ => self.done.push_str(word),
        }
        word
    }

    fn parenthesis(&mut self, follows_class_name: bool) {
        let end = self.done.trim_end().len();
        let ends_in_comment = || self.done[..end].rsplit('\n').next().is_some_and(|line| line.contains("//"));
        if follows_class_name && self.done[end..].contains('\n') && !ends_in_comment() {
            self.done.insert(end, '(');
            self.replace(1, " ");
        } else {
            self.copy(1);
        }
    }

    /// A modifier on the line of the class's name tells the grammar that a constructor follows.
    fn join_constructor(&mut self, header: usize) {
        let Some((line, _)) =
            self.done.get(header..).filter(|_| header > 0).and_then(|it| it.split_once('\n'))
        else {
            return;
        };
        let name = line.split("//").next().unwrap_or(line).trim_end();
        let is_bare = name.ends_with('>') || name.trim_start().chars().all(is_in_word);
        if is_bare && !name.contains('(') {
            self.done.insert_str(header + name.len(), " public");
        }
    }

    fn close(&mut self, ends_member: bool) {
        if ends_member && !self.done.trim_end_matches([' ', '\t']).ends_with('\n') {
            self.done.truncate(self.done.strip_suffix(' ').unwrap_or(&self.done).len());
            self.done.push('\r');
        }
        self.copy(1);
    }

    /// After `$$`, only as many dollars start a template's hole.
    fn string(&mut self) {
        let dollars = self.rest.len() - self.rest.trim_start_matches('$').len();
        if !self.rest[dollars..].starts_with('"') {
            self.copy(dollars);
            return;
        }
        self.replace(dollars, &" ".repeat(dollars));
        let quotes = self.copy(if self.rest.starts_with("\"\"\"") { 3 } else { 1 });
        let is_raw = quotes.len() > 1;
        while let Some(at) = self.rest.find(['"', '\\', '$', '\n']) {
            self.copy(at);
            let run = |mark: char| self.rest.len() - self.rest.trim_start_matches(mark).len();
            let (closing, opening) = (run('"'), run('$'));
            if closing >= quotes.len() || !is_raw && self.rest.starts_with('\n') {
                self.copy(if is_raw { closing } else { 1 });
                return;
            } else if opening == 0 {
                self.copy(if !is_raw && self.rest.starts_with('\\') { 2 } else { 1 });
            } else if opening < dollars {
                self.replace(opening, &if is_raw { "_" } else { "\\$" }.repeat(opening));
            } else {
                self.replace(dollars.saturating_sub(1), "");
                self.copy(opening - dollars.saturating_sub(1));
                self.hole();
            }
        }
        self.copy(self.rest.len());
    }

    fn hole(&mut self) {
        if self.rest.starts_with('{') && self.nesting < MAX_NESTING {
            self.copy(1);
            self.nesting += 1;
            self.code();
            self.nesting -= 1;
        }
    }
}
