//! The first things that a user sees.

use crate::line::{ACCENT, BOLD, DIM, Line, LineExt, PLAIN, line};

const WAYS: [(&str, &str); 4] = [
    ("OpenAI", "export OPENAI_API_KEY=…"),
    ("Anthropic", "export ANTHROPIC_API_KEY=…"),
    ("llama.cpp, Ollama or LM Studio on this machine", "windlass --oss"),
    ("Any other, under [model_providers]", "$EDITOR ~/.windlass/config.toml"),
];

pub fn banner(folder: &str, width: usize) -> Vec<Line> {
    line(BOLD, "windlass ")
        .and(DIM, concat!(env!("CARGO_PKG_VERSION"), "  "))
        .and(PLAIN, folder)
        .marked(width, PLAIN, "  ")
}

pub fn setup(why: &str, width: usize) -> Vec<Line> {
    let mut paragraphs = vec![line(BOLD, "windlass needs a model to talk to.").marked(width, PLAIN, "  ")];
    paragraphs.push(line(DIM, why).marked(width, PLAIN, "  "));
    paragraphs.extend(WAYS.map(|(provider, command)| {
        [line(PLAIN, provider).marked(width, PLAIN, "  "), line(ACCENT, command).marked(width, PLAIN, "    ")].concat()
    }));
    paragraphs
        .push(line(PLAIN, "Then run windlass again. `windlass doctor` checks the set-up.").marked(width, PLAIN, "  "));
    paragraphs.into_iter().flat_map(|rows| [vec![Line::default()], rows]).flatten().chain([Line::default()]).collect()
}
