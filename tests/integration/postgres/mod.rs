//! `scripts/test` runs these once for each server version.

mod apply;
mod audit;
mod awkward_names;
mod connecting;
mod corpus;
mod demo;
mod deployments;
mod differential;
mod harmless;
mod public;
mod verify;
mod views;
