//! Text on its way in and out: decoding it, keeping both ends of too much, and hiding its control codes and secrets.

mod decode;
mod ends;
mod fence;
mod json;
mod list;
mod output;
mod printable;
mod render;
mod secrets;
mod time;

pub use decode::{decode, read, read_file};
pub use ends::{Ends, Excerpt};
pub use fence::unfenced;
pub use json::{JsonGauge, check_json};
pub use list::{count, list_some};
pub use output::{json_line, write_all};
pub use printable::printable;
pub use render::render;
pub use secrets::{MaskedStream, Secrets};
pub use time::duration;
