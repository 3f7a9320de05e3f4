//! Skills, plugins and marketplaces: where they are, what they say, and how a plugin is installed.

mod analytics;
mod catalog;
mod files;
mod front_matter;
mod install;
mod listing;
mod marketplace;
mod naming;
mod plugin;
mod search;
mod servers;

pub use analytics::{LARGEST_MEASUREMENT_FILE, Operation, Rows};
pub use catalog::{Catalog, Places, Selector, Settings};
pub use files::{Error, read};
pub use listing::{Listing, list};
pub use marketplace::{Entry, Marketplace, Repository, Source};
pub use naming::named_in;
pub use plugin::{Plugin, PluginId};
pub use search::{Found, Skill, in_project};
