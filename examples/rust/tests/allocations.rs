//! A test of its own, because it replaces the allocator.

use std::future::ready;
use std::time::Duration;

use futures_util::FutureExt;
use relance::{Breaker, Budget, Bulkhead, Policy, RateLimit};

#[test]
fn first_success_allocates_nothing() {
    let guarded = Policy::builder()
        .budget(Budget::default())
        .breaker(Breaker::builder().build().unwrap())
        .rate_limit(RateLimit::builder().limit(9, Duration::from_secs(1)).burst(9).build().unwrap())
        .bulkhead(Bulkhead::new(1).unwrap());
    for policy in [Policy::default(), guarded.build().unwrap()] {
        let allocations = allocation_counter::measure(|| {
            policy.retry(|| Ok::<_, ()>(1)).call().unwrap();
            policy.retry(|| ready(Ok::<_, ()>(1))).now_or_never().unwrap().unwrap();
        });
        assert_eq!(allocations.count_total, 0);
    }
}
