//! Builds a read-only database login from a profile, then logs in and proves the boundary.
//!
//! The command line is the supported interface; this library exists for it and its tests.

pub mod action;
pub mod cli;
pub mod credentials;
pub mod describe;
pub mod draft;
pub mod engine;
pub mod error;
pub mod plan;
pub mod profile;
pub mod report;
pub mod review;
pub mod sandbox;
pub mod sensitive;
pub mod serve;
pub mod sql;
pub mod text;
pub mod through;
pub mod verify;
pub mod watch;
