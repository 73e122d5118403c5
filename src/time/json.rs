//! Times in JSON.

use super::Time;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// As text, since a JSON number is not exact.
impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
        let text = String::deserialize(deserializer)?;
        Time::parse(&text).ok_or_else(|| {
            serde::de::Error::custom(format!("`{}` is not a time", crate::halt::excerpt(&text)))
        })
    }
}
