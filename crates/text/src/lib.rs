//! Text on its way in and out: decoding it, keeping both ends of too much of it, and disarming its control codes.

mod decode;
mod ends;
mod printable;
mod render;

pub use decode::{decode, read, read_file};
pub use ends::{Ends, Excerpt};
pub use printable::printable;
pub use render::render;
