//! The judge must fail a client that misbehaves, or the scenarios prove nothing.

use std::io::{Read, Write};
use std::net::TcpStream;

use fault_server::{FaultServer, Outcome, Way};

const CONTENT: &str = "the-same-content-on-every-attempt";

/// Sends `bodies` one after another, reports `status`, and returns the problems.
fn play(scenario: &str, bodies: &[&str], status: u16) -> String {
    let server = FaultServer::start().unwrap();
    let prepared = server.prepare(scenario).unwrap();
    let (host, path) = prepared.call.url["http://".len()..].split_once('/').unwrap();
    for body in bodies {
        let mut socket = TcpStream::connect(host).unwrap();
        let (method, length) = (&prepared.call.method, body.len());
        let head = format!("host: {host}\r\nconnection: close\r\ncontent-length: {length}");
        write!(socket, "{method} /{path} HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
        let _ = socket.read_to_end(&mut Vec::new());
    }
    let outcome = Outcome { status: Some(status), ..Outcome::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(server.verdict(&prepared.id, outcome)).unwrap().join("\n")
}

#[test]
fn a_faithful_resend_passes() {
    assert_eq!(play("bytes_are_resent_unchanged", &[CONTENT; 3], 200), "");
}

#[test]
fn an_empty_resend_fails() {
    assert!(play("bytes_are_resent_unchanged", &[CONTENT, "", ""], 200).contains("damaged body"));
}

#[test]
fn a_duplicated_post_fails() {
    let problems = play("post_is_sent_once_after_status 503", &[CONTENT; 2], 503);
    assert!(problems.contains("arrivals: wanted 1, got 2"));
}

#[test]
fn an_early_retry_fails() {
    assert!(play("fractional_hint_is_obeyed", &["", ""], 200).contains("repeated after only"));
}

#[test]
fn a_retry_without_its_key_is_charged_again() {
    let problems = play("post_with_a_key_is_charged_once", &[CONTENT; 3], 200);
    assert!(problems.contains("charges: wanted Some(1), got Some(3)"));
}

#[test]
fn a_download_with_one_wrong_byte_fails() {
    let server = FaultServer::start().unwrap();
    let problems = |damage: u8| {
        let transfer = server.prepare_download("healthy_file_takes_one_request 2000000").unwrap();
        let (host, path) = transfer.url["http://".len()..].split_once('/').unwrap();
        let (mut socket, mut reply) = (TcpStream::connect(host).unwrap(), Vec::new());
        write!(socket, "GET /{path} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n")
            .unwrap();
        socket.read_to_end(&mut reply).unwrap();
        let mut file = reply.split_off(reply.len() - 2_000_000);
        file[1_234_567] ^= damage;
        server.download_verdict(&transfer.id, Way::File, None, &file).unwrap().join("\n")
    };
    assert_eq!(problems(0), "");
    assert!(problems(1).contains("wrong bytes"));
}
