//! Which operations, other than HTTP requests, are safe to repeat.

use super::table::lists;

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
}

impl Operation {
    /// Every operation, each at the index `operation as usize`.
    pub const ALL: [Self; 4] = [Self::Statement, Self::Autocommit, Self::Aws, Self::Redis];

    /// Whether applying it twice may do what applying it once does not.
    pub(super) fn has_effect(self, text: &[u8]) -> bool {
        let mut words = text.split(|byte| !byte.is_ascii_alphanumeric());
        let name = words.find(|word| !word.is_empty()).unwrap_or_default();
        match self {
            // A lost connection rolls back whatever was not committed.
            Self::Statement => lists(COMMITS, name),
            Self::Autocommit => lists(COMMITS, name) || lists(SQL_WRITES, name),
            Self::Aws => !lists(AWS_REPEATABLE, name),
            Self::Redis => lists(REDIS_EFFECTS, name),
        }
    }
}

const COMMITS: &str = "COMMIT END";
const SQL_WRITES: &str = "INSERT UPDATE DELETE MERGE REPLACE CALL DO COPY";

/// Reads, and writes of a whole value.
const AWS_REPEATABLE: &str = "Get* BatchGet* TransactGet* List* Describe* Head* Query Scan Search* \
    Lookup* Select* Delete* PutObject* PutBucket* PutItem BatchWriteItem CopyObject UploadPart* \
    ReceiveMessage ChangeMessageVisibility* AssumeRole* Encrypt Decrypt";

/// Commands that add to or take from what is there, and those that run others.
const REDIS_EFFECTS: &str = "INCR* DECR* HINCR* ZINCRBY APPEND LPUSH* RPUSH* LINSERT LPOP RPOP* \
    BLPOP BRPOP* LMOVE BLMOVE LMPOP BLMPOP SPOP ZPOP* BZPOP* GETDEL GETSET SETNX XADD PUBLISH EXEC \
    EVAL EVALSHA FCALL";
