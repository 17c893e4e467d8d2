//! The compiler must name the fix that the comment does.

pub fn blocks_with_an_async_hook(policy: relance::Policy) {
    let call = policy.retry(|| Ok::<_, ()>(1)).on_retry_async(|_| async {});
    let _ = call.call(); // fix: takes `on_retry`, not `on_retry_async`
}
