//! A test of its own, because the cap holds for the whole process.

use std::process::{Command, Output};

use relance::Policy;
use relance::testing::max_attempts;

const VARIABLE: &str = "RELANCE_MAX_ATTEMPTS";

fn attempts(policy: &Policy) -> u32 {
    policy.retry(|| Err::<(), _>("down")).sleep(drop).call().unwrap_err().attempts()
}

#[test]
fn cap_holds_for_policies_old_and_new_and_spares_a_poll() {
    let policy = Policy::default();
    assert_eq!(max_attempts(1), None);
    assert_eq!([&policy, &Policy::builder().forever().build().unwrap()].map(attempts), [1, 1]);
    let poll = policy.retry_with(|it| Ok::<_, ()>(it.number)).until(|number| *number == 3);
    assert_eq!(poll.sleep(drop).call().unwrap(), 3);
    assert_eq!((max_attempts(9), attempts(&policy)), (Some(1), 4));
}

#[test]
#[ignore = "the next test runs it, with the variable set"]
fn two_attempts_are_made() {
    assert_eq!(attempts(&Policy::default()), 2);
}

#[test]
fn variable_gives_the_first_cap_and_a_bad_one_is_named() {
    let run = |value| -> Output {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--ignored", "two_attempts"]).env(VARIABLE, value).output().unwrap()
    };
    assert!(run(" 2").status.success());
    let complaint = String::from_utf8(run("off").stdout).unwrap();
    assert!(complaint.contains("RELANCE_MAX_ATTEMPTS must be a whole number from 1, got \"off\""));
}
