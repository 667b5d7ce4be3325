//! Reads values as people and models write them: a number for an id, one item for a list.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// Text that may have been written as a bare number or boolean.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct AsText;

        impl Visitor<'_> for AsText {
            type Value = String;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text or a whole number (put quotes around anything else)")
            }

            fn visit_str<E>(self, value: &str) -> Result<String, E> {
                Ok(value.to_owned())
            }

            fn visit_u64<E>(self, value: u64) -> Result<String, E> {
                Ok(value.to_string())
            }

            fn visit_i64<E>(self, value: i64) -> Result<String, E> {
                Ok(value.to_string())
            }

            fn visit_bool<E>(self, value: bool) -> Result<String, E> {
                Ok(value.to_string())
            }
        }

        input.deserialize_any(AsText).map(Self)
    }
}

impl JsonSchema for Scalar {
    fn schema_name() -> Cow<'static, str> {
        "Scalar".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "integer"]})
    }
}

/// Reads a list, which may be empty or, with one item, written without brackets.
pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    optional_list(input).map(Option::unwrap_or_default)
}

/// Like [`list`], where leaving the list out means something other than an empty one.
pub(crate) fn optional_list<'de, D, T>(input: D) -> Result<Option<Vec<T>>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    struct AsList<T>(PhantomData<T>);

    fn one<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
        item: D,
    ) -> Result<Option<Vec<T>>, D::Error> {
        T::deserialize(item).map(|item| Some(vec![item]))
    }

    impl<'de, T: Deserialize<'de>> Visitor<'de> for AsList<T> {
        type Value = Option<Vec<T>>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(items)).map(Some)
        }

        fn visit_map<A: de::MapAccess<'de>>(self, item: A) -> Result<Self::Value, A::Error> {
            one(MapAccessDeserializer::new(item))
        }

        fn visit_str<E: de::Error>(self, item: &str) -> Result<Self::Value, E> {
            one(item.into_deserializer())
        }

        fn visit_u64<E: de::Error>(self, item: u64) -> Result<Self::Value, E> {
            one(item.into_deserializer())
        }

        fn visit_i64<E: de::Error>(self, item: i64) -> Result<Self::Value, E> {
            one(item.into_deserializer())
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(None)
        }
    }

    input.deserialize_any(AsList(PhantomData))
}
