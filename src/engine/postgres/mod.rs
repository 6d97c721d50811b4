//! PostgreSQL 13 and later.

mod access;
mod apply;
mod catalog;
mod connect;
mod examine;
mod known;
mod managed;
mod plan;
mod privilege;
mod quote;
mod settings;

pub use apply::Administrator;
pub use connect::{Address, Session, describe_error};
pub use examine::examine;
pub use plan::offline_plan;
pub(crate) use quote::render;
