//! Compiled without the feature `tokio`. The compiler must name each fix that a comment does.

pub async fn forgets_the_feature(policy: relance::Policy) {
    let _ = policy.retry(|| async { Ok::<_, ()>(1) }).await; // fix: enable relance's feature `tokio`
}

pub async fn forgets_to_run(policy: relance::Policy) {
    let _ = policy.retry_mut(&mut 1, async |_| Ok::<_, ()>(1)).await; // fix: needs `.run()`
}
