//! One module per database engine. Driver types stay inside it.

pub mod postgres;
