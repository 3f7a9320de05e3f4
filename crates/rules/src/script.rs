//! Every simple command of a script, wherever it stands.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::misread::{is_misread, mask, splits_a_character};
use crate::word::Word;
use crate::wrapper::{self, Inner};

/// Beyond any of these a script is opaque. A syntax tree takes a hundred times the room of its text.
const LARGEST_SCRIPT: usize = 1 << 20;
const DEEPEST_WRAPPING: usize = 16;
const TIME_LIMIT: Duration = Duration::from_secs(2);

const RESERVED: [&str; 18] = [
    "!", "{", "}", "[[", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if", "then",
    "until", "while",
];

/// How far a script is from a list of literal commands. Each shape includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// Commands joined by `&&`, `||`, `;` or newlines.
    Chain,
    /// With pipes, or with redirections that touch no file.
    Piped,
    /// With expansions, subshells or control flow.
    Compound,
    /// Does something beside its commands: sets a variable, defines a function or opens a file.
    Effectful,
    /// May run commands that are not listed.
    Opaque,
}

pub struct Command {
    /// Never empty.
    pub words: Vec<Word>,
    /// The index of the outermost command that runs this one, which is its own unless it is wrapped.
    pub origin: usize,
    /// Where this one starts among that command's words.
    pub offset: usize,
}

pub struct Script {
    pub commands: Vec<Command>,
    pub shape: Shape,
    deadline: Instant,
}

/// The way down through wrappers to a command.
#[derive(Clone, Copy, Default)]
struct Place {
    origin: Option<usize>,
    offset: usize,
    depth: usize,
}

impl Script {
    pub fn parse(source: &str) -> Script {
        let mut script = Script { commands: Vec::new(), shape: Shape::Chain, deadline: Instant::now() + TIME_LIMIT };
        script.add_source(source, Place::default());
        script
    }

    fn widen(&mut self, shape: Shape) {
        self.shape = self.shape.max(shape);
    }

    fn is_late(&self) -> bool {
        Instant::now() > self.deadline
    }

    fn add_source(&mut self, source: &str, place: Place) {
        let Some(tree) = self.tree(source) else { return self.widen(Shape::Opaque) };
        if tree.root_node().has_error() {
            self.widen(Shape::Opaque);
        }
        // A cursor and no recursion, for the tree may be as deep as the script is long.
        let mut cursor = tree.walk();
        while !self.is_late() {
            let node = cursor.node();
            self.widen(if is_misread(node, source) { Shape::Opaque } else { shape_of(node, source) });
            if node.kind() == "command" {
                match words_of(node, source) {
                    Some(words) => self.add_command(words, place),
                    None => self.widen(Shape::Opaque),
                }
            }
            if !cursor.goto_first_child() {
                while !cursor.goto_next_sibling() {
                    if !cursor.goto_parent() {
                        return;
                    }
                }
            }
        }
        self.widen(Shape::Opaque);
    }

    fn tree(&self, source: &str) -> Option<Tree> {
        if source.len() > LARGEST_SCRIPT {
            return None;
        }
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        let masked = mask(source);
        let mut on_progress =
            |_: &ParseState| if self.is_late() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let options = ParseOptions::new().progress_callback(&mut on_progress);
        let tree = parser.parse_with_options(&mut |at, _| masked.get(at..).unwrap_or_default(), None, Some(options));
        tree.filter(|tree| !splits_a_character(tree, source))
    }

    fn add_command(&mut self, words: Vec<Word>, place: Place) {
        let name = words.first().and_then(Word::exact);
        if name.is_none_or(|name| RESERVED.contains(&name)) || place.depth > DEEPEST_WRAPPING {
            return self.widen(Shape::Opaque);
        }
        if words.iter().any(|word| matches!(word, Word::Expansion { .. })) {
            self.widen(Shape::Compound);
        }
        let origin = place.origin.unwrap_or(self.commands.len());
        let wrapped = wrapper::inner(&words);
        self.commands.push(Command { words, origin, offset: place.offset });
        for (at, inner) in wrapped {
            let place = Place { origin: Some(origin), offset: place.offset + at, depth: place.depth + 1 };
            match inner {
                Inner::Command(words) => self.add_command(words, place),
                Inner::Script(source) => self.add_source(&source, place),
                Inner::Unknown => self.widen(Shape::Opaque),
            }
        }
    }
}

/// If the script is one command, with no pipe, chain or redirection: its words, up to the first that the shell expands.
pub fn plain_command(source: &str) -> Option<Vec<String>> {
    let script = Script { commands: Vec::new(), shape: Shape::Chain, deadline: Instant::now() + TIME_LIMIT };
    let tree = script.tree(source).filter(|tree| !tree.root_node().has_error())?;
    let mut cursor = tree.walk();
    let mut parts = tree.root_node().children(&mut cursor).filter(|node| !matches!(node.kind(), "comment" | ";"));
    let command = parts.next().filter(|node| node.kind() == "command" && parts.next().is_none())?;
    let is_redirected = command.children(&mut command.walk()).any(|part| part.kind().ends_with("_redirect"));
    let words = words_of(command, source).filter(|_| !is_redirected)?;
    Some(words.iter().map_while(Word::exact).map(String::from).collect())
}

fn shape_of(node: Node, source: &str) -> Shape {
    match node.kind() {
        "program" | "list" | "command" | "command_name" | "comment" | "&&" | "||" | ";" => Shape::Chain,
        // `Word` tells whether these expand.
        "word" | "number" | "concatenation" | "string" | "string_content" | "raw_string" | "ansi_c_string" | "\""
        | "$" => Shape::Chain,
        "pipeline" | "|" | "|&" | "redirected_statement" | "file_descriptor" | ">" | ">>" | ">&" | "&>" | "<" => {
            Shape::Piped
        }
        "file_redirect" => {
            let redirect = source[node.byte_range()].trim_start_matches(|c: char| c.is_ascii_digit());
            let is_inert =
                matches!(redirect, ">&1" | ">&2") || redirect.trim_start_matches(['<', '>', '&', ' ']) == "/dev/null";
            if is_inert { Shape::Piped } else { Shape::Effectful }
        }
        "variable_assignment" | "declaration_command" | "unset_command" | "function_definition" => Shape::Effectful,
        _ => Shape::Compound,
    }
}

/// `None` where the grammar has not split the command as bash would.
fn words_of(command: Node, source: &str) -> Option<Vec<Word>> {
    let mut spans: Vec<(Range<usize>, bool)> = Vec::new();
    for part in command.children(&mut command.walk()) {
        let is_word = !matches!(part.kind(), "variable_assignment" | "file_redirect" | "herestring_redirect");
        if let Some((last, last_is_word)) = spans.last_mut() {
            let gap = source[last.end..part.start_byte()].replace("\\\n", "");
            if !gap.trim_matches([' ', '\t']).is_empty() || gap.is_empty() && is_word && !*last_is_word {
                return None;
            }
            // A line continuation does not end a word.
            if gap.is_empty() && is_word {
                last.end = part.end_byte();
                continue;
            }
        }
        spans.push((part.byte_range(), is_word));
    }
    spans.into_iter().filter(|&(_, is_word)| is_word).map(|(span, _)| Word::parse(&source[span])).collect()
}
