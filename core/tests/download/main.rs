//! The download machine, on exact replies and against a server that misbehaves at random.

mod random;
mod replies;
