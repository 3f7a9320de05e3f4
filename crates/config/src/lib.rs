//! Layers of TOML and flags become one validated value. `docs/configuration.md` describes the keys.

mod audit;
mod config;
mod edit;
mod error;
mod extensions;
mod files;
mod hooks;
mod layer;
mod load;
mod mcp;
mod models;
mod permissions;
mod profile;
mod project;
mod providers;
mod settings;
mod sources;
mod stack;
#[cfg(test)]
mod tests;
mod trust;

pub use config::Config;
pub use edit::{remove_table, set_keys};
pub use error::Error;
pub use load::{is_remote, load};
pub use mcp::mcp_secrets;
pub use models::Price;
pub use settings::schema;
pub use sources::{Choices, Sources};
pub use trust::trust;
