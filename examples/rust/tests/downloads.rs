//! Downloads and resumed bodies through reqwest, over real sockets.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fault_server::{Started, Transfer, Way};
use futures_util::future::join_all;
use relance::http::download::Problem;
use relance::{
    Budget, Bulkhead, DownloadError, DownloadExt, Hedge, HttpRetry, Policy, PolicyBuilder,
};
use relance_examples::server;
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Of no bytes at all.
const EMPTY_SHA256: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

fn bare(decodes: bool) -> reqwest::Client {
    server();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).gzip(decodes).build().unwrap()
}

fn retry(policy: PolicyBuilder) -> HttpRetry {
    let policy = policy.delay(Duration::from_millis(1)).budget(Budget::default());
    HttpRetry::new(policy.build().unwrap())
}

fn client(retry: HttpRetry) -> ClientWithMiddleware {
    ClientBuilder::new(bare(false)).with(retry).build()
}

fn serve(size: u64, steps: Value) -> Started {
    server().script(json!({ "file": { "size": size }, "steps": steps })).unwrap()
}

fn failure(error: &(dyn Error + 'static)) -> &'static str {
    let mut chain = std::iter::successors(Some(error), |&error| error.source());
    let problem = chain.find_map(|error| error.downcast_ref::<DownloadError>()?.problem());
    problem.map_or("other", Problem::name)
}

async fn receive(way: Way, request: RequestBuilder) -> (Option<&'static str>, Vec<u8>) {
    if way == Way::File {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("file");
        let failed = request.download(&path).await.err().map(|error| failure(&error));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), usize::from(failed.is_none()));
        return (failed, fs::read(path).unwrap_or_default());
    }
    let (mut response, mut got) = (request.send_resuming().await.unwrap(), Vec::new());
    loop {
        match response.chunk().await {
            Ok(Some(chunk)) => got.extend(chunk),
            ended => return (ended.err().map(|error| failure(&error)), got),
        }
    }
}

async fn play(way: Way, decodes: bool, name: &str) -> Vec<String> {
    let Transfer { id, url, headers, policy } = server().prepare_download(name).unwrap();
    let policy = serde_json::from_value::<Policy>(policy).unwrap().to_builder();
    let client = ClientBuilder::new(bare(decodes)).with(retry(policy)).build();
    let request = client.get(url).headers(
        (&headers.into_iter().collect::<std::collections::HashMap<_, _>>()).try_into().unwrap(),
    );
    let (failed, got) = receive(way, request).await;
    let problems = server().download_verdict(&id, way, failed, &got).unwrap();
    problems.iter().map(|problem| format!("{way:?} {name}: {problem}")).collect()
}

#[tokio::test]
async fn every_scenario_ends_with_the_right_bytes() {
    for (way, decodes) in [(Way::File, false), (Way::File, true), (Way::Stream, true)] {
        let names = server().downloads(way, !decodes);
        assert!(names.len() > 30);
        let problems = join_all(names.iter().map(|name| play(way, decodes, name))).await.concat();
        assert_eq!(problems, [""; 0]);
    }
}

/// A folder whose one file holds `old`.
fn folder_with_a_file() -> (TempDir, std::path::PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("file");
    fs::write(&path, "old").unwrap();
    (folder, path)
}

fn assert_untouched(path: &Path) {
    assert_eq!(fs::read(path).unwrap(), b"old");
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[tokio::test]
async fn only_the_right_digest_replaces_the_file() {
    let ((_folder, path), client) = (folder_with_a_file(), client(retry(Policy::builder())));
    let wrong = client.get(serve(10, json!([])).url).download(&path).sha256(EMPTY_SHA256).await;
    assert_eq!(wrong.unwrap_err().problem(), Some(Problem::Digest));
    assert_untouched(&path);

    let shouted = format!(" {} ", EMPTY_SHA256.to_uppercase());
    client.get(serve(0, json!([])).url).download(&path).sha256(shouted).await.unwrap();
    assert_eq!(fs::read(path).unwrap(), b"");
}

#[tokio::test]
async fn bad_arguments_are_refused_before_any_request() {
    let ((folder, path), script) = (folder_with_a_file(), serve(10, json!([])));
    let client = client(retry(Policy::builder()));
    for (download, cause) in [
        (client.get(&script.url).download(&path).sha256("abc"), "64 hexadecimal digits"),
        (client.get(&script.url).download(folder.path()), "regular file"),
        (client.get(&script.url).download(folder.path().join("missing/file")), "missing"),
        (client.post(&script.url).download(&path), "must be a GET"),
    ] {
        let error = download.await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(server().record(&script.id).unwrap().arrivals, 0);
    assert_untouched(&path);
}

#[tokio::test]
async fn neither_a_fallback_nor_a_client_without_the_middleware_makes_a_file() {
    let ((_folder, path), script) = (folder_with_a_file(), serve(10, json!([{ "status": 503 }])));
    let lenient = client(retry(Policy::builder()).fallback(|_| http::Response::new("spare")));
    let failed = lenient.get(script.url).download(&path).await;
    assert!(matches!(failed, Err(DownloadError::Status(status)) if status == 503));
    let plain = ClientBuilder::new(bare(false)).build();
    let failed = plain.get(serve(10, json!([])).url).download(&path).await;
    assert!(failed.unwrap_err().to_string().contains("needs the HttpRetry middleware"));
    assert_untouched(&path);
}

#[tokio::test]
async fn a_deadline_or_a_drop_leaves_nothing_behind() {
    let ((_folder, path), limit) = (folder_with_a_file(), Duration::from_millis(300));
    let script = serve(2_000_000, json!([{ "cut_after": 600_000, "fault": "stall" }]));
    let late = client(retry(Policy::builder().deadline(limit))).get(&script.url).download(&path);
    assert!(matches!(late.await, Err(DownloadError::Request(_))));
    let dropped = client(retry(Policy::builder())).get(&script.url).download(&path);
    assert!(tokio::time::timeout(limit, dropped).await.is_err());
    assert_untouched(&path);
}

#[tokio::test]
async fn attempt_timeout_ends_at_the_headers_and_nothing_is_hedged() {
    let (_folder, path) = folder_with_a_file();
    let script = server()
        .script(json!({ "steps": [{ "fault": "hang" }, { "body": "new", "body_delay_ms": 1500 }] }))
        .unwrap();
    let hedge = Hedge::after(Duration::from_millis(10)).unwrap();
    let policy = Policy::builder().attempt_timeout(Duration::from_secs(1)).hedge(hedge);
    client(retry(policy)).get(&script.url).download(&path).await.unwrap();
    assert_eq!(fs::read(path).unwrap(), b"new");
    assert_eq!(server().record(&script.id).unwrap().arrivals, 2);
}

#[tokio::test]
async fn more_cuts_than_the_budget_holds_are_resumed_with_one_slot_and_reported() {
    let ((_folder, path), reports) = (folder_with_a_file(), Arc::new(Mutex::new(Vec::new())));
    let script = serve(6_000_000, json!([{ "cut_after": 100_000 }]));
    let (client, seen) =
        (client(retry(Policy::builder().bulkhead(Bulkhead::new(1).unwrap()))), reports.clone());
    let download = client.get(script.url).download(&path);
    download
        .on_progress(move |received, total| seen.lock().unwrap().push((received, total)))
        .await
        .unwrap();
    let reports = reports.lock().unwrap();
    assert!(reports.len() >= 60 && reports.is_sorted());
    assert_eq!(reports.last(), Some(&(6_000_000, Some(6_000_000))));
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_is_written_through_and_a_private_file_stays_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (folder, path) = folder_with_a_file();
    let link = folder.path().join("link");
    symlink(&path, &link).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    client(retry(Policy::builder())).get(serve(10, json!([])).url).download(&link).await.unwrap();
    let file = path.metadata().unwrap();
    assert_eq!(
        (link.is_symlink(), file.len(), file.permissions().mode() & 0o777),
        (true, 10, 0o600)
    );
}
