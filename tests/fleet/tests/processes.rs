//! Real processes in all three languages, on every client, with a real store. The bounds are wide,
//! for a busy machine: `simulated` holds the exact ones.

use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use relance_fleet::Valkey;
use relance_fleet::crew::{ALL, CLIENTS, Crew};
use serde_json::json;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const QUOTA: u32 = 80;

fn crew() -> Result<Crew> {
    Crew::start(env!("CARGO_BIN_EXE_fleet-worker"), Some(QUOTA), Duration::from_secs(4))
}

fn until_logged(crew: &mut Crew, lines: usize) -> Result<()> {
    crew.until("it is logged", |crew| Ok(crew.tallies()?.iter().all(|it| it.logs.len() >= lines)))?;
    Ok(())
}

#[test]
fn no_fault_of_the_store_fails_a_call_or_lifts_the_quota() -> Result<()> {
    let mut crew = crew()?;
    let api = crew.api(10 * QUOTA)?;
    crew.order(ALL, &api, 2, 0)?;
    crew.watch(&api, 2.0)?;
    let holds = |crew: &Crew, when: &str| -> Result<()> {
        let share = crew.watch(&api, 2.0)?.rate / f64::from(QUOTA);
        assert!((0.5..1.1).contains(&share), "{when}: {share} of the quota");
        Ok(())
    };
    crew.valkey.run::<()>("SCRIPT FLUSH")?;
    holds(&crew, "with no script")?;
    let mut lines = 0;
    for (fault, cure) in [("freeze", "thaw"), ("kill", "start"), ("read-only", "writable")] {
        for step in [fault, cure] {
            match step {
                "read-only" => crew.valkey.run("CONFIG SET min-replicas-to-write 1")?,
                "writable" => crew.valkey.run("CONFIG SET min-replicas-to-write 0")?,
                _ => crew.valkey.order(step)?,
            }
            holds(&crew, step)?;
            lines += 1;
            until_logged(&mut crew, lines)?;
        }
    }
    for (client, tally) in CLIENTS.iter().zip(crew.tallies()?) {
        assert!(tally.calls > 20 && tally.failed == 0, "{client}: {tally:?}");
        let starts = [r#"store "payments" is lost"#, r#"store "payments" is back"#];
        let is_told =
            tally.logs.iter().zip(starts.iter().cycle()).all(|(it, start)| it.starts_with(start));
        assert!(is_told && tally.logs.len() == lines, "{client}: {tally:?}");
    }
    Ok(())
}

#[test]
fn a_breaker_that_one_process_opens_stops_all_and_one_probe_closes_them() -> Result<()> {
    let mut crew = crew()?;
    let down = crew.server.script(json!({ "steps": [{ "status": 503 }] }))?;
    // Another origin: a store's breaker has one state for all.
    let slow = crew.server.script(json!({ "steps": [{ "delay_ms": 1500 }, { "status": 200 }] }))?;
    crew.order(2..3, &down, 1, 0)?;
    crew.until_state("open", CLIENTS.len())?;
    crew.order(ALL, &slow, 2, 50)?;
    crew.until_state("closed", CLIENTS.len())?;
    let requests = crew.server.record(&slow.id)?.requests;
    assert_eq!(requests.iter().filter(|request| request.at_ms < 1500.0).count(), 1);
    Ok(())
}

#[test]
fn the_script_is_sent_once_and_then_known_by_its_digest() -> Result<()> {
    let valkey = Valkey::start()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let _inside = runtime.enter();
    let client = redis::Client::open(valkey.url.as_str())?;
    let connection = runtime.block_on(client.get_multiplexed_async_connection())?;
    assert!(relance::redis::Store::new(connection.clone(), "two words").is_err());
    let store = relance::redis::Store::new(connection, "payments")?;
    let breaker = relance::Breaker::builder().build_shared(&store)?;
    while valkey.scripts()?.0 < 3.0 {
        std::thread::sleep(Duration::from_millis(50));
    }
    assert!(valkey.run::<String>("INFO commandstats")?.contains("cmdstat_eval:calls=1,"));

    drop(breaker);
    std::thread::sleep(Duration::from_millis(600));
    let before = valkey.scripts()?.0;
    std::thread::sleep(Duration::from_millis(900));
    assert_eq!(valkey.scripts()?.0, before, "the task ends with its guard");
    Ok(())
}

#[test]
fn the_examples_workers_finish_one_job_under_one_quota() -> Result<()> {
    let output = Command::new(env!("CARGO_BIN_EXE_fleet-example")).output()?;
    let text = String::from_utf8(output.stdout)?;
    assert!(output.status.success(), "{text}{}", String::from_utf8(output.stderr)?);
    assert!(text.contains("200 invoices arrived, and 0 requests got a 429"), "{text}");
    Ok(())
}

#[test]
fn the_manuals_snippets_are_those_of_the_example() -> Result<()> {
    let page = fs::read_to_string(format!("{ROOT}/docs/fleet.md"))?;
    for (language, file) in [("python", "py"), ("js", "js"), ("rust", "rs")] {
        let source = fs::read_to_string(format!("{ROOT}/examples/fleet/worker.{file}"))?;
        let mut lines = source.lines().map(str::trim);
        let block =
            page.split(&format!("```{language}")).nth(1).and_then(|it| it.split("```").next());
        for line in block.expect(language).lines().map(str::trim).filter(|it| !it.is_empty()) {
            assert!(lines.any(|it| it == line), "{language}: {line}");
        }
    }
    Ok(())
}
