//! The manual's table, on a few seeds. The bounds are two-sided, so that a change to the budget
//! cannot leave the manual wrong unnoticed.

use std::ops::Range;

use relance_simulator::Limiter;
use relance_simulator::table::{Row, strengths, weaknesses};

fn row(title: &str) -> Row {
    let mut rows = strengths().into_iter().chain(weaknesses());
    rows.find(|row| row.title.starts_with(title)).unwrap()
}

/// `expected` is for no budget, AWS, Finagle and relance.
#[track_caller]
fn check(row: &Row, seeds: Range<u64>, expected: [f64; 4], tolerance: f64) {
    let limiters = [Limiter::None, Limiter::AWS, Limiter::FINAGLE, Limiter::relance()];
    let figures = limiters.map(|limiter| row.figure(&limiter, seeds.clone()));
    let is_near = |(got, wanted): (&f64, f64)| (got - wanted).abs() <= tolerance * wanted.max(1.0);
    assert!(figures.iter().zip(expected).all(is_near), "{}: {figures:?}", row.title);
}

#[test]
fn an_outage_is_not_amplified() {
    check(&row("60 s outage, 100 calls/s"), 0..1, [3.95, 1.01, 1.30, 1.01], 0.01);
}

#[test]
fn three_layers_do_not_multiply() {
    check(&row("60 s outage under three"), 0..1, [44.0, 1.04, 2.46, 1.17], 0.03);
}

#[test]
fn random_failures_are_retried_as_if_there_were_no_budget() {
    check(&row("50% of requests"), 0..1, [0.94, 0.54, 0.65, 0.94], 0.02);
}

#[test]
fn blips_cost_few_calls() {
    check(&row("1 s blip"), 0..4, [0.97, 0.02, 0.97, 0.99], 0.025);
    check(&row("Down 1 s in every 5"), 0..6, [0.97, 0.01, 0.66, 0.99], 0.025);
}

#[test]
fn batches_that_fail_briefly_get_through() {
    check(&row("1,000 calls at once, each failing once"), 0..1, [1.0, 0.035, 0.3, 1.0], 0.001);
    check(&row("100 calls at once"), 0..200, [1.0, 0.0, 0.2, 1.0], 0.03);
}

#[test]
fn a_batch_gets_through_a_rate_limit() {
    check(&row("1,000 calls at once; 100 admitted"), 0..5, [0.66, 0.2, 0.2, 1.0], 0.02);
}

#[test]
fn patient_calls_outlast_an_outage() {
    check(&row("60 s outage, 1 call/s, 12"), 0..20, [1.0, 0.0, 0.94, 1.0], 0.03);
}

/// A 10 s slowdown at 70% load, from 10 clients.
fn one_overload(title: &str) -> Row {
    let mut row = row(title);
    row.workloads = vec![row.workloads.swap_remove(13)];
    row
}

#[test]
fn an_overloaded_server_recovers() {
    check(&one_overload("Overload runs that"), 0..1, [1.0, 0.0, 1.0, 0.0], 0.0);
}

#[test]
fn the_budget_loses_where_the_manual_says_so() {
    check(&row("60 s outage, only"), 0..20, [3.95, 1.58, 3.95, 1.95], 0.04);
    check(&row("75 calls/s"), 0..3, [2.73, 1.12, 1.33, 1.74], 0.05);
    check(&row("10% of calls"), 0..3, [1.0, 0.41, 0.9, 0.74], 0.05);
}

#[test]
fn it_also_recovers_from_patient_calls() {
    let row = one_overload("Overload runs with 12");
    assert_eq!([Limiter::None, Limiter::relance()].map(|it| row.figure(&it, 0..1)), [1.0, 0.0]);
}

#[test]
fn a_server_that_is_always_slow_gets_its_retries_back() {
    assert!(row("After 10 s of timeouts").figure(&Limiter::relance(), 0..2) > 0.95);
}
