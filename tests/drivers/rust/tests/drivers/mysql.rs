//! sqlx builds these errors from a packet that the test sends. No MySQL server runs.

use std::io::Write;
use std::net::TcpListener;
use std::thread;

use sqlx::{Connection, MySqlConnection};

use crate::Verdict::*;
use crate::verdict_on;

async fn refusal(number: u16, state: &str) -> sqlx::Error {
    let payload = [&[0xff][..], &number.to_le_bytes(), b"#", state.as_bytes(), b"no"].concat();
    let packet = [&[payload.len() as u8, 0, 0, 0][..], &payload].concat();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("mysql://test@{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.accept()?.0.write_all(&packet));
    MySqlConnection::connect(&url).await.unwrap_err()
}

#[tokio::test]
async fn error_number_decides_rather_than_the_sqlstate() {
    for (number, state, verdict) in [
        (1213, "40001", Blameless),
        (1205, "HY000", Blameless),
        (1040, "08004", Unavailable),
        (1062, "23000", Permanent),
        (1153, "08S01", Permanent),
    ] {
        assert_eq!(verdict_on(refusal(number, state).await), verdict, "{number}");
    }
}
