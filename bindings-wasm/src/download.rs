//! The download that is in its slot. `js/http/download/transfer.ts` is the other side.

use relance::http::download::{Download, Problem, Reply, Setback, Target};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::host::{emit, header, optional_millis, say};
use crate::slots::{CALL, DOWNLOAD};

/// A [`Reply`], or else a [`Setback`], whose problem is then said.
#[wasm_bindgen]
pub enum Fit {
    Append,
    Restart,
    Other,
    Passing,
    Last,
}

/// Says a problem's name and message.
fn describe(problem: Problem) {
    say(problem.name());
    say(problem.message());
}

fn fit(result: Result<Reply, Setback>) -> u8 {
    (match result {
        Ok(Reply::Append) => Fit::Append,
        Ok(Reply::Restart) => Fit::Restart,
        Ok(Reply::Other) => Fit::Other,
        Err(Setback { problem, may_pass }) => {
            describe(problem);
            if may_pass { Fit::Passing } else { Fit::Last }
        }
    }) as u8
}

/// Describes a problem that JavaScript finds for itself.
#[wasm_bindgen(js_name = downloadProblem)]
pub fn problem(is_digest: bool) {
    describe(if is_digest { Problem::Digest } else { Problem::Status });
}

/// With the request's headers on offer.
#[wasm_bindgen(js_name = downloadBegin)]
pub fn begin(is_file: bool) {
    let target = if is_file { Target::File } else { Target::Stream };
    DOWNLOAD.put(Download::new(target, true, header("range").map(str::as_bytes)));
}

/// Says the validator, the first offset and any last one, if the next request asks for a range.
#[wasm_bindgen(js_name = downloadAsk)]
pub fn ask() {
    DOWNLOAD.with(|download| {
        let Some(ask) = download.ask() else { return };
        // SAFETY: a validator is ASCII.
        say(unsafe { core::str::from_utf8_unchecked(ask.validator) });
        emit(ask.first as f64);
        ask.last.into_iter().for_each(|last| emit(last as f64));
    });
}

/// With the reply's headers on offer.
#[wasm_bindgen(js_name = downloadReply)]
pub fn reply(status: u16) -> u8 {
    fit(DOWNLOAD.with(|download| download.reply(status, header)))
}

/// Says the start and end of what to keep, how much is then held, and any total.
#[wasm_bindgen(js_name = downloadTake)]
pub fn take(length: usize) -> u8 {
    fit(DOWNLOAD.with(|download| {
        let kept = download.take(length)?;
        emit(kept.start as f64);
        emit(kept.end as f64);
        emit(download.received() as f64);
        download.expected().into_iter().for_each(|total| emit(total as f64));
        Ok(Reply::Append)
    }))
}

#[wasm_bindgen(js_name = downloadEnd)]
pub fn end() -> u8 {
    fit(DOWNLOAD.with(|download| download.end().map(|()| Reply::Append)))
}

#[wasm_bindgen(js_name = downloadHasEnough)]
pub fn has_enough() -> bool {
    DOWNLOAD.with(|download| download.has_enough())
}

#[wasm_bindgen(js_name = downloadCanResume)]
pub fn can_resume() -> bool {
    DOWNLOAD.with(|download| download.can_resume())
}

#[wasm_bindgen(js_name = downloadProgressed)]
pub fn progressed() -> bool {
    DOWNLOAD.with(Download::progressed)
}

/// When the call in its slot must end, which is all that limits the reading of a body.
#[wasm_bindgen]
pub fn deadline() -> f64 {
    optional_millis(CALL.with(|call| call.deadline()))
}
