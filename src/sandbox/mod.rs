//! Throwaway servers.

pub mod local;

use rand::distr::{Alphanumeric, SampleString};

pub fn random_password() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 32)
}
