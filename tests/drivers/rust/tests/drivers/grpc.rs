use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use bytes::{Buf, BufMut};
use relance::{GaveUp, Policy, Reason};
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};
use tonic::{Code, Request, Response, Status};

use crate::Verdict::*;
use crate::verdict_on;

include!("recipes/grpc.rs");

/// Every message is one number.
struct Numbers;

impl Codec for Numbers {
    type Encode = u32;
    type Decode = u32;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Numbers {
    type Item = u32;
    type Error = Status;

    fn encode(&mut self, number: u32, into: &mut EncodeBuf<'_>) -> Result<(), Status> {
        into.put_u32(number);
        Ok(())
    }
}

impl Decoder for Numbers {
    type Item = u32;
    type Error = Status;

    fn decode(&mut self, from: &mut DecodeBuf<'_>) -> Result<Option<u32>, Status> {
        Ok(Some(from.get_u32()))
    }
}

/// What tonic would generate.
#[derive(Clone)]
struct PricesClient(tonic::client::Grpc<Channel>);

impl PricesClient {
    fn new(endpoint: Endpoint) -> Self {
        Self(tonic::client::Grpc::new(endpoint.connect_lazy()))
    }

    async fn get_price(&mut self, item: u32) -> Result<Response<u32>, Status> {
        self.0.ready().await.unwrap();
        self.0.unary(Request::new(item), "/shop.Prices/GetPrice".parse().unwrap(), Numbers).await
    }
}

fn endpoint(address: SocketAddr) -> Endpoint {
    Endpoint::from_shared(format!("http://{address}")).unwrap()
}

/// A server that answers its first call with `first`, or never, and later ones with 17.
fn serve(first: Option<Status>) -> Endpoint {
    let first = std::sync::Arc::new(std::sync::Mutex::new(Some(first)));
    let method = tower::service_fn(move |_: Request<u32>| {
        let step = first.lock().unwrap().take();
        async move {
            match step {
                Some(Some(status)) => Err(status),
                Some(None) => std::future::pending().await,
                None => Ok(Response::new(17)),
            }
        }
    });
    let service = tower::service_fn(move |request: http::Request<tonic::body::Body>| {
        let method = method.clone();
        async {
            Ok::<_, Infallible>(tonic::server::Grpc::new(Numbers).unary(method, request).await)
        }
    });
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = incoming.local_addr().unwrap();
    tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
    endpoint(address)
}

async fn failure(endpoint: Endpoint) -> Status {
    PricesClient::new(endpoint).get_price(1).await.unwrap_err()
}

fn pushing_back(millis: &'static str) -> PricesClient {
    let mut status = Status::unavailable("busy");
    status.metadata_mut().insert("grpc-retry-pushback-ms", millis.parse().unwrap());
    PricesClient::new(serve(Some(status)))
}

#[tokio::test]
async fn status_decides() {
    for (code, verdict) in [
        (Code::Unavailable, Unavailable),
        (Code::DeadlineExceeded, Unavailable),
        (Code::Aborted, Blameless),
        (Code::ResourceExhausted, Blameless),
        (Code::InvalidArgument, Permanent),
        (Code::Cancelled, Permanent),
        (Code::Internal, Unknown),
    ] {
        assert_eq!(
            verdict_on(failure(serve(Some(Status::new(code, "")))).await),
            verdict,
            "{code}"
        );
    }
}

#[tokio::test]
async fn timeout_is_transient_though_tonic_calls_it_cancelled() {
    let status = failure(serve(None).timeout(Duration::from_millis(30))).await;
    assert_eq!((status.code(), verdict_on(status)), (Code::Cancelled, Unavailable));
}

#[tokio::test]
async fn server_that_hangs_up_or_is_gone_is_unavailable() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = endpoint(listener.local_addr().unwrap());
    let hanging_up = std::thread::spawn(move || drop(listener.accept()));
    assert_eq!(verdict_on(failure(endpoint.clone()).await), Unavailable);
    hanging_up.join().unwrap();
    assert_eq!(verdict_on(endpoint.connect().await.unwrap_err()), Unavailable);
    assert_eq!(verdict_on(failure(endpoint).await), Unavailable);
}

#[tokio::test]
async fn pushback_is_waited_for() {
    let started = Instant::now();
    assert_eq!(*get_price(&pushing_back("800"), 1).await.unwrap().get_ref(), 17);
    assert!(started.elapsed() >= Duration::from_millis(800));
}

#[tokio::test]
async fn negative_pushback_stops_the_call() {
    let gave_up = get_price(&pushing_back("-1"), 1).await.unwrap_err();
    assert_eq!((gave_up.reason(), gave_up.attempts()), (Reason::Permanent, 1));
}
