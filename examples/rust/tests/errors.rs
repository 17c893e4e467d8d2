//! The verdicts on what hyper, rustls and a proxy raise, and on errors that a wrapper hides.

use std::error::Error;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;
use std::{fmt, iter, thread};

use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use relance::{Budget, HttpRetry, Policy};
use relance_examples::server;
use serde_json::json;
use tower::{Layer, ServiceExt};

fn quick() -> Policy {
    Policy::builder().delay(Duration::from_millis(1)).budget(Budget::default()).build().unwrap()
}

/// The attempts when only transient errors are retried, and by default.
async fn attempts<T: fmt::Debug, E: Error + 'static>(
    call: impl AsyncFn() -> Result<T, E>,
) -> [u32; 2] {
    let policy = quick();
    let transient = policy.retry(|| call()).by_source().when_transient().await;
    let by_default = policy.retry(|| call()).by_source().await;
    [transient, by_default].map(|result| result.unwrap_err().attempts())
}

/// The address of a peer that gives `answer` to whatever comes first.
fn answering(answer: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut peer in listener.incoming().flatten() {
            let _ = peer.read(&mut [0; 4096]).and_then(|_| peer.write_all(&answer));
        }
    });
    address
}

fn client_builder() -> reqwest::ClientBuilder {
    server();
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

#[tokio::test]
async fn tls_alert_is_transient_only_if_it_may_pass() {
    let client = client_builder().build().unwrap();
    // internal_error, then handshake_failure, unknown_ca and protocol_version.
    for (alert, expected) in [(80, [4, 4]), (40, [1, 1]), (48, [1, 1]), (70, [1, 1])] {
        let url = format!("https://{}", answering(vec![21, 3, 3, 0, 2, 2, alert]));
        assert_eq!(attempts(async || client.get(&url).send().await).await, expected, "{alert}");
    }
}

#[tokio::test]
async fn proxy_that_wants_a_password_is_permanent_and_a_busy_one_is_not() {
    let url = server().addresses().dead.replace("http:", "https:");
    for (status, expected) in [(407, [1, 1]), (503, [4, 4])] {
        let proxy = answering(format!("HTTP/1.1 {status} No\r\n\r\n").into());
        let proxy = reqwest::Proxy::all(format!("http://{proxy}")).unwrap();
        let client = client_builder().proxy(proxy).build().unwrap();
        assert_eq!(attempts(async || client.get(&url).send().await).await, expected, "{status}");
    }
}

#[tokio::test]
async fn bare_hyper_client_is_recognised() {
    let client = Client::builder(TokioExecutor::new()).build_http::<String>();
    let faulty = |fault| server().script(json!({ "steps": [{ "fault": fault }] })).unwrap().url;
    let dead = &server().addresses().dead;
    for (url, expected) in [
        (faulty("close"), [4, 4]),
        (faulty("reset"), [4, 4]),
        (dead.clone(), [4, 4]),
        (dead.replace("http:", "ftp:"), [1, 1]),
        ("/relative".into(), [1, 1]),
    ] {
        let get = async || client.get(url.parse().unwrap()).await;
        assert_eq!(attempts(get).await, expected, "{url}");
    }
}

#[tokio::test]
async fn post_that_times_out_connecting_through_tower_is_repeated() {
    // A listener whose queue is full answers nobody else.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(1).unwrap();
    let (address, limit) = (listener.local_addr().unwrap(), Duration::from_millis(50));
    let _queued: Vec<_> =
        iter::from_fn(|| TcpStream::connect_timeout(&address, limit).ok()).take(64).collect();

    let mut connector = HttpConnector::new();
    connector.set_connect_timeout(Some(limit));
    let client = Client::builder(TokioExecutor::new()).build(connector);
    let post = http::Request::post(format!("http://{address}")).body(String::from("pay")).unwrap();
    let policy = quick();
    let error = HttpRetry::new(policy.clone()).layer(client).oneshot(post).await.err().unwrap();
    assert!(format!("{error:?}").contains("TimedOut"), "{error:?}");
    assert_eq!(policy.stats().retries, 3, "{error:?}");
}

#[tokio::test]
async fn time_limit_of_tokio_is_transient() {
    let wait = async || tokio::time::timeout(Duration::ZERO, std::future::pending::<()>()).await;
    assert_eq!(attempts(wait).await, [4, 4]);
}

/// What `#[error(transparent)]` writes, or with `Some` a wrapper that only quotes its error.
#[derive(Debug)]
struct Wrapper(Option<&'static str>, io::Error);

impl fmt::Display for Wrapper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.unwrap_or_default(), self.1)
    }
}

impl Error for Wrapper {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.1.source()
    }
}

#[tokio::test]
async fn operating_systems_error_is_seen_through_a_transparent_wrapper() {
    let read = |words| async move || std::fs::read("no-such-file").map_err(|it| Wrapper(words, it));
    assert_eq!(attempts(read(None)).await, [1, 1]);
    assert_eq!(attempts(read(Some("the peer says: "))).await, [1, 4]);
    let dead = server().addresses().dead.replace("http://", "");
    let connect = async || TcpStream::connect(&dead).map_err(|error| Wrapper(None, error));
    assert_eq!(attempts(connect).await, [4, 4]);
}

#[tokio::test]
async fn long_message_that_is_cut_inside_a_letter_is_unknown() {
    let fail = async || Err::<(), _>(Wrapper(Some("a"), io::Error::other("é".repeat(500))));
    assert_eq!(attempts(fail).await, [1, 4]);
}
