use relance::http::download::{Download, Problem, Reply, Setback, Target, VALIDATOR_LIMIT};

type Headers<'a> = &'a [(&'a str, &'a str)];

const TAG: (&str, &str) = ("etag", "\"v1\"");
const LENGTH: (&str, &str) = ("content-length", "100");
const MODIFIED: (&str, &str) = ("last-modified", "Sun, 06 Nov 1994 08:49:37 GMT");
const LATER: (&str, &str) = ("date", "Sun, 06 Nov 1994 09:00:00 GMT");

fn reply(download: &mut Download, status: u16, headers: Headers) -> Result<Reply, Setback> {
    download.reply(status, |name| headers.iter().find(|it| it.0 == name).map(|it| it.1))
}

/// A download whose first reply broke after 40 bytes.
fn broken(target: Target, headers: Headers) -> Download {
    let mut download = Download::new(target, false, None);
    assert_eq!(reply(&mut download, 200, headers), Ok(Reply::Restart));
    assert_eq!(download.take(40), Ok(0..40));
    download
}

fn range(download: &Download) -> Option<String> {
    download.ask().map(|ask| ask.to_string())
}

#[test]
fn only_a_strong_validator_is_sent() {
    let validator = |headers| {
        let download = broken(Target::File, headers);
        download.ask().map(|ask| String::from_utf8(ask.validator.into()).unwrap())
    };
    assert_eq!(validator(&[TAG, MODIFIED, LATER]).unwrap(), TAG.1);
    assert_eq!(validator(&[("etag", " 0x8D4BCC2E4835CD0 ")]).unwrap(), "0x8D4BCC2E4835CD0");
    assert_eq!(validator(&[MODIFIED, LATER]).unwrap(), MODIFIED.1);

    let too_long = "x".repeat(VALIDATOR_LIMIT + 1);
    let weak: [Headers; 8] = [
        &[],
        &[("etag", "W/\"v1\""), MODIFIED, LATER],
        &[("etag", "w/\"v1\"")],
        &[("etag", "\"\"")],
        &[("etag", "\"é\"")],
        &[("etag", &too_long)],
        &[MODIFIED],
        &[MODIFIED, ("date", "Sun, 06 Nov 1994 08:49:38 GMT")],
    ];
    for headers in weak {
        assert_eq!(validator(headers), None, "{headers:?}");
    }
}

#[test]
fn a_range_is_read_as_servers_write_it() {
    for written in ["bytes 40-99/100", "Bytes=40-99/100", " bytes  40 - 99 / 100 ", "bytes 40-99/*"]
    {
        let mut download = broken(Target::Stream, &[TAG, LENGTH]);
        assert_eq!(range(&download).unwrap(), "bytes=40-");
        assert_eq!(
            reply(&mut download, 206, &[TAG, ("content-range", written)]),
            Ok(Reply::Append)
        );
        assert_eq!((download.take(60), download.end()), (Ok(0..60), Ok(())));
    }
}

#[test]
fn after_a_range_that_does_not_fit_the_whole_is_asked_for() {
    let fitting = ("content-range", "bytes 40-99/100");
    let unfit: [(u16, Headers); 10] = [
        (416, &[]),
        (206, &[TAG]),
        (206, &[fitting]),
        (206, &[TAG, fitting, ("content-length", "100")]),
        (206, &[TAG, fitting, ("content-type", "Multipart/Byteranges; boundary=x")]),
        (206, &[TAG, ("content-range", "bytes 41-99/100")]),
        (206, &[TAG, ("content-range", "bytes 40-100/100")]),
        (206, &[TAG, ("content-range", "bytes 40-199/*")]),
        (206, &[TAG, ("content-range", "items 40-99/100")]),
        (206, &[TAG, ("content-range", "bytes 40-99/100, bytes 0-59/100")]),
    ];
    for (status, headers) in unfit {
        let mut download = broken(Target::Stream, &[TAG, LENGTH]);
        let setback = Setback { problem: Problem::Range, may_pass: true };
        assert_eq!(reply(&mut download, status, headers), Err(setback), "{headers:?}");
        assert_eq!(range(&download), None);
        assert_eq!(reply(&mut download, 200, &[TAG, LENGTH]), Ok(Reply::Append));
        assert_eq!(download.take(100), Ok(40..100));
    }
}

#[test]
fn any_sign_of_change_restarts_a_file_and_ends_a_stream() {
    let fitting = ("content-range", "bytes 40-99/100");
    let changed: [Headers; 4] = [
        &[("etag", "\"v2\""), fitting],
        &[TAG, ("content-range", "bytes 40-100/101")],
        &[TAG, fitting, ("content-encoding", "gzip")],
        &[TAG, fitting, ("last-modified", LATER.1)],
    ];
    for (headers, target) in
        changed.iter().flat_map(|it| [(it, Target::File), (it, Target::Stream)])
    {
        let mut download = broken(target, &[TAG, LENGTH, MODIFIED]);
        let setback = Setback { problem: Problem::Changed, may_pass: target == Target::File };
        assert_eq!(reply(&mut download, 206, headers), Err(setback), "{headers:?}");
        assert_eq!(range(&download), None);
    }
}

#[test]
fn a_body_that_may_be_whole_asks_for_its_last_byte_again() {
    assert_eq!(range(&broken(Target::File, &[TAG])).unwrap(), "bytes=39-");
    assert_eq!(
        range(&broken(Target::File, &[TAG, ("content-length", "40")])).unwrap(),
        "bytes=39-"
    );
}

#[test]
fn a_file_holds_the_callers_range_whatever_the_server_sends() {
    for (own, kept) in [("bytes=10-19", 10..20), ("bytes=90-", 90..100), ("bytes=-5", 95..100)] {
        let mut download = Download::new(Target::File, false, Some(own.as_bytes()));
        assert_eq!(reply(&mut download, 200, &[TAG, LENGTH]), Ok(Reply::Restart));
        assert_eq!(download.expected(), Some(kept.len() as u64));
        assert_eq!((download.take(100), download.end()), (Ok(kept), Ok(())));
    }
    for own in ["bytes=0-1,5-6", "bytes=100-", "bytes=-", "lines=1-2"] {
        let mut download = Download::new(Target::File, false, Some(own.as_bytes()));
        assert_eq!(reply(&mut download, 200, &[LENGTH]).unwrap_err().problem, Problem::Range);
    }
}

#[test]
fn a_client_that_decodes_asks_for_no_range_of_a_compressed_body() {
    let headers = [TAG, LENGTH, ("content-encoding", "gzip")];
    let mut download = Download::new(Target::Stream, true, None);
    assert_eq!(reply(&mut download, 200, &headers), Ok(Reply::Restart));
    assert_eq!((download.take(500), range(&download)), (Ok(0..500), None));
    assert_eq!(reply(&mut download, 200, &headers), Ok(Reply::Append));
    assert_eq!((download.take(800), download.end()), (Ok(500..800), Ok(())));
}

#[test]
fn a_client_that_decodes_in_secret_recovers_from_the_range_that_it_cannot_read() {
    let mut download = broken(Target::Stream, &[TAG]);
    let encoded = [TAG, ("content-range", "bytes 39-49/50")];
    assert_eq!((reply(&mut download, 206, &encoded), range(&download)), (Ok(Reply::Append), None));
    assert_eq!(reply(&mut download, 200, &[TAG]), Ok(Reply::Append));
    assert_eq!((download.take(100), download.end()), (Ok(40..100), Ok(())));
}

#[test]
fn a_trickle_is_no_progress_and_neither_is_old_ground() {
    let headers = [TAG, ("content-length", "1000000000")];
    let mut download = broken(Target::File, &headers);
    assert!(!download.progressed());
    download.take(100_000).unwrap();
    assert!(download.progressed() && !download.progressed());
    assert_eq!(reply(&mut download, 200, &headers), Ok(Reply::Restart));
    download.take(100_040).unwrap();
    assert!(!download.progressed());
}

#[test]
fn bytes_that_cannot_be_kept_are_no_progress() {
    assert!(broken(Target::File, &[TAG, LENGTH]).progressed());
    assert!(!broken(Target::File, &[LENGTH]).progressed());
}

#[test]
fn a_reply_without_the_file_is_never_a_file() {
    for status in [204, 302, 304] {
        let mut download = Download::new(Target::File, false, None);
        assert_eq!(reply(&mut download, status, &[]), Err(Setback::last(Problem::Status)));
    }
    assert_eq!(reply(&mut broken(Target::File, &[TAG]), 503, &[]), Ok(Reply::Other));
}

#[test]
fn the_callers_range_keeps_its_end_and_the_rest_of_a_longer_reply_is_not_needed() {
    let mut download = Download::new(Target::File, false, Some(b"bytes=10-59"));
    assert_eq!(reply(&mut download, 200, &[TAG, LENGTH]), Ok(Reply::Restart));
    assert_eq!((download.take(40), download.has_enough()), (Ok(10..40), false));
    assert_eq!(range(&download).unwrap(), "bytes=40-59");
    assert_eq!((download.take(30), download.has_enough()), (Ok(0..20), true));
    assert_eq!(download.end(), Ok(()));
}

#[test]
fn a_reply_is_read_to_its_end_if_it_holds_no_more_or_has_yet_to_prove_its_range() {
    let mut whole = broken(Target::File, &[TAG, LENGTH]);
    assert_eq!((whole.take(60), whole.has_enough()), (Ok(0..60), false));

    let mut part = Download::new(Target::File, false, Some(b"bytes=10-19"));
    let unproven = [TAG, ("content-range", "bytes 10-99/100")];
    assert_eq!(reply(&mut part, 206, &unproven), Ok(Reply::Restart));
    assert_eq!((part.take(20), part.has_enough()), (Ok(0..10), false));
}

#[test]
fn a_body_of_unknown_length_that_ends_before_what_is_held_or_wanted_is_no_end() {
    let mut stream = broken(Target::Stream, &[TAG]);
    assert_eq!(reply(&mut stream, 200, &[TAG]), Ok(Reply::Append));
    stream.take(39).unwrap();
    assert_eq!(stream.end().unwrap_err().problem, Problem::Length);

    for (own, length, is_whole) in
        [("bytes=10-", 10, false), ("bytes=10-", 11, true), ("bytes=0-", 0, true)]
    {
        let mut file = Download::new(Target::File, false, Some(own.as_bytes()));
        assert_eq!(reply(&mut file, 200, &[TAG]), Ok(Reply::Restart));
        file.take(length).unwrap();
        assert_eq!(file.end().is_ok(), is_whole, "{own} of {length}");
    }
}

#[test]
fn a_range_with_no_length_is_believed_from_its_first_byte() {
    let mut download = broken(Target::File, &[TAG]);
    let rest = [TAG, ("content-range", "bytes 39-99/100")];
    assert_eq!(reply(&mut download, 206, &rest), Ok(Reply::Append));
    assert_eq!((download.take(0), download.expected()), (Ok(0..0), None));
    assert_eq!((download.take(2), download.expected()), (Ok(1..2), Some(100)));
}

#[test]
fn a_file_that_is_now_shorter_than_what_is_held_has_changed() {
    for (total, problem) in [("39", Some(Problem::Changed)), ("40", None)] {
        let mut download = broken(Target::Stream, &[TAG]);
        let joined = reply(&mut download, 200, &[TAG, ("content-length", total)]);
        assert_eq!(joined.err().map(|setback| setback.problem), problem);
    }
}

#[test]
fn a_client_that_decodes_still_asks_for_a_range_of_a_plain_body() {
    let mut download = Download::new(Target::Stream, true, None);
    assert_eq!(reply(&mut download, 200, &[TAG, LENGTH]), Ok(Reply::Restart));
    assert_eq!((download.take(40), range(&download).as_deref()), (Ok(0..40), Some("bytes=40-")));
    let compressed = [TAG, ("content-encoding", "gzip"), ("content-range", "bytes 40-99/100")];
    assert_eq!(reply(&mut download, 206, &compressed).unwrap_err().problem, Problem::Range);
}

#[test]
fn a_buffer_leaves_a_redirect_or_an_unasked_416_to_its_caller() {
    for status in [302, 416] {
        let mut download = Download::new(Target::Buffer, false, None);
        assert_eq!(reply(&mut download, status, &[]), Ok(Reply::Other));
    }
}
