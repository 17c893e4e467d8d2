//! A policy, as one would write it in each language.

use std::time::Duration;

use relance::machine::{Naming, Setting, Settings, Value};

const UNLIMITED: Value<'_> = Value::Text("unlimited");

/// A guard as each language gives it to a policy, and the name to import for it.
pub struct Guard {
    pub name: &'static str,
    python: &'static str,
    javascript: &'static str,
    rust: &'static str,
}

pub const BUDGET: Guard = Guard {
    name: "Budget",
    python: "budget=relance.Budget()",
    javascript: "budget: new Budget()",
    rust: ".budget(Budget::default())",
};

pub const RATE_LIMIT: Guard = Guard {
    name: "RateLimit",
    python: "rate_limit=relance.RateLimit()",
    javascript: "rateLimit: new RateLimit()",
    rust: ".rate_limit(RateLimit::default())",
};

/// The settings that the user chose, as the core read them.
pub struct Chosen(Vec<(Setting, Value<'static>)>);

impl Chosen {
    pub fn new(settings: &Settings, is_given: impl Fn(&str) -> bool) -> Self {
        let given = Setting::POLICY.into_iter().filter(|it| is_given(it.name(Naming::Document)));
        Self(given.filter_map(|setting| Some((setting, settings.stored(setting)?))).collect())
    }

    fn lines(&self, line: impl Fn(Setting, Value<'_>) -> String) -> String {
        self.0.iter().map(|&(setting, value)| line(setting, value) + "\n").collect()
    }

    pub fn json(&self) -> String {
        let entry = |&(setting, value): &(Setting, _)| {
            format!("\n  {:?}: {}", setting.name(Naming::Document), literal(value))
        };
        format!("{{{}\n}}\n", self.0.iter().map(entry).collect::<Vec<_>>().join(","))
    }

    pub fn javascript(&self, guards: &[Guard]) -> String {
        let options = self.lines(|setting, value| {
            let value = if value == UNLIMITED { "Infinity".into() } else { literal(value) };
            format!("  {}: {value},", setting.name(Naming::Document))
        });
        let names = imports(guards, []);
        let guards: String = guards.iter().map(|it| format!("  {},\n", it.javascript)).collect();
        format!(
            "import {{ {names} }} from \"relance\";\n\n\
             const policy = new Policy({{\n{options}{guards}}});\n"
        )
    }

    pub fn python(&self, guards: &[Guard]) -> String {
        let arguments = self.lines(|setting, value| {
            let value = match value {
                UNLIMITED => "float(\"inf\")".into(),
                Value::Number(millis) if setting.is_duration() => {
                    literal(Value::Number(duration(millis).as_nanos() as f64 / 1e9))
                }
                _ => literal(value),
            };
            format!("    {}={value},", setting.name(Naming::Snake))
        });
        let guards: String = guards.iter().map(|it| format!("    {},\n", it.python)).collect();
        format!("import relance\n\npolicy = relance.Policy(\n{arguments}{guards})\n")
    }

    pub fn rust(&self, guards: &[Guard]) -> String {
        let calls = self.lines(|setting, value| match value {
            UNLIMITED => "    .forever()".into(),
            _ => format!("    .{}({})", setting.name(Naming::Snake), rust_argument(setting, value)),
        });
        let names =
            imports(guards, ["Backoff", "Jitter"].into_iter().filter(|it| calls.contains(it)));
        let guards: String = guards.iter().map(|it| format!("    {}\n", it.rust)).collect();
        let time = if calls.contains("Duration") { "use std::time::Duration;\n" } else { "" };
        format!(
            "{time}use relance::{{{names}}};\n\n\
             let policy = Policy::builder()\n{calls}{guards}    .build()?;\n"
        )
    }
}

fn imports(guards: &[Guard], others: impl IntoIterator<Item = &'static str>) -> String {
    let mut names: Vec<_> =
        guards.iter().map(|it| it.name).chain(others).chain(["Policy"]).collect();
    names.sort_unstable();
    names.join(", ")
}

/// Valid in JSON, JavaScript and Python.
fn literal(value: Value<'_>) -> String {
    match value {
        Value::Number(number) => format!("{number:?}").trim_end_matches(".0").into(),
        Value::Text(word) => format!("{word:?}"),
        Value::Other => unreachable!("no setting stores another type"),
    }
}

fn duration(millis: f64) -> Duration {
    Duration::from_secs_f64(millis / 1e3)
}

fn rust_argument(setting: Setting, value: Value<'_>) -> String {
    let variant = |word: &str| word[..1].to_uppercase() + &word[1..];
    match (setting, value) {
        (Setting::Backoff, Value::Text(word)) => format!("Backoff::{}", variant(word)),
        (Setting::Jitter, Value::Text(word)) => format!("Jitter::{}", variant(word)),
        (Setting::Jitter, Value::Number(part)) => format!("Jitter::Fraction({part:?})"),
        (Setting::Multiplier | Setting::TimeoutMultiplier, Value::Number(factor)) => {
            format!("{factor:?}")
        }
        (_, Value::Number(millis)) if setting.is_duration() => match duration(millis) {
            length if length.subsec_nanos() == 0 => {
                format!("Duration::from_secs({})", length.as_secs())
            }
            _ if millis.fract() == 0.0 => format!("Duration::from_millis({millis})"),
            length => format!("Duration::from_nanos({})", length.as_nanos()),
        },
        _ => literal(value),
    }
}
