//! tonic's gRPC statuses.

use core::error::Error;
use std::string::ToString;

use tonic::{Code, Status, TimeoutExpired};

use super::reader::Reader;
use crate::machine::{Class, Vendor};

impl Reader<'_> {
    pub(super) fn read_grpc(&mut self, status: &Status) {
        match status.code() {
            // tonic says so where other implementations say `DEADLINE_EXCEEDED`.
            Code::Cancelled if status.message() == TimeoutExpired(()).to_string() => {
                self.link(Class::TimedOut);
            }
            // The client made it of a transport's error, which says more.
            Code::Cancelled | Code::Unavailable if status.source().is_some() => {
                self.link(Class::Network);
            }
            code => {
                self.link(Class::Unknown);
                self.facts.code(Vendor::Grpc, status.message());
                self.facts.number(Vendor::Grpc, code as u32);
            }
        }
        if let Some(value) = status.metadata().get("grpc-retry-pushback-ms") {
            self.facts.pushback(value);
        }
    }
}
