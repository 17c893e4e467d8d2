//! What calls leave for the attempts around them, as plain values that pickle with an error.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use relance::Reason;
use relance::machine::{Kind, Report, Tie};

use crate::clock;

/// The reason, the kind, whether the deadline was inherited, and the hint.
pub type Plain<Word = &'static str> = (Word, usize, bool, Option<f64>);

const KINDS: [Kind; 5] =
    [Kind::Transient, Kind::Unknown, Kind::Permanent, Kind::Pending, Kind::ControlFlow];
const TIES: [Tie; 4] = [Tie::Carried, Tie::Returned, Tie::Behind, Tie::Handled];

pub fn plain(Report { reason, kind, hint, inherited }: Report) -> Plain {
    let kind = KINDS.iter().position(|&it| it == kind).unwrap_or_default();
    (reason.as_str(), kind, inherited, hint.map(clock::seconds))
}

pub fn read((reason, kind, inherited, hint): Plain<String>, tie: usize) -> PyResult<(Report, Tie)> {
    let reason = Reason::ALL.into_iter().find(|it| it.as_str() == reason);
    let (Some(reason), Some(&kind), Some(&tie)) = (reason, KINDS.get(kind), TIES.get(tie)) else {
        return Err(PyValueError::new_err("that is no report of this version of relance"));
    };
    Ok((Report { reason, kind, hint: hint.map(clock::duration), inherited }, tie))
}
