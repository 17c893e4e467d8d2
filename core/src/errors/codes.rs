//! What the vendors' error codes mean.

use super::Class::{self, *};
use super::table::{Table, after, contains, lists, look_up, mentions};

/// Whose code an error carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// An errno by name, or the `code` of an error of Node, Bun, undici or axios.
    System,
    /// OpenSSL's reason, such as `WRONG_VERSION_NUMBER`.
    Tls,
    /// A SQLSTATE.
    Sql,
    /// MySQL's or MariaDB's error number.
    MySql,
    /// SQLite's result code, by number or by name.
    Sqlite,
    /// MongoDB's error label, or its error number. Report the labels first.
    Mongo,
    /// An error reply of Redis or Valkey, or just its first word.
    Redis,
    /// A gRPC status by number, and its message as text. Report the message first.
    Grpc,
    /// The error code of an AWS service.
    Aws,
    /// Prisma's code, such as `P2034`.
    Prisma,
    /// The code that an HTTP API gave in its error's body, such as `insufficient_quota`.
    Api,
}

impl Vendor {
    /// Every vendor, each at the index `vendor as usize`.
    pub const ALL: [Self; 11] = [
        Self::System,
        Self::Tls,
        Self::Sql,
        Self::MySql,
        Self::Sqlite,
        Self::Mongo,
        Self::Redis,
        Self::Grpc,
        Self::Aws,
        Self::Prisma,
        Self::Api,
    ];

    pub(super) fn text(self, code: &[u8]) -> Class {
        match self {
            _ if code.is_empty() => Unknown,
            Self::System => match after(b"ERR_SSL_", code) {
                Some(reason) => tls(reason),
                None => look_up(SYSTEM, code).or(look_up(SQLITE, code)),
            },
            Self::Tls => tls(code),
            Self::Sql if code.len() == 5 => look_up(SQLSTATE, code),
            Self::Sqlite => look_up(SQLITE, code),
            Self::Mongo => look_up(MONGO_LABELS, code),
            Self::Redis => redis(code),
            // RESOURCE_EXHAUSTED stands both for a quota and for a message that is too large.
            Self::Grpc if contains(code, b"larger than") => Permanent,
            Self::Aws => look_up(AWS, code),
            Self::Prisma => look_up(PRISMA, code),
            Self::Api if lists(SPENT_QUOTA, code) => Permanent,
            _ => Unknown,
        }
    }

    pub(super) fn number(self, code: u32) -> Class {
        match self {
            Self::MySql => mysql(code),
            // An extended result code keeps the primary one in its low byte.
            Self::Sqlite if matches!(code & 0xFF, 5 | 6) => RolledBack,
            Self::Sqlite => Permanent,
            Self::Mongo => mongo(code),
            Self::Grpc => grpc(code),
            _ => Unknown,
        }
    }
}

/// A 429 with one of these codes of OpenAI's or Anthropic's lasts until somebody pays.
pub(super) const SPENT_QUOTA: &str = "insufficient_quota credit_balance_exhausted \
    organization_spend_limit_exceeded organization_usage_limit_exceeded \
    project_spend_limit_exceeded api_key_spend_limit_exceeded enforced_spend_limit_reached";

const SYSTEM: &Table = &[
    (
        Interrupted,
        "ECONNRESET ECONNABORTED EPIPE EHOSTDOWN EHOSTUNREACH ENETDOWN ENETRESET ENETUNREACH \
         EADDRNOTAVAIL HPE_* ERR_HTTP2_GOAWAY_* ERR_HTTP2_STREAM_* ERR_HTTP2_SESSION_* \
         ERR_STREAM_PREMATURE_CLOSE ERR_TLS_HANDSHAKE_TIMEOUT UND_ERR_SOCKET \
         UND_ERR_RES_CONTENT_LENGTH_MISMATCH ConnectionClosed",
    ),
    (
        NotSent,
        "ECONNREFUSED ENOTFOUND EAI_AGAIN UND_ERR_CONNECT_TIMEOUT ConnectionRefused \
         FailedToOpenSocket",
    ),
    (TimedOut, "ETIMEDOUT ESOCKETTIMEDOUT UND_ERR_HEADERS_TIMEOUT UND_ERR_BODY_TIMEOUT"),
    (Network, "ERR_NETWORK"),
    (
        Permanent,
        "CERT_HAS_EXPIRED CERT_NOT_YET_VALID CERT_REVOKED CERT_UNTRUSTED CERT_REJECTED \
         CERT_SIGNATURE_FAILURE DEPTH_ZERO_SELF_SIGNED_CERT SELF_SIGNED_CERT_IN_CHAIN \
         UNABLE_TO_GET_ISSUER_* UNABLE_TO_VERIFY_LEAF_SIGNATURE INVALID_CA INVALID_PURPOSE \
         HOSTNAME_MISMATCH ERR_TLS_* ERR_INVALID_* ERR_FR_* ERR_BAD_OPTION* UND_ERR_INVALID_* \
         UND_ERR_REQ_* UND_ERR_NOT_* ERR_NOT_SUPPORT ERR_TOO_MANY_REDIRECTS TooManyRedirects \
         UnexpectedRedirect",
    ),
];

/// The two sides disagree on a certificate, a version or a cipher, and will again.
fn tls(reason: &[u8]) -> Class {
    let mismatches = "CERTIFICATE CA VERSION PROTOCOL PROTOCOLS HANDSHAKE CIPHER CIPHERS LENGTH";
    let is_cut_short = mentions("EOF SHUTDOWN", reason, |&byte| byte == b'_');
    if !is_cut_short && mentions(mismatches, reason, |&byte| byte == b'_') {
        Permanent
    } else {
        Interrupted
    }
}

/// PostgreSQL's manual, appendix A.
const SQLSTATE: &Table = &[
    (RolledBack, "40001 40P01 55P03"),
    (InDoubt, "08007 40003"),
    (NotSent, "08001 08004 53300 57P03"),
    (Interrupted, "08* 57P01 57P02 57P05 25P03"),
    (Permanent, "*"),
];

fn mysql(number: u32) -> Class {
    match number {
        // A stale snapshot, a lock wait that timed out, a deadlock, and a lock under NOWAIT.
        1020 | 1205 | 1213 | 3572 => RolledBack,
        // Too many connections, and the client's "can't connect" and "unknown host".
        1040 | 1203 | 2002 | 2003 | 2005 => NotSent,
        // Shutdown, broken packets, a killed or idle session, "gone away" and "lost connection".
        1053 | 1158..=1161 | 1927 | 2006 | 2013 | 2055 | 4031 => Interrupted,
        1000.. => Permanent,
        _ => Unknown,
    }
}

const SQLITE: &Table = &[(RolledBack, "SQLITE_BUSY* SQLITE_LOCKED*"), (Permanent, "SQLITE_*")];

const MONGO_LABELS: &Table =
    &[(InDoubt, "UnknownTransactionCommitResult"), (RolledBack, "TransientTransactionError")];

/// The codes of the drivers' specification of retryable reads.
fn mongo(number: u32) -> Class {
    match number {
        // WriteConflict.
        112 => RolledBack,
        // The node is not the primary, and turned the command down.
        10058 | 10107 | 13435 | 13436 => NotSent,
        6 | 7 | 89 | 91 | 134 | 189 | 262 | 9001 | 11600 | 11602 => Interrupted,
        _ => Permanent,
    }
}

fn redis(reply: &[u8]) -> Class {
    let word = reply.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    let is_busy = lists("LOADING TRYAGAIN CLUSTERDOWN MASTERDOWN BUSY READONLY", word);
    if is_busy || after(b"ERR max number of clients", reply).is_some() {
        NotSent
    } else {
        Permanent
    }
}

fn grpc(status: u32) -> Class {
    match status {
        4 => TimedOut,
        8 => Throttled,
        10 => RolledBack,
        14 => Interrupted,
        // OK, UNKNOWN and INTERNAL.
        0 | 2 | 13 | 17.. => Unknown,
        _ => Permanent,
    }
}

/// What the AWS SDKs' standard mode retries. Most of these come with status 400.
const AWS: &Table = &[
    (
        Throttled,
        "Throttling ThrottlingException ThrottledException RequestThrottled* EC2ThrottledException \
         TooManyRequestsException ProvisionedThroughputExceededException RequestLimitExceeded \
         BandwidthLimitExceeded LimitExceededException SlowDown PriorRequestNotComplete \
         TransactionInProgressException",
    ),
    (RolledBack, "TransactionConflictException"),
    (Interrupted, "RequestTimeout RequestTimeoutException"),
];

const PRISMA: &Table = &[
    (RolledBack, "P2034"),
    (NotSent, "P1001 P1002 P2024 P2037"),
    (TimedOut, "P1008"),
    (Interrupted, "P1017"),
    // A transaction that found no connection in time, or one that was used after its end.
    (Unknown, "P2028"),
    (Permanent, "P1* P2* P3*"),
];
