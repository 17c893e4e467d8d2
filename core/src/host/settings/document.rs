//! The portable document: the policy as JavaScript spells it.

use core::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::machine::{Draft, Naming, Setting, Settings, Value, unknown_setting};
use crate::{Policy, SettingError};

impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = Setting::POLICY.into_iter().filter_map(|setting| {
            Some((setting.name(Naming::Document), self.settings().stored(setting)?))
        });
        let mut map = serializer.serialize_map(Some(stored.clone().count()))?;
        for (name, value) in stored {
            match value {
                Value::Number(number) if number as u64 as f64 == number => {
                    map.serialize_entry(name, &(number as u64))?;
                }
                Value::Number(number) => map.serialize_entry(name, &number)?,
                Value::Text(text) => map.serialize_entry(name, text)?,
                Value::Other => {}
            }
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for Policy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Document).map(Self::from)
    }
}

struct Document;

impl<'de> Visitor<'de> for Document {
    type Value = Settings;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of retry settings")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Settings, M::Error> {
        let mut draft = Settings::DEFAULT.draft();
        while let Some(setting) = map.next_key_seed(Name)? {
            map.next_value_seed(Entry { draft: &mut draft, setting })?;
        }
        draft.finish().map_err(|error| refused(error, &error.number().unwrap_or_default()))
    }
}

struct Name;

impl<'de> DeserializeSeed<'de> for Name {
    type Value = Setting;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Setting, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl Visitor<'_> for Name {
    type Value = Setting;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a retry setting")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Setting, E> {
        let spelling = |setting: Setting| setting.name(Naming::Document);
        Setting::POLICY.into_iter().find(|&setting| spelling(setting) == name).ok_or_else(|| {
            let [opening, name, advice, nearest] =
                unknown_setting(name, Setting::POLICY.map(spelling));
            E::custom(format_args!("{opening}{}{advice}{nearest}", name.escape_debug()))
        })
    }
}

struct Entry<'a> {
    draft: &'a mut Draft,
    setting: Setting,
}

impl Entry<'_> {
    fn set<E: de::Error>(self, value: Value<'_>, shown: &dyn fmt::Display) -> Result<(), E> {
        self.draft.set(self.setting, value).map_err(|error| refused(error, shown))
    }
}

impl<'de> DeserializeSeed<'de> for Entry<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Entry<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a value for {}", self.setting.name(Naming::Document))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.set(Value::Number(number), &number)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.set(Value::Number(number as f64), &number)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.set(Value::Number(number as f64), &number)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.set(Value::Text(text), &format_args!("{text:?}"))
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<(), E> {
        self.set(Value::Other, &flag)
    }

    fn visit_seq<S: SeqAccess<'de>>(self, _: S) -> Result<(), S::Error> {
        self.set(Value::Other, &"a list")
    }

    fn visit_map<M: MapAccess<'de>>(self, _: M) -> Result<(), M::Error> {
        self.set(Value::Other, &"a map")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.draft.unset(self.setting);
        Ok(())
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        self.visit_unit()
    }
}

fn refused<E: de::Error>(error: SettingError, shown: &dyn fmt::Display) -> E {
    let ([name, rule, other, got], [separator, fix]) = error.message(Naming::Document);
    E::custom(format_args!("{name}{rule}{other}{got}{shown}{separator}{fix}"))
}
