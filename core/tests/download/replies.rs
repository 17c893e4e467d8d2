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
