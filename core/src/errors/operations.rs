//! Which operations, other than HTTP requests, are safe to repeat.

use super::table::{ends_word, lists, mentions};

/// What kind of operation an error shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The start of an SQL statement that is, or may be, in a transaction. For a driver's own
    /// `commit()`, report `COMMIT`.
    Statement,
    /// The start of an SQL statement that is known to run outside any transaction.
    Autocommit,
    /// The name of an AWS operation, such as `SendMessage`.
    Aws,
    /// The name of a Redis command.
    Redis,
    /// The name of an AWS operation that was given a condition, such as `IfNoneMatch`.
    AwsConditional,
    /// An insert or an update, whatever its name.
    Write,
}

impl Operation {
    /// Every operation, each at the index `operation as usize`.
    pub const ALL: [Self; 6] = [
        Self::Statement,
        Self::Autocommit,
        Self::Aws,
        Self::Redis,
        Self::AwsConditional,
        Self::Write,
    ];

    /// Whether applying it twice may do what applying it once does not.
    pub(super) fn has_effect(self, text: &[u8]) -> bool {
        let name = first_word(text);
        match self {
            // A lost connection rolls back whatever was not committed.
            Self::Statement => lists(COMMITS, name),
            Self::Autocommit if lists("WITH", name) => mentions(SQL_WRITES, text, ends_word),
            Self::Autocommit => lists(COMMITS, name) || lists(SQL_WRITES, name),
            Self::Aws => !lists(AWS_READS, name) && !lists(AWS_WHOLE_WRITES, name),
            Self::AwsConditional => !lists(AWS_READS, name),
            Self::Write => true,
            Self::Redis => lists(REDIS_EFFECTS, name),
        }
    }
}

/// Tracers and query builders put SQL comments before a statement.
fn first_word(mut text: &[u8]) -> &[u8] {
    let mut awaited: &[u8] = b"";
    while let [byte, rest @ ..] = text {
        match text {
            _ if !awaited.is_empty() => {
                awaited = if text.starts_with(awaited) { b"" } else { awaited }
            }
            [b'/', b'*', ..] => awaited = b"*/",
            [b'-', b'-', ..] => awaited = b"\n",
            _ if !ends_word(byte) => break,
            _ => {}
        }
        text = rest;
    }
    text.split(ends_word).next().unwrap_or_default()
}

const COMMITS: &str = "COMMIT END";
const SQL_WRITES: &str = "INSERT UPDATE DELETE MERGE REPLACE CALL DO COPY";

const AWS_READS: &str = "Get* BatchGet* TransactGet* List* Describe* Head* Query Scan Search* \
    Lookup* Select* ReceiveMessage AssumeRole* Encrypt Decrypt";
const AWS_WHOLE_WRITES: &str = "Delete* PutObject* PutBucket* PutItem BatchWriteItem CopyObject \
    UploadPart* ChangeMessageVisibility*";

/// Commands that add to or take from what is there, and those that run others.
const REDIS_EFFECTS: &str = "INCR* DECR* HINCR* ZINCRBY APPEND LPUSH* RPUSH* LINSERT LPOP RPOP* \
    BLPOP BRPOP* LMOVE BLMOVE LMPOP BLMPOP SPOP ZPOP* BZPOP* GETDEL GETSET SETNX XADD PUBLISH EXEC \
    EVAL EVALSHA FCALL";
