//! Reads and changes Kumi's own settings files, keeping their comments and layout.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::layer::Layer;
use super::{FILE, Settings};
use crate::loader::Loader;
use crate::site::{Author, Site};
use crate::syntax::json::{self, Object};
use crate::syntax::{spelling, text};
use crate::{FileError, Origin, Sources, fields};

/// How a value from the command line becomes JSON.
#[derive(Clone, Copy)]
enum Shape {
    Text,
    /// JSON if it is valid as that, and otherwise text.
    Any,
    /// A JSON array, or one item.
    List,
}

/// The keys that can be set. One that ends in a dot takes any name after it.
const KEYS: [(&str, Shape); 18] = [
    ("model", Shape::Text),
    ("teammateModel", Shape::Text),
    ("agent", Shape::Text),
    ("effort", Shape::Text),
    ("maxBudgetUsd", Shape::Any),
    ("maxMembers", Shape::Any),
    ("teammateMode", Shape::Text),
    ("disableAllHooks", Shape::Any),
    ("disableSkillShellExecution", Shape::Any),
    ("permissions.defaultMode", Shape::Text),
    ("permissions.disableBypassPermissionsMode", Shape::Text),
    ("permissions.allow", Shape::List),
    ("permissions.ask", Shape::List),
    ("permissions.deny", Shape::List),
    ("permissions.additionalDirectories", Shape::List),
    ("env.", Shape::Text),
    ("providers.", Shape::Any),
    ("enabledPlugins.", Shape::Any),
];

/// One of Kumi's own settings files. Keys are dotted, as in `permissions.defaultMode`.
#[derive(Debug, Clone)]
pub struct SettingsFile {
    path: PathBuf,
}

impl SettingsFile {
    /// The file in Kumi's folder of user configuration.
    pub fn user(user_dir: &Path) -> Self {
        Self { path: user_dir.join(FILE) }
    }

    /// The project's file.
    pub fn project(project_root: &Path) -> Self {
        Self { path: project_root.join(".kumi").join(FILE) }
    }

    /// Where it is, or will be.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The value of `key`, if this file sets it.
    pub fn get(&self, key: &str) -> Result<Option<Value>, FileError> {
        let file = Value::Object(json::read(&self.path)?);
        let value = key.split('.').try_fold(&file, |value, name| value.get(name));
        if value.is_none() && !KEYS.iter().any(|(known, _)| known.split('.').next() == Some(key)) {
            self.shape(key)?;
        }
        Ok(value.cloned())
    }

    /// Every key that is set, with its value. Values that may be secrets are masked.
    pub fn list(&self) -> Result<Vec<(String, Value)>, FileError> {
        let mut entries = Vec::new();
        let mut file = json::read(&self.path)?;
        mask("", &mut file);
        flatten("", file, &mut entries);
        Ok(entries)
    }

    /// Sets `key`, unless it is unknown or `value` does not suit it.
    pub fn set(&self, key: &str, value: &str) -> Result<(), FileError> {
        let json = serde_json::from_str::<Value>(value).ok();
        let value = match (self.shape(key)?, json) {
            (Shape::Any, Some(json)) | (Shape::List, Some(json @ Value::Array(_))) => json,
            (Shape::List, _) => Value::from([value]),
            _ => Value::from(value),
        };
        self.check(key, &value)?;
        let (parents, name) = split(key);
        self.change(|top| {
            let parent = parents.fold(top, |object, name| object.object_value_or_set(name));
            match parent.get(name) {
                Some(property) => property.set_value(input(value)),
                None => drop(parent.append(name, input(value))),
            }
        })
    }

    /// Removes `key`, and says whether it was set.
    pub fn unset(&self, key: &str) -> Result<bool, FileError> {
        if self.get(key)?.is_none() {
            return Ok(false);
        }
        let (mut parents, name) = split(key);
        self.change(|top| {
            let parent = parents.try_fold(top, |object, name| object.object_value(name));
            if let Some(property) = parent.and_then(|parent| parent.get(name)) {
                property.remove();
            }
        })?;
        Ok(true)
    }

    fn shape(&self, key: &str) -> Result<Shape, FileError> {
        let fits = |known: &str| known == key || known.ends_with('.') && key.starts_with(known);
        let found = KEYS.iter().find(|(known, _)| fits(known) && !key.ends_with('.'));
        found.map(|(_, shape)| *shape).ok_or_else(|| {
            let known = KEYS.map(|(known, _)| known);
            let all =
                known.map(
                    |known| {
                        if known.ends_with('.') { format!("{known}NAME") } else { known.into() }
                    },
                );
            FileError::new(
                &self.path,
                format!("there is no setting `{key}`{}", spelling::suggestion(key, known)),
            )
            .with_hint(format!("the settings are {}", all.join(", ")))
        })
    }

    /// Loads the setting by itself, so that what is valid is defined in one place.
    fn check(&self, key: &str, value: &Value) -> Result<(), FileError> {
        let nest = |value, name: &str| Value::Object(Object::from_iter([(name.to_owned(), value)]));
        let file = fields::object(key.rsplit('.').fold(value.clone(), nest)).unwrap_or_default();
        let site = Site::new(&Sources::default());
        let loader = Loader::new(&site);
        let reading = loader.reading(&Author::User, Origin::file(&self.path));
        let settings = &mut Settings::default();
        Layer { reading: &reading, base: &self.path, is_managed: false, settings }.apply(file);
        match loader.finish().inventory.problems.first() {
            Some(problem) => Err(FileError::new(
                &self.path,
                format!("not changed, since on loading, {}", problem.message),
            )),
            None => Ok(()),
        }
    }

    fn change(&self, edit: impl FnOnce(CstObject)) -> Result<(), FileError> {
        text::update(&self.path, |text| {
            let root = CstRootNode::parse(text, &json::options())
                .map_err(|error| json::error(&self.path, text, &error))?;
            let not_object = || FileError::new(&self.path, "settings must be a JSON object");
            edit(root.object_value_or_create().ok_or_else(not_object)?);
            Ok(root.to_string())
        })
    }
}

/// The names of the objects around a key, and its own.
fn split(key: &str) -> (impl Iterator<Item = &str>, &str) {
    let (parents, name) = key.rsplit_once('.').unwrap_or(("", key));
    (parents.split_terminator('.'), name)
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(object) => CstInputValue::Object(
            object.into_iter().map(|(key, value)| (key, input(value))).collect(),
        ),
    }
}

/// Hides the values that may be secrets in `object`, which is called `parent`.
fn mask(parent: &str, object: &mut Object) {
    for (name, value) in object {
        let may_be_secret = parent == "env"
            || parent.ends_with("headers")
            || ["key", "token", "secret"].iter().any(|word| name.to_lowercase().ends_with(word));
        match value {
            Value::Object(inner) => mask(name, inner),
            _ if may_be_secret => *value = "…".into(),
            Value::Array(items) => {
                items.iter_mut().filter_map(Value::as_object_mut).for_each(|item| mask(name, item));
            }
            _ => {}
        }
    }
}

fn flatten(prefix: &str, object: Object, entries: &mut Vec<(String, Value)>) {
    for (name, value) in object {
        let key = format!("{prefix}{name}");
        match value {
            Value::Object(object) => flatten(&format!("{key}."), object, entries),
            value => entries.push((key, value)),
        }
    }
}
